"""Real cores beside torch 2.10.0+cu128, with this machine's own CUDA hidden.

The torch extension is left out, since its build needs GitHub or hours; the judge is the import of the core.
"""

import re
import shutil
import subprocess

import pytest
import real
from sandbox import BUILD, read_report

VERSION = "2.12.0"
UNSHARE = ("unshare", "--mount", "--map-root-user")
HIDE_CUDA = "mount --bind /dev/null /etc/ld.so.cache; for d in /usr/local/cuda*; do mount -t tmpfs none $d; done"


@pytest.fixture
def folder(tmp_path):
    if subprocess.run([*UNSHARE, "true"]).returncode != 0:
        pytest.skip("needs mount namespaces")
    made = real.overlay(tmp_path / "env", "pypi-new-abi", f"transformer-engine=={VERSION}")
    (made / real.SITE / "nvidia").symlink_to(real.environment("pypi-new-abi") / real.SITE / "nvidia")
    yield made
    shutil.rmtree(made)


def add_core(folder, major):
    real.change(folder, f"install --no-deps transformer-engine-cu{major}=={VERSION}")


def mend(command, online):
    """Exits with 1, since this machine's toolkit cannot compile the extension for that torch."""
    done = real.run("bash", "-ec", command, check=False, **online)
    assert done.returncode == 1 and re.search("packages changed.* 1 error is left", done.stdout), (
        done.stdout + done.stderr
    )


def as_with_a_toolkit(folder):
    return f"export NVRTC_HOME={folder / real.SITE}/nvidia/cuda_nvrtc"


def compare(folder, setup):
    def isolated(*command):
        return real.run(*UNSHARE, "sh", "-c", f'{HIDE_CUDA}\n{setup}\nexec "$@"', "sh", *command, check=False)

    done = isolated(folder / "bin/python", "-c", "import torch, transformer_engine.common")
    report = read_report(isolated(BUILD / "fa-doctor", "check", "transformer-engine", "--python", folder, "--json"))
    assert ("failure" in report["environment"]["transformer_engine"]["core"]) == bool(done.returncode), done.stderr
    faults = [code for code in report.codes() if code != "te.incomplete"]
    assert faults == ([real.explain(done.stderr)] if done.returncode else []), done.stderr
    report.log = done.stderr
    return report


@pytest.mark.parametrize("cores", [(12,), (13,), (12, 13), (13, 12)])
def test_cores(folder, cores, online):
    for major in cores:
        add_core(folder, major)
    report = compare(folder, as_with_a_toolkit(folder))
    assert ("te.cuda-variant" in report.codes("error", "warning")) == (cores != (12,))
    assert ("libcublas.so.13" in str(report["findings"])) == (cores[-1] == 13)
    if cores != (12,):
        (fix,) = report.finding("te.cuda-variant")["fix"]["commands"]
        mend(fix, online)
        report = compare(folder, as_with_a_toolkit(folder))
        assert "te.cuda-variant" not in report.codes("error", "warning")
    assert "no extension for torch" in report.says("te.incomplete")
    limits = {limit["set_by"]: limit["range"] for limit in report["environment"]["limits"]}
    assert limits["transformer-engine"] == ">=2.1.1,<=2.8.3"


def test_the_cure_from_the_log_of_the_wrong_core(folder, online):
    add_core(folder, 13)
    script = real.cure(compare(folder, as_with_a_toolkit(folder)).log, "--python", folder)
    mend(script, online)
    assert compare(folder, as_with_a_toolkit(folder)).codes() == ["te.incomplete"]


def test_the_right_core_with_no_toolkit(folder):
    add_core(folder, 12)
    report = compare(folder, "")
    (fix,) = report.finding("lib.missing")["fix"]["commands"]
    assert compare(folder, fix).codes() == ["te.incomplete"]
    assert compare(folder, real.cure(report.log)).codes() == ["te.incomplete"]
