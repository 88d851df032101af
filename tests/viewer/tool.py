"""Runs the tool in a temporary folder."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOL = Path(os.environ["TAUTOMER"]).resolve()
HAS_VIEWER = os.environ.get("TAUTOMER_VIEWER") != "disabled"
HOSTILE = "</script><!--<img src=x onerror=alert(1)>\"'&amp; @DATA@ $& \\N é"


def quoted(name):
    """A name as the text formats write it."""
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


class ToolTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text, encoding="utf-8")
        return path

    def call(self, *arguments, status=0, stdin=None):
        command = [TOOL, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, input=stdin, capture_output=True, encoding="utf-8")
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout
