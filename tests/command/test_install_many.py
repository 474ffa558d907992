"""`install`, `plan` and `download` with several requirements, with real pip and uv."""

import re
import shlex

import pytest
from binaries import NEW_ABI, SUFFIX, sha256
from binaries import extension as compiled
from sandbox import torch_files
from stacks import WAYS_TO_INSTALL, Package, extension, steps

BOTH = "flash_attn, mamba_ssm"
H100 = "--python-version 3.12 --gpu H100 --driver 570.86"


@pytest.fixture
def offered(world):
    """flash-attn has a wheel for both torches, and mamba-ssm only for the older."""
    world.publish(*(extension("flash_attn", "2.7.9", series, ["einops"]) for series in ("2.5", "2.6")))
    world.publish(extension("mamba_ssm", "2.3.1", "2.5"), Package("einops", "0.8"), Package("tiny", "1"))
    return world


def test_a_whole_stack_into_an_empty_environment(offered, box, installer):
    request = ("install", "torch", "flash-attn", "mamba-ssm", "tiny")
    planned = offered.refuses(*request, "--dry-run", exit=0)["plan"]
    assert planned["torch"] == {"version": "2.5.1", "cuda": "12.4", "changes": True}
    assert offered.run(*request)["plan"]["torch"] == planned["torch"]
    assert (box.real_import(f"{BOTH}, tiny, einops"), offered.is_consistent()) == ("", True)
    assert steps(offered.refuses(*request, exit=0)) == []


@pytest.mark.parametrize(("caching", "requests"), [("no-cache", 1), ("no-store", 2)])
def test_the_index_is_asked_who_needs_a_package_only_if_its_pages_cannot_be_kept(world, box, server, caching, requests):
    box.use_uv()
    tiny = Package("tiny", "1")
    world.publish(Package("top", "1", requires=["tiny"]), tiny)
    page = f'<a href="{tiny.filename}#sha256={sha256(tiny.wheel)}" data-core-metadata="true"></a>'.encode()
    headers = {"Content-Type": "text/html", "Cache-Control": caching}
    server.routes["/simple/tiny/"] = lambda request: request.serve(page, headers)
    planned = world.refuses("install", "top", "--dry-run", exit=0)["plan"]["steps"]
    assert {step["package"]: step["why"] for step in planned}["tiny"] == "top needs it"
    assert [path for path, _ in server.requests].count("/simple/tiny/") == requests


def test_torch_changes_only_when_allowed_or_named(offered, box):
    offered.have_torch("2.6.0")
    for request in (["mamba-ssm"], ["mamba-ssm", "flash-attn"], ["torch", "mamba-ssm"]):
        assert offered.refuses("install", *request)["plan"]["torch"]["version"] == "2.5.1"
    last_line = box.text("install", "mamba-ssm", "flash-attn", *offered.sources).stdout.splitlines()[-1]
    assert "--change-torch" in last_line
    assert box.shell(last_line).returncode == 0
    assert (box.real_import(BOTH), offered.is_consistent()) == ("", True)


def test_a_named_torch_takes_the_installed_extensions_along(offered, box):
    offered.have_torch("2.5.1")
    offered.have(extension("flash_attn", "2.7.0", "2.5"))
    assert {"torch==2.6.0", "flash-attn==2.7.9"} < set(offered.run("install", "torch==2.6.0")["installed"])
    assert box.real_import() == ""


def test_a_named_torch_may_not_break_an_installed_extension(offered):
    offered.have_torch("2.5.1")
    offered.have(extension("mamba_ssm", "2.3.1", "2.5"))
    assert "mamba-ssm" in offered.refuses("install", "torch==2.6.0").says("wheel.not-found")


def test_pytorchs_own_index_is_used_where_it_is_needed_and_answers(offered, box, server, installer):
    box.set_gpus("NVIDIA A100:8.0", driver="470.82.01:11040")
    assert "does not answer" in offered.refuses("install", "torch<2.6").says("index.stale")
    build = Package("torch", "2.5.1+cu118", torch_files("2.5.1+cu118", "11.8"))
    server.add_page("/download.pytorch.org/whl/cu118/torch/", {build.filename: build.wheel})
    assert offered.run("install", "torch<2.6")["installed"] == ["torch==2.5.1+cu118"]


def test_an_ordinary_package_steers_the_choice_of_torch(offered, box, server):
    offered.publish(Package("trainer", "1", requires=["torch<2.6", "flash-attn"]))
    offered.run("install", "torch", "trainer")
    assert (offered.versions()["torch"], box.real_import("trainer, flash_attn")) == ("2.5.1", "")
    assert not any("torch-2.6.0" in path for path, _ in server.requests)


def test_an_ordinary_package_never_moves_torch(offered, installer):
    offered.have_torch("2.5.1")
    offered.publish(Package("trainer", "2.1", requires=["torch>=2.6"]))
    report = offered.refuses("install", "trainer")
    assert re.search(r"trainer (2.1 )?needs torch>=2.6", report.says("package.pin"))
    assert report["plan"]["torch"]["version"] == "2.6.0"
    offered.publish(Package("trainer", "0.1", requires=["torch"]))
    assert offered.run("install", "trainer")["installed"] == ["trainer==0.1"]


def test_an_installed_packages_pin_is_never_broken(offered, installer):
    offered.have_torch()
    offered.publish(Package("tiny", "2"), Package("trainer", "1", requires=["tiny>=2"]))
    offered.have(Package("tiny", "1"), Package("plots", "3", requires=["tiny<2"]))
    said = offered.refuses("install", "trainer", "flash-attn").says("package.pin")
    assert re.search("giving up trainer (1 )?would allow tiny<2, and giving up plots 3 would allow tiny>=2", said)
    offered.remove("plots")
    assert "tiny==2" in offered.run("install", "trainer", "flash-attn")["installed"]


@pytest.mark.parametrize("more", [[], ["tiny"]])
def test_an_extra_of_an_installed_package_is_brought(world, installer, more):
    world.have_torch()
    world.have(Package("toolkit", "1", requires=["compiler==1; extra == 'nvcc'"]))
    world.publish(extension("flash_attn", "2.7.9", "2.5", ["toolkit[nvcc]"]), Package("tiny", "1"))
    world.publish(Package("compiler", "1"), Package("compiler", "2"))
    assert "compiler==1" in world.run("install", "flash-attn", *more)["installed"]
    assert world.run("check", "--all", "--strict").codes() == []


def test_one_failing_import_undoes_all(offered, installer):
    offered.publish(extension("causal_conv1d", "1.5.0", "2.5", code="raise ValueError('odd')"))
    assert "odd" in str(offered.refuses("install", "torch", "flash-attn", "causal-conv1d")["findings"])


def test_a_mislabelled_wheel_is_vetted_against_the_staged_torch(offered, box):
    wrong = {"mamba_ssm/__init__.py": "", f"selective_scan_cuda{SUFFIX}": compiled(uses=(NEW_ABI,))}
    offered.publish(Package("mamba_ssm", "2.3.1.post1", wrong, ["torch"], "cu12torch2.5cxx11abiFALSE"))
    assert "mamba-ssm==2.3.1" in offered.run("install", "torch", "mamba-ssm")["installed"]


def test_a_package_that_no_index_has(offered, installer):
    offered.have_torch()
    assert "no-such-thing" in offered.refuses("install", "flash-attn", "no-such-thing").says("wheel.not-found")


def test_scripts_of_a_staged_package_run(offered, box, installer):
    files = {"tool.py": "def main(): print('ran')\n", "INFO/entry_points.txt": "[console_scripts]\ntool = tool:main\n"}
    offered.publish(Package("tool", "1", {**files, "tool-1.data/data/share/tool/x": ""}))
    before = box.snapshot()
    offered.run("install", "tool")
    assert box.shell("env/bin/tool").stdout == "ran\n"
    box.shell(f"{box.pip(installer)} uninstall tool {'-y' * (installer == 'pip')}")
    assert [path for path, state in box.snapshot().items() if path not in before and state != "folder"] in (
        [],
        [".lock"],
    )


def test_a_bundle_carries_the_whole_plan(offered, box, server, installer):
    report = offered.run("download", "torch", "flash-attn", "mamba-ssm", "tiny", "-d", "bundle")
    assert len(report["files"]) == 7
    printed = box.text("download", "torch", "flash-attn", "mamba-ssm", "tiny", "-d", "bundle", *offered.sources)
    server.routes.clear()
    box.shell("rm -r wheels cache")
    box.json(*shlex.split(printed.stdout.splitlines()[-1])[1:], exit=0)
    assert (box.real_import(f"{BOTH}, tiny"), offered.is_consistent()) == ("", True)


def test_a_bundle_cannot_hold_a_dependency_that_must_be_compiled(offered, server, installer):
    offered.have_torch()
    server.add_page("/simple/transformer-engine-torch/", {"transformer_engine_torch-2.12.0.tar.gz": b""})
    offered.publish(Package("trainer", "1", requires=["transformer-engine-torch"]))
    report = offered.run("download", "trainer", "tiny", "-d", "bundle", exit=1)
    assert re.search("transformer-engine-torch.*(no usable wheels|compiled|fits)", report.says("wheel.not-found"))


def test_the_newest_torch_with_a_sure_wheel_of_each(bare):
    plan = bare.json("plan", "flash-attn", "mamba-ssm", "causal-conv1d", *H100.split(), exit=0)["plan"]
    assert (plan["complete"], plan["torch"]) == (True, {"version": "2.10.0", "cuda": "12.8", "changes": True})
    assert [step["package"] for step in plan["steps"]] == ["torch", "flash-attn", "mamba-ssm", "causal-conv1d"]
    assert all("torch2.10" in step["url"] for step in plan["steps"][1:])


def test_no_plan_says_what_giving_up_each_would_allow(bare):
    report = bare.json("plan", "torch==2.10.0", "vllm==0.35.0", "--python-version", "3.12", "--gpu", "H100", exit=1)
    assert report["plan"]["complete"] is False
    assert "giving up torch==2.10.0 would allow the rest, on torch 2.14.0" in report.says("wheel.not-found")


def test_a_plan_serves_every_node(bare):
    old = bare.node("old", "2.4.1", "--gpu", "A100", "--driver", "550.54")
    new = bare.node("new", "2.4.1", "--gpu", "B200", "--driver", "580.65")
    assert bare.json("plan", "flash-attn", *old, exit=0)["plan"]["torch"]["changes"] is False
    assert bare.json("plan", "flash-attn", *new, exit=0)["plan"]["torch"]["version"] == "2.7.1"
    assert bare.json("plan", "flash-attn", *old, *new, exit=0)["plan"]["torch"]["cuda"] in ("12.8", "12.9")


@pytest.mark.parametrize("way", WAYS_TO_INSTALL)
def test_the_installers_accept_a_plan(offered, box, way):
    offered.install_printed_plan(("plan", "flash-attn", "mamba-ssm", "tiny", *offered.sources), way)
    assert box.real_import(f"{BOTH}, tiny") == ""


def test_the_change_of_torch_is_offered_once(offered, box):
    offered.have_torch("2.6.0")
    shown = box.text("install", "mamba-ssm", *offered.sources).stdout
    assert "--change-torch" in shown.splitlines()[-1]
    assert "pip install torch" not in shown


def test_the_offer_of_another_torch_repeats_every_option(world, box):
    world.have_torch()
    world.publish(extension("flash_attn", "2.7.9", "2.6"))
    given = ("flash-attn", "--upgrade", "--reinstall", "--force")
    command = box.text("install", *given, "--yes", *world.sources).stdout.splitlines()[-1]
    assert {*given, "--change-torch"} <= set(command.split())
    saved = box.save("env.json", box.text("check", "--json").stdout)
    command = box.text("download", "-d", "out", "--env", saved, "--glibc", "2.35", *world.sources).stdout.splitlines()[
        -1
    ]
    assert (f"--env {saved} --glibc 2.35" in command, "--python" in command) == (True, False)
    assert box.shell(command).returncode == 0
