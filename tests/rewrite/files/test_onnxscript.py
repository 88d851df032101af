"""onnxscript's rewriter applies the exported rules, and ONNX Runtime confirms the values."""

import functools
import json
import math
import os
import random
import re
import subprocess
import sys
import unittest
from pathlib import Path

try:
    import numpy as np
    import onnx
    import onnx_ir
    import onnxruntime
    from onnx import helper, numpy_helper
    from onnxscript.rewriter import pattern
except ImportError:
    sys.exit(77)

SAMPLE = Path(__file__).with_name("sample.tr")


def export(rules, *flags):
    command = [os.environ["TAUTOMER"], "rules", "export", rules, *flags]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@functools.cache
def module(rules):
    names = {"__name__": "exported"}
    exec(export(rules, "--to", "onnxscript"), names)
    return names


class Star(int):
    """Some axes, and their product."""

    def __new__(cls, axes):
        star = super().__new__(cls, math.prod(axes))
        star.axes = axes
        return star

    def __iter__(self):
        return iter(self.axes)

    def __len__(self):
        return len(self.axes)


class Permutation(list):
    def __getitem__(self, then):
        return Permutation(list(self)[axis] for axis in then)


class Builder:
    """Makes a model of a term, which is a Python expression over this object's operators."""

    def __init__(self, shapes):
        self.nodes, self.ranks = {}, {name: len(shape) for name, shape in shapes.items()}
        self.inputs = [helper.make_tensor_value_info(n, onnx.TensorProto.DOUBLE, s) for n, s in shapes.items()]

    def node(self, op_type, operands, **attributes):
        inputs = [
            x if isinstance(x, str) else self.constant(np.array(x, "i8" if type(x) is list else "f8")) for x in operands
        ]
        attributes = {key: value for key, value in attributes.items() if value != []}
        made = helper.make_node(op_type, inputs, [f"t{len(self.nodes)}"], **attributes)
        return self.nodes.setdefault(repr((op_type, inputs, attributes)), made).output[0]

    def constant(self, array):
        return self.node("Constant", [], value=numpy_helper.from_array(array))

    def model(self, result):
        output = helper.make_tensor_value_info(result, onnx.TensorProto.DOUBLE, None)
        graph = helper.make_graph(list(self.nodes.values()), "g", self.inputs, [output])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
        return onnx.shape_inference.infer_shapes(model, strict_mode=True)

    def swapaxes(self, a, axis1, axis2):
        order = list(range(self.ranks.get(a) or len(self.model(a).graph.output[0].type.tensor_type.shape.dim)))
        order[axis1], order[axis2] = order[axis2], order[axis1]
        return self.node("Transpose", [a], perm=order)

    def reduce(self, name, a, axis=None, keepdims=False):
        axes = [] if axis is None else [axis if isinstance(axis, list) else [axis]]
        return self.node("Reduce" + name.capitalize(), [a, *axes], keepdims=int(keepdims))

    def operators(self):
        plain = {
            name.lower(): name
            for name in (
                "MatMul",
                "Add",
                "Sub",
                "Mul",
                "Div",
                "Neg",
                "Relu",
                "Concat",
                "Abs",
                "Exp",
                "Log",
                "Sqrt",
                "Tanh",
                "Sin",
                "Pow",
            )
        }
        return {
            **{name: lambda *x, _op=op, **how: self.node(_op, x, **how) for name, op in plain.items()},
            **{name: functools.partial(self.reduce, name) for name in ("sum", "mean", "max", "min", "prod")},
            "swapaxes": self.swapaxes,
            "transpose": lambda a, perm=(): self.node("Transpose", [a], perm=[axis % len(perm) for axis in perm]),
            "maximum": lambda a, b: self.node("Max", [a, b]),
            "minimum": lambda a, b: self.node("Min", [a, b]),
            "reshape": lambda a, shape: self.node("Reshape", [a, shape]),
            "broadcast_to": lambda a, shape: self.node("Expand", [a, shape]),
            "expand_dims": lambda a, axis: self.node("Unsqueeze", [a, [axis]]),
            "slice": lambda a, axis, start, stop: self.node("Slice", [a, [start], [stop], [axis]]),
        }


def model_of(term, shapes, sizes=None):
    builder = Builder(shapes)
    return builder.model(eval(term, {"true": True, **builder.operators(), **(sizes or {}), **{n: n for n in shapes}}))


def values(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    shapes = {x.name: [size if isinstance(size, int) else 3 for size in x.shape] for x in session.get_inputs()}
    rng = np.random.default_rng(0)
    return session.run(None, {name: rng.normal(size=shape) for name, shape in shapes.items()})[0]


def left_side(rule):
    """A model of the rule's left side, at sizes that meet its condition; None if the test finds none."""
    declared = dict(re.findall(r"(\w+)=(\[.*?\])", rule["shapes"]))
    stars = re.findall(r"[\[, ]\*(\w+)", rule["shapes"])
    permutations = dict(re.findall(r"(\w+)=perm\((\w+)\)", rule["shapes"]))
    names = sorted(set(re.findall(r"[A-Za-z_]\w*", re.sub(r"\w+=(perm)?", "", rule["shapes"]))))
    rng = random.Random(0)
    for _ in range(500):
        sizes = {name: rng.randint(1, 7) for name in names}
        sizes |= {name: Star([rng.randint(1, 2), 2] if name == stars[0] else []) for name in stars}
        sizes |= {name: Permutation(reversed(range(len(sizes[star])))) for name, star in permutations.items()}
        is_large = math.prod(sizes[name] for name in names) > 1
        if eval(rule["when"] or "True", dict(sizes)) and (is_large or rule["when"] or not names):
            return model_of(rule["lhs"], {name: eval(shape, dict(sizes)) for name, shape in declared.items()}, sizes)
    return None


def op_types(model):
    return [node.op_type for node in model.graph.node if node.op_type != "Constant"]


class Onnxscript(unittest.TestCase):
    def same_values(self, before, after):
        onnx.checker.check_model(after)
        np.testing.assert_allclose(values(after), values(before), rtol=1e-9, atol=1e-9, strict=True)

    def rewritten(self, term, rules=SAMPLE, **shapes):
        before = model_of(term, shapes)
        after = module(rules)["rewrite"](before)
        self.same_values(before, after)
        return after

    def test_each_rule_rewrites_its_own_left_side(self):
        for rules in (SAMPLE, "synthesized"):
            compiled = {}
            for case in module(rules)["RULES"]:
                compiled.setdefault(re.sub(r"#\d+", "", case.name), []).append(case)
            tried = 0
            for rule in json.loads(export(rules, "--directed"))["rules"]:
                omitted = module(rules)["OMITTED"]
                self.assertTrue(
                    rule["name"] in compiled or {rule["name"], rule["name"].removesuffix("-reversed")} & set(omitted)
                )
                if "cos(" in rule["lhs"] or "erf(" in rule["lhs"]:  # ONNX Runtime has neither in float64.
                    continue
                if rule["name"] not in compiled or '"' in rule["shapes"] or not (before := left_side(rule)):
                    continue
                with self.subTest(rule["name"]):
                    model = onnx_ir.from_proto(before)
                    self.assertGreater(pattern.RewriteRuleSet(compiled[rule["name"]]).apply_to_model(model), 0)
                    self.same_values(before, onnx_ir.to_proto(model))
                tried += 1
            self.assertGreater(tried, 0.8 * len(compiled))

    def test_rewriting_goes_on_until_no_rule_applies(self):
        term = "matmul(add(matmul(a, b), matmul(d, b)), transpose(transpose(c)))"
        for rules in (SAMPLE, "synthesized"):
            model = self.rewritten(term, rules, a=[9, 2], b=[2, 9], c=[9, 2], d=[9, 2])
            self.assertEqual(sorted(op_types(model)), ["Add", "MatMul", "MatMul"])
            self.assertIn(["b", "c"], [list(node.input) for node in model.graph.node])

    def test_shapes_block_what_would_be_wrong_or_dearer(self):
        model = self.rewritten("matmul(matmul(a, b), c)", a=[4, 4], b=[4], c=[4, 1])
        self.assertEqual(list(model.graph.node[0].input), ["a", "b"])
        model = self.rewritten("matmul(matmul(a, b), c)", a=[1, 9], b=[9, 9], c=[9, 9])
        self.assertEqual(list(model.graph.node[0].input), ["a", "b"])
        self.assertIn("Neg", op_types(self.rewritten("prod(neg(v))", v=[3])))

    def test_new_reductions_count_their_axes_from_the_front(self):
        model = self.rewritten("slice(sum(a, axis=1), axis=0, start=0, stop=0)", "synthesized", a=[3, 5])
        self.assertEqual((op_types(model), values(model).shape), (["Slice", "ReduceSum"], (0,)))

    def test_named_sizes(self):
        term = "add(matmul(a, b), matmul(d, b))"
        self.assertEqual(len(op_types(self.rewritten(term, a=["n", 3, 2], d=["n", 3, 2], b=[2, 9]))), 2)
        self.assertEqual(len(op_types(self.rewritten(term, a=["n", 3, 2], d=["k", 3, 2], b=[2, 9]))), 3)
        self.assertEqual(op_types(self.rewritten("neg(transpose(transpose(a)))", a=["n", "k"])), ["Neg"])

    def test_placeholders_are_no_names(self):
        for placeholder in ("?", "None"):
            model = model_of("add(matmul(a, b), matmul(d, b))", {"a": ["n", 3, 2], "d": ["n", 3, 2], "b": [2, 9]})
            for value in [*model.graph.input, *model.graph.value_info, *model.graph.output]:
                for size in value.type.tensor_type.shape.dim:
                    if size.dim_param:
                        size.dim_param = placeholder
            self.assertEqual(len(op_types(module(SAMPLE)["rewrite"](model))), 3)

    def test_omissions_are_listed(self):
        self.assertEqual(sorted(module(SAMPLE)["OMITTED"]), ["commute", "shared", "shift"])
        self.assertIn('odd "name"\n)', [rule.name for rule in module(SAMPLE)["RULES"]])
        self.assertIn("RULES", module("core"))


if __name__ == "__main__":
    unittest.main()
