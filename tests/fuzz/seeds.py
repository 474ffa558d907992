"""Writes a starting corpus for each target below the folder given."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import binaries

small = ("-s", "-Wl,-z,noseparate-code,-z,max-page-size=16,-z,common-page-size=16,-z,norelro")
versioned = binaries.library(soname="libcudart.so.12", defines=("cudaMalloc",), version="V1", flags=small)
wheels = [
    binaries.wheel(
        "a",
        "1",
        {"a/x.py": "x" * 99, "a-1.data/scripts/b": "", "INFO/entry_points.txt": "[console_scripts]\nc=d"},
        ["e; extra == 'f'"],
    )
]
with tempfile.NamedTemporaryFile(suffix=".dll") as built:
    compiler = ["x86_64-w64-mingw32-gcc-posix", "-shared", "-s", "-nostdlib", "-e", "PyInit__C", "-o", built.name]
    code = b"void Sleep(int); __declspec(dllexport) void PyInit__C(void) { Sleep(1); }"
    subprocess.run([*compiler, "-xc", "-", "-lkernel32"], input=code, check=True)
    dll = Path(built.name).read_bytes()
zipfile.ZIP64_LIMIT = zipfile.ZIP_FILECOUNT_LIMIT = 0
seeds = {
    "elf": [
        versioned,
        *(
            binaries.extension(
                uses=(binaries.NEW_ABI, "cudaMalloc"), links=(versioned,), flags=(*small, f"-Wl,--hash-style={style}")
            )
            for style in ("gnu", "sysv")
        ),
        b"glibc-ld.so.cache1.1\1\0\0\0".ljust(48, b"\0") + b"\3\0\0\0H\0\0\0H".ljust(24, b"\0") + b"libc.so.6\0",
    ],
    "pe": [dll],
    "fatbin": [binaries.fat_binary("sm_80", "compute_90a") + bytes(8) + binaries.fat_binary("sm_100f")],
    "zip": [*wheels, binaries.wheel("a", "1", {"a.py": "x"})],
    "requirements": [
        b"a[b]>=1,<2; os_name == 'nt' # c\n-r d.txt\n-i https://${B}@e/f\n-e ./g[h]\ni @ https://j/i-1-py3-none-any.whl",
        ("a==1 \\\r\n --hash=sha256:" + "0" * 64).encode("utf-16"),
        b'[project]\ndependencies = ["a", "b"]\n[tool.uv.sources]\na = {git = "c", tag = "d"}\nb = [{index = "e"}]\n'
        b'[[tool.uv.index]]\nname = "e"\nurl = "https://f"\nexplicit = true\n',
        b'[project]\nname = "p"\noptional-dependencies = {x = ["p[y]"], y = ["a"]}\n'
        b'[dependency-groups]\ng = [{include-group = "h"}]\nh = ["b"]\n',
        b'[tool.poetry]\nsource = [{name = "s", url = "https://s"}]\n'
        b'dependencies = {a = [{source = "s"}], b.path = "c"}\n',
        b'lock-version = "1.0"\nextras = ["x"]\ndependency-groups = ["g"]\n[[packages]]\nname = "a"\nversion = "1"\n'
        b'marker = "\'x\' not in extras"\nwheels = [{url = "https://h/a-1-py3-none-any.whl"}]\n',
        b'import torch\nNEEDS = ["a",  # b\n "c"]\nsetup(name="d", install_requires=NEEDS)\n',
        b"name: a\nchannels: [b]\ndependencies:\n- python=3.10\n- b::pytorch=2.1=cuda12.1\n"
        b"- pip:\n  - -e .\n  - c>=1\n",
    ],
    "text": [
        binaries.flash_name().encode(),
        b"a[b]>=1!2.0rc1.post2,<3; (python_version<'3' or 'a' not in x)",
        b"https://a:b@c/d%2B?token=e",
        b"  File \"a.py\", line 1, in f\n    g()\nImportError: cannot import name 'a' from 'b'\n",
        b"2024-03-27T10:00:00+02:00",
    ],
}
for target, inputs in seeds.items():
    Path(sys.argv[1], target).mkdir(parents=True, exist_ok=True)
    for number, contents in enumerate(inputs):
        Path(sys.argv[1], target, f"seed-{number}").write_bytes(contents)
