"""Builds models, sends them through the round-trip program, and compares them in ONNX Runtime."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import numpy as np
    import onnx
    import onnxruntime as ort
    from onnx import numpy_helper, parser
except ImportError:
    sys.exit(77)

ort.set_default_logger_severity(4)
ELEMENTS = {"bool": "bool"} | {
    f"{name}{bits}": f"{name[0]}{bits}" for name in ("float", "int", "uint") for bits in (8, 16, 32, 64)
}


def model(graph, opset=18, ir=8, more="", **weights):
    """A model from ONNX's text syntax. The keywords are initializers; lists are of integers."""
    result = parser.parse_model(f'<ir_version: {ir}, opset_import: ["" : {opset}{more}]>\ng {graph}')
    for name, value in weights.items():
        array = np.array(value, np.int64) if isinstance(value, list | int) else np.asarray(value)
        result.graph.initializer.append(numpy_helper.from_array(array, name))
    return result


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def ops(proto):
    return [node.op_type for node in proto.graph.node]


def all_ops(proto):
    """With those of subgraphs, each after its owner."""

    def walk(graph):
        for node in graph.node:
            yield node.op_type
            for attribute in node.attribute:
                yield from walk(attribute.g)

    return list(walk(proto.graph))


def run(proto, feeds, optimize=False):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimize:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(proto.SerializeToString(), options, providers=["CPUExecutionProvider"])
    inputs = {value.name for value in proto.graph.input}
    values = session.run(None, {name: value for name, value in feeds.items() if name in inputs})
    return {output.name: value for output, value in zip(session.get_outputs(), values, strict=True)}


def survives_fusion(proto, feeds, tolerance):
    """Whether the run-time's own rewrites leave the outputs as they are."""
    plain = run(proto, feeds)
    try:
        for name, value in run(proto, feeds, optimize=True).items():
            np.testing.assert_allclose(value, plain[name], rtol=0, atol=tolerance, strict=True)
    except Exception:  # The run-time's exceptions have no common base.
        return False
    return True


def run_everything(proto, feeds):
    """Every value of the main graph."""
    probe = onnx.ModelProto()
    probe.CopyFrom(proto)
    listed = {value.name for value in proto.graph.output} | {""}
    inner = [name for node in proto.graph.node for name in node.output if name not in listed]
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
    return feeds | run(probe, feeds)


def with_inputs_frozen(proto, feeds):
    result = onnx.ModelProto()
    result.CopyFrom(proto)
    result.ir_version = max(result.ir_version, 4)
    result.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in feeds.items())
    del result.graph.input[:]
    return result


def random_feeds(proto, **sizes):
    """A size that is not given is 3."""
    stored = {tensor.name for tensor in proto.graph.initializer}
    feeds = {}
    for seed, value in enumerate(proto.graph.input):
        kind = value.type.tensor_type
        shape = [d.dim_value if d.HasField("dim_value") else sizes.get(d.dim_param, 3) for d in kind.shape.dim]
        if value.name not in stored:
            feeds[value.name] = normal(*shape, seed=seed).astype(onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type))
    return feeds


def evaluate_size(text, sizes):
    """A size as the graph prints it; None if a name in it is not among `sizes`."""
    for name, size in sizes.items():
        text = text.replace(f'"{name}"', str(size))
    try:
        return None if '"' in text else eval(text, {"min": min, "max": max}, dict(sizes))
    except (NameError, ZeroDivisionError):
        return None


class RoundTripCase(unittest.TestCase):
    """After `send`, `self.reply` is the program's answer."""

    @classmethod
    def setUpClass(cls):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        cls.program = cls.enterClassContext(subprocess.Popen([os.environ["ROUND_TRIP"]], **pipes))

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def ask(self, *words):
        print(*words, sep="\t", file=self.program.stdin, flush=True)
        self.reply = json.loads(self.program.stdout.readline())
        return self.reply

    def send(self, proto, mode="copy", *flags):
        source, target = self.folder / "in.onnx", self.folder / "out.onnx"
        source.write_bytes(proto.SerializeToString())
        self.assertIsNone(self.ask(mode, source, target, *flags).get("error"))
        self.assertEqual(self.reply["bytes"], target.stat().st_size)
        return onnx.load(target)

    def shape_of(self, name):
        return self.reply["values"][name]["shape"]

    def assert_same(self, want, got):
        if isinstance(want, dict | list):
            self.assertEqual(len(want), len(got))
            for key in want if isinstance(want, dict) else range(len(want)):
                self.assert_same(want[key], got[key])
        elif isinstance(want, np.ndarray) and want.dtype.kind == "f":
            self.assertEqual((want.dtype, want.shape), (got.dtype, got.shape))
            tolerance = 4e-3 if want.itemsize == 2 else 2e-5
            np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(got, want, strict=True)

    def assert_types_hold(self, values):
        """The types in the last reply are those of the arrays that a run gave."""
        typed = [(name, kind, values[name]) for name, kind in self.reply["values"].items() if name in values]
        sizes = {}
        for name, kind, value in typed:
            if not isinstance(value, np.ndarray):
                continue
            if kind["element"] != "other" and value.dtype.name in ELEMENTS:
                self.assertEqual(kind["element"], ELEMENTS[value.dtype.name], name)
            if kind["shape"] is not None:
                self.assertEqual(len(kind["shape"]), value.ndim, name)
                for text, size in zip(kind["shape"], value.shape, strict=True):
                    if text.isidentifier() or (text[0] == text[-1] == '"' and text.count('"') == 2):
                        sizes.setdefault(text.strip('"'), size)
                    self.assertIn(evaluate_size(text, sizes), (size, None), f"{name}: {kind['shape']}")

    def check(self, proto, *all_feeds, flags=()):
        """Both modes give a valid model of the same meaning, which a second trip leaves alone. Returns both models."""
        all_feeds = all_feeds or [random_feeds(proto)]
        wanted = [run_everything(proto, feeds) for feeds in all_feeds]
        results = {}
        for mode in ("renew", "copy"):
            result = results[mode] = self.send(proto, mode, *flags)
            reply = self.reply
            self.assertEqual(result.graph.output, proto.graph.output)
            onnx.checker.check_model(result, full_check=True)
            for feeds, values in zip(all_feeds, wanted, strict=True):
                self.assert_types_hold(values)
                self.assert_same({value.name: values[value.name] for value in proto.graph.output}, run(result, feeds))
            if mode == "copy":
                self.assertEqual(reply["changed"], result.graph != proto.graph)
                self.assertEqual(self.send(result, "copy", *(f for f in flags if "bind" not in f)), result)
                self.reply = reply
        return results["copy"], results["renew"]

    def check_optimized(self, proto, *all_feeds, flags=()):
        """Optimizing gives a valid model of the same meaning, which a second run leaves alone. Returns that model."""
        result = self.send(proto, "optimize", *flags)
        # In opset 10, the unknown length of a new slice is given a name.
        if proto.opset_import[0].version != 10:
            self.assertEqual(result.graph.output, proto.graph.output)
        onnx.checker.check_model(result, full_check=True)
        for feeds in all_feeds or [random_feeds(proto)]:
            wanted = run_everything(proto, feeds)
            floats = [value for value in wanted.values() if isinstance(value, np.ndarray) and value.dtype.kind == "f"]
            largest = max((np.abs(value).max(initial=1, where=np.isfinite(value)) for value in floats), default=0)
            for name, value in run(result, feeds).items():
                np.testing.assert_allclose(value, wanted[name], rtol=0, atol=2e-5 * largest, strict=True)
            if survives_fusion(proto, feeds, 1e-4 * largest):
                self.assertTrue(survives_fusion(result, feeds, 1e-3 * largest), "the run-time's rewrites spoil it")
        self.assertEqual(self.send(result, "optimize", *flags), result, "a second run changes it")
        return result

    def check_interpreter(self, proto, feeds):
        """The graph that was read means what the model does."""
        frozen = with_inputs_frozen(proto, feeds)
        self.assert_same(run(frozen, {}), run(self.send(frozen, "fold"), {}))
