"""Patterns from real networks that have a much cheaper form, at realistic sizes."""

from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import numpy_helper, parser

Weights = dict[str, tuple[int, ...] | list[int] | int]
"""A tuple is the shape of a random tensor; a list or a number is an integer constant."""


@dataclass(frozen=True)
class Pattern:
    graph: str
    """In ONNX's text syntax."""
    weights: Weights = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    """The named sizes at which it is measured."""

    def model(self) -> onnx.ModelProto:
        model = parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]>\nmain {self.graph}')
        normal = np.random.default_rng(0).standard_normal
        for name, value in self.weights.items():
            is_random = isinstance(value, tuple)
            array = normal(value, np.float32) / 32 if is_random else np.array(value, np.int64)
            model.graph.initializer.append(numpy_helper.from_array(array, name))
        return model


PATTERNS = {
    "runtime_lora": Pattern(
        """(float[tokens,2048] x, float[2048,16] A, float[16,2048] B) => (float[tokens,2048] y) {
        delta = MatMul(A, B)\n merged = Add(W, delta)\n y = MatMul(x, merged) }""",
        {"W": (2048, 2048)},
        {"tokens": 8},
    ),
    "stored_lora": Pattern(
        """(float[tokens,1024] x) => (float[tokens,1024] y) {
        base = MatMul(x, W)\n down = MatMul(x, A)\n up = MatMul(down, B)\n y = Add(base, up) }""",
        {"W": (1024, 1024), "A": (1024, 128), "B": (128, 1024)},
        {"tokens": 256},
    ),
    "two_linear": Pattern(
        """(float[batch,seq,768] x) => (float[batch,seq,768] y) {
        p = MatMul(x, W)\n h = Add(p, b)\n q = MatMul(h, V)\n y = Add(q, c) }""",
        {"W": (768, 768), "b": (768,), "V": (768, 768), "c": (768,)},
        {"batch": 2, "seq": 128},
    ),
    "linear_attention": Pattern(
        """(float[batch,8,seq,64] q, float[batch,8,seq,64] k, float[batch,8,seq,64] v) => (float[batch,8,seq,64] y) {
        t = Transpose<perm=[0,1,3,2]>(k)\n scores = MatMul(q, t)\n y = MatMul(scores, v) }""",
        sizes={"batch": 1, "seq": 1024},
    ),
    "latent_attention": Pattern(
        """(float[batch,16,1,64] q, float[batch,past,256] cache) => (float[batch,16,1,64] y) {
        pk = MatMul(cache, K)\n hk = Reshape(pk, heads)\n k = Transpose<perm=[0,2,3,1]>(hk)
        pv = MatMul(cache, V)\n hv = Reshape(pv, heads)\n v = Transpose<perm=[0,2,1,3]>(hv)
        scores = MatMul(q, k)\n weights = Softmax(scores)\n y = MatMul(weights, v) }""",
        {"K": (256, 1024), "V": (256, 1024), "heads": [0, 0, 16, 64]},
        {"batch": 1, "past": 1024},
    ),
    "graph_convolution": Pattern(
        "(float[n,n] edges, float[n,512] x) => (float[n,16] y) { near = MatMul(edges, x)\n y = MatMul(near, W) }",
        {"W": (512, 16)},
        {"n": 1024},
    ),
    "mean_pool": Pattern(
        """(float[batch,seq,768] x) => (float[batch,768] y) {
        p = MatMul(x, W)\n h = Add(p, b)\n y = ReduceMean<keepdims=0>(h, axis) }""",
        {"W": (768, 768), "b": (768,), "axis": [1]},
        {"batch": 4, "seq": 128},
    ),
    "last_token": Pattern(
        """(float[batch,seq,768] x) => (float[batch,8000] y) {
        h = LayerNormalization(x, gain)\n logits = MatMul(h, W)\n y = Gather<axis=1>(logits, last) }""",
        {"gain": (768,), "W": (768, 8000), "last": -1},
        {"batch": 1, "seq": 128},
    ),
    "pool_after_conv": Pattern(
        """(float[batch,256,56,56] x) => (float[batch,128,28,28] y) {
        c = Conv(x, K)\n y = AveragePool<kernel_shape=[2,2], strides=[2,2]>(c) }""",
        {"K": (128, 256, 1, 1)},
        {"batch": 4},
    ),
}
