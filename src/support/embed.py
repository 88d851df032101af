"""Writes a C++ file with a function `STEM_text()` for the contents of each file: embed.py LAYER OUTPUT FILE..."""

import sys
from pathlib import Path


def literal(data: bytes) -> str:
    """String literals, one for each line of `data`."""

    def escaped(byte: int) -> str:
        return chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"

    return "\n".join('"' + "".join(map(escaped, line)) + '"' for line in data.splitlines(keepends=True)) or '""'


def main(layer: str, output: str, *files: str) -> None:
    source = '#pragma GCC diagnostic ignored "-Woverlength-strings"\n'
    source += f"#include <string_view>\n\nnamespace tautomer::{layer} {{\n"
    for path in map(Path, files):
        data = path.read_bytes().replace(b"\r\n", b"\n")
        source += f"std::string_view {path.stem}_text() {{\n  return {{{literal(data)}, {len(data)}}};\n}}\n"
    Path(output).write_text(source + "}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
