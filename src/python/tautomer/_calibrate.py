"""`calibrate`: times ONNX Runtime's kernels, and fits a profile to them."""

import itertools
import json
import math
import os
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper

from . import _native
from ._calls import Path
from ._errors import Error
from ._kernel_cases import Case, kernel_cases, serialized
from ._scratch import Scratch
from ._timing import TimedModel, import_runtime, least_seconds

# Each case is timed in several passes, far apart, so that a busy spell spoils only one.
_PASSES = 3
_SECONDS_A_CASE = 0.008
_CHAIN_LENGTH = 500


def calibrate(*, save_to: Path | None = None, time_limit: float = 100) -> dict[str, Any]:
    """Measures ONNX Runtime on one thread of this machine, and returns a profile for `optimize`.

    Args:
        save_to: A file to write it to.
        time_limit: Seconds, after which no more is measured. A profile takes the kernels that it lacks from the
            shipped one.
    """
    if not time_limit > 0:
        raise Error(f"time_limit: {time_limit} is not a positive number")
    runtime = import_runtime("calibrate")
    end = time.perf_counter() + time_limit
    empty_run, node = _overheads()
    with Scratch() as scratch:
        measured = _measure(list(kernel_cases(min(time_limit / 100, 1))), scratch.path("a case", ".onnx"), end)
    by_kernel = defaultdict(list)
    for (kernel, amounts), seconds in measured:
        by_kernel[kernel].append((amounts, max(seconds - empty_run, node), seconds))
    profile = {
        "format": "tautomer-profile",
        "version": 1,
        "runtime": f"onnxruntime {runtime.__version__}",
        "node": _picoseconds(node),
        "kernels": {kernel: _fit(*zip(*cases, strict=True)) for kernel, cases in sorted(by_kernel.items())},
    }
    if save_to is not None:
        _native.write_json(os.fsencode(save_to), json.dumps(profile))
    return profile


def _picoseconds(seconds: float) -> float:
    return float(f"{seconds * 1e12:.4g}")


def _overheads() -> tuple[float, float]:
    """The seconds of a run with one node that does next to nothing, and of each more."""

    def chain(length: int) -> TimedModel:
        nodes = [helper.make_node("Add", [f"x{i}", "x0"], [f"x{i + 1}"]) for i in range(length)]
        first, last = ([helper.make_tensor_value_info(f"x{i}", onnx.TensorProto.FLOAT, ["n"])] for i in (0, length))
        return TimedModel(serialized(helper.make_graph(nodes, "chain", first, last)))

    inputs = {"x0": np.zeros(1, np.float32)}
    one, many = least_seconds([chain(1).on(inputs), chain(1 + _CHAIN_LENGTH).on(inputs)], 0.5)
    return one, (many - one) / _CHAIN_LENGTH


def _measure(cases: Sequence[Case], path: str, end: float) -> list[tuple[tuple[str, list[float]], float]]:
    """The work of each case, and its least time."""
    work: dict[int, tuple[str, list[float]]] = {}
    least: dict[int, float] = defaultdict(lambda: math.inf)
    for _, index in itertools.product(range(_PASSES), np.random.default_rng(0).permutation(len(cases))):
        if time.perf_counter() > end:
            break
        model = cases[index].model()
        if index not in work:
            with open(path, "wb") as file:
                file.write(model)
            (work[index],) = _native.kernel_work(os.fsencode(path))
        run = TimedModel(model).on(cases[index].inputs())
        least[index] = min(least[index], *least_seconds([run], _SECONDS_A_CASE))
    return [(work[index], least[index]) for index in sorted(work)]


def _fit(amounts: Sequence[Sequence[float]], seconds: Sequence[float], scales: Sequence[float]) -> dict[str, float]:
    """The rates, none negative, with the least squares of errors relative to `scales`."""
    matrix, wanted = np.array(amounts) / np.array(scales)[:, None], np.array(seconds) / scales
    norms = np.linalg.norm(matrix, axis=0)
    best: dict[str, float] = {}
    least_error = math.inf
    # With so few terms, every choice of those that are not 0 can be tried. One more must earn its place.
    for count in range(1, max(min(len(norms), len(seconds) // 3), 1) + 1):
        for terms in map(list, itertools.combinations(np.flatnonzero(norms), count)):
            columns = matrix[:, terms] / norms[terms]
            rates = np.linalg.lstsq(columns, wanted, rcond=None)[0]
            error = np.linalg.norm(columns @ rates - wanted) * 1.02**count
            if rates.min() > 0 and error < least_error:
                least_error = error
                best = {_native.work_terms[t]: _picoseconds(r / norms[t]) for t, r in zip(terms, rates, strict=True)}
    return best
