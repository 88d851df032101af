"""egglog loads the exported program, and simplifies terms with it."""

import functools
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    from egglog import bindings
except ImportError:
    sys.exit(77)

SAMPLE = Path(__file__).with_name("sample.tr")


@functools.cache
def export(rules, *flags):
    command = [os.environ["TAUTOMER"], "rules", "export", rules, "--to", "egglog", *flags]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def ints(*values):
    return functools.reduce(lambda front, value: f"(Snoc {front} {value})", values, "(Nil)")


def tensor(name, *shape):
    return f'(Input "{name}" {ints(*shape)})'


class Egglog(unittest.TestCase):
    def run_on(self, term, *commands, rules=SAMPLE, flags=()):
        """The outputs of the commands, after a few rounds of the rules on the term."""
        graph = bindings.EGraph()
        schedule = f"(let $term {term}) (run-schedule (repeat 3 (saturate shapes) tensors))"
        with tempfile.NamedTemporaryFile("w", suffix=".egg") as file:
            print(export(rules, *flags).stdout, file=file, flush=True)
            graph.run_program(*graph.parse_program(f'(include "{file.name}") {schedule}'))
        return graph.run_program(*graph.parse_program(" ".join(commands)))

    def joins(self, term, other, **how):
        self.run_on(term, f"(check (= $term {other}))", **how)

    def keeps_apart(self, term, other, **how):
        self.run_on(term, f"(fail (check (= $term {other})))", **how)

    def test_extraction_simplifies(self):
        x = tensor("x", 5, 3, 4)
        for rules in (SAMPLE, "synthesized"):
            (best,) = self.run_on(f"(Transpose (Transpose {x} $swap) $swap)", "(extract $term)", rules=rules)
            self.assertEqual(best.termdag.to_string(best.term), x)

    def test_shapes_decide(self):
        a, c = tensor("a", 2, 3, 4), tensor("c", 4, 4)
        for b, check in ((tensor("b", 4, 4), self.joins), (tensor("b", 4), self.keeps_apart)):
            check(f"(Matmul (Matmul {tensor('a', 4, 4)} {b}) {c})", f"(Matmul {tensor('a', 4, 4)} (Matmul {b} {c}))")
        self.joins(f"(Div (Sum {a} -2 false) (Int 3))", f"(Mean {a} -2 false)")
        self.keeps_apart(f"(Div (Sum {a} -2 false) (Int 4))", f"(Mean {a} -2 false)")
        self.joins(f"(Reshape (Reshape {a} {ints(6, 4)}) {ints(2, 12)})", f"(Reshape {a} {ints(2, 12)})")
        self.joins(f"(Slice (Matmul {c} {c}) -2 1 4)", f"(Matmul (Slice {c} -2 1 4) {c})")
        for length, check in ((4, self.joins), (3, self.keeps_apart)):
            check(f"(Prod (Neg {tensor('v', length)}) -1 false)", f"(Prod {tensor('v', length)} -1 false)")

    def test_shapes_are_inferred(self):
        a, b, v = tensor("a", 5, 2, 3, 4), tensor("b", 1, 4, 6), tensor("v", 4)
        for term, shape in [
            (f"(Matmul {a} {b})", (5, 2, 3, 6)),
            (f"(Matmul {v} {b})", (1, 6)),
            (f"(Matmul {a} {v})", (5, 2, 3)),
            (f"(Transpose {a} {ints(-1, -3, -2)})", (5, 4, 2, 3)),
            (f"(Concat (ExpandDims {v} -1) (Exp (ExpandDims {v} -1)) -2)", (8, 1)),
            (f"(Add (Max {a} -1 true) (Slice {v} -1 1 3))", (5, 2, 3, 2)),
        ]:
            self.joins(f"(Sub {term} {term})", f"(BroadcastTo (Int 0) {ints(*shape)})")

    def test_directed_rules_go_only_downhill(self):
        a, b, c = tensor("a", 9, 1), tensor("b", 1, 9), tensor("c", 9, 1)
        dear, cheap = f"(Matmul (Matmul {a} {b}) {c})", f"(Matmul {a} (Matmul {b} {c}))"
        self.joins(cheap, dear)
        self.joins(dear, cheap, flags=("--directed",))
        self.keeps_apart(cheap, dear, flags=("--directed",))

    def test_omissions_are_listed(self):
        self.assertEqual(export(SAMPLE).stderr, "left out shift: the target lacks the operator softmax\n")
        self.assertIn('; Left out: "shift"', export(SAMPLE).stdout)
        self.run_on(tensor("x"), rules="core")


if __name__ == "__main__":
    unittest.main()
