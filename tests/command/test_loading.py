"""Predictions from the binaries, each held against the real loader."""

import shutil
import struct
import subprocess
import sysconfig
from pathlib import Path

import pytest
from binaries import (
    EXTENSION,
    FROM_TORCH_2_1,
    NEW_ABI,
    OLD_ABI,
    SUFFIX,
    c10,
    cudart,
    extension,
    library,
    rpath,
    runpath,
)
from sandbox import write_files


def verdict(box, *arguments, module="flash_attn", **variables):
    """The report, once it is seen to agree with a real import."""
    complaint = box.real_import(module, **variables)
    report = box.json("check", *arguments, **variables)
    assert bool(report.codes()) == bool(complaint), (complaint, report["findings"])
    for package in report["environment"]["packages"].values():
        for each in package["libraries"]:
            if each["required"] and each.get("failure", {}).get("kind") in ("library", "symbol", "symbol-version"):
                assert each["failure"]["name"] in complaint
    return report


def foreign(soname, symbol, version=""):
    return library(soname=soname, defines=(symbol,), version=version)


def test_a_healthy_extension(box):
    box.add_flash(binary=extension(uses=(OLD_ABI, "cudaMalloc"), links=(c10(),)))  # cudart is global
    assert verdict(box)["environment"]["packages"]["flash-attn"]["loads"] is True


def test_torch_symbols_need_a_path_to_torch(box):
    box.add_flash(binary=extension(links=()))
    assert verdict(box)["environment"]["packages"]["flash-attn"]["loads"] is False


def test_weak_symbols_may_stay_unresolved(box):
    box.add_flash(binary=extension(code="extern void absent(void) __attribute__((weak)); void* keep = absent;"))
    assert verdict(box).codes() == []


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_another_torch(box, style):
    box.add_flash("2.3.6", extension(uses=(OLD_ABI, FROM_TORCH_2_1), flags=(f"-Wl,--hash-style={style}",)))
    said = verdict(box).says("abi.torch-version")
    assert "at::_ops::_pad_enum::call" in said
    assert "torch 2.0 to 2.1 export this" in said
    assert f"fix --yes --python {box.python}" in said


@pytest.mark.parametrize(("torch_is_new", "symbol", "way"), [(False, NEW_ABI, "new"), (True, OLD_ABI, "old")])
def test_the_other_abi(box, torch_is_new, symbol, way):
    box.add_torch(cxx11=torch_is_new)
    box.add_flash(binary=extension(uses=(symbol,)))
    assert f"it has the {way} C++ ABI" in verdict(box).says("abi.cxx11")


def test_another_cuda_major(box):
    box.add_flash(binary=extension(links=(c10(), cudart(9))))
    assert verdict(box).codes() == ["abi.cuda-major"]
    elsewhere = write_files(box.folder / "cuda9", {"libcudart.so.9": cudart(9)})
    assert "abi.cuda-major" in verdict(box, "--gpu", "A100", LD_LIBRARY_PATH=str(elsewhere)).codes("warning")


def test_a_cpu_torch_is_reported_once(bare):
    bare.add_torch("2.5.1+cpu", None)
    bare.add_flash(binary=extension(links=(foreign("libc10_cuda.so", "f"),)))
    assert verdict(bare).codes() == ["torch.no-cuda"]


def test_a_newer_glibc(box):
    box.add_flash(binary=extension(uses=("future",), links=(foreign("libm.so.6", "future", "GLIBC_2.99"),)))
    assert "GLIBC_2.99" in verdict(box).says("abi.glibc")


def test_the_libstdcxx_that_loads(box):
    new = foreign("libstdc++.so.6", "future", "GLIBCXX_3.4.99")
    box.add_flash(binary=extension(uses=("future",), links=(new,)))
    write_files(box.prefix / "lib", {"libstdc++.so.6": new})
    report = verdict(box)
    assert "libstdc++.so.6 loads, through the system's library folders" in report.says("abi.libstdcxx")
    fix = report.finding("abi.libstdcxx")["fix"]["commands"][0]
    assert box.shell(f"{fix}; {box.python} -c 'import flash_attn'").returncode == 0


def test_a_library_that_is_elsewhere(box):
    cudnn = foreign("libcudnn_adv.so.99", "cudnnRNN")
    box.add_flash(binary=extension(links=(c10(), cudnn)))
    assert "no copy was found" in verdict(box).says("lib.missing")
    write_files(box.site, {"nvidia/cudnn/lib/libcudnn_adv.so.99": cudnn})
    fix = verdict(box).finding("lib.missing")["fix"]["commands"][0]
    assert box.shell(f"{fix}; {box.python} -c 'import flash_attn'").returncode == 0


@pytest.mark.parametrize(
    ("search", "variable", "shadowed"),
    [(runpath, "LD_LIBRARY_PATH", True), (rpath, "LD_LIBRARY_PATH", False), (rpath, "LD_PRELOAD", True)],
)
def test_a_toolkit_that_shadows_nvjitlink(box, search, variable, shadowed):
    def link(symbol):
        return foreign("libnvJitLink.so.12", symbol, "libnvJitLink.so.12")

    new = link("__nvJitLinkAddData_12_4")
    beside = search("$ORIGIN/../../nvjitlink/lib")
    sparse = library(soname="libcusparse.so.12", uses=("__nvJitLinkAddData_12_4",), links=(new,), flags=beside)
    deps = library(links=(sparse,), flags=rpath("$ORIGIN/../../nvidia/cusparse/lib"))
    files = {"nvidia/nvjitlink/lib/libnvJitLink.so.12": new, "nvidia/cusparse/lib/libcusparse.so.12": sparse}
    write_files(box.site, {**files, "torch/lib/libtorch_global_deps.so": deps})
    old = box.save("cuda-12.1/libnvJitLink.so.12", link("__nvJitLinkAddData_12_1"))
    setting = {variable: str(old if variable == "LD_PRELOAD" else old.parent)}
    report = verdict(box, module="torch", **setting)
    assert report.codes() == ["lib.shadowed"] * shadowed
    if shadowed:
        finding = report.finding("lib.shadowed")
        assert (finding["package"], variable in finding["summary"]) == ("torch", True)
        assert box.shell(f"{finding['fix']['commands'][0]}; {box.python} -c 'import torch'", **setting).returncode == 0


@pytest.mark.parametrize(("search", "loads"), [(rpath, True), (runpath, False)])
def test_only_rpath_is_inherited(box, search, loads):
    inner = foreign("libinner.so", "inner")
    outer = library(soname="libouter.so", links=(inner,))
    write_files(box.site / "extra", {"libinner.so": inner, "libouter.so": outer})
    box.add_flash(binary=extension(links=(c10(), outer), flags=search("${ORIGIN}/extra")))
    assert verdict(box)["environment"]["packages"]["flash-attn"]["loads"] is loads


def test_torch_preloads_nvidia_libraries_from_sys_path(box):
    box.add_flash()
    (box.folder / "other").mkdir()
    (box.site / "nvidia").rename(box.folder / "other/nvidia")
    assert verdict(box, PYTHONPATH=str(box.folder / "other")).codes() == []


@pytest.mark.parametrize("is_brought", [True, False])
def test_a_library_that_pythons_own_module_has_loaded_is_found(box, is_brought):
    """As conda's libz is, through zlib, although no search from the extension leads to it."""
    standard = Path(sysconfig.get_path("stdlib"))
    home = box.folder / "python"
    copy = home / "lib" / standard.name
    (copy / "lib-dynload").mkdir(parents=True)
    for path in [*standard.iterdir(), *standard.glob("lib-dynload/*")]:
        if path.name != "lib-dynload" and not path.name.startswith("_bz2"):
            (copy / path.relative_to(standard)).symlink_to(path)
    packer = foreign("libpacker.so", "pack")
    module = library(module="_bz2", links=(packer,) * is_brought, flags=runpath("$ORIGIN/../.."))
    write_files(home / "lib", {"libpacker.so": packer, f"{standard.name}/lib-dynload/_bz2{SUFFIX}": module})
    box.add_flash(binary=extension(links=(c10(), packer)))
    report = verdict(box, module="_bz2, flash_attn", PYTHONHOME=str(home))
    assert report.codes() == ([] if is_brought else ["lib.missing"])


def test_another_python_or_cpu(box):
    other = "flash_attn_2_cuda.cpython-37m-x86_64-linux-gnu.so"
    box.add("flash_attn", "2.7.9", {"flash_attn/__init__.py": "import flash_attn_2_cuda", other: extension()})
    assert verdict(box).codes() == ["wheel.platform"]
    box.add_flash(binary=extension()[:18] + struct.pack("<H", 21) + extension()[20:])
    assert verdict(box).codes() == ["wheel.platform"]


def test_no_extension_at_all(box):
    files = {"__init__.py": "from . import flash_attn_interface", "flash_attn_interface.py": "import flash_attn_2_cuda"}
    box.add("flash_attn", "2.7.9", {f"flash_attn/{name}": code for name, code in files.items()})
    assert "flash_attn_2_cuda is not there" in verdict(box).says("lib.missing")


def test_no_python_package_at_all(box):
    box.add_flash()
    shutil.rmtree(box.site / "flash_attn")
    assert "flash_attn is not there" in verdict(box).says("lib.missing")


def test_stated_facts_never_give_a_silent_pass(box):
    box.add_flash(binary=extension(uses=(NEW_ABI,)))
    assert box.json("check", "--torch", "2.5.1+cu124", "--cxx11-abi", "false", exit=1).codes() == ["abi.cxx11"]
    assert box.json("check", "--torch", "2.4.0+cu124", exit=0).codes("warning") == ["probe.skipped"]
    described = ("check", "--python-version", "3.12", "--torch", "2.5.1+cu124")
    assert box.json(*described, "--require", "flash-attn", exit=1).codes() == ["probe.skipped"]
    assert box.json(*described, "deepspeed", exit=0).codes("warning") == ["probe.skipped"]


def test_a_truncated_library(box):
    box.add_flash(binary=extension()[:40])
    assert verdict(box).codes() == ["wheel.malformed"]


def test_without_a_driver_its_library_folds_into_one_warning(box):
    if box.shell(f"{box.python} -c 'import ctypes; ctypes.CDLL(\"libcuda.so.1\")'").returncode == 0:
        pytest.skip("this machine has a driver")
    box.set_gpus()
    box.add_flash(binary=extension(uses=(OLD_ABI, "cuInit"), links=(c10(), foreign("libcuda.so.1", "cuInit"))))
    assert "libcuda.so.1" in box.json("check", "--run", exit=0).says("gpu.none")


@pytest.mark.parametrize(
    ("code", "gpu", "runs"),
    [
        ("sm_80", "8.9", True),
        ("sm_86", "8.0", False),
        ("sm_90", "10.0", False),
        ("compute_90", "12.0", True),
        ("compute_90a", "10.0", False),
        ("sm_100f", "10.3", True),
        ("sm_100a", "10.3", False),
    ],
)
def test_gpu_code(box, code, gpu, runs):
    box.add_torch(code="sm_80 compute_80")
    box.add_flash(binary=extension(gpu=(code,)))
    assert ("gpu.no-kernel" in box.json("check", "--gpu", gpu).codes()) != runs


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_gpu_code_from_a_real_nvcc(box):
    targets = ["-gencode=arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_90a,code=sm_90a"]
    source = box.save("kernel.cu", "__global__ void kernel(int* x) { *x = 1; }")
    subprocess.run(["nvcc", "-shared", "-Xcompiler=-fPIC", *targets, source, "-o", box.folder / "k.so"], check=True)
    assert box.json("inspect", "k.so")["inspection"]["libraries"][0]["architectures"] == [
        "sm_80",
        "sm_90a",
        "compute_80",
    ]


def test_other_packages_own_their_faults(box):
    broken = extension(uses=(FROM_TORCH_2_1,), module="_C")
    box.add(
        "kernels",
        "1",
        {
            "kernels/__init__.py": "from .ops import (\n    f,\n)",
            "kernels/ops.py": "from . import _C as f",
            f"kernels/_C{SUFFIX}": broken,
        },
    )
    assert box.json("check", exit=0).codes("warning") == []
    for arguments in (["kernels"], ["--all"]):
        assert verdict(box, *arguments, module="kernels").finding("abi.torch-version")["package"] == "kernels"
    assert "match" not in box.json("check", "kernels")


def test_optional_libraries_are_no_errors(box):
    video = extension(links=(c10(), foreign("libavcodec.so.1", "decode")), module="video")
    guarded = "try:\n    from . import video\nexcept ImportError:\n    pass\n"
    box.add("media", "1", {"media/__init__.py": guarded, f"media/video{SUFFIX}": video, "media/split_off.so": ""})
    (box.site / "media/split_off.so").unlink()
    assert verdict(box, "--all", module="media").codes("error", "warning", "note") == ["lib.missing"]


def test_an_editable_flash_attn(box):
    source = write_files(
        box.folder / "source",
        {"flash_attn/__init__.py": "import flash_attn_2_cuda", EXTENSION: extension(uses=(NEW_ABI,))},
    )
    box.add(
        "flash_attn", "2.7.9", {"flash.pth": str(source), "INFO/direct_url.json": '{"dir_info": {"editable": true}}'}
    )
    assert verdict(box).codes() == ["abi.cxx11"]


@pytest.mark.parametrize(
    ("code", "finding", "said"),
    [
        ("import os; os.abort()", "import.failed", "crashes"),
        ("import time; time.sleep(600)", "import.failed", "hangs"),
        ("raise ValueError('odd')", "import.failed", "ValueError: odd"),
        ("", "kernel.not-run", "kernel was not run"),
        ("torch.cuda.is_available = __import__('os').abort", "driver.unusable", "signal 6"),
    ],
)
def test_run_imports_for_real(box, code, finding, said):
    box.add_flash(code=code)
    report = box.json("check", "--run", FA_DOCTOR_PROBE_TIMEOUT="4" if said == "hangs" else "60")
    assert said in report.says(finding)
    assert report["exit_code"] == (finding != "kernel.not-run")
