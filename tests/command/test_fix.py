"""`fix` on small stacks, with real pip and uv and the real loader."""

import json
import signal
import threading

import pytest
from binaries import SUFFIX, library
from paused_installs import PAUSE, PAUSE_IN_IMPORT, kill_during_the_import
from sandbox import finish, write_files
from stacks import NCCL, Package, extension, nccl, steps

FIX = ("fix", "--yes")


@pytest.fixture(autouse=True)
def healthy(world):
    world.have_torch()


def numpy(version):
    return Package("numpy", version, {"numpy/__init__.py": f"major = {version[0]}\n"})


def built_for_numpy_1():
    binary = library(module="native", code='const char said[] = "module compiled against ABI version 0x%x";')
    files = {"dtypes/__init__.py": "import numpy\nassert numpy.major == 1\n", f"dtypes/native{SUFFIX}": binary}
    return Package("dtypes", "1", files, ["numpy"])


def cut(path):
    path.write_bytes(path.read_bytes()[:6000])


BREAKAGES = {
    "old nccl": (lambda world: world.have(nccl("2.18.1")), "package.pin"),
    "no nccl": (lambda world: world.remove("nvidia-nccl-cu12"), "package.pin"),
    "no sympy": (lambda world: world.remove("sympy"), "package.pin"),
    "nccl of another CUDA": (lambda world: world.have(nccl("2.18.1", cuda=11)), "package.overwritten"),
    "a library deleted": (lambda world: (world.box.site / NCCL).unlink(), "package.overwritten"),
    "a library cut short": (lambda world: cut(world.box.site / NCCL), "package.overwritten"),
    "a module deleted": (lambda world: (world.box.site / "torch/nn.py").unlink(), "package.overwritten"),
}


@pytest.mark.parametrize("name", BREAKAGES)
def test_one_cause_is_one_finding_and_one_fix_mends_it(world, box, installer, name):
    damage, code = BREAKAGES[name]
    healthy = world.versions()
    damage(world)
    assert box.real_import("sys") != ""
    seen = world.run("check", "--all", "--strict", exit=1)
    assert (seen.codes("error", "warning"), seen.finding(code)["fix"]["automatic"]) == ([code], True)

    report = world.run(*FIX)
    assert (report["changed"], report["plan"]["torch"]["changes"], report.codes()) == (True, False, [])
    assert (box.real_import("sys"), world.versions(), world.is_consistent()) == ("", healthy, True)
    assert steps(world.refuses(*FIX, exit=0)) == []


@pytest.mark.parametrize("name", BREAKAGES)
def test_the_printed_commands_mend_it_too(world, box, name):
    BREAKAGES[name][0](world)
    done = box.shell("\n".join(world.run("check", "--all", "--strict", exit=1)["plan"]["commands"]))
    assert (done.returncode, box.real_import("sys"), world.versions()["torch"]) == (0, "", "2.5.1"), done.stderr


def test_a_healthy_environment_is_left_alone_and_nothing_is_asked_of_the_network(world, server):
    world.have(extension("flash_attn", "2.7.0", "2.5"))
    world.publish(extension("flash_attn", "2.7.9", "2.5"))
    assert (steps(world.refuses("fix", exit=0)), server.requests) == ([], [])


def test_a_module_built_for_numpy_1(world, box):
    world.publish(numpy("1.26.4"), numpy("2.1.0"))
    world.have(numpy("2.1.0"), built_for_numpy_1())
    assert world.run("check", "--all", exit=1).codes() == ["abi.numpy"]
    assert world.run(*FIX)["installed"] == ["numpy==1.26.4"]
    assert box.real_import("dtypes") == ""


def test_an_install_chooses_numpy_and_its_users_again_for_such_a_module(world, box):
    plots = [Package("plots", "2", requires=["numpy"]), Package("plots", "3", requires=["numpy>=2"])]
    world.publish(numpy("1.26.4"), numpy("2.1.0"), built_for_numpy_1(), *plots)
    assert set(world.run("install", "dtypes", "plots")["installed"]) == {"dtypes==1", "plots==2", "numpy==1.26.4"}


def test_a_clash_names_both_sides_and_changes_nothing(world):
    world.publish(numpy("1.26.4"), numpy("2.1.0"))
    world.have(numpy("2.1.0"), built_for_numpy_1(), Package("plots", "3", requires=["numpy>=2"]))
    said = world.refuses(*FIX).says("abi.numpy")
    assert "giving up plots 3 would allow numpy<2, and giving up dtypes 1 would allow numpy>=2" in said
    world.remove("sympy")
    assert world.run(*FIX, exit=1)["installed"] == ["sympy==1.13"]
    world.publish(Package("dtypes", "2", requires=["numpy"]))
    assert world.run(*FIX)["installed"] == ["dtypes==2"]


def test_an_extension_gets_the_build_for_this_torch(world, box, installer):
    world.have_torch("2.6.0")
    world.have(extension("flash_attn", "2.7.0", "2.5"))
    world.publish(extension("flash_attn", "2.7.9", "2.6", ["einops"]), Package("einops", "0.8"))
    assert steps(world.refuses("fix", "--dry-run", exit=0)) == [
        ("replace", "flash-attn", "2.7.9"),
        ("install", "einops", "0.8"),
    ]
    assert world.run(*FIX)["installed"] == ["flash-attn==2.7.9", "einops==0.8"]
    assert (box.real_import(), world.versions()["torch"]) == ("", "2.6.0")


def test_torch_goes_back_only_when_that_is_allowed(world, box, installer):
    world.have(extension("flash_attn", "2.7.0", "2.5"), extension("mamba_ssm", "2.3.1", "2.5"))
    healthy = world.versions()
    world.have_torch("2.6.0")
    shown = world.refuses(*FIX)["plan"]
    assert shown["torch"] == {"version": "2.5.1", "cuda": "12.4", "changes": True}
    assert "fix --change-torch" in box.text(*FIX, *world.sources).stdout.splitlines()[-1]
    world.run(*FIX, "--change-torch")
    assert (box.real_import("flash_attn, mamba_ssm"), world.versions(), world.is_consistent()) == ("", healthy, True)


def test_torch_does_not_go_back_over_a_package_that_needs_the_new_one(world):
    world.have_torch("2.6.0")
    trainer = Package("trainer", "2", requires=["torch>=2.6"])
    world.publish(trainer)
    world.have(extension("flash_attn", "2.7.0", "2.5"), trainer)
    assert "trainer 2 needs torch>=2.6" in world.refuses(*FIX, "--change-torch").says("wheel.not-found")
    world.publish(Package("trainer", "0.1", requires=["torch"]))
    assert "years behind" in world.refuses(*FIX, "--change-torch").says("package.pin")
    world.publish(Package("trainer", "1.9", requires=["torch>=2.4"]))
    assert "trainer==1.9" in world.run(*FIX, "--change-torch")["installed"]


def test_a_change_of_torch_whose_import_fails_is_undone(world, installer):
    world.have_torch("2.6.0")
    world.have(extension("flash_attn", "2.7.0", "2.5", code="raise ValueError('odd')"))
    assert "odd" in str(world.refuses(*FIX, "--change-torch")["findings"])


def test_a_killed_change_of_torch_is_rolled_back(world, box):
    world.have_torch("2.6.0")
    world.have(extension("flash_attn", "2.7.0", "2.5", code=PAUSE_IN_IMPORT))
    write_files(box.site, {"pausing.py": PAUSE})
    box.variables["PAUSED"] = str(box.folder / "paused")
    before = box.snapshot()
    kill_during_the_import(box, (*FIX, "--change-torch", *world.sources))
    assert world.versions()["torch"] == "2.5.1"
    assert box.json("install", "--recover", exit=0)["changed"]
    assert box.snapshot() == before


def test_a_named_package_is_all_that_is_mended(world):
    world.have_torch("2.6.0")
    world.have(extension("flash_attn", "2.7.0", "2.5"), extension("mamba_ssm", "2.3.0", "2.5"))
    world.publish(extension("flash_attn", "2.7.9", "2.6"), extension("mamba_ssm", "2.3.1", "2.6"))
    assert world.run(*FIX, "mamba-ssm")["installed"] == ["mamba-ssm==2.3.1"]


def test_an_absent_package_is_added_only_when_named(world, box):
    world.publish(extension("flash_attn", "2.7.9", "2.5"))
    world.refuses(*FIX, exit=0)
    assert world.run(*FIX, "flash-attn")["installed"] == ["flash-attn==2.7.9"]


def test_what_needs_a_driver_is_left_and_the_rest_is_done(world, box):
    world.remove("sympy")
    box.set_gpus("NVIDIA A100:8.0", driver="418.87.01:10010")
    report = world.run(*FIX, exit=1)
    assert (report["installed"], report.codes()) == (["sympy==1.13"], ["driver.too-old"])


def test_without_a_terminal_or_yes_the_plan_is_only_shown(world):
    world.remove("sympy")
    report = world.refuses("fix", exit=2)
    assert (steps(report), "--yes" in report["error"]["message"]) == ([("install", "sympy", "1.13")], True)


def test_the_command_that_carries_the_plan_out_keeps_the_options(world, box):
    box.add_uv()
    world.remove("sympy")
    options = ("--official-only", "--require-hashes", "--installer uv")
    message = world.refuses("fix", *" ".join(options).split(), exit=2)["error"]["message"]
    assert [message.count(option) for option in options] == [1, 1, 1]


@pytest.mark.parametrize(("answer", "exit_code"), [("y\n", 0), ("\n", 1), ("no\n", 1), ("\x04", 1)])
def test_a_terminal_is_asked(world, box, answer, exit_code):
    world.remove("sympy")
    screen = box.on_terminal("fix", typed=answer.encode(), exit=exit_code)
    assert ("sympy" in world.versions()) == (exit_code == 0)
    assert screen.index("sympy") < screen.index("[y/N]")


@pytest.mark.parametrize("tool", ["uv", "poetry"])
def test_a_project_is_told_how_to_keep_the_repair(world, box, tool):
    world.have(nccl("2.18.1"))
    (box.folder / ".venv").symlink_to(box.prefix)
    locked = '[[package]]\nname = "nvidia-nccl-cu12"\nversion = "2.18.1"\n'
    write_files(box.folder, {f"{tool}.lock": locked, "pyproject.toml": ""})
    report = world.run(*FIX, "--python", box.folder / ".venv")
    (command,) = report.finding("uv.lock")["fix"]["commands"]
    assert command.startswith(f"{tool} add ")
    assert command.endswith(" nvidia-nccl-cu12==2.21.5")


def test_the_disk_is_checked_before_anything_is_fetched(world, box, server):
    record = next(box.site.glob("nvidia_nccl*")) / "RECORD"
    record.write_text(record.read_text() + f"nvidia/nccl/lib/libbig.so,sha256=x,{1 << 50}\n")
    assert "not enough space" in world.refuses(*FIX, exit=3)["error"]["message"]
    assert not any(path.endswith(".whl") for path, _ in server.requests)


def test_a_saved_report_keeps_what_the_plan_rests_on(world, box):
    world.have(nccl("2.18.1", cuda=11))
    live = world.run("check", "--all", exit=1)
    saved = world.run("check", "--all", "--env", box.save("node.json", json.dumps(live)), exit=1)
    assert (saved["findings"], saved["plan"]) == (live["findings"], live["plan"])


def test_a_named_extension_is_held_against_its_record(world, box):
    flash = extension("flash_attn", "2.7.9", "2.5", code="from . import layers")
    flash.files["flash_attn/layers.py"] = "count = 1\n"
    world.have(flash)
    (box.site / "flash_attn/layers.py").unlink()
    assert box.real_import() != ""
    assert world.run("check", "flash-attn").codes("warning") == ["package.overwritten"]
    assert "fits this machine" not in box.text("check", "flash-attn").stdout


def test_an_interrupted_download_leaves_no_temporary_files(world, box, server):
    world.remove("sympy")
    asked, released = threading.Event(), threading.Event()
    server.routes["/simple/sympy/sympy-1.13-py3-none-any.whl"] = lambda _: (asked.set(), released.wait(60))
    temporary = box.folder / "tmp"
    temporary.mkdir()
    process = box.start(*FIX, *world.sources, TMPDIR=str(temporary))
    assert asked.wait(60) and list(temporary.rglob("pip-*"))
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    released.set()
    assert list(temporary.iterdir()) == []


def test_a_deleted_file_is_not_taken_for_another_release(world, box):
    world.have_torch()
    (box.site / "torch/nn.py").unlink()
    log = "ModuleNotFoundError: No module named 'torch.nn'"
    assert box.json("explain", input=log, exit=0).codes() == ["abi.torch-version"]
    report = box.json("explain", "--python", box.python, input=log, exit=0)
    assert report.finding("package.overwritten")["summary"] == "a file of torch 2.5.1 is missing"


def test_the_verdict_names_the_warning_that_is_answered(world, box):
    world.have_torch()
    box.set_gpus()
    (box.site / "torch/nn.py").unlink()
    *_, verdict, step, _ = box.text("check", "torch").stdout.splitlines()
    assert verdict.startswith("2 warnings, among them: a file of torch 2.5.1 is missing.")
    assert step == "Next: put its files back"


def test_one_fault_has_one_code_in_each_command(world, box):
    world.have_torch()
    world.have(nccl("2.18.1"))
    log = box.save("error.log", box.shell(f"{box.python} -c 'import torch'").stderr)
    checked = world.run("check", "--all", exit=1).codes()
    assert checked == world.run("fix", "--dry-run").codes() == ["package.pin"]
    assert box.json("explain", log, "--python", box.python, exit=0).codes() == checked
