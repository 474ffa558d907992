"""A small extension, compiled in several ways, is installed in a scratch environment that borrows this torch."""

import base64
import hashlib
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
import unittest
import venv
import zipfile
from pathlib import Path

import torch
from doctor import doctor, errors
from torch.utils import cpp_extension

MAJOR, MINOR = torch.cuda.get_device_capability()
RIGHT = f"arch=compute_{MAJOR}{MINOR},code=sm_{MAJOR}{MINOR}"
WRONG = "arch=compute_80,code=sm_80" if MAJOR != 8 else "arch=compute_90,code=sm_90"
OLDER_PTX = "arch=compute_75,code=compute_75"
PACKAGE = """
import torch, causal_conv1d_cuda
def causal_conv1d_fn(signal, weight):
    result = torch.empty_like(signal)
    causal_conv1d_cuda.run(signal.data_ptr(), weight.data_ptr(), result.data_ptr(), *signal.shape[1:], weight.shape[1])
    return result
"""


def compile_library(path, code, scale):
    includes = [f"-I{folder}" for folder in (*cpp_extension.include_paths(), sysconfig.get_path("include"))]
    libraries = [f"-L{cpp_extension.TORCH_LIB_PATH}", "-lc10", "-lc10_cuda"]
    abi = f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"
    options = ["-shared", "-Xcompiler=-fPIC", "-std=c++20", abi, f"-DSCALE={scale}", "-gencode", code]
    nvcc = shutil.which("nvcc") or f"{cpp_extension.CUDA_HOME}/bin/nvcc"
    source = Path(__file__).with_name("convolution.cu")
    subprocess.run([nvcc, *options, *includes, source, *libraries, "-o", path], check=True)
    return path.read_bytes()


def make_wheel(folder, version, code, scale=1):
    python = "cp{}{}".format(*sys.version_info)
    tag = f"{python}-{python}-{sysconfig.get_platform().replace('-', '_')}"
    info = f"causal_conv1d-{version}.dist-info"
    files = {
        "causal_conv1d/__init__.py": PACKAGE.encode(),
        "causal_conv1d_cuda" + sysconfig.get_config_var("EXT_SUFFIX"): compile_library(folder / "made.so", code, scale),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: causal-conv1d\nVersion: {version}\n".encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    path = folder / f"causal_conv1d-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        record = f"{info}/RECORD,,\n"
        for name, contents in files.items():
            wheel.writestr(name, contents)
            digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).decode().rstrip("=")
            record += f"{name},sha256={digest},{len(contents)}\n"
        wheel.writestr(f"{info}/RECORD", record)
    return path


class Install(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        venv.create(self.folder / "env", symlinks=True)
        (self.site,) = self.folder.glob("env/lib/python*/site-packages")
        (self.site / "borrowed.pth").write_text("\n".join(site.getsitepackages()))

    def install(self, version, code, *options, scale=1):
        wheel = make_wheel(self.folder, version, code, scale)
        return doctor(
            "install", wheel, *options, python=self.folder / "env", FA_DOCTOR_CACHE_DIR=str(self.folder / "c")
        )

    def assert_installed(self, *versions):
        found = [path.stem.split("-")[1] for path in self.site.glob("causal_conv1d-*.dist-info")]
        self.assertEqual(found, list(versions))

    def assert_proven(self, report):
        self.assertEqual(report["exit_code"], 0, report.get("error") or report["findings"])
        self.assertEqual(report["environment"]["packages"]["causal-conv1d"]["run"]["kernel"], "passed")

    def test_code_for_this_card_is_proven(self):
        self.assert_proven(self.install("1.5.2", RIGHT))
        self.assert_installed("1.5.2")

    def test_ptx_of_an_older_card_is_compiled_by_the_driver(self):
        self.assert_proven(self.install("1.5.2", OLDER_PTX))

    def test_code_for_another_card_is_refused(self):
        report = self.install("1.5.2", WRONG)
        self.assertEqual((report["exit_code"], errors(report)), (1, ["gpu.no-kernel"]))
        self.assert_installed()

    def test_forced_in_it_fails_on_the_card_and_is_undone(self):
        report = self.install("1.5.2", WRONG, "--force")
        self.assertEqual(report["exit_code"], 1)
        self.assertIn("no kernel image is available", str(report["findings"]))
        self.assert_installed()

    def test_a_wrong_result_brings_the_earlier_copy_back(self):
        self.assert_proven(self.install("1.5.2", RIGHT))
        report = self.install("1.5.3", RIGHT, scale=2)
        self.assertEqual((report["exit_code"], errors(report)), (1, ["kernel.failed"]))
        self.assert_installed("1.5.2")
