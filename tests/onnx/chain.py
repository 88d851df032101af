"""Draws valid models: chains of operators with random attributes, on sizes that are partly named."""

from harness import model, normal, np, onnx, run_everything, with_inputs_frozen

END = 2**63 - 1


class Chain:
    """Each method appends an operator to `self.value`, which has `self.shape`."""

    def __init__(self, rng, opsets=(9, 11, 13, 14, 18, 21)):
        self.rng = rng
        self.opset = rng.choice(opsets)
        self.input_shape = self.shape = [rng.randint(1, 7) for _ in range(rng.randint(2, 4))]
        self.declared = [rng.choice((f"n{axis}", size)) for axis, size in enumerate(self.shape)]
        self.value, self.lines, self.weights = "x", [], {}

    def model(self):
        head = f"(float[{','.join(map(str, self.declared))}] x) => (float[{','.join('?' * len(self.shape))}] y)"
        body = "\n".join([*self.lines, f"y = Identity({self.value})"])
        return model(f"{head.replace('float[]', 'float')} {{ {body} }}", self.opset, **self.weights)

    def weight(self, value):
        self.weights[f"w{len(self.weights)}"] = value
        return f"w{len(self.weights) - 1}"

    def node(self, op, *inputs, results=1, **attributes):
        names = [f"v{len(self.lines)}_{i}" for i in range(results)]
        listed = ", ".join(f"{name}={value!r}".replace("'", '"') for name, value in attributes.items())
        self.lines.append(f"{', '.join(names)} = {op}{f'<{listed}>' if listed else ''}({', '.join(inputs)})")
        return self.rng.choice(names)

    def with_lists(self, op, moved_in, lists, **attributes):
        if self.opset < moved_in:
            return self.node(op, self.value, **lists, **attributes)
        return self.node(op, self.value, *map(self.weight, lists.values()), **attributes)

    def numbers(self, count, low, high):
        return [self.rng.randint(low, high) for _ in range(count)]

    def axes(self):
        rank = len(self.shape)
        axes = self.rng.sample(range(rank), self.rng.randint(1, rank))
        return [axis - rank * (self.opset >= 11 and self.rng.random() < 0.5) for axis in axes]

    def size(self, axis):
        return self.node("Gather", self.node("Shape", self.value), self.weight([axis]))

    def windows(self):
        count = len(self.shape) - 2
        pads = self.rng.choice(
            ({"pads": self.numbers(2 * count, 0, 1)}, {"auto_pad": "SAME_LOWER"}, {"auto_pad": "SAME_UPPER"}, {})
        )
        return {"kernel_shape": self.numbers(count, 1, 3), "strides": self.numbers(count, 1, 3), **pads}

    def conv(self):
        windows, group = self.windows(), self.rng.choice((1, self.shape[1]))
        kernel = self.weight(normal(2 * group, self.shape[1] // group, *windows["kernel_shape"]) / 4)
        dilations = self.numbers(len(self.shape) - 2, 1, self.rng.randint(1, 2))
        return self.node("Conv", self.value, kernel, group=group, dilations=dilations, **windows)

    def conv_transpose(self):
        windows = self.windows()
        return self.node(
            "ConvTranspose", self.value, self.weight(normal(self.shape[1], 2, *windows["kernel_shape"])), **windows
        )

    def pool(self):
        options = self.windows() | ({"ceil_mode": self.rng.randint(0, 1)} if self.opset >= 10 else {})
        if self.rng.random() < 0.3:
            return self.node("MaxPool", self.value, **options)
        return self.node("AveragePool", self.value, count_include_pad=self.rng.randint(0, 1), **options)

    def slice(self):
        axes = self.axes()
        starts, ends = ([self.rng.choice((-END, END, *range(-4, 6))) for _ in axes] for _ in range(2))
        lists = {"starts": starts, "ends": ends, "axes": axes}
        steps = {"steps": [self.rng.choice((1, 1, 1, 2, -1, -2)) for _ in axes]} if self.opset >= 10 else {}
        return self.with_lists("Slice", 10, lists | steps)

    def computed_slice(self):
        start = self.node(self.rng.choice(("Sub", "Div", "Mod")), self.size(self.axes()[0]), self.weight([2]))
        return self.node("Slice", self.value, start, self.size(self.axes()[0]), self.weight(self.axes()[:1]))

    def split(self):
        axis = self.axes()[0]
        if self.opset >= 18:
            return self.node("Split", self.value, results=2, axis=axis, num_outputs=2)
        return self.with_lists("Split", 13, {"split": [1, self.shape[axis] - 1]}, results=2, axis=axis)

    def pad(self):
        return self.with_lists("Pad", 11, {"pads": self.numbers(2 * len(self.shape), self.rng.randint(-1, 0), 1)})

    def reduce(self):
        op = self.rng.choice(("ReduceSum", "ReduceMean", "ReduceMax", "ReduceL2"))
        return self.with_lists(
            op, 13 if op == "ReduceSum" else 18, {"axes": self.axes()}, keepdims=self.rng.randint(0, 1)
        )

    def reshape(self):
        sizes = [self.rng.choice((self.size(axis), self.weight([self.shape[axis]]))) for axis in self.axes()]
        sizes.insert(self.rng.randint(0, len(sizes)), self.weight([-1]))
        return self.node("Reshape", self.value, self.node("Concat", *sizes, axis=0))

    def flatten(self):
        return self.node("Flatten", self.value, axis=self.axes()[0])

    def units(self):
        return self.with_lists(self.rng.choice(("Squeeze", "Unsqueeze")), 13, {"axes": self.axes()[:2]})

    def transpose(self):
        return self.node("Transpose", self.value, perm=self.rng.sample(range(len(self.shape)), len(self.shape)))

    def expand(self):
        sizes = [self.size(self.axes()[0]), *(self.weight([1]) for _ in range(self.rng.randint(0, len(self.shape))))]
        return self.node("Expand", self.value, self.node("Concat", *sizes, axis=0))

    def concat(self):
        return self.node("Concat", self.value, self.slice(), axis=self.axes()[0])

    def sum(self):
        return self.node(self.rng.choice(("Sum", "Max")), self.value, self.reduce(), self.value)

    def matmul(self):
        right = [*self.numbers(self.rng.randint(0, 1), 1, 2), self.shape[-1], 3][: self.rng.randint(1, 3)]
        return self.node("MatMul", self.value, self.weight(normal(*right)))

    def softmax(self):
        return self.node("Softmax", self.value, axis=self.axes()[0])

    def steps(self):
        steps = (self.conv, self.conv_transpose, self.pool, self.slice, self.computed_slice, self.split, self.pad,
                 self.reduce, self.reshape, self.flatten, self.units, self.transpose, self.expand, self.concat,
                 self.sum, self.matmul, self.softmax)  # fmt: skip
        return steps[3:] if len(self.shape) < 3 else steps

    def extend(self):
        """Tries one more operator, and keeps it if the result is valid."""
        before = self.value, self.shape, list(self.lines), dict(self.weights)
        step = self.rng.choice(self.steps()) if self.shape else lambda: self.with_lists("Unsqueeze", 13, {"axes": [0]})
        self.value = step()
        if (shape := self.agreed_shape(self.input_shape)) is None:
            self.value, self.shape, self.lines, self.weights = before
        else:
            self.shape = shape

    def agreed_shape(self, input_shape):
        """The result's shape, if no value is empty and ONNX's shape inference agrees with ONNX Runtime."""
        proto, feeds = self.model(), {"x": normal(*input_shape)}
        proto.graph.output[0].type.tensor_type.ClearField("shape")
        try:
            values = run_everything(proto, feeds)
            values = {name: v if isinstance(v, np.ndarray) else np.zeros(1, object) for name, v in values.items()}
            frozen = with_inputs_frozen(proto, {name: v for name, v in values.items() if v.dtype.kind == "i"} | feeds)
            nodes = [node for node in frozen.graph.node if values[node.output[0]].dtype.kind == "f"]
            del frozen.graph.node[:]
            frozen.graph.node.extend(nodes)
            for name in (name for node in nodes for name in node.output if name != "y"):
                frozen.graph.value_info.append(onnx.helper.make_tensor_value_info(name, 1, values[name].shape))
            onnx.shape_inference.infer_shapes(frozen, check_type=True, strict_mode=True)
        except Exception:  # ONNX Runtime's exceptions share no narrower base.
            return None
        # The specification gives no window where the kernel overhangs, and both of them give one.
        for node in (node for node in nodes if node.op_type.endswith("Pool")):
            kernel = next(attribute.ints for attribute in node.attribute if attribute.name == "kernel_shape")
            if any(size < width for size, width in zip(values[node.input[0]].shape[2:], kernel, strict=True)):
                return None
        return values["y"].shape if all(0 < value.size < 5000 for value in values.values()) else None

    def other_feeds(self):
        for _ in range(3):
            shape = [self.rng.randint(1, 9) if isinstance(size, str) else size for size in self.declared]
            if self.agreed_shape(shape) is not None:
                yield {"x": normal(*shape)}
