"""Runs clang-tidy on the files named after the build folder, and exits with 1 if it finds anything.

Most of its time goes to the standard headers, so files with the same flags are first checked together, as one
translation unit. Only a batch that is not clean is checked file by file, and only that result counts.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TIDY = ("clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}")
# Clang reports libstdc++ 12's own std::stable_sort as deprecated; g++ still reports deprecations in the build.
EXTRA_FLAGS = ("-Wno-unknown-warning-option", "-Wno-deprecated-declarations", "-fno-caret-diagnostics")
BATCH_SIZE = 12
DECLARED_NAME = re.compile(r"^(?!namespace|template|TEST_CASE|using \w+::)[\w\[][^=({;\n]*?(\w+) ?[=({;]", re.MULTILINE)


@dataclass
class Batch:
    flags: tuple[str, ...]
    sources: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


def flags_by_source(build: Path) -> dict[Path, tuple[str, ...]]:
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        first = next(at for at, word in enumerate(words) if word.startswith("-"))
        flags[(build / entry["file"]).resolve()] = tuple(words[first : words.index("-MD")])
    return flags


def private_names(source: Path) -> set[str]:
    """Roughly, what the file's unnamed namespaces declare. Two files that share such a name cannot be one."""
    blocks = re.findall(r"^namespace \{$.*?^\}  // namespace$", source.read_text(), re.MULTILINE | re.DOTALL)
    return set(DECLARED_NAME.findall("\n".join(blocks)))


def make_batches(build: Path, sources: list[Path]) -> list[Batch]:
    flags = flags_by_source(build)
    batches: list[Batch] = []
    for source in sources:
        if source not in flags:
            sys.exit(f"{source} is no part of the build in {build}")
        names = private_names(source)
        fitting = (b for b in batches if b.flags == flags[source] and len(b.sources) < BATCH_SIZE)
        batch = next((b for b in fitting if b.names.isdisjoint(names)), None)
        if batch is None:
            batches.append(batch := Batch(flags[source]))
        batch.sources.append(source)
        batch.names |= names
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
            if not findings(build, Path(joined.name), (*batch.flags, "-Wno-shadow")):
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
