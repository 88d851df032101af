"""What survives a rewrite, and how new nodes are spelled."""

import itertools
import unittest

from harness import RoundTripCase, model, normal, np, numpy_helper, onnx, ops, random_feeds, run

OPSETS = ((8, 3), (11, 6), (13, 7), (18, 8))


class Writing(RoundTripCase):
    def from_text(self, text):
        (self.folder / "g.tg").write_text(text)
        self.assertIsNone(self.ask("text", self.folder / "g.tg", self.folder / "g.onnx").get("error"))
        result = onnx.load(self.folder / "g.onnx")
        onnx.checker.check_model(result, full_check=True)
        return result

    def test_an_untouched_model_comes_back_byte_for_byte(self):
        proto = model(
            """(float[n,4] x) => (float[n,4] y) <float[n,4] a> { k = Constant<value = float[1] {2}>()\n a = Mul(x, k)
            b = mine.Identity(a)\n y = MatMul(b, W) }
            <domain: "mine", opset_import: ["" : 18]> Identity (p) => (q) { q = Neg(p) }""",
            ir=10, more=', "mine" : 1', W=normal(4, 4),
        )  # fmt: skip
        onnx.helper.set_model_props(proto, {"labels": "cat,dog"})
        proto.graph.doc_string = proto.graph.node[1].doc_string = "text"
        proto.graph.node[1].metadata_props.add(key="newer than", value="the schema in use")
        self.check(proto)
        self.send(proto)
        self.assertEqual((self.folder / "out.onnx").read_bytes(), proto.SerializeToString())

    def test_unsorted_and_dead_nodes(self):
        proto = model("(float[2] x) => (float[2] y) { y = Neg(a)\n d = Mul(a, w)\n a = Abs(x) }", w=normal(2))
        result = self.send(proto)
        self.assertEqual((ops(result), len(result.graph.initializer), self.reply["changed"]), (["Abs", "Neg"], 0, True))

    def test_a_shape_keeps_no_work_alive(self):
        for opset, ir in OPSETS[1:]:
            proto = model(
                """(float[n,4] x, float[m] v) => (float[?,?] y) { c = Concat<axis=0>(x, x)\n p = MatMul(c, W)
                s = Shape(p)\n y = Tile(x, s) }""",
                opset, ir, W=normal(4, 2),
            )  # fmt: skip
            copied, _ = self.check(proto, random_feeds(proto), random_feeds(proto, n=0))
            self.assertNotIn("MatMul", ops(copied))

    def test_a_size_that_depends_on_data_is_measured_where_it_arises(self):
        proto = model(
            """(float[5] x) => (float[?,1] y) { r = Relu(x)\n i = NonZero(r)\n t = Transpose(i)\n s = Shape(t)
            y = ConstantOfShape(s) }"""
        )
        for result in self.check(proto):
            self.assertEqual(set(ops(result)) & {"NonZero", "Transpose"}, {"NonZero"})

    def test_computed_sizes_are_right_in_every_opset(self):
        for opset, ir in ((10, 5), *OPSETS[1:]):
            proto = model(
                """(float[1,1,n] x) => (int64[3] y) { a = Slice(x, one, minus, two)\n b = Slice(a, one, far, two, two)
                y = Shape(b) }""",
                opset, ir, one=[1], minus=[-1], two=[2], far=[5],
            )  # fmt: skip
            copied, _ = self.check(proto, *(random_feeds(proto, n=n) for n in range(9)))
            self.assertNotIn("Slice", ops(copied))

    def test_captured_values_keep_their_names(self):
        proto = model(
            """(float[3] x, bool c) => (float[3] y, float[3] t) { a = Relu(x)
            y = If(c) <then_branch = p () => (float[3] t) { t = Mul(a, w) },
                       else_branch = q () => (float[3] Neg_1) { Neg_1 = Abs(a) }>\n n = Neg(y)\n t = Neg(n) }""",
            w=normal(3),
        )
        self.check(proto, *({"x": normal(3), "c": np.array(c)} for c in (True, False)))

    def test_ir_3_lists_every_initializer(self):
        text = "(float[2,4] x, float[4,4] W) => (float[1,8] y) { a = MatMul(x, W)\n y = Flatten<axis=0>(a) }"
        proto = model(text, 8, 3, W=normal(4, 4))
        _, renewed = self.check(proto)
        stored = {tensor.name for tensor in renewed.graph.initializer}
        self.assertEqual({value.name for value in renewed.graph.input}, stored | {"x"})

    def test_sparse_and_string_initializers_pass_through(self):
        proto = model(
            "(float[4] x) => (float[4] y, string[1] t) { y = Add(x, w)\n t = Identity(s) }", s=np.array(["a"])
        )
        values, indices = numpy_helper.from_array(normal(2), "w"), numpy_helper.from_array(np.array([0, 3]))
        proto.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [4]))
        renewed = self.send(proto, "renew")
        self.assertEqual(renewed.graph.sparse_initializer, proto.graph.sparse_initializer)
        self.assert_same(run(proto, {"x": normal(4)}), run(renewed, {"x": normal(4)}))

    def test_new_products_are_right_when_a_size_is_zero(self):
        for a, b in (
            ("m,k", "k"), ("b,m,k", "k"), ("k", "k,n"), ("m,k", "b,k,n"), ("1,m,k", "b,k,n"), ("b,m,k", "1,k,n"),
            ("a,b,m,k", "b,k,n"), ("a,1,m,k", "1,b,k,n"), ("b,m,k", "k,n"), ("b,m,k", "b,k,n"),
            ("m,k", "2,k,n"), ("m,k", "1,k,n"), ("b,2,m,k", "b,1,k,n"), ("b,1,m,k", "2,k,n"), ("m,3", "b,2,3,n"),
        ):  # fmt: skip
            proto = self.from_text(f"input x: f32[{a}]\ninput w: f32[{b}]\noutput y = matmul(x, w)")
            self.assertEqual(self.send(proto), proto)
            self.assertEqual(self.reply["values"]["y"]["op"], "matmul")
            for zero in "abmkn-":
                feeds = random_feeds(proto, **({"a": 2, "m": 4, "k": 5} | {zero: 0}))
                with self.subTest(a=a, b=b, zero=zero):
                    self.assert_same(feeds["x"] @ feeds["w"], run(proto, feeds)["y"])

    def test_new_reshapes_are_right_when_a_size_is_zero(self):
        for before, after, nodes in (
            ("a,b,6", "a,b,2,3", 1), ("a,b,6", "a*b,6", 1), ("a,1,b", "a,b", 1), ("a,b", "1,a,1,b", 1),
            ("a,b,6", "b,a*6", 6), ("a,b,6", "a,6,b", 5),
        ):  # fmt: skip
            proto = self.from_text(f"input x: f32[{before}]\noutput y = reshape(x, shape=[{after}])")
            self.assertEqual(len(ops(proto)), nodes)
            for a, b in itertools.product((0, 2), (0, 5)):
                feeds = random_feeds(proto, a=a, b=b)
                self.assert_same(feeds["x"].reshape(eval(after, {"a": a, "b": b})), run(proto, feeds)["y"])

    def test_a_mean_over_the_image_is_a_global_pool(self):
        for axes, op in (([2, 3], "GlobalAveragePool"), ([1, 3], "ReduceMean")):
            proto = model("(float[n,2,3,4] x) => (float[n,?,?,1] y) { y = ReduceMean(x, axes) }", axes=axes)
            _, renewed = self.check(proto, random_feeds(proto), random_feeds(proto, n=0))
            self.assertEqual(ops(renewed), [op])

    def test_a_transposed_matrix_times_a_vector_survives_fusion(self):
        proto = self.from_text("input a: f32[4,4]\ninput v: f32[4]\noutput y = matmul(transpose(a), v)")
        feeds = random_feeds(proto)
        self.assert_same(feeds["a"].T @ feeds["v"], run(proto, feeds, optimize=True)["y"])

    def test_a_text_graph_becomes_a_model(self):
        proto = self.from_text(
            """input x: f32[m + 2*n, 2]
            param w: f32[m]
            const k: f32[2] = [1, 2]
            output y = div(slice(mul(x, k), axis=0, start=m, stop=m + n), n)
            output same = y
            output w
            output k"""
        )
        x, w, k = normal(7, 2), normal(3), np.array([1, 2], np.float32)
        y = (x * k)[3:5] / 2
        self.assert_same({"y": y, "same": y, "w": w, "k": k}, run(proto, {"x": x, "w": w}))

    def test_what_onnx_cannot_express_is_refused(self):
        for text, cause in (
            ("input x: u8[2]\noutput y = neg(x)", "neg"),
            ("input x: f32[m + n]\noutput y = mul(x, n)", "size 'n'"),
        ):
            (self.folder / "g.tg").write_text(text)
            self.assertIn(cause, self.ask("text", self.folder / "g.tg", self.folder / "g.onnx")["error"])
            self.assertFalse((self.folder / "g.onnx").exists())

    def test_types_that_the_specification_allows_are_written(self):
        for element, term in (("bf16", "sub(a, a)"), ("bool", "pad(a, pads=[1,1])"), ("i16", "minimum(a, neg(a))")):
            with self.subTest(term):
                self.assertTrue(ops(self.from_text(f"input a: {element}[2]\noutput y = {term}")))


if __name__ == "__main__":
    unittest.main()
