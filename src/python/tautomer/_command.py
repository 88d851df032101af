"""The commands that need ONNX Runtime. The command line hands them over as JSON, with paths as further arguments."""

import json
import os
import sys
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _check, _native, _timing
from ._calibrate import calibrate
from ._compare import compare
from ._errors import CheckError, Error
from ._samples import Sampler
from ._scratch import Scratch
from ._tensors import Array


def _load(path: str, name: str | None) -> dict[str, Array]:
    """The arrays of a `.npz` file, or that of a `.npy` file under `name`."""
    try:
        loaded = np.load(path)
        if isinstance(loaded, np.ndarray) != (name is not None):
            raise Error(f"{path}: expected {'a .npz file, or NAME=FILE.npy' if name is None else 'a .npy file'}")
        return dict(loaded) if name is None else {name: loaded}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise Error(f"{path}: {error}") from None


def _compare(request: Mapping[str, Any], first: str, second: str, kernels: str, *files: str) -> int:
    """Each archive is a run, and the single arrays join every run."""
    loaded = [(name, _load(path, name)) for name, path in zip(request["names"], files, strict=True)]
    common = {key: array for name, arrays in loaded if name is not None for key, array in arrays.items()}
    inputs = [arrays | common for name, arrays in loaded if name is None] or [common] * bool(common)
    result = compare(
        first,
        second,
        inputs=inputs,
        kernels=kernels,
        **{key: request[key] for key in ("sizes", "tolerance", "threads")},
    )
    print(result)
    return 0 if result else 1


def _check_result(request: Mapping[str, Any], original: str, optimized: str, kernels: str, *bound: str) -> int:
    promises = _native.Request(os.fsencode(original), b"")
    promises.input_shapes = request["input_shapes"]
    for name, (low, high) in request["dims"].items():
        promises.promise(name, low, high)
    for name, text in zip(request["bound"], bound, strict=True):
        promises.bind_text(name, os.fsencode(text))
    sampler = Sampler(_native.read_signature(promises), request["assumed"], request["freeze"])
    with Scratch() as scratch:
        source = scratch.onnx_file(original, original)
        _check.check(source, optimized, kernels, sampler, [], request["outputs"], request["tolerance"])
    return 0


def _calibrate(request: Mapping[str, Any], path: str) -> int:
    calibrate(save_to=path, time_limit=request["time_limit"])
    return 0


def main(arguments: Sequence[str]) -> int:
    request = json.loads(arguments[0])
    try:
        if request["version"] != _native.version:
            raise Error(f"the command is of version {request['version']}, and the Python package of {_native.version}")
        _timing.import_runtime(request["purpose"])
        commands: dict[str, Any] = {"compare": _compare, "--check": _check_result, "calibrate": _calibrate}
        # Without paths, the command only asks whether all is installed.
        return int(commands[request["purpose"]](request, *arguments[1:])) if arguments[1:] else 0
    except (Error, ImportError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1 if isinstance(error, CheckError) else 2
    except KeyboardInterrupt:
        return 130
