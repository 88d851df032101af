"""Compares the engine with the newest egg and egglog, which it builds with cargo.

Arguments name workloads, or folders that hold NAME.rules and NAME.term in the notation of `tautomer saturate`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from statistics import geometric_mean

from bench import CACHE, ROOT
from bench.measure import print_table, run
from bench.saturation import Timing, best_of, time_tautomer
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


def time_egg(workload: Workload) -> Timing:
    command = [EGG, *workload.files(), workload.iterations]

    def measure() -> Timing:
        done = run(command)
        nodes, classes, seconds = done.stdout.split()
        workload.check("egg", int(nodes), int(classes))
        return Timing(float(seconds), done.seconds, done.mebibytes)

    return best_of(measure)


def egglog_programs(workload: Workload) -> tuple[str, str]:
    """The workload, and commands that then print the size of each table and last the number of classes."""
    leaves: dict[str, int] = {}
    operators: dict[tuple[str, int], str] = {}

    def translate(text: str) -> str:
        """Operators are renamed, since egglog has its own `+`, and each arity gets a constructor."""
        stack: list[list[str]] = [[]]
        for token in re.findall(r"[()]|[^\s()]+", text):
            if token == "(":
                stack.append([])
            elif token == ")":
                head, *children = stack.pop()
                constructor = operators.setdefault((head, len(children)), f"Op{len(operators)}")
                stack[-1].append(f"({constructor} {' '.join(children)})")
            elif len(stack) > 1 and not stack[-1]:
                stack[-1].append(token)
            elif token != "=>":
                stack[-1].append(
                    f"v_{token[1:]}" if token[0] == "?" else f"(Leaf {leaves.setdefault(token, len(leaves))})"
                )
        return " ".join(stack[0])

    commands = [*(f"(rewrite {translate(rule.split(':', 1)[1])})" for rule in workload.rules), translate(workload.term)]
    variants = " ".join(f"({op}{' Term' * arity})" for (_, arity), op in operators.items())
    program = [
        f"(datatype Term (Leaf i64) {variants})",
        *commands,
        f"(run {workload.iterations})",
    ]
    nodes = ["(Leaf a)", *(f"({op} {' '.join(f'a{i}' for i in range(arity))})" for (_, arity), op in operators.items())]
    count = [
        "(relation Class (Term)) (ruleset count)",
        *(f"(rule ((= class {node})) ((Class class)) :ruleset count)" for node in nodes),
        "(run count 1)",
        *(f"(print-size {table})" for table in ["Leaf", *operators.values(), "Class"]),
    ]
    return "\n".join(program), "\n".join(count)


def time_egglog(workload: Workload) -> Timing:
    """Counting and reporting cost egglog time, so the process is timed in a run without them."""
    program, count = egglog_programs(workload)
    plain, counting = workload.file("egg", program), workload.file("count.egg", f"{program}\n{count}")
    report = workload.file("egglog.json", "")

    def measure() -> Timing:
        *sizes, classes = map(int, run([EGGLOG, "--save-report", report, counting]).stdout.split())
        workload.check("egglog", sum(sizes), classes)
        seconds = 0.0
        for iteration in json.loads(report.read_text())["iterations"][:-1]:
            rules = iteration["rule_set_report"]
            for phase in (rules["search_and_apply_time"], rules["merge_time"], iteration["rebuild_time"]):
                seconds += phase["secs"] + phase["nanos"] / 1e9
        done = run([EGGLOG, plain])
        return Timing(seconds, done.seconds, done.mebibytes)

    return best_of(measure)


def compare(title: str, figures: dict[str, list[float]], digits: int) -> None:
    """Each workload has our figure and then the peers'. The ratio is the better peer's over ours."""
    ratios = {name: min(peers) / ours for name, (ours, *peers) in figures.items()}
    rows = [[name, *(f"{x:.{digits}f}" for x in row), f"{ratios[name]:.1f}"] for name, row in figures.items()]
    mean = ["geometric mean", "", "", "", f"{geometric_mean(ratios.values()):.1f}"]
    print()
    print_table([title, "Tautomer", "egg", "egglog", "Ratio"], [*rows, mean])


def main(arguments: list[str]) -> None:
    chosen = workloads(arguments)
    print(f"One thread each: Tautomer, {build_peers()}.")
    timings = {}
    for workload in chosen:
        print(f"running {workload.name}", file=sys.stderr)
        timings[workload.name] = [time_tautomer(workload), time_egg(workload), time_egglog(workload)]
    for is_synthetic in (False, True):
        rows = {one.name: timings[one.name] for one in chosen if one.is_synthetic == is_synthetic}
        if rows:
            compare("Saturating (s)", {name: [t.saturating for t in row] for name, row in rows.items()}, 4)
            compare("Process (s)", {name: [t.process for t in row] for name, row in rows.items()}, 3)
            compare("Peak memory (MiB)", {name: [t.mebibytes for t in row] for name, row in rows.items()}, 0)
