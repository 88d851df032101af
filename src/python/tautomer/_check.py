"""Comparing a whole model with its original in ONNX Runtime."""

import importlib
from collections.abc import Mapping, Sequence
from types import EllipsisType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._calls import interruptible
from ._errors import CheckError, Error
from ._samples import Sample, Sampler
from ._tensors import Array

_TOLERANCE = 1e-3
_HALF_TOLERANCE = 1e-2
# An output that should be 0 holds only rounding errors, so the tolerance is relative to no less than this.
_LEAST_SCALE = 1e-2
_FATAL_MESSAGES_ONLY = 4


def import_runtime() -> ModuleType:
    try:
        return importlib.import_module("onnxruntime")
    except ImportError as error:
        raise ImportError("check needs ONNX Runtime: pip install onnxruntime", name="onnxruntime") from error


class _RunError(Exception):
    """ONNX Runtime refused a model or its inputs. Its own exceptions have no common base."""


class _Session:
    """A model on the CPU, run as it is written: the run-time's own rewrites would be judged along with ours."""

    def __init__(self, path: str) -> None:
        self._runtime = import_runtime()
        options = self._runtime.SessionOptions()
        options.graph_optimization_level = self._runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = _FATAL_MESSAGES_ONLY
        try:
            self._session = interruptible(
                lambda: self._runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
            )
        except Exception as error:
            raise _RunError(str(error).strip()) from None

    def run(self, inputs: Mapping[str, Array], names: Sequence[str] | None = None) -> dict[str, Any]:
        """Ignores the inputs that the model lacks."""
        names = names or [output.name for output in self._session.get_outputs()]
        taken = {value.name for value in self._session.get_inputs() + self._session.get_overridable_initializers()}
        feeds = {name: array for name, array in inputs.items() if name in taken}
        options = self._runtime.RunOptions()
        options.log_severity_level = _FATAL_MESSAGES_ONLY
        try:
            values = interruptible(
                lambda: self._session.run(names, feeds, options), lambda: setattr(options, "terminate", True)
            )
        except Exception as error:
            raise _RunError(str(error).strip()) from None
        return dict(zip(names, values, strict=True))


def _index(item: str) -> int | slice | EllipsisType:
    if item.strip() == "...":
        return ...
    if ":" not in item:
        return int(item)
    return slice(*(int(bound) if bound.strip() else None for bound in item.split(":")))


def _selected(outputs: dict[str, Any], selections: Sequence[str]) -> dict[str, Any]:
    """What `outputs=` keeps, worked out by NumPy. The optimizer has accepted the selections."""
    kept = {}
    for selection in selections or outputs:
        if selection in outputs:
            kept[selection] = outputs[selection]
            continue
        name, _, subscript = selection[:-1].rpartition("[")
        try:
            kept[name.strip()] = np.asarray(outputs[name.strip()][tuple(map(_index, subscript.split(",")))])
        except IndexError as error:
            raise _RunError(f"{selection!r}: {error}") from None
    return kept


def _difference(expected: Any, actual: Any) -> float:
    """The largest difference, relative to the largest element; infinite if that means nothing."""
    if isinstance(expected, dict) and isinstance(actual, dict) and list(expected) == list(actual):
        return _difference(list(expected.values()), list(actual.values()))
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return max(map(_difference, expected, actual), default=0.0)
    before, after = np.asarray(expected), np.asarray(actual)
    if before.dtype != after.dtype or before.shape != after.shape:
        return np.inf
    if before.dtype.kind != "f":
        return 0.0 if np.array_equal(before, after) else np.inf
    finite = np.isfinite(before)
    if not np.array_equal(before[~finite], after[~finite], equal_nan=True) or not np.isfinite(after[finite]).all():
        return np.inf
    before, after = before[finite].astype(np.float64), after[finite].astype(np.float64)
    return float(np.abs(before - after).max(initial=0) / np.abs(before).max(initial=_LEAST_SCALE))


def _describe(expected: Any, actual: Any, difference: float, tolerance: float) -> str:
    if np.isfinite(difference):
        return f"by {difference:.3g} of its largest element, and the tolerance is {tolerance:g}"
    if not isinstance(expected, np.ndarray) or not isinstance(actual, np.ndarray):
        return "in its structure or elements"
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return f"in type: it was {expected.dtype}{list(expected.shape)}, and is {actual.dtype}{list(actual.shape)}"
    return "in which elements are finite" if expected.dtype.kind == "f" else "in elements that must match exactly"


def _where(sample: Sample) -> str:
    return " at " + ", ".join(f"{name}={size}" for name, size in sample.sizes.items()) if sample.sizes else ""


class Comparison:
    """Two models, loaded. Trouble with the original is an `Error`, and with the optimized one a `CheckError`."""

    def __init__(self, original: str, optimized: str, selections: Sequence[str], tolerance: float | None) -> None:
        self._selections = selections
        self._tolerance = tolerance
        try:
            self._original = _Session(original)
        except _RunError as error:
            raise Error(f"check: ONNX Runtime cannot load the original: {error}") from None
        try:
            self._optimized = _Session(optimized)
        except _RunError as error:
            raise CheckError(f"check: ONNX Runtime cannot load the optimized model: {error}") from None

    def on_given(self, sampler: Sampler, feeds: Sequence[Mapping[str, ArrayLike]]) -> list[dict[str, Any]]:
        try:
            return [self._compare(sampler.given(values)) for values in feeds]
        except _RunError as error:
            raise Error(f"check: the original does not run on these inputs: {error}") from None

    def on_random(self, sampler: Sampler) -> list[dict[str, Any]]:
        """Passes over the sizes at which the original is undefined, but not over all of them."""
        for choices in (sampler.usual_sizes(), [sampler.roomy_sizes()]):
            results = []
            for sizes in choices:
                try:
                    results.append(self._compare(sampler.random(sizes)))
                except _RunError as error:
                    failure = error
            if results:
                return results
        raise Error(f"check: the original does not run on random inputs; give your own in `check`: {failure}")

    def _expected(self, sample: Sample) -> dict[str, Any]:
        return _selected(self._original.run(sample.inputs), self._selections)

    def _compare(self, sample: Sample) -> dict[str, Any]:
        expected = self._expected(sample)
        try:
            actual = self._optimized.run(sample.inputs, list(expected))
        except _RunError as error:
            raise CheckError(f"check: only the original runs{_where(sample)}: {error}", sample.inputs) from None
        differences = {name: _difference(expected[name], actual[name]) for name in expected}
        for name, difference in differences.items():
            is_half = getattr(expected[name], "dtype", None) == np.float16
            tolerance = (_HALF_TOLERANCE if is_half else _TOLERANCE) if self._tolerance is None else self._tolerance
            if difference <= tolerance:
                continue
            if _difference(expected[name], self._expected(sample)[name]) > tolerance:
                raise Error(f"check: the output {name!r} of the original is random, so it cannot be compared")
            how = _describe(expected[name], actual[name], difference, tolerance)
            raise CheckError(f"check: the output {name!r} differs{_where(sample)} {how}", sample.inputs)
        return {"sizes": sample.sizes, "difference": max(differences.values())}
