"""Seeded random models of a few layers, at the sizes that real networks have."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Shape = tuple[int, ...]
WIDTHS = (4, 16, 32, 64, 64, 128, 256, 384, 512, 768, 1024)
MOST_ELEMENTS = 2e6
MOST_FLOPS = 4e8


class MisfitError(Exception):
    """The step that was drawn does not fit the value at hand, or would take too long."""


class RandomModel:
    """Grows a chain, whose later steps may read earlier values again."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.numbers = np.random.default_rng(seed)
        self.graph = helper.make_graph([], "random", [], [])
        self.feeds: dict[str, np.ndarray] = {}
        self.shapes: dict[str, Shape] = {}
        batch, length = self.pick([1, 1, 2, 8]), self.pick([1, 16, 64, 128, 197, 512])
        side = self.pick([7, 14, 28, 56])
        starts = [
            (self.pick([1, 8, 64, 512, 4096]), self.pick(WIDTHS[:7])),
            (batch, length, self.pick(WIDTHS[:9])),
            (batch, self.pick([4, 8]), length, self.pick([32, 64])),
            (batch, self.pick([16, 32, 64]), side, side),
            (1, self.pick([16, 32, 64, 128]), self.pick([100, 1000, 8000])),
        ]
        self.value = self.input(self.pick([shape for shape in starts if math.prod(shape) <= MOST_ELEMENTS]))
        steps = [self.linear] * 3 + [self.affine] * 2 + [self.product, self.branch, self.activation, self.reduce]
        steps += [self.select, self.transpose, self.reshape, self.join, self.conv, self.conv, self.pool, self.repeat]
        for _ in range(self.random.randint(3, 8)):
            self.try_step(self.pick(steps))
        self.graph.output.add(name=self.node("Tanh", [self.value], self.shape))

    @property
    def shape(self) -> Shape:
        return self.shapes[self.value]

    def serialized(self) -> bytes:
        model = helper.make_model(self.graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
        data: bytes = model.SerializeToString()
        return data

    def try_step(self, step: Callable[[], str]) -> None:
        saved = self.graph.SerializeToString(), dict(self.feeds), dict(self.shapes)
        try:
            self.value = step()
        except MisfitError:
            self.graph.ParseFromString(saved[0])
            self.feeds, self.shapes = saved[1:]

    def name(self, shape: Sequence[int]) -> str:
        if not 0 < math.prod(shape) <= MOST_ELEMENTS:
            raise MisfitError
        self.shapes[name := f"v{len(self.shapes)}"] = tuple(shape)
        return name

    def input(self, shape: Shape) -> str:
        name = self.name(shape)
        self.graph.input.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape))
        self.feeds[name] = self.numbers.standard_normal(shape, np.float32)
        return name

    def weight(self, *shape: int, fan_in: int = 1) -> str:
        name = self.name(shape)
        values = self.numbers.standard_normal(shape, np.float32) / np.float32(math.sqrt(fan_in))
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def integers(self, *values: int) -> str:
        name = self.name([len(values)])
        self.graph.initializer.append(numpy_helper.from_array(np.array(values, np.int64), name))
        return name

    def node(self, op: str, inputs: Sequence[str], shape: Sequence[int], flops: float = 0, **attributes: Any) -> str:
        if flops > MOST_FLOPS:
            raise MisfitError
        self.graph.node.append(helper.make_node(op, inputs, [name := self.name(shape)], **attributes))
        return name

    def resized(self, axis: int, size: int) -> Shape:
        return (*self.shape[:axis], size, *self.shape[axis + 1 :])

    def axis(self) -> int:
        return self.random.randrange(len(self.shape))

    def linear(self, width: int = 0) -> str:
        shape = (*self.shape[:-1], width or self.pick(WIDTHS))
        weight = self.weight(self.shape[-1], shape[-1], fan_in=self.shape[-1])
        return self.node("MatMul", [self.value, weight], shape, 2 * math.prod(shape) * self.shape[-1])

    def product(self) -> str:
        if len(self.shape) < 2:
            raise MisfitError
        *batch, rows, depth = self.shape
        width, own = self.pick([1, *WIDTHS]), self.pick([batch, []])
        if self.pick([True, True, False]):
            operands, shape = [self.value, self.input((*own, depth, width))], (*batch, rows, width)
        else:
            operands, shape = [self.input((*own, width, rows)), self.value], (*batch, width, depth)
        return self.node("MatMul", operands, shape, 2 * math.prod(self.shape) * width)

    def affine(self) -> str:
        axis = self.axis()
        along = (self.shape[axis], *[1] * (len(self.shape) - 1 - axis))
        shape = self.pick([(), along, self.shape[-1:], self.shape])
        other = self.input(shape) if shape == self.shape else self.weight(*shape)
        return self.node(self.pick(["Add", "Mul", "Mul", "Sub"]), [self.value, other], self.shape)

    def branch(self) -> str:
        width = self.pick(WIDTHS)
        left = self.linear(width) if self.pick([True, False]) else self.value
        return self.node("Add", [left, self.linear(self.shapes[left][-1])], self.shapes[left])

    def activation(self) -> str:
        op = self.pick(["Relu", "Sigmoid", "Softmax", "Pow", "LayerNormalization"])
        more = {
            "Pow": lambda: self.integers(self.pick([2, 3])),
            "LayerNormalization": lambda: self.weight(self.shape[-1]),
        }
        return self.node(op, [self.value, *([more[op]()] if op in more else [])], self.shape)

    def reduce(self) -> str:
        axis = self.axis()
        op = self.pick(["ReduceSum", "ReduceMean", "ReduceMean", "ReduceMax"])
        return self.node(op, [self.value, self.integers(axis)], self.resized(axis, 1))

    def select(self) -> str:
        axis = self.axis()
        length = self.shape[axis]
        kept = self.pick([1, length // 4, length // 2, length * 3 // 4, length - 1])
        if self.pick([True, False]):
            indices = self.integers(*self.random.choices(range(length), k=kept))
            return self.node("Gather", [self.value, indices], self.resized(axis, kept), axis=axis)
        return self.node("Slice", [self.value, *map(self.integers, (0, kept, axis))], self.resized(axis, kept))

    def transpose(self) -> str:
        order = list(range(len(self.shape)))
        a, b = self.axis(), self.axis()
        order[a], order[b] = order[b], order[a]
        return self.node("Transpose", [self.value], [self.shape[axis] for axis in order], perm=order)

    def reshape(self) -> str:
        *front, last = self.shape
        if len(front) < 3 and last % 32 == 0:
            shape = (*front, last // 32, 32)
        else:
            shape = (*front[:-1], math.prod(front[-1:]) * last)
        return self.node("Reshape", [self.value, self.integers(*shape)], shape)

    def join(self) -> str:
        axis = self.axis()
        other = self.input(self.resized(axis, self.pick([1, self.shape[axis]])))
        shape = self.resized(axis, self.shape[axis] + self.shapes[other][axis])
        return self.node("Concat", [self.value, other], shape, axis=axis)

    def repeat(self) -> str:
        axis = self.axis()
        if self.shape[axis] != 1:
            raise MisfitError
        shape = self.resized(axis, self.pick([4, 16, 64]))
        return self.node("Expand", [self.value, self.integers(*shape)], shape)

    def conv(self) -> str:
        if len(self.shape) < 3:
            raise MisfitError
        batch, channels, *sides = self.shape
        filters, width = self.pick(WIDTHS[:7]), self.pick([1, 1, 3])
        if self.random.random() < 0.15:
            weight = self.weight(channels, filters, *[4] * len(sides), fan_in=channels)
            flops = 2 * math.prod(self.shape) * filters * 4 ** len(sides)
            shape = (batch, filters, *(2 * side for side in sides))
            spread = {"strides": [2] * len(sides), "pads": [1] * 2 * len(sides)}
            return self.node("ConvTranspose", [self.value, weight], shape, flops, **spread)
        operands = [self.value, self.weight(filters, channels, *[width] * len(sides), fan_in=channels)]
        flops = 2 * math.prod(self.shape) * filters * width ** len(sides)
        pads = [width // 2] * 2 * len(sides)
        return self.node("Conv", [*operands, self.weight(filters)], (batch, filters, *sides), flops, pads=pads)

    def pool(self) -> str:
        if len(self.shape) < 3:
            raise MisfitError
        window = [2] * (len(self.shape) - 2)
        shape = (*self.shape[:2], *(side // 2 for side in self.shape[2:]))
        return self.node("AveragePool", [self.value], shape, kernel_shape=window, strides=window)
