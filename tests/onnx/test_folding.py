"""ONNX's own operator tests, with their inputs made constant, must fold to the outputs that those tests expect.

By default only every so many run; EVERY=1 runs them all. Those that do not fold are listed in unfolded.tsv with the
operators left, and UPDATE=1 rewrites that list.
"""

import os
import unittest
from pathlib import Path

from harness import RoundTripCase, all_ops, np, numpy_helper, onnx, run, with_inputs_frozen

UNFOLDED = Path(__file__).with_name("unfolded.tsv")
HELD = {
    onnx.TensorProto.BOOL,
    *range(onnx.TensorProto.FLOAT, onnx.TensorProto.STRING),
    *range(onnx.TensorProto.FLOAT16, onnx.TensorProto.COMPLEX64),
}


def tensors(folder, kind, count):
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{kind}_{i}.pb")) for i in range(count)]


def is_close(got, want):
    if (got.shape, got.dtype) != (want.shape, want.dtype) or want.dtype.kind != "f":
        return got.dtype == want.dtype and np.array_equal(got, want)
    tolerance = 4e-3 if want.itemsize == 2 else 1e-4
    scale = np.abs(want).max(initial=0, where=np.isfinite(want))
    return np.allclose(got, want, rtol=tolerance, atol=tolerance * max(scale / 10, 1), equal_nan=True)


def stored_outputs(proto):
    """Of a model without operators."""
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in proto.graph.initializer}
    for node in proto.graph.node:
        values[node.output[0]] = values[node.input[0]] if node.input else np.asarray(constant_of(node.attribute[0]))
    return [values[output.name] for output in proto.graph.output]


def constant_of(attribute):
    value = onnx.helper.get_attribute_value(attribute)
    return numpy_helper.to_array(value) if attribute.name == "value" else value


class Folding(RoundTripCase):
    def test_operators_on_constants_fold(self):
        folders = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
        folders = folders[:: int(os.environ.get("EVERY", "3"))]
        left, folded = {}, 0
        for folder in folders:
            proto = onnx.load(folder / "model.onnx")
            ports = [*proto.graph.input, *proto.graph.output]
            if "expanded" in folder.name or any(port.type.tensor_type.elem_type not in HELD for port in ports):
                continue
            inputs = tensors(folder, "input", len(proto.graph.input))
            frozen = with_inputs_frozen(
                proto, {port.name: data for port, data in zip(proto.graph.input, inputs, strict=True)}
            )
            with self.subTest(folder.name):
                result = self.send(frozen, "optimize", "grow")
                if operators := sorted(set(all_ops(result)) - {"Constant", "Identity"}):
                    left[folder.name] = " ".join(operators)
                    continue
                folded += 1
                got, wanted = stored_outputs(result), tensors(folder, "output", len(proto.graph.output))
                # Where ONNX Runtime departs from the test, either will do.
                if not all(map(is_close, got, wanted)):
                    self.assertTrue(all(map(is_close, got, run(frozen, {}).values())))
        print(f"{folded} tests fold, and {len(left)} do not")
        if "UPDATE" in os.environ:
            UNFOLDED.write_text("".join(f"{name}\t{operators}\n" for name, operators in left.items()))
        listed = dict(line.split("\t") for line in UNFOLDED.read_text().splitlines())
        self.assertEqual(left, {folder.name: listed[folder.name] for folder in folders if folder.name in listed})


if __name__ == "__main__":
    unittest.main()
