"""`compile`: a graph as tuned loops, called on arrays."""

import os
import warnings
from collections.abc import Mapping
from typing import Any, Literal, cast, final

import numpy as np
import onnx
from numpy.typing import ArrayLike

from . import _calls, _native, _tensors
from ._calls import Path
from ._errors import Error
from ._scratch import Scratch
from ._tensors import Array


@final
class CompiledGraph:
    """What `compile` returns. Any thread may call it, at any sizes."""

    __module__ = "tautomer"

    def __init__(self, compiled: _native.Compiled, /) -> None:
        self._compiled = compiled
        self._inputs, self._outputs = compiled.names()

    def __call__(self, /, *arrays: ArrayLike, **named: ArrayLike) -> dict[str, Array]:
        """Takes the inputs in order or by name, each in its own element type, and returns the outputs by name."""
        given = dict(zip(self._inputs, arrays, strict=False)) | named
        if len(arrays) + len(named) != len(given) or given.keys() != set(self._inputs):
            raise Error(f"expected each of these inputs once: {', '.join(map(repr, self._inputs))}")
        results = self._compiled.run([_tensors.to_view(name, np.asarray(given[name])) for name in self._inputs])
        return {
            name: _tensors.from_raw((result.element, result.extents, cast(Any, result)))
            for name, result in zip(self._outputs, results, strict=True)
        }

    def __repr__(self) -> str:
        return f"<CompiledGraph: {self._compiled.summary().strip()}>"


def compile(
    model: onnx.ModelProto | Path,
    /,
    *,
    device: Literal["cpu", "opencl", "cuda"] = "cpu",
    assume: Mapping[str, int] | None = None,
    records: Path | None = None,
    threads: int | None = None,
    time_limit: float | None = None,
) -> CompiledGraph:
    """Turns a graph into loops, searches for their fastest schedule, and loads that. It needs a C compiler.

    Args:
        model: A model, or the path of a `.onnx` or `.tg` file. All its operators must be modelled.
        device: Where it is to run.
        assume: The sizes to tune for; 64 by default.
        records: A file of tuning records. If it has one for this task nothing is measured, and else it gets one.
        threads: Of the generated code, on the CPU. One for each core by default.
        time_limit: Seconds to search for. By default the search ends when its gains do.

    Raises:
        Error: The model or an option is bad, or the compiler or the device is missing.
    """
    sizes = {name: _calls.whole(f"assume[{name!r}]", size) for name, size in (assume or {}).items()}
    with Scratch() as scratch:
        source = os.fsencode(scratch.write_model("model", model) if isinstance(model, onnx.ModelProto) else model)
        stored = os.fsencode(records or "")
        compiled = _calls.search(lambda s: _native.compile(source, device, sizes, stored, s), threads, time_limit)
    for warning in compiled.warnings():
        warnings.warn(warning, stacklevel=2)
    return CompiledGraph(compiled)
