"""Side files, and the refusal of bad input."""

import random
import unittest

from harness import RoundTripCase, model, normal, numpy_helper, onnx, random_feeds, run

GOOD = "(float[2,32] x) => (float[2,32] y) { a = MatMul(x, A)\n y = Add(a, b) }"


def good():
    return model(GOOD, A=normal(32, 32), b=normal(32))


def with_weights_at(location, **entries):
    proto = good()
    weight = proto.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    for key, value in ({"location": location} | entries).items():
        weight.external_data.add(key=key, value=value)
    return proto


class Files(RoundTripCase):
    def setUp(self):
        super().setUp()
        self.source, self.target = self.folder / "model/m.onnx", self.folder / "out.onnx"
        self.source.parent.mkdir()

    def assert_refused(self, content, *causes):
        self.source.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())
        self.target.write_text("earlier result")
        message = self.ask("copy", self.source, self.target).get("error", "")
        for cause in ("m.onnx", *causes):
            self.assertIn(cause, message)
        self.assertEqual(self.target.read_text(), "earlier result")

    def test_files_that_are_no_models(self):
        self.assert_refused(b"", "empty")
        self.assert_refused(b"version https://git-lfs.github.com/spec/v1\n", "LFS")
        self.assert_refused(b"<html>Not found</html>", "no ONNX model")
        whole = good().SerializeToString()
        for length in (*range(1, 60), *range(len(whole) - 30, len(whole))):
            self.assert_refused(whole[:length])

    def test_malformed_graphs(self):
        for body, *causes in (
            ("y = Add(x, ghost)", "ghost", "Add"),
            ("t = Add(x, y)\n y = Relu(t)", "cycle"),
            ("y = Neg(x)\n y = Abs(x)", "'y' is defined twice"),
            ("x = Neg(w)\n y = Abs(w)", "'x' is defined twice"),
            ("t = Neg(x)", "output 'y'"),
            ("y = Add(x, w)", "f32[4], f32[3]", "Add"),
            ("y = MatMul(x, w)", "4 and 3"),
            ("y = Concat<axis=2>(x, w)", "axis 2"),
            ("y = If(x) <then_branch = t () => (float p) { p = Neg(ghost) }>", "ghost"),
        ):
            with self.subTest(body):
                self.assert_refused(model(f"(float[4] x, float[3] w) => (float[4] y) {{ {body} }}"), *causes)

    def test_a_tensor_whose_data_does_not_fit(self):
        proto = good()
        proto.graph.initializer[1].raw_data = b"abc"
        self.assert_refused(proto, "initializer 'b'")

    def test_subgraphs_nested_too_deeply(self):
        def field(number, contents):
            size = len(contents)
            return bytes([number << 3 | 2, size & 127 | 128, size >> 7]) + contents

        graph = b""
        for _ in range(1000):
            graph = field(1, field(5, field(6, graph)))
        self.assert_refused(field(7, graph), "nested")

    def test_damaged_models_are_read_or_refused(self):
        whole = model(
            """(float[n,6] x) => (float[?,?] y) { s = Shape(x)\n t = Concat<axis=0>(s, one)\n r = Reshape(x, t)
            p = Transpose<perm=[0,2,1]>(r)\n a, b = Split<axis=2, num_outputs=2>(p)\n q = Slice(a, one, two, two)
            m = AveragePool<kernel_shape=[1], strides=[2]>(b)\n e = Max(q, m, b)
            y = ReduceSum<keepdims=0>(e, one) }""",
            one=[1], two=[2],
        ).SerializeToString()  # fmt: skip
        rng, refused = random.Random(0), 0
        for _ in range(2000):
            damaged = bytearray(whole)
            damaged[rng.randrange(len(whole))] = rng.choice((0, 1, 2, 3, 127, 255, *b"abpqrst"))
            self.source.write_bytes(damaged)
            refused += "error" in self.ask("renew", self.source, self.target)
        self.assertTrue(100 < refused < 1900)

    def test_bad_side_files(self):
        outside = self.folder / "outside.bin"
        outside.write_bytes(bytes(4096))
        (self.source.parent / "link.bin").symlink_to(outside)
        (self.source.parent / "short.bin").write_bytes(bytes(4100))
        self.assert_refused(with_weights_at("gone.bin"), "gone.bin", "missing", "'A'")
        self.assert_refused(with_weights_at("../outside.bin"), "outside the model's folder")
        self.assert_refused(with_weights_at(str(outside)), "outside the model's folder")
        self.assert_refused(with_weights_at("link.bin"), "link.bin", "outside the model's folder")
        self.assert_refused(with_weights_at("."), "no regular file")
        self.assert_refused(with_weights_at("short.bin", offset="8"), "truncated")
        self.assert_refused(with_weights_at("short.bin", offset="-1"), "offset")

    def test_the_output_has_its_own_side_file(self):
        proto = good()
        constant = onnx.helper.make_node("Constant", [], ["B"], value=numpy_helper.from_array(normal(32, 32, seed=1)))
        proto.graph.node.insert(0, constant)
        proto.graph.node[2].input[1] = "c"
        proto.graph.node.insert(1, onnx.helper.make_node("MatMul", ["b", "B"], ["c"]))
        feeds = random_feeds(proto)
        wanted = run(proto, feeds)
        onnx.save(proto, self.source, save_as_external_data=True, all_tensors_to_one_file=False, convert_attribute=True)
        for mode in ("copy", "renew"):
            side = self.folder / "out.onnx.data"
            self.assertEqual(self.ask(mode, self.source, self.target)["bytes"], self.target.stat().st_size + 8192)
            self.assertEqual(side.stat().st_size, 8192)
            self.assert_same(wanted, run(onnx.load(self.target), feeds))

    def test_only_a_model_of_one_file_is_replaced_in_place(self):
        onnx.save(good(), self.source)
        self.assertTrue(self.ask("renew", self.source, self.source)["changed"])
        self.assert_same(run(good(), random_feeds(good())), run(onnx.load(self.source), random_feeds(good())))

        onnx.save(good(), self.source, save_as_external_data=True, location="other.onnx.data")
        before = {path: path.read_bytes() for path in self.source.parent.iterdir()}
        for name in ("m.onnx", "other.onnx", "other.onnx.data"):
            self.assertIn("overwrite", self.ask("copy", self.source, self.source.parent / name)["error"])
        self.assertEqual({path: path.read_bytes() for path in self.source.parent.iterdir()}, before)

    def test_a_link_to_another_folder_cannot_part_a_model_from_its_weights(self):
        onnx.save(good(), self.source, save_as_external_data=True)
        stored = self.folder / "store/first.onnx"
        stored.parent.mkdir()
        stored.write_text("earlier result")
        self.target.symlink_to(stored)
        self.assertIn("link", self.ask("renew", self.source, self.target)["error"])
        self.assertEqual(stored.read_text(), "earlier result")

    def test_replacing_a_model_and_its_weights_leaves_just_those_two(self):
        onnx.save(good(), self.source, save_as_external_data=True)
        for _ in range(2):
            self.assertNotIn("error", self.ask("renew", self.source, self.target))
        self.assertEqual(sorted(path.name for path in self.folder.glob("out*")), ["out.onnx", "out.onnx.data"])
        self.assert_same(run(good(), random_feeds(good())), run(onnx.load(self.target), random_feeds(good())))


if __name__ == "__main__":
    unittest.main()
