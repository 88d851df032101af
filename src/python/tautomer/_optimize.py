"""`optimize`: from Python's values to the library's request, and back."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import ArrayLike

from . import _calls, _check, _native, _tensors, _timing
from ._calls import Path
from ._check import Feeds
from ._errors import Error
from ._report import Report
from ._rules import RuleSources, rule_files
from ._samples import Sampler
from ._scratch import Scratch


def optimize(
    model: onnx.ModelProto | Path,
    /,
    *,
    dims: Mapping[str, int | tuple[int, int | None]] | None = None,
    assume: Mapping[str, int] | None = None,
    input_shapes: Mapping[str, Sequence[int]] | None = None,
    params: str | Iterable[str] = (),
    bind: Mapping[str, ArrayLike | Path] | None = None,
    freeze: bool = False,
    outputs: str | Iterable[str] = (),
    target: Literal["portable", "onnxruntime"] = "portable",
    profile: Mapping[str, Any] | Path | None = None,
    dispatch: bool = False,
    kernels: Path | None = None,
    instructions: Literal["baseline", "avx2", "avx512"] | None = None,
    op_cost: int = 1024,
    numerics: Literal["real", "exact"] = "real",
    max_growth: float = 10,
    rules: RuleSources | None = None,
    skip_rules: str | Iterable[str] = (),
    keep_nodes: str | Iterable[str] = (),
    threads: int | None = None,
    time_limit: float | None = None,
    check: bool | Feeds | Sequence[Feeds] = False,
    tolerance: float | None = None,
    save_to: Path | None = None,
) -> tuple[onnx.ModelProto, Report]:
    """Returns an equivalent model that is no dearer, and a report. `model` is left as it is.

    Args:
        model: A model, or the path of a `.onnx` or `.tg` file.
        dims: A promise for each named size: `(low, high)` with both ends included, `(low, None)`, or one number.
        assume: Typical sizes. They guide cost alone.
        input_shapes: Fixes the shapes of inputs, in the signature too.
        params: Inputs that are known ahead of time, so that work on them and on weights alone is free.
        bind: Inputs that become constants: an array of the input's type, Python numbers, or a `.npy` file.
        freeze: Binds each input that has an initializer to that default.
        outputs: Keeps only these outputs, or parts of them, as in "present.*" and "logits[:, -1]".
        target: Where the result will run: "portable" chooses by FLOPs, and "onnxruntime" by estimated time.
        profile: What `calibrate` returned or wrote, to estimate time by.
        dispatch: Where no form wins at every size, keeps two under an `If`.
        kernels: A library to write, of tuned kernels that take the place of nodes. It needs the target "onnxruntime".
        instructions: What those may use of the processor. By default, all that this one has.
        op_cost: FLOPs charged for each run-time operator.
        numerics: Stay within the original's rounding error, or keep every bit.
        max_growth: The percentage by which folding may enlarge the model.
        rules: One or more of: a `RuleSet`, a file, "synthesized" and "core". By default, those last two.
        skip_rules: Rules to leave out.
        keep_nodes: Nodes to leave as they are.
        threads: One for each core by default. The result does not depend on it.
        time_limit: Seconds, after which the best model so far is returned with a warning.
        check: Compares the result with the original in ONNX Runtime: on random inputs at several sizes if True, or
            on the inputs given.
        tolerance: The difference that `check` allows, as a share of an output's largest element.
        save_to: A `.onnx` or `.tg` file to write, once the check has passed. Weights in its side file are not loaded.

    Raises:
        Error: The model or an option is bad, or the check cannot run the original.
        CheckError: The check found a difference.
    """
    if not isinstance(model, onnx.ModelProto | str | os.PathLike):
        raise TypeError(f"the model must be an onnx.ModelProto or a path, not {type(model).__name__}")
    feeds = _feeds(check, tolerance)
    if numerics not in ("real", "exact"):
        raise Error(f"numerics: unknown choice {numerics!r}; the choices are 'real' and 'exact'")
    saves_text = save_to is not None and _native.is_text_graph(os.fsencode(save_to))
    with Scratch() as scratch:
        source = scratch.write_model("model", model) if isinstance(model, onnx.ModelProto) else os.fspath(model)
        result = scratch.path("the optimized model", ".onnx")
        request = _native.Request(os.fsencode(source), os.fsencode(result))
        _describe_inputs(request, dims or {}, assume or {}, bind or {})
        request.input_shapes = {
            name: [_calls.whole(f"input_shapes[{name!r}]", size) for size in shape]
            for name, shape in (input_shapes or {}).items()
        }
        request.params, request.outputs, request.freeze = _calls.names(params), _calls.names(outputs), freeze
        request.op_cost, request.max_growth_percent = _calls.whole("op_cost", op_cost), max_growth
        request.target, request.dispatch = target, dispatch
        request.kernels, request.instructions = os.fsencode(kernels or ""), instructions or ""
        if isinstance(profile, Mapping):
            profile = scratch.write("profile", ".json", json.dumps(dict(profile)).encode())
        request.profile = os.fsencode(profile or "")
        request.rules = rule_files(rules, scratch)
        request.skipped_rules, request.kept_nodes = _calls.names(skip_rules), _calls.names(keep_nodes)
        if numerics == "exact":
            request.keep_every_bit()
        optimization = _calls.search(lambda search: _native.optimize(request, search), threads, time_limit)

        added: dict[str, Any] = {"input": model.graph.name or "model"} if isinstance(model, onnx.ModelProto) else {}
        if feeds is not None or save_to is None or saves_text:
            outcome = optimization.write(os.fsencode(result))
        if feeds is not None:
            allowed = 0 if tolerance is None and numerics == "exact" else tolerance
            sampler = Sampler(optimization.signature(), request.assumed, request.freeze)
            original = scratch.onnx_file("model", source)
            library = scratch.path("the kernels", ".so") if kernels else ""
            optimization.write_kernels(os.fsencode(library))
            added["check"] = _check.check(original, result, library, sampler, feeds, optimization.selections(), allowed)
        optimization.write_kernels(os.fsencode(kernels or ""))
        if save_to is not None:
            outcome = optimization.write(os.fsencode(save_to))
        if save_to is None or saves_text:
            optimized = onnx.load(result)
        else:
            optimized = onnx.load(save_to, "protobuf", load_external_data=False)
    _calls.warn_of(outcome)
    return optimized, Report(json.loads(outcome.json) | added, outcome.summary)


def _feeds(check: bool | Feeds | Sequence[Feeds], tolerance: float | None) -> list[Feeds] | None:
    """None for no check, and an empty list for random inputs. What can be refused is refused before the search."""
    _check.check_tolerance(tolerance)
    if check is False:
        return None
    _timing.import_runtime("check")
    if check is True:
        return []
    feeds = list(check) if isinstance(check, Sequence) else [check]
    if not feeds or not all(isinstance(values, Mapping) for values in feeds):
        raise TypeError("check must be True, False, a mapping from input names to arrays, or a list of some")
    return feeds


def _describe_inputs(
    request: _native.Request,
    dims: Mapping[str, int | tuple[int, int | None]],
    assume: Mapping[str, int],
    bind: Mapping[str, ArrayLike | Path],
) -> None:
    for name, promised in dims.items():
        place = f"dims[{name!r}]"
        ends = promised if isinstance(promised, tuple | list) else (promised, promised)
        if len(ends) != 2:
            raise Error(f"{place}: a range is (low, high)")
        low, high = ends
        request.promise(name, _calls.whole(place, low), None if high is None else _calls.whole(place, high))
    request.assumed = {name: _calls.whole(f"assume[{name!r}]", size) for name, size in assume.items()}
    for name, value in bind.items():
        if isinstance(value, np.ndarray | np.generic):
            request.bind_tensor(name, _tensors.to_raw(f"bind[{name!r}]", np.asarray(value)))
        elif isinstance(value, str | os.PathLike):
            request.bind_text(name, os.fsencode(value))
        else:
            # Python's numbers have no element type, so like those of the command line they take the input's.
            numbers = np.asarray(value).ravel().tolist()
            request.bind_text(name, ",".join(str(int(x) if isinstance(x, bool) else x) for x in numbers).encode())
