"""The models that the onnx package ships for testing back ends: every operator, element type and opset.

They take minutes, so by default only every so many run. EVERY=1 runs them all.
"""

import os
import unittest
from pathlib import Path

from harness import RoundTripCase, numpy_helper, onnx, run, run_everything, with_inputs_frozen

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
        return
    files = (path.parent / f"test_data_set_0/input_{i}.pb" for i in range(len(inputs)))
    feeds = {value.name: numpy_helper.to_array(onnx.load_tensor(f)) for value, f in zip(inputs, files, strict=True)}
    yield "as it is", proto, feeds
    yield "frozen", with_inputs_frozen(proto, feeds), {}
    if feeds:
        yield "open", with_only_data_open(proto, feeds), feeds


def runs(proto, feeds):
    """Whether ONNX Runtime runs the model, and gives the shapes that it declares."""
    try:
        onnx.checker.check_model(proto, full_check=True)
        run_everything(proto, feeds)
        values = run(proto, feeds)
    except Exception:  # ONNX Runtime's exceptions share no narrower base.
        return False
    declared = ((values[out.name], out.type.tensor_type.shape.dim) for out in proto.graph.output)
    return all(d.dim_value in (0, value.shape[axis]) for value, dims in declared for axis, d in enumerate(dims))


class Backend(RoundTripCase):
    def test_models_keep_their_meaning_and_have_the_inferred_types(self):
        paths = sorted((Path(onnx.__file__).parent / "backend/test/data").glob("*/*/model.onnx"))
        checked = 0
        for path in paths[:: int(os.environ.get("EVERY", "7"))]:
            for label, proto, feeds in () if any(word in path.parent.name for word in RANDOM) else variants(path):
                if runs(proto, feeds):
                    checked += 1
                    with self.subTest(f"{path.parent.name}, {label}"):
                        self.check(proto, feeds)
                        if not feeds:
                            self.check_interpreter(proto, feeds)
        self.assertGreater(checked, 100)


if __name__ == "__main__":
    unittest.main()
