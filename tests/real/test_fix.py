"""Real environments, broken as people break them. The real import is the judge before and after `fix`."""

import os
import shutil
import signal
import subprocess

import pytest
import real
from binaries import FROM_TORCH_2_1, distribution_files, extension, flash_files, flash_name, flash_wheel
from real import FILTER, NMS, works
from sandbox import BUILD, write_files
from servers import wait_until

NEWEST, OLDER = "pypi-newest", "pypi-new-abi"
CUDNN = "import torch; assert torch.backends.cudnn.version()"
OWN_CUDNN = "assert 'nvidia/cudnn/lib/libcudnn.so' in open('/proc/self/maps').read()"  # the machine may have another
INSTALLERS = ["pip", "uv"]


def cut_short(path):
    def damage(folder):
        file = folder / real.SITE / path
        start = file.read_bytes()[: file.stat().st_size // 2]
        file.unlink()  # it is a hard link
        file.write_bytes(start)

    return damage


def delete(path):
    return lambda folder: (folder / real.SITE / path).unlink()


# What is done to a healthy torch 2.16, what then fails, and the finding.
BREAKAGES = {
    "old-nccl": (["install nvidia-nccl-cu13==2.27.7"], "import torch", "package.pin"),
    "cudnn-of-cuda-12": (["install --no-deps nvidia-cudnn-cu12==9.10.2.21"], CUDNN, "package.overwritten"),
    "cudnn-of-cuda-12-removed": (
        ["install --no-deps nvidia-cudnn-cu12==9.10.2.21", "uninstall nvidia-cudnn-cu12"],
        f"{CUDNN}; {OWN_CUDNN}",
        "package.overwritten",
    ),
    "old-companions": (["install --no-deps torchvision==0.25.0 torchaudio==2.8.0"], f"{NMS}; {FILTER}", None),
    "audio-of-other-cuda": (["install --no-deps torchaudio==2.11.0"], FILTER, "package.pin"),
    "old-numpy": (["install ml_dtypes", "install numpy==1.26.4"], "import ml_dtypes", "abi.numpy"),
    "built-for-numpy-1": (["install --no-deps ml_dtypes==0.2.0"], "import ml_dtypes", "abi.numpy"),
    "no-cusparselt": (["uninstall nvidia-cusparselt-cu13"], "import torch", "package.pin"),
    "no-typing-extensions": (["uninstall typing-extensions"], "import torch", "package.pin"),
    "old-typing-extensions": (["install typing-extensions==4.4.0"], "import torch", "package.pin"),
    "old-sympy": (["install sympy==1.9"], "import torch._dynamo", "package.pin"),
    "no-pillow": (["uninstall pillow"], NMS, None),
    "library-cut-short": ([cut_short("nvidia/nccl/lib/libnccl.so.2")], "import torch", "package.overwritten"),
    "module-deleted": ([delete("torch/nn/modules/linear.py")], "import torch", "package.overwritten"),
}


def fix(folder, online, *options, exit=0):
    return real.doctor("fix", "--yes", *options, "--python", folder, exit=exit, **online)


def assert_healthy_and_left_alone(folder, online, *options):
    real.run(folder / "bin/python", "-B", "-m", "pip", "check")
    files = real.files_of(folder)
    again = fix(folder, online, *options)
    assert (again["changed"], again["plan"]["steps"], real.files_of(folder)) == (False, [], files)


@pytest.mark.parametrize("installer", INSTALLERS)
@pytest.mark.parametrize("name", BREAKAGES)
def test_one_fix_mends_it(copy, online, name, installer):
    steps, judge, code = BREAKAGES[name]
    folder = copy(NEWEST)
    for step in steps:
        step(folder) if callable(step) else real.change(folder, step)
    assert not works(folder, judge)
    seen = real.doctor("check", "--all", "--strict", "--ignore", "gpu.none", "--python", folder, exit=1)
    faults = [each for each in seen["findings"] if each["severity"] != "note" and each["code"] != "gpu.none"]
    assert all(each["fix"]["automatic"] for each in faults)
    assert code is None or [each["code"] for each in faults] == [code]

    report = fix(folder, online, "--installer", installer)
    print(report["installed"])
    assert works(folder, f"{judge}; {NMS}")
    assert real.versions(folder)["torch"] == "2.16.0"
    assert_healthy_and_left_alone(folder, online)


@pytest.mark.parametrize(
    "name", ["old-nccl", "no-cusparselt", "old-companions", "audio-of-other-cuda", "built-for-numpy-1", "no-pillow"]
)
def test_the_commands_that_explain_prints_from_the_log_alone_mend_it(copy, online, name):
    steps, judge, _ = BREAKAGES[name]
    judge = NMS if name == "old-companions" else judge  # a log shows only the first import that fails
    folder = copy(NEWEST)
    for step in steps:
        real.change(folder, step)
    log = real.run(folder / "bin/python", "-B", "-c", judge, check=False).stderr
    script = real.cure(log)
    assert all(str(folder) in command for command in script.splitlines())
    real.run("bash", "-ec", script, **{**online, "PATH": f"{BUILD}:{online['PATH']}"})
    assert works(folder, judge)


def with_upgraded_torch(copy):
    folder = copy(OLDER)
    real.change(folder, "install torch==2.16.0")
    assert not works(folder, NMS)
    return folder


@pytest.mark.parametrize("installer", INSTALLERS)
def test_going_back_to_the_torch_that_the_binaries_were_built_for(copy, online, installer):
    folder = with_upgraded_torch(copy)
    before = real.versions(folder)
    report = fix(folder, online, "--change-torch", "--installer", installer)
    assert report["plan"]["torch"] == {"version": "2.10.0", "cuda": "12.8", "changes": True}
    assert works(folder, f"{NMS}; {FILTER}; {CUDNN}; import xformers.ops")
    after = real.versions(folder)
    assert all(after[name] == before[name] for name in ("torchvision", "torchaudio", "xformers"))
    assert_healthy_and_left_alone(folder, online)


@pytest.mark.parametrize("moment", ["moving", "importing"])
def test_a_killed_change_of_torch_is_rolled_back(copy, online, scratch, moment):
    folder = with_upgraded_torch(copy)
    before = real.files_of(folder)
    log = scratch / "log"
    command = [BUILD / "fa-doctor", "fix", "--yes", "--change-torch", "--installer", "uv", "--python", folder]
    with log.open("w") as output:
        process = subprocess.Popen(command, env={**real.VARIABLES, **online}, stderr=output, start_new_session=True)
    has_come = {
        "moving": lambda: not (folder / real.SITE / "torch/lib/libc10.so").exists(),
        "importing": lambda: "Importing torch" in log.read_text().partition("Installing ")[2],
    }[moment]
    wait_until(lambda: has_come() or process.poll() is not None, 900)
    assert process.poll() is None, log.read_text()
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert "install.unfinished" in real.doctor("check", "--python", folder).codes("error", "warning")
    assert real.doctor("install", "--recover", "--python", folder, exit=0)["changed"]
    assert real.files_of(folder) == before
    assert works(folder, "import torch; assert torch.__version__.startswith('2.16.0')")


@pytest.mark.parametrize("installer", INSTALLERS)
def test_flash_attn_2_3_6_beside_torch_2_2(copy, server, online, installer):
    """Its wheels are on GitHub, so small modules stand in, each with the real symbol of its torch."""
    folder = copy("pypi-2.2")
    libraries = folder / real.SITE / "torch/lib"
    link = {"links": (), "flags": (f"-L{libraries}", "-ltorch_cpu")}
    old = extension(uses=(FROM_TORCH_2_1,), **link)
    new = extension(uses=(FROM_TORCH_2_1.replace("NS5_8optionalIdEE", "St8optionalIdE"),), **link)
    write_files(folder / real.SITE, distribution_files("flash_attn", "2.3.6", flash_files("2.3.6", old), ["torch"]))
    wheel = {flash_name("2.5.8", "cu122torch2.2cxx11abiFALSE"): flash_wheel("2.5.8", new, requires=("torch", "einops"))}
    server.add_releases("Dao-AILab/flash-attention", [{"v2.5.8": wheel}])
    server.add_releases("mjun0812/flash-attention-prebuild-wheels", [{"v0.0.1": {flash_name(): b""}}])
    assert not works(folder, "import flash_attn")
    assert fix(folder, online, "--installer", installer)["installed"][0] == "flash-attn==2.5.8"
    assert (works(folder, "import flash_attn"), real.versions(folder)["torch"]) == (True, "2.2.2")
    assert_healthy_and_left_alone(folder, online)


def test_transformer_engines_core_for_another_cuda(copy, online):
    """With no toolkit for CUDA 12, its torch extension is left as a manual step."""
    folder = copy(OLDER)
    real.change(folder, "install --no-deps transformer-engine==2.12.0 transformer-engine-cu13==2.12.0")
    core = "import torch, transformer_engine.common; assert 'libcublas.so.13' not in open('/proc/self/maps').read()"
    assert not works(folder, core)
    report = fix(folder, {**online, "CUDA_HOME": "/nowhere"}, exit=1)
    assert (report.codes(), report["plan"]["steps"][-1]["action"]) == (["te.incomplete"], "manual")
    assert (works(folder, core), real.versions(folder)["torch"]) == (True, "2.10.0")
    complaints = real.run(folder / "bin/python", "-B", "-m", "pip", "check", check=False).stdout
    assert "requires" not in complaints  # it always objects to the core's own platform tag


def test_deepspeed_gets_ninja_and_a_list(copy, online, scratch):
    folder = copy(NEWEST)
    real.change(folder, "install deepspeed")
    real.change(folder, "uninstall ninja")
    for program in ("sh", "ld", "as"):
        (scratch / program).symlink_to(shutil.which(program))
    steps = fix(folder, {**online, "PATH": str(scratch)})["plan"]["steps"]
    assert [(step["action"], step.get("package")) for step in steps[:2]] == [("install", "ninja"), ("manual", None)]
    assert "no C++ compiler" in steps[1]["why"]
    real.run(folder / "bin/ninja", "--version")


@pytest.fixture
def vllm(copy):
    folder = copy("pypi-for-vllm")
    real.change(folder, "install vllm==0.35.0")
    return folder


def test_a_healthy_vllm_is_left_alone(vllm, online):
    real.doctor("check", "--all", "--strict", "--gpu", "H100", "--python", vllm, exit=0)
    assert_healthy_and_left_alone(vllm, online, "--gpu", "H100")


def test_vllm_under_an_upgraded_torch(vllm, online):
    healthy = real.versions(vllm)
    real.change(vllm, "install torch==2.16.0")
    files = real.files_of(vllm)
    refused = fix(vllm, online, "--gpu", "H100", exit=1)
    assert (refused["plan"]["torch"]["version"], real.files_of(vllm)) == (healthy["torch"], files)
    fix(vllm, online, "--gpu", "H100", "--change-torch", "--installer", "uv")
    after = real.versions(vllm)
    assert (after["torch"], after["vllm"]) == (healthy["torch"], healthy["vllm"])
    assert works(vllm, f"import vllm; {NMS}; {FILTER}")
    assert_healthy_and_left_alone(vllm, online, "--gpu", "H100")


def test_undo_goes_back_from_an_upgrade_of_torch(copy, online):
    folder = copy("pypi-new-abi", "xformers", "torchaudio")
    pip = (folder / "bin/python", "-m", "pip")
    before = real.run(*pip, "freeze").stdout
    real.doctor("check", "--all", "--run", "--python", folder, exit=0)
    real.run(*pip, "install", "--upgrade", "--no-compile", "--no-cache-dir", "torch")
    assert not real.works(folder, real.NMS)
    assert "torch 2.10.0 -> " in real.doctor("check", "--all", "--python", folder, exit=1).says("history.changed")
    report = real.doctor("undo", "--yes", "--python", folder, exit=0, **online)
    print(*report["plan"]["steps"], sep="\n")
    assert (real.run(*pip, "freeze").stdout, real.works(folder, real.NMS)) == (before, True)
    assert real.doctor("check", "--all", "--run", "--python", folder, exit=0).codes("warning") == ["gpu.none"]
