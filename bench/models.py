"""Real models and winning patterns: nodes, FLOPs, latency and the cost of optimizing, beside three other simplifiers.

`./dev bench models [CASE...]`. The first run installs PyTorch and the peers into environments of their own, and
downloads the models.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

from bench import CACHE, TOOL, measure
from bench.latency import own_feeds, start_session
from bench.patterns import PATTERNS
from bench.real_models import REAL_MODELS

PEERS = ("onnxslim", "onnxsim", "onnxscript")
COMMON = ("onnxscript==0.7.2", "onnx==1.22.0", "onnxruntime==1.26.0")
ENVIRONMENTS = {
    "models-venv": ("torch==2.9.1", "transformers==4.57.6", "optimum-onnx==0.1.0", "timm==1.0.32", *COMMON),
    "model-peers-venv": ("onnxslim==0.1.99", "onnxsim==0.8.1", *COMMON),
    "newest-runtime-venv": ("onnxruntime",),
}
"""The peers live apart from PyTorch, since they would spend seconds importing it."""
TOOLS = ("tautomer", *PEERS)
BY_TIME, TRANSFORMERS = "--target onnxruntime", "transformer optimizer"
TIMED = ("input", "tautomer", BY_TIME, "onnxslim", TRANSFORMERS)
FUSE_TRANSFORMER = (
    "import sys; from onnxruntime.transformers.optimizer import optimize_model;"
    "optimize_model(sys.argv[1], sys.argv[3], *map(int, sys.argv[4:]), opt_level=0).save_model_to_file(sys.argv[2])"
)
ONNXSCRIPT = (
    "import sys, onnx_ir as ir; from onnxscript.optimizer import optimize;"
    "ir.save(optimize(ir.load(sys.argv[1])), sys.argv[2])"
)
LAUNCHER = "import sys; from bench.measure import run; done = run(sys.argv[1:]); print([done.seconds, done.mebibytes])"
"""Times a command from a small process, since a child's peak memory starts at its parent's."""
LATENCY_SECONDS = 2
"""Spent on timing the models of one case, for each run-time and number of threads."""


@dataclass(frozen=True)
class Case:
    model: str
    sizes: dict[str, int]
    flags: Sequence[str] = ()
    """For Tautomer."""
    has_peers: bool = True


CASES = {name: Case(name, model.sizes) for name, model in REAL_MODELS.items()}
CASES["distilgpt2_last"] = Case("distilgpt2", CASES["distilgpt2"].sizes, ("--output", "logits[:, -1]"), has_peers=False)
CASES |= {
    name: Case(name, pattern.sizes, [f"--assume={size}={value}" for size, value in pattern.sizes.items()])
    for name, pattern in PATTERNS.items()
}


@dataclass
class Result:
    """By tool, with "input" for the model as it was. A tool that fails, or whose result is wrong, has no entries."""

    name: str
    mebibytes: float
    runs: dict[str, measure.Run] = field(default_factory=dict)
    nodes: dict[str, float] = field(default_factory=dict)
    flops: dict[str, float] = field(default_factory=dict)
    milliseconds: dict[tuple[str, int], dict[str, float]] = field(default_factory=dict)
    """By the version of ONNX Runtime and the number of threads."""
    estimates: dict[str, float] = field(default_factory=dict)
    """In milliseconds."""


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
        measure.run([program("models-venv", "python"), "-B", "-m", "bench.export_models", name, path])
    return path


def command_of(tool: str, source: Path, target: Path, flags: Sequence[str]) -> list[object]:
    if tool == "tautomer":
        return [TOOL, "optimize", source, "-o", target, *flags]
    if tool == "onnxscript":
        return [program("model-peers-venv", "python"), "-c", ONNXSCRIPT, source, target]
    return [program("model-peers-venv", tool), source, target]


def count_flops(model: Path, sizes: dict[str, int], scratch: Path) -> float:
    """Every tool's result is counted alike: as the input of a run that writes nothing."""
    report = scratch / "report.json"
    hints = [f"--assume={name}={size}" for name, size in sizes.items()]
    measure.run([TOOL, "optimize", model, *hints, "--dry-run", "--report", report])
    return float(json.loads(report.read_text())["before"]["flops_assumed"])


def count_nodes(path: Path) -> int:
    """With those of subgraphs and of each call of a function, and without `Constant`."""
    model = onnx.load(path, load_external_data=False)
    functions = {(function.domain, function.name): function for function in model.functions}

    def count(nodes: Iterable[onnx.NodeProto]) -> int:
        total = 0
        for node in nodes:
            called = functions.get((node.domain, node.op_type))
            total += count(called.node) if called else node.op_type != "Constant"
            total += sum(count(attribute.g.node) for attribute in node.attribute)
        return total

    return count(model.graph.node)


def random_feeds(session: ort.InferenceSession, sizes: dict[str, int]) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    # Speech without noise, at its own pace.
    settings = {"scales": [0, 1, 0], "speed": 1, "input_lengths": sizes.get("phonemes"), "token_type_ids": 0}
    feeds: dict[str, np.ndarray] = {}
    for value in session.get_inputs():
        shape = [size if isinstance(size, int) else sizes.get(size, 1) for size in value.shape]
        element = np.dtype(value.type.removeprefix("tensor(").removesuffix(")").replace("float", "float32"))
        if value.name in settings:
            data = np.broadcast_to(np.array(settings[value.name]), shape)
        elif element.kind == "f":
            data = rng.standard_normal(shape) * (0.1 if value.name == "style" else 1)
        else:
            data = rng.integers(1, 100 if value.name in ("input_ids", "input") else 2, shape)
        feeds[value.name] = data.astype(element)
    return feeds


def checked_sessions(models: Mapping[str, Path], case: Case) -> dict[str, ort.InferenceSession]:
    """Of the models that load and give the input's first output. A fault of Tautomer's ends the run."""
    sessions = {"input": start_session(models["input"])}
    feeds = random_feeds(sessions["input"], case.sizes)
    wanted = sessions["input"].run(None, feeds)[0]
    is_chaotic = case.model in REAL_MODELS and REAL_MODELS[case.model].amplifies_rounding
    for tool in [tool for tool in models if tool != "input"]:
        try:
            session = start_session(models[tool])
            got = session.run(None, own_feeds(session, feeds))[0]
            part = wanted if got.ndim == wanted.ndim else wanted[:, -1]
            allowed = (10 if is_chaotic else 1e-3) * np.abs(part).max()
            np.testing.assert_allclose(got, part, rtol=0, atol=allowed, strict=True)
            sessions[tool] = session
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
            if tool in ("tautomer", BY_TIME):
                raise
            print(f"{tool} gives a wrong model: {error}", file=sys.stderr)
    return sessions


def latencies(models: Mapping[str, Path], inputs: Path) -> dict[tuple[str, int], dict[str, float]]:
    found = {}
    for python in (sys.executable, program("newest-runtime-venv", "python")):
        for threads in (1, 2):
            paths = {tool: str(models[tool]) for tool in TIMED if tool in models}
            request = {"models": paths, "inputs": str(inputs), "threads": threads, "seconds": LATENCY_SECONDS}
            reply = json.loads(measure.run([python, "-B", "-m", "bench.latency", json.dumps(request)]).stdout)
            found[reply["version"], threads] = reply["milliseconds"]
    return found


def size_flags(case: Case, source: Path) -> list[str]:
    """With the case's other flags."""
    inputs = onnx.load(source, load_external_data=False).graph.input
    names = sorted({axis.dim_param for value in inputs for axis in value.type.tensor_type.shape.dim} - {""})
    pinned = REAL_MODELS[case.model].pinned if case.model in REAL_MODELS else ()
    flags = [f"--{'dim' if name in pinned else 'assume'}={name}={case.sizes.get(name, 1)}" for name in names]
    return flags + [flag for flag in case.flags if not flag.startswith("--assume")]


def optimize_by_time(case: Case, source: Path, target: Path) -> dict[str, float]:
    """At the measured sizes. Returns the estimates, if no size depends on data."""
    flags = size_flags(case, source)
    report = target.with_suffix(".json")
    measure.run([TOOL, "optimize", source, "-o", target, *BY_TIME.split(), *flags, "--report", report])
    fields = json.loads(report.read_text())
    seconds = {"input": fields["before"]["estimated_seconds"], BY_TIME: fields["after"]["estimated_seconds"]}
    return {tool: 1000 * value for tool, value in seconds.items()} if all(seconds.values()) else {}


def fuse_transformer(case: Case, source: Path, target: Path) -> bool:
    if not case.has_peers or case.model not in REAL_MODELS or not (kind := REAL_MODELS[case.model].transformer):
        return False
    try:
        measure.run([program("models-venv", "python"), "-c", FUSE_TRANSFORMER, source, target, *kind])
    except RuntimeError as error:
        print(f"the {TRANSFORMERS} fails: {error}", file=sys.stderr)
    return target.exists()


def measure_case(name: str, scratch: Path) -> Result:
    print(f"measuring {name}", file=sys.stderr)
    case = CASES[name]
    source = model_file(case.model, scratch)
    result = Result(name, source.stat().st_size / 2**20)
    models = {"input": source}
    for tool in TOOLS if case.has_peers else TOOLS[:1]:
        target = scratch / f"{tool}.onnx"
        try:
            result.runs[tool] = run_afresh(command_of(tool, source, target, case.flags), target)
            models[tool] = target
        except RuntimeError as error:
            if tool not in PEERS:
                raise
            print(f"{tool} fails: {error}", file=sys.stderr)
    models[BY_TIME] = scratch / "by_time.onnx"
    result.estimates = optimize_by_time(case, source, models[BY_TIME])
    if fuse_transformer(case, source, fused := scratch / "fused.onnx"):
        models[TRANSFORMERS] = fused
    sessions = checked_sessions(models, case)
    models = {tool: models[tool] for tool in sessions}
    np.savez(inputs := scratch / "inputs.npz", allow_pickle=False, **random_feeds(sessions["input"], case.sizes))
    del sessions
    result.nodes = {tool: count_nodes(path) for tool, path in models.items()}
    if name in PATTERNS:
        result.flops = {tool: count_flops(models[tool], case.sizes, scratch) for tool in ("input", *TOOLS)}
    result.milliseconds = latencies(models, inputs)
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


def print_latencies(results: Sequence[Result]) -> None:
    def speed_ups(result: Result, version: str, tool: str) -> str:
        times = [result.milliseconds[version, threads] for threads in (1, 2)]
        if tool == "input":
            return " / ".join(f"{one[tool]:.4g}" for one in times)
        return " / ".join(f"{one['input'] / one[tool]:.2f}" for one in times if tool in one)

    for version in dict.fromkeys(version for version, _ in results[0].milliseconds):
        print(f"\nONNX Runtime {version}, on one thread / two: the input's latency in ms, and speed-ups\n")
        measure.print_table(("Case", *TIMED), ([r.name, *(speed_ups(r, version, t) for t in TIMED)] for r in results))
    estimated = [(r, r.milliseconds[ort.__version__, 1]) for r in results if r.estimates]
    print(f"\nEstimated over measured time, in ONNX Runtime {ort.__version__} on one thread\n")
    ratios = {r.name: [estimate / times[tool] for tool, estimate in r.estimates.items()] for r, times in estimated}
    measure.print_table(("Case", "input", BY_TIME), ([name, *(f"{x:.2f}" for x in xs)] for name, xs in ratios.items()))
    if factors := [max(x, 1 / x) for xs in ratios.values() for x in xs]:
        print(f"\nThe estimate is off by a factor of {statistics.median(factors):.2f} in the median.")


def print_tables(results: Sequence[Result]) -> None:
    def cells(values: dict[str, float], scale: float) -> list[str]:
        return [f"{values[tool] / scale:.4g}" if tool in values else "" for tool in ("input", *TOOLS)]

    def costs(result: Result) -> list[str]:
        runs = (result.runs.get(tool) for tool in TOOLS)
        return [f"{run.seconds:.2f} s, {run.mebibytes:.0f} MiB" if run else "" for run in runs]

    real = [result for result in results if result.name not in PATTERNS]
    head = ("Case", "Input", *TOOLS)
    print("Nodes\n")
    measure.print_table(head, ([r.name, *cells(r.nodes, 1)] for r in real))
    print("\nGFLOPs\n")
    measure.print_table(head, ([r.name, *cells(r.flops, 1e9)] for r in results if r.flops))
    print_latencies(results)
    print("\nWall time and peak memory of optimizing\n")
    measure.print_table(("Case", "Size", *TOOLS), ([r.name, f"{r.mebibytes:.0f} MiB", *costs(r)] for r in real))
    print()
    for peer in PEERS:
        if ratios := [r.runs["tautomer"].seconds / r.runs[peer].seconds for r in real if peer in r.runs]:
            print(f"Tautomer takes {statistics.geometric_mean(ratios):.3f} of the time of {peer}, in geometric mean.")


def main(arguments: Sequence[str]) -> None:
    if unknown := [name for name in arguments if name not in CASES]:
        sys.exit(f"unknown case {unknown[0]!r}; known: {', '.join(CASES)}")
    CACHE.mkdir(parents=True, exist_ok=True)
    results = []
    for name in arguments or CASES:
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            results.append(measure_case(name, Path(scratch)))
    print_tables(results)
