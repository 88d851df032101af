"""What `optimize` did."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, final

from . import _native, _notebook


@final
class Report(Mapping[str, Any]):
    """The fields of the command's JSON report, as in `report["after"]["flops"]`. It prints as the command's summary."""

    __module__ = "tautomer"

    def __init__(self, fields: Mapping[str, Any], summary: str) -> None:
        self._fields = dict(fields)
        self._summary = summary.rstrip("\n")

    def __getitem__(self, field: str) -> Any:
        return self._fields[field]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return self._summary

    def to_json(self) -> str:
        """The text of the file that `--report` writes, and that `tautomer view` reads."""
        return json.dumps(self._fields, indent=2) + "\n"

    def to_html(self) -> str:
        """A page that needs no server and no network. Raises `Error` in a build without the viewer."""
        return _native.report_page(self.to_json())

    def _repr_html_(self) -> str:
        return _notebook.cell(self.to_html, self._summary)
