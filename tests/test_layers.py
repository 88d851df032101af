"""Each layer includes only the layers below it, and heavy libraries stay private to the layers that own them."""

import graphlib
import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIRECT = {
    "support": [],
    "egraph": ["support"],
    "extract": ["egraph"],
    "ir": ["support"],
    "eval": ["ir"],
    "target": ["ir"],
    "rewrite": ["egraph", "eval"],
    "prove": ["rewrite"],
    "synth": ["prove", "extract"],
    "optimize": ["prove", "extract", "target"],
    "onnx": ["eval", "target"],
    "loop": ["eval"],
    "schedule": ["loop"],
    "codegen": ["loop"],
    "tune": ["schedule", "codegen"],
    "api": ["optimize", "synth", "onnx", "tune"],
    "viewer": ["api"],
    "cli": ["viewer"],
    "python": ["viewer"],
}
PRIVATE_LIBRARIES = {
    r"nlohmann/": {"support"},
    r"(oneapi/)?tbb[/.]": {"support", "synth"},
    r"boost/graph/": {"extract", "ir"},
    r"(coin/|Cbc|Clp|Osi|Coin|Cgl)": {"extract"},
    r"(unsupported/)?Eigen/": {"eval"},
    r"z3": {"prove"},
    r"mpi\.h": {"synth"},
    r"(onnx/|google/protobuf/)": {"onnx"},
    r"CLI/": {"cli"},
    r"pybind11/": {"python"},
}
OPTIMIZE_FOLDERS = ["analysis", "passes", "fusion", "regions", "rules", "report", "search", "kernels"]
"""Each includes only those before it."""


def includes(path):
    return re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', path.read_text(), re.MULTILINE)


def reachable(layer):
    return {layer}.union(*map(reachable, DIRECT[layer]))


def fault(layer, public, header):
    """Why a file of this layer may not include the header; None if it may."""
    if header.startswith("tautomer/"):
        return None if header.split("/")[1] in reachable(layer) else "a layer that is not below it"
    if ".." in header.split("/"):
        return "a path that climbs out of its folder"
    for pattern, owners in PRIVATE_LIBRARIES.items():
        if re.match(pattern, header) and (public or layer not in owners):
            return "a library that is private to " + " and ".join(sorted(owners))
    return None


class Layers(unittest.TestCase):
    def test_every_include_is_allowed(self):
        faults, seen = [], 0
        for base, public in ((ROOT / "include/tautomer", True), (ROOT / "src", False)):
            for path in sorted(base.rglob("*.[ch]pp")):
                layer = path.relative_to(base).parts[0]
                for header in includes(path):
                    seen += 1
                    if why := fault(layer, public, header):
                        faults.append(f"{path.relative_to(ROOT)} includes {header}: {why}")
        self.assertGreater(seen, 0)
        self.assertEqual(faults, [])

    def test_includes_within_the_optimizer_run_one_way(self):
        base = ROOT / "src/optimize"
        self.assertCountEqual([path.name for path in base.iterdir() if path.is_dir()], OPTIMIZE_FOLDERS)
        self.assertEqual(list(base.glob("*.hpp")), [])
        graph = {}
        for path in base.glob("*/**/*.[ch]pp"):
            name = path.relative_to(base)
            graph[str(name)] = [header for header in includes(path) if (base / header).exists()]
            allowed = OPTIMIZE_FOLDERS[: OPTIMIZE_FOLDERS.index(name.parts[0]) + 1]
            self.assertEqual([header for header in graph[str(name)] if header.split("/")[0] not in allowed], [], name)
            self.assertNotIn("tautomer/target/targets.hpp", includes(path), name)
        graphlib.TopologicalSorter(graph).prepare()

    def test_violations_are_recognized(self):
        self.assertIsNotNone(fault("egraph", False, "tautomer/ir/graph.hpp"))
        self.assertIsNotNone(fault("eval", True, "Eigen/Core"))
        self.assertIsNotNone(fault("optimize", False, "../onnx/model.hpp"))
        self.assertIsNone(fault("optimize", False, "tautomer/support/error.hpp"))


if __name__ == "__main__":
    unittest.main()
