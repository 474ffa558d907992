"""A report on a terminal of 80 by 24: it fits, it ends with the verdict, and its last command works as pasted."""

import json
import math

import pytest
from binaries import FROM_TORCH_2_1, extension, flash_name, flash_wheel
from machines import MACHINES
from sandbox import BUILD, Sandbox

PLAIN = {"NO_COLOR": "1"}


def rows(shown):
    return sum(max(1, math.ceil(len(line) / 80)) for line in shown.splitlines())


def words(text):
    return " ".join(text.replace("\\\n", " ").split())


def next_commands(shown):
    """The commands after the last "Next:", without its sentence."""
    after = shown[shown.rindex("\nNext:") + 1 :].splitlines()
    return "\n".join(after[next(index for index, line in enumerate(after) if line.startswith("  fa-doctor")) :])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("glance"))
    box.add_doctor()
    for name, facts in MACHINES.items():
        box.save(f"{name}.json", json.dumps({"schema_version": 1, "environment": facts}))
    return box


@pytest.fixture
def broken(box):
    """A flash-attn for another torch, a wheel that fits, and fa-doctor on PATH."""
    box.set_gpus()
    box.variables["FA_DOCTOR_GPU"] = "A100"
    box.add_flash("2.3.6", extension(uses=(FROM_TORCH_2_1,)))
    box.add_doctor()
    return box


@pytest.mark.parametrize("name", MACHINES)
def test_a_report_fits_and_leaves_the_rest_to_verbose_and_json(saved, name):
    arguments = ("check", "--env", f"{name}.json")
    shown, whole = saved.on_terminal(*arguments, **PLAIN), saved.on_terminal(*arguments, "-v", **PLAIN)
    assert rows(shown) <= 22, shown
    for finding in saved.json(*arguments)["findings"]:
        assert finding["severity"] == "note" or words(finding["summary"]) in words(shown)
        for part in (finding["summary"], *finding["evidence"]):
            assert words(part) in words(whole)
            assert words(part) in words(shown) or "-v shows more" in words(shown)


@pytest.mark.parametrize("name", MACHINES)
def test_a_report_ends_with_its_worst_fault_and_the_next_step(saved, name):
    report = saved.json("check", "--env", f"{name}.json")
    ending = words(saved.on_terminal("check", "--env", f"{name}.json", **PLAIN).split("\n\n")[-1])
    if report["status"] == "error":
        assert (words(report["findings"][0]["summary"]) in ending) == (len(report.codes("error", "warning")) > 1)
        assert f"{len(report.codes())} error" in ending
        assert report["next"]["summary"]
    if "next" in report:
        assert f"Next: {report['next']['summary']}" in ending
        assert ending.endswith(words(" ".join(report["next"]["commands"]).replace(f"{BUILD}/", "")))


def test_the_commonest_report_says_that_no_wheel_fits(saved):
    shown = words(saved.on_terminal("check", "--env", "newest-a100.json", **PLAIN))
    assert "flash-attn is not installed, and no wheel fits torch 2.16." in shown


@pytest.mark.parametrize("columns", [30, 80])
def test_a_long_command_breaks_between_words_and_works_as_pasted(broken, columns):
    folder = "the team's wheels, " + "kept in a folder with a long name " * 2
    broken.save(f"{folder}/{flash_name()}", flash_wheel())
    command = next_commands(
        broken.on_terminal("check", "--no-publishers", "--find-links", folder, columns=columns, **PLAIN)
    )
    assert " \\\n" in command and broken.real_import()
    assert broken.shell(command.replace("fa-doctor fix", "fa-doctor fix --yes")).returncode == 0
    assert broken.real_import() == ""


def test_a_command_repeats_nothing_that_the_shell_already_says(broken):
    broken.save(f"wheels/{flash_name()}", flash_wheel())
    broken.variables.update(
        FA_DOCTOR_FIND_LINKS="wheels", FA_DOCTOR_NO_PUBLISHERS="1", FA_DOCTOR_MIRROR="http://127.0.0.1:1"
    )
    assert "--" not in next_commands(broken.on_terminal("check", **PLAIN))
    assert "--" not in next_commands(broken.on_terminal("check", "--python", broken.prefix, **PLAIN))
    elsewhere = broken.on_terminal("check", "--python", broken.prefix, VIRTUAL_ENV="", **PLAIN)
    assert words(next_commands(elsewhere)).endswith(f"--python {broken.prefix}")
    assert f"--python {broken.python}" in broken.json("check")["next"]["commands"][0]


def test_no_refresh_is_advised_where_it_has_just_failed(box, server):
    box.add_torch("2.16.0+cu132", "13.2", cxx11=True)
    box.set_gpus("NVIDIA A100:8.0", driver="580.95.05:13000")
    assert "index update" in box.json("check").says("torch.newer-than-index")
    report = box.json("install", "--dry-run", "--retries", "0", exit=1)
    assert "index.stale" in report.codes("warning", "note")
    assert "index update" not in report.says("torch.newer-than-index")
