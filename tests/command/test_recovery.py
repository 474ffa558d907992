"""After a kill, only what the install provably made is undone."""

import itertools
import os
import shutil
import signal
import tarfile
import zipfile

import pytest
from binaries import distribution_files, flash_name, flash_wheel, wheel
from paused_installs import (
    PAUSE,
    PAUSE_IN_IMPORT,
    develop,
    kill_during_the_import,
    killing_library,
    prepare,
    start_paused,
    upgrade_of_app,
)
from sandbox import ROOT, finish, write_files


def recover(box):
    assert box.json("install", "--recover", exit=0)["changed"]
    assert not (box.site / ".fa-doctor-journal").exists()


def by_hand(box, installer, arguments):
    done = box.shell(f"{box.pip(installer)} install --no-index --find-links wheels {arguments}")
    assert done.returncode == 0, done.stderr


def files_of(box, *tops):
    files = {path: state for path, state in box.snapshot().items() if ".fa-doctor-journal" not in path}
    return {path: state for path, state in files.items() if any(top in path for top in tops)}


def test_recover_needs_neither_torch_nor_a_wheel(box, installer):
    install = prepare(box)
    before = box.snapshot()
    kill_during_the_import(box, install)
    half_done = box.snapshot()
    assert "Would clear up" in box.text("install", "--recover", "--dry-run").stdout
    assert box.snapshot() == half_done
    shutil.rmtree(box.folder / "wheels")
    (box.site / "torch").rename(box.folder / "torch")
    recover(box)
    (box.folder / "torch").rename(box.site / "torch")
    assert box.snapshot() == before
    assert box.json("install", "--recover", exit=0)["changed"] is False
    assert box.json("install", "--recover", "flash-attn", exit=2)["error"]["code"] == "usage"


def test_what_an_orphaned_pip_finished_is_undone(box):
    install = prepare(box)
    before = box.snapshot()
    process = start_paused(box, install, "pip")
    process.kill()
    box.save("paused.go", "")
    process.communicate()
    recover(box)
    assert box.snapshot() == before


@pytest.mark.parametrize("version", ["2.6.3", "2.7.0", "2.7.9"])
def test_a_repair_by_hand_stays(box, installer, version):
    """With another version, the one that was there before, or the very wheel that was being installed."""
    kill_during_the_import(box, prepare(box))
    if version != "2.7.9":
        box.save(f"wheels/{flash_name(version)}", flash_wheel(version))
    by_hand(box, installer, f"--force-reinstall --no-deps wheels/{flash_name(version)}")
    record = (box.site / f"flash_attn-{version}.dist-info/RECORD").read_text()
    repaired = files_of(box, *(row.split(",")[0] for row in record.split()))
    assert "except for flash-attn, which was installed since" in box.text("install", "--recover").stdout
    assert box.snapshot().items() >= repaired.items()
    assert not (box.site / "flash_attn/old").exists()
    assert (box.site / "flash_attn/cute/__init__.py").read_text() == f"owner = {2 if version == '2.7.9' else 4}"
    assert (box.site / "tiny.py").exists() == (version == "2.7.9")
    assert box.json("check", exit=0)["environment"]["packages"]["flash-attn"]["version"] == version


def test_an_edited_package_stays_whole(box, installer):
    kill_during_the_import(box, prepare(box))
    write_files(box.site, {"flash_attn/__init__.py": "mended = True"})
    edited = files_of(box, "flash_attn/__init__", "late.py", "tiny.py")
    recover(box)
    assert box.snapshot().items() >= edited.items()
    assert "/wheels/" in (box.site / "flash_attn-2.7.9.dist-info/direct_url.json").read_text()
    assert not (box.site / "flash_attn-2.7.0.dist-info").exists()


def test_what_a_later_package_needs_stays(box, installer):
    install = prepare(box)
    box.save("wheels/tiny-2-py3-none-any.whl", wheel("tiny", "2", {"tiny.py": "import tinier"}, ["tinier"]))
    box.save("wheels/tinier-1-py3-none-any.whl", wheel("tinier", "1", {"tinier.py": ""}))
    box.save(
        "wheels/model-1-py3-none-any.whl", wheel("model", "1", {"model.py": "import tiny"}, ["tiny", "flash-attn"])
    )
    kill_during_the_import(box, install)
    by_hand(box, installer, "model")
    recover(box)
    assert box.real_import("model") == ""
    assert "2.7.0" in (box.site / "flash_attn/__init__.py").read_text()
    assert (box.site / "tinier-1.dist-info/INSTALLER").read_text().strip() == installer
    assert not (box.site / "tinier-1.dist-info/direct_url.json").exists()


def test_a_later_package_that_needs_the_new_version_keeps_it(box):
    kill_during_the_import(box, prepare(box))
    box.add("model", "1", requires=["flash-attn>=2.7.9"])
    recover(box)
    assert "2.7.9" in (box.site / "flash_attn/__init__.py").read_text()
    assert box.real_import("flash_attn, tiny") == ""


def test_other_files_made_since_stay(box):
    kill_during_the_import(box, prepare(box))
    made = {"flash_attn/new/mine.py": "1", "__pycache__/other.cpython-311.pyc": "2", "flash_attn/cute/__init__.py": "3"}
    write_files(box.site, made)
    recover(box)
    assert {name: (box.site / name).read_text() for name in made} == made
    assert "2.7.0" in (box.site / "flash_attn/__init__.py").read_text()


def test_an_edit_of_a_staged_package_is_seen_from_its_record(box):
    kill_during_the_import(box, prepare(box))
    write_files(box.site, {"tiny.py": "mine = 1"})
    assert "tiny, whose files were changed since" in box.text("install", "--recover").stdout
    assert (box.site / "tiny.py").read_text() == "mine = 1"


@pytest.mark.parametrize("killed_after", [".fa-doctor-journal/plan", "app/a.py"])
def test_a_file_made_where_a_staged_one_was_still_to_come_stays(box, killed_after):
    install = upgrade_of_app(box, {"app/a.py": "ours = 1", "app/b.py": "ours = 1"})
    killer = killing_library(box)
    for step in itertools.count(1):
        assert box.text(*install, LD_PRELOAD=str(killer), KILL_AT_STEP=str(step)).returncode == -signal.SIGKILL
        if (box.site / killed_after).exists():
            break
        box.text("install", "--recover")
    write_files(box.site, {"app/b.py": "mine = 1"})
    recover(box)
    assert {path.name: path.read_text() for path in box.site.glob("app*/*")} == {"b.py": "mine = 1"}


def test_a_wheel_with_a_stale_record_is_not_taken_for_an_edited_one(box):
    write_files(box.site, {"pausing.py": PAUSE})
    box.variables["PAUSED"] = str(box.folder / "paused")
    box.add("app", "1", {"app/__init__.py": ""})
    install = upgrade_of_app(box, {})
    with zipfile.ZipFile(box.folder / "wheels/app-2-py3-none-any.whl", "w") as patched:
        files = distribution_files("app", "2", {"app/__init__.py": "unpatched = 1"})
        for path, contents in {**files, "app/__init__.py": PAUSE_IN_IMPORT}.items():
            patched.writestr(path, contents)
    before = box.snapshot()
    kill_during_the_import(box, install)
    recover(box)
    assert box.snapshot() == before


@pytest.mark.parametrize("since", ["another checkout", "another version"])
def test_the_path_file_ends_with_a_line_for_each_egg_link(box, since):
    checkouts = {name: develop(box, name) for name in ("other", "app")}
    write_files(box.site, {"pausing.py": PAUSE})
    box.variables["PAUSED"] = str(box.folder / "paused")
    pause = f"if 'site-packages' in __file__: exec({PAUSE_IN_IMPORT!r})"
    kill_during_the_import(box, upgrade_of_app(box, {"app/__init__.py": pause}))
    if since == "another checkout":
        checkouts["third"] = develop(box, "third")
    else:
        box.save("wheels/app-3-py3-none-any.whl", wheel("app", "3", {"app/__init__.py": ""}))
        by_hand(box, "uv", "app==3")
        del checkouts["app"]
    recover(box)
    assert {path.stem for path in box.site.glob("*.egg-link")} == set(checkouts)
    assert sorted((box.site / "easy-install.pth").read_text().split()) == sorted(map(str, checkouts.values()))


@pytest.mark.parametrize("old_version", ["2.7.0", "2.7.9"])
def test_a_kill_at_every_step_of_a_good_install(box, old_version):
    """Each ends as the environment was or as a whole install leaves it, with no folder left empty."""
    box.add_uv()
    box.add_flash(old_version)
    box.add("flash_attn", old_version, {"flash_attn/__init__.py": "", "flash_attn/old/deep/gone.py": ""})
    next(box.site.glob("flash_attn_2_cuda*")).unlink()
    folder = write_files(box.folder / "wheels", {"tiny-1-py3-none-any.whl": wheel("tiny", "1", {"tiny/a.py": ""})})
    path = box.save(flash_name(), flash_wheel(requires=["tiny"]))
    install = ("install", path, "--find-links", folder, "--installer", "uv")
    killer = killing_library(box)
    shutil.copytree(box.prefix, box.folder / "start", symlinks=True)

    def contents():
        # uv_cache.json, and so RECORD, holds a time.
        states = {name: state[2] if isinstance(state, tuple) else state for name, state in box.snapshot().items()}
        return {name: None if name.endswith(("uv_cache.json", "RECORD")) else each for name, each in states.items()}

    ends = {"before": contents()}
    box.json(*install, exit=0)
    ends["after"] = contents()
    seen = []
    for step in itertools.count(1):
        shutil.rmtree(box.prefix)
        shutil.copytree(box.folder / "start", box.prefix, symlinks=True)
        if box.text(*install, LD_PRELOAD=str(killer), KILL_AT_STEP=str(step)).returncode != -signal.SIGKILL:
            break
        assert box.text("install", "--recover").returncode == 0
        seen.append("before" if contents() == ends["before"] else "after")
        assert contents() == ends[seen[-1]], step
    assert min(seen.count("before"), seen.count("after")) > 5


@pytest.mark.parametrize("ending", ["import fails", "interrupted"])
def test_a_rollback_that_fails_says_so(box, ending):
    install = prepare(box, "import pausing; pausing.pause(); raise ValueError")
    before = box.snapshot()
    process = start_paused(box, install, "import")
    (box.site / "flash_attn/__init__.py").unlink()
    obstacle = write_files(box.site / "flash_attn/__init__.py", {"in the way": ""})
    process.send_signal(signal.SIGINT) if ending == "interrupted" else box.save("paused.go", "")
    report = finish(process, 3)
    assert (report["error"]["code"], report["changed"]) == ("journal", True)
    assert "holds 1 old file" in report["error"]["message"]
    assert "as it was" not in str(report) + report.stderr
    shutil.rmtree(obstacle)
    assert box.shell(report["error"]["message"].partition("then run: ")[2]).returncode == 0
    assert box.snapshot() == before


def test_a_journal_that_is_cut_off_is_left_alone(box):
    kill_during_the_import(box, prepare(box))
    plan = box.site / ".fa-doctor-journal/plan"
    os.truncate(plan, plan.stat().st_size // 2)
    before = box.snapshot()
    assert "damaged" in box.json("install", "--recover", exit=3)["error"]["message"]
    assert box.snapshot() == before


def unpack_sample(box, archive="journal-1", case=""):
    """Unpacks before/ and killed/: site-packages around an upgrade to 2.7.9 in which a released version was killed."""
    with tarfile.open(ROOT / f"tests/data/{archive}.tar.gz") as sample:
        sample.extractall(box.folder)
    shutil.copytree(box.folder / case / "killed", box.site, symlinks=True, dirs_exist_ok=True)


def tree(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_journal_of_the_first_format(bare):
    unpack_sample(bare)
    assert (bare.site / ".fa-doctor-journal/plan").read_bytes().startswith(b"fa-doctor-journal 1\0")
    recover(bare)
    assert tree(bare.site) == tree(bare.folder / "before")


def test_a_journal_of_the_first_format_spares_what_was_there_before(bare):
    unpack_sample(bare)
    kept = {"flash_attn/new/__pycache__/late.cpython-39.pyc": "old", "tiny-0.egg-info/PKG-INFO": "Name: tiny"}
    write_files(bare.site, kept)
    with open(bare.site / ".fa-doctor-journal/plan", "a") as plan:
        plan.write(f"kept\0/tmp/journal-sample/env/lib/python3.11/site-packages/{next(iter(kept))}\0")
    recover(bare)
    assert tree(bare.site) == tree(write_files(bare.folder / "before", kept))


@pytest.mark.parametrize("case", ["pip-writing", "pip-finished", "moving-aside", "moving-in", "moved-in"])
def test_a_journal_of_the_second_format(bare, case):
    """In the first two, pip wrote into the environment itself. In the others, the files came from a stage."""
    unpack_sample(bare, "journal-2", case)
    assert (bare.site / ".fa-doctor-journal/plan").read_bytes().startswith(b"fa-doctor-journal 2\0")
    recover(bare)
    assert tree(bare.site) == tree(bare.folder / case / "before")


def test_a_committed_journal_of_the_second_format(bare):
    unpack_sample(bare, "journal-2", "committed")
    recover(bare)
    assert tree(bare.site) == tree(bare.folder / "committed/after")


def test_a_repair_after_a_journal_of_the_first_format(bare):
    unpack_sample(bare)
    bare.add_pip()
    bare.save(f"wheels/{flash_name()}", flash_wheel(code="by_hand = True", requires=["tiny"]))
    by_hand(bare, "pip", f"--force-reinstall --no-deps wheels/{flash_name()}")
    recover(bare)
    assert "by_hand" in (bare.site / "flash_attn/__init__.py").read_text()
    assert sorted(path.name for path in bare.site.glob("[ft]*-info")) == [
        "flash_attn-2.7.9.dist-info",
        "tiny-1.dist-info",
    ]
