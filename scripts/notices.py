"""Prints the licences of mnc and of the code that is linked into it."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

# The Debian package of each C library whose code mnc holds.
LIBRARIES = {
    "LLVM, MLIR and LLD": "libmlir-22-dev",
    "libffi": "libffi-dev",
    "The GNU C library, which `--link static` puts into an executable": "libc6-dev",
    "GCC's run-time library, likewise": "libgcc-s1",
}
NOTICE_STEMS = ("LICENSE", "LICENCE", "COPYING", "NOTICE")


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], text=True)


def main() -> None:
    edges = "--edges=normal,no-proc-macro"
    tree = cargo("tree", "--package=mnc", edges, "--prefix=none", "--format={p}")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = cargo("metadata", "--format-version=1", "--filter-platform=host-tuple")

    users = defaultdict(list)
    users[Path("LICENSE").read_text()].append("mnc")
    for name, debian in LIBRARIES.items():
        users[Path("/usr/share/doc", debian, "copyright").read_text()].append(name)
    for package in json.loads(metadata)["packages"]:
        if package["source"] and (package["name"], f"v{package['version']}") in linked:
            files = sorted(Path(package["manifest_path"]).parent.iterdir())
            notices = [
                it for it in files if it.is_file() and it.name.upper().startswith(NOTICE_STEMS)
            ]
            for text in [it.read_text() for it in notices] or [package["license"]]:
                users[text].append(f"{package['name']} {package['version']}")
    for text, names in users.items():
        print("=" * 80, ", ".join(names), "", text.strip(), "", sep="\n")


if __name__ == "__main__":
    main()
