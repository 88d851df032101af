"""Builds the last commit in each way that users do, outside the checkout, and runs the main job with each result.

It compiles the library several times, so `./dev package` runs it and `meson test` does not. Name checks to run only
those, as in `Packages.test_wheel`.
"""

import json
import os
import re
import sys
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path

import manual
from manual import ROOT, run

# As in `./dev test`, so that a compiler cache serves both.
STRICT = "-Dwerror=true"
HEAVY = {"protobuf", "z3", "cbc", "eigen3", "node", "npm", "onnx_proto"}

MAIN_JOB = """
import pathlib, sys, tautomer
assert pathlib.Path(tautomer.__file__).is_relative_to(sys.prefix), tautomer.__file__
model, _ = tautomer.optimize("adapter.tg", rules=[])
model, report = tautomer.optimize(model, dims={"batch": (1, 16), "r": (1, 64)}, check=True)
assert len(report["check"]) > 1
print(report)
"""


class Packages(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        manual.write_sources(self.folder)

    def clone(self, path):
        run("git", "clone", "--quiet", ROOT, self.folder / path)
        return self.folder / path

    def install_and_optimize(self, *pip_arguments):
        run(sys.executable, "-m", "venv", self.folder / "venv")
        scripts = self.folder / "venv/bin"
        run(scripts / "pip", "install", "--quiet", *pip_arguments)
        cheaper = "-> 4096*batch*(4*r + 8193)"
        self.assertIn(cheaper, run(scripts / "python", "-I", "-c", MAIN_JOB, cwd=self.folder))
        self.assertIn(cheaper, run(scripts / "tautomer", "optimize", "adapter.tg", "-o", "out.onnx", cwd=self.folder))

    def test_wheel(self):
        source, dist = self.clone("source"), self.folder / "dist"
        # This makes the wheel from the source archive, which proves that one too.
        run(sys.executable, "-m", "build", source, "--outdir", dist, f"-Csetup-args={STRICT}")
        (archive,), (wheel,) = dist.glob("*.tar.gz"), dist.glob("*.whl")
        tracked = set(run("git", "ls-files", cwd=source).splitlines())
        with tarfile.open(archive) as contents:
            self.assertEqual({name.split("/", 1)[1] for name in contents.getnames()}, tracked | {"PKG-INFO"})

        with zipfile.ZipFile(wheel) as contents:
            names = [name for name in contents.namelist() if ".dist-info/" not in name]
        package = {
            name.removeprefix("src/python/") for name in tracked if re.match(r"src/python/.*\.(pyi?|typed)$", name)
        }
        built = {"tautomer/_native.so", "scripts/tautomer"}
        self.assertEqual({re.sub(r"\.cpython-[^.]*|^.*\.data/", "", name) for name in names}, package | built)
        self.install_and_optimize(f"{wheel}[check]")

    def test_manylinux_wheel(self):
        """In a Debian that has nothing but Python. Making and entering it needs root."""
        source, system = self.clone("source"), self.folder / "system"
        as_root = [] if os.geteuid() == 0 else ["sudo"]
        run(source / "dev", "wheel")
        (wheel,) = (source / "dist").iterdir()
        self.assertIn("manylinux", wheel.name)
        work = self.folder / "work"
        run(sys.executable, "-m", "pip", "download", "--quiet", "--dest", work, f"{wheel}[check]")
        manual.write_sources(work)
        self.addCleanup(run, *as_root, "rm", "-rf", system)
        run(*as_root, "debootstrap", "--variant=minbase", "--include=python3-venv", "bookworm", system)
        run(*as_root, "cp", "-r", work, system / "work")
        # The package passes models through /proc, and ONNX Runtime reads the processor's features there.
        script = (
            "mount -t proc proc /proc && cd /work && python3 -m venv v"
            " && v/bin/pip install --quiet --no-index --find-links . 'tautomer[check]'"
            ' && v/bin/python -I -c "$1" && v/bin/tautomer optimize adapter.tg -o out.onnx --html out.html'
        )
        enter = [*as_root, "unshare", "--mount", "chroot", system, "env", "-i", "PATH=/usr/bin:/usr/sbin"]
        self.assertEqual(run(*enter, "sh", "-c", script, "sh", MAIN_JOB).count("-> 4096*batch*(4*r + 8193)"), 2)
        self.assertIn("<script", (system / "work/out.html").read_text())

    def test_git(self):
        repository = f"git+{self.clone('source').as_uri()}"
        self.install_and_optimize(repository, "onnxruntime", f"--config-settings=setup-args={STRICT}")

    def build_with_subproject(self, program):
        """Builds the manual's parent project for `program`, runs it, and returns Meson's log."""
        self.clone("subprojects/tautomer")
        (parent,) = [block for block in manual.blocks("meson") if program in block]
        (self.folder / "meson.build").write_text(parent)
        build = self.folder / "build"
        log = run("meson", "setup", build, self.folder, "--buildtype=plain", "--force-fallback-for=tautomer")
        for kind in ("tests", "installed"):
            self.assertFalse(json.loads(run("meson", "introspect", build, f"--{kind}")), kind)
        commands = json.loads((build / "compile_commands.json").read_text())
        (own,) = [entry["command"] for entry in commands if entry["file"] == f"../{program}.cpp"]
        self.assertNotRegex(own, r"-O2|-Wshadow|-Wextra|-ffp-contract|-DONNX|-DTAUTOMER")
        run("meson", "compile", "-C", build)
        (self.folder / program).symlink_to(build / program)
        manual.replay(manual.transcript(program)[1:], self.folder)
        return log

    def assert_light(self, log):
        sought = set(re.findall(r"(?:[Dd]ependency|Program|Library) (\S+)(?: \(.*\))? found", log))
        self.assertIn("fmt", sought)
        self.assertEqual(sought & HEAVY, set())

    def test_subproject(self):
        self.build_with_subproject("optimize_model")

    def test_egraph_subproject(self):
        self.assert_light(self.build_with_subproject("constant_folding"))

    def test_egraph_install(self):
        source, prefix = self.clone("source"), self.folder / "prefix"
        options = [f"--prefix={prefix}", "--libdir=lib", "-Degraph_only=true", STRICT]
        self.assert_light(run("meson", "setup", "build", *options, cwd=source))
        run("meson", "install", "-C", source / "build")
        environment = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
        manual.replay(manual.transcript("constant_folding"), self.folder, environment)
        headers = prefix / "include/tautomer"
        manual.compile_headers([path.relative_to(headers) for path in headers.rglob("*.hpp")], headers.parent)


if __name__ == "__main__":
    unittest.main(verbosity=2)
