"""E-graphs and equality saturation for any language; docs/python-egraph.md describes them."""

from ._egraph import Analysis, EGraph, Match, Node, Run, Step
from ._egraph_rules import Rule, parse_rules
from ._terms import Term, Variable

__all__ = ["Analysis", "EGraph", "Match", "Node", "Rule", "Run", "Step", "Term", "Variable", "parse_rules"]
