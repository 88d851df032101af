"""Tuned kernels beside TVM's MetaSchedule and ONNX Runtime, on one thread: kernels [SECONDS [GRAPH...]].

TVM tunes first, in rounds, until SECONDS have passed. Tautomer then gets as long as that took.
"""

import ctypes
import logging
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
import tvm
from tvm.ir.utils import derived_object
from tvm.s_tir import meta_schedule

from bench import TOOL, measure
from bench.kernel_graphs import GRAPHS, Graph

TRIALS_PER_ROUND = 64
BUILD_SECONDS = 120
"""A builder may take longer than TVM's default limit just to start."""


def tuned_by_tvm(graph: Graph, seconds: float, folder: str) -> tuple[Any, int]:
    """The function, and the number of candidates."""
    inputs = [tvm.te.placeholder(shape, name=name) for name, shape in graph.inputs.items()]
    function = tvm.te.create_prim_func([*inputs, *graph.for_tvm(*inputs)])
    target = tvm.target.Target({"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu(), "num-cores": 1})
    end, cores = time.monotonic() + seconds, len(os.sched_getaffinity(0))

    def stop_when_due(*_arguments: object) -> None:
        if time.monotonic() > end:
            raise TimeoutError

    base = meta_schedule.measure_callback.PyMeasureCallback
    deadline = derived_object(type("Deadline", (base,), {"apply": stop_when_due}))()
    database = meta_schedule.database.MemoryDatabase()
    try:
        meta_schedule.tune_tir(
            function,
            target,
            folder,
            max_trials_global=10**6,
            num_trials_per_iter=TRIALS_PER_ROUND,
            database=database,
            builder=meta_schedule.builder.LocalBuilder(max_workers=cores, timeout_sec=BUILD_SECONDS),
            measure_callbacks=[*meta_schedule.MeasureCallback.create("default"), deadline],
            num_tuning_cores=cores,
            seed=1,
        )
    except RuntimeError:  # What a callback raises comes back as this, without its message.
        if time.monotonic() <= end:
            raise
    schedule = meta_schedule.tir_integration.compile_tir(database, function, target)
    return tvm.compile(schedule.mod, target=target), len(database)


def least_times(runs: Sequence[Callable[[], object]], seconds: float = 3) -> list[float]:
    """They take turns, a few calls each."""
    least, end = [np.inf] * len(runs), time.monotonic() + seconds
    while time.monotonic() < end:
        for index in sorted([*range(len(runs))] * 3):
            start = time.perf_counter()
            runs[index]()
            least[index] = min(least[index], time.perf_counter() - start)
    return least


def race(name: str, graph: Graph, seconds: float, folder: str) -> tuple[list[object], list[float]]:
    """The tuning time and the candidates, and the times of Tautomer, TVM and ONNX Runtime."""
    start = time.monotonic()
    theirs, trials = tuned_by_tvm(graph, seconds, folder)
    taken = time.monotonic() - start
    model, library = Path(folder, "graph.onnx"), Path(folder, f"{name}.so")
    onnx.save(graph.model(), model)
    summary = measure.run([TOOL, "compile", model, "-o", library, "--threads", 1, "--time-limit", taken]).stdout
    ours = ctypes.CDLL(str(library))[f"tautomer_{name}"]
    ctypes.CDLL("libgomp.so.1").omp_set_num_threads(1)

    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    random = np.random.default_rng(0)
    feeds = {key: random.standard_normal(shape, np.float32) for key, shape in graph.inputs.items()}
    tensors = [tvm.runtime.tensor(a) for a in (*feeds.values(), *(np.zeros(s, "f") for s in graph.outputs.values()))]
    arrays = [np.from_dlpack(tensor) for tensor in tensors]
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
    runs: list[Callable[[], object]] = [lambda: ours(*pointers), lambda: theirs(*tensors)]
    for run in runs:
        run()
        for got, wanted in zip(arrays[len(feeds) :], session.run(None, feeds), strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-4 * np.abs(wanted).max())
    return [f"{taken:.0f}", summary.split()[-2], trials], least_times([*runs, lambda: session.run(None, feeds)])


def main(arguments: Sequence[str]) -> None:
    os.environ["TVM_NUM_THREADS"] = "1"
    logging.disable(logging.INFO)
    ratios = []

    def rows() -> Iterator[list[object]]:
        for name in arguments[1:] or GRAPHS:
            with tempfile.TemporaryDirectory() as folder:
                tuning, times = race(name, GRAPHS[name], float(arguments[0]) if arguments else 30, folder)
            ratios.append([other / times[0] for other in times[1:]])
            yield [name, *tuning, *(f"{1e3 * one:.3g}" for one in times), *(f"{one:.2f}" for one in ratios[-1])]
        means = [f"{statistics.geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)]
        yield ["geometric mean", *[""] * 6, *means]

    head = ["Graph", "Tuning, s", "Candidates", "TVM's", "Ours, ms", "TVM, ms", "ONNX Runtime, ms", "Over TVM"]
    measure.print_table([*head, "Over ONNX Runtime"], rows())
