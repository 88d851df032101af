"""`compare`: two models side by side in ONNX Runtime."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import final

import onnx

from . import _calls, _check, _native, _timing
from ._calls import Path
from ._check import Feeds
from ._errors import Error
from ._samples import Sampler
from ._scratch import Scratch

_SECONDS_A_RUN = 0.5


@final
@dataclass(frozen=True)
class Run:
    """Both models on one set of inputs."""

    __module__ = "tautomer"

    sizes: dict[str, int]
    difference: float
    """The largest, as a share of its output's largest element."""
    fault: str | None
    """How they differ beyond the tolerance, if they do."""
    seconds: tuple[float, float] | None
    """The shortest time of each. None if only the first runs."""


@final
@dataclass(frozen=True)
class Comparison:
    """True if the models agree in all runs. It prints as a table."""

    __module__ = "tautomer"

    runs: list[Run]

    def __bool__(self) -> bool:
        return all(run.fault is None for run in self.runs)

    def __repr__(self) -> str:
        rows = [["Sizes", "Difference", "First", "Second", "Speed-up"]]
        for run in self.runs:
            times = [f"{1e3 * seconds:,.3f} ms" for seconds in run.seconds or ()]
            speed = [*times, f"{run.seconds[0] / run.seconds[1]:.2f}"] if run.seconds else ["", "", ""]
            rows.append([_check.sizes_text(run.sizes) or "fixed", f"{run.difference:.2g}", *speed])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows]
        faults = [f"They differ: {run.fault}." for run in self.runs if run.fault]
        return "\n".join([*lines, *(faults or ["They agree."])])


def compare(
    first: onnx.ModelProto | Path,
    second: onnx.ModelProto | Path,
    /,
    *,
    sizes: Mapping[str, int] | Sequence[Mapping[str, int]] = (),
    inputs: Feeds | Sequence[Feeds] = (),
    tolerance: float | None = None,
    threads: int = 1,
    kernels: Path | None = None,
) -> Comparison:
    """Runs two models on the same inputs, and compares their values and their latency.

    Args:
        first: A model, or the path of a `.onnx` or `.tg` file. The inputs are made to fit it.
        second: Another, with the same outputs.
        sizes: Named sizes for a run on random inputs, or a list of such. A size that is left out is 1.
        inputs: Arrays for a run, or a list of such. An input that is left out is random. Without `sizes` and `inputs`,
            several small sizes are tried.
        tolerance: The difference allowed, as a share of an output's largest element.
        threads: For ONNX Runtime, while it is timed.
        kernels: A library of custom operators that the models need.

    Raises:
        Error: A model or an input is bad, or the first model does not run.
    """
    _check.check_tolerance(tolerance)
    if not 1 <= threads <= _calls.MOST_THREADS:
        raise Error(f"threads: {threads} is not a number from 1 to {_calls.MOST_THREADS}")
    _timing.import_runtime("compare")
    library = os.fspath(kernels or "")
    with Scratch() as scratch:
        paths = [scratch.onnx_file(label, model) for label, model in (("first", first), ("second", second))]
        sampler = Sampler(_native.read_signature(_native.Request(os.fsencode(paths[0]), b"")))
        if not os.path.isfile(paths[1]):
            raise Error(f"{paths[1]}: there is no such file")
        with _check.errors_of("compare"):
            pair = _check.Pair(
                paths[0], paths[1], library, tolerance=tolerance, names=("the first model", "the second model")
            )
            samples = [sampler.at(one) for one in ([sizes] if isinstance(sizes, Mapping) else sizes)]
            samples += map(sampler.given, [inputs] if isinstance(inputs, Mapping) else inputs)
            outcomes = pair.on(samples) if samples else pair.on_random(sampler, also_roomy=True)
        timed = (
            [_timing.TimedModel(path, threads, library) for path in paths] if any(one.runs for one in outcomes) else []
        )
        runs = []
        for one in outcomes:
            turns = [model.on(one.sample.inputs) for model in timed if one.runs]
            seconds = _timing.least_seconds(turns, _SECONDS_A_RUN) if turns else None
            runs.append(Run(one.sample.sizes, one.difference, one.fault, (seconds[0], seconds[1]) if seconds else None))
    return Comparison(runs)
