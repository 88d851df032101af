"""The bodies of If, Loop and Scan, local functions, and sequences."""

import unittest

from harness import RoundTripCase, all_ops, model, normal, np, onnx, ops, random_feeds

LOCAL = ', "local" : 1'
HEADER = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'


def body_of(proto, op, attribute="body"):
    node = next(node for node in proto.graph.node if node.op_type == op)
    return [inner.op_type for inner in next(a.g for a in node.attribute if a.name == attribute).node]


def both_ways(proto, **sizes):
    return [random_feeds(proto, **sizes) | {"c": np.array(taken)} for taken in (True, False)]


class Branches(RoundTripCase):
    def test_each_branch_is_optimized_with_the_weights_that_it_captures(self):
        proto = model(
            """(float[n,64] x, bool c) => (float[n,64] y) { y = If(c) <
            then_branch = t () => (float[n,64] r) { a = MatMul(x, A)  r = MatMul(a, B) },
            else_branch = e () => (float[n,64] r) { a = Transpose(x)  b = Transpose(a)  r = MatMul(b, C) }> }""",
            A=normal(64, 64), B=normal(64, 64, seed=1), C=normal(64, 64, seed=2),
        )  # fmt: skip
        result = self.check_optimized(proto, *both_ways(proto))
        self.assertEqual(all_ops(result), ["If", "MatMul", "MatMul"])

    def test_an_untyped_output_that_becomes_an_initializer_gets_a_type(self):
        proto = model(
            """(float x, bool c) => (float y) { y = If(c) <
            then_branch = t () => (float r) { k = Constant<value_int=2>()  r = CastLike(k, x) },
            else_branch = e () => (float r) { r = Sin(x) }> }"""
        )
        for branch in proto.graph.node[0].attribute:
            branch.g.output[0].ClearField("type")
        result = self.check_optimized(proto, *both_ways(proto))
        self.assertEqual(all_ops(result), ["If", "Sin"])

    def test_products_of_two_branches_with_one_weight_stay_apart(self):
        proto = model(
            """(float[1,8] x, float[1,8] z, bool c) => (float[1,8] y) { y = If(c) <
            then_branch = t () => (float[1,8] r) { a = MatMul(x, W)  r = Relu(a) },
            else_branch = e () => (float[1,8] r) { a = MatMul(z, W)  r = Relu(a) }> }""",
            W=normal(8, 8),
        )
        self.assertEqual(self.check_optimized(proto, *both_ways(proto)), proto)

    def test_what_a_branch_needs_of_sizes_holds_only_there(self):
        proto = model(
            """(float[n] a, float[n] b, bool c) => (float[?] y, int64[1] gap) {
            y = If(c) <then_branch = t () => (float[?] r) { g = Gather(a, three)  s = Sub(a, b)  r = Mul(s, g) },
                       else_branch = e () => (float[?] r) { r = Slice(b, zero, two) }>
            p = Shape(a)  q = Shape(b)  gap = Sub(p, q) }""",
            zero=[0], two=[2], three=3,
        )  # fmt: skip
        self.check_optimized(proto, both_ways(proto, n=5)[0], {"a": normal(4), "b": normal(1), "c": np.array(False)})

    def test_a_condition_on_sizes_is_decided_at_any_depth(self):
        proto = model(
            """(float[n,1] x, bool c) => (float[n] y) { y = If(c) <
            then_branch = t () => (float[n] r) { s = Shape<start=1>(x)  k = Equal(s, one)
                r = If(k) <then_branch = u () => (float[n] v) { v = Squeeze(x, one) },
                           else_branch = w () => (float[n] v) { v = ReduceMax<keepdims=0>(x, one) }> },
            else_branch = e () => (float[n] r) { r = ReduceSum<keepdims=0>(x, one) }> }""",
            one=[1],
        )
        self.assertEqual(all_ops(self.check_optimized(proto, *both_ways(proto))).count("If"), 1)

    def test_an_output_that_becomes_an_outer_value_gets_an_identity(self):
        proto = model(
            """(float[n] x, bool c) => (float[n] y, float[n] z) { y, z = If(c) <
            then_branch = t () => (float[n] r, float[n] s) { a = Neg(x)  r = Neg(a)  s = Cast<to=1>(x) },
            else_branch = e () => (float[n] r, float[n] s) { r = Exp(x)  s = Exp(x) }> }"""
        )
        result = self.check_optimized(proto, *both_ways(proto))
        self.assertEqual(sorted(all_ops(result)), ["Exp", "Identity", "Identity", "Identity", "If"])

    def test_shapes_are_known_after_branches_that_agree(self):
        proto = model(
            """(float[n,4] x, bool c) => (float[?,?] y) { y = If(c) <
            then_branch = t () => (float[?,?] r) { r = Neg(x) },
            else_branch = e () => (float[?,?] r) { r = Concat<axis=1>(x, x) }> }"""
        )
        self.check(proto, *both_ways(proto))
        self.assertEqual(self.shape_of("y"), ["n", '"y:dim1"'])

    def test_the_subgraph_of_another_operator_follows_its_captures(self):
        proto = model(
            """(float[n] x) => (float[?] y) { a = Neg(x)  b = Neg(a)  k = Identity(b)  s = SequenceConstruct(x, x)
            m = SequenceMap(s) <body = f (float[?] item) => (float[?] x2) { x2 = Mul(item, k) }>
            y = ConcatFromSequence<axis=0>(m) }"""
        )
        self.assertEqual(ops(self.check_optimized(proto)), ["SequenceConstruct", "SequenceMap", "ConcatFromSequence"])

    def test_an_operator_of_another_domain_keeps_the_names_of_its_subgraphs_inputs(self):
        proto = model(
            """(float[n] x) => (float[n] y) { a = Identity(x)
            y = local.Search(a) <decoder = d (float[n] x) => (float[n] logits) { logits = Neg(x) }> }""",
            more=LOCAL,
        )
        result = self.send(proto, "optimize")
        self.assertEqual([node.attribute for node in result.graph.node], [proto.graph.node[1].attribute])

    def test_what_fails_in_two_branches_stays_in_them(self):
        for work in (
            "n# = Shape(a)  m# = Shape(b)  d# = Div(n#, m#)  r = Add(d#, k)",
            "g# = Gather(W, far)  r = Add(g#, k)",
        ):
            guarded = [
                f"""y{i} = If(c) <then_branch = t () => (int64[1] r) {{ {work.replace("#", i)} }},
                else_branch = e () => (int64[1] r) {{ r = Neg(k) }}>""".replace("If(c)", f"If(c{i})")
                for i in "01"
            ]
            head = "(float[n] a, float[m] b, int64[1] k, bool c0, bool c1) => (int64[1] y0, int64[1] y1)"
            proto = model(f"{head} {{ {' '.join(guarded)} }}", W=[1, 2, 3], far=[7])
            feeds = {"a": normal(4), "b": normal(0), "k": np.int64([5])}
            self.check_optimized(proto, feeds | {"c0": np.array(False), "c1": np.array(False)})


class Loops(RoundTripCase):
    def loop(self, body, carried="float[?,4]", **weights):
        return model(
            f"""(int64 trips, float[n,4] x, float[m,4] z) => ({carried} y) {{ y = Loop(trips, go, x) <
            body = b (int64 i, bool c, {carried} a) => (bool d, {carried} r) {{ d = Identity(c)  {body} }}> }}""",
            go=np.True_, **weights,
        )  # fmt: skip

    def runs(self, proto, **sizes):
        return [random_feeds(proto, **sizes) | {"trips": np.array(trips)} for trips in (0, 1, 3)]

    def test_work_that_does_not_change_leaves_the_loop(self):
        proto = self.loop("e = Exp(z)  s = ReduceSum(e, zero)  w = Tanh(W)  p = MatMul(a, w)  r = Add(p, s)",
                          W=normal(4, 4), zero=[0])  # fmt: skip
        result = self.check_optimized(proto, *self.runs(proto))
        self.assertEqual(
            (ops(result), body_of(result, "Loop")), (["Exp", "ReduceSum", "Loop"], ["Identity", "MatMul", "Add"])
        )

    def test_work_that_may_fail_or_is_random_stays(self):
        proto = self.loop(
            "g = Gather(z, five)  u = RandomUniformLike<low=1.0, high=1.0>(x)  p = Mul(a, g)  r = Mul(p, u)", five=5
        )
        no_trips = random_feeds(proto, m=1) | {"trips": np.array(0)}
        self.assertEqual(ops(self.check_optimized(proto, no_trips, *self.runs(proto, m=6))), ["Loop"])

    def test_a_carried_value_that_grows_has_no_fixed_size(self):
        proto = self.loop("s = Shape<end=1>(a)  f = Cast<to=1>(s)  p = Mul(z, f)  r = Concat<axis=0>(a, p)")
        self.check_optimized(proto, *self.runs(proto, n=1))
        self.check(proto, self.runs(proto)[2])
        self.assertEqual(self.shape_of("y"), ['"y:dim0"', "4"])

    def test_a_carried_value_that_keeps_its_shape_is_known(self):
        proto = self.loop("s = Shape(a)  t = Tanh(a)  r = Reshape(t, s)")
        self.assertEqual(body_of(self.check_optimized(proto, *self.runs(proto)), "Loop"), ["Identity", "Tanh"])

    def test_a_value_whose_last_bit_matters_in_the_next_iteration_keeps_it(self):
        body = "f = Floor(a)  p = Mul(f, third)  r = Mul(p, three)"
        proto = self.loop(body, third=np.float32(1 / 41), three=np.float32(41))
        self.assertEqual(body_of(self.check_optimized(proto, *self.runs(proto)), "Loop").count("Mul"), 2)

    def test_a_scan_knows_its_slices(self):
        proto = model(
            """(float[4] h, float[4,t] x) => (float[4] last, float[?,4] y) {
            last, y = Scan<num_scan_inputs=1, scan_input_axes=[1],
            body = b (float[4] a, float[4] e) => (float[4] r, float[4] o) {
                s = Shape(e)  u = Reshape(e, s)  w = Sqrt(W)  p = Mul(u, w)  r = Add(a, p)  o = Neg(r) }>(h, x) }""",
            W=normal(4) ** 2,
        )
        self.assertEqual(body_of(self.check_optimized(proto), "Scan"), ["Mul", "Add", "Neg"])
        self.assertEqual(self.shape_of("y"), ["t", "4"])

    def test_what_fails_stays_in_a_loop_that_may_not_run(self):
        for work in ("p = Size(a)  q = Size(b)  d = Div(p, q)", "d = Gather(W, far)"):
            proto = model(
                f"""(float[n] a, float[m] b, int64 trips) => (int64 y) {{ y = Loop(trips, yes, trips) <
                body = g (int64 i, bool c, int64 s) => (bool c2, int64 s2) {{
                    c2 = Identity(c)  {work}  s2 = Add(s, d) }}> }}""",
                W=[1, 2, 3], far=7, yes=np.True_,
            )  # fmt: skip
            self.check_optimized(proto, {"a": normal(4), "b": normal(0), "trips": np.array(0)})

    def test_an_input_of_a_body_is_never_its_output(self):
        text = """(int64 trips) => (int64[?] y) { y = Loop(trips, yes) <
            body = g (int64 i, bool c) => (bool c2, int64 e) { c2 = Identity(c)  e = Cast<to=7>(i) }> }"""
        self.check_optimized(model(text, yes=np.True_), {"trips": np.array(4)})

    def test_what_fails_at_some_sizes_stays_in_a_loop_that_may_not_run(self):
        for work in (
            "p = Shape(a)  q = Shape(b)  n = Sub(q, p)  u = ConstantOfShape(n)  v = Concat<axis=0>(u, a)  t = Exp(v)",
            "t = LayerNormalization(b, b)",
        ):
            proto = model(
                f"""(float[n] a, float[m] b, int64 trips, float z) => (float y) {{ y = Loop(trips, yes, z) <
                body = g (int64 i, bool c, float s) => (bool c2, float s2) {{
                    c2 = Identity(c)  {work}  d = ReduceSum<keepdims=0>(t)  s2 = Add(s, d) }}> }}""",
                yes=np.True_,
            )
            self.check_optimized(proto, {"a": normal(4), "b": normal(0), "trips": np.array(0), "z": np.array(0, "f")})


class Functions(RoundTripCase):
    def with_function(self, calls, function, **weights):
        return model(f"(float[n,8] x) => (float[n,8] y) {{ {calls} }} {HEADER} {function}", more=LOCAL, **weights)

    def test_a_call_that_gains_nothing_stays(self):
        function = "f <slope> (a) => (r) { t = Tanh(a)  r = LeakyRelu<alpha: float = @slope>(t) }"
        proto = self.with_function("p = local.f<slope=0.5>(x)  y = local.f<slope=0.25>(p)", function)
        self.assertEqual(self.check_optimized(proto), proto)
        proto = self.with_function("p = local.f<slope=0.5>(x)  q = Identity(p)  y = local.f(q)", function)
        result = self.check_optimized(proto)
        self.assertEqual((ops(result), result.functions), (["f", "f"], proto.functions))

    def test_a_gain_inside_every_call_is_made_in_place(self):
        function = """f (a) => (r) {
            k = Constant<value_int=3>()  c = CastLike(k, a)  b = Cast<to=1>(a)  m = Mul(b, c)  r = Sin(m) }"""
        result = self.check_optimized(self.with_function("p = local.f(x)  y = local.f(p)", function))
        self.assertEqual(ops(result), ["f", "f"])
        self.assertEqual([node.op_type for node in result.functions[0].node], ["Constant", "Mul", "Sin"])

    def test_a_gain_across_calls_inlines_them(self):
        proto = self.with_function(
            "p = local.f(x, A)  y = local.f(p, B)",
            "f (a, w) => (r) { r = MatMul(a, w) }",
            A=normal(8, 8),
            B=normal(8, 8, seed=1),
        )
        result = self.check_optimized(proto)
        self.assertEqual((ops(result), len(result.functions)), (["MatMul"], 0))

    def test_defaults_overloads_and_left_out_inputs_are_followed(self):
        function = (
            "f <slope: float = 0.5> (x, low) => (y) { t = LeakyRelu<alpha: float = @slope>(x)  y = Clip(t, low) }"
        )
        proto = self.with_function("a = Neg(x)  b = Neg(a)  p = local.f(b)  q = local.f(p)  y = Add(q, q)", function)
        proto.ir_version = 10
        other = proto.functions.add()
        other.CopyFrom(proto.functions[0])
        other.overload = proto.graph.node[3].overload = "other"
        other.node[0].CopyFrom(onnx.helper.make_node("Sin", ["x"], ["t"]))
        self.assertNotIn("Neg", ops(self.check_optimized(proto)))

    def test_functions_that_multiply_their_nodes_are_left_alone(self):
        levels = [f"f{i} (a) => (r) {{ p = local.f{i + 1}(a)  r = local.f{i + 1}(p) }}" for i in range(40)]
        for last in ("r = Sin(a)", "r = local.f0(a)"):
            proto = self.with_function("y = local.f0(x)", f" {HEADER} ".join([*levels, f"f40 (a) => (r) {{ {last} }}"]))
            self.assertEqual(self.send(proto), proto)

    def test_a_second_output_that_nothing_reads(self):
        text = (
            f"(float[2,4] x) => (float[2,4] y) {{ y, u = local.F(x) }} {HEADER} F (p) => (q, r) {{ q, r = Dropout(p) }}"
        )
        self.check_optimized(model(text, more=LOCAL))

    def test_a_function_imports_the_domains_of_the_nodes_that_it_takes_in(self):
        text = f"""(float[3] x) => (float[3] y) {{ y = local.Outer(x) }}
            {HEADER} Inner (a) => (b) {{ t = Neg(a)  u = Neg(t)  v = Relu(u)  b = Exp(v) }}
            <domain: "local", opset_import: ["local" : 1]> Outer (a) => (b) {{ b = local.Inner(a) }}"""
        self.check_optimized(model(text, more=LOCAL))


class Sequences(RoundTripCase):
    def test_items_at_constant_places_need_no_sequence(self):
        cases = {
            "s = SplitToSequence<axis=1>(x, four)  a = SequenceAt(s, zero)  b = SequenceAt(s, back)": ["Split"],
            "s = SplitToSequence<axis=1, keepdims=0>(x)  a = SequenceAt(s, four)  b = SequenceAt(s, back)": ["Gather"]
            * 2,
            "e = SequenceEmpty()  f = SequenceInsert(e, x)  t = Sin(x)  s = SequenceInsert(f, t, zero)  "
            "a = ConcatFromSequence<axis=1>(s)  b = Identity(a)": ["Sin", "Concat"],
        }
        for body, wanted in cases.items():
            for opset in (11, 18):
                with self.subTest(body, opset=opset):
                    shape = "n" if "keepdims" in body else "n,?"
                    proto = model(
                        f"(float[n,8] x) => (float[{shape}] y) {{ {body}  y = Mul(a, b) }}",
                        opset,
                        zero=0,
                        four=4,
                        back=-1,
                    )
                    left = [op for op in ops(self.check_optimized(proto)) if op != "Constant"]
                    self.assertEqual(left, [*wanted, "Mul"])

    def test_an_item_at_a_computed_place_keeps_its_sequence(self):
        proto = model(
            "(float[n,8] x, int64 i) => (float[n,1] y) { s = SplitToSequence<axis=1>(x)  y = SequenceAt(s, i) }"
        )
        self.assertEqual(self.check_optimized(proto, {"x": normal(2, 8), "i": np.array(3)}), proto)

    def test_names_that_are_made_up_for_two_sequences_differ(self):
        text = """(float[4,2] x) => (float[?,2] y, float[?,2] z) { s = SplitToSequence(x, two)
            s_split = SplitToSequence(x, one)  y = SequenceAt(s, one)  z = SequenceAt(s_split, one) }"""
        self.assertNotIn("SequenceAt", ops(self.check_optimized(model(text, one=1, two=2))))


if __name__ == "__main__":
    unittest.main()
