"""Only what a run-time enforces is believed, and every valid model comes back as one that loads."""

import unittest

from harness import RoundTripCase, model, normal, np, numpy_helper, onnx, ops, run

END = 2**63 - 1


class Declarations(RoundTripCase):
    def test_axes_of_one_name_may_differ(self):
        text = """(float[n] a, float[n] b) => (int64[1] y, float[?] z) {
            e = Exp(b)  s = Shape(e)  t = Shape(a)  y = Sub(s, t)  z = Concat<axis=0>(a, b) }"""
        self.check_optimized(model(text), {"a": normal(2), "b": normal(7)})

    def test_a_size_that_depends_on_data_is_not_the_declared_one(self):
        for declared, call in (("int64[1,2]", "NonZero(p)"), ("float[n]", "Compress(x, p)"), ("float[2]", "Unique(x)")):
            text = f"""(float[n] x) => (int64 y) <{declared} k> {{ p = Less(x, zero)  k = {call}  y = Size(k) }}"""
            with self.subTest(call):
                self.check_optimized(model(text, zero=np.float32(0)), {"x": normal(16)})

    def test_the_shape_of_one_run_does_not_fix_a_function(self):
        text = """(float[n] x) => (int64 y) <float[1] k> { k = mine.F(x)  y = Size(k) }
            <domain: "mine", opset_import: ["" : 18]> F (p) => (q) { q = Abs(p) }"""
        self.check_optimized(model(text, more=', "mine" : 1'))

    def test_a_branch_may_contradict_the_declared_output(self):
        text = """(float[4] x) => (float[4,1,1] y) { y = If(c) <then_branch = t () => (float[4] a) { a = Abs(x) },
            else_branch = e () => (float[1,4] b) { b = Unsqueeze(x, first) }> }"""
        result = self.send(model(text, c=np.True_, first=[0]), "optimize")
        onnx.checker.check_model(result, full_check=True)
        self.assert_same(abs(normal(4)), run(result, {"x": normal(4)})["y"])

    def test_a_rank_that_data_decides_is_not_believed(self):
        text = """(float[4] x, bool c) => (int64 y) <float[4] r> { k = If(c) <
            then_branch = t () => (float[4] a) { a = Abs(x) },
            else_branch = e () => (float[1,4] b) { b = Unsqueeze(x, f) }>
            r = Relu(k)  s = Shape(r)  y = Size(s) }"""
        self.check_optimized(model(text, f=[0]), {"x": normal(4), "c": np.array(False)})
        text = """(float[2,3,4] x, int64[k] axes) => (int64 y) <float[2,3] r> {
            r = ReduceSum<keepdims=0>(x, axes)  s = Shape(r)  y = Size(s) }"""
        self.check_optimized(model(text), {"x": normal(2, 3, 4), "axes": np.int64([0, 1])})

    def test_equal_products_of_sizes_may_have_other_factors(self):
        for body in (
            "s = Shape(b)  r = Reshape(a, s)  y = Relu(r)",
            "p = Reshape(a, flat)  q = Reshape(b, flat)  r = Add(p, q)  s = Shape(b)  y = Reshape(r, s)",
        ):
            proto = model(f"(float[h,w] a, float[h,w] b) => (float[?,?] y) {{ {body} }}", flat=[-1])
            self.check_optimized(proto, {"a": normal(2, 3), "b": normal(3, 2)})

    def test_sizes_that_hide_a_difference_do_not_make_axes_equal(self):
        gap = "m = Shape(a)  n = Shape(b)  q = Sub(n, m)"
        for body in (
            "s = Shape(a)  t = Slice(b, zero, s)  y = Add(a, t)",
            "s = Slice(a, zero, two)  t = Slice(b, zero, two)  y = Add(s, t)",
        ):
            proto = model(
                f"(float[k] a, float[k] b) => (float[?] y, int64[1] q) {{ {body}  {gap} }}", zero=[0], two=[2]
            )
            self.check_optimized(proto, {"a": normal(3), "b": normal(5)})

    def test_shapes_that_gather_nd_and_prelu_may_give(self):
        text = """(float[2,3,4] x, int64[1,k] i) => (int64 y) <float[1,4] g> {
            g = GatherND(x, i)  s = Shape(g)  y = Size(s) }"""
        self.check_optimized(model(text), {"x": normal(2, 3, 4), "i": np.int64([[1]])})
        text = "(float[k] x, float[4] slope) => (int64[1] y) { g = PRelu(x, slope)  y = Shape(g) }"
        self.check_optimized(model(text), {"x": normal(1), "slope": normal(4)})


class Semantics(RoundTripCase):
    def test_a_computed_zero_in_a_reshape_copies_the_size(self):
        text = """(float[3,4] x, float[k] e) => (float[?,?] y) {
            s = Shape(e)  t = Concat<axis=0>(s, rest)  r = Reshape(x, t)  y = ReduceSum(r, last) }"""
        self.check_optimized(model(text, rest=[-1], last=[1]), *({"x": normal(3, 4), "e": normal(k)} for k in (0, 2)))

    def test_a_size_wraps_in_32_bits(self):
        text = """(float[n] x) => (bool y) { s = Size(x)  p = Mul(s, large)  c = Cast<to=6>(p)  y = Less(c, zero) }"""
        self.check_optimized(model(text, large=10**9, zero=np.int32(0)))

    def test_gemm_ignores_a_bias_of_weight_0(self):
        text = "(float[2,2] x) => (float[2,2] y) { g = Gemm<beta=0.0>(A, A, c)  y = Mul(g, x) }"
        self.check_optimized(model(text, A=normal(2, 2), c=np.float32([np.nan, np.inf])))

    def test_empty_reductions(self):
        for body in ("a = Mul(x, w)  y = ReduceMax(a, first)", "a = Div(x, z)  y = ReduceSum(a, first)"):
            proto = model(f"(float[n,3] x, float[3] z) => (float[1,3] y) {{ {body} }}", first=[0], w=np.float32(2))
            with self.subTest(body):
                self.check_optimized(proto, {"x": normal(0, 3), "z": np.zeros(3, np.float32)})

    def test_folds_agree_with_the_run_time_or_are_not_made(self):
        crop = 'Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize">(X, region, , same)'
        for call in (
            'Resize<mode="linear", antialias=1, exclude_outside=1>(X, , , less)',
            "AveragePool<kernel_shape=[2,2], strides=[2,2], count_include_pad=1, ceil_mode=1>(X)",
            "ReverseSequence<batch_axis=0, time_axis=1>(X, empty)",
            crop,
        ):
            weights = {"X": normal(1, 2, 5, 7), "less": [1, 2, 2, 3], "same": [1, 2, 5, 7], "empty": [0]}
            weights["region"] = np.float32([0, 0, 0.2, 0.2, 1, 1, 0.8, 0.8])
            with self.subTest(call):
                self.check_optimized(model(f"() => (float[?,?,?,?] y) {{ y = {call} }}", **weights), {})

    def test_short_data_of_any_type_is_refused(self):
        proto = model(
            "(float[64] x) => (float[64] y) { d = DequantizeLinear(Q, s)  y = Mul(d, x) }", 21, 10, s=np.float32(1)
        )
        proto.graph.initializer.add(name="Q", data_type=onnx.TensorProto.INT4, dims=[64], raw_data=b"ab")
        onnx.save(proto, self.folder / "in.onnx")
        self.assertIn("needs 32 bytes", self.ask("copy", self.folder / "in.onnx", self.folder / "out.onnx")["error"])

    def test_a_whole_exponent_stays_whole(self):
        text = "(float[4096] x) => (float[4096] y) { a = Div(x, seven)  b = Mul(a, four)  y = Pow(base, b) }"
        proto = model(text, seven=np.float32(7), four=np.float32(4), base=np.float32(-1))
        self.check_optimized(proto, {"x": 7 * np.arange(4096, dtype="f")})

    def test_a_divisor_of_no_elements_may_be_0(self):
        text = """(int64 a, int64 b, float[n] x) => (int64[n] y) {
            s = Shape(x)  c = Sub(b, one)  p = Expand(a, s)  q = Expand(c, s)  y = Div(p, q) }"""
        self.check_optimized(model(text, one=1), {"a": np.array(3), "b": np.array(1), "x": normal(0)})

    def test_a_pad_does_not_come_to_stand_before_a_pool(self):
        for between, pool in (("Slice(p, zero, one, one)", "MaxPool"), ("Mul(p, three)", "AveragePool")):
            text = f"""(float[1,8,64,64] x) => (float[1,?,?,?] y) {{
                p = Pad(x, pads)  s = {between}  y = {pool}<kernel_shape=[2,2], strides=[2,2]>(s) }}"""
            proto = model(text, pads=[0, 0, 2, 2, 0, 0, 2, 2], zero=[0], one=[1], three=np.float32(3))
            feeds = {"x": normal(1, 8, 64, 64)}
            self.assert_same(run(proto, feeds), run(self.check_optimized(proto, feeds), feeds, optimize=True))

    def test_a_pad_and_a_pool_that_come_together_are_parted(self):
        for start in (
            "m = Pad(x, pads)  unread = Relu(m)",
            "p = Pad(x, pads)  d = Cast<to=11>(p)  m = Cast<to=1>(d)",
            "p = Pad(x, pads)  a = Neg(p)  b = Neg(a)  c = Neg(b)  d = Neg(c)  e = Neg(d)  m = Neg(e)",
        ):
            for kernel in (1, 2):
                text = (
                    f"(float[1,1,h,h] x) => (float[1,1,?,?] y) {{ {start}  y = MaxPool<kernel_shape=[{kernel},2]>(m) }}"
                )
                proto = model(text, pads=[0, 0, 1, 1, 0, 0, 1, 1])
                feeds = {"x": -np.ones((1, 1, 5, 5), "f")}
                with self.subTest(start=start, kernel=kernel):
                    result = self.check_optimized(proto, feeds)
                    self.assert_same(run(proto, feeds), run(result, feeds, optimize=True))

    def test_a_pad_and_a_pool_that_were_together_stay_so(self):
        text = """(float[1,1,5,5] x) => (float[1,1,?,?] y) { a = Neg(x)  b = Neg(a)  r = Relu(b)
            q = Concat<axis=0>(half, half)  p = Pad(r, q)  y = MaxPool<kernel_shape=[2,2]>(p) }"""
        self.assertEqual(ops(self.check_optimized(model(text, half=[0, 0, 1, 1]))), ["Relu", "Pad", "MaxPool"])

    def test_a_transpose_cannot_sink_into_a_product_with_a_vector(self):
        reduced = "t = Transpose<perm=[0,1,3,2]>(x)  r = ReduceMax<keepdims=0>(t, first)"
        blocked = "t = Transpose<perm=[0,1,3,2]>(x)  a = Neg(t)  b = Neg(a)  r = ReduceMax<keepdims=0>(b, first)"
        for body in (f"{reduced}  m = MatMul(r, W)  y = MatMul(m, v)", f"{blocked}  y = MatMul(r, u)"):
            weights = {"first": [0], "W": normal(8, 64), "v": normal(64), "u": normal(8)}
            proto = model(f"(float[2,2,8,8] x) => (float[2,8] y) {{ {body} }}", **weights)
            feeds = {"x": normal(2, 2, 8, 8)}
            with self.subTest(body):
                result = self.check_optimized(proto, feeds)
                self.assertEqual(ops(result).count("MatMul"), 1)
                np.testing.assert_allclose(run(result, feeds, optimize=True)["y"], run(proto, feeds)["y"], atol=1e-3)

    def test_new_pools_and_gelus_meet_only_operands_that_they_take(self):
        text = """(float[1,c,8,8] x) => (float[1,?,4,4] y) {
            p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x)  y = Slice(p, one, end, one) }"""
        self.check_optimized(model(text, one=[1], end=[END]), {"x": normal(1, 1, 8, 8)})
        text = """(float x) => (float y)
            <float a = {0.044715}, float b = {0.7978845608}, float h = {0.5}, float o = {1}> {
            s = Mul(x, x)  c = Mul(s, x)  d = Mul(c, a)  e = Add(x, d)  f = Mul(e, b)  t = Tanh(f)  u = Add(t, o)
            v = Mul(x, h)  y = Mul(v, u) }"""
        self.check_optimized(model(text), {"x": np.array(0.3, "f")}, flags=["onnxruntime"])


class Results(RoundTripCase):
    def test_slices_that_share_one_axis_stay_two_nodes(self):
        head = "(float[h,w] x) => (float[?,?] y, float[?,?] z)"
        bounds = "<axes=[0,1], starts=[2,1], ends=[-2,{}]>(x)"
        old = model(f"{head} {{ y = Slice{bounds.format(-1)}  z = Slice{bounds.format(4)} }}", 9)
        new = model(f"{head} {{ y = Slice(x, s, e)  z = Slice(x, s, f) }}", 11, s=[2, 1], e=[-2, -1], f=[-2, 4])
        for proto in (old, new):
            self.assertEqual(ops(self.check_optimized(proto, {"x": normal(6, 6)})), ["Slice", "Slice"])

    def test_a_new_slice_in_opset_10_does_not_pass_for_the_whole_axis(self):
        text = """(float[n,8] x) => (float[?,2] y, float[n,8] z) {
            p = MatMul(x, W)  y = Slice(p, first, second, first)  e = Exp(x)  z = Softmax(e) }"""
        self.check_optimized(model(text, 10, W=normal(8, 2), first=[0], second=[1]), {"x": normal(5, 8)})

    def test_an_inlined_branch_keeps_the_second_results_that_it_reads(self):
        branch = "b () => (float[2,4] r, float[2,1] m) { a, m = LayerNormalization(x, g)  r = Mul(a, m) }"
        text = f"(float[2,4] x) => (float[2,4] y) {{ y, unused = If(c) <then_branch={branch}, else_branch={branch}> }}"
        self.assertNotIn("If", ops(self.check_optimized(model(text, c=np.False_, g=normal(4)))))

    def test_folding_does_not_expose_a_branch_that_could_never_run(self):
        text = """(float[4,6] x, bool c) => (float y) {
            s = Shape(x)  q = Div(s, d)  t = Mul(q, e)  r = Reshape(x, t)
            y = If(c) <then_branch = a () => (float p) { u = Squeeze(r, first)  p = ReduceSum<keepdims=0>(u) },
                       else_branch = b () => (float m) { m = ReduceMin<keepdims=0>(r) }> }"""
        self.check_optimized(model(text, d=[1, 2], e=[2, 1], first=[0]), {"x": normal(4, 6), "c": np.array(False)})

    def test_a_sharding_spec_follows_its_value(self):
        proto = model("(float[4] x) => (float[4] y) { same = Identity(x)  y = Abs(same) }", 23, 11)
        proto.configuration.add(name="pair", num_devices=2)
        proto.graph.node[1].device_configurations.add(configuration_id="pair").sharding_spec.add(tensor_name="same")
        node = self.send(proto, "optimize").graph.node[-1]
        self.assertEqual(node.device_configurations[0].sharding_spec[0].tensor_name, node.input[0])

    def test_a_dead_subgraph_holds_nothing_back(self):
        text = """(float[64,8] x, bool c) => (float[2,8] y) { p = MatMul(x, W)  y = Slice(p, start, stop)
            dead = If(c) <then_branch = a () => (float[64,8] t) { t = Exp(p) },
                          else_branch = b () => (float[64,8] e) { e = Abs(p) }> }"""
        result = self.check_optimized(model(text, W=normal(8, 8), start=[0], stop=[2]))
        self.assertEqual(ops(result), ["Slice", "MatMul"])

    def test_written_bounds_are_read_back_as_sizes(self):
        text = """(float[n,n] x) => (float[?] y) {
            r = ReduceSum<axes=[0], keepdims=0>(x)  a = Slice(r, back, end)  y = Slice(a, one, end) }"""
        self.check_optimized(model(text, 10, back=[-3], one=[1], end=[END]), *({"x": normal(n, n)} for n in (1, 5)))

    def test_a_side_file_without_lengths_is_cut_by_shape(self):
        text = "(float[8] x) => (float[8] y) { d = DequantizeLinear(Q, scale)  y = Mul(d, x) }"
        proto = model(text, 21, 10, scale=np.float32(0.5))
        weight = proto.graph.initializer.add(name="Q", data_type=onnx.TensorProto.INT4, dims=[8], data_location=1)
        weight.external_data.add(key="location", value="weights.bin")
        (self.folder / "weights.bin").write_bytes(b"\x21\x43\x65\x07" + bytes(60))
        onnx.save(proto, self.folder / "in.onnx")
        self.ask("copy", self.folder / "in.onnx", self.folder / "out.onnx")
        result = onnx.load(self.folder / "out.onnx")
        stored = next(tensor for tensor in result.graph.initializer if tensor.name == "Q")
        self.assertEqual(numpy_helper.to_array(stored).tolist(), [1, 2, 3, 4, 5, 6, 7, 0])
        self.assertEqual(run(result, {"x": np.ones(8, np.float32)})["y"][1], 1)


if __name__ == "__main__":
    unittest.main()
