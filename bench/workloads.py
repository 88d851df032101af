"""Saturation workloads on which every correct engine ends with the same numbers of e-nodes and e-classes.

An iteration finds every match in the e-graph as it stood when the iteration began, applies them all, and restores
congruence. Counts that have no closed form are those on which egg and egglog agree.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

from bench import CACHE, TOOL
from bench.measure import run

GROWING = Path(__file__).with_name("growing")
"""Rule sets of the kind that programs have, under which an e-graph never stops growing."""
MOST_NODES = 1_500_000
MOST_MATCHES = 20_000_000
FACTOR = "factor: (add (mul ?a ?b) (mul ?a ?c)) => (mul ?a (add ?b ?c))"


@dataclass(frozen=True)
class Workload:
    name: str
    rules: list[str]
    term: str
    nodes: int
    classes: int
    iterations: int = 100
    is_synthetic: bool = True

    def file(self, suffix: str, text: str) -> Path:
        path = CACHE / "workloads" / f"{self.name}.{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
        return path

    def files(self) -> tuple[Path, Path]:
        """Writes the term and the rules."""
        return self.file("term", self.term), self.file("rules", "\n".join(self.rules))

    def command(self, threads: int) -> list[object]:
        """Runs it on Tautomer."""
        term, rules = self.files()
        schedule = ["--iterations", self.iterations, "--scheduler", "simple"]
        return [TOOL, "saturate", term, "--rules", rules, *schedule, "--threads", threads]

    def check(self, engine: str, nodes: int, classes: int) -> None:
        if (nodes, classes) != (self.nodes, self.classes):
            sys.exit(f"{self.name}: {engine} has {nodes} nodes in {classes} classes, not {self.nodes}, {self.classes}")


def left_nested(op: str, leaves: list[str]) -> str:
    return reduce(lambda term, leaf: f"({op} {term} {leaf})", leaves)


def balanced(op: str, leaves: list[str]) -> str:
    half = len(leaves) // 2
    return f"({op} {balanced(op, leaves[:half])} {balanced(op, leaves[half:])})" if half else leaves[0]


def commutative(op: str) -> list[str]:
    return [
        f"{op}-comm: ({op} ?a ?b) => ({op} ?b ?a)",
        f"{op}-assoc: ({op} ({op} ?a ?b) ?c) => ({op} ?a ({op} ?b ?c))",
    ]


def sum_of(n: int) -> Workload:
    """One class for each subset of the leaves, one node for each ordered split of a subset."""
    term = left_nested("add", [f"x{i}" for i in range(n)])
    return Workload(f"sum{n}", commutative("add"), term, 3**n - 2 ** (n + 1) + 1 + n, 2**n - 1)


def chain_of(n: int) -> Workload:
    """One class for each interval of the factors, one node for each split of an interval."""
    left, right = "(mm (mm ?a ?b) ?c)", "(mm ?a (mm ?b ?c))"
    rules = [f"to-right: {left} => {right}", f"to-left: {right} => {left}"]
    term = left_nested("mm", [f"m{i}" for i in range(n)])
    return Workload(f"chain{n}", rules, term, (n**3 - n) // 6 + n, n * (n + 1) // 2)


def join_of(n: int) -> Workload:
    """Two classes of n products each, of whose n * n pairs only n match a pattern with a repeated variable."""
    sides = (balanced("pick", [f"(mul a{i} {side}{i})" for i in range(n)]) for side in "bc")
    rules = ["pick-left: (pick ?x ?y) => ?x", "pick-right: (pick ?x ?y) => ?y", FACTOR]
    return Workload(f"join{n}", rules, f"(add {' '.join(sides)})", 7 * n + 3, 4 * n + 3)


def ring(iterations: int, nodes: int, classes: int) -> Workload:
    """The laws of a commutative ring, which never saturate here."""
    distribute = "distribute: (mul ?a (add ?b ?c)) => (add (mul ?a ?b) (mul ?a ?c))"
    term = "(mul (mul (add a b) (add c d)) (mul (add e f) (add a c)))"
    rules = [*commutative("add"), *commutative("mul"), distribute, FACTOR]
    return Workload(f"ring{iterations}", rules, term, nodes, classes, iterations)


def many_rules(iterations: int, nodes: int, classes: int) -> Workload:
    """1,056 rules over 32 operators. All hold if fK(x, y) = x + y + K mod 32, so the e-graph never collapses."""
    state = 1

    def draw(bound: int) -> int:
        nonlocal state
        state = (state * 1103515245 + 12345) % 2**31
        return (state >> 16) % bound

    def tree(low: int, high: int) -> str:
        if high - low == 1:
            return f"x{low}"
        middle = low + 1 + draw(high - low - 1)
        return f"(f{draw(32)} {tree(low, middle)} {tree(middle, high)})"

    inner = {(i, j): (5 * i + 7 * j + 3) % 32 for i in range(32) for j in range(32)}
    rules = [
        f"r{i}-{j}: (f{i} (f{j} ?a ?b) ?c) => (f{(i + j - k) % 32} ?a (f{k} ?b ?c))" for (i, j), k in inner.items()
    ]
    rules += [f"c{i}: (f{i} ?a ?b) => (f{i} ?b ?a)" for i in range(32)]
    return Workload(f"many{iterations}", rules, tree(0, 200), nodes, classes, iterations)


def from_files(rules: Path) -> Workload:
    """NAME.rules and NAME.term, run for as many iterations as stay within the limits. The peers must then agree."""
    lines = [line for line in rules.read_text().splitlines() if "=>" in line and not line.startswith(("#", ";"))]
    trial = Workload(rules.stem, lines, rules.with_suffix(".term").read_text().strip(), 0, 0, is_synthetic=False)
    limits = ["--node-limit", MOST_NODES, "--match-limit", MOST_MATCHES, "--report", "-"]
    report, _ = json.JSONDecoder().raw_decode(run([*trial.command(2), *limits]).stdout)
    whole = report["iterations"][: None if report["stop"] in ("saturated", "iteration-limit") else -1]
    if not whole:
        sys.exit(f"{rules}: the first iteration passes {MOST_NODES:,} nodes or {MOST_MATCHES:,} matches")
    return replace(trial, nodes=whole[-1]["nodes"], classes=whole[-1]["classes"], iterations=len(whole))


def from_folder(folder: Path) -> list[Workload]:
    return [from_files(rules) for rules in sorted(folder.glob("*.rules"))] or sys.exit(f"{folder} has no .rules file")


def workloads(names: Sequence[str]) -> list[Workload]:
    """Those named and those in the folders named, or else the standard ones."""
    standard = [
        *(sum_of(8), sum_of(10), sum_of(12), chain_of(32), chain_of(64), chain_of(128)),
        *(join_of(1024), join_of(16384), ring(6, 3034, 816), ring(9, 254953, 79622)),
        *(many_rules(3, 14633, 6637), many_rules(4, 277151, 131053)),
    ]
    known = {workload.name: workload for workload in [*standard, sum_of(13), chain_of(192)]}
    chosen = []
    for name in names or [*(workload.name for workload in standard), str(GROWING)]:
        if name in known:
            chosen.append(known[name])
        elif (rules := GROWING / f"{name}.rules").exists():
            chosen.append(from_files(rules))
        elif Path(name).is_dir():
            chosen += from_folder(Path(name))
        else:
            sys.exit(f"{name!r} is no folder and no workload; known: {', '.join([*known, *growing_names()])}")
    return chosen


def growing_names() -> list[str]:
    return sorted(rules.stem for rules in GROWING.glob("*.rules"))
