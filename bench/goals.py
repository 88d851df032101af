"""Differentiates beside egg, with conditions, constant folding and pruning. Each run stops when it meets its goal."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

from bench import CACHE, TOOL
from bench.engine import EGG, build_peers
from bench.measure import print_table, run

FOLDER = Path(__file__).with_name("differentiation")
NODE_LIMIT = 100_000
RUNS = 9

Outcome = tuple[bool, float]
"""Whether the goal was met, and the seconds spent."""


def on_tautomer(term: str, goal: str, *options: str) -> Outcome:
    files = CACHE / "start.term", CACHE / "goal.term"
    for path, text in zip(files, (term, goal), strict=True):
        path.write_text(text)
    command = [TOOL, "saturate", files[0], "--goal", files[1], "--rules", FOLDER / "rules", "--fold", "rational"]
    limits = ["--node-limit", str(NODE_LIMIT), "--threads", "1", "--report", "-"]
    done = subprocess.run([*map(str, command), *limits, *options], capture_output=True, text=True)
    report, _ = json.JSONDecoder().raw_decode(done.stdout)
    return report["stop"] == "goal", report["seconds"]


def on_egg(term: str, goal: str) -> Outcome:
    is_met, _, seconds = run([EGG.with_name("differentiate"), FOLDER / "rules", term, goal, NODE_LIMIT]).stdout.split()
    return is_met == "true", float(seconds)


def main(arguments: list[str]) -> None:
    print(f"One thread each: Tautomer, {build_peers()}.\n")
    goals = [line.split(" => ") for line in (FOLDER / "goals").read_text().splitlines()]
    engines: dict[str, Callable[[str, str], Outcome]] = {
        "egg": on_egg,
        "Tautomer": on_tautomer,
        "Tautomer, `--scheduler egg`": lambda term, goal: on_tautomer(term, goal, "--scheduler", "egg"),
    }
    results = {name: [min(engine(*goal) for _ in range(RUNS)) for goal in goals] for name, engine in engines.items()}
    shared = [at for at in range(len(goals)) if all(outcomes[at][0] for outcomes in results.values())]
    rows = [
        [
            name,
            f"{sum(is_met for is_met, _ in outcomes)} of {len(goals)}",
            sum(theirs[0] and not ours[0] for theirs, ours in zip(results["egg"], outcomes, strict=True)),
            f"{1000 * sum(outcomes[at][1] for at in shared):.1f}",
            f"{geometric_mean(results['egg'][at][1] / outcomes[at][1] for at in shared):.1f}",
        ]
        for name, outcomes in results.items()
    ]
    print_table(["Engine", "Goals met", "Lost to egg", "Shared goals (ms)", "Speed-up, geometric mean"], rows)
