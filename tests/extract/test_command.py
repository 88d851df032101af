"""`tautomer extract`, end to end."""

import json
import os
import random
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

TOOL = os.environ["TAUTOMER"]

SHARING = {
    "nodes": {
        "pair": {"op": "pair", "eclass": "top", "children": ["a1", "b1"]},
        "loop": {"op": "id", "eclass": "top", "children": ["pair"], "cost": 0},
        "a1": {"op": "a", "eclass": "A", "cost": 4},
        "a2": {"op": "f", "eclass": "A", "children": ["s"], "cost": 0},
        "a3": {"op": "g", "eclass": "A", "cost": 0, "subsumed": True},
        "b1": {"op": "b", "eclass": "B", "cost": 4},
        "b2": {"op": "f", "eclass": "B", "children": ["s"], "cost": 0},
        "s": {"op": "s", "eclass": "S", "cost": 5},
    },
    "root_eclasses": ["top", "top"],
    "comment": "an unknown key",
}


def vertex_cover(vertices=300, edges=1500):
    """Too hard to prove, so only a limit ends the search."""
    draw = random.Random(1)
    nodes = {f"v{i}": {"op": "vertex", "eclass": f"v{i}"} for i in range(vertices)}
    for edge in range(edges):
        for end in draw.sample(range(vertices), 2):
            nodes[f"e{edge}.{end}"] = {"op": "end", "eclass": f"e{edge}", "children": [f"v{end}"], "cost": 0}
    return {"nodes": nodes, "root_eclasses": [f"e{edge}" for edge in range(edges)]}


class Extract(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.input, self.report = self.folder / "in.json", self.folder / "report.json"

    def extract(self, egraph, *flags):
        self.input.write_text(json.dumps(egraph))
        command = [TOOL, "extract", self.input, "--report", self.report, *flags]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def stop(self):
        return json.loads(self.report.read_text())["stop"]

    def test_sharing_pays(self):
        for method in ("greedy", "exact"):
            result = json.loads(self.extract(SHARING, "--method", method).stdout)
            self.assertEqual(result["choices"], {"top": "pair", "A": "a2", "B": "b2", "S": "s"})
            self.assertEqual((result["cost"], result["lower_bound"], self.stop()), (6, 6, "optimal"))

    def test_trees_have_no_bound(self):
        result = json.loads(self.extract(SHARING, "--method", "tree").stdout)
        self.assertEqual((result["cost"], result["lower_bound"]), (9, None))

    def test_limits_end_the_search_unproved(self):
        for flags, stop in ((("--time-limit", "0.5"), "time-limit"), (("--effort", "0.01"), "work-limit")):
            result = json.loads(self.extract(vertex_cover(), *flags).stdout)
            self.assertLess(result["lower_bound"] or 0, result["cost"])
            self.assertEqual(self.stop(), stop)

    def test_an_interrupt_keeps_the_best(self):
        # The tool catches interrupts before it opens its input, and opening a pipe waits for the other end.
        os.mkfifo(self.input)
        command = [TOOL, "extract", self.input, "--report", self.report, "--time-limit", "100"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            self.input.write_text(json.dumps(vertex_cover()))
            process.send_signal(signal.SIGINT)
            result = json.loads(process.communicate()[0])
        self.assertEqual((process.returncode, self.stop()), (0, "interrupted"))
        self.assertIn("e0", result["choices"])

    def test_bad_input_is_refused_and_nothing_is_written(self):
        endless = {"nodes": {"n": {"op": "f", "eclass": "c", "children": ["n"]}}, "root_eclasses": ["c"]}
        output = self.folder / "out.json"
        for egraph, flags, message in (
            (endless, ("-o", output), "root class 'c' has no finite term"),
            (SHARING | {"root_eclasses": ["nowhere"]}, ("-o", output), "'nowhere'"),
            (SHARING | {"root_eclasses": []}, ("-o", output), "nothing to extract"),
            (SHARING, ("-o", self.input), "overwrite an input"),
            (SHARING, ("-o", self.report), "another output"),
            (SHARING, ("--method", "gredy"), "did you mean 'greedy'"),
        ):
            done = self.extract(egraph, *flags)
            self.assertEqual(done.returncode, 2)
            self.assertIn(message, done.stderr)
            self.assertEqual(list(self.folder.iterdir()), [self.input])


if __name__ == "__main__":
    unittest.main()
