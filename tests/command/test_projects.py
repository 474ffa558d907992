"""`install FOLDER`, and the files in which projects keep their dependencies."""

import pytest
from binaries import sha256
from projects import SETUPTOOLS, build_tools, checkout, pyproject, tool
from sandbox import TOOLS
from stacks import Package, extension, steps

FLASH = extension("flash_attn", "2.7.9", "2.5")
TINY = Package("tiny", "1", requires=["more"])
MORE = Package("more", "1")
NEVER_RUN = {"model/__init__.py": "import tiny\nopen(__file__ + '.ran', 'w')\n"}
PARTS = """
[project.optional-dependencies]
gpu = ["flash-attn"]
All_Of_It = ["model[gpu]", "other"]
[dependency-groups]
test = ["other"]
dev = [{include-group = "test"}, "more"]
"""


@pytest.fixture(autouse=True)
def published(world, box):
    box.add_uv()
    world.have_torch()
    world.publish(FLASH, TINY, Package("tiny", "2"), MORE, Package("other", "1"), *build_tools())


@pytest.fixture
def make(box):
    return lambda files: checkout(box.folder / "repo", files)


def installed(world, *arguments):
    return set(world.run("install", *arguments)["installed"])


@pytest.mark.parametrize("editable", [[], ["-e"]])
def test_a_folder_with_an_extra(world, box, make, installer, editable):
    folder = make({"pyproject.toml": pyproject("tiny", more=PARTS), **NEVER_RUN})
    arguments = (*editable, "./repo[all-of-it]", "--installer", installer)
    planned = world.refuses("install", *arguments, "--dry-run", exit=0)
    report = world.run("install", *arguments)
    assert set(report["installed"]) == {"model==1", "tiny==2", "flash-attn==2.7.9", "other==1"}
    assert steps(planned) == steps(report)
    assert list(box.folder.rglob("*.ran")) == []
    assert box.real_import("model, flash_attn") == ""
    assert (folder / "model/__init__.py.ran").exists() == bool(editable)


def test_a_changed_folder_is_built_again(world, box, make):
    for number in "12":
        make({"pyproject.toml": pyproject("tiny"), "model/__init__.py": ""} if number == "1" else {})
        make({"model/value.py": f"print({number})"})
        installed(world, "./repo")
        assert box.shell(f"{box.python} -m model.value").stdout.strip() == number


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("-r repo/pyproject.toml --extra gpu", {"tiny==2", "flash-attn==2.7.9"}),
        ("./repo --group dev", {"model==1", "tiny==2", "other==1", "more==1"}),
        ("--group repo/pyproject.toml:test", {"other==1"}),
    ],
)
def test_extras_and_groups(world, make, arguments, expected):
    make({"pyproject.toml": pyproject("tiny", more=PARTS), **NEVER_RUN})
    assert installed(world, *arguments.split()) == expected


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("./repo[cuda]", "has no extra 'cuda'; it has all-of-it, gpu"),
        ("./repo --group docs", "has no group 'docs'; it has dev, test"),
        ("tiny --extra gpu", "--extra needs a project"),
        ("./wheels", "is no package, and has no requirements.txt"),
        ("./repo --exclude-newer yesterday", "takes a date"),
    ],
)
def test_what_cannot_be_honoured_changes_nothing(world, make, arguments, said):
    make({"pyproject.toml": pyproject("tiny", more=PARTS), **NEVER_RUN})
    assert said in world.refuses("install", *arguments.split(), exit=2)["error"]["message"]


SETUP = """
import setuptools
setuptools.setup(name="model", version="3", packages=["model"], install_requires=[name.lower() for name in ["TINY<2"]],
                 extras_require={"gpu": ["flash-attn"], "docs": ["absent"]})
"""


def test_a_setup_script_is_asked(world, make):
    folder = make({"setup.py": SETUP, **NEVER_RUN})
    assert {name for _, name, _ in steps(world.run("plan", "-r", "repo/setup.py"))} == {"tiny", "more"}
    assert sorted(path.name for path in folder.iterdir()) == ["model", "setup.py"]
    assert installed(world, "./repo[gpu]") == {"model==3", "tiny==1", "more==1", "flash-attn==2.7.9"}


DEAD_INDEX = ("--index-url", "http://127.0.0.1:9/simple", "--retries", "0")
BUILDS = {"setup.py": "import setuptools\nsetuptools.setup(name='model', version='1')", "pyproject.toml": pyproject()}


@pytest.mark.parametrize(("file", "way"), [("setup.py", DEAD_INDEX), ("pyproject.toml", ("--offline",))])
def test_with_no_index_in_reach_a_build_takes_the_installed_tools(world, box, make, installer, file, way):
    make({file: BUILDS[file], "model/__init__.py": ""})
    if (installer, file) == ("uv", "setup.py"):
        world.have(tool("pip"))  # which asks the script for its dependencies
    arguments = ("install", "-e", "./repo", "--installer", installer, *way)
    assert "pyproject.toml or setup.py cannot be fetched" in box.json(*arguments, exit=3)["error"]["message"]
    world.have(*map(tool, ("setuptools", "wheel", "packaging")))
    assert box.json(*arguments, exit=0)["installed"] == ["model==1"]
    assert box.real_import("model") == ""


@pytest.mark.parametrize("mode", ["", "package-mode = false"])
def test_poetrys_tables(world, box, server, make, mode):
    world.publish(tool("poetry-core"))
    private = Package("secret", "1")
    index = server.add_page("/private/secret/", {private.filename: private.wheel}).removesuffix("secret/")
    world.publish(Package("secret", "1.5"))
    file = f"""
        [build-system]
        requires = ["poetry-core"]
        build-backend = "poetry.core.masonry.api"
        [tool.poetry]
        name = "model"
        version = "4"
        {mode}
        source = [{{name = "ours", url = "{index}", priority = "explicit"}}]
        extras.gpu = ["flash-attn"]
        group.dev.dependencies.other = "*"
        [tool.poetry.dependencies]
        python = "^3.8"
        tiny = "^1"
        secret = {{version = "^1", source = "ours"}}
        flash-attn = {{version = "~2.7", optional = true}}
    """
    make({"pyproject.toml": file, **NEVER_RUN})
    expected = {"tiny==1", "more==1", "secret==1", "other==1", "flash-attn==2.7.9", *["model==4"] * (not mode)}
    assert installed(world, "./repo[gpu]", "--group", "dev") == expected


@pytest.mark.parametrize(
    ("files", "itself"),
    [
        ({}, set()),
        ({"pyproject.toml": "[tool.ruff]\nline-length = 100"}, set()),
        ({"pyproject.toml": pyproject()}, {"model==1"}),
        ({"pyproject.toml": '[project]\nname = "model"\nversion = "1"', "second/__init__.py": ""}, set()),
    ],
)
def test_a_folder_without_dependencies_stands_for_its_requirements(world, make, files, itself):
    make({**files, **NEVER_RUN, "Requirements.txt": f"./{TINY.filename}\n" + "-e .\n" * len(itself)})
    make({TINY.filename: TINY.wheel})
    assert installed(world, "./repo") == {"tiny==1", "more==1"} | itself


def test_a_workspace_member_and_the_source_of_an_extra(world, server, make):
    private = Package("other", "0.5")
    index = server.add_page("/private/other/", {private.filename: private.wheel}).removesuffix("other/")
    more = f"""
        optional-dependencies.gpu = ["other"]
        [tool.uv]
        workspace.members = ["packages/*"]
        sources = {{client = {{workspace = true}}, other = [{{index = "ours", extra = "gpu"}}]}}
        index = [{{name = "ours", url = "{index}", explicit = true}}]
    """
    member = f'{SETUPTOOLS}[project]\nname = "client"\nversion = "7"\ndependencies = ["tiny"]'
    make({"pyproject.toml": pyproject("client", more=more), "model/__init__.py": ""})
    make({"packages/a/pyproject.toml": member, "packages/a/client.py": ""})
    assert installed(world, "./repo[gpu]") == {"model==1", "client==7", "tiny==2", "other==0.5"}


def test_another_python_is_named_with_the_command_that_makes_it(world, make):
    make({"pyproject.toml": pyproject(more='requires-python = ">=3.7,<3.9"'), **NEVER_RUN})
    message = world.refuses("install", "./repo", exit=2)["error"]["message"]
    assert "needs Python>=3.7,<3.9" in message
    assert "uv venv --python 3.8 .venv-3.8" in message


CONDA = """\
name: model  # a comment
channels: [pytorch, conda-forge]

dependencies:
  - Python>=3.8
  - pytorch::PyTorch=2.5
  - pytorch-cuda=12.4
  - ffmpeg >=4
  - sympy
  - pip
  - pip:
      - -r more.txt

      - Flash_Attn  # built for that torch
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_environment_file(world, make, encoding):
    world.remove("torch")
    saved = CONDA.replace("\n", "\n" if encoding == "utf-8" else "\r\n").encode(encoding)
    make({"environment.yml": saved, "more.txt": "tiny"})
    report = world.run("install", "./repo")
    assert set(report["installed"]) == {"torch==2.5.1", "tiny==2", "flash-attn==2.7.9"}
    assert [step["action"] for step in report["plan"]["steps"]].count("manual") == 1
    (command,) = report.finding("package.not-installed")["fix"]["commands"]
    assert command.endswith("pip 'ffmpeg >=4'")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("dependencies:\n  - pip:\n\n    - tiny=1", "e.yml, line 4: 'tiny=1' is not a requirement"),
        ("dependencies:\n  - python=3.6.2", "e.yml, line 2: the project needs Python==3.6.*"),
        ("dependencies:\n  - a: [b\n", "it is not YAML"),
        ("jobs: {}", "it is no conda environment"),
    ],
)
def test_a_fault_in_an_environment_file_is_named(world, box, text, said):
    assert said in world.refuses("install", "-r", box.save("e.yml", text), exit=2)["error"]["message"]


def lock_entry(package, url, marker="", wheel=None):
    file = f'{{url = "{url}{package.filename}", hashes.sha256 = "{sha256(wheel or package.wheel)}"}}'
    return f'[[packages]]\nname = "{package.name}"\nversion = "{package.version}"\n{marker}\nwheels = [{file}]\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_lock_is_installed_from_its_own_files(world, box, server, installer, encoding):
    unlisted = Package("unlisted", "5")
    url = server.add_page("/elsewhere/", {each.filename: each.wheel for each in (unlisted, TINY, MORE)})
    head = 'lock-version = "1.0"\nextras = ["x"]\n'
    entries = [lock_entry(TINY, url), lock_entry(MORE, url), lock_entry(unlisted, url, "marker = \"'x' in extras\"")]
    source_only = '[[packages]]\nname = "flash-attn"\nversion = "2.7.9"\nsdist.url = "https://h.invalid/f.tar.gz"\n'
    box.save("pylock.toml", head + lock_entry(TINY, url, wheel=b"other"))
    arguments = ("-r", "pylock.toml", "--installer", installer)
    assert world.refuses("install", *arguments, exit=3)["error"]["code"] == "hash"
    box.save("pylock.toml", (head + "".join(entries) + source_only).replace("\n", "\r\n").encode(encoding))
    assert installed(world, *arguments) == {"tiny==1", "more==1", "flash-attn==2.7.9"}
    assert installed(world, *arguments, "--extra", "x") == {"unlisted==5"}


def test_our_own_lock_installs(world, box):
    box.save("pylock.toml", box.text("plan", "tiny<2", "flash-attn", "--format", "pylock", *world.sources).stdout)
    assert installed(world, "-r", "pylock.toml") == {"tiny==1", "more==1", "flash-attn==2.7.9"}


def test_uvs_lock(world, box, make):
    make({"pyproject.toml": pyproject("tiny<2", more='optional-dependencies.x = ["other"]'), **NEVER_RUN})
    assert box.shell(f"{TOOLS}/uv lock --directory repo --python {box.python}").returncode == 0
    world.publish(Package("more", "2"))
    assert installed(world, "-r", "repo/uv.lock", "--extra", "x") == {"model==1", "tiny==1", "more==1", "other==1"}


def test_a_bundle_installs_the_project_offline(world, box, make):
    make({"pyproject.toml": pyproject("tiny", "flash-attn"), **NEVER_RUN})
    world.run("download", "./repo", "-d", "bundle")
    report = box.json("install", "./repo", "--offline", "--find-links", "bundle", exit=0)
    assert set(report["installed"]) == {"model==1", "tiny==2", "flash-attn==2.7.9"}


@pytest.mark.parametrize("command", ["plan", "install"])
def test_a_served_package_that_no_file_lists_is_named(world, box, make, command):
    code = "from flash_attn import f\ntry:\n    import mamba_ssm\nexcept ImportError:\n    pass\n"
    make({"requirements.txt": "tiny", "train.py": code})
    found = {each["package"]: each for each in world.run(command, "./repo")["findings"]}
    assert (found["flash-attn"]["severity"], found["mamba-ssm"]["severity"]) == ("warning", "note")
    box.add_doctor()
    assert box.shell(found["flash-attn"]["fix"]["commands"][0]).returncode == 0
    assert box.real_import() == ""


def test_pygs_page_is_no_folder_of_pytorchs_index(world, box, server):
    page = server.add_page("/whl/torch-2.5.0+cu124.html", {})
    world.remove("torch")
    assert "torch==2.5.1" in installed(world, "-r", box.save("r.txt", f"-f {page}\ntorch<2.6"))


def test_an_old_torch_gets_the_cuda_of_the_environment_file(box):
    file = box.save("e.yml", "dependencies: [pytorch=1.12.1, torchvision=0.13.1, cudatoolkit=11.6]")
    report = box.json("plan", "-r", file, "--python-version", "3.9", "--offline", exit=0)
    assert report["plan"]["torch"] == {"version": "1.12.1", "cuda": "11.6", "changes": True}
    assert "/whl/cu116/torchvision/" in report["plan"]["commands"][0]


def test_a_torch_of_an_older_python_names_that_python(box):
    arguments = ("plan", "torch==2.0.1", "torchvision", "--python-version", "3.12", "--offline")
    fix = box.json(*arguments, exit=1).finding("wheel.not-found")["fix"]
    assert fix["commands"] == ["uv venv --python 3.11 .venv-3.11"]
    assert "upload times" in box.json(*arguments, "--exclude-newer", "2024-01-01", exit=2)["error"]["message"]
