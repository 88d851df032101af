"""Runs clang-tidy on the files named after the build folder, and exits with 1 if it finds anything.

Most of its time goes to the standard headers, so the files of one unity batch of the build are first checked together.
Only a batch that is not clean is checked file by file, and only that result counts.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = ("clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}")
# Clang reports libstdc++ 12's own std::stable_sort as deprecated; g++ still reports deprecations in the build.
EXTRA_FLAGS = ("-Wno-unknown-warning-option", "-Wno-deprecated-declarations", "-fno-caret-diagnostics")
INCLUDED_SOURCE = re.compile(r"^#include ?<(.+\.cpp)>$", re.MULTILINE)


@dataclass
class Batch:
    flags: tuple[str, ...]
    sources: list[Path]


def make_batches(build: Path, sources: list[Path]) -> list[Batch]:
    """The build's translation units, with only the files asked for."""
    batches = []
    unseen = set(sources)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        first = next(at for at, word in enumerate(words) if word.startswith("-"))
        flags = tuple(word for word in words[first : words.index("-MD")] if not word.startswith("--param"))
        unit = build / entry["file"]
        names = INCLUDED_SOURCE.findall(unit.read_text()) if "-unity" in unit.name else [unit]
        members = [(build / name).resolve() for name in names]
        if wanted := [member for member in members if member in unseen]:
            batches.append(Batch(flags, wanted))
            unseen.difference_update(wanted)
    if unseen:
        sys.exit(f"{min(unseen)} is no part of the build in {build}")
    return sorted(batches, key=lambda batch: -len(batch.sources))


def findings(build: Path, source: Path, flags: tuple[str, ...]) -> str:
    command = [*TIDY, str(source), "--", *flags, *EXTRA_FLAGS]
    done = subprocess.run(command, cwd=build, capture_output=True, text=True, check=False)
    return f"{done.stdout}{done.stderr}{source}: failed\n" if done.returncode else ""


def check(build: Path, batch: Batch) -> str:
    if len(batch.sources) > 1:
        with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
            joined.writelines(f'#include "{source}"\n' for source in batch.sources)
            joined.flush()
            if not findings(build, Path(joined.name), batch.flags):
                return ""
    return "".join(findings(build, source, batch.flags) for source in batch.sources)


def main() -> None:
    build, *sources = (Path(argument).resolve() for argument in sys.argv[1:])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        text = "".join(pool.map(lambda batch: check(build, batch), make_batches(build, sources)))
    print(text, end="")
    sys.exit(1 if text else 0)


if __name__ == "__main__":
    main()
