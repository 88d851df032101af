"""Saturation workloads on which every correct engine ends with the same numbers of e-nodes and e-classes.

An iteration finds every match in the e-graph as it stood when the iteration began, applies them all, and restores
congruence. Counts that have no closed form are those on which egg and egglog agree.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from bench import CACHE, TOOL

FACTOR = "factor: (add (mul ?a ?b) (mul ?a ?c)) => (mul ?a (add ?b ?c))"


@dataclass(frozen=True)
class Workload:
    name: str
    rules: list[str]
    term: str
    nodes: int
    classes: int
    iterations: int = 100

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


def workloads(names: Sequence[str]) -> list[Workload]:
    """Those named, or else the standard ones."""
    standard = [
        *(sum_of(8), sum_of(10), sum_of(12), chain_of(32), chain_of(64), chain_of(128)),
        *(join_of(1024), join_of(16384), ring(6, 3034, 816), ring(9, 254953, 79622)),
        *(many_rules(3, 14633, 6637), many_rules(4, 277151, 131053)),
    ]
    known = {workload.name: workload for workload in [*standard, sum_of(13), chain_of(192)]}
    if unknown := [name for name in names if name not in known]:
        sys.exit(f"unknown workload {unknown[0]!r}; known: {', '.join(known)}")
    return [known[name] for name in names] or standard
