"""Fused operators in ONNX: written where the target has them, read back, and right at empty sizes."""

import unittest

from harness import RoundTripCase, all_ops, model, normal, np, ops, random_feeds

MICROSOFT = ', "com.microsoft" : 1'
LONG = ("like:b=4", "like:s=2000", "like:t=2000")
HEADS = " ".join(f"{x}r = Reshape({x}, split)  {x.upper()} = Transpose<perm=[0,2,1,3]>({x}r)" for x in "qkv")
ATTENTION = f"""(float[b,s,256] q, float[b,t,256] k, float[b,t,256] v MORE) => (float[b,s,256] y) {{ {HEADS}
    T = Transpose<perm=[0,1,3,2]>(K)  p = MatMul(Q, T)  z = Div(p, eight)  MIDDLE
    o = MatMul(w, V)  j = Transpose<perm=[0,2,1,3]>(o)  y = Reshape(j, joined) }}"""
GELU = """(float[n,64] x) => (float[n,64] y) <float root = {1.4142135}, float one = {1}, float half = {0.5}> {
    a = Div(x, root)  e = Erf(a)  g = Add(e, one)  h = Mul(x, half)  y = Mul(h, g) }"""
RMS = """(float[n,64] x) => (float[n,64] y) <float two = {2}, float tiny = {1e-6}, int64[1] last = {-1}> {
    s = Pow(x, two)  m = ReduceMean(s, last)  v = Add(m, tiny)  r = Sqrt(v)  u = Div(x, r)  y = Mul(u, G) }"""
ROTARY = """(float[b,8,s,64] x, float[b,1,s,32] f) => (float[b,8,s,64] y) {
    g = Concat<axis=3>(f, f)  c = Cos(g)  n = Sin(g)  low, high = Split<axis=3, num_outputs=2>(x)  m = Neg(high)
    r = Concat<axis=3>(m, low)  p = Mul(x, c)  q = Mul(r, n)  y = Add(p, q) }"""


def attention(opset, middle="w = Softmax(z)", more="", **weights):
    graph = ATTENTION.replace("MIDDLE", middle).replace("MORE", more)
    return model(graph, opset, 10, split=[0, 0, 4, 64], joined=[0, 0, 256], eight=np.float32(8), **weights)


def at_all_sizes(proto):
    return [random_feeds(proto, **sizes) for sizes in ({"t": 5}, {"b": 0}, {"s": 0}, {"t": 0}, {"n": 0})]


class Writing(RoundTripCase):
    def fused(self, proto, *flags):
        return all_ops(self.check_optimized(proto, *at_all_sizes(proto), flags=flags))

    def test_the_portable_target_writes_what_the_opset_has(self):
        for build, name, since in (
            (attention, "Attention", 23),
            (lambda opset: model(GELU, opset, 10), "Gelu", 20),
            (lambda opset: model(RMS, opset, 10, G=normal(64)), "RMSNormalization", 23),
            (lambda opset: model(ROTARY, opset, 10), "RotaryEmbedding", 23),
        ):
            with self.subTest(name):
                self.assertIn(name, self.fused(build(since)))
                self.assertNotIn(name, self.fused(build(since - 1)))

    def test_onnx_runtime_gets_its_own(self):
        self.assertEqual(self.fused(model(GELU), "onnxruntime"), ["Gelu"])
        self.assertIn("MultiHeadAttention", self.fused(attention(18), "onnxruntime", *LONG))
        self.assertIn("RotaryEmbedding", self.fused(model(ROTARY), "onnxruntime", *LONG[:2]))

    def test_an_epsilon_may_be_a_whole_tensor(self):
        graph = RMS.replace("[n,64]", "[8,64]").replace("float tiny = {1e-6}, ", "")
        proto = model(graph, 23, 10, G=normal(64), tiny=np.full((8, 1), 1e-6, np.float32))
        self.assertEqual(ops(self.check_optimized(proto)), ["RMSNormalization"])

    def test_a_row_that_is_barred_in_full_keeps_its_zeros(self):
        middle = "a = Add(z, mask)  e = Softmax(a)  n = IsNaN(e)  w = Where(n, zero, e)"
        proto = attention(23, middle, ", float[b,1,s,t] mask", zero=np.float32(0))
        feeds = random_feeds(proto)
        feeds["mask"][0, 0, 1] = feeds["mask"][1, 0, 0, 2] = -np.inf
        self.assertIn("Attention", all_ops(self.check_optimized(proto, feeds, flags=LONG)))

    def test_patterns_that_tools_fuse_keep_their_spelling(self):
        for proto in (model(RMS, G=normal(64)), model(GELU), model(ROTARY), attention(18)):
            self.assertEqual(self.send(proto, "optimize"), proto)

    def test_the_root_by_which_tools_know_attention_is_not_folded(self):
        graph = ATTENTION.replace("Reshape(q,", "Reshape(biased,").replace("qr =", "biased = Add(q, B)  qr =")
        graph = graph.replace("p = MatMul(Q, T)  z = Div(p, eight)", "r = Sqrt(c)  u = Mul(Q, r)  p = MatMul(u, T)")
        graph = graph.replace("MIDDLE", "z = Add(p, mask)  w = Softmax(z)").replace("MORE", ", float[b,1,s,t] mask")
        proto = model(graph, split=[0, 0, 4, 64], joined=[0, 0, 256], c=np.float32([0.125]), B=normal(256))
        self.assertIn("Sqrt", ops(self.check_optimized(proto)))
        self.assertNotIn("Sqrt", all_ops(self.check_optimized(proto, flags=["onnxruntime"])))

    def test_nans_that_become_another_number_are_not_taken_for_zeros(self):
        middle = "a = Add(z, mask)  e = Softmax(a)  n = IsNaN(e)  w = Where(n, even, e)"
        proto = attention(23, middle, ", float[b,1,s,t] mask", even=np.float32(0.25))
        feeds = random_feeds(proto)
        feeds["mask"][0, 0, 1] = -np.inf
        self.check_optimized(proto, feeds, flags=LONG)

    def test_a_fill_replaces_an_earlier_mask(self):
        lowest = np.finfo(np.float32).min
        for first in ("a = Add(z, pad)", "k0 = Less(pad, zero)  a = Where(k0, low, z)"):
            middle = f"{first}  f = Where(causal, a, low)  w = Softmax(f)"
            proto = attention(23, middle, ", float[b,1,1,t] pad, bool[s,t] causal", low=lowest, zero=np.float32(0))
            feeds = random_feeds(proto) | {"causal": np.tri(3, dtype=bool), "pad": np.zeros((3, 1, 1, 3), "f")}
            feeds["pad"][..., :2] = lowest
            self.assertIn("Attention", all_ops(self.check_optimized(proto, feeds, flags=LONG)))

    def test_other_tests_for_barred_rows_are_kept(self):
        for test in ("n = Equal(e, e)  w = Where(n, e, zero)", "n = IsInf(a)  w = Where(n, zero, e)"):
            proto = attention(
                23, f"a = Add(z, mask)  e = Softmax(a)  {test}", ", float[b,1,s,t] mask", zero=np.float32(0)
            )
            feeds = random_feeds(proto)
            feeds["mask"][0, 0, 1] = -np.inf
            self.check_optimized(proto, feeds, flags=LONG)

    def test_a_layer_norm_of_two_passes_stays_one(self):
        graph = """(float[n,256] x) => (float[n,256] y) <float tiny = {1e-5}, int64[1] last = {-1}> {
            m = ReduceMean(x, last)  d = Sub(x, m)  s = Mul(d, d)  v = ReduceMean(s, last)  e = Add(v, tiny)
            r = Sqrt(e)  q = Div(d, r)  y = Mul(q, G) }"""
        feeds = {"x": 1024 + np.tile(np.float32([1, -1]), (3, 128)) / 4}
        for flags in ([], ["onnxruntime"]):
            result = self.check_optimized(model(graph, G=normal(256)), feeds, flags=flags)
            self.assertIn("InstanceNormalization", all_ops(result))
        for square in ("Mul(d, d)", "Pow(d, two)"):
            for flags in ([], ["onnxruntime"]):
                whole = graph.replace("Mul(d, d)", square).replace("y = Mul(q, G)", "k = Mul(q, G)  y = Add(k, B)")
                result = self.check_optimized(
                    model(whole, G=normal(256), B=normal(256, seed=1), two=np.float32(2)), feeds, flags=flags
                )
                self.assertNotIn("LayerNormalization", all_ops(result))
                self.assertEqual("Pow" in all_ops(result), "Pow" in square)

    def test_keys_and_values_of_two_widths(self):
        graph = """(float[1,1,64] q, float[1,4,512,16] K, float[1,4,512,8] V) => (float[1,1,32] y) {
            r = Reshape(q, split)  Q = Transpose<perm=[0,2,1,3]>(r)  T = Transpose<perm=[0,1,3,2]>(K)  p = MatMul(Q, T)
            w = Softmax(p)  o = MatMul(w, V)  j = Transpose<perm=[0,2,1,3]>(o)  y = Reshape(j, joined) }"""
        self.check_optimized(model(graph, split=[1, 1, 4, 16], joined=[1, 1, 32]), flags=["onnxruntime"])


class Reading(RoundTripCase):
    def test_fused_operators_mean_what_the_run_time_computes(self):
        flat, split = "float[2,3,16] q, float[2,5,16] k, float[2,5,16] v", "float[2,2,5,8] k, float[2,2,5,8] v"
        tables = "float[2,2,3,8] q, float[6,4] c, float[6,4] s"
        for inputs, node in (
            (flat, "Attention<q_num_heads=2, kv_num_heads=2, scale=0.3>(q, k, v)"),
            (f"float[2,4,3,8] q, {split}, float[2,1,3,5] m", "Attention(q, k, v, m)"),
            (flat, "com.microsoft.MultiHeadAttention<num_heads=4>(q, k, v)"),
            (
                f"float[2,3,16] q, {split}, float[1,2,3,5] m",
                "com.microsoft.MultiHeadAttention<num_heads=2>(q, k, v, , , m)",
            ),
            ("float[2,3,16] q, float[2,3,4] c, float[2,3,4] s", "RotaryEmbedding<num_heads=2, interleaved=1>(q, c, s)"),
            (tables, "RotaryEmbedding(q, c, s, at)"),
            (tables, "com.microsoft.RotaryEmbedding(q, at, c, s)"),
            ("float[9] q", "com.microsoft.Gelu(q)"),
            ("float[9] q", "com.microsoft.FastGelu(q)"),
        ):
            with self.subTest(node):
                rank = ",".join("?" * (inputs.split("]")[0].count(",") + 1))
                places = {"at": [[0, 5, 2], [1, 1, 3]]} if "at" in node.split("(")[1] else {}
                proto = model(f"({inputs}) => (float[{rank}] y) {{ y = {node} }}", 23, 10, MICROSOFT, **places)
                self.check(proto)
                self.check_interpreter(proto, random_feeds(proto))


if __name__ == "__main__":
    unittest.main()
