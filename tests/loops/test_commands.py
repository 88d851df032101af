"""`schedule`, `compile` and `run --device` from the outside."""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import unittest
from importlib import metadata
from pathlib import Path

try:
    import numpy as np
    import onnx

    NVRTC = next(file.locate() for file in metadata.files("nvidia-cuda-nvrtc-cu12") if file.name == "libnvrtc.so.12")
except ImportError:
    sys.exit(77)

HERE = Path(__file__).resolve().parent
SOFTMAX = "input a: f32[rows, 300]\nconst w: f32[2, 1, 1] = [1, 2]\noutput y = mul(softmax(a), w)"
SQUARE = "input a: f32[40, 64]\ninput b: f32[64, 48]\noutput y = matmul(a, b)"
# Stands for the C compiler, and spoils the candidates that FAULTS lists by their numbers.
SPOILER = """
import json, os, pathlib, sys
for word in sys.argv:
    if fault := json.loads(os.environ["FAULTS"]).get(word.removeprefix("candidate").removesuffix(".c")):
        pathlib.Path(word).write_text("const char* tt_program0(void* call) { %s }" % fault)
os.execvp("cc", ["cc", *sys.argv[1:]])
"""


def softmax(a):
    powers = np.exp(a - a.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def compile_cuda(source):
    """NVRTC's complaints."""
    nvrtc, program, log = ctypes.CDLL(str(NVRTC)), ctypes.c_void_p(), ctypes.create_string_buffer(1 << 20)
    ctypes.CDLL(str(next(Path(NVRTC).parent.glob("libnvrtc-builtins.so*"))))
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"loops.cu", 0, None, None)
    options = (ctypes.c_char_p * 3)(b"--gpu-architecture=sm_80", b"--fmad=false", b"-w")
    status = nvrtc.nvrtcCompileProgram(program, 3, options)
    nvrtc.nvrtcGetProgramLog(program, log)
    return f"{status}: {log.value.decode()}" if status else ""


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *arguments, status=0, **variables):
        command = [os.environ["TAUTOMER"], *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=self.folder, env=os.environ | variables)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name


class Schedule(Case):
    def test_a_stored_trace_gives_the_same_program(self):
        graph = self.write("g.tg", SQUARE)
        chosen = self.call("schedule", graph, "--sketch", 1, "--decide", "2,0,0,1", "--save-trace", "t.json")
        self.assertEqual(self.call("schedule", graph, "--trace", "t.json"), chosen)
        self.assertNotEqual(self.call("schedule", graph, "--sketch", 1), chosen)
        other = self.write("other.tg", SOFTMAX)
        self.assertIn(
            "t.json: loops: it gives another number", self.call("schedule", other, "--trace", "t.json", status=2)
        )

    def test_bad_choices(self):
        graph = self.write("g.tg", SQUARE)
        for flags, message in [
            (["--sketch", 9], "the last is 1"),
            (["--decide", "99"], "decision 0 has"),
            (["--rule", "auto-inline", "--decide", "0"], "has 0 decisions"),
            (["--rule", "auto-bind"], "is for a GPU"),
            (["--rule", "auto-inlin"], "auto-inline"),
            (["--parameter", "cores=0"], "no number from 1"),
            (["--assume", "n=3"], "has no size 'n'"),
            (["--instructions", "mmx"], "none of baseline"),
        ]:
            self.assertIn(message, self.call("schedule", graph, *flags, status=2))

    def test_the_cuda_of_every_gpu_sketch_compiles(self):
        programs = [
            part.partition("\n")[2]
            for path in sorted(HERE.glob("sketches/*"))
            for part in path.read_text().split("\n---")[1:]
            if ": thread" in part
        ]
        self.assertGreater(len(programs), 9)
        files = [self.write(f"{number}.loops", text) for number, text in enumerate(programs)]
        mixed = 'input a: f16[n]\ninput i: i8[n]\noutput y = cast(gather(a, cast(div(i, i), to="i64")), to="f64")'
        for file in (*files, self.write("product.tg", SQUARE), self.write("mixed.tg", mixed)):
            self.assertEqual(compile_cuda(self.call("schedule", file, "--device", "cuda", "--emit")), "")

    def test_a_chain_of_reshapes_gives_short_code(self):
        term = "a"
        for shape in [[10, 21], [14, 15], [6, 35]] * 5:
            term = f"transpose(reshape({term}, shape={shape}))"
        self.assertLess(
            len(self.call("schedule", self.write("g.tg", f"input a: f32[6, 35]\noutput y = {term}"), "--emit")), 100_000
        )

    def test_loops_that_are_written_by_hand(self):
        text = """loops 1
input a: f32[8,8]
output y: f32[8,8]
temporary p: f32[8,8]
block root
  for i0 < 8
    for i1 < 8
      for i2 < 8
        block p(v0 < 8 = i0, v1 < 8 = i1, reduce v2 < 8 = i2)
          p[v0, v1] sum= mul(a[v0, v2], a[v2, v1])
  for i3 < 1
    for i4 < 1
      block y(v0 < 8 = i3, v1 < 8 = i4)
        y[v0, v1] = p[v0, v1]
"""
        self.call("schedule", self.write("short.loops", text))
        mixed = text.replace("= p[v0, v1]", "= if(v0 < 3, p[v0, v1], position(v0))")
        self.assertIn("types differ", self.call("schedule", self.write("mixed.loops", mixed), status=2))
        bound = text.replace("for i2 < 8", "for i2 < 8: parallel")
        self.assertIn("bound.loops:6:", self.call("schedule", self.write("bound.loops", bound), status=2))


class Run(Case):
    def test_names_stay_names(self):
        name, size = 'a"); exit(3); /* $(touch x)', "n*/ #"
        quoted = json.dumps(name)
        graph = self.write("g.tg", f'input {quoted}: f32["{size}"]\ninput int: f32[]\noutput i0 = add({quoted}, int)')
        np.save(self.folder / "a.npy", np.float32([1, 2]))
        np.save(self.folder / "b.npy", np.float32(3))
        self.assertNotIn("touch x", self.call("schedule", graph, "--emit"))
        for device in ("cpu", "opencl"):
            printed = self.call("run", graph, "--device", device, f"--input={name}=a.npy", "--input=int=b.npy")
            self.assertIn("[4, 5]", printed)

    def test_what_is_missing_is_named(self):
        run = ("run", self.write("g.tg", "const a: f32[2] = 1\noutput y = exp(a)"), "--device")
        self.assertIn("needs a C compiler", self.call(*run, "cpu", status=2, CC="/no/such/compiler"))
        self.assertIn("OpenCL has no device", self.call(*run, "opencl", status=2, OCL_ICD_VENDORS=str(self.folder)))
        self.assertRegex(self.call(*run, "cuda", status=2, CUDA_VISIBLE_DEVICES=""), "NVIDIA driver|NVRTC|a GPU")
        self.assertIn("needs a --device", self.call(*run[:2], "--sketch", 0, status=2))
        text = '<ir_version: 8, opset_import: ["" : 18]> g (float[3,3] x) => (float y) { y = Det(x) }'
        onnx.save(onnx.parser.parse_model(text), self.folder / "m.onnx")
        self.assertIn("m.onnx: 'y': cannot lower 'Det'", self.call("compile", "m.onnx", "-o", "m.so", status=2))
        self.assertFalse((self.folder / "m.so").exists())

    def test_what_the_interpreter_refuses_is_refused(self):
        gather = "const a: f32[4] = 1\ninput b: u64[1]\noutput y = gather(a, b)"
        pool = "input b: f32[1, 1, n]\noutput y = max_pool(b, kernel=[3], strides=[2])"
        for text, given in ((gather, np.uint64([2**64 - 1])), (pool, np.ones((1, 1, 2), "f"))):
            np.save(self.folder / "b.npy", given)
            self.call("run", self.write("g.tg", text), "--device", "cpu", "--input", "b=b.npy", status=2)

    def test_a_device_with_small_groups(self):
        np.save(self.folder / "a.npy", np.float32([1, 2]))
        run = ("run", self.write("g.tg", "input a: f32[n]\noutput y = neg(a)"), "--device", "opencl", "--input=a=a.npy")
        self.assertIn("[-1, -2]", self.call(*run, POCL_MAX_WORK_GROUP_SIZE="256"))


class Compile(Case):
    def test_a_library_serves_a_c_program_at_any_size(self):
        self.call("compile", self.write("g.tg", SOFTMAX), "-o", "libsoft-max.so", "--time-limit", 0)
        program = """#include <stdio.h>
            #include "libsoft-max.h"
            int main(void) {
                static float a[3 * 300], y[2 * 3 * 300];
                for (int i = 0; i < 900; ++i) a[i] = i % 7;
                if (tautomer_soft_max(3, a, y) || !tautomer_soft_max(-1, a, y)) return 1;
                fwrite(y, sizeof y, 1, stdout);
            }"""
        build = ["cc", "-Wall", "-Werror", self.write("main.c", program), "./libsoft-max.so", "-o", "main"]
        subprocess.run(build, cwd=self.folder, check=True)
        got = np.frombuffer(subprocess.check_output(["./main"], cwd=self.folder), "f").reshape(2, 3, 300)
        wanted = softmax(np.arange(900).reshape(3, 300) % 7)
        np.testing.assert_allclose(got, [wanted, 2 * wanted], rtol=1e-5)

    def test_a_second_run_measures_nothing_and_writes_the_same_bytes(self):
        arguments = ("compile", self.write("g.tg", SQUARE), "-o", "p.so", "--time-limit", 2)
        self.assertIn("the best of", self.call(*arguments))
        first = {path: path.read_bytes() for path in self.folder.iterdir()}
        self.assertIn("as recorded", self.call(*arguments))
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, first)
        self.write("p.so.tuning.json", "{}")
        self.assertIn("p.so.tuning.json", self.call(*arguments, status=2))

    def test_a_candidate_that_crashes_hangs_or_is_wrong_costs_only_itself(self):
        compiler = f"{sys.executable} {self.folder / self.write('spoiler.py', SPOILER)}"
        faults = json.dumps({"0": "return 0;", "1": "__builtin_trap();", "3": "for (;;);"})
        arguments = ("compile", self.write("g.tg", SQUARE), "-o", "p.so", "--time-limit", 6)
        printed = self.call(*arguments, CC=compiler, FAULTS=faults)
        self.assertIn("2 candidates failed and went unused; the first: the generated code is wrong", printed)
        a, b, y = np.ones((40, 64), "f"), np.ones((64, 48), "f"), np.zeros((40, 48), "f")
        ctypes.CDLL(str(self.folder / "p.so")).tautomer_p(a.ctypes, b.ctypes, y.ctypes)
        np.testing.assert_array_equal(y, 64)

    def test_tuning_on_opencl(self):
        graph = self.write("g.tg", SOFTMAX)
        self.assertIn("rows=64", self.call("compile", graph, "-o", "s.so", "--device", "opencl", "--time-limit", 0))

    def test_rounding_may_carry_an_element_across_a_jump(self):
        for jump in ("floor(p)", 'cast(p, to="i32")'):
            text = f"input a: f32[64, 300]\ninput b: f32[300, 64]\np = mul(matmul(a, b), 100)\noutput y = {jump}"
            self.assertNotIn("wrong", self.call("compile", self.write("g.tg", text), "-o", "j.so", "--time-limit", 0))


if __name__ == "__main__":
    unittest.main()
