"""The programs in examples/, whose paths are the arguments, print the right results."""

import math
import re
import subprocess
import sys
import unittest
from pathlib import Path

PROGRAMS = {Path(path).name: Path(path).resolve() for path in sys.argv[1:]}


def lines(name):
    return subprocess.run([PROGRAMS[name]], capture_output=True, text=True, check=True).stdout.splitlines()


def evaluate(text, values):
    functions = {"+": float.__add__, "*": float.__mul__, "pow": pow, "sin": math.sin, "cos": math.cos, "exp": math.exp}
    stack = [[]]
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        elif token == ")":
            name, *operands = stack.pop()
            stack[-1].append(functions[name](*operands))
        else:
            above, _, below = token.partition("/")
            stack[-1].append(token if token in functions else values.get(token) or float(above) / float(below or 1))
    return stack[0][0]


class Examples(unittest.TestCase):
    def test_constant_folding(self):
        self.assertEqual(lines("constant_folding"), ["(+ x 42) (saturated)"])

    def test_derivatives_agree_with_finite_differences(self):
        results = [re.fullmatch(r"\(d (\w) (.*)\) = (.*)", line).groups() for line in lines("differentiation")]
        values = {"x": 0.7, "y": 1.3, "t": 0.4}
        for name, function, derivative in results:
            low, high = (evaluate(function, values | {name: values[name] + step}) for step in (-1e-6, 1e-6))
            self.assertAlmostEqual(evaluate(derivative, values), (high - low) / 2e-6, places=6)
        self.assertEqual(results[-1][2], "0")

    def test_the_lambda_calculus_evaluates_without_capturing(self):
        twice, renamed = lines("lambda")
        self.assertEqual(twice, "42")
        self.assertRegex(renamed, r"\(fn y \(fn (v\d+) \(\+ \(var y\) \(var \1\)\)\)\)")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
