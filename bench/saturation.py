"""Times `tautomer saturate` on one thread and on two. Arguments name the workloads."""

import json
from typing import Any

from bench.measure import Run, fastest, print_table, run
from bench.workloads import Workload, workloads


def checked_report(workload: Workload) -> Any:
    path = workload.file("json", "")
    run([*workload.command(1), "--report", path])
    report = json.loads(path.read_text())
    workload.check("Tautomer", report["nodes"], report["classes"])
    return report


def timed(workload: Workload, threads: int) -> Run:
    return fastest(workload.command(threads))


def row(workload: Workload) -> list[object]:
    report = checked_report(workload)
    one, two = timed(workload, 1), timed(workload, 2)
    return [
        workload.name,
        f"{report['nodes']:,}",
        f"{sum(iteration['matches'] for iteration in report['iterations']):,}",
        f"{report['seconds']:.4f}",
        f"{one.seconds:.3f}",
        f"{two.seconds:.3f}",
        f"{one.seconds / two.seconds:.2f}",
    ]


def main(arguments: list[str]) -> None:
    head = ["Workload", "Nodes", "Matches", "Saturating (s)", "Process (s)", "Two threads (s)", "Speed-up"]
    print_table(head, map(row, workloads(arguments)))
