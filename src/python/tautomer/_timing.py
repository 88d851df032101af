"""ONNX Runtime, and how long it takes."""

import importlib
import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

from ._errors import Error
from ._tensors import Array

FATAL_MESSAGES_ONLY = 4


def import_runtime(purpose: str) -> ModuleType:
    try:
        return importlib.import_module("onnxruntime")
    except ImportError as error:
        raise ImportError(f"{purpose} needs ONNX Runtime: pip install onnxruntime", name="onnxruntime") from error


def session_options(kernels: str) -> Any:
    """With the library of custom operators at `kernels`, unless that is empty."""
    options = import_runtime("timing").SessionOptions()
    options.log_severity_level = FATAL_MESSAGES_ONLY
    try:
        if kernels:
            options.register_custom_ops_library(os.path.abspath(kernels))
    except Exception as error:  # ONNX Runtime's exceptions have no common base.
        raise Error(f"ONNX Runtime cannot load {kernels}: {str(error).strip()}") from None
    return options


class TimedModel:
    """A model as users run it: on the CPU, with the run-time's own optimizations."""

    def __init__(self, model: str | bytes, threads: int = 1, kernels: str = "") -> None:
        runtime = import_runtime("timing")
        options = session_options(kernels)
        options.intra_op_num_threads = threads
        # The threads of a model that waits for its turn would take the cores from the one that runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def on(self, inputs: Mapping[str, Array]) -> Callable[[], Any]:
        """Ignores the inputs that the model lacks."""
        taken = {value.name for value in self._session.get_inputs() + self._session.get_overridable_initializers()}
        feeds = {name: array for name, array in inputs.items() if name in taken}
        return lambda: self._session.run(None, feeds)


def least_seconds(runs: Sequence[Callable[[], Any]], seconds: float) -> list[float]:
    """The shortest time of each. They take turns for about `seconds`, so that noise falls on all alike."""
    least, rounds, end = [math.inf] * len(runs), 0, time.perf_counter() + seconds
    while rounds < 3 or time.perf_counter() < end:
        for index, run in enumerate(runs):
            start = time.perf_counter()
            run()
            least[index] = min(least[index], time.perf_counter() - start)
        rounds += 1
    return least
