"""`compare`, `calibrate` and `optimize --check`, from Python and through the command."""

import json
import os
import unittest
from unittest import mock

from models import CHAIN, GATED, LAYERS, ROOT, Case, command, normal, np, onnx, parse, weighted

import tautomer
from tautomer import _calibrate, _kernel_cases, _native

RELU = "(float[n,4] x) => (float[n,4] y) { y = Relu(x) }"
ABS = RELU.replace("Relu", "Abs")


class Files(Case):
    def saved(self, name, model):
        onnx.save(model, self.folder / name)
        return self.folder / name


class Compare(Files):
    def test_equal_models_agree_at_several_sizes(self):
        model = parse(CHAIN)
        result = tautomer.compare(model, tautomer.optimize(model, assume={"n": 500})[0])
        self.assertTrue(result)
        self.assertEqual([run.sizes["n"] for run in result.runs], [1, 3, 4, 32])
        self.assertTrue(all(min(run.seconds) > 0 and run.difference < 1e-5 for run in result.runs))
        self.assertIn("They agree.", repr(result))

    def test_each_run_has_its_verdict(self):
        result = tautomer.compare(parse(RELU), parse(ABS), sizes={"n": 7}, inputs=[{"x": np.ones((2, 4), "f")}])
        self.assertFalse(result)
        self.assertEqual([(run.sizes, run.fault is None) for run in result.runs], [({"n": 7}, False), ({"n": 2}, True)])

    def test_a_second_model_that_does_not_run_differs(self):
        (run,) = tautomer.compare(parse(RELU), parse(RELU.replace("n,", "2,")), sizes={"n": 3}).runs
        self.assertIn("only the first model runs", run.fault)
        self.assertIsNone(run.seconds)

    def test_bad_input_is_an_error(self):
        strings = parse("(string[n] x) => (string[n] y) { y = Identity(x) }")
        for models, keywords, message in (
            ([parse(RELU)] * 2, {"sizes": {"m": 1}}, "there is no size 'm'"),
            ([parse(RELU)] * 2, {"sizes": {"n": 2**40}}, "would have the shape"),
            ([parse(RELU)] * 2, {"threads": 0}, "threads"),
            ([strings] * 2, {}, "the input 'x' is no tensor of numbers"),
        ):
            with self.subTest(message), self.assertRaisesRegex(tautomer.Error, message):
                tautomer.compare(*models, **keywords)

    def test_nothing_is_concluded_from_nans_or_a_missing_file(self):
        root = "(float[n,4] x) => (float[n,4] y) { a = Exp(x)  b = Neg(a)  y = Sqrt(b) }"
        with self.assertRaisesRegex(tautomer.Error, "nothing but NaN"):
            tautomer.compare(parse(root), parse(root.replace("Sqrt", "Log")))
        with self.assertRaisesRegex(tautomer.Error, "no such file"):
            tautomer.compare(parse(RELU), self.folder / "missing.onnx")

    def test_a_fault_of_the_run_times_rewrites_counts_if_it_spares_the_first_model(self):
        head = "(float[1,1,4,4] x) => (float[1,1,5,5] y) <int64[8] by = {0, 0, 1, 1, 0, 0, 1, 1}>"
        # Merged into the pool, the zeros no longer count.
        merged = parse(head + "{ p = Pad(x, by)  y = MaxPool<kernel_shape=[2,2]>(p) }")
        apart = parse(head + "{ p = Pad(x, by)  m = Max(p, p)  y = MaxPool<kernel_shape=[2,2]>(m) }")
        inputs = [{"x": -np.ones((1, 1, 4, 4), "f")}]
        self.assertIn("own optimizations on", tautomer.compare(apart, merged, inputs=inputs).runs[-1].fault)
        self.assertTrue(tautomer.compare(merged, merged, inputs=inputs))


class Command(Files):
    def test_the_exit_status_is_the_verdict(self):
        relu, absolute = self.saved("relu.onnx", parse(RELU)), self.saved("abs.onnx", parse(ABS))
        np.save(self.folder / "x.npy", np.ones((2, 4), "f"))
        np.savez(self.folder / "all.npz", x=-np.ones((3, 4), "f"))
        for arguments, status, text in (
            (["--input", f"x={self.folder / 'x.npy'}"], 0, "n=2"),
            (["--input", self.folder / "all.npz"], 1, "differs at n=3"),
            (["--sizes", "n=0"], 0, "They agree."),
            (["--sizes", "n"], 2, "expected NAME=N"),
            (["--input", self.folder / "x.npy"], 2, "NAME=FILE.npy"),
            (["--input", f"x={relu}"], 2, "relu.onnx"),
        ):
            done = command("compare", relu, absolute, *arguments)
            self.assertEqual(done.returncode, status, done.stderr)
            self.assertIn(text, done.stdout + done.stderr)
            self.assertNotIn("Traceback", done.stderr)

    def test_what_is_missing_is_named_before_any_search(self):
        model, result = self.saved("model.onnx", weighted(LAYERS)), self.folder / "result.onnx"
        (self.folder / "onnxruntime.py").write_text("raise ImportError")
        for change, text in (
            ({"TAUTOMER_PYTHON": str(self.folder / "none")}, "does not start"),
            ({"PYTHONPATH": ""}, "pip install 'tautomer[check]'"),
            ({"PYTHONPATH": f"{self.folder}:{os.environ['PYTHONPATH']}"}, "pip install onnxruntime"),
        ):
            with mock.patch.dict(os.environ, change):
                done = command("optimize", model, "-o", result, "--check")
            self.assertEqual((done.returncode, text in done.stderr, result.exists()), (2, True, False), done.stderr)

    def test_the_check_keeps_the_promises_of_the_flags(self):
        model, result = self.saved("model.onnx", weighted(GATED)), self.folder / "result.onnx"
        done = command("optimize", model, "-o", result, "--check", "--bind=gate=0,1", "--dim=n=5..9", "--output=y[4]")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("It agrees", done.stdout)

    def test_a_result_that_differs_is_not_written(self):
        """A stand-in for the package finds the difference, since no rewrite is known to make one."""
        (self.folder / "tautomer").mkdir()
        (self.folder / "tautomer/_command.py").write_text("def main(arguments): return int(len(arguments) > 1)")
        model, result = self.saved("model.onnx", weighted(LAYERS)), self.folder / "result.onnx"
        with mock.patch.dict(os.environ, PYTHONPATH=str(self.folder)):
            done = command("optimize", model, "-o", result, "--check")
        self.assertEqual((done.returncode, result.exists()), (1, False))


class Calibrate(Files):
    def test_the_cases_reach_every_kernel_of_the_shipped_profile(self):
        reached = set()
        for case in _kernel_cases.kernel_cases():
            (path := self.folder / "case.onnx").write_bytes(case.model())
            reached.update(kernel for kernel, _ in _native.kernel_work(os.fsencode(path)))
        self.assertEqual(reached, set(json.loads((ROOT / "src/target/shipped_profile.json").read_text())["kernels"]))

    def test_a_fit_finds_the_rates_behind_exact_times(self):
        amounts = np.abs(normal(30, len(_native.work_terms))).astype(float) * 1e6
        seconds = amounts[:, 1] * 7e-12 + amounts[:, 3] * 2e-9
        self.assertEqual(_calibrate._fit(amounts, seconds, seconds), {"flop": 7, "piece": 2000})

    def test_a_measured_profile_is_used(self):
        done = command("calibrate", "-o", self.folder / "profile.json", "--time-limit", "2")
        self.assertEqual(done.returncode, 0, done.stderr)
        profile = json.loads((self.folder / "profile.json").read_text())

        def estimate(profile):
            report = tautomer.optimize(weighted(LAYERS), assume={"n": 9}, target="onnxruntime", profile=profile)[1]
            return report["before"]["estimated_seconds"]

        self.assertEqual(estimate(profile), estimate(self.folder / "profile.json"))
        self.assertAlmostEqual(estimate(profile | {"node": profile["node"] + 1e9}) - estimate(profile), 2e-3)


if __name__ == "__main__":
    unittest.main()
