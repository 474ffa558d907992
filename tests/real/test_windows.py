"""fa-doctor.exe under Wine, with PyPI's torch for Windows."""

import os
import re
import shutil
import ssl
import subprocess

import pytest
import real
import wine
from sandbox import write_files

TORCHES = ["2.6.0", "2.7.1", "2.8.0", "2.10.0", "2.16.0"]
VISIONS = {"0.21.0": ["2.6.0"], "0.23.0": ["2.8.0"], "0.25.0": ["2.10.0"], "0.29.2": ["2.16.0"]}
LOAD = "import ctypes, os, sys; os.add_dll_directory(sys.argv[1]); ctypes.WinDLL(sys.argv[2])"


@pytest.fixture
def windows(scratch):
    return wine.Windows(scratch)


def add_files(windows, *requirements):
    for requirement in requirements:
        subprocess.run(["cp", "-al", *wine.unpacked(requirement).glob("[!.]*"), windows.site], check=True)


def go_online(windows, server):
    """To the registry that pip uses here, with the authorities that this machine trusts."""
    index = real.run(real.TOOLS / "pip", "config", "get", "global.index-url", check=False).stdout.strip()
    index = os.environ.get("PIP_INDEX_URL", index)
    windows.variables.update({"PIP_INDEX_URL": index} if index else {})
    windows.variables.update(
        real.only_the_registries(server), SSL_CERT_FILE=wine.spelt(ssl.get_default_verify_paths().cafile)
    )


@pytest.mark.parametrize("torch", TORCHES)
@pytest.mark.parametrize("vision", VISIONS)
def test_the_model_agrees_with_the_loaders_log(windows, torch, vision):
    add_files(windows, f"torch=={torch}", f"torchvision=={vision}")
    (module,) = windows.site.glob("torchvision/_C*.pyd")
    log = windows.run(windows.python, "-c", LOAD, windows.site / "torch/lib", module, WINEDEBUG="warn+module").stderr
    missing = re.findall(rf"No implementation for \w+\.dll\.(\S+) imported from \S.*\\{module.name}", log)
    libraries = windows.json("check", "torchvision")["environment"]["packages"]["torchvision"]["libraries"]
    (library,) = (each for each in libraries if each["path"].endswith(module.name))
    assert (library.get("failure") or {}).get("name") == (missing[0] if missing else None)
    assert bool(missing) == (torch not in VISIONS[vision])


def test_fix_mends_a_wrong_torchvision_and_undo_takes_that_back(windows, server):
    go_online(windows, server)
    del windows.variables["WINEPATH"]  # so that uv is fetched too
    windows.json("install", "torch==2.8.0", "torchvision", "--no-publishers", exit=0)
    pip = [windows.python, "-m", "pip", "install", "--no-deps", "--no-compile", "--no-index"]
    windows.run(*pip, *wine.download("--no-deps", "torchvision==0.25.0").glob("*.whl")).check_returncode()
    assert "abi.torch-version" in windows.json("check", "--all", exit=1).codes()
    windows.json("fix", "--yes", "--no-publishers", exit=0)
    assert windows.works(real.NMS)
    windows.json("undo", "--yes", "--no-publishers", exit=0)
    assert [path.name for path in windows.site.glob("torchvision-*")] == ["torchvision-0.25.0.dist-info"]
    assert not windows.works(real.NMS)


def test_fix_finds_the_release_that_has_a_lost_name(windows, server):
    go_online(windows, server)
    add_files(windows, "jinja2==2.11.3", "markupsafe==2.1.5")
    assert not windows.works("import jinja2")
    windows.json("fix", "--yes", "--no-publishers", "--", windows.python, "-c", "import jinja2", exit=0)
    assert windows.works("import jinja2")


@pytest.mark.parametrize(("torch", "severity"), [("2.9.0", "error"), ("2.16.0", "warning")])
def test_an_old_visual_cxx_runtime_is_an_error_where_it_crashes(windows, torch, severity):
    add_files(windows, f"torch=={torch}")
    python = windows.folder / "python"
    shutil.copytree(wine.base_python(), python)
    write_files(windows.prefix, {"pyvenv.cfg": f"home = {wine.spelt(python)}\n"})
    load = [windows.python, "-c", LOAD, windows.site / "torch/lib", windows.site / "torch/lib/torch_python.dll"]
    assert windows.run(*load).returncode == 0
    assert "win.dll-load" not in windows.json("check", "torch").codes("error", "warning")
    shutil.copy(wine.unpacked("PyQt5-Qt5==5.15.2") / "PyQt5/Qt5/bin/msvcp140.dll", python)
    assert (windows.run(*load).returncode != 0) == (severity == "error")
    assert windows.json("check", "torch").finding("win.dll-load")["severity"] == severity
