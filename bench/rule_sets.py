"""What each shipped rule set reaches alone on the patterns of `bench.patterns`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench import CACHE, TOOL, measure
from bench.patterns import PATTERNS, Pattern

SETS = {"synthesized": ["--rules", "synthesized"], "core": ["--rules", "core"], "both": []}


def report_of(model: Path, pattern: Pattern, flags: Sequence[str]) -> dict[str, Any]:
    hints = [f"--assume={name}={size}" for name, size in pattern.sizes.items()]
    return dict(json.loads(measure.run([TOOL, "optimize", model, *hints, *flags, "--dry-run", "--report", "-"]).stdout))


def main(_arguments: Sequence[str]) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    model = CACHE / "pattern.onnx"
    rows, reached = [], dict.fromkeys(SETS, 0)
    for name, pattern in PATTERNS.items():
        model.write_bytes(pattern.model().SerializeToString())
        reports = {label: report_of(model, pattern, flags) for label, flags in SETS.items()}
        flops = {label: report["after"]["flops_assumed"] for label, report in reports.items()}
        for label, count in flops.items():
            reached[label] += count <= 1.01 * flops["both"]
        counts = (reports["both"]["before"]["flops_assumed"], *flops.values())
        rows.append([name, *(f"{count / 1e9:.4g}" for count in counts)])
    model.unlink()
    print("GFLOPs\n")
    measure.print_table(("Case", "Input", *SETS), [*rows, ["reached", "", *map(str, reached.values())]])
