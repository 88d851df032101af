"""What nodes become, and which shapes are proved."""

import unittest

from harness import ELEMENTS, RoundTripCase, model, normal, np, onnx, ops, random_feeds

END = 2**63 - 1


class Reading(RoundTripCase):
    def op_of(self, name):
        return self.reply["values"][name]["op"]

    def test_shape_arithmetic_gives_symbolic_attributes(self):
        proto = model(
            """(float[b,s,8] x) => (float[b,s,2,4] y) { d = Shape(x)\n p = Gather(d, zero)\n q = Slice(d, one, two)
            u = Unsqueeze(p, front)\n t = Concat<axis=0>(u, q, tail)\n y = Reshape(x, t) }""",
            zero=0, one=[1], two=[2], front=[0], tail=[2, -1],
        )  # fmt: skip
        copied, renewed = self.check(proto)
        self.assertEqual((self.op_of("t"), self.op_of("y"), self.shape_of("y")), ("sizes", "reshape", [*"bs24"]))
        self.assertEqual((ops(copied), ops(renewed)), (["Reshape"], ["Reshape"]))

    def test_the_exported_form_of_expand_is_seen_through(self):
        proto = model(
            """(float[b,1,s] x) => (float[b,4,s] y) { d = Shape<end=1>(x)\n t = Concat<axis=0>(d, tail)\n n = Shape(t)
            o = ConstantOfShape<value=int64[1] {1}>(n)\n m = Mul(o, minus)\n e = Equal(t, m)\n w = Where(e, o, t)
            y = Expand(x, w) }""",
            tail=[4, -1], minus=-1,
        )  # fmt: skip
        self.check(proto, random_feeds(proto), random_feeds(proto, b=0, s=1))
        self.assertEqual((self.op_of("y"), self.shape_of("y")), ("broadcast_to", [*"b4s"]))

    def test_static_shape_arithmetic_collapses(self):
        proto = model(
            "(float[2,6] x) => (float[3,4] y) { d = Shape(x)\n h = Div(d, k)\n t = Mul(h, m)\n y = Reshape(x, t) }",
            k=[2, 3], m=[3, 2],
        )  # fmt: skip
        copied, _ = self.check(proto)
        self.assertEqual(ops(copied), ["Reshape"])
        self.assertEqual([tensor.name for tensor in copied.graph.initializer], ["t"])

    def test_slices_are_clamped_at_every_size(self):
        bounds = (-END, -3, -1, 0, 2, 4, END)
        for opset, ir in ((9, 4), (18, 8)):
            for start, stop in ((a, b) for a in bounds for b in bounds):
                node = "Slice(x, a, b)" if opset > 9 else f"Slice<starts=[{start}], ends=[{stop}]>(x)"
                weights = {"a": [start], "b": [stop]} if opset > 9 else {}
                proto = model(f"(float[n] x) => (float[?] y) {{ y = {node} }}", opset, ir, **weights)
                with self.subTest(opset=opset, start=start, stop=stop):
                    self.check(proto, *({"x": normal(n)} for n in (0, 1, 3, 6)))
                    self.assertIn(self.op_of("y"), ("slice", "identity"))

    def test_strided_slices_are_modelled(self):
        for start, stop, step in ((0, END, 2), (1, -1, 3), (-1, -END, -2), (4, 0, -2), (-9, -END, -1), (1, 3, -1)):
            for size in ("n", 5):
                text = f"(float[{size}] x) => (float[?] y) {{ y = Slice(x, a, b, axis, step) }}"
                self.check(model(text, a=[start], b=[stop], axis=[0], step=[step]), {"x": normal(5)})
                is_known = size == 5 or step > 0 or start == -1
                self.assertEqual(self.op_of("y"), "strided_slice" if is_known else "opaque")

    def test_a_bound_of_either_sign_keeps_the_shape(self):
        proto = model(
            """(float[m] x, float[n] z) => (float[?] y, float[?] w) { d = Shape(z)  e = Neg(d)  y = Slice(x, e, end)
            f = Sub(d, two)  w = Slice(x, f, end) }""",
            end=[END], two=[2],
        )  # fmt: skip
        self.check(proto, *(random_feeds(proto, m=m, n=n) for m in (0, 1, 4) for n in (0, 1, 2, 6)))
        self.assertEqual((self.op_of("y"), self.op_of("w")), ("slice", "slice"))

    def test_sizes_that_only_might_broadcast_are_modelled(self):
        proto = model(
            """(float[m,4] a, float[n,4] b) => (float[?,4] y, int64[2] s) {
            t = Add(a, b)  u = Mul(t, b)  y = Sub(a, u)  s = Shape(y) }"""
        )
        self.check(proto, *(random_feeds(proto, m=m, n=n) for m, n in ((1, 5), (5, 1), (0, 1), (1, 0), (2, 2))))
        self.assertEqual([self.op_of(name) for name in "tuy"], ["add", "mul", "sub"])
        self.assertEqual(self.shape_of("y"), self.shape_of("t"))

    def test_a_name_that_looks_like_a_sum_is_only_a_name(self):
        proto = model(
            "(float[past] k, float[total] mask) => (int64[1] y) { s = Shape(mask)  d = Shape(k)  y = Sub(s, d) }"
        )
        proto.graph.input[1].type.tensor_type.shape.dim[0].dim_param = "past + 1"
        self.check(proto, {"k": normal(2), "mask": normal(7)})

    def test_sizes_that_a_node_enforces_are_known_before_it(self):
        proto = model(
            """(float[n,c,h] x, bool[n] keep) => (float[?,2,?] y, int64[1] m) {
            d = Shape<start=1, end=2>(x)  m = Add(d, d)  k = Compress<axis=0>(x, keep)  y = Conv(k, W) }""",
            W=normal(2, 3, 2),
        )
        self.check(proto, {"x": normal(2, 3, 5), "keep": np.array([True, False])})
        self.assertEqual((self.op_of("m"), self.shape_of("y")[1:]), ("constant", ["2", "h - 1"]))

    def test_onnx_runtimes_own_operators_keep_shapes(self):
        bytes_ = np.ones((8, 6), np.int8)
        cases = {
            "Attention<num_heads=2>(x, W, B)": {"W": normal(8, 24), "B": normal(24)},
            "MultiHeadAttention<num_heads=2>(x, x, x)": {},
            "FusedMatMul<transB=1>(x, W)": {"W": normal(6, 8)},
            "DynamicQuantizeMatMul(x, W, scale)": {"W": bytes_, "scale": np.float32(0.5)},
            "MatMulNBits<K=8, N=6, bits=4, block_size=16>(x, W, scale)": {
                "W": np.ones((6, 1, 8), np.uint8),
                "scale": normal(6),
            },
            "SkipLayerNormalization(x, x, G)": {"G": normal(8)},
            "BiasGelu(x, B)": {"B": normal(8)},
        }
        for call, weights in cases.items():
            with self.subTest(call):
                text = f"(float[b,s,8] x) => (float[?,?,?] y) {{ a = com.microsoft.{call}  y = Neg(a) }}"
                self.check(model(text, more=', "com.microsoft" : 1', **weights))
                self.assertEqual((self.op_of("y"), self.shape_of("y")[:2]), ("neg", ["b", "s"]))

    def test_a_slice_of_position_embeddings_keeps_the_sequence_length(self):
        proto = model(
            "(float[s,4] x) => (float[s,4] y) { n = Shape<end=1>(x)\n p = Slice(P, zero, n)\n y = Add(x, p) }",
            P=normal(16, 4), zero=[0],
        )  # fmt: skip
        self.check(proto)
        self.assertEqual(self.shape_of("y"), ["s", "4"])

    def test_declared_shapes_fill_in_for_unknown_operators(self):
        text = "(float[n,4] x) => (float[n,4] y) <float[n,4] a{}> {{ a = mine.F(x)\n b = Neg(x)\n y = Add(a, b) }}"
        self.send(model(text.format(""), more=', "mine" : 1'))
        self.assertEqual(self.op_of("y"), "add")
        self.send(model(text.format(", float[1,4] b"), more=', "mine" : 1'))
        self.assertEqual((self.op_of("y"), self.shape_of("a")), ("opaque", None))

    def test_what_only_looks_like_a_known_operator_is_opaque(self):
        old_softmax = model("(float[2,3,4] x) => (float[2,3,4] y) { y = Softmax<axis=1>(x) }", 11, 6)
        unknown_attribute = model("(float[2] x) => (float[2] y) { y = Relu<slope=1>(x) }")
        integer_mean = model("(int32[2] x) => (int32[1] y) { y = ReduceMean(x) }")
        legacy = model("(float[2,3] x, float[2] b) => (float[2,3] y) { y = Add<broadcast=1, axis=0>(x, b) }", 6, 3)
        for proto in (old_softmax, unknown_attribute, integer_mean, legacy):
            self.assertEqual(self.send(proto, "renew"), proto)
            self.assertEqual(self.op_of("y"), "opaque")

    def test_neighbours_of_quantization_are_kept(self):
        proto = model(
            """(float[2,4] x) => (int8[2,4] y) { w = DequantizeLinear(W, s, z)\n a = MatMul(x, w)\n b = Neg(a)
            c = Relu(b)\n y = QuantizeLinear(c, s, z) }""",
            W=np.ones((4, 4), np.int8), s=np.float32(0.5), z=np.int8(0),
        )  # fmt: skip
        self.check(proto)
        self.assertEqual([self.reply["values"][name]["kept"] for name in "abc"], [True, False, True])

    def test_a_binding_pins_sizes_and_decides_a_branch(self):
        proto = model(
            """(float[n] gate, float[n,3] x) => (float[n,3] y) { c = Greater(gate, half)
            r = If(c) <then_branch = t () => (float[n,3] p) <float k = {2}> { y = Mul(x, k)\n p = Neg(y) },
                       else_branch = e () => (float[n,3] p) { p = Abs(x) }>\n y = Relu(r) }""",
            half=np.float32(0.5),
        )
        for gate, wanted in ((1, ["Mul", "Neg", "Relu"]), (0, ["Abs", "Relu"])):
            feeds = {"gate": np.array([gate], np.float32), "x": normal(1, 3)}
            copied, _ = self.check(proto, feeds, flags=[f"bind:gate={gate}"])
            self.assertEqual(ops(copied), wanted)
            self.assertEqual(self.shape_of("y"), ["1", "3"])
            self.assertEqual(list(copied.graph.input), [proto.graph.input[1]])

    def test_defaults_are_constants_only_when_frozen(self):
        proto = model("(float[2] x, float[2] w, float[2] unused) => (float[2] y) { y = Mul(x, w) }", w=normal(2))
        self.assertEqual(self.check(proto)[0], proto)
        self.assertEqual(self.op_of("w"), "input")
        frozen, _ = self.check(proto, flags=["freeze"])
        self.assertEqual(self.op_of("w"), "constant")
        self.assertEqual([value.name for value in frozen.graph.input], ["x", "unused"])

    def test_typed_fields_of_every_element_type_are_read(self):
        for kind in sorted(set(ELEMENTS) - {"float8"}):
            values = np.array([0, 1, -3, 100]).astype(kind)
            proto = model("() => (double[4] y) { y = Cast<to=11>(w) }")
            data_type = onnx.helper.np_dtype_to_tensor_dtype(values.dtype)
            proto.graph.initializer.append(onnx.helper.make_tensor("w", data_type, [4], values))
            _, renewed = self.check(proto)
            self.assertEqual(renewed.graph.initializer[0].raw_data, values.tobytes())

    def test_sizes_cannot_grow_without_bound(self):
        body = "\n".join(f"t{i + 1} = Slice(t{i}, a, b)" for i in range(300))
        doubling = "\n".join(f"s{i + 1} = Mul(s{i}, s{i})" for i in range(300))
        text = f"""(float[n] t0) => (float[?] t300, int64[1] s300) {{ {body}
            d = Shape(t0)\n s0 = Add(d, a)\n {doubling} }}"""
        proto = model(text, a=[1], b=[-1])
        self.assertEqual(self.send(proto), proto)
        self.assertLess(max(len(str(value["shape"])) for value in self.reply["values"].values()), 2000)

    def test_a_pad_that_may_crop_its_own_zeros_needs_no_length(self):
        self.send(model("(float[n] x) => (float[n] y) { y = Pad(x, pads) }", pads=[3, -3]))
        self.assertEqual(self.op_of("y"), "opaque")


if __name__ == "__main__":
    unittest.main()
