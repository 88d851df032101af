"""Times whole processes, and prints tables."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    seconds: float
    mebibytes: float
    """Peak resident memory. A child starts with its parent's, so small figures are upper bounds."""
    stdout: str


def run(command: Sequence[object]) -> Run:
    """One run of a command, which must succeed."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(words, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            raise RuntimeError(f"{' '.join(words)} exited with {process.returncode}:\n{stderr.read()[-2000:]}")
        return Run(seconds, usage.ru_maxrss / 1024, stdout.read())


def fastest(command: Sequence[object], most_runs: int = 5, budget_seconds: float = 3) -> Run:
    """The fastest of several runs; fewer of them once the budget is spent."""
    runs = [run(command)]
    while len(runs) < most_runs and sum(done.seconds for done in runs) < budget_seconds:
        runs.append(run(command))
    return min(runs, key=lambda done: done.seconds)


def print_table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, each row printed as it arrives."""
    print(f"| {' | '.join(head)} |\n| --- |{' ---: |' * (len(head) - 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
