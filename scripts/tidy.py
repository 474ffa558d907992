"""Runs clang-tidy on the build's units and on the given files, except those that have passed with the same contents.

A fresh clone cannot tell which commits are new, so git is not asked. A pass is remembered under a hash of the file,
the project's headers that it reaches, the checks, the build description and clang-tidy's version.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROGRAM = "clang-tidy-22"  # earlier ones also walk the libraries' headers, which takes five times as long
OPTIONS = ["--quiet", "--extra-arg=-Wno-error", "--extra-arg=-Wno-unknown-warning-option"]
HEADER_FOLDERS = [Path("include"), Path("tests/unit")]
SETTINGS = [Path(".clang-tidy"), Path("CMakeLists.txt")]
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fa-doctor-tidy")


@functools.cache
def included_by(path: Path) -> list[Path]:
    names = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    places = (folder / name for name in names for folder in (path.parent, *HEADER_FOLDERS))
    return [place for place in places if place.is_file()]


def fingerprint(source: Path, version: bytes) -> str:
    reached = [source]
    for path in reached:
        reached += [header for header in included_by(path) if header not in reached]
    digest = hashlib.sha256(version)
    for path in (*SETTINGS, *reached):
        # A folder's unit names its files by their whole paths, which differ in another checkout.
        digest.update((f"\0{path}\0".encode() + path.read_bytes()).replace(os.getcwdb(), b""))
    return digest.hexdigest()


def passes(source: Path, build: Path, mark: Path) -> bool:
    done = subprocess.run([PROGRAM, "-p", build, *OPTIONS, source], capture_output=True, text=True)
    if done.returncode == 0:
        mark.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="also the files that have passed before")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder of compile_commands.json")
    parser.add_argument("--units", default="", help="only the units whose names start so")
    parser.add_argument("sources", type=Path, nargs="*")
    arguments = parser.parse_args()
    version = subprocess.run([PROGRAM, "--version"], capture_output=True, check=True).stdout
    PASSES.mkdir(parents=True, exist_ok=True)
    units = [Path(each["file"]) for each in json.loads((arguments.build / "compile_commands.json").read_text())]
    sources = [unit for unit in units if unit.name != "built_in_files.cpp" and unit.name.startswith(arguments.units)]
    sources += arguments.sources
    marks = {source: PASSES / fingerprint(source, version) for source in sources}
    due = [source for source, mark in marks.items() if arguments.all or not mark.exists()]
    print(f"clang-tidy: {len(due)} files to read, and {len(marks) - len(due)} unchanged since they passed", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: passes(source, arguments.build, marks[source]), due))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
