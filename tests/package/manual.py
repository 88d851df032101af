"""The programs and commands of docs/library.md, to be run as they are printed."""

import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/library.md").read_text()


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode != 0:
        raise AssertionError(f"{' '.join(map(str, command))} failed:\n{done.stdout[-6000:]}{done.stderr[-6000:]}")
    return done.stdout


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


def write_sources(folder):
    """Each program of the page, under the name on its first line, and the examples that the page refers to."""
    for program in blocks("cpp"):
        (folder / program.split()[1]).write_text(program)
    for name in ("adapter.tg", "constant_folding.cpp"):
        shutil.copy(ROOT / "examples" / name, folder)


def transcript(program):
    """The commands that build and run a program, each with what it prints."""
    (block,) = [block for block in blocks("console") if f"$ ./{program}" in block]
    return [tuple(step.split("\n", 1)) for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]]


def replay(steps, folder, environment=None):
    for command, expected in steps:
        printed = run("sh", "-c", command, cwd=folder, env=environment)
        if printed != expected:
            raise AssertionError(f"{command} printed:\n{printed}and the manual says:\n{expected}")


def compile_headers(names, include_folder):
    source = "".join(f'#include "tautomer/{name}"\n' for name in names)
    checks = ["-std=c++20", "-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
    run("c++", *checks, "-I", include_folder, "-x", "c++", "-", input=source)


def stable_headers():
    table = PAGE[PAGE.index("| Headers in") :].split("\n\n")[0]
    return {header for row in table.splitlines() for header in re.findall(r"`(\w+/\w+\.hpp)`", row.split("|")[1])}
