"""What `plan` and `download` print is pasted elsewhere, so it must ask for just what was planned."""

import shlex
import tomllib

import pytest
from stacks import WAYS_TO_INSTALL, Package

H100 = ("--python-version", "3.12", "--gpu", "H100", "--driver", "580.86")
WINDOWS = ("--python-version", "3.12", "--platform", "win_amd64", "--gpu", "RTX 4090")
PYTORCH = "https://download.pytorch.org/whl"


def pins(bare, *arguments):
    return bare.text("plan", *arguments, "--format", "requirements").stdout.splitlines()


def last_command(done):
    return shlex.split(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("way", WAYS_TO_INSTALL)
def test_a_files_index_and_constraints_are_kept(world, box, server, way):
    world.have_torch()
    world.publish(Package("private", "9"))  # somebody else's, of the same name
    own = [Package("private", version) for version in "12"]
    server.add_page("/own/private/", {each.filename: each.wheel for each in own})
    for name, wheels in world.published.items():
        if name != "private":
            server.add_page(f"/own/{name.replace('_', '-')}/", wheels)
    box.save("c.txt", "private<2\n")
    request = ("plan", "-r", box.save("r.txt", f"--index-url {server.url}/own\n-c c.txt\nprivate\n"))
    if way.startswith("uv"):
        del box.variables["UV_DEFAULT_INDEX"]  # it would outrank the index in the file
    world.install_printed_plan(request, way)
    assert world.versions().get("private") == "1"


@pytest.mark.parametrize("order", [1, -1])
def test_a_projects_index_for_other_machines_does_not_choose_torch(bare, order):
    sources = [
        """{ index = "cuda", marker = "sys_platform == 'linux'" }""",
        """{ index = "cpu", marker = "sys_platform != 'linux'" }""",
    ]
    project = f"""
        [project]
        dependencies = ["torch==2.8.0"]
        [tool.uv]
        sources.torch = [{", ".join(sources[::order])}]
        index = [
            {{ name = "cuda", url = "{PYTORCH}/cu126", explicit = true }},
            {{ name = "cpu", url = "{PYTORCH}/cpu", explicit = true }},
        ]
    """
    bare.save("pyproject.toml", project)
    assert pins(bare, "-r", "pyproject.toml", *H100)[1:] == [
        f"--find-links {PYTORCH}/cu126/torch/",
        "torch==2.8.0+cu126",
    ]
    assert "torch==2.8.0+cpu" in pins(bare, "-r", "pyproject.toml", *WINDOWS)


@pytest.mark.parametrize("folder", ["rocm6.4", "xpu", "nightly/cu128"])
def test_an_index_of_unknown_torches_never_gives_a_cuda_release(bare, folder):
    listing = f"--index-url {PYTORCH}/{folder}\ntorch"
    error = bare.json("plan", "-r", bare.save("r.txt", listing), *H100, exit=2)["error"]
    assert "cannot choose among the builds of torch" in error["message"]
    bare.json("plan", "-r", "r.txt", *H100, "--torch", "2.8.0+cu128", exit=0)


def test_a_build_that_is_named_in_full_is_taken(bare):
    bare.save("c.txt", "torch==2.8.0+cu128")
    assert "torch==2.8.0+cu128" in pins(bare, "-r", bare.save("r.txt", "-c c.txt\ntorch"), *H100)
    listing = bare.save("requirements.lock", f"-i {PYTORCH}/rocm6.4\ntorch==2.8.0+rocm6.4")
    assert pins(bare, "-r", listing, "--python-version", "3.12")[1:] == [
        f"--find-links {PYTORCH}/rocm6.4/torch/",
        "torch==2.8.0+rocm6.4",
    ]


@pytest.mark.parametrize(
    ("torch", "folder", "pin"),
    [
        ("2.8.0 --torch-cuda 12.8", None, "2.8.0"),
        ("2.8.0 --torch-cuda 12.6", "cu126", "2.8.0+cu126"),
        ("2.9.0.dev20250801+cu128", "nightly/cu128", "2.9.0.dev20250801+cu128"),
    ],
)
def test_the_present_torch_is_pinned_to_its_own_build(bare, torch, folder, pin):
    index = [f"--find-links {PYTORCH}/{folder}/torch/"] if folder else []
    assert pins(bare, "einops", *H100, "--torch", *torch.split())[1:] == [*index, f"torch=={pin}", "einops"]


def test_a_torch_that_no_index_has_is_not_pinned(bare):
    _, note, *rest = pins(bare, "einops", *H100, "--torch", "2.8.0a0+5228986c39.nv25.06", "--torch-cuda", "12.9")
    assert (note.endswith("keep the installed one."), rest) == (True, ["einops"])


def test_what_only_looks_like_a_secret_stays_whole(bare):
    repository = "tool @ git+ssh://git@127.0.0.1/org/tool.git"
    assert repository in pins(bare, repository, *H100)
    for name in ("tiktoken", "my-secret"):
        address = f"https://127.0.0.1/{name.replace('-', '_')}-1-py3-none-any.whl"
        project = tomllib.loads(bare.text("plan", f"{name} @ {address}", *H100, "--format", "uv").stdout)
        assert project["tool"]["uv"]["sources"][name] == {"url": address}


@pytest.mark.parametrize("words", ["plan flash-atn", "install flash-atn", "install einops xformer==1"])
def test_a_misspelt_name_reaches_no_index(box, server, words):
    assert "did you mean" in box.json(*words.split(), exit=2)["error"]["message"]
    assert server.requests == []


def test_names_that_are_near_by_chance_are_installed(world):
    world.have_torch()
    world.publish(Package("trio", "1"))
    assert world.box.json("install", "trio", exit=0)["installed"] == ["trio==1"]
    assert "ruamel-yaml" in pins(world.box, "ruamel.yaml", "--offline")


def test_the_command_of_a_plan_gets_its_torch_where_no_gpu_is_in_sight(bare):
    command = last_command(bare.text("plan", "torch", "einops", "--python-version", "3.11", "--driver", "550.54"))
    assert command[1:] == ["install", "torch==2.14.1+cu126", "einops"]


@pytest.mark.parametrize("package", ["triton", "vllm"])
def test_a_package_for_linux_is_not_planned_for_windows(bare, package):
    assert f"{package} is not made for win_amd64" in bare.json("plan", package, *WINDOWS, exit=1).says(
        "wheel.not-found"
    )


@pytest.mark.parametrize("more", [[], ["tiny"]])
def test_a_bundle_for_windows_is_installed_offline(world, box, more):
    box.save("wheels/flash_attn-2.7.9+cu124torch2.5-cp312-cp312-win_amd64.whl", Package("flash_attn", "2.7.9").wheel)
    world.publish(Package("tiny", "1"))
    done = box.text("download", "flash-attn", *more, "-d", "out", *WINDOWS, "--torch", "2.5.1+cu124", *world.sources)
    assert last_command(done)[1:] == ["install", "--offline", "--find-links", "out", "flash-attn", *more]
