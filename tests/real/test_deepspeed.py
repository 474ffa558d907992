"""Our verdict on cpu_adam against CPUAdamBuilder().load(), with the CUDA 13 toolkit on PATH."""

import shutil
from pathlib import Path

import pytest
import real

pytestmark = real.needs_toolkit

LOAD = "from deepspeed.ops.op_builder import CPUAdamBuilder; CPUAdamBuilder().load()"
NEEDS = "einops hjson msgpack ninja nvidia-ml-py psutil py-cpuinfo pydantic tqdm packaging"


def deepspeed_on(torch, version):
    def make(folder):
        real.overlay(folder, torch, f"deepspeed=={version}")
        real.change(folder, f"install {NEEDS}")

    return real.once(f"deepspeed-{version}-{torch}", make)


def compare(folder, setup="", **variables):
    """The codes that block cpu_adam, once the real build agrees. DS_ACCELERATOR stands in for a GPU."""
    variables = {"DS_ACCELERATOR": "cuda", "TORCH_EXTENSIONS_DIR": str(folder / "extensions"), **variables}
    exported = real.run("/bin/bash", "-ec", f"{setup}\n/usr/bin/env -0", **variables).stdout
    variables = dict(entry.split("=", 1) for entry in exported.split("\0") if entry)
    done = real.run(folder / "bin/python", "-c", LOAD, check=False, **variables)
    report = real.doctor("check", "deepspeed", "--python", folder, **variables)
    blocking = [each for each in report["findings"] if "cpu_adam" in each.get("blocks", [])]
    assert bool(blocking) == bool(done.returncode), done.stderr[-3000:]
    if blocking:
        blocking[0]["log"] = done.stdout + done.stderr
        assert real.explain(blocking[0]["log"]) == blocking[0]["code"]
    return blocking


@pytest.mark.parametrize("version", ["0.19.5", "0.20.3"])
def test_a_matching_toolkit_and_hidden_ninja(version, tmp_path):
    folder = deepspeed_on("pypi-cuda13", version)
    for program in ("c++", "g++", "gcc", "cc", "as", "ld", "which", "sh", "lscpu"):
        (tmp_path / program).symlink_to(shutil.which(program))
    (finding,) = compare(folder, PATH=str(tmp_path))
    assert finding["code"] == "build.ninja"
    assert compare(folder, "\n".join(finding["fix"]["commands"]), PATH=str(tmp_path)) == []
    assert compare(folder, real.cure(finding["log"]), PATH=str(tmp_path)) == []


def test_a_mismatched_toolkit():
    folder = deepspeed_on("pypi-new-abi", "0.19.5")
    assert [each["code"] for each in compare(folder)] == ["build.nvcc-mismatch"]
    toolkit = real.conda("nvcc-12.9", "cuda-nvcc=12.9")
    selected = str(Path(shutil.which("nvcc")).parents[1])
    variables = {"CUDA_HOME": selected, "PATH": f"{toolkit}/bin:{real.VARIABLES['PATH']}"}
    (finding,) = compare(folder, **variables)
    assert f"export CUDA_HOME={toolkit}" in finding["fix"]["commands"]
    assert compare(folder, "\n".join(finding["fix"]["commands"])) == []
    assert compare(folder, real.cure(finding["log"], "--python", folder, **variables)) == []


def test_newer_releases_build_cpu_adam_whatever_the_toolkit():
    assert compare(deepspeed_on("pypi-new-abi", "0.20.3")) == []
