"""Random models of opaque operators, subgraphs and shape arithmetic are optimized, and judged by ONNX Runtime.

TAUTOMER_RANDOM_GRAPHS=FIRST..LAST chooses other seeds.
"""

import os
import random
import unittest

from chain import Chain
from harness import RoundTripCase, normal, np, onnx

# Up to the newest that ONNX Runtime loads.
OPSETS = range(7, 27)


class MixedChain(Chain):
    """Adds what invites rewrites, and what stands in their way. Earlier values come back as operands and outputs."""

    def __init__(self, rng):
        super().__init__(rng, OPSETS)
        self.ranks = {"x": len(self.shape)}
        self.more_outputs = []
        self.depth = 0

    def model(self):
        proto = super().model()
        for name in self.more_outputs:
            proto.graph.output.append(onnx.helper.make_tensor_value_info(name, 1, [None] * self.ranks[name]))
        return proto

    def steps(self):
        return (self.slice, self.computed_slice, self.split, self.pad, self.reduce, self.reshape, self.flatten,
                self.units, self.transpose, self.expand, self.concat, self.sum, self.softmax, self.opaque, self.opaque,
                self.compress, self.branch, self.branch, self.loop, self.scale_by_size, self.join, self.join,
                self.layer, self.layer, self.layer, self.scale, self.scale, self.gather, self.nested, self.nested,
                self.nested, self.resample, self.last_items, self.mask, self.scatter, self.unbind)  # fmt: skip

    def extend(self):
        super().extend()
        self.ranks[self.value] = len(self.shape)

    def earlier(self):
        return self.rng.choice(list(self.ranks))

    def number(self):
        return self.weight(np.float32(self.rng.choice((0, 1, -1, 0.5, 3))))

    def scale(self):
        return self.node(self.rng.choice(("Mul", "Mul", "Add", "Sub")), self.value, self.number())

    def layer(self):
        width = self.rng.choice((1, 3, self.shape[-1], 12))
        product = self.node("MatMul", self.value, self.weight(normal(self.shape[-1], width) / 2))
        return self.node("Add", product, self.weight(normal(width))) if self.rng.random() < 0.5 else product

    def gather(self):
        return self.node("Gather", self.value, self.weight(self.rng.choice((0, [0], [1, 0]))), axis=self.axes()[0])

    def join(self):
        return self.node(self.rng.choice(("Add", "Sub", "Mul")), self.value, self.earlier())

    def opaque(self):
        op = self.rng.choice(("Atan", "CumSum", "Tile", "Dropout", "PRelu", "Trilu"))
        operands = {"CumSum": [0], "Tile": [self.numbers(len(self.shape), 1, 2)], "PRelu": [normal(1)]}.get(op, [])
        return self.node(op, self.value, *map(self.weight, operands))

    def compress(self):
        """The length of the result depends on the signs in the input."""
        flat = self.node("Reshape", "x", self.weight([-1]))
        signs = self.node("Less", flat, self.weight(np.float32(0.7)))
        return self.node("Compress", self.value, signs, axis=self.rng.randrange(len(self.shape)))

    def size_as_float(self):
        return self.node("Cast", self.size(self.axes()[0]), to=1)

    def scale_by_size(self):
        return self.node(self.rng.choice(("Div", "Add")), self.value, self.size_as_float())

    def branch(self):
        known = self.rng.random() < 0.5
        operands = (self.number() if known else self.size_as_float(), self.weight(np.float32(2.5)))
        condition, name, kind = self.node("Less", *operands), f"b{len(self.lines)}", self.any_float()
        self.lines.append(
            f"""{name} = If({condition}) <
            then_branch = t () => ({kind} {name}t) {{ {name}n = Neg({self.value})  {name}t = Neg({name}n) }},
            else_branch = e () => ({kind} {name}e) {{ {name}e = Add({self.value}, {self.earlier()}) }}>"""
        )
        return name

    def loop(self):
        name, kind = f"l{len(self.lines)}", self.any_float()
        self.lines.append(
            f"""{name} = Loop({self.weight(2)}, {self.weight(np.True_)}, {self.value}) <
            body = b (int64 {name}i, bool {name}c, {kind} {name}a) => (bool {name}d, {kind} {name}r) {{
                {name}d = Identity({name}c)  {name}r = Add({name}a, {self.value}) }}>"""
        )
        return name

    def inner_lines(self):
        """A few more steps, taken out of the main graph. Returns them, their result and its rank."""
        before = self.value, self.shape, list(self.lines), dict(self.ranks)
        for _ in range(self.rng.randint(1, 3)):
            self.extend()
        lines, value, rank = self.lines[len(before[2]) :], self.value, len(self.shape)
        self.value, self.shape, self.lines, self.ranks = before
        # Later names count the lines.
        self.lines += [""] * len(lines)
        return "  ".join(lines), value, rank

    def nested(self):
        """Steps of any kind, as a branch that may be taken or as the body of a loop."""
        if self.depth == 2 or self.opset < 11:
            return self.scale()
        self.depth += 1
        lines, value, rank = self.inner_lines()
        self.depth -= 1
        name, kind = f"n{len(self.lines)}", f"float[{','.join('?' * rank)}]".replace("[]", "")
        if self.rng.random() < 0.5:
            condition = self.node("Less", self.size_as_float(), self.weight(np.float32(4.5)))
            self.lines.append(
                f"""{name} = If({condition}) <
                then_branch = t () => ({kind} {name}t) {{ {lines}  {name}t = Identity({value}) }},
                else_branch = e () => ({kind} {name}e) {{ {lines}  {name}e = Neg({value}) }}>"""
            )
        else:
            self.lines.append(
                f"""{name} = Loop({self.weight(2)}, {self.weight(np.True_)}) <body = b (int64 {name}i, bool {name}c) =>
                (bool {name}d, {kind} {name}r) {{ {lines}  {name}d = Identity({name}c)  {name}f = Cast<to=1>({name}i)
                {name}r = Add({value}, {name}f) }}>"""
            )
        return name

    def resample(self):
        if self.rng.random() < 0.5:
            mode = self.rng.choice(("edge", "reflect"))
            return self.with_lists("Pad", 11, {"pads": self.numbers(2 * len(self.shape), 0, 1)}, mode=mode)
        scales = np.float32([1] * (len(self.shape) - 1) + [self.rng.choice((0.5, 1, 1.5, 2))])
        mode = self.rng.choice(("nearest", "linear"))
        return self.node("Resize", self.value, self.weight(np.float32([])), self.weight(scales), mode=mode)

    def last_items(self):
        start = self.node("Sub", self.weight([self.rng.randint(0, 2)]), self.size(self.axes()[0]))
        return self.node("Slice", self.value, start, self.weight([2**63 - 1]), self.weight(self.axes()[:1]))

    def mask(self):
        length = self.node("Gather", self.node("Shape", self.value), self.weight(len(self.shape) - 1))
        places = self.node("Range", self.weight(0), length, self.weight(1))
        odd = self.node("Equal", self.node("Mod", places, self.weight(2)), self.weight(1))
        return self.node("Where", self.node("Not", odd), self.value, self.earlier())

    def scatter(self):
        row = self.node("Gather", self.value, self.weight([0]))
        return self.node("ScatterND", self.value, self.weight([[1]]), self.node("Neg", row))

    def unbind(self):
        parts = self.node("SplitToSequence", self.value, axis=self.axes()[0], keepdims=self.rng.randint(0, 1))
        return self.node("SequenceAt", parts, self.weight(self.rng.choice((0, -1))))

    def any_float(self):
        return f"float[{','.join('?' * len(self.shape))}]"


class Optimizing(RoundTripCase):
    def test_random_models_keep_their_values_and_settle_at_once(self):
        first, last = map(int, os.environ.get("TAUTOMER_RANDOM_GRAPHS", "1..150").split(".."))
        changed = 0
        for seed in range(first, last + 1):
            chain = MixedChain(random.Random(seed))
            for _ in range(7):
                chain.extend()
            all_feeds = [{"x": normal(*chain.input_shape)}, *chain.other_feeds()]
            chain.more_outputs = sorted({chain.earlier() for _ in range(chain.rng.randint(0, 2))} - {"x"})
            with self.subTest(seed=seed):
                changed += self.check_optimized(model := chain.model(), *all_feeds).graph != model.graph
                self.check_optimized(model, *all_feeds, flags=["onnxruntime"])
        print(f"{changed} of {last - first + 1} models changed")
        self.assertGreater(3 * changed, last - first)


if __name__ == "__main__":
    unittest.main()
