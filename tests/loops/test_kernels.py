"""`optimize --kernels`, with ONNX Runtime as the judge."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import numpy as np
    import onnx
    import onnxruntime as ort
except ImportError:
    sys.exit(77)

# A kernel is ten times as fast as these nodes, so the choice does not hang on the machine's load.
SPREAD = """p = Unsqueeze(a, one)  q = Unsqueeze(b, zero)  d = Sub(p, q)  s = Mul(d, d)
    r = ReduceSum<keepdims=0>(s, two)  y = ReduceMin<keepdims=0>(r, one)"""
NEAREST = f"(float[m,3] a, float[n,3] b) => (float[m] y) {{ {SPREAD} }}"


def normal(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype(np.float32)


class Kernels(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def save(self, graph):
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]> g {graph}')
        for value, name in enumerate(("zero", "one", "two")):
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.int64([value]), name))
        onnx.save(model, self.folder / "in.onnx")

    def optimize(self, *flags, source="in.onnx", target="onnxruntime", status=0, **variables):
        command = [os.environ["TAUTOMER"], "optimize", source, "-o", "out.onnx", "--target", target]
        command += ["--kernels", "k.so", "--report", "r.json", *flags]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, env=os.environ | variables)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else json.loads((self.folder / "r.json").read_text())

    def session(self, name, threads=1):
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.register_custom_ops_library(str(self.folder / "k.so"))
        return ort.InferenceSession(str(self.folder / name), options, providers=["CPUExecutionProvider"])

    def check(self, *feeds):
        for threads in (1, 3):
            before, after = self.session("in.onnx"), self.session("out.onnx", threads)
            for given in feeds:
                np.testing.assert_allclose(after.run(None, given)[0], before.run(None, given)[0], rtol=1e-5, atol=1e-6)

    def test_a_kernel_is_right_at_every_size_and_the_run_repeats(self):
        self.save(NEAREST)
        (kernel,) = self.optimize()["kernels"]
        self.assertGreaterEqual(set(kernel["nodes"]), set("dsry"))
        onnx.checker.check_model(self.folder / "out.onnx")
        self.check(*({"a": normal(m, 3), "b": normal(n, 3)} for m, n in [(1001, 700), (1, 1), (9, 17), (0, 4)]))
        first = {path: path.read_bytes() for path in self.folder.iterdir()}
        self.optimize()
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, first)
        self.assertIn("has generated kernels already", self.optimize(source="out.onnx", status=2))

    def test_sizes_that_depend_on_data(self):
        nodes = f"a = Compress<axis=0>(c, keep) {SPREAD} z = Neg(y)"
        self.save(f"(float[k,3] c, bool[k] keep, float[n,3] b) => (float[?] z) {{ {nodes} }}")
        self.assertEqual(len(self.optimize()["kernels"]), 1)
        self.check({"c": normal(50, 3), "keep": normal(50) > 0, "b": normal(7, 3)})

    def test_a_residual_stream_is_not_added_up_again_in_each_block(self):
        block = """s{0} = Sin(r{0})  p{0} = Mul(s{0}, s{0})  q{0} = Add(p{0}, r{0})
            m{0} = MatMul(q{0}, w)  r{1} = Add(r{0}, m{0})"""
        blocks = "  ".join(block.format(at, at + 1) for at in range(4))
        self.save(f"(float[n,8] r0, float[8,8] w) => (float[n,8] r4) {{ {blocks} }}")
        self.assertNotEqual(self.optimize("--assume", "n=8192")["kernels"], [])
        self.assertLessEqual(max(len(node.input) for node in onnx.load(self.folder / "out.onnx").graph.node), 2)
        self.check({"r0": normal(5, 8) / 8, "w": normal(8, 8) / 8})

    def test_what_decides_a_rounding_gets_no_kernel(self):
        self.save(f"(float[m,3] a, float[n,3] b) => (float[m] z) {{ {SPREAD} z = Floor(y) }}")
        self.assertEqual(self.optimize()["kernels"], [])
        self.check({"a": normal(5, 3), "b": normal(7, 3)})

    def test_a_processor_without_the_instructions_is_refused(self):
        self.save(NEAREST)
        lacking = "cc -D__builtin_cpu_supports(feature)=0"
        self.optimize("--instructions", "baseline", CC=lacking)
        self.check({"a": normal(5, 3), "b": normal(7, 3)})
        if " avx2 " in Path("/proc/cpuinfo").read_text():
            self.setUp()
            self.save(NEAREST)
            self.optimize(CC=lacking)
            self.assertRaisesRegex(Exception, "this processor lacks avx2", self.session, "out.onnx")

    def test_refusals(self):
        self.save(NEAREST)
        self.assertIn("needs --target onnxruntime", self.optimize(target="portable", status=2))
        self.assertIn("--numerics exact", self.optimize("--numerics", "exact", status=2))
        self.assertIn("needs a C compiler", self.optimize(status=2, CC="/no/such/compiler"))
        self.assertEqual([path.name for path in self.folder.iterdir()], ["in.onnx"])

    def test_a_running_sum_gets_no_kernel(self):
        self.save("(float[1,24000] x) => (float[1,24000] y) { a = Abs(x)  c = CumSum(a, one)  y = Neg(c) }")
        self.assertEqual(self.optimize()["kernels"], [])


if __name__ == "__main__":
    unittest.main()
