"""GPUs and versions as people type them."""

import pytest

MACHINE = ("--python-version", "3.11", "--torch", "2.6.0+cu124")


@pytest.mark.parametrize(
    ("value", "capabilities"),
    [
        ("T4 A100", "7.5 8.0"),
        ("V100;H100", "7.0 9.0"),
        ("A100/H100 and L4", "8.0 9.0 8.9"),
        ("8.0;9.0;", "8.0 9.0"),
        ("8.0 8.6+PTX", "8.0 8.6"),
        ("80 90", "8.0 9.0"),
        ("9.0a 10.0f", "9.0 10.0"),
        ("['sm_90a', 'compute_120']", "9.0 12.0"),
        ("8xA100", "8.0"),
        ("8 x A100 80 GB + 2× RTX 4090", "8.0 8.9"),  # noqa: RUF001
        ("H100x8 4090x2 rtx3090", "9.0 8.9 8.6"),
        ("RTX 4090 GeForce GTX 1080 Ti", "8.9 6.1"),
        ("Titan RTX Quadro RTX 5000 RTX 6000 Ada", "7.5 7.5 8.9"),
        ("GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-a100)\nGPU 1: Tesla T4 (UUID: GPU-2)", "9.0 7.5"),
        ("gpu:a100:8", "8.0"),
    ],
)
def test_several_cards_in_one_value(bare, value, capabilities):
    gpus = bare.json("match", *MACHINE, "--gpu", value)["environment"]["gpus"]
    assert " ".join(gpu["compute_capability"] for gpu in gpus) == capabilities


def test_a_name_with_blanks_is_one_card(bare):
    names = [
        "RTX 4090",
        "NVIDIA A100-SXM4-80GB",
        "NVIDIA A100 80GB PCIe MIG 1g.10gb",
        "NVIDIA GH200 144G HBM3e",
        "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition",
        "NVIDIA RTX 6000 Ada Generation",
        "NVIDIA GeForce RTX 4060 Laptop GPU",
        "NVIDIA TITAN RTX",
        "Jetson AGX Orin 64GB",
        "NVIDIA GB10 DGX Spark",
        "B200 Blackwell",
        "4090",
    ]
    gpus = bare.json("match", *MACHINE, FA_DOCTOR_GPU=",".join(names))["environment"]["gpus"]
    assert [gpu["name"] for gpu in gpus] == names


@pytest.mark.parametrize(
    ("option", "value", "said"),
    [
        ("--gpu", "A100 MI300X", "'MI300X' in --gpu 'A100 MI300X' is not understood"),
        ("--gpu", "RTX 6000 A100", "'RTX 6000' in"),
        ("--gpu", "T4-A100", "more than one card"),
        ("--gpu", "T4 Hopper", "more than one card"),
        ("--gpu", "H100 80", "write 80GB or sm_80"),
        ("--gpu", ";", "not understood"),
        ("--torch-cuda", "cu12", "12.4 or cu124"),
        ("--torch-cuda", "12.4 12.6", "not understood"),
        ("--python-version", "python3", "3.12 or 3.13t"),
        ("--python-version", "cp310-cp311", "not understood"),
    ],
)
def test_ambiguous_values_are_refused(bare, option, value, said):
    machine = {"--python-version": "3.11", "--torch": "2.6.0", option: value}
    assert said in bare.json("match", *sum(machine.items(), ()), exit=2)["error"]["message"]


@pytest.mark.parametrize(
    ("option", "plain", "spellings"),
    [
        ("--python-version", "3.11", ["python3.11", "cp311", "py311", " 3.11\r\n", "cp311-cp311", "cpython-311"]),
        ("--python-version", "3.11.7", ["Python 3.11.7"]),
        ("--python-version", "3.13t", ["cp313t", "cp313-cp313t", "python3.13t "]),
        ("--torch", "2.6", ["torch2.6", "PyTorch 2.6"]),
        ("--torch", "2.6.0+cu126", ["torch==2.6.0+cu126", "torch-2.6.0%2Bcu126", "'2.6.0+cu126'"]),
        ("--torch-cuda", "12.6", ["cu126", "12.6 ", "CUDA 12.6", "+cu126"]),
        ("--nvcc", "12.4", ["V12.4.131", "Cuda compilation tools, release 12.4, V12.4.131", "cuda_12.4.r12.4"]),
        ("--driver", "550.54.14", ["Driver Version: 550.54.14", "NVIDIA-SMI 550.54.14 "]),
        ("--glibc", "2.28", ["glibc-2.28", "GLIBC_2.28", "ldd (GNU libc) 2.28", "manylinux_2_28"]),
        ("--cxx11-abi", "true", ["cxx11abiTRUE", "True\n"]),
        ("--platform", "linux_aarch64", ["Linux-aarch64"]),
    ],
)
def test_versions_as_other_programs_spell_them(bare, option, plain, spellings):
    def environment(value):
        machine = {"--python-version": "3.11", "--torch": "2.6.0", option: value}
        return bare.json("match", *sum(machine.items(), ()))["environment"]

    expected = environment(plain)
    assert [value for value in spellings if environment(value) != expected] == []
