"""`tautomer saturate`, end to end."""

import json
import os
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SUM = "comm: (add ?a ?b) => (add ?b ?a)\nassoc: (add (add ?a ?b) ?c) => (add ?a (add ?b ?c))\nzero: (add ?a 0) => ?a"


class Saturate(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def command(self, term, rules, *options):
        term = term if isinstance(term, Path) else self.file("in.term", term)
        rules = rules if isinstance(rules, Path) else self.file("in.rules", rules)
        return [os.environ["TAUTOMER"], "saturate", term, "--rules", rules, *options]

    def saturate(self, *arguments, status=0):
        done = subprocess.run(self.command(*arguments), capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def test_prints_the_smallest_term_and_a_report(self):
        report = self.folder / "report.json"
        self.assertEqual(self.saturate("(f (add 0 (add x 0)))", SUM, "--report", report).stdout, "(f x)\n")
        self.assertEqual(json.loads(report.read_text())["stop"], "saturated")

    def test_the_memory_limit_takes_a_unit(self):
        term = "".join(f"(add x{i} " for i in range(14)) + "y" + ")" * 14
        self.assertIn("memory-limit: ", self.saturate(term, SUM, "--memory-limit", "1M").stderr)

    def test_a_smallest_term_that_takes_many_steps_to_find(self):
        wide = "a " * 30
        rules = [f"r{i}: (f{i} {wide}) => (s (f{i + 1} {wide}))" for i in range(20)] + [f"end: (f20 {wide}) => z"]
        done = self.saturate(f"(f0 {wide})", "\n".join(rules))
        self.assertEqual(done.stdout, "(s " * 20 + "z" + ")" * 20 + "\n")

    def test_explains_the_example(self):
        lines = self.saturate(EXAMPLES / "algebra.term", EXAMPLES / "algebra.rules", "--explain").stdout.splitlines()
        self.assertEqual(lines[0], (EXAMPLES / "algebra.term").read_text().strip())
        self.assertTrue(lines[-1].startswith("(mul a (add "), lines)

    def test_a_goal_decides_the_exit_status(self):
        term = "(add (add a b) c)"
        self.saturate(term, SUM, "--goal", self.file("goal", "(add c (add b a))"))
        self.saturate(term, SUM, "--goal", self.file("goal", "(add a b)"), status=1)
        self.saturate(term, SUM, "--goal", self.file("goal", "(add (add c a) b)"), "--iterations", "0", status=3)

    def test_a_pattern_as_the_goal(self):
        done = self.saturate("(add (add a b) c)", SUM, "--goal", self.file("goal", "(add ?rest b)"), "--explain")
        self.assertRegex(done.stderr, r"\?rest = \(add (a c|c a)\)")
        self.assertRegex(done.stdout.splitlines()[-1], r"^\(add \(add . .\) b\)  ;")
        self.saturate("(add a b)", SUM, "--goal", self.file("goal", "(add ?x ?x)"), status=1)

    def test_eggs_schedule_gets_a_turn_at_a_goal_that_ours_misses(self):
        wide = "(all " + " ".join(f"(f x{i})" for i in range(1001)) + " start)"
        rules = "grow: (f ?a) => (g (h ?a))\nfirst: start => middle\nsecond: middle => end"
        options = (
            "--goal",
            self.file("goal", f"(all {' '.join(f'?v{i}' for i in range(1001))} end)"),
            "--node-limit",
            "2500",
        )
        self.saturate(wide, rules, *options, "--scheduler", "backoff", status=3)
        self.saturate(wide, rules, *options)

    def test_folding(self):
        done = self.saturate("(add (add x 1/2) (div 3 2))", SUM, "--fold", "rational", "--explain")
        self.assertRegex(done.stdout, r"; arithmetic\n(.*\n)*\(add (x 2|2 x)\)|\(add (x 2|2 x)\)  ; arithmetic")
        self.assertIn("4,096 bits", self.saturate("(pow 3 9999)", SUM, "--fold", "integer").stderr)
        self.assertIn("'0' equal to '1'", self.saturate("0", "r: 0 => 1", "--fold", "integer", status=2).stderr)

    def test_a_root_is_named_by_class_node_or_term(self):
        nodes = {"n1": {"op": "x", "eclass": 1}, "n2": {"op": "f", "eclass": 2, "children": ["n1"]}}
        graph = self.file("rootless.json", json.dumps({"nodes": nodes}))
        self.assertIn("such as --root '2'", self.saturate(graph, SUM, status=2).stderr)
        roots = "--root", "2", "--root", "n1", "--root", "(f x)"
        self.assertEqual(self.saturate(graph, SUM, *roots).stdout, "(f x)\nx\n(f x)\n")
        self.assertIn("'(f y)' is no class", self.saturate(graph, SUM, "--root", "(f y)", status=2).stderr)
        done = subprocess.run(
            [os.environ["TAUTOMER"], "extract", graph, "--root", "2"], capture_output=True, check=True
        )
        self.assertEqual(json.loads(done.stdout)["choices"], {"1": "n1", "2": "n2"})

    def test_a_root_whose_terms_are_all_subsumed(self):
        self.assertIn("subsumed", self.saturate("(f x)", "r: (f ?a) => (g (f ?a)) :subsume", status=2).stderr)

    def test_a_run_resumes_from_a_written_e_graph(self):
        half = self.folder / "half.json"
        self.saturate("(add (add (add a b) c) d)", SUM, "--iterations", "2", "-o", half)
        self.assertIn("saturated: 54 nodes in 15 classes", self.saturate(half, SUM).stderr)

    def test_bad_input_leaves_files_alone(self):
        output = self.file("out.dot", "old")
        self.assertIn("in.rules:1:9: '?y'", self.saturate("x", "a: x => ?y", "-o", output, status=2).stderr)
        self.assertEqual(output.read_text(), "old")
        self.assertIn("overwrite", self.saturate("x", SUM, "--report", self.folder / "in.rules", status=2).stderr)

    @unittest.skipUnless(Path("/proc/self/status").exists(), "needs to see when the handler is installed")
    def test_ctrl_c_keeps_the_best_term(self):
        term = "(add " * 40 + "x" + "".join(f" x{i})" for i in range(40))
        command = self.command(term, SUM, "--scheduler", "simple", "--time-limit", "60")
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            while process.poll() is None and not catches_interrupts(process.pid):
                time.sleep(0.002)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate()
        self.assertEqual(out.count("add"), 40)
        self.assertIn("interrupted", err)

    def test_a_condition_sees_the_numbers_of_a_class_that_was_just_merged(self):
        rules = "g: (g ?x) => -5\nabs: (abs ?a) => ?a if (not (< ?a 0))"
        for term in ("(pair (g x) (abs -5))", "(pair (abs -5) (g x))"):
            self.assertIn("(abs -5)", self.saturate(term, rules).stdout)

    def test_a_comment_may_look_like_a_rule(self):
        self.assertEqual(self.saturate("(f x)", "r: (f ?a)\n  => ?a ; note: f x => x").stdout, "x\n")


def catches_interrupts(pid):
    mask = Path(f"/proc/{pid}/status").read_text().split("SigCgt:")[1].split()[0]
    return int(mask, 16) >> (signal.SIGINT - 1) & 1


if __name__ == "__main__":
    unittest.main()
