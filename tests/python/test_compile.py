"""`compile`, and kernels from Python."""

import unittest
from concurrent.futures import ThreadPoolExecutor

from models import CHAIN, Case, command, normal, np, onnx, operators, parse

import tautomer

DISTANCES = """(float[m,1,3] a, float[1,n,3] b) => (float[m,n] y) <int64[1] last = {2}> {
    d = Sub(a, b)  s = Mul(d, d)  y = ReduceSum<keepdims=0>(s, last) }"""


class Compile(Case):
    def test_a_compiled_graph_takes_arrays_of_any_size_and_layout(self):
        graph = tautomer.compile(parse(CHAIN), time_limit=0, records=self.folder / "records.json")

        def check(n):
            q, k, v = normal(n, 16), normal(n, 16, seed=1).T, normal(n, 32, seed=2)[:, ::2]
            y = graph(q, v=v, k=k)["y"]
            np.testing.assert_allclose(y, q @ k @ v, atol=1e-3)
            y += 1

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(check, (0, 1, 70, 301)))
        self.assertIn("as recorded", repr(tautomer.compile(parse(CHAIN), records=self.folder / "records.json")))
        q = normal(16, 16)
        self.assertRaisesRegex(tautomer.Error, "each of these inputs once", graph, q, q, q=q)
        self.assertRaisesRegex(tautomer.Error, "'v'", graph, q, q, q[:3])
        self.assertRaisesRegex(tautomer.Error, "f64", graph, q, q, q.astype(float))

    def test_bad_options(self):
        self.assertRaisesRegex(tautomer.Error, "none of cpu", tautomer.compile, parse(CHAIN), device="tpu")
        self.assertRaisesRegex(tautomer.Error, "no size 'm'", tautomer.compile, parse(CHAIN), assume={"m": 1})

    def test_kernels_are_checked_and_compared(self):
        model, library = parse(DISTANCES), self.folder / "kernels.so"
        fused, _ = tautomer.optimize(model, target="onnxruntime", kernels=library, check=True)
        self.assertTrue(operators(fused)[0].startswith("Kernel_"))
        self.assertTrue(tautomer.compare(model, fused, kernels=library, sizes={"m": 5, "n": 11}))
        source, result = self.folder / "in.onnx", self.folder / "out.onnx"
        onnx.save(model, source)
        done = command("optimize", source, "-o", result, "--target=onnxruntime", "--kernels", library, "--check")
        self.assertIn("It agrees", done.stdout)
        self.assertEqual(command("compare", source, result, "--kernels", library, "--sizes", "m=2").returncode, 0)


if __name__ == "__main__":
    unittest.main()
