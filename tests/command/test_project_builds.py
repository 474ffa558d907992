"""What a project lists and has no wheel is compiled against the plan's torch, with real setuptools and git."""

import hashlib
import subprocess

import pytest
from projects import build_tools, checkout, git, tool
from sandbox import write_files
from stacks import Package, extension, steps, torch

SETUP = """
import os, setuptools
{imports}
CUDAExtension = None
seen = {{name: os.environ.get(name) for name in ("TORCH_CUDA_ARCH_LIST", "FORCE" + "_CUDA")}}
open("ops/built.py", "w").write(f"torch = {{torch.__version__!r}}\\nseen = {{seen}}\\n")
setuptools.setup(name="ops", version="1.0", packages=["ops"], install_requires={needs})
"""
GUARDED = "try:\n    import torch\nexcept ImportError:\n    class torch: __version__ = None"


@pytest.fixture(autouse=True)
def toolkit(world, box):
    box.add_uv()
    world.publish(Package("tiny", "1"), Package("einops", "1"), *build_tools())
    box.add_program("cuda/bin/nvcc", "echo 'Cuda compilation tools, release 12.6, V12.6.0'")
    box.variables["CUDA_HOME"] = str(write_files(box.bin / "cuda", {"include/cuda_runtime.h": ""}))


def source(box, imports="import torch", needs="['tiny', 'torch<2.6']", day=None, **more):
    files = {"setup.py": SETUP.format(imports=imports, needs=needs), "ops/__init__.py": "", **more}
    return checkout(box.folder / "ops-1.0", files, day)


def archive(box, folder):
    subprocess.run(["tar", "czf", "ops-1.0.tar.gz", folder.name], cwd=box.folder, check=True)
    return box.folder / "ops-1.0.tar.gz"


def built(box):
    return box.shell(f"{box.python} -c 'from ops.built import *; print(torch, *seen.values())'").stdout.split()


def torches_fetched(server):
    return {path for path, _ in server.requests if path.startswith("/simple/torch/torch") and path.endswith(".whl")}


@pytest.mark.parametrize("form", ["folder", "-e", "git", "archive"])
def test_a_listed_source_is_built_against_the_torch_that_it_asks_for(world, box, server, installer, form):
    folder = source(box, day="2026-12-31")
    line = {"folder": folder, "-e": f"-e {folder}", "git": f"git+file://{folder}@main"}.get(form) or archive(
        box, folder
    )
    arguments = ("-r", box.save("r.txt", f"{line}\n"), "--installer", installer)
    assert ("build", "ops", "1.0") in steps(world.refuses("install", *arguments, "--dry-run", exit=0))
    assert {"ops==1.0", "tiny==1", "torch==2.5.1"} <= set(world.run("install", *arguments)["installed"])
    assert (built(box), len(torches_fetched(server))) == (["2.5.1+cu124", "8.0", "1"], 1)
    assert ("ops" in box.shell(f"{box.pip('uv')} list --editable").stdout) == (form == "-e")


@pytest.mark.parametrize("algorithm", ["sha256", "sha384", "sha512"])
def test_a_source_archive_is_held_to_any_kind_of_listed_hash(world, box, algorithm):
    world.have_torch()
    packed = archive(box, source(box, needs="[]"))
    digest = hashlib.new(algorithm, packed.read_bytes()).hexdigest()
    box.save("wrong.txt", f"ops @ {packed.as_uri()} --hash={algorithm}:{digest[::-1]}")
    assert world.refuses("install", "-r", "wrong.txt", exit=3)["error"]["code"] == "hash"
    listed = box.save("r.txt", f"ops @ {packed.as_uri()} --hash={algorithm}:{digest}")
    assert world.run("install", "-r", listed)["installed"] == ["ops==1.0"]


def test_a_source_with_no_hash_is_not_compiled_where_hashes_are_required(world, box):
    world.have_torch()
    packed = archive(box, source(box, needs="[]"))
    assert "no hash of ops" in world.refuses("install", "--require-hashes", packed, exit=2)["error"]["message"]
    hashed = f"{packed.as_uri()}#sha256={hashlib.sha256(packed.read_bytes()).hexdigest()}"
    assert world.run("install", "--require-hashes", hashed)["installed"] == ["ops==1.0"]


def test_a_pin_that_only_the_build_tells_brings_another_torch(world, box):
    folder = source(box, needs="[name + '<2.6' for name in ['torch']]")
    world.run("install", folder, "torch<2.7")
    assert (world.versions()["torch"], built(box)[0]) == ("2.5.1", "2.5.1+cu124")


@pytest.mark.parametrize("imports", [GUARDED, "import torch", "import sys; sys.path.append('.'); from helper import *"])
def test_a_dependency_that_the_index_has_only_as_source(world, box, server, installer, imports):
    world.have_torch()
    packed = archive(box, source(box, imports, **{"helper.py": "import torch"}))
    server.add_page("/simple/ops/", {packed.name: packed.read_bytes()})
    world.publish(Package("trainer", "1", requires=["ops==1.0"]))
    report = world.run("install", "trainer", "--installer", installer)
    assert (set(report["installed"]), built(box)[0]) == ({"trainer==1", "ops==1.0", "tiny==1"}, "2.5.1+cu124")
    assert "ops==1.0" in box.shell(f"{box.pip('uv')} freeze").stdout


def test_an_archive_that_counts_on_no_isolation(world, box, server, installer):
    world.have_torch()
    packed = archive(box, source(box, **{"pyproject.toml": "[build-system]\nrequires = []"}))
    server.add_page("/simple/ops/", {packed.name: packed.read_bytes()})
    assert "ops==1.0" in world.run("install", "ops", "--installer", installer)["installed"]


def test_an_isolated_build_gets_the_real_copy_of_a_tool_that_is_installed_too(world, box, server):
    world.have(tool("setuptools"))
    packed = archive(box, source(box, "class torch: __version__ = 0", "['tiny']"))
    server.add_page("/simple/ops/", {packed.name: packed.read_bytes()})
    assert set(world.run("install", "ops")["installed"]) == {"ops==1.0", "tiny==1"}


def test_the_toolchain_is_checked_before_torch_is_fetched(world, box, server):
    report = world.refuses("install", source(box), "torch==2.5.1", CUDA_HOME="/nowhere")
    assert (report.codes(), torches_fetched(server)) == (["build.no-toolkit"], set())


def test_an_optional_compiled_part_needs_no_toolkit(world, box):
    world.have_torch()
    world.run("install", source(box, GUARDED), CUDA_HOME="/nowhere")
    assert built(box) == ["2.5.1+cu124", "8.0", "None"]


@pytest.mark.parametrize(("variable", "expected"), [("7.5;8.6+PTX", "7.5;8.6+PTX"), ("", "8.0;8.6;9.0")])
def test_with_no_gpu_the_variable_or_torchs_own_list_counts(world, box, variable, expected):
    world.have_torch()
    box.set_gpus()
    world.run("install", source(box), TORCH_CUDA_ARCH_LIST=variable)
    assert built(box)[1] == expected


def test_a_commit_is_built_once(world, box):
    world.have_torch()
    folder = source(box, day="2026-12-31")
    address = f"git+file://{folder}@{git(folder, 'rev-parse', '--short', 'HEAD')}"
    said = [world.run("install", address, *more).stderr for more in ([], [], ["--gpu", "9.0"], ["--reinstall"])]
    assert ["Taking the earlier build" in each for each in said] == [False, True, False, False]


def test_a_failed_build_changes_nothing(world, box):
    report = world.refuses("install", source(box, "import torch; raise SystemExit('no')"), exit=3)
    assert "build.log" in report["error"]["message"]


def test_a_release_tag_gets_the_wheel(world, box):
    world.have_torch()
    world.publish(extension("flash_attn", "2.6.3", "2.5"), extension("flash_attn", "2.7.9", "2.5"))
    address = "git+https://github.com/Dao-AILab/flash-attention.git@"
    # git may reach no other place than this machine.
    box.variables.update(GIT_ALLOW_PROTOCOL="file")
    for arguments in ([address + "main"], [address + "v2.6.3", "--from-source"]):
        assert ("build", "flash-attn") in [step[:2] for step in steps(world.run("install", "--dry-run", *arguments))]
    report = world.run("install", address + "v2.6.3")
    assert (report["installed"], "git tag v2.6.3" in report["plan"]["steps"][0]["why"]) == (["flash-attn==2.6.3"], True)


def test_code_that_todays_torch_cannot_build_gets_the_torch_of_its_day(world, box):
    for version, day in (("2.5.1", "2024-10-29"), ("2.6.0", "2025-01-29")):
        release = torch(version)
        release.day = day
        world.publish(release)
    folder = source(box, "import torch; assert torch.__version__ < '2.6'", "['torch<2.7']", day="2024-12-01")
    assert "project.dated" in world.run("install", folder).codes("note")
    assert built(box)[0] == "2.5.1+cu124"


def test_a_login_in_a_sources_url_is_used_and_never_shown(world, box, server):
    world.have_torch()
    server.routes["/ops-1.0.tar.gz"] = archive(box, source(box)).read_bytes()
    done = box.text("install", "-v", server.url.replace("//", "//me:hunter2@") + "/ops-1.0.tar.gz", *world.sources)
    assert (done.returncode, built(box)[0]) == (0, "2.5.1+cu124")
    assert all(headers["Authorization"] for path, headers in server.requests if path.endswith(".tar.gz"))
    kept = [path.read_bytes() for top in (box.cache / "builds", box.site) for path in top.rglob("*") if path.is_file()]
    assert not [text for text in (done.stdout.encode(), done.stderr.encode(), *kept) if b"hunter2" in text]


@pytest.mark.parametrize(("older", "versions"), [("1.9", ("1.9", "2.0")), ("0.1", ("2.0", "1.0"))])
def test_a_release_that_must_be_compiled_gives_way_unless_another_goes_far_back(world, box, older, versions):
    world.publish(Package("app", "2.0", requires=["ops<2"]), Package("app", older, requires=["ops"]))
    wheel = Package("ops", "2.0", label="plain")
    folder = source(box, imports="class torch: __version__ = None", needs="[]")
    files = {wheel.filename.replace("+plain", ""): wheel.wheel, "ops-1.0.tar.gz": archive(box, folder).read_bytes()}
    world.server.add_page("/simple/ops/", files)
    world.run("install", "app")
    assert (world.versions()["app"], world.versions()["ops"]) == versions
