"""What dist/ holds, and that the check which guards it refuses what it should."""

import zipfile
from pathlib import Path

import pytest
import wine
from sandbox import read_report
from shipping import ROOT, SHARED_FILES, only, run

CHECK_BINARY = ROOT / "scripts/check-binary"


def member(wheel, ending):
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(only(name for name in archive.namelist() if name.endswith(ending)))


def test_the_sums_cover_every_file():
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=ROOT / "dist").stdout.splitlines()
    assert set(checked) == {f"{path.name}: OK" for path in ROOT.glob("dist/*") if path.name != "SHA256SUMS"}


def test_the_wheel_wraps_the_archives_binary_for_any_python(wheel, binary):
    version = run(binary, "--version").stdout.split()[1]
    assert wheel.name == f"fa_doctor-{version}-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
    assert member(wheel, ".data/scripts/fa-doctor") == binary.read_bytes()


def test_the_zip_and_the_wheel_for_windows_hold_one_program_that_runs(tmp_path):
    archive, wheel = only(ROOT.glob("dist/*.zip")), only(ROOT.glob("dist/*-py3-none-win_amd64.whl"))
    assert member(archive, "fa-doctor.exe") == member(wheel, ".data/scripts/fa-doctor.exe")
    assert b"Daniel Stenberg" in member(archive, "THIRD-PARTY-NOTICES")
    (tmp_path / "fa-doctor.exe").write_bytes(member(archive, "fa-doctor.exe"))
    report = read_report(wine.Windows(tmp_path).run(tmp_path / "fa-doctor.exe", "check", "--json"), 1)
    assert (report["environment"]["platform"], report.codes()) == ("win_amd64", ["torch.missing"])


def test_the_archive_holds_just_the_program_and_its_companions(unpacked):
    files = {str(path.relative_to(unpacked)) for path in unpacked.rglob("*") if path.is_file()}
    assert files == {"bin/fa-doctor", "share/doc/fa-doctor/THIRD-PARTY-NOTICES", *SHARED_FILES}


def test_both_carry_the_licence_texts(wheel, unpacked):
    notices = (unpacked / "share/doc/fa-doctor/THIRD-PARTY-NOTICES").read_text()
    assert member(wheel, ".dist-info/licenses/THIRD-PARTY-NOTICES").decode() == notices
    for words in [
        "CLI11",
        "Victor Zverovich",
        "Daniel Stenberg",
        "nghttp2 contributors",
        "Apache License",
        "Niels Lohmann",
        "Gabi Melman",
        "Mark Adler",
        "Nemanja Trifunovic",
        "Zstandard",
        "GCC RUNTIME LIBRARY EXCEPTION",
    ]:
        assert words in notices


def test_the_binary_needs_only_an_old_glibc(binary, release_folder):
    run(CHECK_BINARY, binary, release_folder, ROOT)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ([], "needs the symbol version GLIBC_2.25"),
        (["-Wl,-rpath,/opt/lib"], "has a library search path"),
        (["-Wl,-rpath,/opt/lib,--disable-new-dtags"], "has a library search path"),
        (["-Wl,--no-as-needed", "-lz"], "needs the library libz.so.1"),
        (["-static"], "names no symbol versions"),
        ([], "holds the build path /build/prefix"),
    ],
)
def test_the_check_refuses(flags, complaint):
    Path("main.cpp").write_text(
        '#include <unistd.h>\nchar path[] = "/build/prefix/ssl";\nint main() { return getentropy(path, 1); }\n'
    )
    run("g++", "main.cpp", *flags)
    assert complaint in run(CHECK_BINARY, "a.out", "/build/prefix", expect=1).stderr
