"""The packages that fa-doctor serves from PyPI and may leave to the installer, judged by their real imports."""

import pytest
import real

OLD, CUDA_12, NEWEST = "pypi-old-abi", "pypi-new-abi", "pypi-newest"
SPARSE = "import spconv.pytorch as s, cumm.core_cc; s.SubMConv3d(1, 1, 3)"
QUANTISE = "import torchao.quantization"
PROVIDER = (
    "import torch, onnxruntime, ctypes, os; folder = onnxruntime.__path__[0] + '/capi/libonnxruntime_providers_';"
    "ctypes.CDLL(folder + 'shared.so', os.RTLD_GLOBAL);"
    "print(os.popen('ldd ' + folder + 'cuda.so').read(), open('/proc/self/maps').read())"
)


def cuda_provider_lacks(folder):
    """The libraries that it needs, and that neither the system nor torch's process has."""
    said = real.run(folder / "bin/python", "-c", PROVIDER).stdout
    needed = [line.split()[0] for line in said.splitlines() if line.startswith("\tlib")]
    return [name for name in needed if "/" + name not in said and name != "libcuda.so.1"]


def codes(report):
    return [code for code in report.codes("error", "warning") if code not in ("gpu.none", "index.stale")]


@pytest.mark.parametrize(
    ("base", "package", "installed", "proof"),
    [
        (OLD, "spconv", "spconv-cu124==2.3.8", SPARSE),
        (NEWEST, "spconv", "spconv-cu126==2.3.8", SPARSE),
        (OLD, "torchao", "torchao==0.12.0", QUANTISE),
        (CUDA_12, "torchao", "torchao==0.18.0", QUANTISE),
        (NEWEST, "torchao", "torchao==0.18.0", QUANTISE),
        (CUDA_12, "gsplat", "gsplat==1.5.3", "from gsplat import rasterization"),
        (CUDA_12, "onnxruntime-gpu", "onnxruntime-gpu==1.26.0", "import onnxruntime"),
        (NEWEST, "onnxruntime-gpu", "onnxruntime-gpu==1.32.0", "import onnxruntime"),
    ],
    ids=lambda value: value[:15],
)
def test_install(copy, online, base, package, installed, proof):
    folder = copy(base)
    torch = real.versions(folder)["torch"]
    options = ("--python", folder, "--gpu", "H100")
    report = real.doctor("install", package, *options, exit=0, **online)
    assert installed in report["installed"]
    assert codes(report) == ["wheel.doubtful"] * (package == "gsplat")
    assert (real.works(folder, proof), real.versions(folder)["torch"]) == (True, torch)
    assert codes(real.doctor("check", installed.split("==")[0], "--run", *options, exit=0)) == []
    if package == "onnxruntime-gpu":
        assert cuda_provider_lacks(folder) == []


def test_onnxruntime_gpu_for_another_cuda_is_mended(copy, online):
    folder = copy(NEWEST)
    real.change(folder, "install onnxruntime-gpu==1.26.0")
    assert "libcudart.so.12" in cuda_provider_lacks(folder)
    assert "runs on the CPU" in real.doctor("check", "--all", "--python", folder, exit=0).says("abi.cuda-major")
    real.doctor("fix", "--yes", "--python", folder, exit=0, **online)
    assert cuda_provider_lacks(folder) == []


def test_mmdets_cap_on_mmcv(copy, online):
    folder = copy(OLD)
    real.change(folder, "install mmdet==3.3.0 mmcv-lite==2.2.0")
    assert not real.works(folder, "import mmdet")
    assert codes(real.doctor("check", "--all", "--python", folder, exit=1)) == ["package.conflict"]
    assert real.doctor("fix", "--yes", "--python", folder, exit=0, **online)["installed"] == ["mmcv-lite==2.1.0"]
    assert real.works(folder, "import mmdet")


def test_mmdet_is_installed_with_an_mmcv_that_it_accepts(copy, online):
    folder = copy(OLD)
    assert (
        "mmcv-lite==2.1.0"
        in real.doctor("install", "mmdet", "mmcv-lite", "--python", folder, exit=0, **online)["installed"]
    )
    assert real.works(folder, "import mmdet")
