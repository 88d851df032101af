"""Looks for random models that optimizing makes slower: `./dev bench slowdowns [COUNT | FIRST..LAST]`."""

import json
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench import TOOL, measure
from bench.latency import Feeds, least_milliseconds, start_session
from bench.random_models import RandomModel

TARGETS = ("portable", "onnxruntime")
LIMIT = 1.15
"""A ratio above this is measured again, for longer and in new sessions, before it counts."""
SECONDS = (0.03, 0.3, 1, 2)


def runs(model: Path, feeds: Feeds) -> bool:
    try:
        start_session(model).run(None, dict(feeds))
    except Exception:  # ONNX Runtime's exceptions share no narrower base.
        return False
    return True


def time_ratio(before: Path, after: Path, feeds: Feeds) -> float:
    for seconds in SECONDS:
        sessions = {"before": start_session(before), "after": start_session(after)}
        times = least_milliseconds(sessions, feeds, seconds)
        if (ratio := times["after"] / times["before"]) <= LIMIT:
            break
    wanted, got = (session.run(None, dict(feeds))[0] for session in sessions.values())
    # A model ends in a `Tanh`, which makes a few elements of a large sum sensitive to its rounding.
    if np.mean(np.abs(got - wanted) > 1e-2) > 1e-2:
        raise RuntimeError("the values differ")
    return ratio


def main(arguments: Sequence[str]) -> None:
    first, _, last = (arguments[0] if arguments else "1000").rpartition("..")
    seeds = range(int(first or 1), int(last) + 1)
    ratios: dict[str, list[float]] = {target: [] for target in TARGETS}
    tried = 0
    with tempfile.TemporaryDirectory() as folder:
        before, after, report = (Path(folder, name) for name in ("before.onnx", "after.onnx", "report.json"))
        for seed in seeds:
            model = RandomModel(seed)
            before.write_bytes(model.serialized())
            if not runs(before, model.feeds):
                print(f"seed {seed}: ONNX Runtime fails on the input itself", file=sys.stderr)
                continue
            tried += 1
            for target in TARGETS:
                measure.run([TOOL, "optimize", before, "-o", after, "--target", target, "--report", report])
                if not json.loads(report.read_text())["changed"]:
                    continue
                ratios[target].append(ratio := time_ratio(before, after, model.feeds))
                if ratio > LIMIT:
                    print(f"seed {seed}, {target}: {ratio:.2f} times as long", file=sys.stderr, flush=True)
    head = ("Target", "Models", "Changed", "Over 15% slower", "Worst", "Speed-up, geometric mean", "Best")
    rows = (
        [target, tried, len(found), sum(ratio > LIMIT for ratio in found)]
        + [f"{1 / summary(found or [1]):.2f}" for summary in (max, statistics.geometric_mean, min)]
        for target, found in ratios.items()
    )
    measure.print_table(head, rows)
