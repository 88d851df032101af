"""Writes the examples in the comments of the e-graph's headers as test cases: INCLUDE_FOLDER OUTPUT DEPFILE."""

import re
import sys
from pathlib import Path

folder, output, depfile = map(Path, sys.argv[1:])
headers = [*sorted(folder.glob("tautomer/egraph/*.hpp")), folder / "tautomer/extract/egraph.hpp"]
lines = [f'#include "{header.relative_to(folder)}"' for header in headers]
lines += ['#include "testing.hpp"', "#undef assert", "#define assert(...) CHECK((__VA_ARGS__))"]
lines += ["using namespace tautomer;", "using namespace tautomer::egraph;"]
for header in headers:
    examples = re.findall(r"^/// ```\n(.*?)^/// ```$", header.read_text(), re.MULTILINE | re.DOTALL)
    if not examples or not all("assert(" in example for example in examples):
        sys.exit(f"{header} needs an example that asserts something")
    for example in examples:
        lines += [f'TEST_CASE("{header.relative_to(folder)}") {{', re.sub(r"(?m)^///", "", example), "}"]
output.write_text("\n".join(lines) + "\n")
depfile.write_text(f"{output}: {' '.join(str(header).replace(' ', chr(92) + ' ') for header in headers)}\n")
