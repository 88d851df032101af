"""What `optimize` says that it did, and what its messages tell the user to do."""

import json
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

try:
    import numpy as np
    import onnx
except ImportError:
    sys.exit(77)

CLASSIFIER = """(float[batch,tokens,64] x) => (float[batch,64] y) <int64 first = {0}> {
    ["/layer.5/MatMul"] h = MatMul(x, W)  ["/layer.5/Tanh"] t = Tanh(h)  ["/layer.5/Erf"] e = Erf(t)
     ["/head/Gather"] y = Gather<axis=1>(e, first) }"""
UNTIDY = """(float[n,64] x, bool fast, float[2] gate) => (float[n,64] y, float[n,64] other) {
    zero = Constant<value = int64 {0}>()  one = Constant<value = int64 {1}>()
    s = Shape(x)  r = Reshape(x, s)  unused = Exp(x)  t = Transpose(W)
    a = MatMul(r, t)  b = MatMul(a, W)  c = Tanh(x)  d = Tanh(x)  e = Sub(c, b)  f = Mul(d, e)
    g = Gather(gate, zero)  h = Gather(gate, one)  k = Erf(x)  p = Mul(k, g)  q = Mul(f, h)  u = Add(p, q)
    y = If(fast) <then_branch = yes () => (float[n,64] v) { v = Relu(u) },
                  else_branch = no () => (float[n,64] w) { m = Sin(u)  w = Cos(m) }>
    z = Sigmoid(x)  other = Softplus(z) }"""
FILTERED = """(float[b,64] x, bool[b] keep, float[64,48] A, float[48,64] B) => (float[?,64] y) {
    ["/filter/Compress"] k = Compress<axis=0>(x, keep)  d = MatMul(A, B)  y = MatMul(k, d) }"""


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *arguments, status=0):
        command = [Path(os.environ["TAUTOMER"]).resolve(), *arguments]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def save(self, graph):
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]> g {graph}')
        if "W)" in graph:
            weights = np.random.default_rng(0).standard_normal((64, 64), np.float32)
            model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "W"))
        onnx.save(model, self.folder / "in.onnx")
        return "in.onnx"

    def write(self, text, name="in.tg"):
        (self.folder / name).write_text(text)
        return name

    def optimize(self, source, *flags):
        output = "out" + Path(source).suffix
        summary = self.call("optimize", source, "-o", output, "--report", "report.json", *flags).stdout
        self.assertLessEqual(len(summary.splitlines()), 24)
        return summary, json.loads((self.folder / "report.json").read_text())


class Summary(Case):
    def test_numbers_at_stated_sizes_and_the_change_in_words(self):
        summary, _ = self.optimize(self.save(CLASSIFIER), "--assume", "batch=2")
        flops = 2 * (2 * 64 * 64 + 2 * 64)
        self.assertIn(f"FLOPs    {128 * flops:,} -> {flops:,}", summary)
        self.assertIn("batch=2, as given", summary)
        self.assertIn("tokens=128, as an example", summary)
        self.assertIn("Computes only position 0 of tokens, in '/layer.5'", summary)

    def test_the_advice_can_be_pasted_and_unlocks_what_it_says(self):
        summary, report = self.optimize(self.save(FILTERED))
        self.assertFalse(report["changed"])
        self.assertNotIn("Nothing to gain", summary)
        flags = shlex.split(summary.splitlines()[-1])
        self.assertRegex(flags[1], r"^/filter/Compress:dim0=\d+$")
        _, advised = self.optimize("in.onnx", *flags)
        saved = 1 - advised["after"]["flops_assumed"] / advised["before"]["flops_assumed"]
        self.assertAlmostEqual(saved, report["advice"]["share"])
        self.assertNotIn(b":dim0", (self.folder / "out.onnx").read_bytes())
        typo = self.call("optimize", "in.onnx", "--dry-run", "--assume", "/filter/Compres:dim0=4", status=2)
        self.assertIn("did you mean '/filter/Compress:dim0'", typo.stderr)

    def test_what_is_not_modelled_is_named(self):
        summary, report = self.optimize(self.save(FILTERED))
        self.assertEqual(report["unmodelled"], {"Compress": 1})
        self.assertIn("1 'Compress'", summary)

    def test_constant_nodes_are_not_counted(self):
        summary, report = self.optimize(self.save(UNTIDY))
        self.assertEqual((report["before"]["nodes"], report["before"]["constant_nodes"]), (24, 2))
        self.assertIn("Nodes    22 -> ", summary)


class Account(Case):
    def rows(self, report, sizes):
        """By kind, once they are found to add up."""
        for field in ("flops", "bytes_moved", "nodes"):
            before, after, *rows = (
                eval(str(part[field]), dict(sizes)) for part in (report["before"], report["after"], *report["savings"])
            )
            self.assertEqual(sum(rows), before - after, field)
        listed = sorted(index for row in report["savings"] for index in row["rewrites"])
        self.assertEqual(listed, list(range(len(report["rewrites"]))))
        return {row["kind"]: row for row in report["savings"]}

    def test_each_cause_has_its_row(self):
        flags = ("--bind", "fast=1", "--bind", "gate=0,1", "--output", "y")
        summary, report = self.optimize(self.save(UNTIDY), *flags)
        rows = self.rows(report, {"n": 7})
        self.assertEqual([rows[kind]["nodes"] for kind in ("unused", "outputs", "constants")], [4, 2, 2])
        self.assertLessEqual({"rewrites", "merged", "folded"}, rows.keys())
        self.assertEqual(rows.get("spelling", {"flops": "0"})["flops"], "0")
        self.assertEqual(report["flags"]["bind"], {"fast": "1", "gate": "0,1"})
        self.assertEqual(report["flags"]["output"], ["y"])
        self.assertIn("--bind fast=1", summary)
        written = Counter(node.op_type for node in onnx.load(self.folder / "out.onnx").graph.node)
        self.assertEqual(report["after"]["by_operator"], written)
        self.assertEqual(report["before"]["by_operator"]["Sin"], 1)
        self.assertLess(report["after"]["example_seconds"], report["before"]["example_seconds"])

    def test_a_path_that_loses_its_reader_is_counted(self):
        graph = "input x: f32[64]\nconst on: bool[] = true\noutput y = tanh(where(on, x, exp(sin(x))))"
        rows = self.rows(self.optimize(self.write(graph))[1], {})
        self.assertEqual(sum(int(row["flops"]) for row in rows.values()), 3 * 64)
        self.assertNotIn("spelling", rows)

    def test_random_text_graphs_leave_nothing_unexplained(self):
        for seed in range(12):
            rng, names = random.Random(seed), ["x", "u"]
            lines = ["input x: f32[n, 32]", "input u: f32[n, 32]", "const C: f32[32, 32] = 0.5", "param P: f32[32, 32]"]
            forms = [
                "add({}, {})",
                "mul({}, {})",
                "tanh({})",
                "neg({})",
                "matmul({}, C)",
                "matmul({}, P)",
                "mul({}, 1)",
            ]
            for index in range(14):
                lines.append(f"v{index} = " + rng.choice(forms).format(*rng.choices(names[-4:], k=2)))
                names.append(f"v{index}")
            _, report = self.optimize(self.write("\n".join([*lines, "output v13", "output v9"])))
            rest = self.rows(report, {"n": 7}).get("spelling", {"flops": "0", "bytes_moved": "0"})
            self.assertEqual((rest["flops"], rest["bytes_moved"]), ("0", "0"), seed)

    def test_both_forms_of_a_dispatch_are_counted(self):
        graph = (
            "(float[n,512] x, float[512,r] A, float[r,512] B) => (float[n,512] y) { d = MatMul(A, B) y = MatMul(x, d) }"
        )
        rows = self.rows(self.optimize(self.save(graph), "--dispatch")[1], {"n": 3, "r": 5})
        self.assertLess(eval(rows["dispatch"]["flops"], {"n": 3, "r": 5}), 0)


class Messages(Case):
    def test_numpy_habits_name_the_spelling_that_works(self):
        for term, cure in [
            ("a @ b", "matmul(a, b)"),
            ("tanh(a * 2)", "mul(a, 2)"),
            ("2 * a", "mul(2, a)"),
            ("a.T", "transpose(a)"),
            ("-a", "neg(a)"),
            ("sum(a, 1)", "sum(a, axis=1)"),
            ("softmax(a, -1)", "softmax(a, axis=-1)"),
            ('einsum("ij,jk->ki", a, b)', 'einsum(a, b, equation="ij,jk->ki")'),
        ]:
            graph = "input a: f32[3, 3]\ninput b: f32[3, 3]\noutput y = "
            message = self.call("show", self.write(graph + term), status=2).stderr
            self.assertRegex(message, rf"in\.tg:3:\d+: .*{re.escape(cure)}")
            self.call("show", self.write(graph + cure))

    def test_each_none_is_its_own_size_unless_a_node_needs_two_equal(self):
        for term, sizes in [
            ("tanh(a)", 4),
            ("matmul(a, b)", 3),
            ("add(a, b)", 2),
            ("reshape(a, shape=[None*None])", 1),
        ]:
            source = self.write(f"input a: f32[None, None]\ninput b: f32[None, None]\noutput y = exp(neg(neg({term})))")
            self.assertEqual(len(self.optimize(source)[1]["sizes"]), sizes, term)
            self.assertEqual(len(self.optimize("out.tg", "--assume", "None=3")[1]["sizes"]), sizes, term)

    def test_flags_that_are_nearly_right(self):
        source = self.write("input a: f32[batch]\noutput y = tanh(a)")
        self.assertIn("LO..HI", self.call("optimize", source, "--dry-run", "--dim", "batch=1-8", status=2).stderr)
        self.assertIn("-o 'out.onnx'", self.call("optimize", source, "--output", "out.onnx", status=2).stderr)

    def test_an_empty_rule_file_gets_a_warning(self):
        source, rules = self.write("input a: f32[2]\noutput y = tanh(a)"), self.write("# none yet\n", "mine.tr")
        for command in (
            ("rules", "check", rules),
            ("rules", "list", rules),
            ("optimize", source, "--dry-run", "--rules", rules),
            ("derive", "a", "a", "--shapes", "a=[n]", "--rules", rules),
        ):
            self.assertIn("'mine.tr' holds no rules", self.call(*command).stderr)

    def test_many_nones_in_one_term_stay_apart(self):
        inputs = "".join(f"input {name}: f32[None, None, None, None]\n" for name in "abcde")
        for term, sizes in [("add(add(a, b), c)", 4), ("concat(a, b, c, d, e, axis=1)", 8)]:
            report = self.optimize(self.write(f"{inputs}output y = exp({term})"))[1]
            self.assertEqual(len(set(re.findall(r"None\w*", report["before"]["flops"]))), sizes, term)

    def test_a_rule_that_can_never_match_gets_a_warning(self):
        rule = "r: relu(neg(neg(a))) => slice(relu(a), axis=0, start=0, stop=m+n) for a=[m+n]"
        source, rules = self.write("input a: f32[2]\noutput y = tanh(a)"), self.write(rule, "mine.tr")
        self.assertIn(
            "mine.tr:1: the rule 'r' is never used", self.call("optimize", source, "--dry-run", "--rules", rules).stderr
        )

    def test_rules_stay_held_back_when_they_are_written_as_text(self):
        self.call("rules", "export", "synthesized", "--to", "text", "-o", "all.tr")
        source = self.write("input a: f32[64]\ninput b: f32[64]\noutput y = mul(exp(a), exp(b))")
        self.assertIn("as it was", self.call("optimize", source, "--dry-run", "--rules", "all.tr").stdout)

    def test_long_lists_odd_names_and_bad_folders(self):
        source = self.write('input w: f32[200]\noutput "\\x1b[31m" = tanh(w)')
        self.call("optimize", source, "--bind", "w=" + ",".join(["1"] * 200), "-o", "out.tg")
        self.assertNotIn("\x1b", self.call("run", "out.tg").stdout)
        self.assertIn("no such folder", self.call("optimize", source, "-o", "no/out.tg", status=2).stderr)

    def test_a_rule_meets_only_the_types_that_its_proof_covers(self):
        rules = self.write('r: cast(cast(i, to="i64"), to="f64") => cast(i, to="f64") for i=i64[n]', "wide.tr")
        source = self.write('input i: u64[8]\noutput y = cast(cast(i, to="i64"), to="f64")')
        self.assertIn("as it was", self.call("optimize", source, "--dry-run", "--rules", rules).stdout)
        halved = "where(equal(mul(div(P, 2), 2), P), a, b)"
        real = halved.replace("P", 'arange(shape=[n], type="f64")')
        rules = self.write(f"r: {real} => a for a=[n] b=[n]", "real.tr")
        whole = halved.replace("P", "arange(shape=[n])")
        self.call("derive", whole, "a", "--shapes", "a=[n] b=[n]", "--rules", rules, status=1)

    def test_example_sizes_leave_something_of_each_axis(self):
        text = "input a: f32[1, 1, n]\nparam w: f32[1, 1, 10]\nparam v: f32[1, 1, 90]\n"
        text += "output y = conv(conv(a, w, strides=[5]), v)"
        self.assertIn("n=512, as an example", self.optimize(self.write(text))[0])

    def test_a_flag_for_none_holds_for_each(self):
        self.optimize(
            self.write("input a: f32[None]\ninput b: f32[None]\noutput y = exp(a)\noutput z = exp(b)"),
            "--dim",
            "None=4",
        )
        self.assertIn("dim None_2 = 4", (self.folder / "out.tg").read_text())

    def test_a_flag_for_none_tells_made_up_names_from_written_ones(self):
        text = "input a: f32[None, None, None_21, None_x]\noutput y = exp(a)"
        self.optimize(self.write(text), "--dim", "None=4")
        dims = [line for line in (self.folder / "out.tg").read_text().splitlines() if line.endswith("= 4")]
        self.assertEqual(dims, ['dim "None" = 4', "dim None_2 = 4"])


if __name__ == "__main__":
    unittest.main()
