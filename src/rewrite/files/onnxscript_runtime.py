"""Tensor rules for onnxscript's rewriter, written by `tautomer rules export`.

`rewrite(model)` applies them until none matches. `RULES` holds them for use beside other rules, and `OMITTED` says
which were left out, and why. A rule matches float32 and float64 values of known shape, from opset 13 on. A named size
is taken to be at least 1, and blocks the rules that would have to compute with it.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx_ir import DataType, convenience, serde, tensor
from onnx_ir.passes.common import IdentityEliminationPass, RemoveUnusedNodesPass, ShapeInferencePass
from onnxscript.rewriter import pattern

RULES: list[Any] = []
OMITTED: dict[str, str] = {}

RENAMED = {"matmul": "MatMul", "maximum": "Max", "minimum": "Min", "expand_dims": "Unsqueeze", "broadcast_to": "Expand"}
REDUCTIONS = ("sum", "mean", "max", "min", "prod")
Sizes = dict[str, Any]


class Var(NamedTuple):
    name: str


class Scalar(NamedTuple):
    value: Any


class Call(NamedTuple):
    """Operands are positions of earlier nodes. Axes count from the end, and `perm` starts at the first that moves."""

    name: str
    operands: list[int]
    attributes: dict[str, Any]

    @property
    def op_type(self) -> str:
        return "Reduce" * (self.name in REDUCTIONS) + RENAMED.get(self.name, self.name.capitalize())


Term = list[Var | Scalar | Call]


class Named:
    """A size that the model gives only a name. Arithmetic on it raises TypeError."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Named) and self.name == other.name


class NoMatch(Exception):
    pass


def require(condition: object) -> None:
    if not condition:
        raise NoMatch


def known(size: Any) -> int:
    require(isinstance(size, int))
    return int(size)


def is_placeholder(size: Any) -> bool:
    """Converters write these for a size that is open, and do not mean that all such sizes are equal."""
    if isinstance(size, int):
        return size < 0
    return not size.value or size.value.startswith("?") or size.value in ("None", "-1")


def shape_of(value: Any) -> list[Any]:
    require(value.shape is not None and not any(map(is_placeholder, value.shape)))
    return [d if isinstance(d, int) else Named(d.value) for d in value.shape]


def constant(value: Any) -> Any:
    """An initializer that is also an input is only a default."""
    data: Any = convenience.get_const_tensor(value)
    require(data is not None and not value.is_graph_input())
    return data.numpy()


def integers(node: Any, position: int, default: list[int]) -> list[int]:
    given = position < len(node.inputs) and node.inputs[position] is not None
    return list(constant(node.inputs[position]).reshape(-1).tolist()) if given else default


def slice_attributes(node: Any, shape: list[Any]) -> dict[str, Any]:
    starts, ends, axes = integers(node, 1, []), integers(node, 2, []), integers(node, 3, [0])
    require(len(starts) == 1 and integers(node, 4, [1]) == [1])
    length = shape[axes[0]]
    start, stop, _ = slice(starts[0], ends[0]).indices(known(length))
    return {"axis": axes[0] % len(shape) - len(shape), "start": start, "stop": stop}


def attributes_of(call: Call, node: Any) -> dict[str, Any]:
    """The node's attributes, spelt as those of a `Call`."""
    if not call.attributes:
        return {}
    if "shape" in call.attributes:
        return {"shape": shape_of(node.outputs[0])}
    shape = shape_of(node.inputs[0])
    rank = len(shape)
    if call.name == "transpose":
        order = [axis - rank for axis in node.attributes.get_ints("perm", range(rank)[::-1])]
        while order and order[0] == -len(order):
            order.pop(0)
        return {"perm": order}
    if call.name == "slice":
        return slice_attributes(node, shape)
    if call.name == "concat":
        return {"axis": node.attributes.get_int("axis") % rank - rank}
    axes = integers(node, 1, list(node.attributes.get_ints("axes", [])))
    if call.name == "expand_dims":
        require(len(axes) == 1)
        return {"axis": axes[0] % (rank + 1) - rank - 1}
    require(axes or not node.attributes.get_int("noop_with_empty_axes", 0))
    axes = sorted(axis % rank - rank for axis in axes or range(rank))
    return {"axis": axes, "keepdims": node.attributes.get_int("keepdims", 1)}


def bind(sizes: Sizes, slot: Any, found: Any) -> None:
    """Matches a number, a name, or a list of these, whose first may be a starred name."""
    if isinstance(slot, list):
        if slot and str(slot[0]).startswith("*"):
            leading = len(found) - len(slot) + 1
            require(leading >= 0 and 0 not in found)
            found = [tuple(found[:leading]), *found[leading:]]
            if all(isinstance(size, int) for size in found[0]):
                sizes[slot[0][1:]] = math.prod(found[0])
        require(len(slot) == len(found))
        for one, size in zip(slot, found, strict=True):
            bind(sizes, one, size)
    elif isinstance(slot, str):
        require(sizes.setdefault(slot, found) == found)
    else:
        require(slot == found)


def emit(op: Any, call: Call, operands: list[Any], ranks: list[int], opset: int) -> tuple[Any, int]:
    """Adds the node for a call, and returns its result with its rank."""

    def ints(*values: Any) -> Any:
        return op.Constant(value=tensor(np.array([known(value) for value in values], np.int64)))

    make, given, rank = getattr(op, call.op_type), call.attributes, max(ranks)
    if [] in (given.get("perm"), given.get("axis")):
        return op.Identity(*operands), rank
    if call.name in REDUCTIONS:
        # ONNX Runtime ignores a negative axis of an empty tensor.
        axes, keep = [axis + rank for axis in given["axis"]], given["keepdims"]
        rank -= 0 if keep else len(axes)
        if opset >= 18 or call.name == "sum":
            return make(*operands, ints(*axes), keepdims=keep), rank
        return make(*operands, axes=axes, keepdims=keep), rank
    match call.name:
        case "matmul":
            return make(*operands), rank - (min(ranks) == 1)
        case "transpose":
            return make(*operands, perm=[*range(rank - len(given["perm"])), *(a + rank for a in given["perm"])]), rank
        case "reshape" | "broadcast_to":
            require(0 not in given["shape"])
            return make(*operands, ints(*given["shape"])), len(given["shape"])
        case "expand_dims":
            return make(*operands, ints(given["axis"])), rank + 1
        case "slice":
            return make(*operands, ints(given["start"]), ints(given["stop"]), ints(given["axis"])), rank
    return make(*operands, **given), rank


class Rule(NamedTuple):
    name: str
    shapes: dict[str, list[Any]]
    lhs: Term
    derived: dict[str, Callable[[Sizes], int]]
    guard: Callable[[Sizes], bool]
    rhs: Callable[[Sizes], Term]
    offsets: list[str]
    """The names that may be 0."""

    def compiled(self) -> Any:
        return pattern.RewriteRule(lambda op: self.target(op), self.replacement, name=self.name)

    def target(self, op: Any) -> Any:
        """The operators of the left side. Node i is bound as `n{i}`."""
        values: list[Any] = []
        for i, node in enumerate(self.lhs):
            if isinstance(node, Call):
                operands = [values[operand] for operand in node.operands]
                extra = bool(node.attributes) and node.name != "concat"
                values.append(getattr(op, node.op_type)(*operands, _allow_other_inputs=extra, _outputs=[f"n{i}"]))
            else:
                values.append(pattern.Var(f"n{i}"))
        return values[-1]

    def matched_sizes(self, values: list[Any]) -> Sizes:
        sizes: Sizes = {}
        for node, value in zip(self.lhs, values, strict=True):
            require(value.dtype in (None, values[-1].dtype))
            if isinstance(node, Var):
                bind(sizes, self.shapes[node.name], shape_of(value))
            elif isinstance(node, Scalar):
                number = constant(value)
                require(number.ndim == 0)
                bind(sizes, node.value, int(number) if number.item() % 1 == 0 else number.item())
                require(not isinstance(node.value, str) or known(sizes[node.value]))
            else:
                for key, found in attributes_of(node, value.producer()).items():
                    bind(sizes, node.attributes[key], found)
        for name, found in sizes.items():
            require(not isinstance(found, int) or found >= (0 if name in self.offsets else 1))
        for name, size in self.derived.items():
            sizes[name] = size(sizes)
        require(self.guard(sizes))
        return sizes

    def replacement(self, op: Any, **bound: Any) -> Any:
        """The right side, or None if shapes, attributes or the guard rule out this match."""
        values = [bound[f"n{i}"] for i in range(len(self.lhs))]
        dtype, opset = values[-1].dtype, values[-1].producer().graph.opset_imports.get("", 0)
        inputs = {node.name: value for node, value in zip(self.lhs, values, strict=True) if isinstance(node, Var)}
        made: list[tuple[Any, int]] = []
        try:
            require(dtype in (DataType.FLOAT, DataType.DOUBLE) and opset >= 13)
            rhs = self.rhs(self.matched_sizes(values))
            for node in rhs:
                if isinstance(node, Var):
                    made.append((inputs[node.name], len(inputs[node.name].shape)))
                elif isinstance(node, Scalar):
                    made.append((op.Constant(value=tensor(np.array(float(node.value), dtype.numpy()))), 0))
                else:
                    made.append(
                        emit(op, node, [made[i][0] for i in node.operands], [made[i][1] for i in node.operands], opset)
                    )
        except (NoMatch, TypeError, KeyError, ZeroDivisionError):  # The last three come from sizes that are not known.
            return None
        return op.Identity(made[-1][0]) if isinstance(rhs[-1], Var) else made[-1][0]


def rewrite(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy of the model to which no rule applies."""
    graph = serde.deserialize_model(model)
    while RULES and pattern.RewriteRuleSet(RULES).apply_to_model(ShapeInferencePass(strict_mode=False)(graph).model):
        IdentityEliminationPass()(graph)
        RemoveUnusedNodesPass()(graph)
    return serde.serialize_model(graph)
