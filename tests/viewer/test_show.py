"""`tautomer show`, with Graphviz as the judge of the DOT."""

import json
import re
import shutil
import subprocess
import sys
import unittest

from tool import HOSTILE, ToolTest, quoted

try:
    import onnx
except ImportError:
    onnx = None

if not shutil.which("dot") or not shutil.which("gc"):
    sys.exit(77)

UNEVEN = """
input x: f32[n, 4]
input late: f32[4]
input unused: f32[1]
shared = relu(x)
output early = shared
output y = sub(late, mul(exp(shared), sum(shared, axis=0)))
"""


def drawn_text(thing, key="_ldraw_"):
    return "\n".join(step["text"] for step in thing.get(key, []) if step["op"] == "T")


class Show(ToolTest):
    def laid_out(self, path):
        """The nodes by their text as drawn, and the edges as (tail, head, text, operand number)."""
        dot = self.call("show", path, "--format", "dot")
        done = subprocess.run(["dot", "-Tjson"], input=dot, capture_output=True, encoding="utf-8")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        graph = json.loads(done.stdout)
        names = [drawn_text(node) for node in graph["objects"]]
        edges = {(names[e["tail"]], names[e["head"]], drawn_text(e), drawn_text(e, "_hldraw_")) for e in graph["edges"]}
        return {name: node for name, node in zip(names, graph["objects"], strict=True) if "pos" in node}, edges

    def test_text_has_the_signature_and_then_each_operation_once(self):
        self.assertEqual(
            self.call("show", self.write("g.tg", UNEVEN)).splitlines(),
            [
                "input x: f32[n, 4]",
                "input late: f32[4]",
                "input unused: f32[1]",
                "output early: f32[n, 4]",
                "output y: f32[n, 4]",
                "early: f32[n, 4] = relu(x)",
                "A: f32[n, 4] = exp(early)",
                "B: f32[4] = sum(early, axis=0)",
                "C: f32[n, 4] = mul(A, B)",
                "y: f32[n, 4] = sub(late, C)",
            ],
        )

    def test_letters_pass_z_and_skip_names_in_use(self):
        text = self.call("show", self.write("g.tg", f"input C: f32[2]\noutput y = {'neg(' * 29}C{')' * 29}"))
        self.assertEqual(
            re.findall(r"^(\w+): .* = ", text, re.M), [*"ABDEFGHIJKLMNOPQRSTUVWXYZ", "AA", "AB", "AC", "y"]
        )

    def test_inputs_are_on_top_and_outputs_at_the_bottom(self):
        nodes, edges = self.laid_out(self.write("g.tg", UNEVEN))
        height = {name: float(node["pos"].split(",")[1]) for name, node in nodes.items()}
        self.assertEqual({name for name in nodes if height[name] == max(height.values())}, {"x", "late", "unused"})
        self.assertEqual({name for name in nodes if height[name] == min(height.values())}, {"early", "y"})
        boxes = {name for name, node in nodes.items() if node["shape"] == "box"}
        self.assertEqual(boxes, {"relu", "exp", "sum\naxis=0", "mul", "sub"})
        self.assertEqual({head for tail, head, *_ in edges if tail == "relu"}, {"exp", "sum\naxis=0", "early"})
        self.assertLessEqual({("late", "sub", "f32[4]", "0"), ("mul", "sub", "f32[n, 4]", "1")}, edges)

    @unittest.skipUnless(onnx, "needs onnx")
    def test_several_results_can_be_told_apart(self):
        graph = """(float[n,8] x) => (float[n,2] y, int64[n,2] z) <int64[1] k = {2}> {
            v, i = TopK(x, k)  y = Relu(v)  z = Neg(i) }"""
        path = self.folder / "g.onnx"
        onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]> g {graph}'), path)
        self.assertIn('v: f32[n, 2], i: i64[n, 2] = "TopK"(x, k)\n', self.call("show", path))
        _, edges = self.laid_out(path)
        self.assertLessEqual({("TopK", "relu", "v: f32[n, 2]", ""), ("TopK", "neg", "i: i64[n, 2]", "")}, edges)

    def test_hostile_names_stay_text(self):
        names = [HOSTILE, '"]; a -> b; x [label="', "ends in \\", "<b>bold</b>", "two\nlines", "\\G\\l{a|b}"]
        inputs = "".join(f"input {quoted(name)}: f32[2]\n" for name in names)
        path = self.write("g.tg", f"{inputs}output y = concat({', '.join(map(quoted, names))}, axis=0)")
        nodes, _ = self.laid_out(path)
        self.assertEqual(set(nodes), {*names, "concat\naxis=0", "y"})
        self.assertTrue(self.call("show", path).startswith(inputs))

    def test_a_name_too_long_for_graphviz_loses_its_middle(self):
        name = "start" + "é&" * 10_000 + "end"
        nodes, _ = self.laid_out(self.write("g.tg", f"input {quoted(name)}: f32[2]\noutput y = neg({quoted(name)})"))
        self.assertRegex(max(nodes, key=len), r"^start[é&]+\.\.\.[é&]+end$")

    def test_a_chain_of_100000_nodes(self):
        steps = "".join(f"v{i + 1} = neg(v{i})\n" for i in range(100_000))
        path = self.write("g.tg", f"input v0: f32[2]\n{steps}output v100000")
        lines = self.call("show", path).splitlines()
        self.assertEqual((len(lines), lines[-1]), (100_002, "v100000: f32[2] = neg(v99999)"))
        dot = self.call("show", path, "--format", "dot")
        counts = subprocess.run(["gc", "-ne"], input=dot, capture_output=True, text=True, check=True).stdout
        self.assertEqual(counts.split()[:2], ["100002", "100001"])


if __name__ == "__main__":
    unittest.main()
