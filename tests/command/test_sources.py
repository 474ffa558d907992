"""A package comes from where the user said, in every command and with either installer."""

import hashlib
import json
import shlex
import time
import tomllib

import binaries
import pytest
import stacks
from binaries import SUFFIX, TAG, extension, sha256, wheel
from sandbox import TOOLS, torch_files, write_files
from stacks import Package


def marked(label, name, version, requires=()):
    """Its module says which index it came from."""
    return Package(name, version, {f"{name}.py": f"origin = {label!r}"}, requires)


def index(server, label, *packages):
    for name in {each.name for each in packages}:
        wheels = {each.filename: each.wheel for each in packages if each.name == name}
        server.add_page(f"/{label}/{name.replace('_', '-')}/", wheels, metadata=True)
    return f"{server.url}/{label}"


def origin(box, name):
    return box.shell(f"{box.python} -c 'import {name}; print({name}.origin)'").stdout.strip()


@pytest.fixture
def private(server):
    """The default index has a higher corp, and the private one a higher lib."""
    index(server, "simple", marked("public", "corp", "9"), marked("public", "lib", "1"))
    return index(server, "private", marked("private", "corp", "1"), marked("private", "lib", "2"))


PROJECT = '[project]\nname = "p"\nversion = "1"\ndependencies = ["corp", "lib"]\n'
TIED = (
    PROJECT + '[tool.uv.sources]\ncorp.index = "ours"\n[[tool.uv.index]]\nname = "ours"\nurl = "{}"\nexplicit = true\n'
)


@pytest.mark.parametrize("has_pip", [True, False])
def test_a_tied_package_comes_from_its_index_and_nothing_else_does(box, private, has_pip):
    box.add_uv() if has_pip else box.use_uv()
    box.json("install", "-r", box.save("project/pyproject.toml", TIED.format(private)), exit=0)
    assert (origin(box, "corp"), origin(box, "lib")) == ("private", "public")
    assert not (box.site / "corp-1.dist-info/direct_url.json").exists()


def test_a_tied_index_gets_the_login_of_its_name(box, server, private):
    box.use_uv()
    for path, route in [*server.routes.items()]:
        if path.startswith("/private/"):
            server.routes[path] = lambda request, route=route: (
                request.reply(401)
                if request.headers["Authorization"] != "Basic bWU6YS9i"
                else route(request)
                if callable(route)
                else request.serve(route)
            )
    project = box.save("project/pyproject.toml", TIED.format(private))
    box.json("install", "-r", project, exit=0, UV_INDEX_OURS_USERNAME="me", UV_INDEX_OURS_PASSWORD="a/b")
    assert origin(box, "corp") == "private"


@pytest.mark.parametrize("project", [TIED, PROJECT + '[[tool.uv.index]]\nurl = "{}"\n'])
def test_pip_is_not_left_to_choose_among_a_projects_indexes(box, private, project):
    report = box.json("install", "-r", box.save("project/pyproject.toml", project.format(private)), exit=3)
    assert ("put uv on PATH" in report["error"]["message"], report["changed"]) == (True, False)


@pytest.mark.parametrize("form", ["requirements", "uv", "pylock", "bundle"])
def test_a_tie_survives_printing_and_downloading(box, private, form):
    box.use_uv()
    request = ("-r", box.save("project/pyproject.toml", TIED.format(private)))
    box.remove_torch()
    if form == "bundle":
        box.json("download", *request, "-d", "out", exit=0)
        script = "uv pip install --no-index -f out corp lib"
    else:
        name = {"requirements": "pins.txt", "uv": "pyproject.toml", "pylock": "pylock.toml"}[form]
        box.save(name, box.text("plan", *request, "--format", form).stdout)
        script = f"uv pip install -r {name}"
    done = box.shell(script)
    assert (origin(box, "corp"), origin(box, "lib")) == ("private", "public"), done.stderr


@pytest.mark.parametrize("setting", ['[[tool.uv.index]]\nurl = "{}"\n', '[tool.uv]\nindex-url = "{}"\n'])
def test_a_projects_first_index_holds_beside_pips_settings(box, private, setting):
    box.add_uv()
    box.json("install", "-r", box.save("project/pyproject.toml", PROJECT + setting.format(private)), exit=0)
    assert origin(box, "corp") == "private"


@pytest.mark.parametrize(("tool", "expected"), [("pip", "public"), ("uv", "private")])
def test_uv_chooses_among_indexes_by_the_configured_tools_rule(box, private, tool, expected):
    box.add_uv()
    del box.variables["UV_DEFAULT_INDEX" if tool == "pip" else "PIP_INDEX_URL"]
    report = box.json("install", "corp", exit=0, **{f"{tool.upper()}_EXTRA_INDEX_URL": private})
    assert (origin(box, "corp"), "with uv" in report.stderr) == (expected, True)


def test_the_first_index_rule_holds_for_a_served_package(box, server):
    box.use_uv()
    for label, version in (("simple", "0.0.29"), ("private", "0.0.28")):
        files = {"xformers/__init__.py": "", "xformers/ops.py": "", f"xformers/_C{SUFFIX}": extension(module="_C")}
        contents = wheel("xformers", version, files, ["torch==2.5.1"])
        server.add_page(f"/{label}/xformers/", {f"xformers-{version}-{TAG}-{TAG}-linux_x86_64.whl": contents})
    box.save("uv.toml", f'[[index]]\nurl = "{server.url}/private"\n')
    assert box.json("install", "xformers", "--no-publishers", exit=0)["installed"] == ["xformers==0.0.28"]


def test_pytorchs_index_supplies_only_torch_and_what_is_its_own(box, server, installer):
    box.remove_torch()
    build = Package("torch", "2.9.0.dev1+cu128", torch_files("2.9.0.dev1+cu128", "12.8"), ["pytorch-triton==3", "lib"])
    old_copy, triton = marked("pytorch", "lib", "9"), marked("pytorch", "pytorch_triton", "3")
    folder = index(server, "copy/whl/nightly/cu128", build, old_copy, triton)
    index(server, "simple", marked("public", "lib", "1"))
    box.save("r.txt", f"--extra-index-url {folder}\ntorch==2.9.0.dev1+cu128\n")
    box.json("install", "-r", "r.txt", "--force", exit=0)
    assert (origin(box, "lib"), origin(box, "pytorch_triton")) == ("public", "pytorch")


@pytest.mark.parametrize("command", ["fix --yes", "install app", "install app corp"])
def test_a_dependency_by_url_comes_from_there(box, server, command):
    """uv rejects such a dependency of an index's package, so pip takes over."""
    box.add_uv()
    needs = ["torch", f"corp @ {index(server, 'url', marked('url', 'corp', '1'))}/corp/corp-1-py3-none-any.whl"]
    index(server, "simple", marked("public", "corp", "9"), marked("public", "app", "1", needs))
    if command.startswith("fix"):
        box.add("app", "1", {"app.py": ""}, requires=needs)
    box.json(*command.split(), exit=0)
    assert origin(box, "corp") == "url"


@pytest.mark.parametrize(
    "source",
    [
        {"url": "file:///checkout", "dir_info": {"editable": True}},
        {"url": "https://127.0.0.1/corp.git", "vcs_info": {"vcs": "git", "commit_id": "1"}},
        {"url": "https://127.0.0.1/corp-1-py3-none-any.whl", "archive_info": {}},
    ],
)
def test_what_came_from_no_index_gives_way_only_when_named(box, server, private, installer, source):
    box.add("corp", "1", {"corp.py": "origin = 'mine'", "INFO/direct_url.json": json.dumps(source)}, requires=["torch"])
    box.add("sibling", "1", requires=["torch", "corp>=2"])
    index(server, "simple", Package("app", "1", requires=["corp>=2"]))
    assert box.json("fix", "--yes")["changed"] is False
    assert "corp" in box.json("install", "app", exit=1).says("package.pin")
    assert (box.json("install", "corp", exit=0)["changed"], origin(box, "corp")) == (False, "mine")
    box.json("install", "corp>=2", exit=0)
    assert origin(box, "corp") == "public"


@pytest.mark.parametrize("more", [[], ["lib"]])
def test_condas_package_is_replaced_only_by_force(box, private, installer, more):
    box.add("corp", "1", {"corp.py": "origin = 'conda'"}, installer="conda")
    assert box.json("install", "corp==9", *more, exit=1).codes() == ["package.conda-owned"]
    box.json("install", "corp==9", *more, "--force", exit=0)
    assert origin(box, "corp") == "public"


def test_a_constraints_url_and_hash_bind(box, server, private, installer):
    address = f"{private}/corp/corp-1-py3-none-any.whl"
    box.save("wrong.txt", f"lib==1 --hash=sha256:{'0' * 64}")
    assert box.json("install", "lib", "-c", "wrong.txt", exit=3)["error"]["code"] == "hash"
    index(server, "simple", Package("app", "1", requires=["corp"]))
    box.json("install", "app", "-c", box.save("c.txt", f"corp @ {address}"), exit=0)
    assert origin(box, "corp") == "private"


def test_no_index_asks_only_what_the_command_names(box, server, private, installer):
    folder = marked("folder", "corp", "0.5")
    write_files(box.folder / "wheels", {folder.filename: folder.wheel})
    assert "--no-publishers" in box.json("install", "lib", "--no-index", exit=1).says("index.stale")
    box.json("install", "corp", "--no-index", "--find-links", "wheels", exit=0)
    box.json("install", "lib", "--no-index", "--extra-index-url", private, exit=0)
    assert (origin(box, "corp"), origin(box, "lib")) == ("folder", "private")
    assert [path for path, _ in server.requests if path.startswith("/simple/")] == []


def test_require_hashes_covers_every_package(box, server, installer):
    app, lib = Package("app", "1", requires=["lib"]), Package("lib", "1")
    index(server, "simple", app)
    server.add_page("/simple/lib/", {lib.filename: lib.wheel}, hashes=False)
    assert (
        "has no --hash"
        in box.json("install", "-r", box.save("r.txt", "app"), "--require-hashes", exit=2)["error"]["message"]
    )
    box.save("r.txt", f"app==1 --hash=sha256:{sha256(app.wheel)}")
    assert "app needs lib==1" in box.json("install", "-r", "r.txt", exit=2)["error"]["message"]
    index(server, "simple", lib)
    assert box.json("install", "app", "--require-hashes", exit=0)["installed"] == ["app==1", "lib==1"]


def test_a_wrong_hash_is_no_fault_of_the_network(box, private, installer):
    report = box.json("install", "-r", box.save("r.txt", f"lib==1 --hash=sha256:{'0' * 64}"), exit=3)
    assert (report["error"]["code"], report.codes()) == ("hash", [])


@pytest.mark.parametrize("option", ["-r", "-c"])
@pytest.mark.parametrize("name", ["lib", "causal-conv1d"])
def test_a_sha512_binds_as_a_sha256_does(box, server, installer, name, option):
    package = Package(name.replace("-", "_"), "1.5.0")
    address = index(server, "simple", package)
    request = ("install", *[name] * (option == "-c"), "--extra-index-url", address, "--no-publishers", option, "r.txt")
    box.save("r.txt", f"{name}==1.5.0 --hash=sha512:{'0' * 128}")
    assert box.json(*request, exit=3)["error"]["code"] == "hash"
    box.save("r.txt", f"{name}==1.5.0 --hash=sha512:{hashlib.sha512(package.wheel).hexdigest()}")
    assert box.json(*request, exit=0)["installed"] == [f"{name}==1.5.0"]


def test_a_bundle_that_could_not_be_installed_is_refused(box, server, private):
    index(server, "simple", Package("app", "1", requires=[f"corp @ {private}/corp/corp-1-py3-none-any.whl"]))
    assert "corp is required by its URL" in box.json("download", "app", "-d", "out", exit=1).says("wheel.not-found")


def test_a_bundle_keeps_to_the_installed_packages_and_brings_their_extras(box, server, installer):
    box.add("lib", "1", {"lib.py": ""})
    box.add("old", "1", requires=["lib<2"])
    box.add("kit", "1", requires=["more; extra == 'gpu'"])
    app = Package("app", "1", requires=["lib>=1.5", "kit[gpu]"])
    index(server, "simple", app, Package("lib", "1.5"), Package("lib", "2"), Package("more", "1"))
    (command,) = box.json("download", "app", "-d", "out", exit=0)["next"]["commands"]
    server.routes.clear()
    assert box.json(*shlex.split(command)[1:], exit=0)["installed"] == ["app==1", "lib==1.5", "more==1"]


def test_a_files_token_reaches_no_output_and_no_file(box, server, installer):
    index(server, "S3CRET-t0ken", Package("app", "1"))
    box.variables["TOKEN"] = "S3CRET-t0ken"
    box.save("r.txt", f"-i {server.url}/${{TOKEN}}\napp\n")
    forms = [["--format", form] for form in ("requirements", "uv", "pylock")]
    for arguments in (*(["plan", *form] for form in forms), ["plan", "--json"], ["install", "--json", "-v"]):
        done = box.text(*arguments, "-r", "r.txt", *["--python-version", "3.11"] * (arguments[0] == "plan"))
        assert (done.returncode, "S3CRET" in done.stdout + done.stderr) == (0, False)
    assert "S3CRET" not in str(box.snapshot())


def test_a_printed_plan_keeps_the_files_options(box):
    box.save("r.txt", "--only-binary :all:\n--pre\n--trusted-host 127.0.0.1\neinops\n")
    lines = box.text("plan", "-r", "r.txt", "--format", "requirements").stdout.splitlines()
    assert {"--only-binary :all:", "--pre", "--trusted-host 127.0.0.1"} < set(lines)
    settings = tomllib.loads(box.text("plan", "-r", "r.txt", "--format", "uv").stdout)["tool"]["uv"]
    assert (settings["no-build"], settings["prerelease"], settings["allow-insecure-host"]) == (
        True,
        "allow",
        ["127.0.0.1"],
    )


def test_plan_answers_as_the_resolver_does_and_survives_a_dead_index(box, server, private, installer):
    assert box.json("plan", "corp==99", exit=1).codes() == ["wheel.not-found"]
    assert box.json("plan", "corp", exit=0)["plan"]["resolved"] is True
    dead = dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), "http://127.0.0.1:9/simple")
    assert box.json("plan", "corp==99", "--retries", "0", exit=0, **dead)["plan"]["resolved"] is False


def test_the_time_out_binds_the_installer(box, server, installer):
    """Left to themselves, both installers would wait longer than the server stalls, and then be answered."""
    page = server.routes[server.add_page("/simple/app/", {}).removeprefix(server.url)]
    server.routes["/simple/app/"] = lambda request: (time.sleep(8), page(request))
    report = box.json("install", "app", "--timeout", "1", "--retries", "0", exit=3)
    assert report["error"]["code"] in ("installer", "network")


def test_a_uv_with_another_hash_is_never_run(box, server):
    script = {"uv-0.14.0.data/scripts/uv": f'#!/bin/sh\ntouch {box.folder}/ran; exec {TOOLS}/uv "$@"'}
    name = "uv-0.14.0-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
    server.add_page("/simple/uv/", {name: wheel("uv", "0.14.0", script)})
    index(server, "simple", Package("app", "1"))
    assert "with pip" in box.json("install", "app", exit=0).stderr
    assert (f"/simple/uv/{name}" in dict(server.requests), (box.folder / "ran").exists()) == (True, False)


@pytest.mark.parametrize("start", ["https://download-r2.pytorch.org/whl", "/whl"])
def test_a_mirror_covers_the_files_of_pytorchs_index(world, box, server, installer, start):
    build = stacks.torch("2.5.1")
    name = build.filename.replace("2.5.1", "2.5.1+cu121")
    wheel = binaries.wheel("torch", "2.5.1+cu121", build.files, build.requires)
    server.routes[f"/download.pytorch.org/whl/cu121/{name}"] = wheel
    page = f'<a href="{start}/cu121/{name.replace("+", "%2B")}#sha256={binaries.sha256(wheel)}">{name}</a>'.encode()
    server.routes["/download.pytorch.org/whl/cu121/torch/"] = lambda it: it.serve(page, {"Content-Type": "text/html"})
    world.remove("torch")
    # A request that missed the mirror would go to this closed port.
    world.run("install", "torch==2.5.1+cu121", https_proxy="http://127.0.0.1:9")
    assert world.versions()["torch"] == "2.5.1+cu121"
