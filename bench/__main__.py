"""Runs every benchmark, or the one named first. Each is a module with `main(arguments)` that prints Markdown."""

import importlib
import sys

DEFAULT = ("saturation", "synth", "optimize", "rule_sets")
"""These time Tautomer alone."""
WITH_PEERS = ("engine", "goals", "extract", "kernels", "kernel_models", "models", "slowdowns", "viewer")
"""These need other programs or data, and run only when named."""


def main() -> None:
    name, *arguments = sys.argv[1:] or [""]
    if name and name not in DEFAULT + WITH_PEERS:
        sys.exit(f"unknown benchmark {name!r}; known: {', '.join(DEFAULT + WITH_PEERS)}")
    for module in [name] if name else DEFAULT:
        print(f"\n## {module}\n", flush=True)
        importlib.import_module(f"bench.{module}").main(arguments)


if __name__ == "__main__":
    main()
