"""Exits with 1 if the log of `meson test` that is named shows a skipped test, or a skipped case within one."""

import json
import re
import sys
from pathlib import Path

UNITTEST_SKIPS = re.compile(r"^OK \(.*skipped=\d+", re.MULTILINE)


def main() -> None:
    tests = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    skipped = [
        test["name"] for test in tests if test["result"] == "SKIP" or UNITTEST_SKIPS.search(test.get("stderr", ""))
    ]
    if skipped:
        sys.exit(f"skipped, in whole or in part: {', '.join(skipped)}")


if __name__ == "__main__":
    main()
