"""`check`, `match` and `plan` name one torch for one machine."""

import re

import pytest

PACKAGES = ["flash-attn", "flash-attn-3", "mamba-ssm", "causal-conv1d", "xformers", "vllm", "torchvision"]
MACHINES = [
    "3.11 --torch 2.3.1+cu118 --gpu A100 --driver 570.86",
    "3.8 --torch 2.4.1+cu118 --gpu A100",
    "3.9 --torch 2.0.1+cu117 --gpu A100 --driver 535.54",
    "3.10 --torch 2.5.1+cu124 --gpu A100 --driver 470.82",
    "3.11 --torch 2.5.1+cpu --gpu A100 --driver 550.54",
    "3.11 --torch 2.5.1+cu124 --gpu 5090 --driver 570.86",
    "3.11 --torch 2.6.0+cu124 --gpu H100 --glibc 2.17",
    "3.12 --torch 2.8.0+cu128 --gpu H100",
    "3.12 --torch 2.8.0+rocm6.4",
    "3.12 --torch 2.10.0+cu130 --gpu H100 --driver 570.86",
    "3.12 --torch 2.12.1 --gpu H100",
    "3.12 --torch 2.16.0",
    "3.12 --torch 2.16.0 --gpu H100 --driver 535.104",
    "3.12 --torch 2.16.0 --gpu V100 --driver 580.65",
    "3.14 --torch 2.9.1+cu128 --gpu B200",
    "3.12 --torch 2.2.2+cu121 --platform win_amd64 --gpu 4090",
    "3.12 --torch 2.9.1+cu130 --platform linux_aarch64 --gpu GH200",
]


def advised_torches(report):
    """The torches that a report's commands install, other than into a new environment."""
    fixes = [report.get("next"), *(finding["fix"] for finding in report["findings"])]
    fixes += [each for each in report.get("match", {}).get("suggestions", []) if each["kind"] == "torch"]
    commands = [command for fix in fixes if fix for command in fix["commands"] if ".venv-3" not in command]
    return {pin for command in commands for pin in re.findall(r"install torch==(\S+)", command)}


@pytest.mark.parametrize("machine", MACHINES)
def test_one_torch(bare, machine):
    described = ("--python-version", *machine.split(), "--offline")
    for package in PACKAGES:
        plan = bare.json("plan", package, *described)["plan"]
        planned = set(re.findall(r"install torch==(\S+)", "\n".join(plan["commands"])))
        for command in ("check", "match"):
            advised = advised_torches(bare.json(command, package, *described))
            if plan["complete"]:
                assert advised == planned, (command, package)
            else:
                assert len(advised) <= 1, (command, package)


def test_the_nearest_release_is_taken(bare):
    plan = bare.json("plan", "mamba-ssm", "--python-version", *MACHINES[0].split(), "--offline")["plan"]
    assert plan["torch"] == {"version": "2.4.1", "cuda": "11.8", "changes": True}
