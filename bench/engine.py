"""Compares the engine with the newest egg and egglog, which it builds with cargo. Arguments name the workloads."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from statistics import geometric_mean

from bench import CACHE, ROOT
from bench.measure import Run, fastest, print_table, run
from bench.saturation import checked_report, timed
from bench.workloads import Workload, workloads

EGG = CACHE / "egg" / "target" / "release" / "egg-driver"
EGGLOG = CACHE / "egglog" / "bin" / "egglog"


def build_peers() -> str:
    """Builds whichever has a newer release, with link-time optimization, and returns their versions."""
    if shutil.which("cargo") is None:
        sys.exit("this benchmark builds egg and egglog, so it needs a current Rust toolchain: see https://rustup.rs")
    print(f"building the newest egg and egglog under {CACHE}", file=sys.stderr)
    environment = os.environ | {"CARGO_PROFILE_RELEASE_LTO": "fat", "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "1"}
    driver = CACHE / "egg"
    shutil.copytree(ROOT / "bench" / "egg", driver, dirs_exist_ok=True)
    for command in (["update"], ["build", "--release"], ["install", "egglog", "--root", str(CACHE / "egglog")]):
        subprocess.run(["cargo", "--quiet", *command], cwd=driver, env=environment, check=True)
    packages = tomllib.loads((driver / "Cargo.lock").read_text())["package"]
    egg = next(package["version"] for package in packages if package["name"] == "egg")
    installed = next(iter(tomllib.loads((CACHE / "egglog" / ".crates.toml").read_text())["v1"]))
    return f"egg {egg}, egglog {installed.split()[1]}"


def time_egg(workload: Workload) -> Run:
    best = fastest([EGG, *workload.files(), workload.iterations])
    nodes, classes = map(int, best.stdout.split())
    workload.check("egg", nodes, classes)
    return best


def time_egglog(workload: Workload) -> Run:
    """Counting classes takes egglog extra rules, so that is done in a run of its own."""
    operators = sorted(set(re.findall(r"\((\w+)", " ".join([workload.term, *workload.rules]))))
    leaves: dict[str, int] = {}
    term = re.sub(r"(?<= )\w+", lambda leaf: f"(Leaf {leaves.setdefault(leaf[0], len(leaves))})", workload.term)
    program = [
        f"(datatype Term (Leaf i64) {' '.join(f'({op} Term Term)' for op in operators)})",
        *(f"(rewrite {rule.split(':')[1].replace('=>', '').replace('?', '')})" for rule in workload.rules),
        term,
        f"(run {workload.iterations})",
    ]
    nodes = ["(Leaf a)", *(f"({op} a b)" for op in operators)]
    count = [
        "(relation Class (Term)) (ruleset count)",
        *(f"(rule ((= class {node})) ((Class class)) :ruleset count)" for node in nodes),
        "(run count 1)",
        *(f"(print-size {table})" for table in ["Leaf", *operators, "Class"]),
    ]
    *sizes, classes = map(int, run([EGGLOG, workload.file("count.egg", "\n".join(program + count))]).stdout.split())
    workload.check("egglog", sum(sizes), classes)
    return fastest([EGGLOG, workload.file("egg", "\n".join(program))])


def main(arguments: list[str]) -> None:
    chosen = workloads(arguments)
    versions = build_peers()
    ratios: list[float] = []

    def rows() -> Iterator[list[object]]:
        for workload in chosen:
            checked_report(workload)
            runs = [timed(workload, 1), time_egg(workload), time_egglog(workload)]
            ratios.append(min(peer.seconds for peer in runs[1:]) / runs[0].seconds)
            seconds = [f"{done.seconds:.3f}" for done in runs]
            yield [workload.name, *seconds, f"{ratios[-1]:.1f}", *(f"{done.mebibytes:.0f}" for done in runs)]

    engines = ["Tautomer", "egg", "egglog"]
    print_table(["Workload", *(f"{e} (s)" for e in engines), "Ratio", *(f"{e} (MiB)" for e in engines)], rows())
    print(f"\nAgainst the faster of {versions}: {geometric_mean(ratios):.1f} times as fast in geometric mean.")
