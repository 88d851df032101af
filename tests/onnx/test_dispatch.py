"""`--dispatch`: two forms under an `If` on the sizes."""

import unittest

from harness import RoundTripCase, all_ops, model, normal, ops, random_feeds

ADAPTER = """(float[n,256] x, float[256,r] A, float[r,256] B) => (float[n,256] y) {
    d = MatMul(A, B)  w = Add(W, d)  y = MatMul(x, w) }"""
LATENT = """(float[b,8,s,32] q, float[b,t,64] c) => (float[b,8,s,32] y) {
    a = MatMul(c, K)  h = Reshape(a, heads)  k = Transpose<perm=[0,2,3,1]>(h)
    e = MatMul(c, V)  g = Reshape(e, heads)  v = Transpose<perm=[0,2,1,3]>(g)
    z = MatMul(q, k)  w = Softmax(z)  y = MatMul(w, v) }"""


class Dispatch(RoundTripCase):
    def dispatched(self, proto, *sizes):
        self.assertNotIn("If", ops(self.send(proto, "optimize")))
        result = self.check_optimized(proto, *(random_feeds(proto, **one) for one in sizes), flags=["dispatch"])
        self.assertIn("If", ops(result))
        self.assertNotIn("MatMul", ops(result))
        self.assertLess(result.ByteSize(), 1.1 * proto.ByteSize())
        return result

    def test_an_adapter_has_both_orders_and_one_weight(self):
        proto = model(ADAPTER, W=normal(256, 256))
        result = self.dispatched(proto, {"n": 1, "r": 4}, {"n": 900, "r": 200}, {"n": 0}, {"r": 0})
        self.assertEqual(sum(op in ("MatMul", "Gemm") for op in all_ops(result)), 5)

    def test_latent_attention_absorbs_its_projections_while_decoding(self):
        proto = model(LATENT, K=normal(64, 256) / 8, V=normal(64, 256, seed=1) / 8, heads=[0, 0, 8, 32])
        self.dispatched(proto, {"s": 1, "t": 200}, {"s": 200, "t": 200}, {"b": 0}, {"s": 0})

    def test_a_saving_too_small_for_a_conditional_is_left(self):
        proto = model(
            "(float[n,4] x, float[4,3] A, float[3,4] B) => (float[n,4] y) { d = MatMul(A, B)  y = MatMul(x, d) }"
        )
        self.assertEqual(self.send(proto, "optimize", "dispatch"), proto)

    def test_an_old_opset_is_refused(self):
        (source := self.folder / "old.onnx").write_bytes(model(ADAPTER, 10, W=normal(256, 256)).SerializeToString())
        self.assertIn("opset 11", self.ask("optimize", source, self.folder / "out.onnx", "dispatch")["error"])


if __name__ == "__main__":
    unittest.main()
