"""Tautomer's benchmarks. `./dev bench NAME` runs the module of that name."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOL = ROOT / "build" / "tautomer"
CACHE = ROOT / ".cache" / "bench"
"""Holds downloads, peers' builds and generated workloads."""
