"""The exceptions."""

from typing import Any

from numpy.typing import NDArray


class Error(Exception):
    """Bad input or usage. The message is the command's, and reads `place: cause`."""

    __module__ = "tautomer"


class CheckError(Error):
    """The optimized model and the original disagree in ONNX Runtime."""

    __module__ = "tautomer"

    inputs: dict[str, NDArray[Any]]
    """What the original was given."""

    def __init__(self, message: str, inputs: dict[str, NDArray[Any]] | None = None) -> None:
        super().__init__(message)
        self.inputs = inputs or {}
