"""Files that a release wrote still open. Those under v1/ and v2/ never change; a new version gets a new folder."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

STORED = Path(__file__).resolve().parent / "v1"


def call(*arguments):
    return subprocess.run([os.environ["TAUTOMER"], *arguments], capture_output=True, text=True, cwd=STORED, check=False)


def fields(value, path=""):
    """The paths of all members, with the positions in lists left out."""
    if isinstance(value, list):
        return {field for item in value for field in fields(item, path)}
    if isinstance(value, dict):
        return {path}.union(*(fields(member, f"{path}/{key}") for key, member in value.items()))
    return {path}


class Stored(unittest.TestCase):
    def output(self, *arguments):
        done = call(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def check_rule_sets(self, folder):
        stored = json.loads((folder / "rules.json").read_text())["rules"]
        for name in ("rules.tr", "rules.json"):
            read = json.loads(self.output("rules", "export", folder / name, "--to", "json"))["rules"]
            for was, now in zip(stored, read, strict=True):
                self.assertLessEqual(was.items(), now.items())


class Version2(Stored):
    folder = STORED.with_name("v2")

    def test_rule_sets_keep_every_member(self):
        self.check_rule_sets(self.folder)
        self.assertIn("8 proved for all sizes", self.output("rules", "check", self.folder / "rules.json"))

    def test_a_recipe(self):
        names = [
            rule["name"] for rule in json.loads(self.output("synth", "--recipe", self.folder / "recipe.json"))["rules"]
        ]
        self.assertIn("exp-undoes-log", names)
        self.assertIn("join-parallel-matmul", " ".join(names))


class Loops(Stored):
    def test_a_program_and_its_trace(self):
        stored = (STORED / "product.loops").read_text()
        self.assertEqual(self.output("schedule", "product.loops", "--rule", "auto-inline", "--sketch", "0"), stored)
        self.assertEqual(self.output("schedule", "product.tg", "--trace", "trace.json"), stored)

    def test_a_list_of_sketches_keeps_its_fields(self):
        now = json.loads(self.output("schedule", "product.tg", "--report", "-"))
        self.assertLessEqual(fields(json.loads((STORED / "sketches.json").read_text())), fields(now))

    def test_tuning_records(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        records = shutil.copy(STORED / "tuning.json", folder)
        flags = ("--records", records, "--instructions", "baseline", "--threads", "1", "--time-limit", "0")
        self.assertIn("as recorded", self.output("compile", "product.tg", "-o", folder / "p.so", *flags))


class Version1(Stored):
    def test_a_graph(self):
        self.assertIn("output y: f32[n, 3, 3, 4]", self.output("show", "graph.tg"))

    def test_rule_sets_keep_every_member(self):
        self.check_rule_sets(STORED)

    def test_a_recipe(self):
        self.assertIn("transpose", self.output("synth", "--recipe", "recipe.json"))

    def test_a_profile(self):
        flags = (
            "--assume=batch=4",
            "--assume=r=4",
            "--assume=m=4",
            "--assume=k=4",
            "--profile",
            "profile.json",
            "--report",
            "-",
        )
        report = json.loads(self.output("optimize", "reported.tg", "--dry-run", *flags))
        self.assertGreater(report["before"]["estimated_seconds"], 2e-3)

    def test_a_report_opens(self):
        done = call("view", "report.json", "-o", "-")
        if "has no viewer" in done.stderr:
            self.skipTest("built without the viewer")
        self.assertIn("contraction-order", done.stdout, done.stderr)

    def test_a_report_loses_no_field(self):
        now = self.output("optimize", "reported.tg", "--dry-run", "--assume", "batch=4", "--report", "-")
        self.assertLessEqual(fields(json.loads((STORED / "report.json").read_text())), fields(json.loads(now)))


if __name__ == "__main__":
    unittest.main()
