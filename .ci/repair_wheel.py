"""`repair_wheel.py WHEEL FOLDER` copies system libraries into a wheel, with their licences, and prints its path."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def copy_licences(unpacked: Path) -> None:
    """auditwheel names a copy of libz3.so.4 `libz3-HASH.so.4`. Debian knows which package that came from."""
    folder = next(unpacked.glob("*.dist-info")) / "licenses"
    folder.mkdir(exist_ok=True)
    for library in sorted(unpacked.glob("*.libs/*")):
        name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", library.name)
        package = output("dpkg-query", "--search", f"*/{name}").split(":")[0]
        shutil.copyfile(Path("/usr/share/doc", package, "copyright"), folder / f"{package}.txt")
    # Those files refer to these for the full texts.
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")


def main() -> None:
    plain, destination = map(Path, sys.argv[1:])
    destination.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        output("auditwheel", "repair", plain, "--wheel-dir", scratch)
        (repaired,) = scratch.glob("*.whl")
        output("wheel", "unpack", repaired, "--dest", scratch / "unpacked")
        (unpacked,) = (scratch / "unpacked").iterdir()
        if shutil.which("dpkg-query"):
            copy_licences(unpacked)
        else:
            print("not a Debian system: add the licences of the bundled libraries yourself", file=sys.stderr)
        output("wheel", "pack", unpacked, "--dest-dir", destination)
        print(destination / repaired.name)


if __name__ == "__main__":
    main()
