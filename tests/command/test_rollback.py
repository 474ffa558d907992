"""Whatever goes wrong, the environment ends as it was, file for file."""

import itertools
import os
import re
import shutil
import signal

import pytest
from binaries import library, wheel
from paused_installs import (
    develop,
    kill_during_the_import,
    killing_library,
    prepare,
    prepare_new_layout,
    start_paused,
    upgrade_of_app,
)
from sandbox import finish


def test_a_failed_import(box, installer):
    install = prepare(box, "raise ImportError('libcudnn.so.99: cannot open shared object file: No such file')")
    before = box.snapshot()
    report = box.json(*install, exit=1)
    assert (report.codes(), report["changed"]) == (["lib.missing"], False)
    assert box.snapshot() == before


def test_a_failed_installer(box, installer):
    install = prepare(box, more={"flash_attn/new/late.py/under_a_file.py": ""})
    before = box.snapshot()
    assert box.json(*install, exit=3)["error"]["code"] == "installer"
    assert box.snapshot() == before


def test_a_dependency_that_cannot_be_had(box, installer):
    install = prepare(box)
    (box.folder / "wheels/tiny-1-py3-none-any.whl").unlink()
    before = box.snapshot()
    assert "tiny" in box.json(*install, "--reinstall", exit=3)["error"]["message"]
    assert box.snapshot() == before


@pytest.mark.parametrize("stage", ["pip", "import"])
@pytest.mark.parametrize(("sent", "exit_code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGHUP, 143)])
def test_signals(box, stage, sent, exit_code):
    install = prepare(box)
    before = box.snapshot()
    process = start_paused(box, install, stage)
    assert box.snapshot() != before
    process.send_signal(sent)
    finish(process, exit_code)
    assert box.snapshot() == before


@pytest.mark.parametrize("fills_midway", [False, True])
def test_a_full_disk(box, mount, fills_midway):
    install = prepare(box, more={"flash_attn/weights.bin": bytes(3_000_000)})
    shutil.copytree(box.prefix, box.folder / "copy", symlinks=True)
    mount("-t", "tmpfs", "-o", f"size={8 if fills_midway else 2}m", "tmpfs", box.prefix)
    shutil.copytree(box.folder / "copy", box.prefix, symlinks=True, dirs_exist_ok=True)
    before = box.snapshot()
    if fills_midway:
        process = start_paused(box, install, "pip")
        box.shell("cat /dev/zero > env/filler")
        box.save("paused.go", "")
        assert "No space left" in finish(process, 3)["error"]["message"]
        (box.prefix / "filler").unlink()
    else:
        assert "not enough space" in box.json(*install, exit=3)["error"]["message"]
    assert box.snapshot() == before


def test_a_kill_at_every_step(box):
    """The import fails, so the steps of undoing are killed too."""
    box.add_uv()
    kill_at_every_step(box, (*prepare(box, "raise ValueError"), "--installer", "uv"))


def kill_at_every_step(box, install):
    killer = killing_library(box)
    before = box.snapshot()
    half_done = 0
    for step in itertools.count(1):
        done = box.text(*install, LD_PRELOAD=str(killer), KILL_AT_STEP=str(step))
        if done.returncode != -signal.SIGKILL:
            break
        if box.snapshot() != before:
            half_done += 1
            assert "[install.unfinished]" in box.text("check").stdout
            assert box.text("install", "--recover").returncode == 0
        assert box.snapshot() == before, step
    assert (done.returncode, half_done > 20, box.snapshot()) == (1, True, before)


def test_files_and_folders_change_places(box):
    install = prepare_new_layout(box)
    (box.site / "app").chmod(0o750)
    box.json(*install, exit=0)
    assert sorted(path.name for path in (box.site / "app").rglob("*")) == ["__init__.py", "data", "main.py", "tool"]
    assert (box.site / "app").stat().st_mode & 0o777 == 0o750


def test_a_kill_at_every_step_while_files_and_folders_change_places(box):
    kill_at_every_step(box, prepare_new_layout(box, "raise ValueError"))


def test_replacing_develop_installs_removes_their_links(box):
    develop(box, "app")
    other = develop(box, "other")
    develop(box, "my_lib", line="../../../src/my_lib")
    checkouts = {path: state for path, state in box.snapshot().items() if path.startswith("src/")}
    box.save("wheels/my_lib-2-py3-none-any.whl", wheel("my_lib", "2", {"my_lib.py": ""}))
    box.json(*upgrade_of_app(box, {"app.py": ""}), "my-lib==2", exit=0)
    assert [path.name for path in box.site.glob("*.egg-link")] == ["other.egg-link"]
    assert (box.site / "easy-install.pth").read_text() == f"{other}\n"
    assert {path: state for path, state in box.snapshot().items() if path.startswith("src/")} == checkouts


def test_a_kill_at_every_step_of_replacing_a_develop_install(box):
    develop(box, "app")
    develop(box, "other")
    kill_at_every_step(box, upgrade_of_app(box, {"app/__init__.py": "raise ValueError"}))


SYNC_WATCHER = """
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((constructor)) static void start(void) { unsetenv("LD_PRELOAD"); }
int syncfs(int descriptor) {
    int is_open = faccessat(descriptor, "plan", F_OK, 0) == 0 && faccessat(descriptor, "0", F_OK, 0) == 0;
    fputs(is_open ? "<sync before the commit>" : "<other sync>", stderr);
    errno = EIO;
    return getenv("SYNC_FAILS") ? -1 : 0;
}
"""


def test_one_sync_comes_before_old_files_are_deleted(box):
    install = upgrade_of_app(box, {"app.py": "version = 2"})
    watcher = str(box.save("watcher.so", library(code=SYNC_WATCHER)))
    assert "sync" not in box.json(*install, exit=0, LD_PRELOAD=watcher).stderr.replace(str(box.folder), "")
    shutil.rmtree(box.site / "app-2.dist-info")
    box.add("app", "1", {"app.py": "version = 1"})
    before = box.snapshot()
    assert box.json(*install, exit=3, LD_PRELOAD=watcher, SYNC_FAILS="1")["error"]["code"] == "disk"
    assert box.snapshot() == before
    assert re.findall("<.*?>", box.json(*install, exit=0, LD_PRELOAD=watcher).stderr) == ["<sync before the commit>"]


def test_a_second_install_waits_for_an_orphaned_pip(box):
    install = prepare(box)
    first = start_paused(box, install, "pip")
    first.kill()
    first.wait()
    second = box.start(*install)
    assert second.stderr.readline().startswith("Waiting for another install")
    box.save("paused.go", "")
    assert finish(second, 0)["changed"]
    first.communicate()
    assert box.real_import() == ""
    assert box.json("check", exit=0)["environment"]["packages"]["flash-attn"]["version"] == "2.7.9"


def test_recovery_follows_a_moved_environment_and_spares_a_newer_dependency(box):
    kill_during_the_import(box, prepare(box))
    shutil.rmtree(box.site / "tiny-1.dist-info")
    box.add("tiny", "2", {"tiny.py": "newer = True"})
    site = box.prefix.rename(box.folder / "moved") / box.site.relative_to(box.prefix)
    assert box.json("install", "--no-publishers", "--python", "moved", exit=0)["changed"]
    assert "2.7.0" in (site / "flash_attn/__init__.py").read_text()
    assert (site / "tiny.py").read_text() == "newer = True"


def test_recovery_spares_what_the_user_installed_since(box):
    kill_during_the_import(box, prepare(box))
    os.rename(box.site / "flash_attn-2.7.9.dist-info", box.folder / "uninstalled")
    box.add_flash("2.6.3")
    box.json("install", "--no-publishers", exit=0)
    assert "2.6.3" in (box.site / "flash_attn/__init__.py").read_text()
    assert box.json("check", exit=0).codes() == []
