"""pip's and uv's own settings choose where dependencies come from, and never what goes where."""

import re
import subprocess
import sys

import pytest
import servers
from binaries import flash_name, flash_wheel, wheel
from sandbox import Sandbox, write_files

TINY = {f"tiny-{number}-py3-none-any.whl": wheel("tiny", number, {"tiny.py": f"v = {number}"}) for number in "123"}


def offer(box, requires=("torch", "tiny")):
    box.add_flash("2.6.0")
    wheels = {flash_name(version): flash_wheel(version, requires=requires) for version in ("2.7.0", "2.7.9")}
    return (
        "install",
        "--upgrade",
        "--no-publishers",
        "--find-links",
        write_files(box.folder / "wheels", {**wheels, **TINY}),
    )


def named_wheel(box):
    return box.save(flash_name(), flash_wheel(requires=("torch", "tiny")))


def add_index(folder):
    write_files(folder, {f"tiny/{name}": contents for name, contents in TINY.items()})
    write_files(folder, {"tiny/index.html": "".join(f'<a href="{name}">{name}</a>' for name in TINY)})


@pytest.fixture(scope="session")
def old_pip(tmp_path_factory):
    """The pip that came with this Python."""
    folder = tmp_path_factory.mktemp("old-pip")
    if subprocess.run([sys.executable, "-m", "venv", folder], capture_output=True).returncode != 0:
        pytest.skip("this Python came without pip")
    return list(folder.glob("lib/*/site-packages/pip*"))


@pytest.fixture(params=["pip", "old pip", "uv"])
def any_installer(request, box):
    if request.param != "pip":
        box.use_uv()
    if request.param == "old pip":
        (box.bin / "uv").unlink()
        for path in request.getfixturevalue("old_pip"):
            (box.site / path.name).symlink_to(path)
    return request.param


def assert_went_as_planned(box, report):
    assert report["installed"] == ["flash-attn==2.7.9", "tiny==3"]
    assert not (box.folder / "other").exists()
    assert not (box.folder / "home/.local/lib").exists()
    names = {path.name.partition("-")[0] for path in box.site.glob("*.dist-info")}
    assert names - {"pip"} == {"flash_attn", "tiny", "torch"}
    assert (box.site / "tiny.py").read_text() == "v = 3"
    assert not (box.site / "tiny.py").is_symlink()
    assert box.real_import("flash_attn, tiny") == ""


def harmful_pip_settings(box):
    box.save("more.txt", "absent-package")
    other = box.folder / "other"
    places = dict.fromkeys(("target", "prefix", "root", "log", "report", "python"), other)
    switches = dict.fromkeys(("user", "dry-run", "require-hashes", "quiet"), "1")
    return {**places, **switches, "no-binary": ":all:", "requirement": "more.txt", "editable": ".", "platform": "win32"}


@pytest.mark.parametrize("place", ["env/pip.conf", "home/.config/pip/pip.conf", "variables"])
@pytest.mark.parametrize("any_installer", ["pip", "old pip"], indirect=True)
def test_pips_settings_do_not_move_an_install(box, any_installer, place):
    settings = harmful_pip_settings(box)
    del box.variables["PIP_CONFIG_FILE"]
    if place == "variables":
        box.variables.update({"PIP_" + name.upper().replace("-", "_"): str(each) for name, each in settings.items()})
    else:
        lines = "".join(f"{name} = {value}\n" for name, value in settings.items())
        box.save(place, f"[global]\n{lines}[install]\n{lines}")
    assert_went_as_planned(box, box.json(*offer(box), exit=0))


HARMFUL_UV = """
override-dependencies = ["flash-attn==2.7.0", "tiny==1"]
exclude-dependencies = ["tiny"]
link-mode = "symlink"
[{0}pip]
target = "other"
prefix = "other"
require-hashes = true
no-binary = [":all:"]
resolution = "lowest"
python-platform = "windows"
"""


@pytest.mark.parametrize("place", ["uv.toml", "pyproject.toml", "home/.config/uv/uv.toml", "variables"])
def test_uvs_settings_do_not_move_an_install(box, place):
    box.use_uv()
    if place == "variables":
        box.save("overrides.txt", "flash-attn==2.7.0\ntiny==1")
        box.save("excluded.txt", "tiny\nflash-attn")
        box.variables.update(UV_OVERRIDE="overrides.txt", UV_EXCLUDE="excluded.txt", UV_LINK_MODE="symlink")
        box.variables.update(UV_REQUIRE_HASHES="1", UV_RESOLUTION="lowest", UV_PYTHON="other", UV_WORKING_DIR="other")
    else:
        box.save(place, "[tool.uv]" + HARMFUL_UV.format("tool.uv.") if "project" in place else HARMFUL_UV.format(""))
    assert_went_as_planned(box, box.json(*offer(box), exit=0))


def test_a_wrappers_settings_are_filtered_too(box):
    wrapper = box.add_program("wrap", f'PIP_TARGET={box.folder}/other exec {box.python} "$@"')
    box.save("pip.py", "raise SystemExit('a stray file')")
    assert_went_as_planned(box, box.json(*offer(box), "--python", wrapper, exit=0))


def test_the_index_in_pips_file_is_used(box, server):
    server.add_page("/own/tiny/", TINY)
    del box.variables["PIP_INDEX_URL"]
    settings = f"[global]\nindex-url = {server.url}/simple\n[install]\nindex-url = {server.url}/own\n"
    report = box.json("install", named_wheel(box), exit=0, PIP_CONFIG_FILE=str(box.save("pip.conf", settings)))
    assert report["installed"] == ["flash-attn==2.7.9", "tiny==3"]


def test_uvs_files_are_merged_as_uv_merges_them(box):
    """The workspace's root speaks for its member, a path starts from its file, and the user's own file adds to it."""
    box.use_uv()
    add_index(box.folder / "index")
    index = '[[{}index]]\nname = "ours"\nurl = "{}"\ndefault = true\n'
    box.save("pyproject.toml", '[tool.uv.workspace]\nmembers = ["parts/*"]\n' + index.format("tool.uv.", "./index"))
    box.save("parts/a/pyproject.toml", '[project]\nname = "a"\nversion = "1"\n[tool.uv]\nno-index = true\n')
    box.save("home/.config/uv/uv.toml", 'constraint-dependencies = ["tiny<3"]\n' + index.format("", "./absent"))
    asked = box.shell("cd parts/a; uv pip install --offline --dry-run tiny")
    assert "tiny==2" in asked.stderr
    path = named_wheel(box)
    box.folder /= "parts/a"
    assert box.json("install", path, exit=0)["installed"] == ["flash-attn==2.7.9", "tiny==2"]


def constrain(box, installer, lines):
    box.variables["UV_CONSTRAINT" if installer == "uv" else "PIP_CONSTRAINT"] = str(box.save("pins.txt", lines))


def notes_of(report):
    return [each["summary"] for each in report["findings"] if each["code"] == "package.conflict"]


def test_constraints_steer_the_choice_and_are_named(box, any_installer):
    box.save("deeper/more.txt", "tiny==1 ; python_version < '3'\r\ntiny<3\r\n".encode("utf-16"))
    gap = " " if any_installer == "uv" else " \\\n  "  # uv cannot continue a line there
    constrain(box, any_installer, f"# ours\nFlash_Attn{gap}<2.7.5  # too new\n-c deeper/more.txt\nunrelated==1\n")
    report = box.json(*offer(box), exit=0)
    assert report["installed"] == ["flash-attn==2.7.0", "tiny==2"]
    assert notes_of(report) == [
        f"the constraint flash-attn<2.7.5 in {box.folder}/pins.txt allows 2.7.0",
        f"the constraint tiny<3 in {box.folder}/deeper/more.txt allows 2",
    ]


def test_constraints_in_settings_files(box, installer):
    box.save("pyproject.toml", '[tool.uv]\nconstraint-dependencies = ["flash-attn<2.7.5", "tiny==1"]')
    box.save("env/pip.conf", "[install]\nconstraint = " + str(box.save("pins.txt", "flash-attn<2.7.5\ntiny==1")))
    del box.variables["PIP_CONFIG_FILE"]
    report = box.json(*offer(box), exit=0)
    assert report["installed"] == ["flash-attn==2.7.0", "tiny==1"]
    assert ("pyproject.toml" if installer == "uv" else "pins.txt") in notes_of(report)[0]


def test_constraints_at_a_url(box, server):
    server.routes.update({"/pins/a.txt": b"-c b.txt", "/pins/b.txt": b"flash-attn==2.7.0"})
    report = box.json("install", named_wheel(box), exit=1, PIP_CONSTRAINT=f"{server.url}/pins/a.txt")
    assert "/pins/b.txt rules out 2.7.9" in report.says("package.conflict")


def test_a_constraint_that_cannot_be_kept(box, installer):
    install = offer(box)
    before = box.snapshot()
    constrain(box, installer, "flash-attn==2.5.0")
    assert "pins.txt rules out 2.7.9" in box.json(*install, "--reinstall", exit=1).says("package.conflict")
    assert box.json(*install, exit=1).codes() == ["package.conflict"]
    path = box.folder / "wheels" / flash_name()
    assert box.json("install", path, exit=1).codes() == ["package.conflict"]
    constrain(box, installer, "tiny==9")
    assert re.search("tiny==9.*pins.txt", str(box.json(*install, "--reinstall", exit=3)["error"]))
    (box.folder / "pins.txt").unlink()
    assert "pins.txt" in box.json(*install, exit=2)["error"]["message"]
    assert box.snapshot() == before
    constrain(box, installer, "flash-attn==2.5.0")
    assert box.json("install", path, "--force", *install[2:], exit=0).codes("warning") == ["package.conflict"]


def test_every_kind_of_file_is_foreseen(box, any_installer):
    def kinds(name):
        data = {f"{name}-1.data/{kind}/{name}_{kind}.py": "#!python\n" for kind in ("scripts", "headers", "data")}
        data.update({f"{name}-1.data/{kind}/{name}_{kind}.py": "" for kind in ("purelib", "platlib")})
        return {**data, f"{name}/a.b.py": "", "INFO/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n"}

    folder = write_files(
        box.folder / "wheels", {"Odd_Name-1-py3-none-any.whl": wheel("Odd_Name", "1", kinds("Odd_Name"))}
    )
    source = ("--find-links", folder)
    before = box.snapshot()
    box.json("install", box.save(flash_name(), flash_wheel(code="1/0", requires=["odd.name"])), *source, exit=1)
    assert box.snapshot() == before
    box.json("install", box.save(flash_name(), flash_wheel(requires=["odd.name"])), *source, exit=0)
    info = box.site / "Odd_Name-1.dist-info"
    assert (info / "INSTALLER").read_text().strip() == any_installer.split()[-1]
    assert not (info / "direct_url.json").exists()
    assert all(
        (box.site / row.split(",")[0]).exists() for row in (info / "RECORD").read_text().split() if "Name-1" in row
    )


@pytest.mark.parametrize("with_uv", [False, True])
def test_odd_characters_in_every_path(tmp_path, with_uv):
    box = Sandbox(write_files(tmp_path / "a; b #c [d],%41", {"tmp/README": ""}))
    box.add_torch()
    box.add_uv() if with_uv else box.add_pip()
    folder = write_files(box.folder / "wheels", TINY)
    path = box.save(flash_name().replace("+", "%2B"), flash_wheel(requires=["tiny"]))
    # LD_LIBRARY_PATH cannot hold a semicolon.
    variables = {"TMPDIR": str(box.folder / "tmp"), "LD_LIBRARY_PATH": ""}
    report = box.json("install", path, "--find-links", folder, "--gpu", "A100", exit=0, **variables)
    assert report["installed"] == ["flash-attn==2.7.9", "tiny==3"]


@pytest.mark.parametrize("code", ["print('hi', end='')", "import sys; sys.stdout = sys.stderr"])
def test_start_up_output(box, code):
    write_files(box.site, {"noisy.py": code, "noisy.pth": "import noisy\n"})
    constrain(box, "pip", "flash-attn<2.7.5")
    assert box.json(*offer(box), "--dry-run", exit=0)["match"]["wheel"]["filename"] == flash_name("2.7.0")


def test_cert_adds_to_what_the_installer_trusts(box, any_installer):
    """The index is under a CA that the user's variables trust, and a second one under the CA of --cert."""
    del box.variables["FA_DOCTOR_OFFLINE"]
    path = box.save(flash_name(), flash_wheel(requires=["tiny", "other"]))
    with servers.SecureServer(box.folder / "first") as first, servers.SecureServer(box.folder / "second") as second:
        first.add_page("/tiny/", TINY)
        second.add_page("/other/", {"other-1-py3-none-any.whl": wheel("other", "1", {"other.py": ""})})
        box.variables.update(PIP_INDEX_URL=first.url, UV_DEFAULT_INDEX=first.url, PIP_RETRIES="0", UV_HTTP_RETRIES="0")
        box.variables.update(SSL_CERT_FILE=first.authority, REQUESTS_CA_BUNDLE=first.authority)
        install = ("install", path, "--extra-index-url", second.url)
        assert box.json(*install, exit=3)["error"]["code"] == "installer"
        assert len(box.json(*install, "--cert", second.authority, exit=0)["installed"]) == 3


def test_a_trickle_inside_the_installer_ends(box, server, installer):
    name, contents = next(iter(TINY.items()))
    server.add_page("/simple/tiny/", {name: contents}, metadata=True)
    server.routes[f"/simple/tiny/{name}"] = lambda request: servers.drip(request, contents, 1, 0.2)
    before = box.snapshot()
    report = box.json("install", "tiny", "--no-publishers", "--timeout", "0.5", exit=3)
    assert ("too slow" in report["error"]["message"], box.snapshot()) == (True, before)
