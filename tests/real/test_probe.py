import json

import pytest
import real
from sandbox import ROOT

ASK_TORCH = """
import json, sys, torch
flags = torch._C._cuda_getArchFlags() if torch.backends.cuda.is_built() else None
print(json.dumps([torch.__version__, torch.version.cuda, torch._C._GLIBCXX_USE_CXX11_ABI, flags and flags.split()]))
"""


@pytest.mark.parametrize("name", [*real.PYPI, *real.CONDA])
def test_the_probe_says_what_torch_says(name):
    folder = real.environment(name)
    torch = real.doctor("check", "--python", folder)["environment"]["torch"]
    probed = [torch.get(key) for key in ("version", "cuda", "cxx11_abi", "architectures")]
    assert probed == json.loads(real.run(folder / "bin/python", "-c", ASK_TORCH).stdout)
    assert torch["from_conda"] == (name in real.CONDA)


@pytest.mark.parametrize("name", real.TORCHES)
def test_no_false_error_on_a_healthy_environment(name):
    report = real.doctor("check", "--all", "--run", "--gpu", "A100", "--python", real.environment(name))
    assert report.codes("error", "warning") == []


@pytest.mark.parametrize(
    ("package", "tag"),
    [
        ("python=3.8", "cp38"),
        ("python=3.9", "cp39"),
        ("python=3.12", "cp312"),
        ("python=3.14", "cp314"),
        ("python-freethreading=3.14", "cp314t"),
    ],
)
def test_pythons(package, tag):
    python = real.doctor("check", "--python", real.conda(tag, package), exit=1)["environment"]["python"]
    assert (python["tag"], python["kind"]) == (tag, "conda")


def test_the_kernel_comparison_tells_right_from_wrong():
    """There may be no GPU, so a plain attention on the CPU stands in for the kernel."""
    script = """
import torch
from import_trial import TOLERANCE
from kernels import attention as trial
def worst_error(torch, function, device):
    trial.attention_of = lambda *_: function
    return trial.worst_error(torch, "", device)
def attention(q, k, v, causal, scale=64 ** -0.5):
    scores = torch.einsum("bqhd,bkhd->bhqk", q.float(), k.float()) * scale
    hidden = torch.ones(128, 128).triu(1).bool() & causal
    return torch.einsum("bhqk,bkhd->bqhd", scores.masked_fill(hidden, -1e9).softmax(-1), v.float()).half()
assert worst_error(torch, attention, "cpu") < TOLERANCE / 5
assert worst_error(torch, lambda *qkv, causal: attention(*qkv, False), "cpu") > TOLERANCE
assert worst_error(torch, lambda *qkv, causal: attention(*qkv, causal, 0.13), "cpu") > TOLERANCE
assert worst_error(torch, lambda *qkv, causal: attention(*qkv, causal) * float("nan"), "cpu") > TOLERANCE
print("compared")
"""
    python = real.environment("conda-cpu") / "bin/python"
    assert real.run(python, "-B", "-c", script, PYTHONPATH=str(ROOT / "data/python")).stdout == "compared\n"
