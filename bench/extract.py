"""The three extractors, on every egraph-serialize file under a folder, such as extraction-gym's `data`."""

import argparse
import graphlib
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import TOOL
from bench.measure import fastest, print_table

HEAD = ("E-graph", "Nodes", "Tree", "Greedy", "Greedy s", "Exact", "Lower bound", "Exact s")


@dataclass(frozen=True)
class Result:
    cost: float
    lower_bound: float | None
    seconds: float

    @property
    def optimal(self) -> bool:
        return self.lower_bound == self.cost


def cost_of(egraph: dict[str, Any], choices: dict[str, str]) -> float:
    """Raises unless the choice covers the roots without a cycle."""
    nodes = egraph["nodes"]
    chosen = {eclass: nodes[node] for eclass, node in choices.items()}
    needs = {eclass: {nodes[child]["eclass"] for child in node.get("children", [])} for eclass, node in chosen.items()}
    graphlib.TopologicalSorter(needs).prepare()
    misplaced = any(node["eclass"] != eclass for eclass, node in chosen.items())
    if misplaced or set(egraph["root_eclasses"]).union(*needs.values()) != set(chosen):
        raise ValueError("the choice is not one node for each class that the roots reach")
    return math.fsum(node.get("cost", 1) for node in chosen.values())


def extract(path: Path, egraph: dict[str, Any], *flags: object) -> Result:
    done = fastest([TOOL, "extract", path, *flags], most_runs=3, budget_seconds=1)
    output = json.loads(done.stdout)
    if not math.isclose(cost_of(egraph, output["choices"]), output["cost"], rel_tol=1e-9, abs_tol=1e-12):
        raise ValueError(f"{path}: the choice does not cost what it says")
    return Result(output["cost"], output["lower_bound"], done.seconds)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench extract", description=__doc__)
    parser.add_argument("folder", type=Path, help="absolute, or relative to the project's root")
    parser.add_argument("--time-limit", type=float, default=10, help="seconds for the exact method (default: 10)")
    options = parser.parse_args(arguments)
    paths = sorted(options.folder.rglob("*.json"))
    if not paths:
        parser.error(f"no .json file under {options.folder.resolve()}")
    proofs: list[tuple[bool, bool]] = []
    refusals: list[str] = []

    def rows() -> Iterator[tuple[object, ...]]:
        for path in paths:
            try:
                egraph = json.loads(path.read_text())
                tree = extract(path, egraph, "--method", "tree")
            except (RuntimeError, json.JSONDecodeError) as error:
                refusals.append(f"{path}: {str(error).strip().splitlines()[-1]}")
                continue
            greedy = extract(path, egraph, "--method", "greedy")
            exact = extract(path, egraph, "--time-limit", options.time_limit)
            proofs.append((greedy.optimal, exact.optimal))
            yield (
                path.relative_to(options.folder).with_suffix(""),
                f"{len(egraph['nodes']):,}",
                f"{tree.cost:.6g}",
                f"{greedy.cost:.6g}",
                f"{greedy.seconds:.3f}",
                f"{exact.cost:.6g}",
                "optimal" if exact.optimal else f"{exact.lower_bound:.6g}",
                f"{exact.seconds:.3f}",
            )

    print_table(HEAD, rows())
    by_greedy, by_exact = sum(greedy for greedy, _ in proofs), sum(exact for _, exact in proofs)
    print(f"\nProved optimal, of {len(proofs)}: {by_greedy} by the greedy method, {by_exact} by the exact one.")
    for refusal in refusals:
        print(f"Refused {refusal}")
