import shutil

import pytest
import real
import servers
from binaries import extension, flash_name, flash_wheel
from sandbox import BUILD, write_files


def test_the_real_wheel_installs(tmp_path):
    folder = real.without_flash_attn(tmp_path / "env")
    report = real.doctor(
        "install",
        "--no-publishers",
        "--find-links",
        real.flash_wheel().parent,
        "--python",
        folder,
        "--gpu",
        "H100",
        exit=0,
    )
    assert report["installed"] == ["flash-attn==2.8.3"]
    assert real.run(folder / "bin/python", "-c", "import flash_attn as f; print(f.__file__)").stdout.startswith(
        str(folder)
    )
    shutil.rmtree(folder)


def test_looking_inside_it_takes_little_memory():
    done = real.run(
        "/usr/bin/time",
        "-f",
        "%M",
        BUILD / "fa-doctor",
        "inspect",
        real.flash_wheel(),
        "--python",
        real.environment("conda-flash"),
    )
    print(f"peak memory: {done.stderr.strip()} kB\n{done.stdout}")
    assert int(done.stderr) < 100_000
    assert "sm_80 sm_86 sm_89 sm_90 sm_100 sm_120 compute_120" in done.stdout


def test_a_remote_look_rejects_it_beside_another_torch(tmp_path):
    (tmp_path / "www").symlink_to(real.flash_wheel().parent)
    with servers.nginx(tmp_path) as (_, address):
        url = f"{address}/{real.flash_wheel().name}"
        wrong = real.doctor("inspect", url, "--python", real.environment("pypi-cuda13"), FA_DOCTOR_OFFLINE="0")
        right = real.doctor("inspect", url, "--python", real.environment("conda-flash"), exit=0, FA_DOCTOR_OFFLINE="0")
        old = real.doctor("inspect", url, "--python", real.environment("pypi-old-abi"), exit=1, FA_DOCTOR_OFFLINE="0")
    whole = real.doctor("inspect", real.flash_wheel(), "--python", real.environment("pypi-cuda13"))
    assert wrong.codes() == whole.codes()
    assert right["inspection"]["libraries"][0]["architectures"] == whole["inspection"]["libraries"][0]["architectures"]
    assert old["inspection"]["bytes_read"] <= 5_000_000


def beside(torch, scratch):
    """The real flash-attn beside that torch, and what its import prints."""
    folder = real.overlay(scratch / "env", torch)
    real.run("cp", "-al", *(real.environment("conda-flash") / real.SITE).glob("flash_attn*"), folder / real.SITE)
    for installer in (folder / real.SITE).glob("flash_attn*/INSTALLER"):
        installer.unlink()  # it is conda's, and a hard link
    return folder, real.run(folder / "bin/python", "-B", "-c", "import flash_attn", check=False).stderr


@pytest.mark.parametrize("torch", ["pypi-old-abi", "conda-cuda", "conda-cpu"])
def test_explain_and_check_agree_on_it(scratch, torch):
    folder, log = beside(torch, scratch)
    checked = real.doctor("check", "--python", folder, exit=1).codes()
    explained = real.doctor("explain", "--python", folder, input=log, exit=0).codes()
    assert checked == explained[:1]


@pytest.mark.parametrize(("torch", "abi"), [("pypi-old-abi", "FALSE"), ("conda-cuda", "TRUE")])
def test_the_cure_from_its_log(scratch, server, online, torch, abi):
    """The wheels that fit are on GitHub, so one without kernels stands in."""
    folder, log = beside(torch, scratch)
    wheel = {flash_name("2.8.3", f"cu12torch2.5cxx11abi{abi}"): flash_wheel("2.8.3", extension(uses=(), links=()))}
    server.add_releases("Dao-AILab/flash-attention", [{"v2.8.3": wheel}])
    server.add_releases("mjun0812/flash-attention-prebuild-wheels", [{"v0.0.1": {flash_name("0.1"): b""}}])
    real.run("bash", "-ec", real.cure(log), **online)
    assert real.works(folder, "import flash_attn")


SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="flash_attn", version="2.8.3", packages=["flash_attn"], cmdclass={"build_ext": BuildExtension},
      ext_modules=[CUDAExtension("flash_attn_2_cuda", ["kernel.cu"])])
"""
KERNEL = """
#include <Python.h>
#include <c10/util/Exception.h>
__global__ void kernel(int* x) { *x = 1; }
void launch(int* x) { TORCH_CHECK(x != nullptr, "no tensor ", 1); kernel<<<1, 1>>>(x); }
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "flash_attn_2_cuda"};
PyMODINIT_FUNC PyInit_flash_attn_2_cuda() { return PyModule_Create(&module); }
"""


@real.needs_toolkit
def test_a_small_cuda_package_from_source(tmp_path):
    files = {"setup.py": SETUP, "kernel.cu": KERNEL, "flash_attn/__init__.py": "import torch, flash_attn_2_cuda"}
    install = ("install", "--from-source", write_files(tmp_path / "source", files), "--gpu", "RTX 4090", "--python")
    assert real.doctor(*install, real.overlay(tmp_path / "wrong", "pypi-new-abi"), exit=1).codes() == [
        "build.nvcc-mismatch"
    ]
    folder = real.overlay(tmp_path / "env", "pypi-cuda13")
    (folder / real.SITE / "pip").rename(tmp_path / "pip")  # as in a uv environment, which must borrow one
    for info in (*(folder / real.SITE).glob("pip-*"), folder / real.SITE / "base.pth"):
        shutil.move(info, tmp_path)
    for path in (real.environment("pypi-cuda13") / real.SITE).iterdir():
        if not path.name.startswith("pip") and not (folder / real.SITE / path.name).exists():
            (folder / real.SITE / path.name).symlink_to(path)
    report = real.doctor(*install, folder, exit=0, FA_DOCTOR_OFFLINE="0", PATH=f"{real.VARIABLES['PATH']}:{real.TOOLS}")
    assert "[1/1] kernel.o" in report.stderr
    (library,) = real.doctor("check", "--python", folder, exit=0)["environment"]["packages"]["flash-attn"]["libraries"]
    assert library["architectures"] == ["sm_89"]
