"""`tautomer run` against NumPy."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

try:
    import numpy as np
except ImportError:
    sys.exit(77)

RNG = np.random.default_rng(0)


def type_of(array):
    element = "bool" if array.dtype == bool else f"{array.dtype.kind}{8 * array.itemsize}"
    return f"{element}{list(array.shape)}"


def convolve(x, kernel, strides, pads, dilations, group):
    x = np.pad(x, [(0, 0), (0, 0), (pads[0], pads[2]), (pads[1], pads[3])])
    reach = [(size - 1) * step + 1 for size, step in zip(kernel.shape[2:], dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, reach, (2, 3))
    windows = windows[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]
    parts = zip(np.split(windows, group, 1), np.split(kernel, group), strict=True)
    return np.concatenate([np.einsum("bchwij,fcij->bfhw", *part) for part in parts], 1)


class Run(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def tool(self, graph, *flags):
        (self.folder / "g.tg").write_text(graph)
        command = [os.environ["TAUTOMER"], "run", "g.tg", *flags]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def check(self, term, expected, version=None, **inputs):
        for name, array in inputs.items():
            with (self.folder / f"{name}.npy").open("wb") as file:
                np.lib.format.write_array(file, array, version)
        graph = "".join(f"input {name}: {type_of(array)}\n" for name, array in inputs.items()) + f"output y = {term}\n"
        done = self.tool(graph, "--output", "y=y.npy", *(f"--input={name}={name}.npy" for name in inputs))
        self.assertEqual(done.returncode, 0, graph + done.stderr)
        result = np.load(self.folder / "y.npy")
        self.assertEqual(type_of(result), type_of(np.asarray(expected)), graph)
        np.testing.assert_allclose(result, expected, rtol=1e-9, atol=1e-9, err_msg=graph)

    def test_random_einsums(self):
        for _ in range(150):
            sizes = dict(
                zip("ijklm", RNG.choice([0, 1, 2, 3, 7, 11], 5, p=[0.04, 0.16, 0.2, 0.2, 0.2, 0.2]), strict=True)
            )
            labels = ["".join(RNG.choice(list(sizes), RNG.integers(4))) for _ in range(RNG.integers(1, 4))]
            used = sorted(set("".join(labels)))
            equation = ",".join(labels) + "->" + "".join(RNG.permutation(used)[: RNG.integers(len(used) + 1)])
            arrays = {name: RNG.normal(size=[sizes[c] for c in own]) for name, own in zip("abc", labels, strict=False)}
            self.check(
                f'einsum({", ".join(arrays)}, equation="{equation}")', np.einsum(equation, *arrays.values()), **arrays
            )

    def test_matmul_broadcasts(self):
        for left, right in [((40,), (40,)), ((40,), (3, 40, 9)), ((3, 9, 40), (40,)), ((2, 1, 9, 40), (3, 40, 17))]:
            a, b = RNG.normal(size=left), RNG.normal(size=right)
            self.check("matmul(a, b)", a @ b, a=a, b=b)

    def test_random_moves_and_folds(self):
        for dtype in ["i1", "u2", "i4", "i8"] * 8:
            shape = RNG.choice([1, 2, 5, 19, 35], RNG.integers(1, 5))
            a = RNG.integers(0, 100, shape).astype(dtype)
            b = RNG.integers(0, 100, [size if RNG.integers(2) else 1 for size in shape[RNG.integers(len(shape)) :]])
            b = b.astype(dtype)
            order, axis = RNG.permutation(a.ndim).tolist(), int(RNG.integers(a.ndim))
            axes = order[: RNG.integers(1, a.ndim + 1)]
            self.check(f"transpose(sub(a, b), perm={order})", (a - b).transpose(order), a=a, b=b)
            self.check(f"sum(a, axis={axes})", a.sum(tuple(axes), dtype=dtype), a=a)
            self.check(f"min(a, axis={axes}, keepdims=true)", a.min(tuple(axes), keepdims=True), a=a)
            joined = f"slice(concat(a, a, axis={axis}), axis={axis}, start=1, stop={shape[axis] + 1})"
            self.check(joined, np.roll(a, -1, axis), a=a)
            picks = RNG.integers(-shape[axis], shape[axis], (2, 3))
            self.check(f"gather(a, b, axis={axis})", a.take(picks, axis), a=a, b=picks)

    def test_functions(self):
        a, b = RNG.normal(size=(3, 700)), RNG.uniform(1, 2, (3, 1))
        self.check("softmax(a)", np.exp(a) / np.exp(a).sum(-1, keepdims=True), a=a)
        self.check("where(less(a, 0), pow(b, a), log(b))", np.where(a < 0, b**a, np.log(b)), a=a, b=b)
        self.check("div(tanh(a), sqrt(b))", np.tanh(a) / np.sqrt(b), a=a, b=b)
        self.check("mul(a, b)", a.astype("f2") * b.astype("f2"), a=a.astype("f2"), b=b.astype("f2"))

    def test_convolutions(self):
        for how in [([1, 1], [0, 0, 0, 0], [1, 1], 1), ([2, 1], [1, 0, 2, 1], [1, 2], 2), ([2, 3], [1] * 4, [1, 1], 4)]:
            x, kernel = RNG.normal(size=(2, 4, 9, 11)), RNG.normal(size=(8, 4 // how[3], 3, 2))
            term = "conv(a, b, strides={}, pads={}, dilations={}, group={})".format(*how)
            self.check(term, convolve(x, kernel, *how), a=x, b=kernel)

    def test_npy_variants(self):
        for dtype, version in [(">f8", (1, 0)), (">i2", (2, 0)), ("<u4", (3, 0)), ("?", None), (">f2", None)]:
            a = np.asfortranarray(RNG.integers(0, 9, (2, 3, 4)).astype(dtype))
            self.check("identity(a)", a, version, a=a)

    def test_npy_headers_are_python_literals(self):
        a = np.arange(6, dtype="<f4").reshape(2, 3)
        for descr, space in (("<f", "\t"), ("float32", "\n")):
            header = f"{{'descr': '{descr}', 'fortran_order':{space}True, 'shape': (2, 3)}}\n".encode()
            (self.folder / "a.npy").write_bytes(b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + a.tobytes("F"))
            self.tool("input a: f32[2, 3]\noutput y = neg(a)", "--input", "a=a.npy", "-o", "y=y.npy")
            np.testing.assert_array_equal(np.load(self.folder / "y.npy"), -a)
            (self.folder / "y.npy").unlink()

    def test_printing(self):
        np.save(self.folder / "x.npy", np.array([[1, 2], [3, 0.1]], "f4"))
        done = self.tool("input x: f32[m, n]\noutput y = transpose(x)\n", "--input", "x=x.npy")
        self.assertEqual(done.stdout, "y: f32[2, 2]\n[[1, 3],\n [2, 0.1]]\n")

    def test_bad_input(self):
        np.save(self.folder / "x.npy", np.zeros(5, "f4"))
        np.save(self.folder / "complex.npy", np.zeros(2, "c8"))
        graph = "dim n = 1..4\ninput x: f32[n]\noutput y = relu(x)\n"
        for flags, cause in [
            ((), "no value was given for 'x'"),
            (("--input", "x=x.npy"), "outside its declared range"),
            (("--input", "z=x.npy"), "no input 'z'"),
            (("--input", "x=complex.npy"), "complex.npy: elements of type 'c8'"),
            (("--input", "x=g.tg"), "not an .npy file"),
        ]:
            done = self.tool(graph, *flags)
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unittest.main()
