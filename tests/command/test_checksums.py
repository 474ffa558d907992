"""SHA256SUMS as people save it, and what `download -d` may do to a folder."""

import pytest
from binaries import flash_name, flash_wheel, sha256, wheel
from sandbox import write_files

NAME = flash_name()
ESCAPED = NAME.replace("+", "%2B")
EINOPS = "einops-0.8.0-py3-none-any.whl"
WRONG = "0" * 64
SOURCE = ("--no-publishers", "--find-links", "wheels")
DOWNLOAD = ("download", "-d", "out", *SOURCE)


@pytest.fixture
def right(box):
    """The hash of the one wheel in wheels/."""
    return sha256(box.save(f"wheels/{NAME}", flash_wheel()).read_bytes())


@pytest.mark.parametrize(
    ("form", "encoding"),
    [
        ("{hash}  {name}", "utf-8"),
        ("# mine\r\n\r\n{upper} *{name}\r\n", "utf-8-sig"),
        ("{upper}  .\\{name}\r\n", "utf-16"),
        ("{hash}  C:\\Users\\Zoë\\wheels\\{name}\r\n", "utf-16"),
        ("\\{hash}  wheels\\\\{name}\n", "utf-8"),
        ("{hash}  dist/{escaped}\n", "utf-8"),
        ("SHA256 (./{name}) = {hash}\n", "utf-8"),
        ("SHA2-256({name})= {hash}\n", "utf-8"),
        ("\r\nAlgorithm  Hash   Path\r\n---------  ----   ----\r\nSHA256     {upper}   D:\\{name}  \r\n", "utf-16"),
    ],
)
def test_every_spelling_is_honoured(box, right, form, encoding):
    for listed, exit in [(WRONG, 3), (right, 0)]:
        listing = form.format(hash=listed, upper=listed.upper(), name=NAME, escaped=ESCAPED)
        box.save("wheels/SHA256SUMS", listing.encode(encoding))
        report = box.json(*DOWNLOAD, exit=exit)
        assert (report.get("error", {}).get("code"), report.codes("warning")) == ("hash" if exit else None, [])


def test_a_namesake_in_a_subfolder_has_its_own_line(box, right):
    box.save(f"wheels/old/{NAME}", "older")
    box.save("wheels/SHA256SUMS", f"{sha256(b'older')}  old/{NAME}\n")
    assert f"not listed: {NAME}" in box.json(*DOWNLOAD, exit=0).says("wheel.no-hash")
    box.save("wheels/SHA256SUMS", f"{right}  {NAME}\n{sha256(b'older')}  old/{NAME}\n")
    assert box.json(*DOWNLOAD, exit=0).codes("warning") == []


@pytest.mark.parametrize(
    ("listing", "said"),
    [("", "is empty"), (f"{WRONG}  {NAME[:30]}", "cut short"), (f"{WRONG}  {EINOPS}\n", "leaves out")],
)
@pytest.mark.parametrize("what", [SOURCE, (f"wheels/{NAME}",)])
def test_an_unlisted_wheel_is_a_warning(box, right, listing, said, what):
    box.save("wheels/SHA256SUMS", listing)
    report = box.json("install", "--dry-run", *what, exit=0)
    assert report.codes("warning") == ["wheel.no-hash"]
    assert said in report.says("wheel.no-hash")


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"SHA256SUMS": f"# mine\r\n{WRONG[:40]}"}, "line 2 of"),
        ({"SHA256SUMS": f"{WRONG}  {NAME}\n{'1' * 64}  ./{NAME}\n"}, "more than one hash"),
        ({"SHA256SUMS/inside": ""}, "not a regular file"),
    ],
)
def test_an_unusable_list_is_an_error(box, right, files, said):
    write_files(box.folder / "wheels", files)
    assert said in box.json("install", *SOURCE, exit=2)["error"]["message"]


@pytest.mark.parametrize("command", [("install",), ("download", "-d", "out")])
@pytest.mark.parametrize("place", ["{uri}", "{path}/index.html"])
def test_dependencies_are_checked_however_the_folder_is_named(box, command, place):
    flash = flash_wheel(requires=("torch", "einops"))
    files = {
        NAME: flash,
        EINOPS: wheel("einops", "0.8.0", {"einops.py": ""}),
        "index.html": f'<a href="{NAME}">a</a><a href="{EINOPS}">b</a>',
        "SHA256SUMS": f"{sha256(flash)}  {NAME}\n{WRONG}  .\\{EINOPS}\n",
    }
    folder = write_files(box.folder / "my wheels", files)
    place = place.format(uri=folder.as_uri(), path=folder)
    error = box.json(*command, "--no-publishers", "--find-links", place, exit=3)["error"]
    assert (error["code"], EINOPS in error["message"]) == ("hash", True)


@pytest.mark.parametrize(
    ("mine", "added", "encoding"),
    [
        (f"# models\n{WRONG}  ./z/a.bin\n\n{WRONG} *a.bin\n", "{}\n", "utf-8"),
        (f"SHA256 (gone.bin) = {WRONG}", "\n{}\n", "utf-8-sig"),
        (f"{WRONG}  .\\Zoë.bin\r\n", "{}\r\n", "utf-16"),
    ],
)
def test_download_only_adds_to_a_list(box, right, mine, added, encoding):
    listing = box.save("out/SHA256SUMS", mine.encode(encoding))
    listing.chmod(0o640)
    for _ in range(2):
        box.json(*DOWNLOAD, exit=0)
        assert listing.read_bytes() == (mine + added.format(f"{right}  {NAME}")).encode(encoding)
    assert listing.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("files", "exit"),
    [({NAME: "patched by hand"}, 2), ({"SHA256SUMS": f"{WRONG}  {NAME}\n"}, 3), ({"SHA256SUMS": "notes\n"}, 2)],
)
def test_download_replaces_nothing_that_differs(box, right, files, exit):
    folder = write_files(box.folder / "out", files)
    assert str(folder / next(iter(files))) in box.json(*DOWNLOAD, exit=exit)["error"]["message"]
    assert {path.name: path.read_text() for path in folder.iterdir()} == files


def test_a_wheel_saved_with_an_escaped_plus_gets_a_name_that_pip_takes(box):
    box.save(f"wheels/{ESCAPED}", flash_wheel())
    box.save("wheels/SHA256SUMS", f"{WRONG}  {NAME}\n")
    assert box.json(*DOWNLOAD, exit=3)["error"]["code"] == "hash"
    box.save("wheels/SHA256SUMS", f"{sha256(flash_wheel())}  {NAME}\n")
    box.json(*DOWNLOAD, exit=0)
    done = box.shell(f"cd out; sha256sum -c SHA256SUMS; {box.python} -m pip install --no-index --no-deps *.whl")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, f"{NAME}: OK")
