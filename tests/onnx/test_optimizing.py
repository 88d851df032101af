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

    def model(self):
        proto = super().model()
        for name in self.more_outputs:
            proto.graph.output.append(onnx.helper.make_tensor_value_info(name, 1, [None] * self.ranks[name]))
        return proto

    def steps(self):
        return (self.slice, self.computed_slice, self.split, self.pad, self.reduce, self.reshape, self.flatten,
                self.units, self.transpose, self.expand, self.concat, self.sum, self.softmax, self.opaque, self.opaque,
                self.compress, self.branch, self.branch, self.loop, self.scale_by_size, self.join, self.join,
                self.layer, self.layer, self.layer, self.scale, self.scale, self.gather)  # fmt: skip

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
        print(f"{changed} of {last - first + 1} models changed")
        self.assertGreater(3 * changed, last - first)


if __name__ == "__main__":
    unittest.main()
