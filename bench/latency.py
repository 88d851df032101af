"""Times models in the ONNX Runtime of the environment that runs this: `python -m bench.latency REQUEST`.

The request is JSON with `models` by name, `inputs` as a `.npz` file, `threads` and `seconds`. The reply has the
run-time's `version`, and for each model its least `milliseconds`.
"""

import json
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnxruntime as ort

Feeds = Mapping[str, np.ndarray]


def start_session(model: Path | str | bytes, threads: int = 1, kernels: Path | None = None) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    if kernels:
        options.register_custom_ops_library(str(kernels))
    # The threads of a model that waits for its turn would take the cores from the one that runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def own_feeds(session: ort.InferenceSession, feeds: Feeds) -> dict[str, np.ndarray]:
    """A tool may have changed the integer type of an input."""
    return {
        value.name: feeds[value.name].astype(np.int32) if value.type == "tensor(int32)" else feeds[value.name]
        for value in session.get_inputs()
    }


def least_milliseconds(sessions: Mapping[str, ort.InferenceSession], feeds: Feeds, seconds: float) -> dict[str, float]:
    """The fastest of at least five runs of each. They take turns, so that noise falls on all alike."""
    given = {name: own_feeds(session, feeds) for name, session in sessions.items()}
    least, rounds, end = dict.fromkeys(sessions, np.inf), 0, time.perf_counter() + seconds
    while rounds < 5 or time.perf_counter() < end:
        for name, session in sessions.items():
            start = time.perf_counter()
            session.run(None, given[name])
            least[name] = min(least[name], 1000 * (time.perf_counter() - start))
        rounds += 1
    return least


if __name__ == "__main__":
    request = json.loads(sys.argv[1])
    loaded = {name: start_session(path, request["threads"]) for name, path in request["models"].items()}
    times = least_milliseconds(loaded, dict(np.load(request["inputs"])), request["seconds"])
    print(json.dumps({"version": ort.__version__, "milliseconds": times}))
