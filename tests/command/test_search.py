"""`fix` finds the versions that mend a failed import. Real uv installs them, and the real import is the judge."""

import shlex

import pytest
from binaries import SUFFIX, library
from projects import build_tools
from sandbox import write_files
from skew import FIX, fix, hub, package, python, trainer, unchanged
from stacks import Package, steps


@pytest.fixture(autouse=True)
def stack(world, box):
    box.use_uv()
    world.have_torch()
    world.publish(*map(hub, range(1, 21)))


@pytest.mark.parametrize(("installed", "cure"), [(20, "1.6"), (1, "1.3")])
def test_the_nearest_release_with_the_name_is_taken(world, box, installed, cure):
    world.have(hub(installed), trainer())
    checked = world.run("check", "--all", "--run", exit=1)
    finding = checked.finding("package.pin")
    assert finding["summary"] == f"trainer 1.0 uses hub.fetch, which hub 1.{installed} does not have"
    assert finding["fix"]["automatic"]
    assert {each["package"]: each["outcome"] for each in checked["imports"]} == {"torch": "passed", "trainer": "failed"}

    planned = unchanged(world, "--dry-run", exit=0)
    box.add_doctor()
    assert box.shell(finding["fix"]["commands"][0]).returncode == 0
    assert (steps(planned), world.versions()["hub"], box.real_import("trainer")) == (
        [("replace", "hub", cure)],
        cure,
        "",
    )
    assert "release with hub.fetch" in planned["plan"]["steps"][0]["why"]


def test_a_wheel_is_read_in_ranges_and_few_are_read(world, server):
    world.have(hub(20), trainer())
    unchanged(world, "--dry-run", exit=0)
    wheels = [(path, headers["Range"]) for path, headers in server.requests if path.endswith(".whl")]
    assert all(wanted for _, wanted in wheels)
    assert len(dict(wheels)) <= 10


def test_a_pin_is_kept_by_moving_the_caller(world, box):
    world.publish(trainer(), trainer("2.0", "import hub"), trainer("3.0", "import hub"))
    world.have(hub(20), trainer(), package("server", "1", requires=["torch", "hub>=1.10"]))
    assert (fix(world)["installed"], box.real_import("trainer")) == (["trainer==2.0"], "")


def test_a_package_whose_pin_is_in_the_way_moves_last(world, box):
    world.publish(package("server", "0.9", requires=["torch", "hub"]))
    world.have(hub(20), trainer(), package("server", "1", requires=["torch", "hub>=1.10"]))
    assert (sorted(fix(world)["installed"]), world.is_consistent()) == (["hub==1.6", "server==0.9"], True)


def test_a_release_that_lacks_the_name_is_not_tried_first(world, box):
    world.publish(*(hub(minor, f"{2000 + minor}-01-01") for minor in range(1, 21)))
    world.publish(trainer(day="2004-06-01"), package("server", "0.9", requires=["torch", "hub"]))
    world.have(hub(20), trainer(), package("server", "1", requires=["torch", "hub>=1.10"]))
    report = fix(world)
    assert (sorted(report["installed"]), report.stderr.count("Trying ")) == (["hub==1.6", "server==0.9"], 1)


def test_a_preview_says_that_it_is_a_first_attempt(world, box):
    world.have(hub(20), trainer())
    assert "other versions are tried" in box.text("fix", "--dry-run", *world.sources).stdout
    assert "other versions are tried" in box.text("fix", *world.sources).stderr
    assert "other versions are tried" in box.text("install", "hub==1.5", "--dry-run", *world.sources).stdout


def test_a_long_step_counts_its_seconds_only_on_a_terminal(world, box):
    world.have(package("slow", "1", "import time; time.sleep(3.2)"))
    assert "\r  3 s" in box.on_terminal("check", "--run", "slow")
    assert " 3 s" not in box.text("check", "--run", "slow").stderr


def test_a_pin_on_what_the_cure_brings_gives_way_too(world):
    newer = trainer("2.0", "from torch import compile_all")
    world.publish(newer, trainer("1.0", "", ["torch", "hub<1.7"]), package("server", "0.9", requires=["hub"]))
    world.have(hub(20), newer, package("server", "1", requires=["hub>=1.10"]))
    assert (sorted(fix(world)["installed"]), world.is_consistent()) == (
        ["hub==1.6", "server==0.9", "trainer==1.0"],
        True,
    )


def test_torch_stays_and_its_caller_moves(world):
    newer = "from torch import compile_all"
    world.publish(trainer("1.0", ""), trainer("2.0", ""), trainer("3.0", newer), trainer("4.0", newer))
    world.have(hub(5), trainer("4.0", newer))
    report = fix(world)
    assert (report["installed"], report["plan"]["torch"]["changes"]) == (["trainer==2.0"], False)


def test_dates_serve_where_no_name_is_missing(world):
    def codec(major, day):
        return package("codec", f"{major}.0", f"def load():\n    assert {major} < 3, 'the format changed'", (), day)

    user = trainer("1.0", "import codec; codec.load()", ["torch", "codec"], "2024-06-01")
    world.publish(user, codec(1, "2023-01-01"), codec(2, "2024-01-01"), codec(3, "2025-01-01"), codec(4, "2026-01-01"))
    world.have(user, codec(4, ""))
    (step,) = fix(world)["plan"]["steps"]
    assert (step["to"], step["why"]) == ("2.0", "the newest when trainer 1.0 came out")


def test_a_fault_behind_a_fault_is_mended_in_the_same_change(world, box):
    world.publish(package("codec", "1.0", "load = 1", ()), package("codec", "2.0", "", ()))
    world.have(hub(20), package("codec", "2.0", "", ()))
    world.have(trainer(code="from hub import fetch\nfrom codec import load", requires=["torch", "hub", "codec"]))
    assert (sorted(fix(world)["installed"]), box.real_import("trainer")) == (["codec==1.0", "hub==1.6"], "")


def test_half_a_cure_is_not_kept(world):
    world.have(hub(20), trainer(code="from hub import fetch\nraise ValueError('hopeless')"))
    assert "tried in vain: hub 1.6" in unchanged(world).says("package.pin")


def test_a_cure_that_breaks_another_package_is_not_kept(world):
    world.have(hub(20), trainer(), package("server", "1", "import hub; assert not hasattr(hub, 'fetch')"))
    assert unchanged(world).codes() == ["package.pin"]


def test_what_cannot_be_mended_does_not_block_the_rest_and_is_not_called_done(world, box):
    world.have(hub(20), trainer(), package("hopeless", "1", "import hub; raise ValueError('no')", ["torch", "hub"]))
    done = box.text(*FIX, *world.sources)
    assert (done.returncode, world.versions()["hub"], "Done" in done.stdout) == (1, "1.6", False)
    assert "1 package changed. trainer, torch and hub import. hopeless does not import." in done.stdout


def test_an_unmet_pin_that_stops_an_import_is_an_error(world, box):
    numpy = Package("numpy", "1.26")
    world.have(numpy, hub(1), trainer(requires=["numpy", "hub>=1.3,<1.5"]))
    assert "trainer 1.0 needs hub" in world.run("check", "--all", "--run", exit=1).finding("package.pin")["summary"]
    assert fix(world)["installed"] == ["hub==1.4"]


@pytest.mark.parametrize("is_named", [True, False])
def test_an_undeclared_dependency_is_added_only_if_something_names_it(world, is_named):
    world.publish(package("colours", "1.0", requires=()))
    world.have(trainer(code="import colours", requires=["torch", *["colours; extra == 'pretty'"] * is_named]))
    if is_named:
        assert fix(world)["installed"] == ["colours==1.0"]
    else:
        assert "trainer 1.0 imports colours, which no installed" in unchanged(world).says("package.not-installed")


def test_a_dependency_that_an_older_release_brought_is_added(world):
    old, new = package("cli", "1.0", "", ["colours"], "2023-01-01"), package("cli", "2.0", "", (), "2025-01-01")
    user = trainer("1.0", "import colours", ["torch", "cli"], "2024-01-01")
    world.publish(package("colours", "1.0", requires=()), old, new, user)
    world.have(new, user)
    (step,) = fix(world)["plan"]["steps"]
    assert (step["package"], step["why"]) == ("colours", "trainer 1.0 imports colours, and cli 1.0 names it")


def test_the_users_own_project_is_not_replaced(world, box):
    world.have(hub(20), trainer())
    (box.site / "hub-1.20.dist-info/direct_url.json").write_text('{"url": "file:///src/hub", "dir_info": {}}')
    assert unchanged(world).codes() == ["package.pin"]


def test_one_question_covers_the_search(world, box):
    world.publish(package("codec", "1.0", "load = 1", ()))
    world.have(hub(20), package("codec", "2.0", "", ()))
    world.have(trainer(code="from hub import fetch\nfrom codec import load", requires=["torch", "hub", "codec"]))
    shown = box.on_terminal("fix", *world.sources, typed=b"y\n")
    assert (shown.count("[y/N]"), "other versions are tried" in shown, box.real_import("trainer")) == (1, True, "")


@pytest.mark.parametrize(
    "error",
    [
        "AssertionError('hub is not installed')",
        "ModuleNotFoundError('Requirement not met. Try `pip install -U hub[all]`')",
    ],
)
def test_an_optional_package_that_the_error_asks_for_is_added_only_if_an_extra_names_it(world, box, error):
    code = f"import importlib.util\ndef log():\n    if not importlib.util.find_spec('hub'):\n        raise {error}"
    world.have(trainer(code=code, requires=["torch"]))
    unchanged(world, *python(box, "import trainer; trainer.log()"))
    world.have(trainer(code=code, requires=["torch", "hub<1.9; extra == 'logs'"]))
    assert fix(world, *python(box, "import trainer; trainer.log()"))["installed"] == ["hub==1.8"]


def test_a_name_that_a_module_refuses_in_its_own_words_is_found(world, box):
    code = "GONE = ['fetch']\ndef __getattr__(name):\n    raise AttributeError(f'{name!r} is now `get`')"
    renamed = [package("hub", f"1.{minor}", code, ()) for minor in (21, 22)]
    world.publish(*renamed)
    world.have(renamed[-1])
    assert fix(world, *python(box, "import hub; hub.fetch"))["installed"] == ["hub==1.6"]


def codec(minor, code):
    return package("codec", f"1.{minor}", code, (), f"202{minor}-01-01")


def test_a_refused_value_is_looked_for_in_newer_releases(world, box):
    code = "def save(kind):\n    if kind not in {}:\n        raise ValueError(f'Unknown format: {{kind!r}}.')"
    releases = [codec(minor, code.format(["wav", "mp3"][: 1 + (minor >= 3)])) for minor in range(1, 6)]
    world.publish(*releases)
    world.have(releases[0])
    typo = unchanged(world, *python(box, "import codec; codec.save('mp9')"))
    assert (typo.codes(), "Trying" in typo.stderr) == (["command.failed"], False)
    assert fix(world, *python(box, "import codec; codec.save('mp3')"))["installed"] == ["codec==1.3"]


def test_a_value_that_another_file_listed_is_looked_for_in_older_releases(world, box):
    checks = """
class Refused(ValueError):
    pass
class BadOption(Refused):
    pass
def check(value, known):
    if value not in known:
        raise BadOption(f"The loss of a model is one among {known}. Got {value!r} instead.")
"""
    code = "from codec.checks import check\ndef fit(loss):\n    check(loss, {})"
    releases = [
        package("codec", f"1.{n}", code.format(["l1", "l2", "log"][: 2 + (n < 3)]), (), **{"codec/checks.py": checks})
        for n in range(6)
    ]
    world.publish(*releases)
    world.have(releases[-1])
    assert "Trying" not in unchanged(world, *python(box, "import codec; codec.fit('lgo')")).stderr
    assert fix(world, *python(box, "import codec; codec.fit('log')"))["installed"] == ["codec==1.2"]


@pytest.mark.parametrize(("base", "exit"), [("KeyError", 0), ("OSError", 1)])
def test_a_packages_own_exception_counts_as_its_base(world, box, base, exit):
    code = f"class OptionError({base}):\n    pass\ndef option():\n    raise OptionError()"
    new, old = package("codec", "2.0", code, (), "2025-06-01"), codec(3, "def option():\n    pass")
    user = trainer("1.0", "import codec\ndef run():\n    codec.option()", ["codec"], "2024-06-01")
    world.publish(user, new, old)
    world.have(user, new)
    fix(world, *python(box, "import trainer; trainer.run()"), exit=exit)
    assert world.versions()["codec"] == ("2.0" if exit else "1.3")


def test_an_old_caller_moves_where_the_package_that_it_uses_has_no_older_release(world, box):
    new = package("codec", "2.0", "def option():\n    raise KeyError()", (), "2025-06-01")
    user = trainer("1.0", "import codec\ndef run():\n    codec.option()", ["codec"], "2024-06-01")
    world.publish(user, new, trainer("2.0", "def run():\n    pass", ["codec"], "2025-05-01"))
    world.have(user, new)
    assert fix(world, *python(box, "import trainer; trainer.run()"))["installed"] == ["trainer==2.0"]


@pytest.mark.parametrize(
    "newer",
    [
        "class File:\n    def load(self):\n        raise AttributeError('load() has been removed')",
        "class File:\n    'Use read in place of load.'",
    ],
)
def test_a_removed_method_that_the_source_still_mentions_is_found(world, box, newer):
    older = "class File:\n    def load(self):\n        pass"
    releases = [codec(minor, older if minor <= 2 else newer) for minor in range(1, 6)]
    world.publish(*releases)
    world.have(releases[-1])
    assert fix(world, *python(box, "import codec; codec.File().load()"))["installed"] == ["codec==1.2"]


def test_a_name_that_no_source_shows_is_looked_for_by_date(world, box):
    code = "globals()['lo' + '{}'] = 1"
    releases = [package("codec", f"1.{n}", code.format("ad" if n < 3 else "st"), (), f"202{n}-01-01") for n in range(5)]
    world.publish(*releases)
    world.have(releases[-1])
    assert fix(world, *python(box, "from codec import load"))["installed"] == ["codec==1.2"]


@pytest.mark.parametrize("is_dependency", [False, True])
def test_a_release_of_pure_python_may_be_a_source_archive(world, box, server, is_dependency):
    new = package("codec", "2.0", "", (), "2025-06-01")
    world.publish(*build_tools())
    world.have(new)
    setup = "import setuptools; setuptools.setup(name='codec', version='1.0', packages=['codec'])"
    files = {"setup.py": setup, "codec/__init__.py": "", "codec/editor.py": "", "PKG-INFO": "Name: codec\nVersion: 1.0"}
    write_files(box.folder / "codec-1.0", files)
    box.shell("tar czf codec-1.0.tar.gz codec-1.0")
    listed = {"codec-1.0.tar.gz": (box.folder / "codec-1.0.tar.gz").read_bytes(), new.filename: new.wheel}
    server.add_page("/simple/codec/", listed, days={"codec-1.0.tar.gz": "2020-01-01", new.filename: new.day})
    world.publish(trainer("2.0", "", ["codec==1.0"]))
    if is_dependency:
        world.have(trainer("1.0", "int('')", ["codec"]))
    assert (
        "codec==1.0"
        in fix(world, *python(box, "import trainer" if is_dependency else "import codec.editor"))["installed"]
    )


@pytest.mark.parametrize(
    "code",
    [
        "def resample(*, rate):\n    pass",
        "def resample(rate, method):\n    pass",
        "def resample(rate):\n    return rate.hertz[0] + ''",
    ],
)
def test_a_call_that_only_an_earlier_release_takes_is_found(world, box, code):
    new = package("codec", "2.0", code, (), "2025-06-01")
    world.publish(new, package("codec", "1.0", "def resample(rate):\n    pass", (), "2025-01-01"))
    world.have(new)
    assert fix(world, *python(box, "import codec; codec.resample(8000)"))["installed"] == ["codec==1.0"]


def test_a_package_that_fails_unawares_gets_a_release_of_a_year_later(world, box):
    old = package("codec", "1.0", "def load():\n    int('')", (), "2025-01-01")
    later = {"1.1": "2025-02-01", "2.0": "2026-06-01"}
    world.publish(old, *(package("codec", version, "def load():\n    pass", (), day) for version, day in later.items()))
    world.have(old)
    assert fix(world, *python(box, "import codec; codec.load()"))["installed"] == ["codec==1.1"]


@pytest.mark.parametrize(("line", "exit"), [("return 'a' in schema", 0), ("raise TypeError(schema)", 1)])
def test_a_younger_dependency_goes_back_where_its_user_fails_unawares(world, box, line, exit):
    new = package("codec", "2.0", "schema = True", (), "2025-06-01")
    code = f"from codec import schema\ndef run():\n    if schema:\n        {line}"
    user = trainer("1.0", code, ["codec"], "2024-06-01")
    world.publish(user, new, package("codec", "1.0", "schema = {}", (), "2024-01-01"))
    world.have(user, new)
    fix(world, *python(box, "import trainer; trainer.run()"), exit=exit)
    assert world.versions()["codec"] == ("2.0" if exit else "1.0")


def test_a_version_that_the_error_gives_in_prose_is_taken(world, box):
    code = "import hub\nif not hasattr(hub, 'fetch'):\n    raise ImportError('pip has hub; we work with its 1.4.')"
    world.have(hub(20), trainer(code=code))
    assert fix(world)["installed"] == ["hub==1.4"]


def test_a_package_that_the_error_shows_to_be_too_old_is_upgraded(world, box):
    code = "def load():\n    raise ValueError('type x but Transformers does not recognize this architecture.')"
    old = package("transformers", "4.0", code, (), "2024-01-01")
    later = {"4.9": "2024-12-01", "5.0": "2026-01-01"}
    world.publish(old, *(package("transformers", each, "load = int", (), day) for each, day in later.items()))
    world.have(old)
    command = python(box, "import transformers; transformers.load()")
    log = box.save("job.log", box.shell(shlex.join(map(str, command[1:]))).stderr)
    (finding,) = unchanged(world, "--log", log)["findings"]
    assert "install --upgrade transformers" in finding["fix"]["commands"][0]
    assert fix(world, *command)["installed"] == ["transformers==4.9"]


def test_a_misspelt_name_changes_nothing(world, box):
    world.have(hub(5))
    assert "your code uses hub.fecth" in unchanged(world, *python(box, "from hub import fecth")).says("package.pin")


def test_an_interrupted_pip_is_cleared_up_with_the_same_torch(world, box):
    (box.site / "torch").rename(box.site / "~orch")
    (box.site / "torch-2.5.1.dist-info").rename(box.site / "~orch-2.5.1.dist-info")
    assert world.run("check", "--all", exit=1).codes() == ["install.unfinished"]
    assert fix(world)["installed"] == ["torch==2.5.1"]
    assert (list(box.site.glob("~*")), box.real_import("sys")) == ([], "")


@pytest.mark.parametrize("files", [{}, {"REQUESTED": ""}])
def test_a_dist_info_without_metadata_goes(world, box, files):
    world.have(hub(5))
    (box.site / "hub-1.1.dist-info").mkdir()
    write_files(box.site / "hub-1.1.dist-info", files)
    assert steps(fix(world)) == [("remove", "hub-1.1.dist-info", None)]
    assert ([path.name for path in box.site.glob("hub-*")], box.real_import("hub")) == (["hub-1.5.dist-info"], "")


def opencv(name, padding):
    binary = library(module="native", code=f'const char padding[{padding}] = "{name}";')
    return Package(name, "4", {"cv2/__init__.py": "from . import native\n", f"cv2/native{SUFFIX}": binary})


@pytest.mark.parametrize("is_required", [False, True])
def test_a_feature_that_a_namesake_overwrote_comes_back(world, box, is_required):
    contrib, plain = opencv("opencv-contrib-python", 90_000), opencv("opencv-python-headless", 10)
    world.publish(contrib)
    world.have(contrib, plain, *[package("augment", "1", requires=["opencv-python-headless"])] * is_required)
    assert "loses the contrib modules" in world.run("check", "--all", exit=1).says("package.overwritten")
    assert fix(world).codes("error", "warning") == []
    assert (box.site / f"cv2/native{SUFFIX}").read_bytes() == contrib.files[f"cv2/native{SUFFIX}"]
    assert ("opencv_python_headless" in world.versions()) == is_required


def test_namesakes_that_lose_nothing_raise_no_alarm(world):
    world.have(opencv("opencv-python", 90_000), opencv("opencv-python-headless", 10))
    assert unchanged(world, exit=0).codes("error", "warning") == []


@pytest.mark.parametrize(("day", "exit"), [("2026-01-01", 0), ("2024-07-01", 1)])
def test_a_type_error_between_packages_is_tried_only_across_a_gap_in_time(world, box, day, exit):
    new = package("codec", "2.0", "def load():\n    return [] + ''", (), day)
    user = trainer("1.0", "import codec\ndef run():\n    codec.load()", ["torch", "codec"], "2024-06-01")
    world.publish(user, new, package("codec", "1.0", "def load():\n    pass", (), "2024-01-01"))
    world.have(user, new)
    report = fix(world, *python(box, "import trainer; trainer.run()"), exit=exit)
    assert (report.codes(), world.versions()["codec"]) == ((["command.failed"], "2.0") if exit else ([], "1.0"))


def test_a_package_that_is_much_older_than_its_caller_moves_to_its_day(world, box):
    old = package("codec", "1.0", "def load():\n    raise ValueError()", (), "2022-01-01")
    user = trainer("1.0", "import codec\ndef run():\n    codec.load()", ["codec"], "2024-06-01")
    later = [package("codec", f"{n}.0", "def load():\n    pass", (), f"202{n + 2}-01-01") for n in (2, 3)]
    world.publish(user, old, *later)
    world.have(user, old)
    assert fix(world, *python(box, "import trainer; trainer.run()"))["installed"] == ["codec==2.0"]
