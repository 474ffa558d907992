"""`check --format github`, and the action that runs it, against a release on loopback."""

import io
import platform
import subprocess
import tarfile

import pytest
from binaries import FROM_TORCH_2_1, extension, sha256
from sandbox import BUILD, ROOT

ARCHIVE = f"fa-doctor-0.1.0-linux-{platform.machine()}.tar.gz"


def archive():
    program = f'#!/bin/sh\nexec {BUILD}/fa-doctor "$@"\n'.encode()
    entry = tarfile.TarInfo("fa-doctor-0.1.0/bin/fa-doctor")
    entry.size, entry.mode = len(program), 0o755
    contents = io.BytesIO()
    with tarfile.open(fileobj=contents, mode="w:gz") as tar:
        tar.addfile(entry, io.BytesIO(program))
    return contents.getvalue()


@pytest.fixture
def releases(box, server):
    packed = archive()
    for folder in ("/releases/latest/download", "/releases/download/v0.1.0"):
        server.routes[f"{folder}/{ARCHIVE}"] = packed
        server.routes[f"{folder}/SHA256SUMS"] = f"{sha256(packed)}  {ARCHIVE}\n{'0' * 64}  other.whl\n".encode()
    box.variables.update(RELEASES=f"{server.url}/releases", FA_DOCTOR_OFFLINE="1")
    return server


def run_action(box, **inputs):
    runner = {"RUNNER_TEMP": str(box.folder), "GITHUB_PATH": str(box.folder / "github-path")}
    variables = {**box.variables, **runner, "ARGUMENTS": "--all", "PYTHON": "", "VERSION": "", **inputs}
    return subprocess.run(ROOT / "scripts/github-action", env=variables, cwd=box.folder, capture_output=True, text=True)


def test_each_finding_is_one_annotation_with_its_fix(box):
    box.add_flash(binary=extension(uses=(FROM_TORCH_2_1,)))
    report = box.json("check", exit=1)
    done = box.text("check", "--format", "github")
    levels = {"error": "error", "warning": "warning", "note": "notice"}
    assert done.returncode == 1
    assert [line.split("::")[1] for line in done.stdout.splitlines()] == [
        f"{levels[each['severity']]} title=fa-doctor {each['code']}" for each in report["findings"]
    ]
    assert f"%0Afix: install flash-attn 2.7.4.post1%0A  {BUILD}/fa-doctor fix --yes" in done.stdout


def test_text_from_the_environment_stays_inside_its_annotation(box):
    box.add_flash(code=r"raise ValueError('100%0A\r::notice::fine')")
    lines = box.text("check", "--run", "--format", "github").stdout.splitlines()
    assert all(" title=fa-doctor " in line for line in lines)
    assert any("100%250A" in line for line in lines)


def test_a_failure_to_run_is_an_annotation_too(bare):
    done = bare.text("check", "--format", "github", "--env", "missing.json")
    assert done.returncode == 2 and done.stdout.startswith("::error title=fa-doctor input::")


@pytest.mark.parametrize("version", ["", "0.1.0", "v0.1.0"])
def test_the_action_fetches_the_release_and_checks(box, releases, version):
    box.add_flash(binary=extension(uses=(FROM_TORCH_2_1,)))
    done = run_action(box, VERSION=version, ARGUMENTS="--all\n--gpu H100\n", PYTHON=str(box.python), VIRTUAL_ENV="")
    assert done.returncode == 1 and "::error title=fa-doctor abi.torch-version::" in done.stdout
    assert all(("latest" in path) == (not version) for path, _ in releases.requests)
    assert box.shell(f"{(box.folder / 'github-path').read_text().strip()}/fa-doctor --version").returncode == 0


def test_the_action_takes_the_program_on_path(box, releases):
    box.add_doctor()
    assert run_action(box).returncode == 0
    assert releases.requests == []


def test_the_action_refuses_a_release_that_is_damaged_or_absent(box, releases):
    releases.routes[f"/releases/latest/download/{ARCHIVE}"] += b"\0"
    for version, complaint in (("", "does not match its checksum"), ("9.9", "could not be fetched")):
        done = run_action(box, VERSION=version)
        assert done.returncode == 3 and complaint in done.stdout
