"""Paths with characters that a shell or a file format treats specially."""

import os
import subprocess
import tomllib

import pytest
from binaries import flash_name, flash_wheel
from sandbox import BUILD, TOOLS

ODD_NAMES = ["tab\tx", "line\nbreak", 'it\'s "a" \\n $HOME! \x1b', "轮子 #1"]
NOT_UTF8 = os.fsdecode(b"caf\xe9")


def wheels_in(box, folder):
    box.save(f"{folder}/{flash_name()}", flash_wheel(requires=()))
    return "--no-publishers", "--find-links", box.folder / folder


@pytest.mark.parametrize("folder", [*ODD_NAMES, NOT_UTF8], ids=range(5))
def test_a_printed_command_keeps_an_odd_path(box, folder):
    source = wheels_in(box, folder)
    command = box.text("match", *source).stdout.split("Next: install it\n")[1].strip()
    words = subprocess.run(["bash", "-c", f"printf '%s\\0' {command}"], capture_output=True, check=True).stdout
    assert words.startswith(os.fsencode(BUILD / "fa-doctor"))
    assert os.fsencode(source[-1]) in words.split(b"\0")


@pytest.mark.parametrize("folder", ODD_NAMES, ids=range(4))
def test_snippets_keep_an_odd_path(box, folder):
    source = wheels_in(box, folder)
    sources = tomllib.loads(box.text("match", *source, "--format", "uv").stdout)["tool"]["uv"]["sources"]
    assert sources["flash-attn"] == {"path": str(source[-1] / flash_name())}
    box.save("pins.txt", box.text("match", *source, "--format", "requirements").stdout)
    done = box.shell(f"{box.python} -m pip install --no-index -r pins.txt")
    assert done.returncode == 0, done.stderr


def test_uv_reads_a_path_with_a_tab(box):
    project = '[project]\nname = "demo"\nversion = "1"\ndependencies = ["flash-attn"]\n'
    box.save("pyproject.toml", project + box.text("match", *wheels_in(box, "tab\tx"), "--format", "uv").stdout)
    done = box.shell(f"{TOOLS}/uv sync --offline --python {box.python}")
    assert list(box.folder.glob(".venv/lib/*/site-packages/flash_attn_2_cuda*")), done.stderr


@pytest.mark.parametrize("form", ["uv", "requirements"])
def test_snippets_refuse_a_path_that_they_cannot_hold(box, form):
    done = box.text("match", *wheels_in(box, NOT_UTF8), "--format", form)
    assert (done.returncode, done.stdout) == (2, "")
    assert "needs a path in UTF-8" in done.stderr
