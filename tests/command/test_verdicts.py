"""A verdict says how far it looked, and is never an all-clear for what cannot work."""

import json

import pytest
from binaries import NEW_ABI, OLD_ABI, c10, cudart, extension, flash_files, flash_name, flash_wheel, library, wheel
from machines import OTHER_TORCH, newest, package
from machines import library as saved_library

CLEAR = ("Nothing stands in the way", "fits this machine", "Nothing is known against")


def is_cleared(box, *arguments):
    return any(words in box.text("check", *arguments).stdout for words in CLEAR)


def test_how_far_it_looked(box):
    box.set_gpus()
    box.add_flash()
    box.add("flash_attn_4", "4.0.0b43", {"flash_attn/cute/__init__.py": ""})
    for arguments, checked, words in (
        (["flash-attn-4"], "metadata", "Only metadata was read"),
        (["flash-attn"], "libraries", "nothing was imported"),
        (["flash-attn", "--run"], "import", "The import works, but no kernel was run"),
    ):
        assert box.json("check", *arguments, exit=0)["environment"]["packages"][arguments[0]]["checked"] == checked
        assert words in box.text("check", *arguments).stdout


def test_a_gpu_below_the_packages_floor(box):
    box.add("flash_attn_4", "4.0.0b43", {"flash_attn/cute/__init__.py": ""})
    box.add_torch(code="sm_75 sm_80")
    assert box.json("check", "flash-attn-4", "--gpu", "T4", exit=1).codes() == ["gpu.unsupported"]
    assert not is_cleared(box, "flash-attn-4", "--gpu", "T4")


def test_xformers_without_its_attention(box):
    box.add("xformers", "0.0.36", {"xformers/__init__.py": "", "xformers/ops.py": ""}, requires=["mslk"])
    box.add("mslk", "0.0.0")
    assert "has no attention functions" in box.json("check", "xformers", exit=0).says("package.pin")
    assert not is_cleared(box, "xformers", "--run")
    box.add("mslk", "1.0.0")
    (box.site / "mslk-0.0.0.dist-info/METADATA").unlink()
    assert is_cleared(box, "xformers")


def test_vllm_is_tried_by_the_module_of_its_version_and_held_to_its_torch(box):
    files = {"vllm/__init__.py": "", "vllm/_C_stable_libtorch.abi3.so": extension(module="_C_stable_libtorch")}
    box.add("vllm", "0.35.0", files, requires=["torch==2.5.1"])
    assert box.json("check", "vllm", "--run", exit=0).codes("error", "warning") == []
    box.add("vllm", "0.35.0", files, requires=["torch==2.14.0"])
    assert "needs torch==2.14.0, and 2.5.1 is installed" in box.json("check", "vllm", exit=0).says("package.pin")
    assert not is_cleared(box, "vllm")


def test_neither_a_wheel_nor_a_compiler(box):
    box.add_torch("2.16.0+cu132", "13.2", cxx11=True)
    box.set_gpus("NVIDIA A100:8.0", driver="580.95.05:13000")
    report = box.json("check", "causal-conv1d", "mamba-ssm", exit=1, CUDA_HOME="/nowhere")
    assert report.codes() == ["wheel.not-found"] * 2
    assert "build.no-toolkit" not in report.codes("note")  # one of CUDA 13 is borrowed
    assert [step["package"] for step in report["plan"]["steps"]].count("torch") == 1
    assert len([command for command in report["plan"]["commands"] if "--change-torch" in command]) == 1
    box.add_torch("2.11.0+cu128", "12.8", cxx11=True)
    assert "build.no-toolkit" in box.json("check", "causal-conv1d", "--no-publishers", CUDA_HOME="/nowhere").codes(
        "note"
    )


@pytest.mark.parametrize("command", ["check", "match", "install"])
@pytest.mark.parametrize("name", ["requirements.txt", "pyproject.toml", "needs.list"])
def test_a_file_is_not_taken_for_a_package(box, command, name):
    box.save("needs.list", "flash-attn\n")
    assert "is a file's name" in box.json(command, name, exit=2)["error"]["message"]


def test_one_of_the_builds_for_each_cuda_must_load(box):
    builds = {
        "cpu": (),
        "cuda118": (cudart(11),),
        "cuda121": (cudart(),),
        "cuda130": (cudart(13),),
        "rocm70": (library(soname="libamdhip64.so.7"),),
    }
    files = {f"bitsandbytes/libbitsandbytes_{name}.so": library(links=links) for name, links in builds.items()}
    box.add("bitsandbytes", "0.50.2", {"bitsandbytes/__init__.py": "", **files})
    assert box.json("check", "bitsandbytes", exit=0).codes("error", "warning", "note") == box.json(
        "check", "torch"
    ).codes("note")

    del files["bitsandbytes/libbitsandbytes_cuda121.so"]
    box.add("bitsandbytes", "0.50.2", {"bitsandbytes/__init__.py": "", **files})
    assert "imports, but its libraries will not load" in box.json("check", "bitsandbytes", "--run", exit=1).says(
        "abi.cuda-major"
    )


def test_a_build_for_each_torch_is_no_noise_without_a_spec(box):
    builds = {"24": "_ZN2at3oldEv", "25": OLD_ABI, "26": "_ZN2at3newEv"}
    files = {
        f"addon/libaddon_torch{name}-cuda.so": library(uses=(symbol,), links=(c10(),))
        for name, symbol in builds.items()
    }
    box.add("addon", "1.0", {"addon/__init__.py": "", **files})
    assert [each for each in box.json("check", "--all", exit=0)["findings"] if each["package"] == "addon"] == []


def test_a_wheel_of_a_neighbouring_torch_ranks_last_and_must_pass_the_symbols(box):
    box.add_torch("2.11.0+cu128", "12.8", cxx11=True)
    box.set_gpus()
    binary = extension(uses=(), links=(c10(True), cudart()))
    crossing, own = flash_name("2.8.3", "cu12torch2.10cxx11abiTRUE"), flash_name("2.7.4", "cu12torch2.11cxx11abiTRUE")
    source = ("--no-publishers", "--find-links", "wheels")
    box.save(f"wheels/{flash_name('2.9.0', 'cu12torch2.9cxx11abiTRUE')}", flash_wheel("2.9.0"))
    box.save(f"wheels/{crossing}", flash_wheel("2.8.3", extension(uses=("_ZN2at4goneEv",))))
    assert "only reported to work on 2.11" in box.json("match", *source, exit=0).says("wheel.doubtful")
    assert "abi.torch-version" in box.json("install", *source, exit=1).codes()

    box.save(f"wheels/{crossing}", flash_wheel("2.8.3", extension(uses=(NEW_ABI,), links=(c10(True), cudart()))))
    assert "its kernel could not be tried" in box.json("install", *source, exit=0).says("wheel.doubtful")
    box.save(f"wheels/{own}", flash_wheel("2.7.4", binary))
    assert box.json("match", *source, exit=0)["match"]["wheel"]["filename"] == own


def alternatives(bare, card, **facts):
    report = bare.json(
        "check", "--env", bare.save("env.json", json.dumps({"environment": newest(card, **facts), "schema_version": 1}))
    )
    offered = [each for each in report["match"]["suggestions"] if each["kind"] == "alternative"]
    assert all("does not serve `from flash_attn import flash_attn_func`" in each["summary"] for each in offered)
    assert not any("flash-attn-" in command for command in report.get("plan", {}).get("commands", []))
    return offered


@pytest.mark.parametrize(
    ("card", "packages", "caveat"),
    [
        ("T4:7.5", [], ""),
        ("A100:8.0", ["flash_attn_4"], "no backward pass"),
        ("H100:9.0", ["flash_attn_3", "flash_attn_4"], "pre-release"),
        ("B200:10.0", ["flash_attn_4"], "pre-release"),
        ("RTX 5090:12.0", ["flash_attn_4"], "no deterministic backward pass"),
    ],
)
def test_what_serves_for_flash_attention_on_each_gpu(bare, card, packages, caveat):
    offered = alternatives(bare, card, installed={"vllm": "0.35.0"})
    assert "install nothing for vLLM" in offered[0]["summary"]
    assert [each["wheel"]["filename"].split("-")[0] for each in offered[1:]] == packages
    assert caveat in offered[-1]["summary"]


def test_a_broken_copy_stands_in_the_way_of_the_hubs_kernels_and_of_flash_attn_4(bare):
    broken = {"flash-attn": package("2.8.3", saved_library(failure=OTHER_TORCH, cuda_major=13))}
    hub, fourth = alternatives(
        bare, "B200:10.0", packages=broken, installed={"transformers": "5.27.1", "kernels": "0.12"}
    )
    assert "Hugging Face Hub" in hub["summary"]
    assert hub["commands"] == fourth["commands"][:1] == ["/opt/venv/bin/python -m pip uninstall -y flash-attn"]
    assert len(alternatives(bare, "B200:10.0", installed={"transformers": "4.50.0", "kernels": "0.12"})) == 1


def test_flash_attn_4_may_replace_the_files_that_flash_attn_2_has_for_it(box):
    box.set_gpus()
    box.add("flash_attn", "2.7.9", {**flash_files(), "flash_attn/cute/__init__.py": "old = True"})
    fourth = box.save(
        "flash_attn_4-4.0.0b43-py3-none-any.whl", wheel("flash_attn_4", "4.0.0b43", {"flash_attn/cute/__init__.py": ""})
    )
    assert box.json("install", fourth, exit=0).codes("warning") == ["gpu.none"]
    second = box.save(flash_name(), flash_wheel(more={"flash_attn/cute/__init__.py": "old = True"}))
    assert "flash-attn-4 shares files with flash-attn" in box.json("install", second, exit=0).says("package.conflict")


def test_a_build_without_its_cuda_kernels(box):
    box.add("natten", "0.21.7", {"natten/__init__.py": ""})
    box.add("torch_scatter", "2.1.2", {"torch_scatter/__init__.py": "", "torch_scatter/_scatter_cpu.so": library()})
    for name in ("natten", "torch-scatter"):
        assert "without its CUDA kernels" in box.json("check", name, "--run").says("lib.missing")
        assert not is_cleared(box, name)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("match causal-conv1d --torch 2.10.0a0+b558c986e8.nv25.11 --torch-cuda 13.0", "+cu13torch25.11cxx11abiTRUE"),
        ("match vllm --torch 2.16.0", "fa-doctor install torch==2.14.0 vllm"),
        ("match vllm --torch 2.8.0+cu128 --platform win_amd64", "vllm is not made for win_amd64"),
        ("match sageattention --torch 2.16.0+cu132 --platform win_amd64", "needs triton-windows, and no wheel"),
        ("match sageattention --torch 2.13.0", "wheels.astral.sh has not been asked"),
        ("match triton --torch 2.17.0+cu134", "which triton this torch needs is unknown"),
        ("match torchvision --torch 2.8.0+rocm6.4", "install the build for this torch from download.pytorch.org"),
        ("match flash-attn-4 --torch 2.16.0 --gpu A100", "has no backward pass"),
        ("match flash-attn-4 --torch 2.16.0 --format requirements", "flash-attn-4[cu13]==4.0.0b"),
        ("match flash-attn-3 --torch 2.16.0 --gpu B200", "has no code for B200"),
        ("match flashinfer-cubin --torch 2.16.0", "same version of flashinfer-python"),
        ("inspect triton-3.2.0 --torch 2.16.0", "is not the triton 3.9.0 that torch 2.16.0 needs"),
        ("inspect flash_attn_4-4.0.0b43 --torch 2.16.0 --gpu T4", "its gpu is 8.0 or newer"),
    ],
)
def test_what_a_described_machine_hears(bare, line, said):
    assert said in bare.text(*line.split(), "--python-version", "3.12").stdout
