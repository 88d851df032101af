"""`tautomer optimize` from the outside, with ONNX Runtime as the judge of values."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import numpy as np
    import onnx
    import onnxruntime as ort
except ImportError:
    sys.exit(77)

ROOT = Path(__file__).resolve().parents[2]
TOOL = os.environ["TAUTOMER"]
GATED = """(float[n,8] x, float[2] gate) => (float[n,8] y) <int64 first = {0}, int64 second = {1}> {
    g = Gather(gate, first)  h = Gather(gate, second)  a = MatMul(x, U)  p = Tanh(a)  b = MatMul(x, V)  q = Tanh(b)
    s = Mul(p, g)  t = Mul(q, h)  y = Add(s, t) }"""


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def outputs(path, feeds):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"]).run(None, feeds)


def operators(path):
    return [node.op_type for node in onnx.load(path).graph.node]


class Optimize(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.source, self.target = self.folder / "in.onnx", self.folder / "out.onnx"

    def save(self, graph, opset=18, **weights):
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> g {graph}')
        model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in weights.items())
        onnx.save(model, self.source)

    def call(self, *arguments, status=0, stdin=None):
        done = subprocess.run([TOOL, *map(str, arguments)], capture_output=True, text=True, input=stdin, cwd=ROOT)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def optimize(self, *flags, status=0):
        return self.call("optimize", self.source, "-o", self.target, *flags, status=status)

    def declared(self, values):
        return [[size.dim_param or size.dim_value for size in value.type.tensor_type.shape.dim] for value in values]

    def test_pinned_sizes_are_folded_and_shown_only_on_request(self):
        graph = """(float[n,1,h,w] x, float[n] k) => (float[n,1,h,w] y, float[n] z) <int64[2] front = {1, 1}> {
            s = Shape<start=2>(x)  t = Concat<axis=0>(front, s)  p = Resize<mode="cubic">(P, , , t)
            y = Add(x, p)  z = Sin(k) }"""
        self.save(graph, P=normal(1, 1, 8, 8))
        feeds = {"x": normal(2, 1, 5, 6), "k": normal(2)}
        for flags, inputs in (
            (["--dim", "h=5", "--dim", "w=6"], [["n", 1, "h", "w"], ["n"]]),
            (["--input-shape", "x=2,1,5,6"], [[2, 1, 5, 6], [2]]),
            (["--input-shape", "x=2,1,5,6", "--input-shape", "k=2"], [[2, 1, 5, 6], [2]]),
        ):
            self.optimize(*flags)
            result = onnx.load(self.target).graph
            self.assertEqual((self.declared(result.input), self.declared(result.output)), (inputs, inputs))
            self.assertEqual(operators(self.target), ["Add", "Sin"])
            np.testing.assert_allclose(outputs(self.target, feeds)[0], outputs(self.source, feeds)[0], atol=1e-5)
        self.optimize("--input-shape", "x=2,1,5,6", "--input-shape", "k=7")
        self.assertEqual(self.declared(onnx.load(self.target).graph.output), [[2, 1, 5, 6], [7]])

    def test_an_input_shape_must_fit(self):
        self.save("(float[n,3] x) => (float[n,3] y) { y = Sin(x) }")
        for flags, cause in (
            (["x=2,4"], "cannot have the shape [2, 4]"),
            (["x=2"], "cannot have the shape [2]"),
            (["x=9,3", "--dim", "n=1..8"], "cannot have the shape [9, 3]"),
            (["x=2,-3"], "not a whole number"),
            (["z=2,3"], "there is no input 'z'"),
        ):
            self.assertIn(cause, self.optimize("--input-shape", *flags, status=2).stderr)

    def test_an_input_shape_pins_a_text_graph(self):
        self.source, self.target = self.folder / "in.tg", self.folder / "out.tg"
        self.source.write_text("input x: f32[n, 3]\noutput y = exp(x)\n")
        self.optimize("--input-shape", "x=2,3")
        self.assertIn("x: f32[2, 3]", self.target.read_text())

    def test_outputs_are_chosen_by_globs(self):
        self.save(
            """(float[n,4] x) => (float[n,4] logits, float[n,4] k0, float[n,4] k1) {
            logits = Sin(x)  k0 = Cos(x)  k1 = Exp(x) }"""
        )
        for selections, wanted in (
            (["*", "logits[:, -1]"], {"logits": (2,), "k0": (2, 4), "k1": (2, 4)}),
            (["k1", "k?[-1:]", "*"], {"k1": (2, 4), "k0": (1, 4), "logits": (2, 4)}),
        ):
            self.optimize(*(f"--output={selection}" for selection in selections))
            names = [output.name for output in onnx.load(self.target).graph.output]
            shapes = [value.shape for value in outputs(self.target, {"x": normal(2, 4)})]
            self.assertEqual(list(zip(names, shapes, strict=True)), list(wanted.items()))
        self.assertIn("there is no output 'v*'", self.optimize("--output", "v*", status=2).stderr)
        self.assertIn("selected twice", self.optimize("--output", "k*[0]", "--output", "*0[1]", status=2).stderr)

    def test_the_flops_of_opaque_layers_are_counted(self):
        self.save("(uint8[n,8] x) => (int32[n,6] y) { y = MatMulInteger(x, W) }", W=np.ones((8, 6), np.uint8))
        report = json.loads(self.optimize("--report", "-").stdout)
        self.assertEqual(report["before"]["flops"], "96*n")

    def test_the_manual_shows_what_its_example_prints(self):
        manual = (ROOT / "docs/optimize.md").read_text()
        printed = self.call("optimize", "examples/adapter.tg", "-o", self.folder / "out.tg").stdout
        self.assertIn((ROOT / "examples/adapter.tg").read_text(), manual)
        self.assertIn(printed, manual)
        self.assertIn("".join(re.findall(r"^\w+ = .*\n", (self.folder / "out.tg").read_text(), re.MULTILINE)), manual)

    def test_values_survive_at_every_size_and_a_second_run_changes_nothing(self):
        self.save(
            "(float[n,64] x, float[64,r] A, float[r,64] B) => (float[n,64] y)"
            "{ e = Erf(x)  d = MatMul(A, B)  w = Add(W, d)  y = MatMul(e, w) }",
            W=normal(64, 64),
        )
        self.optimize("--assume", "n=2", "--assume", "r=4")
        self.assertEqual(operators(self.target).count("MatMul"), 3)
        for n, r in ((2, 4), (1, 1), (3, 0), (0, 2)):
            feeds = {"x": normal(n, 64), "A": normal(64, r), "B": normal(r, 64)}
            np.testing.assert_allclose(outputs(self.target, feeds), outputs(self.source, feeds), atol=1e-3)
        again = self.folder / "again.onnx"
        done = self.call("optimize", self.target, "-o", again, "--assume", "n=2", "--assume", "r=4")
        self.assertIn("Nothing to gain", done.stdout)
        self.assertEqual(again.read_bytes(), self.target.read_bytes())

    def test_an_open_order_names_the_flags_that_settle_it(self):
        self.save(
            "(float[b,16] x, float[16,r] A, float[r,32] B) => (float[b,32] y) { w = MatMul(A, B) y = MatMul(x, w) }"
        )
        summary = self.optimize("--report", self.folder / "report.json").stdout
        self.assertRegex(summary, r"--assume b=\d+ --assume r=\d+\n")
        report = json.loads((self.folder / "report.json").read_text())
        self.assertFalse(report["changed"])
        self.assertTrue(eval(report["declined"][0]["cheaper_when"], {"b": 1, "r": 1}))
        self.assertFalse(eval(report["declined"][0]["cheaper_when"], {"b": 99, "r": 99}))

    def test_a_binding_removes_the_input_and_its_dead_path(self):
        self.save(GATED, U=normal(8, 8), V=normal(8, 8, seed=1))
        np.save(self.folder / "gate.npy", np.float32([0, 1]))
        for value in ("0,1", self.folder / "gate.npy"):
            self.optimize("--bind", f"gate={value}")
            self.assertEqual(operators(self.target), ["MatMul", "Tanh"])
            wanted = outputs(self.source, {"x": normal(3, 8), "gate": np.float32([0, 1])})
            np.testing.assert_allclose(outputs(self.target, {"x": normal(3, 8)}), wanted, atol=1e-6)

    def test_a_part_of_an_output_keeps_its_name_and_its_values(self):
        self.save("(float[b,s,8] x) => (float[b,s,50] logits) { h = Tanh(x)  logits = MatMul(h, W) }", W=normal(8, 50))
        for subscript in (":, -1", ":, -2:", "..., :7", "0, 1:3"):
            self.optimize("--output", f"logits[{subscript}]", "--assume", "s=100")
            onnx.checker.check_model(self.target, full_check=True)
            for length in (1, 5):
                (whole,), (part,) = (outputs(path, {"x": normal(2, length, 8)}) for path in (self.source, self.target))
                np.testing.assert_allclose(part, eval(f"whole[{subscript}]", {"whole": whole}), atol=1e-5)

    def test_bad_flags_are_named_and_leave_the_output_whole(self):
        self.save(GATED, U=normal(8, 8), V=normal(8, 8))
        np.save(self.folder / "wide.npy", np.float64([0, 1]))
        self.target.write_text("earlier")
        for flags, cause in (
            (("--bind", "gates=0,1"), "did you mean 'gate'?"),
            (("--bind", "gate=0,1,2"), "3 numbers do not fill f32[2]"),
            (("--bind", "gate=0,x"), "'x' is neither"),
            (("--bind", f"gate={self.folder}/wide.npy"), "holds f64[2], but the input is f32[2]"),
            (("--dim", "m=1..8"), "no input has the size 'm'"),
            (("--dim", "n=8..1"), "LO <= HI"),
            (("--dim", "n=1..8", "--assume", "n=9"), "outside the range"),
            (("--param", "z"), "there is no input 'z'"),
            (("--keep-node", "zzz"), "there is no node"),
            (("--numerics", "fast"), "unknown choice"),
            (("--op-cost", "-1"), "--op-cost"),
            (("--report", self.folder / "no/report.json"), "cannot write"),
        ):
            with self.subTest(flags):
                self.assertIn(cause, self.optimize(*flags, status=2).stderr)
                self.assertEqual(self.target.read_text(), "earlier")

    def test_the_report_gives_each_saving_and_the_ranges_of_the_file(self):
        flags = ["--dry-run", "--assume", "batch=2", "--assume", "r=8", "--report", "-"]
        report = json.loads(self.call("optimize", "examples/adapter.tg", *flags).stdout)
        (rewrite,) = report["rewrites"]
        for field in ("flops_assumed", "operators"):
            self.assertEqual(rewrite["saving"][field], report["before"][field] - report["after"][field])
        self.assertEqual(report["dims"], {"batch": [1, 16], "r": [1, 64]})

    def test_a_dry_run_writes_nothing(self):
        self.save(GATED, U=normal(8, 8), V=normal(8, 8))
        self.assertIn("Nodes    9 -> 2", self.optimize("--dry-run", "--bind", "gate=0,1").stdout)
        self.assertFalse(self.target.exists())

    def test_text_with_nothing_to_gain_comes_back_as_it_was(self):
        text = "# A comment\ninput x: f32[n]\noutput y = tanh(exp(x))\n"
        self.assertEqual(self.call("optimize", "-", "-o", "-", stdin=text).stdout, text)

    def test_text_becomes_onnx(self):
        self.call("optimize", "-", "-o", self.target, stdin="input x: f32[n, 2]\noutput y = sum(mul(x, 3), axis=0)\n")
        np.testing.assert_allclose(outputs(self.target, {"x": np.float32([[1, 2], [3, 4]])})[0], [12, 18])
        self.assertIn("output y: f32[2]", self.call("show", self.target).stdout)

    def test_exact_numerics_leave_a_cast_that_run_times_round_twice(self):
        self.save(
            "(float[1] x) => (float[1] y) { h = Cast<to=16>(c)  f = Cast<to=1>(h)  y = Mul(f, x) }",
            c=np.float64([2 + 2**-7 + 2**-35]),
        )
        self.optimize("--numerics", "exact")
        self.assertEqual(outputs(self.target, {"x": normal(1)}), outputs(self.source, {"x": normal(1)}))

    def test_no_report_overwrites_weights(self):
        self.save("(float[n,32] x) => (float[n,32] y) { y = MatMul(x, W) }", W=normal(32, 32))
        onnx.save(onnx.load(self.source), self.source, save_as_external_data=True, location="weights.bin")
        for flag in ("--report",) if "TAUTOMER_SANITIZED" in os.environ else ("--report", "--html"):
            for name in ("weights.bin", "out.onnx.data"):
                self.assertIn(name, self.optimize(flag, self.folder / name, status=2).stderr)
        self.assertEqual((self.folder / "weights.bin").read_bytes(), normal(32, 32).tobytes())

    def test_suggested_flags_survive_a_shell(self):
        self.save(
            "(float[b,16] x, float[16,2] A, float[2,32] B) => (float[?,32] y) { w = MatMul(A, B) y = MatMul(x, w) }"
        )
        model = onnx.load(self.source)
        model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "a $b"
        for value, axis in ((model.graph.input[1], 1), (model.graph.input[2], 0)):
            value.type.tensor_type.shape.dim[axis].dim_param = "it's"
        onnx.save(model, self.source)
        hint = next(line for line in self.optimize().stdout.splitlines() if "--assume" in line)
        self.assertEqual({word.rpartition("=")[0] for word in shlex.split(hint)[1::2]}, {"a $b", "it's"})

    def test_an_index_from_the_end_is_not_written_before_opset_11(self):
        self.save("(float[n] x) => (float[n] y) { y = Exp(x) }", opset=9)
        self.optimize("--output", "y[-1]")
        graph = onnx.load(self.target).graph
        stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self.assertTrue(all(np.min(stored.get(n.input[1], 0)) >= 0 for n in graph.node if n.op_type == "Gather"))
        np.testing.assert_allclose(outputs(self.target, {"x": normal(3)})[0], np.exp(normal(3)[-1]), rtol=1e-6)


if __name__ == "__main__":
    unittest.main()
