"""Unpacks the files that tell how a source archive is built: ARCHIVE FOLDER."""

import sys

if sys.path and sys.path[0] == "":
    del sys.path[0]

import tarfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO, Optional

WANTED = {"PKG-INFO", "pyproject.toml", "setup.py", "CMakeLists.txt"}
LARGEST_FILE = 16 << 20


def is_wanted(name: str) -> bool:
    path = PurePosixPath(name)
    return path.name in WANTED and not path.is_absolute() and ".." not in path.parts


def save(name: str, contents: Optional[IO[bytes]]) -> None:
    path = Path(sys.argv[2], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.read(LARGEST_FILE) if contents else b"")


if tarfile.is_tarfile(sys.argv[1]):
    with tarfile.open(sys.argv[1]) as tar:
        for member in tar:
            if member.isfile() and is_wanted(member.name):
                save(member.name, tar.extractfile(member))
else:
    with zipfile.ZipFile(sys.argv[1]) as archive:
        for entry in filter(is_wanted, archive.namelist()):
            save(entry, archive.open(entry))
