"""Each `console` block of the manual is what the program prints. UPDATE_GOLDEN=1 rewrites them."""

import os
import re
import shlex
import subprocess

import pytest
import real
from projects import checkout
from sandbox import BUILD, ROOT, open_terminal, read_terminal

BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.M | re.S)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [f"{page.name}:{number}" for page in PAGES for number, _ in enumerate(BLOCK.findall(page.read_text()))]

TORCH_2_2 = "torch==2.2.2 numpy==1.26.4"
OLD_PROJECT = {
    "requirements.txt": "torch==2.2.2\ntransformers\npeft\n",
    "train.py": "from peft import LoraConfig\nfrom transformers import AdamW, AutoModel\n",
}
LOG = """\
Traceback (most recent call last):
  File "/opt/venv/lib/python3.11/site-packages/flash_attn/flash_attn_interface.py", line 15, in <module>
    import flash_attn_2_cuda as flash_attn_gpu
ImportError: /opt/venv/lib/python3.11/site-packages/flash_attn_2_cuda.cpython-311-x86_64-linux-gnu.so: \
undefined symbol: _ZN3c105ErrorC2ENS_14SourceLocationESs
"""
# The environment that an example starts from, and what `uv pip` does to it first.
SCENES = {
    "README.md:0": ("pypi-new-abi", "uninstall xformers torchvision"),
    "README.md:1": ("pypi-2.2", f"install diffusers==0.25.0 huggingface-hub==0.36.0 {TORCH_2_2}"),
    "README.md:2": ("pypi-2.2",),
    "check.md:0": ("pypi-newest", "install --no-deps torchvision==0.25.0"),
    "fix.md:0": ("pypi-newest", "install --no-deps torchvision==0.25.0 nvidia-nccl-cu13==2.27.7"),
    "history.md:0": ("pypi-newest",),
    "projects.md:0": ("pypi-2.2",),
    "network.md:0": ("pypi-new-abi", "uninstall xformers"),
}


def shown(command, folder, variables):
    """Standard output, as a terminal gets it."""
    ours, theirs = open_terminal(columns=100)
    streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(shlex.split(command), cwd=folder, env=variables, **streams):
        return read_terminal(ours, theirs).replace(f"{folder}/", "")


def steady(text):
    """Without what differs from one machine or day to the next."""
    text = re.sub(r"^(Python|system) .*\n", "", text, flags=re.M)
    return re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", "NOW", text).split()


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_is_true(example, scratch, online):
    name, number = example.split(":")
    (page,) = (each for each in PAGES if each.name == name)
    text = page.read_text()
    block = list(BLOCK.finditer(text))[int(number)]
    variables = {**real.VARIABLES, **online, "NO_COLOR": "1"}
    variables["PATH"] = f"{BUILD}:{variables['PATH']}"
    folder = checkout(scratch / "project", OLD_PROJECT, "2024-04-01")
    (folder / "error.log").write_text(LOG)
    if example in SCENES:
        base, *changes = SCENES[example]
        variables.update(VIRTUAL_ENV=str(real.copy_of(base, folder / ".venv")), FA_DOCTOR_GPU="H100")
        for change in changes:
            real.change(folder / ".venv", change)

    commands = re.findall(r"^\$ (.*)", block[0], re.M)
    actual = "".join(f"$ {command}\n{shown(command, folder, variables)}" for command in commands)
    if os.environ.get("UPDATE_GOLDEN"):
        page.write_text(text[: block.start()] + actual + text[block.end() :])
    else:
        assert steady(actual) == steady(block[0])
