"""The graphs of `bench.kernels`, each for ONNX Runtime and Tautomer, and for TVM."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import onnx
from tvm import te, topi


@dataclass(frozen=True)
class Graph:
    inputs: dict[str, list[int]]
    outputs: dict[str, list[int]]
    nodes: str
    for_tvm: Callable[..., Sequence[Any]]
    """From placeholders to the outputs."""

    def model(self) -> onnx.ModelProto:
        ports = [
            ", ".join(f"float{shape} {name}" for name, shape in side.items()) for side in (self.inputs, self.outputs)
        ]
        constants = """int64[1] last = {-1}, int64[1] zero = {0}, int64[1] one = {1}, int64[1] half = {32},
            int64[1] whole = {64}, float eps = {1e-5}, float two = {2}"""
        header = '<ir_version: 8, opset_import: ["" : 18]>'
        return onnx.parser.parse_model(f"{header} g ({ports[0]}) => ({ports[1]}) <{constants}> {{ {self.nodes} }}")


def normalized(x: Any) -> Any:
    length = float(x.shape[-1].value)
    centered = x - topi.sum(x, -1, keepdims=True) / length
    return centered / topi.sqrt(topi.sum(centered * centered, -1, keepdims=True) / length + 1e-5)


def snake(x: Any, gain: Any, bias: Any, rate: Any, inverse: Any) -> Sequence[Any]:
    u = normalized(x) * gain + bias
    wave = topi.sin(u * rate)
    return [u + wave * wave * inverse]


def rotary(x: Any, c: Any, s: Any) -> Sequence[Any]:
    turned = te.compute(x.shape, lambda b, h, t, i: te.if_then_else(i < 32, -x[b, h, t, i + 32], x[b, h, t, i - 32]))
    return [x * c + turned * s]


def cell(f: Any, i: Any, g: Any, o: Any, c: Any) -> Sequence[Any]:
    state = topi.sigmoid(f) * c + topi.sigmoid(i) * topi.tanh(g)
    return [topi.sigmoid(o) * topi.tanh(state), state]


def nearest(a: Any, b: Any) -> Sequence[Any]:
    difference = topi.expand_dims(a, 1) - topi.expand_dims(b, 0)
    return [topi.min(topi.sum(difference * difference, 2), 1)]


GRAPHS = {
    "softmax": Graph({"x": [512, 1024]}, {"y": [512, 1024]}, "y = Softmax(x)", lambda x: [topi.nn.softmax(x)]),
    "layer_norm": Graph(
        {"x": [512, 768], "gain": [768], "bias": [768]},
        {"y": [512, 768]},
        "y = LayerNormalization(x, gain, bias)",
        lambda x, gain, bias: [normalized(x) * gain + bias],
    ),
    "norm_and_snake": Graph(
        {"x": [1, 128, 2761]} | {name: [128, 1] for name in ("gain", "bias", "rate", "inverse")},
        {"y": [1, 128, 2761]},
        """m = ReduceMean(x, last)  d = Sub(x, m)  q = Mul(d, d)  v = ReduceMean(q, last)  e = Add(v, eps)  r = Sqrt(e)
        n = Div(d, r)  g = Mul(n, gain)  u = Add(g, bias)  a = Mul(u, rate)  s = Sin(a)  p = Pow(s, two)
        w = Mul(p, inverse)  y = Add(u, w)""",
        snake,
    ),
    "rotary": Graph(
        {"x": [1, 9, 512, 64], "c": [512, 64], "s": [512, 64]},
        {"y": [1, 9, 512, 64]},
        """lo = Slice(x, zero, half, last)  hi = Slice(x, half, whole, last)  m = Neg(hi)  r = Concat<axis=-1>(m, lo)
        p = Mul(x, c)  q = Mul(r, s)  y = Add(p, q)""",
        rotary,
    ),
    "recurrent_cell": Graph(
        {name: [256, 512] for name in "figoc"},
        {"h": [256, 512], "n": [256, 512]},
        """fs = Sigmoid(f)  is = Sigmoid(i)  gt = Tanh(g)  os = Sigmoid(o)  k = Mul(fs, c)  w = Mul(is, gt)
        n = Add(k, w)  t = Tanh(n)  h = Mul(os, t)""",
        cell,
    ),
    "nearest_point": Graph(
        {"a": [1000, 3], "b": [1000, 3]},
        {"y": [1000]},
        """p = Unsqueeze(a, one)  q = Unsqueeze(b, zero)  d = Sub(p, q)  s = Mul(d, d)
        r = ReduceSum<keepdims=0>(s, last)  y = ReduceMin<keepdims=0>(r, one)""",
        nearest,
    ),
    "product": Graph(
        {"a": [1024, 1024], "b": [1024, 1024]},
        {"y": [1024, 1024]},
        "y = MatMul(a, b)",
        lambda a, b: [topi.matmul(a, b)],
    ),
    "convolution": Graph(
        {"x": [1, 64, 56, 56], "w": [64, 64, 3, 3]},
        {"y": [1, 64, 56, 56]},
        "y = Conv<pads=[1,1,1,1]>(x, w)",
        lambda x, w: [topi.nn.conv2d_nchw(x, w, 1, 1, 1)],
    ),
}
