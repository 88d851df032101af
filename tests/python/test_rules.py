"""Rule sets and identities give what the commands give, and draw themselves."""

import json
import pickle
import unittest
import warnings
from html.parser import HTMLParser
from unittest import mock

from models import LAYERS, ROOT, Case, command, np, operators, weighted

import tautomer

SAMPLE = ROOT / "tests/rewrite/files/sample.tr"


class Rules(Case):
    def test_listings_and_exports_are_those_of_the_command(self):
        for source in ("core", SAMPLE):
            rules = tautomer.load_rules(source)
            self.assertEqual(f"{rules}\n", command("rules", "list", source).stdout)
            self.assertEqual(pickle.loads(pickle.dumps(rules)), rules)
            for to, directed in [("json", False), ("text", True), ("egglog", False), ("onnxscript", False)]:
                done = command("rules", "export", source, "--to", to, *["--directed"] * directed)
                with self.subTest(source=source, to=to), warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always")
                    self.assertEqual(rules.export(to, directed=directed), done.stdout)
                    self.assertEqual("".join(f"{warning.message}\n" for warning in caught), done.stderr)

    def test_synthesis_is_that_of_the_command(self):
        done = command("synth", "--max-ops", 2, "--ops", "add,relu,sum", "--shapes", "a=[m,n] b=[m,n]")
        keywords = {"max_ops": 2, "ops": ["add", "relu", "sum"], "shapes": "a=[m,n] b=[m,n]", "checkpoint": self.folder}
        rules = tautomer.synthesize(**keywords)
        self.assertEqual(rules.export(), done.stdout)
        self.assertEqual(rules.report["rules"], len(rules))
        self.assertTrue(all(level["resumed"] for level in tautomer.synthesize(**keywords).report["levels"]))
        with self.assertWarnsRegex(UserWarning, "stopped early"):
            self.assertFalse(tautomer.synthesize(time_limit=0).report["finished"])

    def test_a_set_in_memory_drives_the_searches(self):
        rules = tautomer.load_rules(SAMPLE)[:1]
        self.assertEqual(operators(tautomer.optimize(weighted(LAYERS), rules=rules)[0]), ["MatMul"])
        self.assertEqual(operators(tautomer.optimize(weighted(LAYERS), rules=[])[0]), ["MatMul", "MatMul"])
        terms, shapes = ("matmul(a, matmul(b, c))", "matmul(matmul(a, b), c)"), "a=[m,k] b=[k,n] c=[n,p]"
        derivation = tautomer.derive(*terms, shapes=shapes, rules=rules)
        self.assertEqual(derivation.steps, (tautomer.Step(rule="assoc", reversed=True, term=terms[1]),))
        self.assertEqual(f"{derivation}\n", command("derive", *terms, "--shapes", shapes, "--rules", SAMPLE).stdout)
        self.assertTrue(derivation)
        self.assertFalse(tautomer.derive(*terms, shapes=shapes, rules=[]))

    def test_a_counterexample_is_one_in_numpy(self):
        verdict = tautomer.prove("matmul(a, b)", "matmul(b, a)", shapes="a=[n,n] b=[n,n]")
        a, b = verdict.counterexample.values["a"], verdict.counterexample.values["b"]
        self.assertEqual(a.shape, (verdict.counterexample.sizes["n"],) * 2)
        self.assertFalse(np.allclose(a @ b, b @ a))
        self.assertFalse(verdict)
        self.assertTrue(tautomer.prove("matmul(a, b)", "matmul(b, a)", shapes="a=[n,n] b=[n,n]", when="n == 1"))

    def test_errors_give_the_place(self):
        misfit = tautomer.Rule(name="misfit", shapes="a=[2] b=[3]", lhs="add(a, b)", rhs="a")
        for call, message in [
            (lambda: tautomer.prove("matmull(a, a)", "a", shapes="a=[n,n]"), "^LHS:1:1: .*did you mean 'matmul'"),
            (lambda: tautomer.derive("a", "a", shapes="a=[n"), "^--shapes:1:"),
            (lambda: tautomer.load_rules("synthesised"), "did you mean 'synthesized'"),
            (lambda: tautomer.load_rules("core").export("eglog"), "did you mean 'egglog'"),
            (lambda: tautomer.RuleSet([misfit]), "^rule 'misfit': "),
            (lambda: tautomer.synthesize(ops="add,mull"), "^--ops: "),
            (lambda: tautomer.synthesize(max_ops=6, memory_limit=10**6), "memory"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(tautomer.Error, message):
                call()


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


class Notebooks(Case):
    def setUp(self):
        super().setUp()
        rule = tautomer.Rule(name='"><b>', shapes="a=[n]", lhs="neg(neg(a))", rhs="a")
        self.values = [tautomer.RuleSet([rule]), tautomer.optimize(weighted(LAYERS), check=True)[1]]

    def test_a_cell_is_the_page_in_a_sandbox(self):
        saved = self.folder / "report.json"
        saved.write_text(self.values[1].to_json())
        self.assertIn("check", json.loads(saved.read_text()))
        if "viewer" in command("view", saved, "-o", self.folder / "page.html").stderr:
            self.skipTest("this build has no viewer")
        self.assertEqual(self.values[1].to_html(), (self.folder / "page.html").read_text())
        for value in self.values:
            ((tag, attributes),) = Tags(value._repr_html_()).found
            self.assertEqual((tag, attributes["sandbox"]), ("iframe", "allow-scripts"))
            self.assertEqual(attributes["srcdoc"], value.to_html())

    def test_without_the_viewer_a_cell_is_text(self):
        for value, text in zip(self.values, ["neg(neg(a))", "FLOPs"], strict=True):
            with mock.patch.object(type(value), "to_html", side_effect=tautomer.Error("no viewer")):
                cell = value._repr_html_()
            self.assertEqual(Tags(cell).found, [("pre", {})])
            self.assertIn(text, cell)


if __name__ == "__main__":
    unittest.main()
