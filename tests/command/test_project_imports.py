"""A project's own imports judge its install, and where they fail, other versions of what it adds are tried."""

import pytest
import stacks
from projects import build_tools, checkout
from stacks import Package, extension, steps


def package(name, version, day, code="", requires=()):
    return Package(name, version, {f"{name}/__init__.py": code + "\n"}, requires, day=day)


def hub(major):
    """A release a year. `fetch` is there from 2 to 4."""
    return package("hub", f"{major}.0", f"202{major}-01-01", "fetch = 1" if 2 <= major <= 4 else "")


def dated_torch(version, day, code=""):
    torch = stacks.torch(version)
    return Package("torch", version, {**torch.files, "torch/nn.py": code}, torch.requires, day=day)


@pytest.fixture(autouse=True)
def published(world, box):
    box.add_uv()
    world.publish(*map(hub, range(1, 7)), package("trainer", "1.0", "2022-06-01", "from hub import fetch", ["hub"]))


def repo(box, requirements, code="", day=None):
    checkout(box.folder / "repo", {"requirements.txt": requirements, "train.py": code + "\nraise SystemExit"}, day)
    return "./repo"


def failures(report):
    return [each["package"] for each in report["imports"] if each["outcome"] != "passed"]


def test_todays_releases_stay_where_they_work(world, box):
    report = world.run("install", repo(box, "hub", "import hub", "2023-06-01"))
    assert (report["installed"], report.codes("note")) == (["hub==6.0"], [])


def test_the_releases_of_the_projects_day_are_taken(world, box, installer):
    arguments = ("install", repo(box, "trainer", day="2023-06-01"), "--installer", installer)
    assert ("install", "hub", "6.0") in steps(world.refuses(*arguments, "--dry-run", exit=0))
    report = world.run(*arguments)
    assert (set(report["installed"]), failures(report)) == ({"trainer==1.0", "hub==3.0"}, [])
    assert "2023-06-01" in report.says("project.dated")
    assert "cannot import name 'fetch'" in report.says("project.dated")


def test_the_day_gives_way_to_a_range(world, box, installer):
    world.publish(package("late", "1.0", "2020-01-01"), package("late", "2.0", "2026-01-01"))
    report = world.run("install", repo(box, "trainer\nlate>=2", day="2023-06-01"), "--installer", installer)
    assert set(report["installed"]) == {"trainer==1.0", "hub==3.0", "late==2.0"}


@pytest.mark.parametrize("command", ["plan", "install"])
def test_a_name_that_the_sources_lack_decides_before_anything_is_fetched(world, box, server, command):
    report = world.run(command, repo(box, "hub", "from hub import fetch", "2023-06-01"))
    assert steps(report) == [("install", "hub", "3.0")]
    assert "Undoing" not in report.stderr
    assert "hub.fetch, which hub 6.0 does not have" in report.says("project.dated")


def test_without_a_date_each_failure_is_searched(world, box):
    world.publish(package("codec", "1.0", "2021-01-01", "load = 1"), package("codec", "2.0", "2025-01-01"))
    report = world.run("install", repo(box, "trainer\ncodec", "from codec import load"))
    assert (set(report["installed"]), failures(report)) == ({"trainer==1.0", "hub==4.0", "codec==1.0"}, [])
    assert {step["why"] for step in report["plan"]["steps"]} >= {"the last release with codec.load"}
    assert not (box.site / "hub-4.0.dist-info/REQUESTED").exists()


@pytest.mark.parametrize("case", ["pinned", "installed"])
def test_what_must_stay_stays_and_the_install_is_kept(world, box, case):
    if case == "installed":
        world.have(hub(6))
    folder = repo(box, "trainer\n" + "hub>=5" * (case == "pinned"), day="2023-06-01")
    done = box.text("install", folder, *world.sources)
    assert (done.returncode, world.versions()["hub"], world.versions()["trainer"]) == (0, "6.0", "1.0")
    assert "trainer does not import" in " ".join(done.stdout.split())
    assert "fa-doctor fix repo/ --yes" in done.stdout


def test_a_second_run_still_tries_the_imports(world, box):
    world.have(hub(6))
    report = world.run("install", repo(box, "hub", "from hub import fetch"))
    assert (report["changed"], failures(report)) == (False, ["hub"])
    box.add_doctor()
    assert box.shell(report.finding("package.pin")["fix"]["commands"][0]).returncode == 0
    assert world.versions()["hub"] == "4.0"


def test_the_torch_of_the_day_is_the_last_resort(world, box):
    world.publish(dated_torch("2.5.1", "2024-10-29", "old = 1"), dated_torch("2.6.0", "2025-01-29"))
    report = world.run("install", repo(box, "torch<2.7", "from torch.nn import old", "2024-12-01"))
    assert (world.versions()["torch"], failures(report)) == ("2.5.1", [])


@pytest.mark.parametrize("way", ["option", "variable", "timestamp"])
def test_exclude_newer_binds_torch_too(world, box, way):
    needs = [stacks.nccl("2.21.5"), Package("sympy", "1.13")]
    for each in needs:
        each.day = "2020-01-01"
    world.publish(dated_torch("2.5.1", "2024-10-29"), dated_torch("2.6.0", "2025-01-29"), *needs)
    world.publish(extension("flash_attn", "2.7.9", "2.5"), extension("flash_attn", "2.7.9", "2.6"))
    limit = "2024-12-31" if way != "timestamp" else "2025-01-01T12:30:00+01:00"
    options, variables = ((), {"UV_EXCLUDE_NEWER": limit}) if way == "variable" else (("--exclude-newer", limit), {})
    report = world.run("install", "flash-attn", "hub", *options, **variables)
    assert {"torch==2.5.1", "hub==4.0", "flash-attn==2.7.9"} <= set(report["installed"])


def test_an_index_without_upload_times_is_said_to_be_so(world):
    world.publish(*build_tools())
    message = world.refuses("install", "psutil", "--exclude-newer", "2024-01-01", exit=2)["error"]["message"]
    assert "tells no upload times" in message


def test_a_release_of_the_day_that_cannot_be_built_gives_way(world, box, server):
    world.publish(*build_tools())
    checkout(box.folder / "future-0.1", {"setup.py": "raise SystemExit('no')"})
    box.shell("tar czf future-0.1.tar.gz future-0.1")
    wheel = package("future", "1.0", "2026-01-01")
    files = {"future-0.1.tar.gz": (box.folder / "future-0.1.tar.gz").read_bytes(), wheel.filename: wheel.wheel}
    server.add_page("/simple/future/", files, days={"future-0.1.tar.gz": "2020-01-01", wheel.filename: wheel.day})
    report = world.run("install", repo(box, "trainer\nfuture", day="2023-06-01"))
    assert set(report["installed"]) == {"trainer==1.0", "hub==3.0", "future==1.0"}
