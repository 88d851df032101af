"""`tautomer.optimize`, with the command and ONNX Runtime as its judges."""

import json
import pickle
import tempfile
import unittest
from unittest import mock

from models import CHAIN, GATED, LAYERS, ROOT, Case, command, evaluate, normal, np, onnx, operators, parse, weighted

import tautomer

FOLDABLE = """(float[128,128] x) => (float[128,128] y) <float[1] one = {1}> {
    a = MatMul(L, R)  b = Relu(a)  y = Add(x, b) }"""


class Optimize(Case):
    def test_a_model_in_memory_gets_cheaper_and_stays_as_it_was(self):
        model = weighted(LAYERS)
        before = model.SerializeToString()
        cheaper, report = tautomer.optimize(model)
        self.assertEqual(model.SerializeToString(), before)
        self.assertEqual(operators(cheaper), ["MatMul"])
        self.assertEqual((report["before"]["flops"], report["after"]["flops"]), ("4096*n", "2048*n"))
        self.assertNotIn(tempfile.gettempdir(), report.to_json())
        np.testing.assert_allclose(evaluate(cheaper, x=normal(5, 32)), evaluate(model, x=normal(5, 32)), atol=1e-3)
        self.assertEqual(pickle.loads(pickle.dumps(report)), report)

    def test_each_keyword_does_what_its_option_does(self):
        chain, layers, gated = parse(CHAIN), weighted(LAYERS), weighted(GATED)
        defaults = weighted(LAYERS.replace("float[n,32] x", "float[n,32] x, float[32,32] U"))
        foldable = parse(FOLDABLE, L=normal(128, 1), R=normal(1, 128))
        cancelling = parse("(float[2] x, float[2] c) => (float[2] y) { a = Mul(x, c)  b = Neg(c)  y = Add(a, b) }")
        for model, keywords, options in [
            (chain, {"dims": {"n": (32, None)}}, "--dim n=32.."),
            (chain, {"dims": {"n": np.int64(64)}}, "--dim n=64"),
            (chain, {"assume": {"n": 100}}, "--assume n=100"),
            (chain, {"params": ["k", "v"]}, "--param k --param v"),
            (gated, {"bind": {"gate": [0, 1]}}, "--bind gate=0,1"),
            (defaults, {"freeze": True}, "--freeze"),
            (layers, {"outputs": "y[:,:2]"}, "--output y[:,:2]"),
            (cancelling, {"op_cost": 7}, "--op-cost 7"),
            (layers, {"numerics": "exact"}, "--numerics exact"),
            (foldable, {"max_growth": 10_000}, "--max-growth 10000"),
            (
                layers,
                {"rules": "core", "skip_rules": "contraction-order"},
                "--rules core --skip-rule contraction-order",
            ),
            (layers, {"keep_nodes": "h", "threads": 1}, "--keep-node h --threads 1"),
        ]:
            with self.subTest(options):
                source, target, written = (self.folder / name for name in ("in.onnx", "out.onnx", "report.json"))
                onnx.save(model, source)
                done = command("optimize", source, "-o", target, "--report", written, *options.split())
                cheaper, report = tautomer.optimize(source, **keywords)
                self.assertEqual(cheaper, onnx.load(target))
                self.assertEqual(json.loads(report.to_json()), json.loads(written.read_text()))
                self.assertEqual(f"{report}\n", done.stdout)
                self.assertNotEqual(report, tautomer.optimize(source)[1])

    def test_bindings_of_every_kind_agree(self):
        np.save(self.folder / "gate.npy", np.float32([0, 1]))
        expected = tautomer.optimize(weighted(GATED), bind={"gate": np.float32([0, 1])})[0]
        self.assertEqual(operators(expected), ["MatMul", "Tanh"])
        for value in ([False, True], (0.0, 1), np.array([0, 1], ">f4"), np.float32([1, 7, 0])[::-2]):
            self.assertEqual(tautomer.optimize(weighted(GATED), bind={"gate": value})[0], expected)
        self.assertEqual(tautomer.optimize(weighted(GATED), bind={"gate": self.folder / "gate.npy"})[0], expected)

    def test_text_graphs_go_in_and_out(self):
        model, _ = tautomer.optimize(ROOT / "examples/adapter.tg", save_to=self.folder / "out.tg")
        self.assertEqual(operators(model), ["MatMul", "MatMul", "MatMul", "Add"])
        self.assertIn("matmul(x, A)", (self.folder / "out.tg").read_text())

    def test_side_files_are_loaded_unless_the_result_is_saved(self):
        source, target, x = self.folder / "in.onnx", self.folder / "out.onnx", normal(3, 32)
        expected = evaluate(weighted(LAYERS), x=x)
        onnx.save(weighted(LAYERS), source, save_as_external_data=True, location="weights")
        np.testing.assert_allclose(evaluate(tautomer.optimize(source)[0], x=x), expected, atol=1e-3)

        model, _ = tautomer.optimize(source, save_to=target, check=True)
        self.assertEqual([tensor.raw_data for tensor in model.graph.initializer], [b""])
        np.testing.assert_allclose(evaluate(target, x=x), expected, atol=1e-3)
        with self.assertRaisesRegex(tautomer.Error, "side file; pass the model's path"):
            tautomer.optimize(model)
        with self.assertRaisesRegex(tautomer.Error, "would overwrite a file of the input"):
            tautomer.optimize(source, save_to=source)

    def test_a_model_too_large_to_serialize_gives_the_same_result(self):
        model = weighted(LAYERS)
        expected = tautomer.optimize(model)[0]
        with mock.patch("tautomer._scratch._MOST_PROTOBUF_BYTES", 1000):
            cheaper, _ = tautomer.optimize(model, check=True)
        self.assertEqual(model, weighted(LAYERS))
        self.assertEqual(cheaper.graph.node, expected.graph.node)
        self.assertEqual(cheaper.graph.initializer[0].raw_data, expected.graph.initializer[0].raw_data)

    def test_a_time_limit_warns_at_the_caller(self):
        with self.assertWarnsRegex(UserWarning, "cut short") as caught:
            _, report = tautomer.optimize(weighted(LAYERS), time_limit=0)
        self.assertFalse(report["finished"])
        self.assertEqual(caught.filename, __file__)

    def test_errors_have_the_message_of_the_command(self):
        (self.folder / "bad.onnx").write_bytes(b"\xff\xff")
        for path in (self.folder / "bad.onnx", self.folder / "missing.onnx", self.folder / "model.pb"):
            with self.assertRaises(tautomer.Error) as caught:
                tautomer.optimize(path)
            self.assertEqual(f"error: {caught.exception}\n", command("optimize", path, "-o", "out.onnx").stderr)

    def test_bad_keywords_are_named_and_scratch_files_are_not(self):
        false = tautomer.RuleSet([tautomer.Rule(name="no", shapes="a=[n]", lhs="relu(a)", rhs="a")])
        for keywords, message in [
            ({"dims": {"m": 1}}, "^model: --dim: no input has the size 'm'"),
            ({"dims": {"n": (4, 2)}}, "0 <= LO <= HI"),
            ({"assume": {"n": -1}}, r"^assume\['n'\]: -1 is not"),
            ({"bind": {"gate": np.zeros(2)}}, r"the array holds f64\[2\], but the input is f32\[2\]"),
            ({"bind": {"gate": np.zeros(2, complex)}}, "complex128 are not supported"),
            ({"bind": {"gate": [1, 2, 3]}}, "3 numbers do not fill"),
            ({"numerics": "fast"}, "^numerics: "),
            ({"max_growth": float("nan")}, "^--max-growth: "),
            ({"time_limit": -1}, "^time_limit: "),
            ({"threads": 2000}, "^threads: "),
            ({"rules": false}, "^rules.*the rule 'no' is false"),
            ({"save_to": "model.pb"}, "must end in .onnx or .tg"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(tautomer.Error, message) as caught:
                tautomer.optimize(weighted(GATED), **keywords)
            self.assertNotIn(tempfile.gettempdir(), str(caught.exception))
        with self.assertRaisesRegex(tautomer.Error, "^model: "):
            tautomer.optimize(onnx.ModelProto())
        with self.assertRaisesRegex(TypeError, "not bytes"):
            tautomer.optimize(weighted(GATED).SerializeToString())


if __name__ == "__main__":
    unittest.main()
