"""`tautomer view` and `optimize --html` as commands: what they write, and what they refuse."""

import json
import re
import unittest

from tool import HAS_VIEWER, ROOT, ToolTest

ADAPTER = ROOT / "examples/adapter.tg"


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.S)[1])


class WithoutViewer(ToolTest):
    def test_both_commands_say_so_and_write_nothing(self):
        self.assertIn("-Dviewer=enabled", self.call("view", "core", "-o", "p.html", status=2))
        self.assertIn("-Dviewer=enabled", self.call("optimize", ADAPTER, "-o", "o.tg", "--html", "p.html", status=2))
        self.assertEqual(list(self.folder.iterdir()), [])


class View(ToolTest):
    def report(self):
        return json.loads(self.call("optimize", ADAPTER, "--dry-run", "--report", "-"))

    def refusal(self, name, text):
        message = self.call("view", self.write(name, text).name, "-o", "p.html", status=2)
        self.assertFalse((self.folder / "p.html").exists())
        return message

    def test_a_page_has_a_policy_and_the_licences_and_is_the_same_each_time(self):
        page = self.call("view", "core", "-o", "-")
        self.assertEqual(page, self.call("view", "core", "-o", "-"))
        self.assertIn("default-src 'none'", page)
        self.assertNotIn("unsafe-", page)
        for notice in ("@dagrejs/dagre", "Chris Pettitt", "d3-zoom", "Mike Bostock"):
            self.assertIn(notice, page)

    def test_shapes_keep_stars_apart_from_their_products(self):
        rules = """
flat: reshape(relu(a), shape=[B*m]) => relu(reshape(a, shape=[B*m])) for a=[*B,m]
first: neg(sum(a, axis=0)) => sum(neg(a), axis=0) for a=[*B,m]
"""
        self.assertEqual(
            [rule["shapes"] for rule in data_of(self.call("view", "-", "-o", "-", stdin=rules))["known"]],
            [[["[*B, m]", "[B*m]"], ["[B*m]", "[B*m]"]], [[None, None], ["[*B, m]", None]]],
        )

    def test_one_step_gives_the_page_of_two(self):
        self.call("optimize", ADAPTER, "-o", "o.tg", "--report", "r.json", "--html", "one.html")
        self.call("view", "r.json", "-o", "two.html")
        one, two = ((self.folder / name).read_text(encoding="utf-8") for name in ("one.html", "two.html"))
        self.assertEqual(one, two)
        self.assertEqual(data_of(one)["report"], json.loads((self.folder / "r.json").read_text()))

    def test_bad_files_get_a_place_and_a_cause(self):
        self.assertIn("a.json:1:", self.refusal("a.json", '{"format": '))
        self.assertIn('a.json: expected "format"', self.refusal("a.json", "[]"))
        self.assertIn("a.tr:2: rule 'r': ", self.refusal("a.tr", "\nr: matmul(a, a) => a for a=[m,n]"))
        self.assertIn("g.tg: this is a graph", self.refusal("g.tg", "input x: f32[2]"))
        self.assertIn("'synthesized'", self.call("view", "synthesised", "-o", "p.html", status=2))

    def test_a_newer_format_is_refused_by_name(self):
        report = json.dumps(self.report() | {"version": 2})
        self.assertIn("version 2 of the format tautomer-optimize-report is newer", self.refusal("r.json", report))
        rules = '{"format": "tautomer-rules", "version": 3, "rules": []}'
        self.assertIn("version 3 of the rule format is newer", self.refusal("r.json", rules))

    def test_a_damaged_report_names_the_member(self):
        intact = json.dumps(self.report())
        for path, value, message in [
            (["before", "nodes"], "3", "before.nodes: expected an integer, found a string"),
            (["dims"], {"r": [4, 2]}, "dims['r']: a range needs LO <= HI"),
            (["rewrites", 0], {}, "rewrites[0]: the key 'nodes' is missing"),
            (
                ["rewrites", 0, "graph", "values", 0, "operands"],
                [0],
                "values[0].operands[0]: expected an index below 0",
            ),
            (["rewrites", 0, "steps", 0, "results"], [999], "rewrites[0].steps[0].results[0]: expected an index"),
        ]:
            part = report = json.loads(intact)
            for key in path[:-1]:
                part = part[key]
            part[path[-1]] = value
            self.assertRegex(self.refusal("r.json", json.dumps(report)), rf"r\.json: .*{re.escape(message)}")

    def test_the_input_is_never_overwritten(self):
        path = self.write("a.tr", "r: neg(neg(a)) => a for a=[m]")
        (self.folder / "link.html").symlink_to(path)
        for output in ("a.tr", "./a.tr", "link.html"):
            self.assertIn("a file of its own", self.call("view", "a.tr", "-o", output, status=2))
        self.assertEqual(path.read_text(), "r: neg(neg(a)) => a for a=[m]")

    def test_a_bad_page_path_is_found_before_the_model_is_replaced(self):
        model = self.write("m.tg", ADAPTER.read_text())
        self.call("optimize", "m.tg", "-o", "m.tg", "--html", "missing/p.html", status=2)
        for page in ("m.tg", "./o.tg", "./r.json"):
            message = self.call("optimize", "m.tg", "-o", "o.tg", "--report", "r.json", "--html", page, status=2)
            self.assertIn("a file of its own", message)
        self.assertEqual((list(self.folder.iterdir()), model.read_text()), ([model], ADAPTER.read_text()))


if __name__ == "__main__":
    unittest.main(defaultTest="View" if HAS_VIEWER else "WithoutViewer")
