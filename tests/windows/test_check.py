"""What fa-doctor.exe sees without an import. torch is a small compiled stand-in, with names as MSVC writes them."""

import functools
import shutil
import subprocess

import pytest
import wine
from sandbox import read_report, run_doctor, write_files

OLD = "?warn@Warning@c10@@YAXH@Z"
NEW = "?warn@Warning@c10@@YAXHH@Z"
TORCH_INIT = "import os\nos.add_dll_directory(os.path.dirname(__file__) + '/lib')\nfrom . import _C\n"


@functools.cache
def torch_files():
    return {
        "torch/__init__.py": TORCH_INIT,
        "torch/version.py": "__version__ = '2.8.0+cpu'\ncuda = None\n",
        "torch/lib/c10.dll": wine.compile_dll("c10.dll", exports=(OLD,)),
        "torch/_C.cp311-win_amd64.pyd": wine.module("_C", ("c10.dll", OLD)),
    }


def add_extension(windows, *imports):
    windows.add("torch", "2.8.0", torch_files())
    files = {"ops/__init__.py": "import torch\nfrom . import _ops", "ops/_ops.pyd": wine.module("_ops", *imports)}
    windows.add("ops", "1", files, requires=["torch"])


def test_the_machine_and_a_sound_extension(windows):
    add_extension(windows, ("c10.dll", OLD), ("KERNEL32.dll", "GetTickCount"))
    report = windows.json("check", "ops", "--run", exit=0)
    environment = report["environment"]
    assert (environment["platform"], environment["python"]["kind"]) == ("win_amd64", "venv")
    assert environment["python"]["site_packages"] == f"Z:{windows.site}"
    assert {each["package"]: each["outcome"] for each in report["imports"]}["ops"] == "passed"


@pytest.mark.parametrize(
    ("need", "code", "words"),
    [
        (("c10.dll", NEW), "abi.torch-version", "c10::Warning::warn"),
        (("c10_cuda.dll", OLD), "torch.no-cuda", "c10_cuda.dll"),
        (("python39.dll", "Py_Main"), "wheel.platform", "python39.dll"),
        (("vcruntime140_2.dll", "f"), "win.dll-load", "Microsoft.VCRedist"),
        (("avcodec-60.dll", "f"), "lib.missing", "avcodec-60.dll"),
    ],
)
def test_the_missing_dll_or_entry_point_is_named(windows, need, code, words):
    add_extension(windows, ("c10.dll", OLD), need)
    assert words in windows.json("check", "ops", exit=1).says(code)
    # Wine binds a stub for a missing entry point, and only its log tells.
    real = windows.run(windows.python, "-c", "import ops", WINEDEBUG="warn+module")
    assert real.returncode != 0 or f"No implementation for c10.dll.{NEW}" in real.stderr


def test_a_dll_on_path_does_not_count(windows):
    add_extension(windows, ("c10.dll", OLD), ("codec.dll", "f"))
    folder = write_files(windows.folder / "tools", {"codec.dll": wine.compile_dll("codec.dll", exports=("f",))})
    windows.variables["WINEPATH"] = wine.spelt(folder)
    assert not windows.works("import ops")
    assert "os.add_dll_directory" in windows.json("check", "ops", exit=1).says("lib.missing")
    shutil.move(folder / "codec.dll", windows.site / "ops")
    assert (windows.works("import ops"), windows.json("check", "ops").codes()) == (True, [])


def test_a_cpu_torch_beside_a_driver(windows):
    windows.add("torch", "2.8.0", torch_files())
    windows.set_gpu()
    report = windows.json("check", "--all", exit=0)
    assert report["environment"]["driver"]["version"] == "581.29"
    assert report.finding("torch.no-cuda")["severity"] == "warning"
    windows.add("sageattention", "1.0.6", {"sageattention/__init__.py": ""})
    assert "torch.no-cuda" in windows.json("check", "--all", exit=1).codes()


def test_a_driver_that_crashes_ends_only_its_child(windows):
    report = windows.json("check", STAND_IN_FAULT="crash")
    assert [each["subject"] for each in report["environment"]["problems"]] == ["NVML"]


def test_an_embedded_python_is_found_unasked_and_lacks_headers(windows):
    windows.make_embedded()
    windows.add("triton-windows", "3.4.0.post20", {"triton/__init__.py": ""})
    windows.folder = write_files(windows.folder / "ComfyUI", {"main.py": ""})
    report = windows.json("check", "--all")
    assert report["environment"]["python"]["executable"] == f"Z:{windows.python}"
    assert "include and libs" in report.says("build.missing-dev")


def test_a_batch_file_on_path_leads_to_its_interpreter(windows):
    write_files(windows.folder, {"shims/python.bat": f"@{wine.spelt(wine.base_python())}\\python.exe %*\r\n"})
    shutil.rmtree(windows.prefix)
    report = windows.json("check", WINEPATH=wine.spelt(windows.folder / "shims"))
    assert report["environment"]["python"]["executable"] == f"Z:{wine.base_python()}/python.exe"


def test_a_long_path_and_an_interrupted_pip(windows):
    windows.add("torch", "2.8.0", {**torch_files(), f"torch/{'deep/' * 45}file.py": "x = 1\n"})
    write_files(windows.site, {"~umpy/__init__.py": ""})
    report = windows.json("check", "--all")
    assert "LongPathsEnabled" in report.says("win.long-path")
    assert [each["path"] for each in report["environment"]["leftovers"]] == [f"Z:{windows.site}/~umpy"]


def test_both_systems_read_a_real_cuda_extension_alike(windows):
    (wheel,) = wine.download("--no-deps", "xformers==0.0.35").glob("*.whl")
    facts = ["--platform", "win_amd64", "--python-version", "3.11", "--torch", "2.10.0+cu130", "--gpu", "8.9"]
    there = windows.json("inspect", wheel, *facts, exit=1)
    here = read_report(run_doctor(["inspect", wheel, *facts, "--json"], wine.VARIABLES), 1)
    assert "cudart64_12.dll" in here.says("abi.cuda-major")
    assert "sm_80" in str(here["inspection"])
    assert there["inspection"]["libraries"] == here["inspection"]["libraries"]


def test_the_program_needs_only_dlls_of_windows():
    listing = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", wine.PROGRAM], text=True)
    needed = {line.split()[-1].lower() for line in listing.splitlines() if "DLL Name:" in line}
    allowed = ["advapi32", "bcrypt", "crypt32", "kernel32", "msvcrt", "shell32", "user32", "ws2_32"]
    assert needed <= {f"{name}.dll" for name in allowed}
