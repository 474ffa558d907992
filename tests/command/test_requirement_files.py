"""`install -r`: files as people write and save them."""

import pytest
from binaries import sha256
from sandbox import write_files
from stacks import Package, extension

FLASH = extension("flash_attn", "2.7.9", "2.5")
TINY = Package("tiny", "1", requires=["more; extra == 'all'"])
BACKEND = """
import zipfile
FILES = {
    "mine.pth": __file__.removesuffix("backend.py"),
    "mine-1.dist-info/METADATA": "Metadata-Version: 2.1\\nName: mine\\nVersion: 1\\nRequires-Dist: flash-attn\\n",
    "mine-1.dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
    "mine-1.dist-info/RECORD": "",
}
def build_wheel(folder, *more, **named):
    with zipfile.ZipFile(f"{folder}/mine-1-py3-none-any.whl", "w") as wheel:
        for name, text in FILES.items():
            wheel.writestr(name, text or ",,\\n".join([*FILES, ""]))
    return "mine-1-py3-none-any.whl"
build_editable = build_wheel
"""


@pytest.fixture(autouse=True)
def published(world):
    world.have_torch()
    world.publish(FLASH, TINY, Package("tiny", "2"), Package("more", "1"), Package("other", "1"))


def install(world, text, name="requirements.txt", **variables):
    return set(world.run("install", "-r", world.box.save(name, text), **variables)["installed"])


CLONED = """\
# The model's needs
torch>=2.4  # any recent one
Flash_Attn >= 2.5, \\
    < 3 ; sys_platform == "linux"
pywin32; sys_platform == "win32"
-r more/base.txt
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_cloned_repository(world, box, installer, encoding):
    write_files(box.folder / "more", {"base.txt": "-c pins.txt\ntiny[all]", "pins.txt": "tiny<2\nother==1\n"})
    saved = CLONED.replace("\n", "\n" if encoding == "utf-8" else "\r\n").encode(encoding)
    assert install(world, saved) == {"flash-attn==2.7.9", "tiny==1", "more==1"}
    assert box.real_import("flash_attn, tiny, more") == ""


def test_index_options_and_urls(world, box, server, installer):
    hidden, linked, direct = (Package(name, "1") for name in ("hidden", "linked", "direct"))
    server.add_page("/own/hidden/", {hidden.filename: hidden.wheel})
    server.add_page("/files/", {direct.filename: direct.wheel, FLASH.filename: FLASH.wheel})
    box.save(f"local/{linked.filename}", linked.wheel)
    lines = [
        "--extra-index-url ${SERVER}/own",
        "-f local",
        "hidden",
        "linked",
        f"direct @ {server.url}/files/{direct.filename}",
    ]
    got = install(world, "\n".join([*lines, f"{server.url}/files/{FLASH.filename}"]), SERVER=server.url)
    assert got == {"hidden==1", "linked==1", "direct==1", "flash-attn==2.7.9"}
    world.refuses("install", "-r", "requirements.txt", exit=0, SERVER=server.url)


def test_a_files_own_index_takes_the_place_of_the_installers(world, server, installer):
    own = Package("tiny", "1.5")
    server.add_page("/own/tiny/", {own.filename: own.wheel})
    assert install(world, f"--index-url {server.url}/own\ntiny\n") == {"tiny==1.5"}


def test_hashes(world, box, installer):
    def listing(flash_hash, tiny_hash):
        tiny = f"tiny==1 --hash=sha256:{'0' * 64} --hash=sha256:{tiny_hash}"
        return f"flash-attn==2.7.9 \\\n    --hash=sha256:{flash_hash}\n{tiny}\n"

    right = sha256(FLASH.wheel), sha256(TINY.wheel)
    for wrong in (("1" * 64, right[1]), (right[0], "1" * 64)):
        report = world.refuses("install", "-r", box.save("r.txt", listing(*wrong)), exit=None)
        assert report["exit_code"] in (1, 3)
        assert "hash" in str((report.get("error"), report["findings"])).lower()
    assert install(world, listing(*right)) == {"flash-attn==2.7.9", "tiny==1"}


def test_the_project_itself_as_an_editable(world, box, installer):
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    write_files(box.folder / "project", {"pyproject.toml": system, "backend.py": BACKEND, "mine.py": ""})
    assert install(world, "-e ./project\n") == {"mine==1", "flash-attn==2.7.9"}
    assert box.real_import("mine, flash_attn") == ""


def test_a_pyproject(world, box):
    project = f"""
        [project]
        name = "model"
        requires-python = ">=3.8"
        dependencies = ["torch", "flash-attn", "tiny", "pywin32; os_name == 'nt'"]
        optional-dependencies.dev = ["other"]
        [tool.uv]
        constraint-dependencies = ["tiny<2"]
        sources.flash-attn = {{ path = "wheels/{FLASH.filename}" }}
    """
    assert install(world, project, "pyproject.toml") == {"flash-attn==2.7.9", "tiny==1"}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("tiny=1", "did you mean ==?"),
        ("--global-option=x", "--global-option is not supported"),
        ("-r absent.txt", "no such file"),
        ("other<1", "contradicts other>=1"),
        ("./absent", "does not exist"),
        ("tiny; machine == 'x'", "cannot be decided"),
        ("torch @ git+file:///absent/pytorch", "torch is never compiled"),
        ("tiny --hash=md5:0", "must be sha256"),
        ("--index-url ${UNSET}/simple", "is its variable set?"),
    ],
)
def test_a_line_that_cannot_be_honoured_is_named_before_any_change(world, box, server, line, said):
    report = world.refuses("install", "-r", box.save("r.txt", f"other>=1\n\n{line}\n"), exit=2)
    assert "r.txt, line 3" in report["error"]["message"]
    assert said in report["error"]["message"]
    assert server.requests == []


def test_a_login_in_a_file_is_used_and_never_shown(world, box, server, installer):
    secret = Package("secret", "1")
    server.add_page("/own/secret/", {secret.filename: secret.wheel})
    page = server.routes["/own/secret/"]
    server.routes["/own/secret/"] = lambda request: (
        page(request) if request.headers["Authorization"] == "Basic bWU6aHVudGVyMg==" else request.reply(401)
    )
    index = server.url.replace("//", "//me:hunter2@")
    report = world.run("install", "-v", "-r", box.save("r.txt", f"--extra-index-url {index}/own\nsecret\n"))
    assert report["installed"] == ["secret==1"]
    assert "hunter2" not in f"{report} {report.stderr} {box.snapshot()}"


def test_a_projects_overrides_outrank_every_other_range(world, box):
    world.have_torch()
    world.publish(Package("old", "1", requires=["torch", "base<2"]), *(Package("base", number) for number in "123"))
    project = '[project]\nname = "p"\ndependencies = ["old", "base==1"]\n[tool.uv]\noverride-dependencies = ["base==2"]'
    box.save("pyproject.toml", project)
    assert "only uv" in world.refuses("install", "-r", "pyproject.toml", exit=2)["error"]["message"]
    box.add_uv()
    assert sorted(world.run("install", "-r", "pyproject.toml")["installed"]) == ["base==2", "old==1"]
    assert world.run("install", "-r", "pyproject.toml")["changed"] is False
