"""Every library beside every torch, with dlopen after a real `import torch` as the judge."""

import json

import pytest
import real
from sandbox import ROOT


@pytest.fixture(scope="module")
def libraries():
    patterns = [
        "torchvision/*.so",
        "torchaudio/**/*.so",
        "torio/**/*.so",
        "xformers/*.so",
        "functorch/*.so",
        "flash_attn_2*.so",
    ]
    patterns += ["torch/lib/libtorch_cuda_linalg.so", "torch/lib/libcaffe2_nvrtc.so", "numpy/linalg/*.so"]
    patterns += ["nvidia/cus*/lib/*.so.*", "nvidia/cu13/lib/libcus*.so.*", "nvidia/cudnn/lib/libcudnn_[aco]*.so.*"]
    found = [
        path
        for name in real.TORCHES
        for pattern in patterns
        for path in (real.environment(name) / real.SITE).glob(pattern)
    ]
    for requirement in ("vllm==0.6.4.post1", "torchvision==0.17.2", "torchvision==0.22.1", "torchaudio==2.7.1"):
        found += real.unpacked(requirement).rglob("*.so")
    return [str(path) for path in found]


@pytest.mark.parametrize("name", real.TORCHES)
def test_predictions_agree_with_dlopen(name, libraries):
    folder = real.environment(name)
    complaints = json.loads(
        real.run(folder / "bin/python", "-I", ROOT / "tests/support/dlopen_each.py", *libraries).stdout
    )
    wrong, other_name = [], []
    for path, complaint in complaints.items():
        failure = real.doctor("inspect", path, "--python", folder)["inspection"]["libraries"][0].get("failure")
        if bool(failure) != bool(complaint):
            wrong.append((path, complaint, failure))
        elif failure and failure["name"] not in complaint:
            other_name.append((path, complaint, failure))
    failures = sum(map(bool, complaints.values()))
    print(f"{name}: {len(complaints)} pairs, {failures} fail, {len(wrong)} wrong, {len(other_name)} in other order")
    assert len(complaints) * len(real.TORCHES) >= 500
    assert wrong == []
    # A missing driver is reported last on purpose, so that it hides no fault that a GPU machine would meet.
    assert [each for each in other_name if "libcuda.so.1" not in each[1]] == []


@pytest.mark.parametrize(
    ("torch", "package", "code"),
    [
        ("pypi-old-abi", "torchvision==0.17.2", "abi.torch-version"),
        ("pypi-old-abi", "torchvision==0.22.1", "abi.cxx11"),
        ("pypi-new-abi", "torchaudio==2.5.1", "abi.cxx11"),
        ("conda-cpu", "torchvision==0.22.1", "torch.no-cuda"),
    ],
)
def test_a_package_beside_the_wrong_torch(tmp_path, online, torch, package, code):
    folder = real.overlay(tmp_path / "env", torch, package, "pillow")
    name = package.partition("=")[0]
    report = real.doctor("check", name, "--python", folder, exit=1)
    assert report.finding(code)["package"] == name
    assert real.run(folder / "bin/python", "-c", f"import {name}", check=False).returncode != 0
    if torch == "pypi-old-abi":
        real.run("bash", "-ec", "\n".join(report.finding(code)["fix"]["commands"]), **online)
        real.doctor("check", name, "--run", "--python", folder, exit=0)


def test_a_real_nvjitlink_shadows_torchs():
    old = real.unpacked("nvidia-nvjitlink-cu12==12.1.105") / "nvidia/nvjitlink/lib"
    folder = real.environment("pypi-old-abi")
    log = real.run(folder / "bin/python", "-c", "import torch", check=False, LD_LIBRARY_PATH=str(old)).stderr
    report = real.doctor("check", "--python", folder, exit=1, LD_LIBRARY_PATH=str(old))
    assert report.codes() == [real.explain(log)] == ["lib.shadowed"]
    assert report["environment"]["torch"]["failure"]["name"] in log
    for options in ((), ("--python", folder)):
        script = f"{real.cure(log, *options, LD_LIBRARY_PATH=str(old))}\n{folder}/bin/python -c 'import torch'"
        real.run("bash", "-ec", script, LD_LIBRARY_PATH=str(old))
