"""`history` and `undo`, after our own changes and after pip's and uv's."""

import json
import shutil
import venv

import pytest
from projects import build_tools, checkout
from sandbox import ROOT, finish
from servers import wait_until
from stacks import Package, extension, nccl, steps

UNDO = ("undo", "--yes")
BREAKS = {"hub/__init__.py": "raise RuntimeError('some new fault')"}


@pytest.fixture(autouse=True)
def published(world, box):
    world.have_torch()
    box.add_uv()
    world.publish(*(Package("tiny", each) for each in "123"), Package("other", "1", requires=["tiny"]))


def freeze(box):
    return box.shell(f"{box.python} -m pip freeze").stdout


def entries(box):
    listed = box.json("history", exit=0)["history"]
    return [(each["command"], [tuple(change.values()) for change in each["changes"]]) for each in listed]


def by_tool(box, tool, words):
    done = box.shell(f"{box.pip(tool)} {words}")
    assert done.returncode == 0, done.stderr


def history_file(box):
    (path,) = (box.folder / "home/.local/state/fa-doctor/history").glob("*/history")
    return path


def test_nothing_is_recorded_at_first(world, box):
    assert entries(box) == []
    assert "Nothing is recorded" in box.text("history").stdout
    refusal = world.refuses(*UNDO)
    assert (refusal.codes(), "fa-doctor fix" in refusal["next"]["commands"][0]) == (["history.not-recorded"], True)
    assert "there is no entry '1'" in world.refuses("undo", "1", exit=2)["error"]["message"]
    assert not (box.folder / "home/.local").exists()


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_our_own_change_is_undone_and_so_is_the_undo(world, box, tool):
    world.run("install", "tiny==1")
    before = freeze(box)
    assert "`fa-doctor undo` takes it back." in box.text("install", "tiny==2", "other", *world.sources).stdout
    after = freeze(box)
    planned = world.refuses("undo", "--dry-run", exit=0)
    assert "undo 2 --yes" in world.refuses("undo", exit=2)["error"]["message"]
    report = world.run(*UNDO, "--installer", tool)
    assert steps(planned) == steps(report) == [("remove", "other", None), ("replace", "tiny", "1")]
    assert freeze(box) == before
    world.run(*UNDO)
    assert freeze(box) == after
    assert entries(box)[1:3] == [
        ("fa-doctor install tiny==2 other", [("tiny", "1", "2"), ("other", None, "1")]),
        ("fa-doctor undo 2", [("tiny", "2", "1"), ("other", "1", None)]),
    ]
    world.run("undo", "1", "--yes")
    assert "tiny" not in freeze(box)


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_another_tools_change_is_an_entry_and_is_undone_with_its_torch(world, box, tool):
    before, files = freeze(box), box.snapshot()
    box.json("check", "--run")
    box.json("check", "--run")
    assert box.snapshot() == files
    by_tool(box, tool, "install torch==2.6.0 tiny")
    assert entries(box) == [
        ("fa-doctor check --run", []),
        (None, [("torch", "2.5.1", "2.6.0"), ("nvidia-nccl-cu12", "2.21.5", "2.26.2"), ("tiny", None, "3")]),
    ]
    assert "changed by another tool\n     torch 2.5.1 -> 2.6.0\n" in box.text("history").stdout
    assert world.run(*UNDO)["plan"]["torch"]["changes"] is True
    assert (freeze(box), box.real_import("torch.nn")) == (before, "")


def test_what_the_added_package_overwrote_comes_back_too(world, box):
    world.publish(nccl("2.1", cuda=13))
    box.json("check", "--run")
    by_tool(box, "pip", "install nvidia-nccl-cu13")
    assert box.real_import("torch") != ""
    assert [name for _, name, _ in steps(world.run(*UNDO))] == ["nvidia-nccl-cu13", "nvidia-nccl-cu12"]
    assert box.real_import("torch") == ""


@pytest.mark.parametrize("upgrade", ["fa-doctor", "pip"])
def test_a_patch_comes_back_and_spoils_no_cache(world, box, upgrade):
    world.run("install", "tiny==1")
    file = box.site / "tiny/__init__.py"
    file.unlink()
    file.write_text("version = 'patched'\n")
    if upgrade == "pip":
        box.json("check", "--run")
        by_tool(box, "pip", "install tiny==2")
    else:
        world.run("install", "tiny==2")
    assert "with your edits" in world.run(*UNDO)["plan"]["steps"][0]["why"]
    assert file.read_text() == "version = 'patched'\n"
    world.run("install", "tiny==1", "--reinstall")
    assert file.read_text() == "version = '1'\n"
    assert steps(world.run(*UNDO)) == [("replace", "tiny", "1")]
    assert file.read_text() == "version = 'patched'\n"
    assert history_file(box).parent.stat().st_mode & 0o077 == 0


def test_a_wheel_from_a_signed_url_comes_back_from_the_cache(world, box, server):
    server.routes["/tiny-1-py3-none-any.whl?signature=abc"] = Package("tiny", "1").wheel
    world.run("install", f"{server.url}/tiny-1-py3-none-any.whl?signature=abc")
    world.run("install", "tiny==2")
    assert steps(world.run(*UNDO)) == [("replace", "tiny", "1")]


def test_a_patch_to_another_package_is_not_undone(world, box):
    world.run("install", "tiny==1")
    (box.site / "sympy/__init__.py").write_text("mine = 1")
    assert steps(world.run(*UNDO)) == [("remove", "tiny", None)]
    assert (box.site / "sympy/__init__.py").read_text() == "mine = 1"


def test_a_source_build_comes_back_from_the_cache_until_that_is_cleaned(world, box):
    world.publish(*build_tools(), Package("ops", "2"))
    setup = "import torch, setuptools, time\nopen('ops/when.py', 'w').write(repr(time.time()))\n"
    setup += "setuptools.setup(name='ops', version='1', packages=['ops'])"
    folder = checkout(box.folder / "ops-1", {"setup.py": setup, "ops/__init__.py": ""})
    world.run("install", folder)
    built, before = (box.site / "ops/when.py").read_text(), freeze(box)
    shutil.rmtree(folder)
    world.run("install", "ops==2")
    world.run(*UNDO)
    assert ((box.site / "ops/when.py").read_text(), freeze(box)) == (built, before)
    world.run(*UNDO)
    box.json("cache", "clean", exit=0)
    assert len(entries(box)) == 4
    assert ".whl is gone" in world.refuses(*UNDO).says("wheel.not-found")


def test_an_editable_project_and_a_git_commit_come_back_as_they_were(world, box):
    world.publish(*build_tools(), Package("mine", "9"), Package("theirs", "9"))
    for name in ("mine", "theirs"):
        setup = f"import setuptools; setuptools.setup(name={name!r}, version='1', py_modules=[{name!r}])"
        project = "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'"
        checkout(box.folder / name, {"setup.py": setup, f"{name}.py": "", "pyproject.toml": project}, "2020-01-01")
    by_tool(box, "pip", f"install -e ./mine git+{(box.folder / 'theirs').as_uri()}")
    before = freeze(box)
    world.run("install", "mine==9", "theirs==9")
    world.run(*UNDO)
    assert freeze(box) == before


@pytest.mark.parametrize("tool", ["pip", "uv"])
def test_a_vanished_or_different_wheel_is_named_and_nothing_changes(world, box, tool):
    by_tool(box, "pip", "install tiny==1")
    world.run("install", "tiny==2", "other")
    options = (*UNDO, "--installer", tool, "--no-cache")
    world.publish(Package("tiny", "1", {"tiny/__init__.py": "a namesake"}))
    assert "holds other files" in world.refuses(*options).says("wheel.not-found")
    del world.published["tiny"]["tiny-1-py3-none-any.whl"]
    world.publish(Package("tiny", "2"))
    assert "the earlier tiny 1 can no longer be had" in world.refuses(*options).says("wheel.not-found")


def test_the_origin_is_remembered_without_its_secret(world, box, server):
    private = Package("private", "1")
    server.add_page("/own/private/", {private.filename: private.wheel})
    world.run("install", "private", "--extra-index-url", server.url.replace("//", "//me:hunter2@") + "/own")
    tiny = Package("tiny", "1")
    server.routes[f"/files/{tiny.filename}?token=hunter2"] = server.routes[f"/files/{tiny.filename}"] = tiny.wheel
    world.run("install", f"tiny @ {server.url}/files/{tiny.filename}?token=hunter2")
    world.run("fix", "--yes")
    box.text("fix", "--yes", "--", box.python, "-c", "import tiny", "--token", "hunter2")
    before = freeze(box)
    by_tool(box, "pip", "uninstall --yes private tiny")
    world.publish(Package("private", "1", {"private/__init__.py": "a namesake"}))
    world.run(*UNDO)
    assert (freeze(box), (box.site / "private/__init__.py").read_text()) == (before, "version = '1'\n")
    server.add_page("/hunter2/simple/other/", {"other-1-py3-none-any.whl": Package("other", "1").wheel})
    world.run(
        "install", "other", **dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), f"{server.url}/hunter2/simple")
    )
    assert "hunter2" not in history_file(box).read_text()


def test_offline_the_caches_serve(world, box, server):
    name = extension("flash_attn", "2.7.9", "2.5")
    server.routes[f"/files/{name.filename}"] = name.wheel
    world.run("install", "tiny==1", f"{server.url}/files/{name.filename}")
    before = freeze(box)
    by_tool(box, "uv", "uninstall tiny flash-attn")
    server.requests.clear()
    world.run(*UNDO, "--offline")
    assert (freeze(box), server.requests) == (before, [])


def test_a_state_that_did_not_import_is_allowed_and_said(world, box):
    broken, sound = (
        extension("flash_attn", "2.7.1", "2.4", code="raise ImportError('no')"),
        extension("flash_attn", "2.7.9", "2.5"),
    )
    by_tool(box, "pip", f"install --no-deps {box.save(broken.filename, broken.wheel)}")
    world.publish(sound)
    world.run("install", "flash-attn")
    assert box.real_import() == ""
    report = world.run(*UNDO)
    assert "history.failed-then" in report.codes("warning")
    assert box.real_import() == "ImportError: no"
    assert box.json("history", exit=0)["history"][-1]["imports_passed"] is False


def test_check_says_what_changed_and_fix_puts_back_only_that(world, box):
    user = Package("user", "1", {"user/__init__.py": "import hub"}, ["torch", "hub"])
    world.publish(user, Package("hub", "1"), Package("hub", "2"), Package("hub", "3", BREAKS))
    world.run("install", "user", "hub==1")
    by_tool(box, "pip", "install hub==3 tiny")
    said = world.run("check", "--all", "--run", exit=1).says("history.changed")
    assert "hub 1 -> 3, added tiny 3" in said
    assert "fa-doctor undo 2" in said
    report = world.run("fix", "--yes")
    assert steps(report) == [("replace", "hub", "1")]
    assert entries(box)[-1] == ("fa-doctor fix", [("hub", "3", "1")])


def test_an_environment_that_is_made_again_starts_afresh(world, box):
    world.run("install", "tiny")
    venv.create(box.prefix, symlinks=True)
    assert len(entries(box)) == 1
    venv.create(box.prefix, symlinks=True, clear=True)
    assert entries(box) == []


@pytest.mark.parametrize("fault", ["no folder", "damaged", "later format"])
def test_a_history_that_cannot_be_written_costs_a_note(world, box, fault):
    world.run("install", "tiny==1")
    path = history_file(box)
    if fault == "no folder":
        box.variables["XDG_STATE_HOME"] = str(box.save("a-file", ""))
    else:
        path.write_text(
            path.read_text()[:-9] if fault == "damaged" else path.read_text().replace("history 1", "history 2")
        )
        assert str(path) in world.refuses(*UNDO, exit=2)["error"]["message"]
    kept = path.read_text()
    report = world.run("install", "tiny==2")
    assert (report["installed"], report.codes("note").count("history.not-recorded")) == (["tiny==2"], 1)
    assert path.read_text() == kept


def test_an_undo_that_is_killed_is_recovered_and_can_be_run_again(world, box):
    pause, paused = box.folder / "pause", box.folder / "paused"
    code = f"import os, time\nwhile os.path.exists('{pause}'): open('{paused}', 'w').close(); time.sleep(0.01)"
    world.publish(Package("fatal", "1", {"fatal/__init__.py": code}), Package("fatal", "2"))
    world.run("install", "fatal==1")
    world.run("install", "fatal==2")
    pause.touch()
    process = box.start(*UNDO, *world.sources)
    wait_until(paused.exists)
    process.kill()
    pause.unlink()
    process.communicate()
    assert "cut short" in box.text(*UNDO, *world.sources).stdout
    assert (world.versions()["fatal"], len(entries(box))) == ("2", 2)
    world.run(*UNDO)
    assert world.versions()["fatal"] == "1"


def test_two_at_once_are_both_recorded(world, box):
    world.publish(Package("second", "1"))
    runs = [box.start("install", name, *world.sources) for name in ("tiny", "second")]
    for each in runs:
        finish(each, 0)
    assert sorted(entries(box)) == [
        ("fa-doctor install second", [("second", None, "1")]),
        ("fa-doctor install tiny", [("tiny", None, "3")]),
    ]


def test_condas_change_is_left_to_conda(world, box):
    box.json("check", "--run")
    box.add("numpy", "2", {"numpy/__init__.py": ""}, installer="conda")
    assert "conda list --revisions" in world.refuses(*UNDO).says("package.conda-owned")


def test_format_1_opens(world, box):
    box.json("check", "--run")
    sample = (ROOT / "tests/data/history-1").read_text()
    history_file(box).write_text(sample)
    stored = [json.loads(line)["command"] or None for line in sample.splitlines()[2:]]
    assert [command for command, _ in entries(box)][: len(stored)] == stored
    assert entries(box)[1][1] == [("tiny", "1", "2"), ("other", None, "1")]
