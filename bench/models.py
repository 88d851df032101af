"""Real models and winning patterns: FLOPs and ONNX Runtime latency before and after, beside onnxslim and onnxsim.

`./dev bench models [CASE...]`. The first run installs PyTorch and the peers into environments of their own, and
downloads the models.
"""

import json
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnxruntime as ort

from bench import CACHE, TOOL, measure
from bench.patterns import PATTERNS

PEERS = ("onnxslim", "onnxsim")
ENVIRONMENTS = {
    "models-venv": ("torch==2.16.0", "transformers==5.27.1", "onnx==1.22.0"),
    "model-peers-venv": ("onnxslim==0.1.98", "onnxsim==0.8.1", "onnx==1.22.0", "onnxruntime==1.26.0"),
}
"""The peers live apart from PyTorch, since they would spend seconds importing it."""
TOOLS = ("tautomer", *PEERS)
LAUNCHER = "import sys; from bench.measure import run; done = run(sys.argv[1:]); print([done.seconds, done.mebibytes])"
"""Times a command from a small process, since a child's peak memory starts at its parent's."""
LATENCY_SECONDS = 2
"""Spent on timing the models of one case, which take turns so that noise falls on all alike."""


@dataclass(frozen=True)
class Case:
    model: str
    sizes: dict[str, int]
    flags: Sequence[str] = ()
    """For Tautomer. The peers have nothing like them."""


REAL = {
    "minilm": Case("minilm", {"batch_size": 1, "sequence_length": 128}),
    "distilgpt2": Case("distilgpt2", {"batch": 1, "sequence": 128}),
    "distilgpt2_last": Case("distilgpt2", {"batch": 1, "sequence": 128}, ("--output", "logits[:, -1]")),
    "resnet50": Case("resnet50", {"batch": 1}),
}
CASES = REAL | {name: Case(name, pattern.sizes) for name, pattern in PATTERNS.items()}


@dataclass
class Result:
    """`flops` and `milliseconds` are by tool, with "input" for the model as it was."""

    name: str
    mebibytes: float
    runs: dict[str, measure.Run] = field(default_factory=dict)
    flops: dict[str, float] = field(default_factory=dict)
    milliseconds: dict[str, float] = field(default_factory=dict)


def program(environment: str, name: str) -> Path:
    """Installs the environment if need be."""
    folder, packages = CACHE.resolve() / environment, list(ENVIRONMENTS[environment])
    stamp = folder / "installed.txt"
    if not stamp.exists() or stamp.read_text().split() != packages:
        print(f"installing into {folder}: {' '.join(packages)}", file=sys.stderr)
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True, stdout=sys.stderr)
        stamp.write_text("\n".join(packages))
    return folder / "bin" / name


def model_file(name: str, scratch: Path) -> Path:
    if name in PATTERNS:
        path = scratch / "input.onnx"
        path.write_bytes(PATTERNS[name].model().SerializeToString())
        return path
    path = CACHE / "models" / f"{name}.onnx"
    if not path.exists():
        print(f"making {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        measure.run([program("models-venv", "python"), Path(__file__).with_name("export_models.py"), name, path])
    return path


def optimize_command(source: Path, target: Path, sizes: dict[str, int]) -> list[object]:
    hints = [word for name, size in sizes.items() for word in ("--assume", f"{name}={size}")]
    return [TOOL, "optimize", source, "-o", target, *hints]


def count_flops(model: Path, sizes: dict[str, int], scratch: Path) -> float:
    """Every tool's result is counted alike: as the input of a run that writes nothing."""
    report = scratch / "report.json"
    measure.run([*optimize_command(model, scratch / "unused.onnx", sizes), "--dry-run", "--report", report])
    return float(json.loads(report.read_text())["before"]["flops_assumed"])


def start_session(model: Path) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def random_feeds(session: ort.InferenceSession, sizes: dict[str, int]) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    feeds: dict[str, np.ndarray] = {}
    for value in session.get_inputs():
        shape = [sizes.get(size, size) for size in value.shape]
        if value.type == "tensor(float)":
            feeds[value.name] = rng.standard_normal(shape, np.float32)
        else:
            feeds[value.name] = rng.integers(1, 1000 if value.name == "input_ids" else 2, shape)
    return feeds


def latencies(models: dict[str, Path], sizes: dict[str, int]) -> dict[str, float]:
    """The fastest run of each model in milliseconds, once its results are seen to match the input's."""
    sessions = {tool: start_session(path) for tool, path in models.items()}
    feeds = random_feeds(sessions["input"], sizes)
    wanted = sessions["input"].run(None, feeds)[0]
    for tool, session in sessions.items():
        got = session.run(None, feeds)[0]
        part = wanted if got.ndim == wanted.ndim else wanted[:, -1]
        np.testing.assert_allclose(got, part, rtol=0, atol=1e-4 * np.abs(part).max(), err_msg=tool)
    seconds: dict[str, list[float]] = {tool: [] for tool in sessions}
    while len(seconds["input"]) < 5 or sum(map(sum, seconds.values())) < LATENCY_SECONDS:
        for tool, session in sessions.items():
            start = time.perf_counter()
            session.run(None, feeds)
            seconds[tool].append(time.perf_counter() - start)
    return {tool: 1000 * min(times) for tool, times in seconds.items()}


def measure_case(name: str, scratch: Path) -> Result:
    print(f"measuring {name}", file=sys.stderr)
    case = CASES[name]
    source = model_file(case.model, scratch)
    result = Result(name, source.stat().st_size / 2**20)
    models = {"input": source}
    for tool in TOOLS[:1] if case.flags else TOOLS:
        target = models[tool] = scratch / f"{tool}.onnx"
        if tool in PEERS:
            result.runs[tool] = run_afresh([program("model-peers-venv", tool), source, target], target)
        else:
            result.runs[tool] = run_afresh([*optimize_command(source, target, case.sizes), *case.flags], target)
    result.flops = {tool: count_flops(path, case.sizes, scratch) for tool, path in models.items()}
    result.milliseconds = latencies(models, case.sizes)
    return result


def run_afresh(command: Sequence[object], target: Path) -> measure.Run:
    """The fastest of a few runs that each make a new file."""
    runs: list[measure.Run] = []
    while len(runs) < 3 and sum(run.seconds for run in runs) < 1:
        target.unlink(missing_ok=True)
        reply = measure.run([sys.executable, "-B", "-c", LAUNCHER, *command]).stdout
        seconds, mebibytes = json.loads(reply)
        runs.append(measure.Run(seconds, mebibytes, ""))
    return min(runs, key=lambda run: run.seconds)


def print_tables(results: Sequence[Result]) -> None:
    def cells(values: dict[str, float], scale: float) -> list[str]:
        return [f"{values[tool] / scale:.4g}" if tool in values else "" for tool in ("input", *TOOLS)]

    def costs(result: Result) -> list[str]:
        runs = (result.runs.get(tool) for tool in TOOLS)
        return [f"{run.seconds:.2f} s, {run.mebibytes:.0f} MiB" if run else "" for run in runs]

    print("GFLOPs\n")
    measure.print_table(("Case", "Input", *TOOLS), ([r.name, *cells(r.flops, 1e9)] for r in results))
    print(f"\nLatency in ms (ONNX Runtime {ort.__version__}, one thread, its own optimizations on)\n")
    measure.print_table(("Case", "Input", *TOOLS), ([r.name, *cells(r.milliseconds, 1)] for r in results))
    print("\nWall time and peak memory of optimizing\n")
    measure.print_table(("Case", "Size", *TOOLS), ([r.name, f"{r.mebibytes:.0f} MiB", *costs(r)] for r in results))


def main(arguments: Sequence[str]) -> None:
    if unknown := [name for name in arguments if name not in CASES]:
        sys.exit(f"unknown case {unknown[0]!r}; known: {', '.join(CASES)}")
    CACHE.mkdir(parents=True, exist_ok=True)
    results = []
    for name in arguments or CASES:
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            results.append(measure_case(name, Path(scratch)))
    print_tables(results)
