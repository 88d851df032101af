"""The types that the package declares are those that it has."""

import ast
import importlib.util
import inspect
import subprocess
import sys
import unittest
from pathlib import Path

from models import Case

import tautomer
from tautomer import _native

PROGRAM = """
from typing import assert_type
import numpy as np, onnx, tautomer

model, report = tautomer.optimize("a.onnx", dims={"n": (1, None)}, bind={"x": np.ones(2)}, check={"y": [1.0]})
assert_type(model, onnx.ModelProto)
assert_type(tautomer.load_rules("core")[:2][0].lhs, str)
assert_type(tautomer.derive("a", "a", shapes="", rules=["core", tautomer.synthesize()]).steps[0].reversed, bool)
tautomer.optimize(model, numerics="fast")
graph = tautomer.egraph.EGraph(fold="integer")
assert_type(graph.search("(f ?a)")[0].data("?a"), None)
assert_type(graph.best("x", 2, cost=lambda op, parts: len(op) + sum(parts))[0][0].children[0].op, str)
"""


def declared(body):
    names = (node.target.id if isinstance(node, ast.AnnAssign) else getattr(node, "name", "_") for node in body)
    return {name for name in names if not name.startswith("_")}


def public(value):
    return {name for name in vars(value) if not name.startswith("_")}


class Types(Case):
    def test_the_stub_names_what_the_extension_has(self):
        stub = ast.parse(Path(tautomer.__file__).with_name("_native.pyi").read_text()).body
        self.assertEqual(declared(stub), public(_native))
        for node in stub:
            if isinstance(node, ast.ClassDef):
                self.assertEqual(declared(node.body), public(getattr(_native, node.name)))

    def test_options_are_keywords_and_nothing_else_is_public(self):
        self.assertEqual(public(tautomer), set(tautomer.__all__))
        for function in filter(inspect.isfunction, map(vars(tautomer).get, tautomer.__all__)):
            for parameter in inspect.signature(function).parameters.values():
                self.assertIn(parameter.kind, (parameter.POSITIONAL_ONLY, parameter.KEYWORD_ONLY))

    @unittest.skipUnless(importlib.util.find_spec("mypy"), "needs mypy")
    def test_a_strict_program_is_checked(self):
        (self.folder / "program.py").write_text(PROGRAM)
        mypy = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "program.py"]
        findings = subprocess.run(mypy, cwd=self.folder, capture_output=True, text=True).stdout.splitlines()
        self.assertEqual(len(findings), 1, findings)
        self.assertRegex(findings[0], '^program.py:9: error: Argument "numerics"')


if __name__ == "__main__":
    unittest.main()
