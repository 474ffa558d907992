"""Prints the licence texts of what the release binary carries, from the packages it was built with."""

import argparse
import json
import sys
from pathlib import Path

HEADER_LIBRARIES = ["cli11", "fmt", "nlohmann_json", "spdlog", "tomlplusplus"]
STATIC_LIBRARIES = ["libcurl-static", "libnghttp2-static", "libopenssl-static", "yaml", "zlib", "zstd-static"]
RULE = "=" * 79


def record_of(prefix: Path, name: str) -> dict[str, str]:
    for path in (prefix / "conda-meta").glob(f"{name}-*.json"):
        record: dict[str, str] = json.loads(path.read_text())
        if record["name"] == name:
            return record
    sys.exit(f"error: {name} is not installed in {prefix}")


def licences_in(folder: Path) -> list[str]:
    texts = [path.read_text().strip("\n") for path in sorted(folder.rglob("*")) if path.is_file()]
    if not texts:
        sys.exit(f"error: {folder} holds no licence text")
    return texts


def notice(title: str, record: dict[str, str], texts: list[str]) -> str:
    return "\n\n".join([f"{RULE}\n{title} {record['version']} ({record['license']})\n{RULE}", *texts])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, help="the environment that holds the libraries")
    parser.add_argument("tools", type=Path, help="the environment that holds the compiler")
    parser.add_argument("platform", help="conda's name for the binary's platform")
    arguments = parser.parse_args()
    from_debian = sorted(arguments.libraries.glob("debian-licences/*"))

    parts = ["The release binary of fa-doctor contains the following software."]
    for name in HEADER_LIBRARIES if from_debian else HEADER_LIBRARIES + STATIC_LIBRARIES:
        record = record_of(arguments.libraries, name)
        folder = Path(record["extracted_package_dir"], "info", "licenses")
        parts.append(notice(name.removesuffix("-static"), record, licences_in(folder)))
    # conda-forge's utfcpp has no licence file; the text is the comment that opens its header.
    opening = (arguments.libraries / "include/utf8.h").read_text().partition("#ifndef")[0].strip()
    parts.append(notice("utfcpp", record_of(arguments.libraries, "utfcpp"), [opening]))
    parts += [f"{RULE}\n{path.name}\n{RULE}\n\n{path.read_text().strip()}" for path in from_debian]
    compiler = record_of(arguments.tools, f"gcc_impl_{arguments.platform}")
    parts.append(notice("libstdc++ and libgcc", compiler, licences_in(arguments.tools / "share/licenses/gcc")))
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
