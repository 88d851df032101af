"""Comparing a whole model with its original in ONNX Runtime."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import EllipsisType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._calls import interruptible
from ._errors import CheckError, Error
from ._samples import Sample, Sampler
from ._tensors import Array
from ._timing import FATAL_MESSAGES_ONLY, import_runtime, session_options

Feeds: TypeAlias = Mapping[str, ArrayLike]

_TOLERANCE = 1e-3
_HALF_TOLERANCE = 1e-2
# An output that should be 0 holds only rounding errors, so the tolerance is relative to no less than this.
_LEAST_SCALE = 1e-2
# The run-time's rewrites round differently. They harm a model if they move it this many times as far as its original.
_LEAST_HARM = 4


def check_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not 0 <= tolerance < np.inf:
        raise Error(f"tolerance: {tolerance} is not a number from 0 up")


@contextlib.contextmanager
def errors_of(place: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        error.args = (f"{place}: {error}",)
        raise


class _RunError(Exception):
    """ONNX Runtime refused a model or its inputs. Its own exceptions have no common base."""


class _Session:
    """A model on the CPU, as it is written or as the run-time rewrites it. It is loaded when first needed."""

    def __init__(self, path: str, kernels: str, *, is_rewritten: bool = False) -> None:
        self._runtime = import_runtime("check")
        self._path = path
        self._options = session_options(kernels)
        if not is_rewritten:
            self._options.graph_optimization_level = self._runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._loaded: Any = None

    def load(self) -> Any:
        try:
            self._loaded = self._loaded or interruptible(
                lambda: self._runtime.InferenceSession(self._path, self._options, providers=["CPUExecutionProvider"])
            )
        except Exception as error:
            raise _RunError(str(error).strip()) from None
        return self._loaded

    def run(self, inputs: Mapping[str, Array], names: Sequence[str] | None = None) -> dict[str, Any]:
        """Ignores the inputs that the model lacks."""
        session = self.load()
        names = names or [output.name for output in session.get_outputs()]
        taken = {value.name for value in session.get_inputs() + session.get_overridable_initializers()}
        feeds = {name: array for name, array in inputs.items() if name in taken}
        options = self._runtime.RunOptions()
        options.log_severity_level = FATAL_MESSAGES_ONLY
        try:
            values = interruptible(
                lambda: session.run(names, feeds, options), lambda: setattr(options, "terminate", True)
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


def _is_all_nan(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.size > 0 and bool(np.isnan(value).all())


def _describe(expected: Any, actual: Any, difference: float, tolerance: float) -> str:
    if np.isfinite(difference):
        return f"by {difference:.3g} of its largest element, and the tolerance is {tolerance:g}"
    if not isinstance(expected, np.ndarray) or not isinstance(actual, np.ndarray):
        return "in its structure or elements"
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return f"in type: it was {expected.dtype}{list(expected.shape)}, and is {actual.dtype}{list(actual.shape)}"
    return "in which elements are finite" if expected.dtype.kind == "f" else "in elements that must match exactly"


def sizes_text(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())


class Outcome(NamedTuple):
    sample: Sample
    difference: float
    fault: str | None = None
    runs: bool = True
    """Whether the second model gave a result."""
    is_vacuous: bool = False
    """Whether the first model gave nothing but NaNs."""


class Pair:
    """Two models, loaded. Trouble with the first is an `Error`, and a second that does not load a `CheckError`."""

    def __init__(
        self,
        first: str,
        second: str,
        kernels: str,
        *,
        tolerance: float | None,
        selections: Sequence[str] = (),
        names: tuple[str, str] = ("the original", "the optimized model"),
    ) -> None:
        self._selections = selections
        self._tolerance = tolerance
        self._name = names[0]
        self._first, self._second = _Session(first, kernels), _Session(second, kernels)
        self._first_rewritten = _Session(first, kernels, is_rewritten=True)
        self._second_rewritten = _Session(second, kernels, is_rewritten=True)
        try:
            self._first.load()
        except _RunError as error:
            raise Error(f"ONNX Runtime cannot load {names[0]}: {error}") from None
        try:
            self._second.load()
        except _RunError as error:
            raise CheckError(f"ONNX Runtime cannot load {names[1]}: {error}") from None

    def on(self, samples: Sequence[Sample]) -> list[Outcome]:
        try:
            return [self._compare(sample) for sample in samples]
        except _RunError as error:
            raise Error(f"{self._name} does not run on these inputs: {error}") from None

    def on_random(self, sampler: Sampler, also_roomy: bool = False) -> list[Outcome]:
        """Passes over the sizes at which the first is undefined, but not over all of them."""
        outcomes: list[Outcome] = []
        usual = sampler.usual_sizes()
        for choices in (usual, [sizes for sizes in [sampler.roomy_sizes()] if sizes not in usual]):
            for sizes in choices if also_roomy or not outcomes else ():
                try:
                    outcomes.append(self._compare(sampler.random(sizes)))
                except _RunError as error:
                    failure = error
        if not outcomes:
            raise Error(f"{self._name} does not run on random inputs; give your own: {failure}")
        if all(outcome.is_vacuous for outcome in outcomes):
            raise Error(f"{self._name} gives nothing but NaN on random inputs; give your own")
        return outcomes

    def _expected(self, sample: Sample) -> dict[str, Any]:
        return _selected(self._first.run(sample.inputs), self._selections)

    def _compare(self, sample: Sample) -> Outcome:
        """The run-time's own rewrites have faults. They count if they harm the second model and spare the first."""
        expected = self._expected(sample)
        names = list(expected)
        written = self._judge(sample, expected, self._tolerance, lambda: self._second.run(sample.inputs, names))
        if written.fault is not None:
            return written
        # Those rewrites do not keep every bit, so no tolerance below the default applies to them.
        tolerance = self._tolerance if (self._tolerance or 0) > _TOLERANCE else None
        rewritten = self._judge(sample, expected, tolerance, lambda: self._second_rewritten.run(sample.inputs, names))
        if rewritten.fault is None:
            return written
        own = self._judge(
            sample, expected, tolerance, lambda: _selected(self._first_rewritten.run(sample.inputs), self._selections)
        )
        if own.fault is not None or rewritten.difference < _LEAST_HARM * own.difference:
            return written
        return rewritten._replace(fault=f"with ONNX Runtime's own optimizations on, {rewritten.fault}")

    def _judge(
        self,
        sample: Sample,
        expected: dict[str, Any],
        chosen_tolerance: float | None,
        run: Callable[[], dict[str, Any]],
    ) -> Outcome:
        where = f" at {sizes_text(sample.sizes)}" if sample.sizes else ""
        try:
            actual = run()
        except _RunError as error:
            return Outcome(sample, np.inf, f"only {self._name} runs{where}: {error}", runs=False)
        differences = {name: _difference(expected[name], actual[name]) for name in expected}
        largest = max(differences.values())
        for name, difference in differences.items():
            is_half = getattr(expected[name], "dtype", None) == np.float16
            tolerance = (_HALF_TOLERANCE if is_half else _TOLERANCE) if chosen_tolerance is None else chosen_tolerance
            if difference <= tolerance:
                continue
            if _difference(expected[name], self._expected(sample)[name]) > tolerance:
                raise Error(f"the output {name!r} of {self._name} is random, so it cannot be compared")
            how = _describe(expected[name], actual[name], difference, tolerance)
            return Outcome(sample, largest, f"the output {name!r} differs{where} {how}")
        return Outcome(sample, largest, is_vacuous=all(map(_is_all_nan, expected.values())))


def check(
    original: str,
    optimized: str,
    kernels: str,
    sampler: Sampler,
    feeds: Sequence[Feeds],
    selections: Sequence[str],
    tolerance: float | None,
) -> list[dict[str, Any]]:
    """On random inputs if there are no `feeds`. Raises `CheckError` at a difference."""
    with errors_of("check"):
        pair = Pair(original, optimized, kernels, tolerance=tolerance, selections=selections)
        outcomes = pair.on([sampler.given(values) for values in feeds]) if feeds else pair.on_random(sampler)
        for outcome in outcomes:
            if outcome.fault is not None:
                raise CheckError(outcome.fault, outcome.sample.inputs)
    return [{"sizes": outcome.sample.sizes, "difference": outcome.difference} for outcome in outcomes]
