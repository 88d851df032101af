"""What the tests of the package share. Importing it skips a test whose packages are missing."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import numpy as np
    import onnx
    import onnxruntime
except ImportError:
    sys.exit(77)

ROOT = Path(__file__).resolve().parents[2]

CHAIN = "(float[n,16] q, float[16,n] k, float[n,16] v) => (float[n,16] y) { s = MatMul(q, k)  y = MatMul(s, v) }"
LAYERS = "(float[n,32] x) => (float[n,32] y) { h = MatMul(x, U)  y = MatMul(h, V) }"
GATED = """(float[n,32] x, float[2] gate) => (float[n,32] y) <int64 first = {0}, int64 second = {1}> {
    g = Gather(gate, first)  h = Gather(gate, second)  a = MatMul(x, U)  p = Tanh(a)  b = MatMul(x, V)  q = Tanh(b)
    s = Mul(p, g)  t = Mul(q, h)  y = Add(s, t) }"""


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def parse(graph, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]> g {graph}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in weights.items())
    return model


def weighted(graph):
    return parse(graph, U=normal(32, 32, seed=1), V=normal(32, 32, seed=2))


def operators(model):
    return [node.op_type for node in model.graph.node]


def evaluate(model, **inputs):
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, providers=["CPUExecutionProvider"]).run(None, inputs)[0]


def command(*arguments):
    return subprocess.run([os.environ["TAUTOMER"], *map(str, arguments)], capture_output=True, text=True)


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
