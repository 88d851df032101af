"""Rule sets: loading, listing, exporting and discovering them."""

import dataclasses
import json
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, final, overload

from . import _calls, _native, _notebook
from ._calls import Path
from ._errors import Error
from ._scratch import Scratch


@final
@dataclasses.dataclass(frozen=True, kw_only=True)
class Rule:
    """`lhs` equals `rhs` at all sizes that fit `shapes` and satisfy `when`. The fields are those of a JSON rule."""

    __module__ = "tautomer"

    name: str
    shapes: str
    lhs: str
    rhs: str
    when: str | None = None
    lhs_flops: str | None = None
    rhs_flops: str | None = None
    direction: Literal["forward", "both", "conditional"] | None = None
    cheaper_when: str | None = None
    proof: Literal["all-sizes", "bounded", "tested"] | None = None


def _to_json(rules: Iterable[Rule]) -> str:
    return json.dumps({"format": "tautomer-rules", "version": 1, "rules": [vars(rule) for rule in rules]})


def _from_json(text: str) -> tuple[Rule, ...]:
    return tuple(Rule(**fields) for fields in json.loads(text)["rules"])


@final
class RuleSet(Sequence[Rule]):
    """An immutable sequence of rules. It prints as `tautomer rules list` does."""

    __module__ = "tautomer"

    def __init__(self, rules: Iterable[Rule] = (), /) -> None:
        """Checks the notation and the shapes, and works out costs and directions that are not given. Proves nothing."""
        self._rules = _from_json(_native.Rules.parse(_to_json(rules), "").export("json", False)[0])
        self._title = "Rules"
        self._builtin = ""
        self._report: Mapping[str, Any] | None = None

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> "RuleSet": ...
    def __getitem__(self, index: int | slice) -> "Rule | RuleSet":
        return RuleSet(self._rules[index]) if isinstance(index, slice) else self._rules[index]

    def __len__(self) -> int:
        return len(self._rules)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RuleSet) and (self._rules, self._builtin) == (other._rules, other._builtin)

    def __hash__(self) -> int:
        return hash(self._rules)

    def __repr__(self) -> str:
        return f"<tautomer.RuleSet of {len(self)} rule{'' if len(self) == 1 else 's'}>"

    def __str__(self) -> str:
        return "\n".join(self._to_native().lines())

    def _to_native(self) -> _native.Rules:
        return _native.Rules.parse(_to_json(self._rules), self._builtin)

    @property
    def report(self) -> Mapping[str, Any] | None:
        """For a set from `synthesize`, the command's JSON report."""
        return self._report

    def export(self, to: Literal["json", "text", "egglog", "onnxscript"] = "json", *, directed: bool = False) -> str:
        """The text that `tautomer rules export` writes. One warning names the rules that the format cannot take."""
        text, omitted = self._to_native().export(to, directed)
        if omitted:
            warnings.warn("\n".join(f"left out {name}: {reason}" for name, reason in omitted), stacklevel=2)
        return text

    def to_html(self) -> str:
        """A page that needs no server and no network. Raises `Error` in a build without the viewer."""
        return self._to_native().page(self._title)

    def _repr_html_(self) -> str:
        return _notebook.cell(self.to_html, str(self))


RuleSources: TypeAlias = Path | RuleSet | Iterable[Path | RuleSet]


def rule_files(sources: RuleSources | None, scratch: Scratch) -> list[bytes]:
    """What `--rules` would be given."""
    if sources is None:
        return []
    listed = [sources] if isinstance(sources, str | os.PathLike | RuleSet) else list(sources)
    files = []
    # To the library, an empty list means the default.
    for source in listed or [RuleSet()]:
        if isinstance(source, RuleSet):
            source = source._builtin or scratch.write("rules", ".json", _to_json(source).encode())
        files.append(os.fsencode(source))
    return files


def load_rules(source: Path, /) -> RuleSet:
    """Reads a `.json` or `.tr` file, or one of the built-in sets "synthesized" and "core"."""
    name = os.fsencode(source)
    rules = RuleSet()
    rules._rules = _from_json(_calls.interruptible(lambda: _native.Rules.load(name).export("json", False)[0]))
    rules._title = os.path.basename(name).decode(errors="replace")
    rules._builtin = name.decode() if _native.is_builtin_set(name) else ""
    if not rules._rules:
        warnings.warn(f"{rules._title!r} holds no rules", stacklevel=2)
    return rules


def synthesize(
    *,
    max_ops: int | None = None,
    ops: str | Iterable[str] | None = None,
    shapes: str | None = None,
    max_rank: int | None = None,
    general: bool = False,
    recipe: Path | None = None,
    checkpoint: Path | None = None,
    memory_limit: int | str | None = None,
    threads: int | None = None,
    time_limit: float | None = None,
) -> RuleSet:
    """Discovers, proves and minimizes rules, as `tautomer synth` does.

    Args:
        max_ops: The most operators on one side of a rule; 3 by default.
        ops: The operators to search.
        shapes: The variables; "a=[m,n] b=[m,n] c=[n,k] v=[n]" by default.
        max_rank: The most axes of a subterm; by default 2, or as the variables need.
        general: Generalizes to any axis, permutation and attribute, and allows conditions on values.
        recipe: A file of workloads, in place of the five above.
        checkpoint: A folder in which each finished level is saved, and from which a later search resumes.
        memory_limit: Bytes, or text such as "4G". A search that is estimated to need more raises `Error`.
        threads: One for each core by default. The result does not depend on it.
        time_limit: Seconds, after which the rules so far are returned with a warning.
    """
    operators = [] if ops is None else _calls.names(ops)
    if ops is not None and not operators:
        raise Error("ops: there is no operator to search")
    arguments = (
        None if max_ops is None else _calls.whole("max_ops", max_ops),
        None if max_rank is None else _calls.whole("max_rank", max_rank),
        operators,
        shapes or "",
        os.fsencode(recipe or ""),
        general,
        os.fsencode(checkpoint or ""),
        "" if memory_limit is None else str(memory_limit),
    )
    text, outcome = _calls.search(lambda search: _native.synthesize(*arguments, search), threads, time_limit)
    _calls.warn_of(outcome)
    rules = RuleSet()
    rules._rules = _from_json(text)
    rules._report = json.loads(outcome.json)
    return rules
