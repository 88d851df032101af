"""`meson install` into a scratch folder, and the programs of docs/library.md against what it left there."""

import json
import os
import re
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import manual
from manual import run

BUILD = Path(os.environ["BUILD"])


def option(name):
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    return next(entry["value"] for entry in options if entry["name"] == name)


def in_parallel(function, items):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(function, items))


class Install(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", cls.folder / "root")
        cls.prefix = cls.folder / "root" / option("prefix").lstrip("/")
        cls.headers = cls.prefix / "include/tautomer"
        packages = cls.prefix / option("libdir") / "pkgconfig"
        if not option("pkgconfig.relocatable"):
            for package in packages.iterdir():
                package.write_text(re.sub(r"^prefix=.*", f"prefix={cls.prefix}", package.read_text()))
        search_path = os.pathsep.join(filter(None, [str(packages), os.environ.get("PKG_CONFIG_PATH")]))
        cls.environment = os.environ | {"PKG_CONFIG_PATH": search_path}
        manual.write_sources(cls.folder)

    def test_the_command_has_its_rules_built_in(self):
        summary = run(self.prefix / "bin/tautomer", "optimize", "adapter.tg", "-o", "out.tg", cwd=self.folder)
        self.assertIn("Matrix products are taken in a cheaper order", summary)

    def test_the_headers_are_those_of_the_manual(self):
        installed = {str(path.relative_to(self.headers)) for path in self.headers.rglob("*") if path.is_file()}
        self.assertEqual(installed, manual.stable_headers())

    def test_each_header_stands_alone(self):
        names = sorted(manual.stable_headers())
        text = "".join((self.headers / name).read_text() for name in names)
        self.assertEqual(re.findall(r"^#include <(.*[./].*)>", text, re.M), [], "only standard headers may be used")
        groups = [names, *([name] for name in names)]
        in_parallel(lambda group: manual.compile_headers(group, self.headers.parent), groups)

    def test_the_programs_of_the_manual(self):
        if option("b_sanitize") not in ("none", []) or "-fsanitize" in str(option("cpp_link_args")):
            self.skipTest("the manual's commands do not link a sanitizer's library")
        programs = ["optimize_model", "new_operator", "constant_folding"]
        self.assertEqual(len(programs), len(manual.blocks("console")))
        in_parallel(lambda name: manual.replay(manual.transcript(name), self.folder, self.environment), programs)
        self.assertIn("digraph", (self.folder / "cheaper.dot").read_text())

    def test_the_egraph_links_no_solver(self):
        flags = run("pkg-config", "--static", "--libs", "tautomer-egraph", env=self.environment).split()
        libraries = {flag for flag in flags if flag.startswith("-l")}
        self.assertEqual(libraries, {"-ltautomer-egraph", "-lfmt", "-ltbb"})


if __name__ == "__main__":
    unittest.main()
