"""`install --from-source` and the printed route, with real pip, setuptools and g++."""

import shutil
import subprocess

import pytest
from binaries import sha256, wheel
from sandbox import BUILD, TOOLS_SITE, real_pip, write_files

SETUP = """
import os, setuptools, torch
print("[1/1] nvcc -c kernel.cu -o kernel.o")
print({name: os.environ[name] for name in ("FLASH_ATTN_CUDA_ARCHS", "FLASH_ATTENTION_FORCE_BUILD")})
assert not os.path.exists("broken"), "fatal error: cuda_runtime.h: No such file or directory"
setuptools.setup(name="flash_attn", version="2.7.9", packages=["flash_attn"], include_package_data=True)
"""
# As under torch's BuildExtension, the package's own flags come last.
COMPILE = """
import os, subprocess, torch
header = os.path.dirname(torch.__file__) + "/include/ATen/ATen.h"
subprocess.run([os.environ.get("CXX", "c++"), "-fsyntax-only", "-xc++", header, "-std=c++17"], check=True)
print("nvcc gets:", os.environ.get("NVCC_APPEND_FLAGS"))
"""
HEADER = "#if __cplusplus < {}\n#error C++{} or later compatible compiler is required to use ATen.\n#endif\n"


@pytest.fixture(autouse=True)
def build_tools(box):
    for name in ("setuptools", "_distutils_hack", "wheel", "packaging"):
        for path in TOOLS_SITE.glob(f"{name}*"):
            (box.site / path.name).symlink_to(path)
    box.add("psutil", "1")
    box.add("einops", "1")
    box.add_program("ninja", "")
    box.add_program("cuda/bin/nvcc", "echo 'Cuda compilation tools, release 12.6, V12.6.0'")
    box.variables["CUDA_HOME"] = str(write_files(box.bin / "cuda", {"include/cuda_runtime.h": ""}))


def make_source(box, first=""):
    return write_files(box.folder / "flash_attn-2.7.9", {"setup.py": first + SETUP, "flash_attn/__init__.py": ""})


def publish(box, source):
    """As a source release in a folder of links."""
    archive = box.folder / "links/flash_attn-2.7.9.tar.gz"
    archive.parent.mkdir(exist_ok=True)
    subprocess.run(["tar", "czf", archive, source.name], cwd=source.parent, check=True)
    return archive


def set_headers(box, standard):
    write_files(box.site, {"torch/include/ATen/ATen.h": HEADER.format({17: 201703, 20: 202002}[standard], standard)})


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def build_log(box):
    (log,) = box.cache.glob("builds/*/build.log")
    return log.read_text()


def test_from_source(box):
    source = write_files(make_source(box), {"broken": ""})
    install = ("install", "--from-source", source)
    before = box.snapshot()
    assert box.json(*install, exit=1, CUDA_HOME="/nowhere").codes() == ["build.no-toolkit"]
    assert box.json(*install, exit=3).codes() == ["build.missing-dev"]
    assert box.snapshot() == before

    (source / "broken").unlink()
    report = box.json(*install, "--gpu", "8.9", exit=0)
    assert "[1/1] kernel.o" in report.stderr
    (built,) = box.cache.glob("builds/*/*.whl")
    log = (built.parent / "build.log").read_text()
    assert "'FLASH_ATTN_CUDA_ARCHS': '80', 'FLASH_ATTENTION_FORCE_BUILD': 'TRUE'" in log
    assert box.real_import() == ""


def test_the_standard_is_read_from_the_headers_before_the_table(box):
    assert box.json("check")["environment"]["torch"]["cxx_standard"] == 17
    set_headers(box, 20)
    assert box.json("check")["environment"]["torch"]["cxx_standard"] == 20


@pytest.mark.parametrize("given", ["folder", "archive", "requirement"])
def test_a_cxx17_package_is_built_for_cxx20_headers(box, given):
    set_headers(box, 20)
    source = make_source(box, COMPILE)
    archive = publish(box, source)
    before = contents(source)
    what = {"folder": source, "archive": archive, "requirement": "flash-attn==2.7.9"}[given]
    report = box.json("install", "--from-source", what, "--find-links", archive.parent, exit=0)
    assert "build.cxx-standard" in report.codes("note")
    assert "nvcc gets: -std=c++20" in build_log(box)
    assert box.real_import() == ""
    assert contents(source) == before


def test_a_listed_hash_binds_the_source_that_is_fetched(box):
    archive = publish(box, make_source(box))
    digest = sha256(archive.read_bytes())
    install = ("install", "--from-source", "--find-links", archive.parent, "-r")
    before = box.snapshot()
    wrong = box.json(*install, box.save("wrong.txt", f"flash-attn==2.7.9 --hash=sha256:{digest[::-1]}"), exit=3)
    assert (wrong["error"]["code"], box.snapshot()) == ("hash", before)
    assert box.json(*install, box.save("r.txt", f"flash-attn==2.7.9 --hash=sha256:{digest}"), exit=0)["changed"]


def test_the_users_compiler_and_flags_are_kept_in_odd_places(box):
    set_headers(box, 20)
    box.add_program("launcher", 'echo "launched $1" >&2; exec "$@"')
    box.cache = box.folder / "it's 100% cache"
    variables = {"CXX": "launcher g++", "NVCC_APPEND_FLAGS": "-lineinfo", "FA_DOCTOR_CACHE_DIR": str(box.cache)}
    temporary = write_files(box.folder / "50% full", {"README": ""})
    box.json("install", "--from-source", make_source(box, COMPILE), exit=0, TMPDIR=str(temporary), **variables)
    assert "launched g++" in build_log(box)
    assert "nvcc gets: -lineinfo -std=c++20" in build_log(box)


def test_older_headers_leave_the_standard_alone(box):
    set_headers(box, 17)
    report = box.json("install", "--from-source", make_source(box, COMPILE), exit=0)
    assert "build.cxx-standard" not in report.codes("note")
    assert "nvcc gets: None" in build_log(box)


def test_a_compiler_without_cxx20_is_refused(box):
    set_headers(box, 20)
    box.add_program("c++", "echo 'c++ (GCC) 10.5.0'")
    report = box.json("install", "--from-source", make_source(box), exit=1)
    assert report.codes() == ["build.cxx-standard"]
    assert "gcc 10.5 cannot" in report.says("build.cxx-standard")


def test_explain_knows_the_compilers_complaint(box):
    set_headers(box, 20)
    log = box.shell(f"{box.python} {box.save('compile.py', COMPILE)}").stderr
    assert box.json("explain", "-", input=log, exit=0).codes()[0] == "build.cxx-standard"


def test_absent_tools_are_lent_and_not_installed(box):
    for path in box.site.glob("psutil*"):
        path.rename(box.folder / path.name)
    links = write_files(box.folder / "links", {"psutil-1-py3-none-any.whl": wheel("psutil", "1", {"psutil.py": ""})})
    box.json("install", "--from-source", make_source(box, "import psutil"), "--find-links", links, exit=0)
    assert box.real_import() == ""
    assert "No module named 'psutil'" in box.real_import("psutil")


def test_ninja_is_lent_where_path_has_none(box):
    (box.bin / "ninja").unlink()
    for program in ("c++", "uname"):
        (box.bin / program).symlink_to(shutil.which(program))
    scripts = {
        "INFO/entry_points.txt": "[console_scripts]\nninja = lent:main\n",
        "lent.py": "def main(): print('lent!')",
    }
    links = write_files(box.folder / "links", {"ninja-1-py3-none-any.whl": wheel("ninja", "1", scripts)})
    source = make_source(box, "import subprocess; subprocess.run(['ninja'], check=True)")
    box.json("install", "--from-source", source, "--find-links", links, exit=0, PATH=str(box.bin))
    assert "lent!" in build_log(box)
    assert not (box.prefix / "bin/ninja").exists()


@pytest.mark.parametrize("standard", [17, 20])
def test_the_printed_route_works_as_pasted(box, installer, standard):
    set_headers(box, standard)
    for path in box.site.glob("psutil*"):
        path.rename(box.folder / path.name)
    links = publish(box, make_source(box, "import psutil" + COMPILE)).parent
    write_files(links, {"psutil-1-py3-none-any.whl": wheel("psutil", "1", {"psutil.py": ""})})
    write_files(links, {"ninja-1-py3-none-any.whl": wheel("ninja", "1", {})})
    if installer == "uv" and standard == 20:  # our build borrows a pip
        write_files(links, {"pip-99-py3-none-any.whl": wheel("pip", "99", real_pip())})
    suggestions = box.json("match", "--no-publishers", "--find-links", links, exit=1)["match"]["suggestions"]
    (commands,) = (each["commands"] for each in suggestions if each["kind"] == "source")
    only_links = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(links), "UV_OFFLINE": "1", "UV_FIND_LINKS": str(links)}
    done = box.shell("\n".join(commands), PATH=f"{box.variables['PATH']}:{BUILD}", **only_links)
    assert done.returncode == 0, done.stdout + done.stderr
    assert box.real_import() == ""


def test_a_source_folder_is_checked_as_the_package_that_it_builds(box):
    source = write_files(box.folder / "hopper", {"setup.py": 'PACKAGE_NAME = "flash_attn_3"\nsetup(name=PACKAGE_NAME)'})
    box.add_program("cuda/bin/nvcc", "echo 'Cuda compilation tools, release 12.1, V12.1.0'")
    report = box.json("install", "--from-source", source, "--dry-run", exit=1)
    assert report.finding("build.nvcc-mismatch")["summary"] == "flash-attn-3 needs nvcc 12.3 or newer, not 12.1"
