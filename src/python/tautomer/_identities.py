"""Deciding identities: from the operators' definitions, or from rules."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, final

import numpy as np
from numpy.typing import NDArray

from . import _calls, _native
from ._rules import RuleSources, rule_files
from ._scratch import Scratch


@final
@dataclass(frozen=True, kw_only=True, eq=False)
class Counterexample:
    """Where an identity fails."""

    __module__ = "tautomer"

    sizes: Mapping[str, int]
    """The axes of `*B` are named "B.0", "B.1" and so on."""
    values: Mapping[str, NDArray[np.float64]]
    """Empty if the sizes alone show the fault."""
    fault: str


@final
@dataclass(frozen=True, kw_only=True, eq=False)
class Verdict:
    """True only if the identity is proved. It prints as `tautomer prove` does."""

    __module__ = "tautomer"

    outcome: Literal["proved", "refuted", "undecided"]
    proof: Literal["all-sizes", "bounded", "tested"] | None
    counterexample: Counterexample | None
    _text: str

    def __bool__(self) -> bool:
        return self.outcome == "proved"

    def __repr__(self) -> str:
        return self._text


@final
@dataclass(frozen=True, kw_only=True)
class Step:
    """One use of a rule."""

    __module__ = "tautomer"

    rule: str
    reversed: bool
    """Whether the rule was used from right to left."""
    term: str
    """The whole term afterwards."""


@final
@dataclass(frozen=True, kw_only=True, eq=False)
class Derivation:
    """True only if the rules connect the terms. It prints as `tautomer derive` does."""

    __module__ = "tautomer"

    outcome: Literal["derived", "unconnected", "not-found", "stopped"]
    steps: tuple[Step, ...]
    _text: str

    def __bool__(self) -> bool:
        return self.outcome == "derived"

    def __repr__(self) -> str:
        return self._text


def _counterexample(found: Mapping[str, Any]) -> Counterexample:
    values = {name: np.array(v["values"], np.float64).reshape(v["shape"]) for name, v in found["variables"].items()}
    return Counterexample(sizes=found["sizes"], values=values, fault=found["fault"])


def prove(lhs: str, rhs: str, /, *, shapes: str, when: str | None = None) -> Verdict:
    """Proves an identity from the operators' definitions, or refutes it.

    Args:
        shapes: The variables, as in "a=[*B,m,k] b=[k,n+p] s=[]".
        when: Claims it only for such sizes and values, as in "m < n and a > 0".
    """
    outcome = _calls.search(lambda search: _native.prove(lhs, rhs, shapes, when or "true", search), 1, None)
    fields = json.loads(outcome.json)
    return Verdict(
        outcome=fields["outcome"],
        proof=fields["proof"],
        counterexample=fields["counterexample"] and _counterexample(fields["counterexample"]),
        _text=outcome.summary.rstrip("\n"),
    )


def derive(
    lhs: str,
    rhs: str,
    /,
    *,
    shapes: str,
    when: str | None = None,
    rules: RuleSources | None = None,
    node_limit: int = _native.default_node_limit,
    threads: int | None = None,
    time_limit: float | None = None,
) -> Derivation:
    """Says whether the rules connect two terms, and by which steps.

    Args:
        shapes: The variables, as in "a=[m,k] b=[k,n]".
        when: What the rules may assume of values, as in "a > 0".
        rules: One or more of: a `RuleSet`, a file, "synthesized" and "core". By default, those last two.
        node_limit: The outcome is "not-found" once the e-graph has this many nodes.
        threads: One for each core by default. The result does not depend on it.
        time_limit: Seconds, after which the outcome is "stopped".
    """
    nodes = _calls.whole("node_limit", node_limit)
    with Scratch() as scratch:
        sets = rule_files(rules, scratch)
        outcome = _calls.search(
            lambda search: _native.derive(lhs, rhs, shapes, when or "true", sets, nodes, search), threads, time_limit
        )
    _calls.warn_of(outcome)
    fields = json.loads(outcome.json)
    steps = tuple(Step(rule=step["rule"], reversed=step["reversed"], term=step["term"]) for step in fields["steps"])
    return Derivation(outcome=fields["outcome"], steps=steps, _text=outcome.summary.rstrip("\n"))
