"""The clean-up that any simplifier is expected to do, and what looks like it but must stay."""

import unittest

from harness import RoundTripCase, model, normal, np, ops, random_feeds

END = 2**63 - 1
HALF = np.float32(0.5)


def norm(channels):
    return {
        "g": normal(channels),
        "b": normal(channels, seed=1),
        "mu": normal(channels, seed=2),
        "var": np.ones(channels, "f"),
    }


class CleanUp(RoundTripCase):
    def left_of(self, body, shape="n,4,6,6", rank=None, opset=18, **weights):
        result = ",".join("?" * (rank or len(shape.split(","))))
        proto = model(f"(float[{shape}] x) => (float[{result}] y) {{ {body} }}", opset, **weights)
        return ops(self.check_optimized(proto, random_feeds(proto), random_feeds(proto, n=1, s=2)))

    def test_operators_that_do_nothing_go(self):
        for body in (
            "k = Tile(x, ones)",
            'k = Pad<mode="edge">(x, zeros)',
            "k = Resize(x, , unit)",
            "k = CastLike(x, x)",
            "a, b, c = Split<axis=2, num_outputs=3>(x)  k = Concat<axis=2>(a, b, c)",
            "a = Cast<to=11>(x)  k = Cast<to=1>(a)",
        ):
            with self.subTest(body):
                self.assertEqual(
                    self.left_of(f"{body}  y = Sin(k)", ones=[1] * 4, zeros=[0] * 8, unit=np.ones(4, "f")), ["Sin"]
                )

    def test_parts_in_another_order_and_casts_that_round_stay(self):
        self.assertIn("Concat", self.left_of("a, b = Split<axis=1, num_outputs=2>(x)  y = Concat<axis=1>(b, a)"))
        self.assertEqual(self.left_of("a = Cast<to=10>(x)  y = Cast<to=1>(a)"), ["Cast", "Cast"])

    def test_a_scatter_goes_only_if_it_overwrites_all_in_order(self):
        for rows, wanted in (([[0], [1]], ["Sin"]), ([[1], [0]], ["Sin", "ScatterND"])):
            self.assertEqual(self.left_of("u = Sin(x)  y = ScatterND(x, rows, u)", "2,3", rows=rows), wanted)

    def test_zeros_move_into_a_convolution_or_an_average(self):
        weights = {
            "W": normal(3, 4, 3, 3),
            "around": [0, 0, 1, 0, 0, 0, 2, 1],
            "channel": [0, 1, 0, 0, 0, 0, 0, 0],
            "half": HALF,
        }
        for body, wanted in {
            "p = Pad(x, around)  y = Conv<pads=[1,1,0,0]>(p, W)": ["Conv"],
            "p = Pad(x, around)  y = AveragePool<kernel_shape=[3,3]>(p)": ["AveragePool"],
            "p = Pad(x, around)  y = AveragePool<kernel_shape=[3,3], pads=[1,1,0,0]>(p)": ["Pad", "AveragePool"],
            "p = Pad(x, around)  y = MaxPool<kernel_shape=[3,3]>(p)": ["Pad", "MaxPool"],
            "p = Pad(x, around, half)  y = Conv(p, W)": ["Pad", "Conv"],
            "p = Pad(x, channel)  y = AveragePool<kernel_shape=[3,3]>(p)": ["Pad", "AveragePool"],
        }.items():
            with self.subTest(body):
                self.assertEqual(self.left_of(body, **weights), wanted)

    def test_a_batch_normalization_moves_into_the_layer_before_it(self):
        normalize = "y = BatchNormalization(c, g, b, mu, var)"
        grouped = self.left_of(
            f"c = ConvTranspose<strides=[2,2], group=2>(x, W)  {normalize}", W=normal(4, 3, 2, 2), **norm(6)
        )
        self.assertEqual(grouped, ["ConvTranspose"])
        self.assertEqual(
            self.left_of(f"c = Gemm(x, W, B)  {normalize}", "n,8", W=normal(8, 6), B=normal(6), **norm(6)), ["Gemm"]
        )

    def test_transposes_cancel_across_what_lies_between_two_convolutions(self):
        weights = {
            "W": normal(4, 4, 1, 1),
            "B": normal(4),
            "low": -HALF,
            "high": HALF,
            "pads": [0, 1, 0, 0, 0, 2, 1, 0],
            "axes": [1, 2],
        }
        for body in (
            "s = Add(a, B)  k = Clip(s, low, high)",
            'r = Elu(a)  k = Pad<mode="reflect">(r, pads)',
            "r = Sin(a)  s = Cos(a)  k = Concat<axis=2>(r, s)",
            "m = ReduceMean(a, axes)  s = Sigmoid(m)  k = Mul(a, s)",
        ):
            with self.subTest(body):
                text = f"""c = Conv(x, W)  a = Transpose<perm=[0,2,3,1]>(c)  {body}
                    t = Transpose<perm=[0,3,1,2]>(k)  y = Conv(t, W)"""
                self.assertNotIn("Transpose", self.left_of(text, **weights))

    def test_a_reshape_takes_numbers_where_they_can_say_it(self):
        head = "d = Shape(x)  n = Gather(d, zero)  s = Gather(d, one)  t = Concat<axis=0>"
        weights = {"zero": [0], "one": [1], "two": [2], "rest": [-1], "eight": [8]}
        for opset in (11, 18):
            self.assertEqual(
                self.left_of(f"{head}(n, s, two, rest)  y = Reshape(x, t)", "n,s,8", 4, opset, **weights), ["Reshape"]
            )
            self.assertEqual(
                self.left_of(f"{head}(n, rest, two)  y = Reshape(x, t)", "n,s,8", 3, opset, **weights), ["Reshape"]
            )

    def test_each_size_is_measured_once(self):
        layer = """d{0} = Shape(v{0})  p{0} = Gather(d{0}, order)  r{0} = Reshape(v{0}, p{0})
            t{0} = Transpose(r{0})  v{1} = Sin(t{0})"""
        body = "  ".join(["v0 = Cos(x)", *(layer.format(i, i + 1) for i in range(4)), "y = Cos(v4)"])
        left = self.left_of(body, "n,s", opset=13, order=[1, 0])
        self.assertEqual((left.count("Shape"), left.count("Gather")), (1, 1))

    def test_equal_weights_are_stored_once(self):
        text = """(float[n,32] x) => (float[n,32] y) {
            a = MatMul(x, A)  r = Relu(a)  b = MatMul(r, B)  s = Relu(b)  y = MatMul(s, C) }"""
        almost = normal(32, 32)
        almost[-1, -1] = 0
        result = self.check_optimized(model(text, A=normal(32, 32), B=almost, C=normal(32, 32)))
        self.assertEqual([tensor.name for tensor in result.graph.initializer], ["A", "B"])

    def test_a_library_function_is_not_folded_where_its_last_bit_decides(self):
        self.assertEqual(self.left_of("t = Tan(W)  y = Add(x, t)", "4", W=normal(4)), ["Add"])
        self.assertIn("Tan", self.left_of("t = Tan(W)  f = Floor(t)  y = Add(x, f)", "4", W=normal(4)))

    def test_a_default_that_callers_can_override_is_not_shared(self):
        proto = model(
            "(float[512] x, float[512] A) => (float[512] y) { a = Max(x, A)  y = Pow(a, B) }",
            A=np.ones(512, "f") * 3,
            B=np.ones(512, "f") * 3,
        )
        self.assertEqual(self.check_optimized(proto), proto)


if __name__ == "__main__":
    unittest.main()
