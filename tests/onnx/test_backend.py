"""The models that the onnx package ships for testing back ends: every operator, element type and opset.

They take minutes, so by default only every so many run. EVERY=1 runs them all. A model whose values cannot be compared
is still written back, and must be listed with its reason in backend_uncompared.tsv; UPDATE=1 rewrites that list.
"""

import os
import unittest
from pathlib import Path

from harness import RoundTripCase, numpy_helper, onnx, run, run_everything, with_inputs_frozen

UNCOMPARED = Path(__file__).with_name("backend_uncompared.tsv")
RANDOM = ("bernoulli", "training_dropout")


def with_only_data_open(proto, feeds):
    """The first input has named sizes, and the others, which often are shapes or axes, are frozen."""
    first, *others = feeds
    result = with_inputs_frozen(proto, {name: feeds[name] for name in others})
    result.graph.input.extend(value for value in proto.graph.input if value.name == first)
    for axis, size in enumerate(result.graph.input[0].type.tensor_type.shape.dim):
        size.dim_param = f"n{axis}"
    for output in result.graph.output:
        for size in output.type.tensor_type.shape.dim:
            size.Clear()
    return result


def variants(path):
    proto = onnx.load(path)
    stored = {tensor.name for tensor in proto.graph.initializer}
    inputs = [value for value in proto.graph.input if value.name not in stored]
    if not all(value.type.HasField("tensor_type") for value in inputs):
        yield "as it is", proto, None
        return
    files = (path.parent / f"test_data_set_0/input_{i}.pb" for i in range(len(inputs)))
    feeds = {value.name: numpy_helper.to_array(onnx.load_tensor(f)) for value, f in zip(inputs, files, strict=True)}
    yield "as it is", proto, feeds
    yield "frozen", with_inputs_frozen(proto, feeds), {}
    if feeds:
        yield "open", with_only_data_open(proto, feeds), feeds


def obstacle(name, proto, feeds):
    """Why ONNX Runtime cannot judge the model's values; None if it can."""
    if any(word in name for word in RANDOM):
        return "random"
    if feeds is None:
        return "an input is no tensor"
    try:
        onnx.checker.check_model(proto, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return "invalid"
    try:
        run_everything(proto, feeds)
        values = run(proto, feeds)
    except Exception:  # ONNX Runtime's exceptions share no narrower base.
        return "does not run"
    declared = ((values[out.name], out.type.tensor_type.shape.dim) for out in proto.graph.output)
    fits = all(d.dim_value in (0, value.shape[axis]) for value, dims in declared for axis, d in enumerate(dims))
    return None if fits else "misdeclared"


class Backend(RoundTripCase):
    def judge(self, name, proto, feeds):
        reason = obstacle(name, proto, feeds)
        if reason is None:
            self.check(proto, feeds)
            if not feeds:
                self.check_interpreter(proto, feeds)
        elif reason not in ("invalid", "misdeclared"):
            onnx.checker.check_model(self.send(proto), full_check=True)
        return reason

    def test_models_keep_their_meaning_and_have_the_inferred_types(self):
        paths = sorted((Path(onnx.__file__).parent / "backend/test/data").glob("*/*/model.onnx"))
        self.assertGreater(len(paths), 1000)
        found = {}
        for path in paths[:: int(os.environ.get("EVERY", "7"))]:
            name = f"{path.parts[-3]}/{path.parent.name}"
            reasons = found.setdefault(name, [])
            for label, proto, feeds in variants(path):
                with self.subTest(f"{name}, {label}"):
                    if reason := self.judge(name, proto, feeds):
                        reasons.append(f"{label}: {reason}")
        lines = {name: "; ".join(reasons) for name, reasons in found.items() if reasons}
        if "UPDATE" in os.environ:
            UNCOMPARED.write_text("".join(f"{name}\t{text}\n" for name, text in lines.items()))
        listed = dict(line.split("\t") for line in UNCOMPARED.read_text().splitlines())
        self.assertEqual(lines, {name: text for name, text in listed.items() if name in found})


if __name__ == "__main__":
    unittest.main()
