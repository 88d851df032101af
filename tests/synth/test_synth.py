"""`synth` and `derive` end to end, on several threads and, where the build has MPI, on several ranks."""

import json
import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

TOOL = os.environ["TAUTOMER"]
RULES = Path(__file__).resolve().parents[2] / "rules"
MPIRUN = os.environ.get("MPIRUN")
LOOPBACK = shlex.split("--oversubscribe --mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo")
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
SMALL = ["synth", "--max-ops", "3", "--ops", "add,matmul,transpose,max", "--shapes", "a=[m,n] b=[m,n] c=[n,k]"]


def run(*arguments, ranks=None):
    launcher = [MPIRUN, *LOOPBACK, "-n", str(ranks)] if ranks else []
    command = [*launcher, TOOL, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | AS_ROOT, check=False)


class Synth(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.expected = run(*SMALL, "--threads", 1).stdout

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.output = self.folder / "rules.json"

    def search(self, *flags, ranks=None):
        done = run(*SMALL, "-o", self.output, *flags, ranks=ranks)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def test_threads_write_the_same_bytes(self):
        self.search("--threads", 2, "--report", self.folder / "report.json")
        self.assertEqual(self.output.read_text(), self.expected)
        report = json.loads((self.folder / "report.json").read_text())
        self.assertEqual(report["rules"], len(json.loads(self.expected)["rules"]))
        self.assertEqual([level["ops"] for level in report["levels"]], [1, 2, 3])

    @unittest.skipUnless(MPIRUN, "built without MPI")
    def test_ranks_write_the_same_bytes_and_share_checkpoints(self):
        for ranks in (2, 3):
            self.search("--threads", 1, "--checkpoint", self.folder / str(ranks), ranks=ranks)
            self.assertEqual(self.output.read_text(), self.expected)
            self.output.unlink()
        self.assertIn("3 of 3 levels resumed", self.search("--checkpoint", self.folder / "3").stderr)
        self.assertEqual(self.output.read_text(), self.expected)

    @unittest.skipUnless(MPIRUN, "built without MPI")
    def test_one_rank_failing_ends_them_all(self):
        done = run(*SMALL, "-o", self.folder / "missing" / "rules.json", ranks=2)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("rules.json", done.stderr)

    def test_the_recipe_reproduces_the_shipped_set(self):
        done = run("synth", "--recipe", RULES / "synthesized.recipe.json")
        self.assertEqual(done.returncode, 0, done.stderr)
        is_current = done.stdout == (RULES / "synthesized.json").read_text()
        self.assertTrue(is_current, "rules/synthesized.json is stale: docs/synthesis.md says how to make it again")

    def test_a_time_limit_leaves_a_valid_set(self):
        done = run("synth", "--max-ops", 4, "--time-limit", 0.3)
        self.assertIn("stopped early", done.stderr)
        self.assertEqual(json.loads(done.stdout)["format"], "tautomer-rules")

    def test_bad_flags_leave_the_output_whole(self):
        self.output.write_text("kept")
        for flags, cause in [
            (["--max-ops", 0], "from 1 to 8"),
            (["--ops", "add,matmull"], "did you mean 'matmul'"),
            (["--ops", "batch_norm"], "cannot search 'batch_norm'"),
            (["--memory-limit", "lots"], "no amount of memory"),
            (["--max-ops", 1, "--memory-limit", "1M"], "would need about"),
            (["--recipe", RULES / "synthesized.recipe.json", "--max-ops", 2], "takes the place"),
            (["--recipe", self.output], "overwrite"),
        ]:
            done = run("synth", "-o", self.output, *flags)
            self.assertEqual(done.returncode, 2, flags)
            self.assertIn(cause, done.stderr)
            self.assertEqual(self.output.read_text(), "kept")


class Derive(unittest.TestCase):
    def test_steps_lead_from_one_side_to_the_other(self):
        left, right = "matmul(add(a, b), c)", "add(matmul(b, c), matmul(a, c))"
        done = run("derive", left, right, "--shapes", "a=[m,k] b=[m,k] c=[k,n]", "--rules", "synthesized")
        self.assertEqual(done.returncode, 0, done.stderr)
        lines = done.stdout.splitlines()
        self.assertIn(left, lines[1])
        self.assertIn(right, lines[-1])

    def test_exit_statuses(self):
        self.assertEqual(run("derive", "matmul(a, b)", "matmul(b, a)", "--shapes", "a=[n,n] b=[n,n]").returncode, 1)
        self.assertEqual(run("derive", "matmul(a, a)", "a", "--shapes", "a=[m,n]").returncode, 2)


if __name__ == "__main__":
    unittest.main()
