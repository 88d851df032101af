"""Times `tautomer optimize` on generated models: long chains of matrices, and deep networks of up to 100,000 nodes."""

import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bench import CACHE, TOOL, measure


def tensor(name: str, *shape: int | str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def chain(length: int) -> onnx.GraphProto:
    """A product from left to right of matrices of random sizes."""
    sizes = random.Random(length).choices(range(4, 200), k=length + 1)
    inputs = [tensor(f"m{i}", sizes[i], sizes[i + 1]) for i in range(length)]
    nodes = [helper.make_node("MatMul", [f"t{i - 1}" if i > 1 else "m0", f"m{i}"], [f"t{i}"]) for i in range(1, length)]
    return helper.make_graph(nodes, "chain", inputs, [tensor(f"t{length - 1}", sizes[0], sizes[-1])])


def network(node_count: int, widths: Sequence[int]) -> onnx.GraphProto:
    """Blocks of two linear layers, which can merge, and an activation. Each width is drawn from `widths`."""
    draw, values = random.Random(0), np.random.default_rng(0)
    nodes, weights, last, width = [], [], "x", widths[0]
    for block in range(node_count // 5):
        for layer in (f"{block}a", f"{block}b"):
            inner, width = width, draw.choice(widths)
            for name, shape in ((f"w{layer}", (inner, width)), (f"b{layer}", (width,))):
                weights.append(numpy_helper.from_array(values.standard_normal(shape, np.float32), name))
            nodes.append(helper.make_node("MatMul", [last, f"w{layer}"], [f"p{layer}"]))
            nodes.append(helper.make_node("Add", [f"p{layer}", f"b{layer}"], [last := f"s{layer}"]))
        nodes.append(helper.make_node("Tanh", [last], [last := f"h{block}"]))
    inputs, outputs = [tensor("x", 4, widths[0])], [tensor(last, 4, width)]
    return helper.make_graph(nodes, "network", inputs, outputs, weights)


def workloads() -> Iterator[tuple[str, onnx.GraphProto]]:
    for length in (20, 100, 500):
        yield f"chain of {length} matrices", chain(length)
    for nodes in (10_000, 100_000):
        yield "equal layers", network(nodes, [8])
    for nodes in (10_000, 100_000):
        yield "layers of random widths", network(nodes, range(2, 22))


def work(model: Path) -> dict[str, int]:
    """Counted by a run that stops before it searches."""
    run = measure.run([TOOL, "optimize", model, "--dry-run", "--time-limit", 0, "--report", "-"])
    return dict(json.loads(run.stdout)["before"])


def row(name: str, graph: onnx.GraphProto, folder: Path) -> list[str]:
    source = folder / "in.onnx"
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)]), source)
    target = folder / "out.onnx"
    run = measure.fastest([TOOL, "optimize", source, "-o", target], most_runs=3)
    before, after = work(source), work(target)
    nodes = f"{before['nodes']:,} → {after['nodes']:,}"
    return [name, nodes, f"{before['flops_assumed']:,} → {after['flops_assumed']:,}", f"{run.seconds:.2f}"]


def main(_arguments: Sequence[str]) -> None:
    folder = CACHE / "optimize"
    folder.mkdir(parents=True, exist_ok=True)
    measure.print_table(("Model", "Nodes", "FLOPs", "Seconds"), (row(*case, folder) for case in workloads()))
