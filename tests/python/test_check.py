"""`check=`: it passes what is right under the user's promises, and raises on what is not."""

import sys
import unittest
from unittest import mock

from models import CHAIN, GATED, LAYERS, Case, evaluate, normal, np, onnx, parse, weighted

import tautomer
from tautomer._check import _difference

# Factoring out the 3 avoids a rounding of the original, and the sum is small enough for that to show.
ROUNDING = "(float[n] x, float[n] z) => (float[n] y) <float c = {3}> { a = Mul(x, c)  b = Mul(z, c)  y = Add(a, b) }"
LARGE = {"x": np.float32([2**23 + 1, 0]), "z": np.float32([-(2**23), 0])}


def sizes_checked(model, check=True, **keywords):
    return [run["sizes"] for run in tautomer.optimize(model, check=check, **keywords)[1]["check"]]


class Check(Case):
    def test_sizes_vary_within_their_ranges(self):
        sizes = [run["n"] for run in sizes_checked(parse(CHAIN), dims={"n": (40, 90)}, assume={"n": 77})]
        self.assertEqual(sizes, [40, 43, 77])
        self.assertEqual(sizes_checked(parse(CHAIN), dims={"n": 50}), [{"n": 50}])

    def test_a_text_graph_keeps_its_ranges_and_polynomials(self):
        graph = self.folder / "graph.tg"
        graph.write_text("dim m = 5..6\ninput x: f32[m + p, 2*p]\noutput y = neg(neg(x))\n")
        sizes = sizes_checked(graph)
        self.assertEqual({run["m"] for run in sizes}, {5, 6})
        self.assertGreater(len({run["p"] for run in sizes}), 1)

    def test_bound_inputs_pin_sizes_and_reach_the_original(self):
        self.assertEqual(sizes_checked(parse(CHAIN), bind={"k": normal(16, 9)}), [{"n": 9}])
        self.assertEqual(len(sizes_checked(weighted(GATED), bind={"gate": [0, 1]})), 3)

    def test_parts_of_outputs_are_compared_with_the_same_parts(self):
        for selection in ("y[-1]", "y[..., 3:-4]", "y [0, 5]", "y[2]", "*[1]"):
            self.assertGreater(len(sizes_checked(weighted(LAYERS), outputs=selection)), 1)

    def test_an_input_shape_is_the_one_checked(self):
        self.assertEqual(len(sizes_checked(weighted(LAYERS), input_shapes={"x": (5, 32)})), 1)

    def test_defaults_may_be_overridden_unless_frozen(self):
        model = weighted(LAYERS.replace("float[n,32] x", "float[n,32] x, float[32,32] U"))
        self.assertEqual(len(sizes_checked(model, freeze=True)), 3)
        self.assertEqual(sizes_checked(model, {"U": normal(32, 32)}), [{"n": 3}])
        with self.assertRaisesRegex(tautomer.Error, "'U' is frozen"):
            sizes_checked(model, {"U": normal(32, 32)}, freeze=True)

    def test_sizes_that_depend_on_each_other(self):
        model = parse(
            "(float[a] p, float[b] q, float[c] r) => (float[?] y) { s = Concat<axis=0>(p, q)  y = Add(s, r) }"
        )
        model.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "a + b"
        self.assertEqual([run["a + b"] - run["a"] - run["b"] for run in sizes_checked(model)], [0, 0, 0])
        unnamed = parse("(float[?] p, float[?] q) => (float[?] y) { y = Add(p, q) }")
        self.assertEqual([set(run.values()) for run in sizes_checked(unnamed)], [{1}, {3}])

    def test_a_model_that_needs_room_gets_it(self):
        model = parse("(float[1,1,h,w] x) => (float[1,1,?,?] y) { y = Conv(x, W) }", W=normal(1, 1, 11, 11))
        self.assertEqual(sizes_checked(model), [{"h": 32, "w": 32}])

    def test_given_inputs_are_completed(self):
        feeds = [{"q": normal(5, 16)}, {"v": normal(2, 16).tolist()}]
        self.assertEqual(sizes_checked(parse(CHAIN), feeds), [{"n": 5}, {"n": 2}])

    def test_inputs_that_are_no_numbers_must_be_given(self):
        model = parse(
            "(seq(float[2]) x, string[n] s) => (int64 y, string[n] t) { y = SequenceLength(x) t = Identity(s) }"
        )
        self.assertEqual(len(sizes_checked(model, {"x": [normal(2), normal(2)], "s": ["a", "b"]})), 1)
        with self.assertRaisesRegex(tautomer.Error, "'x' is no tensor of numbers"):
            sizes_checked(model)

    def test_a_difference_raises_and_leaves_the_file_whole(self):
        path = self.folder / "model.onnx"
        onnx.save(parse(ROUNDING), path)
        with self.assertRaisesRegex(tautomer.CheckError, "'y' differs at n=2 by 0.25") as caught:
            tautomer.optimize(path, check=LARGE, save_to=path)
        self.assertEqual(onnx.load(path), parse(ROUNDING))
        self.assertEqual(evaluate(path, **caught.exception.inputs).tolist(), [4, 0])

        self.assertEqual(tautomer.optimize(path, check=LARGE, tolerance=0.3)[1]["check"][0]["difference"], 0.25)
        self.assertEqual(tautomer.optimize(path, check=LARGE, numerics="exact")[1]["check"][0]["difference"], 0)

    def test_only_rounding_is_tolerated(self):
        for before, after in [([1.0], [np.nan]), ([np.inf], [-np.inf]), ([1.0], [[1.0]]), ([10**9], [10**9 + 1])]:
            self.assertEqual(_difference(np.array(before), np.array(after)), np.inf)
        self.assertEqual(_difference([np.array([np.nan, 4.0])], [np.array([np.nan, 3.0])]), 0.25)

    def test_what_cannot_be_compared_is_not_blamed_on_the_optimizer(self):
        random = parse("(float[8] x) => (float[8] y) { a = Neg(x)  b = Neg(a)  y = RandomNormalLike(b) }")
        odd = parse("(float[n] x) => (float[37] y) <int64[1] shape = {37}> { y = Reshape(x, shape) }")
        unknown = parse("(float[8] x) => (float[8] y) { y = mine.Custom(x) }")
        unknown.opset_import.add(domain="mine", version=1)
        for model, keywords, message in [
            (random, {"check": True}, "is random"),
            (odd, {"check": True}, "does not run on random inputs; give your own"),
            (unknown, {"check": True}, "cannot load the original: .* from model"),
            (parse(CHAIN), {"check": {"q": normal(2, 5)}}, "does not run on these inputs"),
            (parse(CHAIN), {"check": {"z": normal(2, 16)}}, "there is no input 'z'"),
            (parse(CHAIN), {"check": {"q": normal(2, 16)}, "dims": {"n": (40, 90)}}, "2 is outside the range of 'n'"),
            (weighted(GATED), {"check": {"gate": [1, 0]}, "bind": {"gate": [0, 1]}}, "bound to another value"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(tautomer.Error, message) as caught:
                tautomer.optimize(model, **keywords)
            self.assertIs(type(caught.exception), tautomer.Error)

    def test_only_the_check_needs_the_runtime(self):
        with mock.patch.dict(sys.modules, onnxruntime=None):
            self.assertTrue(tautomer.optimize(weighted(LAYERS))[1]["changed"])
            with self.assertRaisesRegex(ImportError, "pip install onnxruntime"):
                tautomer.optimize(weighted(LAYERS), check=True)

    def test_pads_that_become_constant_are_not_merged_into_a_pool(self):
        model = parse("""(float[1,1,h,h] x) => (float[1,1,?,?] y) <int64 two = {2}, int64[4] spatial = {0, 0, 1, 1}> {
            s = Shape(x)  t = Mod(s, two)  u = Mul(t, spatial)  q = Concat<axis=0>(u, u)
            p = Pad(x, q)  y = MaxPool<kernel_shape=[2,2]>(p) }""")
        result, _ = tautomer.optimize(model, dims={"h": 5}, check={"x": -np.ones((1, 1, 5, 5), "f")})
        self.assertEqual([node.op_type for node in result.graph.node], ["Pad", "Concat", "MaxPool"])


if __name__ == "__main__":
    unittest.main()
