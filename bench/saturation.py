"""Times `tautomer saturate` on one thread and on two. Arguments name the workloads."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass

from bench.measure import print_table, run
from bench.workloads import Workload, workloads


@dataclass(frozen=True)
class Timing:
    saturating: float
    """Seconds, as the engine itself reports them."""
    process: float
    mebibytes: float


def best_of(measure: Callable[[], Timing], most_runs: int = 9, budget_seconds: float = 3) -> Timing:
    """The least of each figure over several runs; fewer of them once the budget is spent."""
    deadline = time.monotonic() + budget_seconds
    runs = [measure()]
    while len(runs) < most_runs and time.monotonic() < deadline:
        runs.append(measure())
    return Timing(min(r.saturating for r in runs), min(r.process for r in runs), min(r.mebibytes for r in runs))


def time_tautomer(workload: Workload, threads: int = 1) -> Timing:
    command = [*workload.command(threads), "--report", "-"]

    def measure() -> Timing:
        done = run(command)
        report, _ = json.JSONDecoder().raw_decode(done.stdout)
        workload.check("Tautomer", report["nodes"], report["classes"])
        return Timing(report["seconds"], done.seconds, done.mebibytes)

    return best_of(measure)


def row(workload: Workload) -> list[object]:
    one, two = time_tautomer(workload, 1), time_tautomer(workload, 2)
    pairs = ((one.saturating, two.saturating), (one.process, two.process))
    figures = (text for alone, both in pairs for text in (f"{alone:.3f}", f"{alone / both:.2f}"))
    return [workload.name, f"{workload.nodes:,}", *figures]


def main(arguments: list[str]) -> None:
    head = ["Workload", "Nodes", "Saturating (s)", "Speed-up", "Process (s)", "Speed-up"]
    print_table(head, map(row, workloads(arguments)))
