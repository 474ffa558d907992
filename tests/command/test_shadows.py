"""Copies of a package that Python takes in place of the installed one, each held against the real import."""

import pytest
from binaries import EXTENSION, NEW_ABI, extension, flash_files, flash_name, flash_wheel
from sandbox import write_files

BROKEN = "import not_there"
HOOK = """
import sys, importlib.machinery as machinery
class Finder:
    def find_spec(name, path=None, target=None):
        return machinery.PathFinder.find_spec(name, [{!r}]) if name == "flash_attn" else None
sys.meta_path.insert(0, Finder)
"""


def imported_from(box, before=""):
    return box.shell(f"{before}\n{box.python} -c 'import flash_attn; print(flash_attn.__file__)'").stdout.strip()


def put_in_front(box, how, files):
    folder = write_files(box.folder / "my checkout", files)
    if how == "PYTHONPATH":
        box.variables["PYTHONPATH"] = f"/kept:{folder}/"
    elif how == "pth":
        write_files(box.site, {"front.pth": f"import sys; sys.path.insert(0, {str(folder)!r})\n"})
    else:
        write_files(box.site, {"hook.pth": "import hook\n", "hook.py": HOOK.format(str(folder))})
    return folder


@pytest.mark.parametrize("how", ["PYTHONPATH", "pth", "hook"])
@pytest.mark.parametrize("path", ["flash_attn/__init__.py", "flash_attn.py"])
def test_check_names_the_copy_that_python_takes(box, how, path):
    box.add_flash()
    folder = put_in_front(box, how, {path: BROKEN})
    assert "not_there" in box.real_import()
    report = box.json("check", exit=0)
    assert f"{folder}/{path} comes before {box.site}/flash_attn/__init__.py" in report.says("package.shadowed")
    assert ("front.pth" in report.says("package.shadowed")) == (how == "pth")
    assert "loads" not in report["environment"]["packages"]["flash-attn"]
    assert "fits this machine" not in box.text("check").stdout
    assert box.json("check", "--require", "flash-attn", exit=1).codes() == ["package.shadowed"]
    assert box.json("check", "--run", exit=1).codes("warning") == ["package.shadowed"]


def test_the_printed_fix_keeps_the_rest_of_pythonpath(box):
    box.add_flash()
    put_in_front(box, "PYTHONPATH", {"flash_attn/__init__.py": BROKEN})
    (fix,) = box.json("check").finding("package.shadowed")["fix"]["commands"]
    assert fix == "export PYTHONPATH=/kept"
    assert imported_from(box, fix) == str(box.site / "flash_attn/__init__.py")


def test_the_library_that_python_takes_is_the_one_judged(box):
    box.add_flash()
    folder = put_in_front(box, "PYTHONPATH", {EXTENSION: extension(uses=(NEW_ABI,))})
    assert NEW_ABI in box.real_import()
    report = box.json("check", exit=1)
    assert report.codes("error", "warning") == ["abi.cxx11", "package.shadowed"]
    assert report["environment"]["packages"]["flash-attn"]["libraries"][0]["path"] == str(folder / EXTENSION)


def test_a_copy_in_the_working_folder(box):
    box.add_flash()
    write_files(box.folder, {"flash_attn/__init__.py": BROKEN})
    assert "not_there" in box.real_import()
    assert "started in this folder" in box.json("check", "--run", exit=0).says("package.shadowed")
    assert box.real_import(PYTHONSAFEPATH="1") == ""
    assert box.json("check", exit=0, PYTHONSAFEPATH="1").codes("warning") == []


def test_what_python_passes_over_is_no_shadow(box):
    box.add("flash_attn", "2.7.9", {**flash_files(), "examples/__init__.py": ""})
    write_files(box.folder, {"flash_attn/notes.txt": "a folder without __init__.py", "examples/__init__.py": ""})
    write_files(box.site, {"later.pth": str(write_files(box.folder / "later", {"flash_attn/__init__.py": BROKEN}))})
    (box.folder / "alias").symlink_to(box.site)
    for variables in ({}, {"PYTHONPATH": str(box.folder / "alias")}):
        assert box.real_import(**variables) == ""
        assert box.json("check", "--all", "--run", exit=0, **variables).codes("warning") == []


def test_any_extension_can_be_shadowed(box):
    box.add("kernels", "1", {"fast/__init__.py": "from . import _C", "fast/_C.so": extension(module="_C")})
    put_in_front(box, "PYTHONPATH", {"fast.py": ""})
    assert box.json("check", "--all", exit=0).finding("package.shadowed")["package"] == "kernels"


def test_a_stray_torch_module_is_not_a_missing_torch(box):
    put_in_front(box, "PYTHONPATH", {"torch.py": ""})
    assert box.json("check", exit=1).codes() == ["package.shadowed"]


def test_a_whole_install_in_front_is_the_one_judged(box):
    box.add_flash()
    box.add_flash("2.5.0", site=put_in_front(box, "PYTHONPATH", {}))
    report = box.json("check", exit=0)
    assert report["environment"]["packages"]["flash-attn"]["version"] == "2.5.0"
    assert "flash_attn-2.5.0.dist-info comes before" in report.says("package.shadowed")


@pytest.mark.parametrize(("stale", "true"), [("2.3.0", "2.7.0"), ("2.7.0", "2.3.0")])
def test_the_metadata_that_fits_the_files_is_believed(box, stale, true):
    box.add_flash(stale)
    box.add_flash(true)
    report = box.json("check", exit=0)
    assert report["environment"]["packages"]["flash-attn"]["version"] == true
    (fix,) = report.finding("package.shadowed")["fix"]["commands"]
    assert box.shell(fix).returncode == 0
    assert (box.json("check", exit=0).codes("warning"), box.real_import()) == ([], "")


def test_install_replaces_both_sets_of_metadata(box):
    box.add_flash("2.3.0")
    box.add_flash("2.7.0")
    box.save(f"wheels/{flash_name('2.3.0')}", flash_wheel("2.3.0"))
    assert box.json("install", "flash-attn==2.3.0", "--no-publishers", "--find-links", "wheels", exit=0)["changed"]
    assert [path.name for path in box.site.glob("flash_attn-*")] == ["flash_attn-2.3.0.dist-info"]


@pytest.mark.parametrize("installed", [True, False])
@pytest.mark.parametrize("how", ["PYTHONPATH", "pth", "hook"])
def test_install_never_takes_another_copy_for_proof(box, how, installed):
    if installed:
        box.add_flash("2.7.0")
    put_in_front(box, how, {"flash_attn/__init__.py": ""})
    wheel = box.save(flash_name(), flash_wheel(code="raise RuntimeError('boom')"))
    before = box.snapshot()
    assert box.json("install", wheel, "--force", exit=1).codes() == ["package.shadowed"]
    assert box.snapshot() == before


def test_install_from_a_checkout_proves_the_installed_files(box):
    write_files(box.folder, {"flash_attn/__init__.py": BROKEN})
    report = box.json("install", box.save(flash_name(), flash_wheel()), exit=0)
    assert report.codes("warning") == ["package.shadowed"]
    files = report["environment"]["packages"]["flash-attn"]["run"]["files"]
    assert sorted(files) == [str(box.site / "flash_attn/__init__.py"), str(box.site / EXTENSION)]


def test_a_wrapper_script_starts_every_python(bare):
    bare.add_torch(site=bare.folder / "module")
    bare.add_pip()
    wrapper = bare.add_program("wrapped", f'PYTHONPATH={bare.folder}/module exec {bare.python} "$@"')
    wheel = bare.save(flash_name(), flash_wheel())
    assert bare.json("install", wheel, "--gpu", "A100", "--python", wrapper, exit=0)["changed"]
    assert bare.json("check", "--run", "--python", wrapper, exit=0)["environment"]["python"]["executable"] == str(
        wrapper
    )
