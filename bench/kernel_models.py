"""What `--kernels` adds to `--target onnxruntime` on real models, on one thread: kernel_models [MODEL...]."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench import TOOL, measure
from bench.latency import least_milliseconds, start_session
from bench.models import BY_TIME, CASES, model_file, random_feeds, size_flags
from bench.real_models import REAL_MODELS


def row(name: str) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        plain, fused, library, report = (Path(folder, file) for file in ("a.onnx", "b.onnx", "k.so", "report.json"))
        source = model_file(name, Path(folder))
        command = [TOOL, "optimize", source, *BY_TIME.split(), *size_flags(CASES[name], source)]
        measure.run([*command, "-o", plain])
        seconds = measure.run([*command, "-o", fused, "--kernels", library, "--report", report]).seconds
        kernels = json.loads(report.read_text())["kernels"]
        sessions = {path.name: start_session(path, kernels=library) for path in (source, plain, fused)}
        feeds = random_feeds(sessions[source.name], CASES[name].sizes)
        wanted, got = (sessions[path.name].run(None, feeds)[0] for path in (source, fused))
        allowed = (10 if REAL_MODELS[name].amplifies_rounding else 1e-3) * np.abs(wanted).max()
        np.testing.assert_allclose(got, wanted, rtol=0, atol=allowed, strict=True)
        before, *after = least_milliseconds(sessions, feeds, 5).values()
    return [name, f"{before:.4g}", *(f"{before / time:.2f}" for time in after), len(kernels), f"{seconds:.0f}"]


def main(arguments: Sequence[str]) -> None:
    head = ["Model", "Input, ms", "Without kernels", "With kernels", "Kernels", "Optimizing, s"]
    measure.print_table(head, map(row, arguments or REAL_MODELS))
