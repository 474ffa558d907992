"""install, fix and undo of fa-doctor.exe, with the real pip and uv for Windows."""

import signal

import binaries
import pytest
import servers
import wine
from sandbox import HOSTS, write_files

SOURCES = ["--no-index", "--find-links", "wheels"]
SCRIPT = {"INFO/entry_points.txt": "[console_scripts]\ngreet = app:main\n"}
WAITS = "import os, time\nopen(os.environ['SIGN'], 'w').write('here')\ntime.sleep(600)\n"


def start_with_lib(windows, code):
    """An upgrade of lib that has moved its files in, and waits in the import test."""
    windows.add("lib", "1", {"lib/__init__.py": "old = 1"})
    windows.publish("lib", "2", {"lib/__init__.py": code})
    before, sign = windows.files(), windows.folder / "sign"
    process = windows.start(wine.PROGRAM, "install", "lib==2", *SOURCES, SIGN=wine.spelt(sign))
    servers.wait_until(lambda: sign.exists() or process.poll() is not None, 300)
    assert windows.files() != before
    return before, process


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_an_install_with_a_script_and_its_undo(windows, installer):
    windows.add("lib", "1", {"lib/__init__.py": "name = 'one'"})
    windows.publish("lib", "1", {"lib/__init__.py": "name = 'one'"})
    windows.publish("lib", "2", {"lib/__init__.py": "name = 'two'", f"lib/{'deep/' * 40}file.py": ""})
    windows.publish("app", "1", {"app.py": "import lib\ndef main(): print(lib.name)", **SCRIPT}, ["lib>=2"])
    write_files(
        windows.folder, {"needs/all.txt": "-r more.txt\r\n", "needs/more.txt": ".\\wheels\\app-1-py3-none-any.whl\r\n"}
    )
    windows.json("install", "-r", "needs\\all.txt", "--installer", installer, *SOURCES, exit=0)
    assert windows.run(windows.prefix / "Scripts/greet.exe").stdout == "two\n"
    assert windows.run(windows.python, "-m", "pip", "check").returncode == 0
    windows.json("undo", "--yes", "--installer", installer, *SOURCES, exit=0)
    assert sorted(path.name for path in windows.site.iterdir()) == [
        "lib",
        "lib-1.dist-info",
        "pip",
        "pip-26.0.dist-info",
    ]
    assert [path.name for path in (windows.prefix / "Scripts").iterdir()] == ["python.exe"]
    assert len(windows.json("history", exit=0)["history"]) == 2


def test_the_printed_fix_runs_in_cmd_and_finds_a_lost_name(windows):
    windows.add("app", "1", {"app.py": "from lib import old"}, requires=["lib"])
    windows.add("lib", "3", {"lib.py": "new = 1"})
    for version, code in {"1": "old = 1", "2": "old = new = 1", "3": "new = 1"}.items():
        windows.publish("lib", version, {"lib.py": code})
    refusal = windows.json("fix", *SOURCES, "--", windows.python, "-c", "import app")["error"]["message"]
    done = windows.run("cmd", "/c", "%PASTED%", PASTED=refusal.split("run: ")[1])
    assert windows.works("import app, lib; lib.new"), done.stdout + done.stderr


def test_a_module_that_a_program_has_loaded_is_named_and_nothing_changes(windows):
    windows.add("fast", "1", {"fast.pyd": wine.module("fast")})
    windows.publish("fast", "2", {"fast.pyd": wine.module("fast")})
    before = windows.files()
    with windows.start(windows.python, "-c", "import fast; print('loaded', flush=True); input()") as program:
        assert program.stdout.readline() == "loaded\n"
        report = windows.json("install", "fast==2", *SOURCES)
        program.communicate("\n")
    assert (report["error"]["code"], report["changed"], windows.files()) == ("in-use", False, before)
    assert "fast.pyd" in report["error"]["message"]
    windows.json("install", "fast==2", *SOURCES, exit=0)


def test_ctrl_c_rolls_back(windows):
    before, process = start_with_lib(windows, WAITS)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=120)
    assert (process.returncode, windows.files()) == (130, before)


def test_a_kill_ends_the_children_and_is_recovered(windows):
    before, process = start_with_lib(windows, WAITS)
    process.kill()
    process.communicate(timeout=120)  # a child that lived on would hold its pipes
    assert "install.unfinished" in windows.json("check").codes()
    windows.json("install", "--recover", exit=0)
    assert windows.files() == before


def test_a_source_that_needs_msvc_gets_pips_command(windows):
    windows.add(
        "torch", "2.8.0", {"torch/__init__.py": "", "torch/version.py": "__version__ = '2.8.0+cu128'\ncuda = '12.8'"}
    )
    setup = "from torch.utils.cpp_extension import CUDAExtension\nsetup(name='ops', version='1')\n"
    write_files(windows.folder, {"ops/setup.py": setup, "needs.txt": ".\\ops\n"})
    report = windows.json("install", "-r", "needs.txt", *SOURCES, exit=1)
    assert "--no-build-isolation" in report.says("build.gcc")
    assert not report["changed"]


@pytest.fixture
def publishers(windows):
    """PyPI with torch for the CPU, and PyTorch's index with its CUDA builds, on one loopback server."""
    with servers.Server() as server:
        for folder, cuda in {
            "simple": None,
            "download.pytorch.org/whl/cpu": None,
            "download.pytorch.org/whl/cu128": "12.8",
        }.items():
            version = "2.8.0" + ("" if folder == "simple" else "+" + folder.split("/")[-1])
            files = {"torch/__init__.py": "", "torch/version.py": f"__version__ = {version!r}\ncuda = {cuda!r}\n"}
            wheels = {f"torch-{version}-cp311-cp311-win_amd64.whl": binaries.wheel("torch", version, files)}
            server.add_page(f"/{folder}/torch/", wheels)
        mirrors = [f"{server.url}/github", *(f"https://{host}={server.url}/{host}" for host in HOSTS)]
        windows.variables.update(
            FA_DOCTOR_OFFLINE="0", PIP_INDEX_URL=f"{server.url}/simple", FA_DOCTOR_MIRROR=" ".join(mirrors)
        )
        windows.variables["FA_DOCTOR_GITHUB_API"] = f"{server.url}/api"
        windows.set_gpu()
        yield


@pytest.mark.usefixtures("publishers")
def test_a_first_torch_has_cuda_unless_the_cpu_is_asked_for(windows):
    assert windows.json("install", "torch==2.8.0", exit=0)["installed"] == ["torch==2.8.0+cu128"]
    windows.json("undo", "--yes", exit=0)
    assert windows.json("install", "torch==2.8.0+cpu", exit=0)["installed"] == ["torch==2.8.0+cpu"]
    assert not windows.json("fix", "--yes")["changed"]
    assert windows.json("fix", "--yes", "--change-torch", exit=0)["installed"] == ["torch==2.8.0+cu128"]


@pytest.mark.usefixtures("publishers")
def test_without_a_driver_a_first_torch_is_pypis(windows):
    assert windows.json("install", "torch==2.8.0", exit=0, STAND_IN_FAULT="9")["installed"] == ["torch==2.8.0"]


def test_a_project_goes_into_an_embedded_python(windows):
    windows.make_embedded()
    windows.publish("app", "1", {"app.py": "def main(): print('hello')", **SCRIPT})
    write_files(windows.folder, {"custom_nodes/node/requirements.txt": "app\r\n"})
    windows.json("install", "custom_nodes\\node", *SOURCES, exit=0)
    assert windows.run(windows.prefix / "Scripts/greet.exe").stdout == "hello\n"


def test_a_bundle_is_downloaded_and_installed_offline(windows):
    windows.publish("app", "1", {"app.py": ""})
    windows.json("download", "app", "-d", windows.folder / "to go", *SOURCES, exit=0)
    windows.json("install", "app", "--offline", "--find-links", windows.folder / "to go", exit=0)
    assert windows.works("import app")


def test_a_name_that_changes_only_in_case(windows):
    windows.add("lib", "1", {"lib/__init__.py": "", "lib/Tools.py": "old = 1"})
    windows.publish("lib", "2", {"lib/__init__.py": "", "lib/tools.py": "new = 1"})
    windows.json("install", "lib==2", *SOURCES, exit=0)
    assert windows.works("from lib.tools import new")


def test_the_proxy_of_the_internet_settings_is_used(windows):
    def set_value(name, *value):
        key = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Internet Settings"
        windows.run("reg", "add", key, "/f", "/v", name, *value).check_returncode()

    address = "http://wheels.invalid/app-1-py3-none-any.whl"
    with servers.Server() as proxy:
        proxy.routes[address] = binaries.wheel("app", "1", {"app.py": ""})
        set_value("ProxyOverride", "/d", "127.0.0.1")  # for the tests that run meanwhile
        set_value("ProxyServer", "/d", proxy.url.removeprefix("http://"))
        set_value("ProxyEnable", "/t", "REG_DWORD", "/d", "1")
        try:
            report = windows.json("inspect", address, FA_DOCTOR_OFFLINE="0")
        finally:
            set_value("ProxyEnable", "/t", "REG_DWORD", "/d", "0")
    assert report["exit_code"] == 0
    assert proxy.requests
