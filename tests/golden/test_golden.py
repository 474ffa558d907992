"""The exit code, text and JSON of whole runs, held against the files in expected/.

`UPDATE_GOLDEN=1 scripts/test -k golden` rewrites those files; read the difference before you commit it.
"""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
from binaries import CPU, FROM_TORCH_2_1, NEW_ABI, TAG, extension, flash_name, flash_wheel
from machines import MACHINES, SITE
from sandbox import BUILD, ROOT, Sandbox, read_report

EXPECTED = Path(__file__).parent / "expected"
DESCRIBED = "--python-version 3.11 --torch 2.6.0+cu124"
WINDOWS = "--platform win_amd64 --python-version 3.12"
LOCAL = "--no-publishers --find-links wheels"

LOGS = {
    "other-torch": f"ImportError: {SITE}/flash_attn_2_cuda.so: undefined symbol: {FROM_TORCH_2_1}",
    "xformers": f"ImportError: {SITE}/xformers/_C.so: undefined symbol: {FROM_TORCH_2_1}",
    "no-kernel": "NVIDIA GeForce RTX 5090 with CUDA capability sm_120 is not compatible with the current PyTorch "
    "installation.",
    "old-driver": "RuntimeError: The NVIDIA driver on your system is too old (found version 11040).",
    "engine": f'File "{SITE}/transformer_engine/common/__init__.py", line 9, in <module>\n'
    "OSError: libcublas.so.13: cannot open shared object file: No such file or directory",
    "harmless": "Epoch 1 of 3",
}
SAMPLES = {case["id"]: case["log"] for case in map(json.loads, (ROOT / "tests/data/logs/cases.jsonl").open())}

SAVED = {
    **{f"check-{name}": f"check --env {name}.json" for name in MACHINES},
    "check-named-deepspeed": "check deepspeed --env no-tools.json",
    "check-named-engine": "check transformer-engine --env no-flash.json",
    "check-required": "check --require flash-attn --require xformers --env no-flash.json",
    "check-strict": "check --strict --env no-gpu.json",
    "check-quiet": "check -q --env other-torch.json",
    "check-stated": "check --env healthy.json --torch 2.4.0+cu121",
    "check-nodes": "check --env other-torch.json --env t4.json",
    "match-described": f"match {DESCRIBED} --gpu A100",
    "match-range": f"match 'flash-attn<2.7' {DESCRIBED}",
    "match-no-such-version": f"match flash-attn==2.1.0 {DESCRIBED}",
    "match-official-only": "match --python-version 3.12 --torch 2.11.0 --official-only --gpu H100",
    "match-third": "match flash-attn-3 --python-version 3.12 --torch 2.9.1+cu128 --gpu H100",
    "match-old-python": "match --python-version 3.8 --torch 2.4.1+cu118 --gpu 5090",
    "match-newest": "match --python-version 3.12 --torch 2.16.0",
    "match-windows": f"match {WINDOWS} --torch 2.8.0+cu128",
    "match-windows-none": f"match {WINDOWS} --torch 2.2.2+cu121",
    "match-arm": "match --platform linux_aarch64 --python-version 3.12 --torch 2.9.1+cu130 --gpu GH200",
    "match-requirements": f"match {DESCRIBED} --format requirements",
    "match-uv": f"match {DESCRIBED} --format uv",
    "match-nodes": "match --env no-flash.json --env rtx5090.json",
    "plan-described": "plan flash-attn mamba-ssm causal-conv1d --python-version 3.12 --gpu H100 --driver 570.86",
    "plan-requirements": "plan flash-attn torchvision einops --python-version 3.12 --format requirements",
    "plan-uv": "plan flash-attn 'torch==2.8.0+cu126' --python-version 3.12 --format uv",
    "plan-nodes": "plan flash-attn --env no-flash.json --env rtx5090.json",
    "plan-clash": "plan vllm==0.35.0 torch==2.10.0 --python-version 3.12",
    "plan-windows": f"plan flash-attn sageattention {WINDOWS} --gpu 5090",
    "inspect-name": f"inspect flash_attn-2.8.3+cu12torch2.6cxx11abiFALSE-cp311 {DESCRIBED}",
    "explain-saved-other-torch": "explain other-torch.log --env other-torch.json",
    "explain-saved-xformers": "explain xformers.log --env uv-no-pip.json",
    "explain-saved-rtx5090": "explain no-kernel.log --env rtx5090.json",
    "explain-saved-old-driver": "explain old-driver.log --env old-driver.json",
    "explain-saved-engine": "explain engine.log --env engine-cuda13.json",
    **{f"explain-{name}": f"explain {name}.log" for name in LOGS},
    **{f"explain-sample-{name}": f"explain {name}.log" for name in list(SAMPLES)[::4]},
    "index-list": "index list",
    "index-offline": "index update",
    "cache-dir": "cache dir",
    "cache-clean": "cache clean",
    "usage": "instal",
    "help": "--help",
    "help-install": "install --help",
}

# These run in a real environment, with the stand-in torch and these wheels in a folder.
LIVE = {
    "install": (f"install {LOCAL}", {}),
    "install-dry-run": (f"install --dry-run {LOCAL}", {}),
    "install-refused": (f"install {LOCAL}", {"binary": (NEW_ABI,)}),
    "install-undone": (f"install {LOCAL}", {"code": "raise ValueError('odd')"}),
    "install-no-wheel": (f"install flash-attn==2.1.0 {LOCAL}", {}),
    "install-many": (f"install torch flash-attn {LOCAL}", {}),
    "fix": (f"fix flash-attn --yes {LOCAL}", {}),
    "fix-healthy": (f"fix {LOCAL}", {}),
    "fix-nobody-to-ask": (f"fix flash-attn {LOCAL}", {}),
    "fix-undone": (f"fix flash-attn --yes {LOCAL}", {"code": "raise ValueError('odd')"}),
    "download": (f"download -d bundle {LOCAL}", {}),
    "inspect-wheel": (f"inspect wheels/{flash_name()}", {"binary": (FROM_TORCH_2_1,)}),
}


def steady(text, box, live):
    """The text without what differs from one machine or run to the next."""
    text = text.replace(str(BUILD / "fa-doctor"), "fa-doctor").replace(str(box.folder), "/scratch")
    if not live:
        return text
    text = text.replace(TAG, "cpXY").replace(f"cpython-{TAG[2:]}", "cpython-XY").replace(CPU, "CPU")
    for pattern, mask in (
        (r"python3\.\d+", "python3.Y"),
        (r"\b[0-9a-f]{64}\b", "SHA256"),
        (r"\b\d+ kB\b", "N kB"),
        (r'"size": \d+', '"size": N'),
        (r'(glibc"?:? +"?)[\d.]+', r"\1X.Y"),
    ):
        text = re.sub(pattern, mask, text)
    return text


def shown_json(done):
    """A line for each finding or list entry. The environment only repeats the input, and is left out."""
    lines = []
    for key, value in read_report(done).items():
        parts = value.items() if key == "match" else [("", value)]
        for name, part in parts if key not in ("environment", "nodes") else []:
            entries = part if isinstance(part, list) and part else [part]
            lines += [f"{key}{'.' * bool(name)}{name}: {json.dumps(entry)}" for entry in entries]
    return "\n".join(lines)


def compare(name, line, make_box, live=False):
    box = make_box("text")
    done = box.text(*shlex.split(line))
    parts = [f"$ fa-doctor {line}\nexit {done.returncode}", f"-- stdout\n{done.stdout}", f"-- stderr\n{done.stderr}"]
    actual = steady("\n".join(parts), box, live)
    if "--help" not in line:
        box = make_box("json")
        actual += steady(f"\n-- json\n{shown_json(box.text(*shlex.split(line), '--json'))}\n", box, live)
    if os.environ.get("UPDATE_GOLDEN"):
        (EXPECTED / f"{name}.txt").write_text(actual)
    assert actual == (EXPECTED / f"{name}.txt").read_text()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("golden"))
    for name, facts in MACHINES.items():
        box.save(f"{name}.json", json.dumps({"schema_version": 1, "environment": {**facts, "node": name}}))
    for name, log in {**SAMPLES, **LOGS}.items():
        box.save(f"{name}.log", f"{log}\n")
    return box


@pytest.mark.parametrize("name", SAVED)
def test_saved(saved, name):
    compare(name, SAVED[name], lambda _: saved)


@pytest.mark.parametrize("name", LIVE)
def test_live(tmp_path, name):
    line, wheel = LIVE[name]
    if "binary" in wheel:
        wheel = {"binary": extension(uses=wheel["binary"])}

    def make_box(folder):
        box = Sandbox(tmp_path / folder)
        box.add_torch()
        box.add_pip()
        box.set_gpus()
        box.variables.update(FA_DOCTOR_GPU="A100", CUDA_HOME="/nowhere")
        box.save(f"wheels/{flash_name()}", flash_wheel(**wheel))
        return box

    compare(name, line, make_box, live=True)


def test_no_expected_file_is_left_over():
    assert {path.stem for path in EXPECTED.iterdir()} == {*SAVED, *LIVE}
