"""What `fix` starts from: the imports that people use, a path, a command or a log."""

import gzip
import signal
import subprocess

import pytest
from sandbox import BUILD, Sandbox, finish, write_files
from servers import wait_until
from skew import FIX, fix, hub, package, python, trainer, unchanged
from stacks import Package, steps


@pytest.fixture(autouse=True)
def stack(world, box):
    box.use_uv()
    world.have_torch()
    world.publish(*map(hub, range(1, 21)))


def test_a_crash_and_a_hang_are_one_finding_each(world):
    crash, hang = "import os; os.abort()", "import time; time.sleep(600)"
    asks = "import os, sys; assert not sys.stdin.read() and os.environ['HF_HUB_OFFLINE']; open('litter', 'w')"
    world.have(
        *(package(name, "1", code) for name, code in {"a": crash, "b": hang, "c": asks, "d": "", "e": ""}.items())
    )
    report = world.run("check", "--all", "--run", exit=1, FA_DOCTOR_PROBE_TIMEOUT="3")
    assert [each["summary"] for each in report["findings"] if each["severity"] == "error"] == [
        "a 1 crashes on import",
        "b 1 hangs on import",
    ]
    assert [each["package"] for each in report["imports"] if each["outcome"] == "passed"] == ["c", "d", "e", "torch"]
    assert not (world.box.folder / "litter").exists()


def test_a_failure_that_only_another_import_caused_is_not_believed(world):
    spoils = "import builtins; assert not hasattr(builtins, 'taken'); builtins.taken = 1"
    world.have(*(package(name, "1", spoils) for name in "abcdefghi"))
    assert "10 packages import." in world.box.text("check", "--all", "--run").stdout


def test_only_the_packages_that_people_use_are_imported(world, box):
    world.have(hub(5), trainer(requires=["torch", "hub", "inner"]), package("inner", "1"), package("asked", "1"))
    world.have(package("top", "1", requires=["asked"]), package("unrelated", "1", requires=()))
    world.have(package("tracker", "1", requires=["numpy; extra == 'media'"]))
    (box.site / "asked-1.dist-info/REQUESTED").touch()
    tried = [each["package"] for each in world.run("check", "--all", "--run")["imports"]]
    assert sorted(tried) == ["asked", "top", "torch", "tracker", "trainer"]
    assert [each["package"] for each in world.run("check", "--run", "inner")["imports"]] == ["inner"]


def test_a_package_that_has_no_use_for_torch_is_imported_without_it(world, box):
    code = "import sys\nassert 'torch' not in sys.modules"
    world.publish(package("plain", "1", code, requires=()))
    report = world.run("install", "plain")
    assert [(each["package"], each["outcome"]) for each in report["imports"]] == [("plain", "passed")]


def test_a_lazy_package_gets_a_deeper_import(world):
    lazy = "def __dir__(): return ['SFTTrainer']\ndef __getattr__(name):\n    from hub import fetch"
    world.have(hub(20), package("trl", "1", lazy, ["torch", "hub"]))
    assert fix(world)["installed"] == ["hub==1.6"]


def test_a_missing_system_library_is_no_packages_fault(world, server):
    world.have(package("vision", "1", "raise ImportError('libGL.so.1: cannot open shared object file: No such file')"))
    assert (unchanged(world).codes(), server.requests) == (["lib.missing"], [])


def test_a_command_is_run_again_until_it_passes(world, box):
    world.have(hub(20))
    code = "open('runs', 'a').write('.')\nfrom hub import fetch\nfetch('a', resume=True)"
    assert steps(unchanged(world, "--dry-run", *python(box, code), exit=0)) == [("replace", "hub", "1.6")]
    assert (box.folder / "runs").read_text() == "."
    (step,) = fix(world, "--", box.python, box.save("train.py", code))["plan"]["steps"]
    assert (step["from"], step["to"], step["why"]) == ("1.20", "1.4", "the last release with fetch(resume=)")
    assert "The command passes" in box.text(*FIX, *python(box, code)).stdout


def test_a_framework_is_told_to_show_the_whole_traceback(world, box):
    world.have(hub(20))
    code = "import os\nif 'HYDRA_FULL_ERROR' not in os.environ:\n    exit('Error in target')\nfrom hub import fetch"
    assert fix(world, *python(box, code))["installed"] == ["hub==1.6"]


def test_the_printed_command_keeps_the_users_words_last(world, box):
    world.have(hub(20))
    box.add_doctor()
    asked = box.text("fix", *world.sources, *python(box, "from hub import fetch"), "--help", "--json", "a b;c")
    assert (asked.returncode, world.versions()["hub"]) == (2, "1.20")
    assert (box.shell(asked.stderr.splitlines()[-1]).returncode, world.versions()["hub"]) == (0, "1.6")


@pytest.mark.parametrize(
    "code",
    [
        "import hub; 1 / 0",
        "open('absent')",
        "raise SystemExit(3)",
        "'a'.fetch",
        "import torch; print(x)",
        "def f(): pass\nf(resume=1)",
    ],
)
def test_a_fault_of_the_program_changes_nothing(world, box, server, code):
    world.have(hub(20), trainer())
    assert (unchanged(world, *python(box, code)).codes(), server.requests) == (["command.failed"], [])


@pytest.mark.parametrize("call", ["fetch()", "fetch(1, resume=2)"])
def test_a_function_of_the_users_is_not_taken_for_a_packages_namesake(world, box, server, call):
    world.have(hub(5))
    box.save("project/mine.py", "def fetch(url):\n    pass")
    script = box.save("project/train.py", f"import hub\nfrom mine import fetch\n{call}")
    report = unchanged(world, "--", box.python, script)
    assert ("not the environment's" in report.says("command.failed"), server.requests) == (True, [])


def test_a_kernels_error_starts_no_search(world, box, server):
    world.have(
        package("codec", "1", "def run():\n    (_ for _ in ()).throw(RuntimeError('CUDA error: launch failure'))")
    )
    unchanged(world, *python(box, "import codec; codec.run()"))
    assert server.requests == []


def test_an_error_that_a_package_raises_is_not_laid_to_the_program(world, box, server):
    world.have(package("codec", "1", "def save(hook=int):\n    hook()\n    raise ValueError('unknown format')"))
    in_hook = unchanged(world, *python(box, "import codec; codec.save(lambda: 1 / 0)"))
    assert "not the environment's" in in_hook.says("command.failed")
    report = unchanged(world, *python(box, "import codec; codec.save()"))
    assert ("fails in codec, and nothing shows" in report.says("command.failed"), server.requests) == (True, [])


def test_a_repair_stays_when_the_program_then_fails_by_itself(world, box):
    world.have(hub(20))
    report = fix(world, *python(box, "from hub import fetch\n1 / 0"), exit=1)
    assert (report["installed"], report.codes()) == (["hub==1.6"], ["command.failed"])


def test_an_interrupt_keeps_a_proven_repair(world, box):
    world.have(hub(20))
    script = box.save("train.py", "from hub import fetch\nimport time\nopen('started', 'w')\ntime.sleep(600)")
    command = [BUILD / "fa-doctor", *FIX, "--json", *world.sources, "--", box.python, script]
    process = subprocess.Popen(
        command, env=box.variables, cwd=box.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    wait_until((box.folder / "started").exists)
    process.send_signal(signal.SIGINT)
    assert (finish(process, 130)["changed"], world.versions()["hub"]) == (True, "1.6")


def test_a_command_of_another_python_is_said_to_be_so(world, box, tmp_path):
    other = Sandbox(tmp_path / "other")
    other.add("hub", "1", {"hub/__init__.py": "from json import fetch"})
    world.have(hub(20))
    report = unchanged(world, "--python", box.python, "--", other.python, "-c", "import hub")
    assert "another Python" in report.says("command.failed")


@pytest.mark.parametrize(
    ("local", "code"), [("hub/__init__.py", "from hub import fetch"), ("profile.py", "import trainer")]
)
def test_a_local_file_that_hides_a_module_is_the_cause(world, box, server, local, code):
    world.have(hub(5), trainer(code="import cProfile"))
    box.save(f"project/{local}", "")
    script = box.save("project/train.py", code)
    assert f"project/{local}" in unchanged(world, "--", box.python, script).says("package.shadowed")
    assert f"project/{local}" in world.run("check", "--run", script, exit=None).says("package.shadowed")
    assert server.requests == []


def test_a_path_stands_for_its_unguarded_imports(world, box):
    world.have(hub(20), package("broken", "1", "raise ValueError"))
    guarded = "try:\n    import broken\nexcept ValueError:\n    pass\ndef later():\n    import broken\n"
    files = {
        "train.py": f"import model, nowhere\nopen('ran', 'w')\n{guarded}",
        "model.py": "from hub import (\n    fetch,\n)",
    }
    project = write_files(box.folder / "project", {**files, "tests/a.py": "import broken", "old.py": "print 'a'"})
    for path in (project / "train.py", project):
        report = world.run("check", "--run", path, exit=1)
        assert [(each["package"], each["modules"]) for each in report["imports"]] == [("hub", ["hub:fetch"])]
        assert "imports nowhere" in report.says("package.not-installed")
    assert fix(world, "project/train.py")["installed"] == ["hub==1.6"]
    assert not list(box.folder.rglob("ran"))
    assert "needs --run" in box.json("check", "project/", exit=2)["error"]["message"]
    assert "old.py" in box.json("check", "--run", "project/old.py", exit=2)["error"]["message"]


LOG_FORMS = {
    "plain": lambda log: log.encode(),
    "ranks": lambda log: "".join(f"[rank0]: {line}\n" for line in log.splitlines()).encode(),
    "windows": lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda log: gzip.compress(log.encode()),
    "launcher": lambda log: (
        f'{log}Traceback (most recent call last):\n  File "run.py", line 1, in a\nerrors.ChildFailedError: \n'.encode()
    ),
}


@pytest.mark.parametrize("form", LOG_FORMS)
def test_a_log_from_elsewhere_is_mended_here(world, box, form):
    world.have(hub(20), trainer())
    log = box.shell(f"{box.python} -c 'import trainer'").stderr.replace(str(box.prefix), "/opt/venv")
    path = box.save("job.log", LOG_FORMS[form](log))
    assert (fix(world, "--log", path)["installed"], box.real_import("trainer")) == (["hub==1.6"], "")
    assert "does not occur" in unchanged(world, "--log", path, exit=0).says("import.failed")


def test_a_log_of_a_late_failure_is_mended_on_evidence_and_not_called_done(world, box):
    world.have(hub(6), trainer(code="from hub import fetch\ndef train():\n    fetch('a', resume=True)"))
    run = f"{box.python} -c 'import trainer; trainer.train()'"
    done = box.text(*FIX, *world.sources, "--log", "-", input=box.shell(run).stderr)
    assert (done.returncode, box.shell(run).returncode, "Done" in done.stdout) == (0, 0, False)
    assert "Run the program again" in done.stdout
    assert "no Python traceback" in box.json("fix", "--log", "-", input="all is well", exit=2)["error"]["message"]


def test_a_variable_that_stops_an_import_is_named(world, box):
    code = "import os\nif 'PLOT' in os.environ:\n    raise ValueError(f'{os.environ[\"PLOT\"]!r} is no backend')"
    world.have(trainer(code=code, requires=["torch"]))
    assert fix(world, exit=1, PLOT="qt4").finding("import.failed")["fix"]["commands"] == ["unset PLOT"]


def test_a_package_that_declares_nothing_is_imported_if_it_uses_torch(world):
    world.have(hub(20), Package("trainer_cpu", "1", {"trainer/__init__.py": "import torch\nfrom hub import fetch"}, ()))
    assert fix(world)["installed"] == ["hub==1.6"]


def test_a_name_that_python_itself_lacks_is_no_missing_package(world, box):
    assert unchanged(world, *python(box, "import json; json.nothing")).codes() == ["command.failed"]
    world.publish(trainer("2.0", ""))
    world.have(hub(5), trainer(code="from collections import Mapping"))
    assert fix(world)["installed"] == ["trainer==2.0"]
