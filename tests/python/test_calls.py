"""The package as one guest of a process: threads, Ctrl-C and other copies of protobuf."""

import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

from models import CHAIN, parse

import tautomer

# The search takes far longer than the test may. Its first checkpoint shows that native code is running, and the
# watcher can act on that only if the GIL is free. The process can exit only if the search was stopped.
INTERRUPTED = """
import os, signal, tempfile, threading, time, tautomer
signal.signal(signal.SIGINT, signal.default_int_handler)
with tempfile.TemporaryDirectory() as folder:
    def watch():
        while not os.listdir(folder):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)
    threading.Thread(target=watch, daemon=True).start()
    try:
        tautomer.synthesize(max_ops=7, checkpoint=folder, memory_limit=2**60, threads=1)
    except KeyboardInterrupt:
        print(tautomer.prove("neg(neg(a))", "a", shapes="a=[n]"))
    for thread in threading.enumerate():
        if thread.name == "tautomer":
            thread.join()
"""

IMPORTS = """
import os, sys
sys.setdlopenflags(os.RTLD_NOW | os.{scope})
import {modules}
model = onnx.parser.parse_model(sys.argv[1])
cheaper, report = tautomer.optimize(model, assume=dict(n=100), check=True)
onnx.checker.check_model(cheaper, full_check=True)
print(report["after"]["flops"])
"""


def output_of(script, *arguments):
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


class Calls(unittest.TestCase):
    def test_ctrl_c_stops_a_search_that_has_released_the_gil(self):
        self.assertEqual(output_of(INTERRUPTED), (0, "proved for all sizes\n"))

    def test_threads_may_call_at_once(self):
        def optimize(size):
            return tautomer.optimize(parse(CHAIN), assume={"n": size})

        sizes = [2, 100, 3, 200]
        with ThreadPoolExecutor(len(sizes)) as pool:
            self.assertEqual(list(pool.map(optimize, sizes)), list(map(optimize, sizes)))

    def test_threads_may_prove_at_once(self):
        def prove(scale):  # These need the solver.
            return tautomer.prove(f"relu(mul(a, {scale}))", "mul(relu(a), 3)", shapes="a=[n]").outcome

        scales = [3, 2, 3, -3] * 8
        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(prove, scales)), list(map(prove, scales)))

    def test_three_copies_of_protobuf_share_the_process(self):
        text = f'<ir_version: 8, opset_import: ["" : 18]> g {CHAIN}'
        for scope, modules in [
            ("RTLD_GLOBAL", "tautomer, onnx, onnxruntime"),
            ("RTLD_GLOBAL", "onnxruntime, onnx, tautomer"),
        ]:
            with self.subTest(scope=scope, modules=modules):
                self.assertEqual(output_of(IMPORTS.format(scope=scope, modules=modules), text), (0, "1024*n\n"))


if __name__ == "__main__":
    unittest.main()
