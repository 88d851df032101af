"""Makes ONNX models cheaper by equality saturation, with rewrite rules that it discovers and proves.

The names here are the whole interface; docs/python.md describes them.
"""

from . import _loader as _loader  # Before anything imports the extension.
from . import _native, egraph
from ._calibrate import calibrate
from ._compare import Comparison, Run, compare
from ._compile import CompiledGraph, compile
from ._errors import CheckError, Error
from ._identities import Counterexample, Derivation, Step, Verdict, derive, prove
from ._optimize import optimize
from ._report import Report
from ._rules import Rule, RuleSet, load_rules, synthesize

__version__: str = _native.version

__all__ = [
    "CheckError",
    "Comparison",
    "CompiledGraph",
    "Counterexample",
    "Derivation",
    "Error",
    "Report",
    "Rule",
    "RuleSet",
    "Run",
    "Step",
    "Verdict",
    "calibrate",
    "compare",
    "compile",
    "derive",
    "egraph",
    "load_rules",
    "optimize",
    "prove",
    "synthesize",
]
