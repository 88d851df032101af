"""Models of one node, at seeded sizes, that together reach every kernel of a profile."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ._tensors import Array

Shape = Sequence[int]
Operand = Shape | Array | None
"""The shape of an `f32` input, a constant, or one that is left out."""

_MOST_FLOPS = 6e8
_MOST_ELEMENTS = 4e6


@dataclass
class Case:
    op: str
    operands: Sequence[Operand]
    attributes: dict[str, Any] = field(default_factory=dict)

    def inputs(self) -> dict[str, Array]:
        """Ordinary numbers, at which no function is slow or undefined."""
        shapes = {f"x{i}": shape for i, shape in enumerate(self.operands) if isinstance(shape, Sequence)}
        row = np.linspace(0.1, 2, 997, dtype=np.float32)
        return {name: np.resize(row, shape) for name, shape in shapes.items()}

    def model(self) -> bytes:
        names = ["" if operand is None else f"x{i}" for i, operand in enumerate(self.operands)]
        domain, _, op = self.op.rpartition(".")
        graph = helper.make_graph([helper.make_node(op, names, ["y"], domain=domain, **self.attributes)], op, [], [])
        for name, operand in zip(names, self.operands, strict=True):
            if isinstance(operand, np.ndarray):
                graph.initializer.append(numpy_helper.from_array(operand, name))
            elif operand is not None:
                graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, operand))
        graph.output.add(name="y")
        return serialized(graph)


def serialized(graph: onnx.GraphProto) -> bytes:
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    data: bytes = helper.make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString()
    return data


def _weight(*shape: int) -> Array:
    return np.full(shape, 0.01, np.float32)


def _ints(*values: int) -> Array:
    return np.array(values, np.int64)


class _Cases:
    def __init__(self) -> None:
        self._random = random.Random(0)
        self.pick = self._random.choice

    def between(self, low: float, high: float) -> int:
        return round(math.exp(self._random.uniform(math.log(low), math.log(high))))

    def rows(self, most: float = 2e6) -> list[int]:
        """A matrix whose rows may be very short or very long. Some are tiny, and show the time of setting up."""
        if self._random.random() < 0.2:
            return [self.between(2, 16), self.pick([4, 16])]
        columns = self.pick([2, 4, 16, 64, 256, 1024, 4096])
        return [max(self.between(most / 100, most) // columns, 2), columns]

    def moves(self) -> Iterator[Case]:
        m, n = self.rows()
        yield Case("Slice", [[m, 2 * n], _ints(0), _ints(n), _ints(1)])
        yield Case("Concat", [[m, n], [m, n]], {"axis": 1})
        yield Case("Pad", [[m, n], _ints(0, 1, 0, 1)])
        yield self.pick([Case("Expand", [[m, 1, n], _ints(m, 3, n)]), Case("Expand", [[m, 1], _ints(m, n)])])
        yield Case("Tile", [[m, n], _ints(1, 3)])
        yield Case("Gather", [[m, n], np.arange(m, dtype=np.int64) * 7 % m])
        yield Case("Transpose", [[m // 8 + 2, 8, n]], {"perm": [1, 0, 2]})
        yield Case("Transpose", [[m, n]], {"perm": [1, 0]})
        yield Case("Transpose", [[m // 8 + 2, 8, n]], {"perm": [2, 1, 0]})

    def maps(self) -> Iterator[Case]:
        m, n = self.rows()
        for other in ([m, n], [n], [m, 1], []):
            yield Case(self.pick(["Add", "Mul", "Sub", "Div"]), [[m, n], other])
        yield Case(self.pick(["Relu", "Neg", "LeakyRelu"]), [[m, n]])
        shape = self.rows(6e5)
        for op in ("Exp", "Log", "Sqrt", "Sigmoid", "Tanh", "Erf", "Gelu", "Sin", "Cos", "Softplus", "Elu", "IsNaN"):
            yield Case(op, [shape])
        yield Case("Pow", [shape, np.array(2, np.float32)])
        yield Case("Pow", [shape, np.array(2.5, np.float32)])
        yield Case("Cast", [shape], {"to": self.pick([onnx.TensorProto.DOUBLE, onnx.TensorProto.INT64])})
        yield Case("Where", [np.resize([True] * 50 + [False] * 14, self.pick([shape, shape[1:]])), shape, []])
        yield self.pick([Case("Floor", [shape]), Case("Softsign", [shape]), Case("Trilu", [shape])])

    def folds(self) -> Iterator[Case]:
        m, n = self.rows()
        depth = self.pick([1, 4, 16, 64])
        cube = [m // depth + 2, depth, n]
        between, strided = self.pick([cube, [n, m, 1]]), [1, 2 * depth, m * n // (2 * depth) + 2]
        for shape, axes in (([m, n], [1]), ([m, n], [0]), (between, [1]), (strided, [1]), (cube, [0, 2])):
            for op in (self.pick(["ReduceSum", "ReduceMean"]), "ReduceMax"):
                yield Case(op, [shape, _ints(*axes)])
        yield Case("Softmax", [[m, n]], {"axis": self.pick([1, 1, 0])})
        yield Case("LayerNormalization", [[m, n], _weight(n), _weight(n)])
        yield Case("RMSNormalization", [[m, n], _weight(n)])
        image = [m // 16 + 1, 16, n]
        yield Case("InstanceNormalization", [image, _weight(16), _weight(16)])
        yield Case("BatchNormalization", [image, *[_weight(16)] * 4])
        for sides in ([self.between(200, 4000)], [self.between(14, 80)] * 2):
            for channels in (12, 64):
                window = {"kernel_shape": [self.pick([2, 3, 5])] * len(sides), "strides": [2] * len(sides)}
                yield Case(self.pick(["AveragePool", "MaxPool"]), [[1, channels, *sides]], window)

    def products(self) -> Iterator[Case]:
        for _ in range(3):
            m, k, n = self.between(1, 2000), self.between(4, 3000), self.between(4, 3000)
            if 2 * m * k * n < _MOST_FLOPS and max(m * k, k * n, m * n) < _MOST_ELEMENTS:
                yield Case("MatMul", [[m, k], _weight(k, n)])
        m, k, n = (self.between(1, 8) + extra for extra in (0, 1, 1))
        rights: list[Operand] = [[k, n], _weight(k, n)]
        yield Case("MatMul", [[m, k], self.pick(rights)])
        yield Case("MatMul", [[self.between(4, 1000), k := self.between(4, 300)], [k]])
        for m in (1, self.between(2, 16), self.between(2, 1000), self.between(2, 1000)):
            batch, k, n = self.between(1, 300), self.between(4, 1000), self.between(4, 1000)
            if 2 * batch * m * k * n < _MOST_FLOPS and batch * max(m * k, k * n, m * n) < _MOST_ELEMENTS:
                yield Case("MatMul", [[batch, m, k], [batch, k, n]])
                if m > 16:
                    yield Case("Einsum", [[m, batch, k], [n, batch, k]], {"equation": "ibk,jbk->bij"})

    def networks(self) -> Iterator[Case]:
        """Einsums of several operands, in which each index occurs two or three times."""
        terms = [""] * self.between(3, 8)
        sizes = {letter: self.between(2, 12) for letter in "abcdefgh"[: self.between(5, 8)]}
        for letter in sizes:
            for position in self._random.sample(range(len(terms)), self.pick([2, 2, 3])):
                terms[position] += letter
        terms = ["".join(self._random.sample(term, len(term))) for term in terms if term]
        if math.prod(sizes.values()) < _MOST_ELEMENTS:
            shapes = [[sizes[letter] for letter in term] for term in terms]
            yield Case("Einsum", shapes, {"equation": ",".join(terms) + "->a"})

    def convolutions(self) -> Iterator[Case]:
        """Each 1-D layer comes as a 2-D one too, since a choice between the two needs their difference above all."""
        for is_row in (True, False):
            for kind in ("dense", "dense", "dense", "pointwise", "thin", "depthwise"):
                channels = self.pick([1, 3] if kind == "thin" else [16, 32, 64, 128, 192, 256, 512])
                filters = channels if kind == "depthwise" else self.pick([4, 32, 64, 128, 256, 512])
                groups = channels if kind == "depthwise" else 1
                width = 1 if kind == "pointwise" else self.pick([3, 5, 7, 11] if is_row else [3, 3, 5])
                dilation = self.pick([1, 1, 3]) if is_row else 1
                side = self.between(8, 20000) if is_row else self.between(7, 112)
                rows = [([side], [width]), ([1, side], [1, width])]
                for sides, window in rows if is_row else [([side, side], [width, width])]:
                    elements = math.prod(sides) * max(channels, filters)
                    flops = 2 * math.prod([*sides, *window, filters, channels // groups])
                    if flops < 3 * _MOST_FLOPS and elements < _MOST_ELEMENTS:
                        pads = [x // 2 * dilation for x in window] * 2
                        attributes = {"group": groups, "pads": pads, "dilations": [dilation] * len(sides)}
                        weights = _weight(filters, channels // groups, *window)
                        yield Case("Conv", [[1, channels, *sides], weights, _weight(filters)], attributes)
        for rank in (1, 2):
            channels, stride = self.pick([32, 64, 128, 256]), self.pick([2, 4, 8] if rank == 1 else [2])
            sides = [self.between(30, 2000)] if rank == 1 else [self.between(8, 48)] * 2
            kernel = _weight(channels, self.pick([16, 32, 64]), *[self.pick([1, 2]) * stride] * rank)
            yield Case("ConvTranspose", [[1, channels, *sides], kernel], {"strides": [stride] * rank})

    def transformers(self) -> Iterator[Case]:
        heads, width, keys = self.pick([4, 8]), self.pick([32, 64]), self.between(64, 1300)
        queries = self.pick([1, keys, keys, keys])
        joined = [[1, length, heads * width] for length in (queries, keys, keys)]
        split = [[1, heads, length, width] for length in (queries, keys, keys)]
        mask = [1, 1, queries, keys]
        own = "com.microsoft.MultiHeadAttention"
        yield Case(own, joined, {"num_heads": heads})
        yield Case(own, [joined[0], *self.pick([joined, split])[1:], None, None, mask], {"num_heads": heads})
        counts = {"q_num_heads": heads, "kv_num_heads": heads}
        yield self.pick([Case("Attention", joined, counts), Case("Attention", [*split, mask])])
        yield Case("RotaryEmbedding", [split[1], *[[1, keys, width // 2]] * 2])


def kernel_cases(effort: float = 1) -> Iterator[Case]:
    """Their number is in proportion to `effort`."""
    cases = _Cases()
    families: dict[Callable[[], Iterator[Case]], int] = {
        cases.moves: 24,
        cases.maps: 12,
        cases.folds: 18,
        cases.products: 50,
        cases.convolutions: 30,
        cases.transformers: 20,
        cases.networks: 50,
    }
    for family, count in families.items():
        for _ in range(math.ceil(count * effort)):
            yield from family()
