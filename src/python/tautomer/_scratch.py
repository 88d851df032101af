"""The library goes from file to file, so values in memory pass through a folder that the user never hears of."""

import os
import tempfile
from types import TracebackType
from typing import Self

import onnx
from google.protobuf.message import EncodeError

from . import _native
from ._calls import Path
from ._errors import Error

_MOST_PROTOBUF_BYTES = 2**31 - 1


class Scratch:
    """A temporary folder. An `Error` that leaves its block calls each file by the label that it was given."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="tautomer-", ignore_cleanup_errors=True)
        self._labels: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._folder.cleanup()
        if isinstance(error, Error):
            error.args = (self._relabel(str(error)),)

    def _relabel(self, text: str) -> str:
        for path, label in self._labels.items():
            text = text.replace(path, label)
        return text

    def path(self, label: str, extension: str) -> str:
        path = os.path.join(self._folder.name, f"{len(self._labels)}{extension}")
        self._labels[path] = label
        return path

    def write(self, label: str, extension: str, data: bytes) -> str:
        path = self.path(label, extension)
        with open(path, "wb") as file:
            file.write(data)
        return path

    def write_model(self, label: str, model: onnx.ModelProto) -> str:
        """Leaves `model` as it is, whatever its size."""
        for tensor in model.graph.initializer:
            if tensor.data_location == onnx.TensorProto.EXTERNAL and not tensor.HasField("raw_data"):
                raise Error(f"{label}: the data of tensor {tensor.name!r} is in a side file; pass the model's path")
        data = _serialized(model)
        if data is not None:
            return self.write(label, ".onnx", data)
        path = self.path(label, ".onnx")
        copy = onnx.ModelProto()
        copy.CopyFrom(model)
        side_file = os.path.basename(path) + ".data"
        onnx.save(copy, path, save_as_external_data=True, location=side_file, convert_attribute=True)
        return path

    def onnx_file(self, label: str, model: onnx.ModelProto | Path) -> str:
        """The path of a model, or of a text graph's translation."""
        if isinstance(model, onnx.ModelProto):
            return self.write_model(label, model)
        if not _native.is_text_graph(os.fsencode(model)):
            return os.fspath(model)
        converted = self.path(os.fspath(model), ".onnx")
        _native.text_graph_to_onnx(os.fsencode(model), os.fsencode(converted))
        return converted


def _serialized(model: onnx.ModelProto) -> bytes | None:
    """None for a model over protobuf's limit, which its implementations report in different ways."""
    try:
        data: bytes = model.SerializeToString()
    except (EncodeError, ValueError):
        return None
    return data if len(data) <= _MOST_PROTOBUF_BYTES else None
