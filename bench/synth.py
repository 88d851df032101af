"""Times `tautomer synth` at each size, on one thread and on two. Arguments name other sizes than 1, 2 and 3."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench import TOOL
from bench.measure import fastest, print_table

HEAD = (
    "Operators",
    "Candidates",
    "Candidates a second",
    "Classes",
    "Rules",
    "Proved for all sizes",
    "Bounded",
    "1 thread, s",
    "2 threads, s",
    "Speed-up",
    "MiB",
)


def measure(size: int) -> Sequence[object]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.json")
        command = [TOOL, "synth", "--max-ops", size, "--report", path]
        one, two = (fastest([*command, "--threads", n], most_runs=3, budget_seconds=12) for n in (1, 2))
        report = json.loads(path.read_text())
    if one.stdout != two.stdout:
        raise RuntimeError(f"one thread and two wrote different rules at size {size}")
    last = report["levels"][-1]
    return (
        size,
        f"{last['candidates']:,}",
        f"{last['candidates'] / last['enumeration_seconds']:,.0f}",
        f"{last['classes']:,}",
        f"{report['rules']:,}",
        f"{report['proofs']['all-sizes']:,}",
        report["proofs"]["bounded"],
        f"{one.seconds:.2f}",
        f"{two.seconds:.2f}",
        f"{one.seconds / two.seconds:.2f}",
        f"{two.mebibytes:.0f}",
    )


def main(arguments: Sequence[str]) -> None:
    print_table(HEAD, map(measure, map(int, arguments or ("1", "2", "3"))))
