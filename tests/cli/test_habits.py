"""What every command does alike: help, suggestions, pipes, progress, untidy files, and refusals past a limit."""

import json
import os
import pty
import re
import resource
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOL = os.environ["TAUTOMER"]
GRAPH = 'input "größe": f32[n, 8]\nparam w: f32[8, 8]\n# A comment\noutput y = sum(matmul("größe", w), axis=1)\n'
RULES = "shapes a=[m,n]\ntwice: transpose(transpose(a))\n  => a\n"
EGRAPH = {"nodes": {"é": {"op": "x", "eclass": "c", "cost": 2}}, "root_eclasses": ["c"]}
RULE_SET = {"format": "tautomer-rules", "version": 1, "rules": []}
UNTIDY = {
    "a byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace("  ", "\t").replace(", ", ",\t"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no last line end": str.rstrip,
}


def cap_memory():
    # The sanitizers reserve terabytes of address space.
    if "TAUTOMER_SANITIZED" not in os.environ:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


class Habits(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, name, text):
        (self.folder / name).write_bytes(text.encode())
        return name

    def call(self, *arguments, status=0, **options):
        done = subprocess.run([TOOL, *arguments], capture_output=True, cwd=self.folder, check=False, **options)
        self.assertEqual(done.returncode, status, done.stderr[-500:])
        return done

    def refusal(self, *arguments):
        return self.call(*arguments, status=2, preexec_fn=cap_memory).stderr.decode()

    def test_each_command_has_an_example(self):
        def visit(*words):
            text = self.call(*words, "--help").stdout.decode()
            inner = re.findall(r"^  (\w+)", text.partition("Subcommands:")[2].split("\n\n")[0], re.MULTILINE)
            self.assertTrue(inner or f"Example:\n  tautomer {' '.join(words)}" in text, words)
            return 1 + sum(visit(*words, name) for name in inner)

        self.assertGreater(visit(), 12)
        self.assertRegex(self.call("--version").stdout.decode(), r"tautomer \d+\.\d+")
        self.assertIn("Subcommands:", self.refusal())

    def test_a_misspelt_name_gets_a_suggestion(self):
        optimize = ["optimize", self.file("g.tg", GRAPH.replace("[n,", "[batch,")), "--dry-run"]
        for arguments, meant in [
            (["optimise"], "optimize"),
            (["rules", "lst"], "list"),
            ([*optimize, "--asume=batch=2"], "--assume"),
            ([*optimize, "--dim", "bacth=2"], "batch"),
            ([*optimize, "--skip-rule", "contraction-ordr"], "contraction-order"),
            (["prove", "negg(a)", "a", "--shapes", "a=[n]"], "neg"),
        ]:
            self.assertIn(f"did you mean '{meant}'?", self.refusal(*arguments))

    def test_a_pipe_carries_either_format(self):
        for name in ("g.tg", "g.onnx"):
            self.call("optimize", self.file("source.tg", GRAPH), "-o", name, "--rules", self.file("none.tr", "\n"))
            self.call("optimize", name, "-o", "cheaper-" + name)
            piped = self.call("optimize", "-", "-o", "-", input=(self.folder / name).read_bytes()).stdout
            self.assertEqual(piped, (self.folder / ("cheaper-" + name)).read_bytes())
            self.assertEqual(self.call("show", "-", input=piped).stdout, self.call("show", "cheaper-" + name).stdout)

    def test_no_output_takes_the_place_of_an_input_or_of_another_output(self):
        graph, rules, term = self.file("g.tg", GRAPH), self.file("r.tr", RULES), self.file("t.term", "x")
        plain, twice = self.file("a.rules", "\n"), self.file("two.tg", "const c: f32[] = 1\noutput c\noutput d = c")
        for arguments in [
            ["optimize", graph, "-o", "o.tg", "--rules", rules, "--report", rules],
            ["optimize", graph, "-o", "o.tg", "--bind", "w=" + self.file("w.npy", ""), "--report", "w.npy"],
            ["derive", "a", "a", "--shapes", "a=[n]", "--rules", rules, "--report", "./r.tr"],
            ["rules", "export", rules, "-o", rules],
            ["synth", "--max-ops", "1", "-o", "s.json", "--report", "./s.json"],
            ["saturate", term, "--rules", plain, "-o", "e.json", "--report", "./e.json"],
            ["run", twice, "-o", "c=" + twice],
            ["run", twice, "-o", "c=y.npy", "-o", "d=y.npy"],
        ]:
            before = {path: path.read_bytes() for path in self.folder.iterdir()}
            self.assertIn("a file of its own", self.refusal(*arguments))
            self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, before)
        self.call("synth", "--max-ops", "1", "--ops", "add", "-o", os.devnull, "--report", os.devnull)

    def test_a_result_with_an_empty_path_is_refused_and_not_lost(self):
        egraph = self.file("e.json", json.dumps(EGRAPH))
        for arguments in (["synth", "--max-ops", "1"], ["extract", egraph], ["rules", "export", "core"]):
            self.assertIn("is empty", self.refusal(*arguments, "-o", ""))
            self.assertEqual(list(self.folder.iterdir()), [self.folder / egraph])

    def test_progress_is_for_terminals_and_needs_no_escape_codes(self):
        arguments = ["optimize", self.file("g.tg", GRAPH), "--dry-run"]
        self.assertEqual(self.call(*arguments).stderr, b"")
        reader, terminal = pty.openpty()
        subprocess.run([TOOL, *arguments], stdout=subprocess.DEVNULL, stderr=terminal, cwd=self.folder, check=True)
        os.write(terminal, b"END")  # A read gets only what the kernel has passed on so far.
        shown = b""
        while not shown.endswith(b"END"):
            shown += os.read(reader, 10_000)
        self.assertIn(b"searching", shown)
        self.assertNotIn(b"\x1b", shown)
        self.assertTrue(shown.endswith(b" \rEND"))

    def test_untidy_files_read_as_clean_ones(self):
        term = self.file("t.term", "(add (mul x y) (mul x z))")
        for name, text, command in [
            ("g.tg", GRAPH, ["show"]),
            ("r.tr", RULES, ["rules", "list"]),
            ("r.json", json.dumps(RULE_SET, indent=2), ["rules", "list"]),
            ("e.json", json.dumps(EGRAPH, indent=2, ensure_ascii=False), ["extract", "-o", "-"]),
            ("a.rules", (ROOT / "examples/algebra.rules").read_text(), ["saturate", term, "--rules"]),
        ]:
            wanted = self.call(*command, self.file(name, text)).stdout
            for fault, spoil in UNTIDY.items():
                self.assertEqual(
                    self.call(*command, self.file(name.upper(), spoil(text))).stdout, wanted, (name, fault)
                )

    def test_what_is_ambiguous_or_newer_is_refused_by_name(self):
        (self.folder / "wide.tg").write_text(GRAPH, encoding="utf-16")
        for arguments, cause in [
            (["show", "wide.tg"], "UTF-16"),
            (["show", self.file("new.tg", "version 2\n" + GRAPH)], "version 2"),
            (["rules", "list", self.file("new.tr", "version 3\n" + RULES)], "version 3"),
            (["rules", "list", self.file("new.json", json.dumps(RULE_SET | {"version": 3}))], "version 3"),
            (["rules", "list", self.file("odd.json", json.dumps(RULE_SET | {"version": "1"}))], "'version'"),
            (["extract", self.file("e.json", json.dumps(EGRAPH).replace("2}", "null}")), "-o", "-"], "its cost"),
        ]:
            self.assertIn(cause, self.refusal(*arguments))

    def test_input_past_a_limit_is_refused_within_a_gibibyte(self):
        deep, rules = 1_000_000, self.file("none.rules", "\n")
        names = [f"(a{i}+b{i})" for i in range(40)]
        for text, cause in [
            ("input x: f32[2]\noutput y = " + "neg(" * deep + "x" + ")" * deep, "10,?000"),
            ("input x: f32[" + "(" * deep + "n" + ")" * deep + "]\noutput x", "100"),
            ("input x: f32[" + "1," * deep + "1]\noutput x", "32"),
            ("input x: f32[n**1000000]\noutput x", "64"),
            ("input x: f32[" + "*".join(names) + "]\noutput x", "100,?000"),
            ("input x: f32[9223372036854775807 + 1]\noutput x", "64 bits"),
            ("const c: f32[100000, 100000] = 1\noutput c", "elements"),
        ]:
            self.assertRegex(self.refusal("show", self.file("g.tg", text)), r"g\.tg:\d+:\d+: .*" + cause)
        huge = "const c: f32[] = 1\noutput y = relu(broadcast_to(c, shape=[1000000, 1000000]))"
        self.assertIn("16 GiB", self.refusal("run", self.file("g.tg", huge)))
        self.assertRegex(
            self.refusal("saturate", self.file("t", "(f " * deep + ")" * deep), "--rules", rules), "10,?000"
        )
        self.assertIn("500", self.refusal("extract", self.file("e.json", "[" * deep), "-o", "-"))
        shapes = "shapes " + " ".join(f"a{i}=[n]" for i in range(100_000))
        self.assertRegex(self.refusal("rules", "list", self.file("r.tr", shapes)), r"r\.tr:1:\d+: .*1024")

    def test_thousands_of_ranges_fit_in_a_gibibyte(self):
        text = "".join(f"dim n{i} = 1..9\ninput x{i}: f32[n{i}]\noutput y{i} = tanh(x{i})\n" for i in range(5000))
        done = self.call("optimize", self.file("g.tg", text), "--dry-run", "--threads", "1", preexec_fn=cap_memory)
        self.assertIn(b"Nothing to gain", done.stdout)

    @unittest.skipIf("TAUTOMER_SANITIZED" in os.environ, "needs a cap on memory")
    def test_running_out_of_memory_is_an_error(self):
        text = "".join(f"const c{i}: f64[8192, 8192] = 1\noutput c{i}\n" for i in range(4))
        self.assertIn("memory", self.refusal("show", self.file("g.tg", text)))


if __name__ == "__main__":
    unittest.main()
