"""A real virtual environment with a small compiled stand-in for torch, and fa-doctor run against it."""

import contextlib
import functools
import json
import os
import pty
import re
import shutil
import subprocess
import sys
import sysconfig
import termios
import venv
from pathlib import Path

import binaries
import jsonschema

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FA_DOCTOR_BUILD", ROOT / "build"))
TOOLS = Path(sys.executable).parent
TOOLS_SITE = Path(sysconfig.get_path("purelib"))
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/schema.json").read_text()))

PUBLISHERS = (ROOT / "data/publishers.tsv").read_text()
HOSTS = sorted({*re.findall(r"https://([^/\s]+)", PUBLISHERS), *re.findall(r"\tfixed\t([^/]+)", PUBLISHERS)})
(PYPI_HOST,) = re.findall(r"\tinstaller\t.*https://([^/]+)", PUBLISHERS)

TORCH_INIT = """\
import ctypes, glob, os, types
here = os.path.dirname(__file__)
try:
    ctypes.CDLL(here + "/lib/libtorch_global_deps.so", mode=ctypes.RTLD_GLOBAL)
except OSError:
    import sys
    cuda_libs = {
        "cuda_runtime": "libcudart.so.*[0-9]",
    }
    for folder, pattern in cuda_libs.items():
        ctypes.CDLL([path for entry in sys.path for path in glob.glob(f"{entry}/nvidia/{folder}/lib/{pattern}")][0])
    ctypes.CDLL(here + "/lib/libtorch_global_deps.so", mode=ctypes.RTLD_GLOBAL)
from . import _C
cuda = types.SimpleNamespace(is_available=lambda: True, device_count=lambda: 0)
"""


@functools.cache
def stand_in_nvml():
    source = (ROOT / "tests/support/stand_in_nvml.c").read_text()
    return binaries.library(code=source, flags=(f"-I{TOOLS_SITE}/nvidia/nvml_dev/include",))


def torch_files(version, cuda="12.4", cxx11=False, hip=None, code="sm_80 sm_86 sm_90"):
    runtime = (binaries.cudart(int(cuda.split(".")[0])),) if cuda else ()
    search = binaries.rpath("$ORIGIN:$ORIGIN/lib:$ORIGIN/../../nvidia/cuda_runtime/lib")
    flags = f'const char* flags = "{code}";'
    bindings = binaries.library(soname="libtorch_python.so", links=(binaries.c10(cxx11),), code=flags)
    return {
        "torch/__init__.py": TORCH_INIT,
        "torch/version.py": f"__version__ = {version!r}\ncuda: str = {cuda!r}\nhip = {hip!r}\n",
        "torch/lib/libc10.so": binaries.c10(cxx11),
        "torch/lib/libtorch_python.so": bindings,
        "torch/lib/libtorch_global_deps.so": binaries.library(links=runtime, flags=search),
        f"torch/_C{binaries.SUFFIX}": binaries.library(module="_C", links=(bindings,), flags=search),
        **{f"nvidia/cuda_runtime/lib/libcudart.so.{cuda.split('.')[0]}": each for each in runtime},
    }


def real_pip():
    """Its files, for a wheel."""
    paths = (TOOLS_SITE / "pip").rglob("*")
    return {
        str(path.relative_to(TOOLS_SITE)): path.read_bytes()
        for path in paths
        if path.is_file() and path.suffix != ".pyc"
    }


def write_files(folder, files):
    for path, contents in files.items():
        target = Path(folder, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return Path(folder)


class Report(dict):
    """A JSON report that has passed the schema."""

    stderr = ""

    def codes(self, *severities):
        return [each["code"] for each in self["findings"] if each["severity"] in (severities or ("error",))]

    def finding(self, code):
        (found,) = (each for each in self["findings"] if each["code"] == code)
        return found

    def says(self, code):
        """The finding's words and commands as one text."""
        finding = self.finding(code)
        fix = finding["fix"] or {"summary": "", "commands": []}
        return "\n".join([finding["summary"], *finding["evidence"], fix["summary"], *fix["commands"]])


def run_doctor(arguments, variables, **options):
    command = [str(BUILD / "fa-doctor"), *map(str, arguments)]
    return subprocess.run(command, env=variables, capture_output=True, text=True, errors="replace", **options)


def read_report(done, expected_exit=None):
    assert done.stdout.startswith("{"), (done.returncode, done.stderr)
    report = Report(json.loads(done.stdout))
    report.stderr = done.stderr
    SCHEMA.validate(report)
    assert report["exit_code"] == done.returncode, done.stderr
    assert expected_exit in (None, done.returncode), (report.get("error"), report["findings"], done.stderr)
    return report


def open_terminal(columns):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    return ours, theirs


def read_terminal(ours, theirs):
    """Until the program that has the other end is done. Both ends are closed."""
    os.close(theirs)
    shown = b""
    # Linux reports the closed end as an error, at times before the last bytes have arrived. A second pass has them.
    for _ in range(2):
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


class Sandbox:
    def __init__(self, folder):
        self.folder = folder
        self.prefix = folder / "env"
        venv.create(self.prefix, symlinks=True)
        self.python = self.prefix / "bin/python"
        (self.site,) = self.prefix.glob("lib/python*/site-packages")
        self.bin = write_files(folder / "bin", {"README": ""})
        self.cache = folder / "cache"
        self.variables = {
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "HOME": str(folder / "home"),
            "VIRTUAL_ENV": str(self.prefix),
            "FA_DOCTOR_CACHE_DIR": str(self.cache),
            "FA_DOCTOR_OFFLINE": "1",
            "PIP_CONFIG_FILE": os.devnull,
            "PYTHONDONTWRITEBYTECODE": "1",
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        }
        self.add_program("nvidia-smi", "echo 'No devices were found'")
        self.set_gpus()

    def go_online(self, server):
        """With every default address pointed at the test's own server."""
        del self.variables["FA_DOCTOR_OFFLINE"]
        index = f"{server.url}/simple"
        mirrors = " ".join([f"{server.url}/github", *(f"https://{host}={server.url}/{host}" for host in HOSTS)])
        self.variables.update(FA_DOCTOR_GITHUB_API=f"{server.url}/api", FA_DOCTOR_MIRROR=mirrors)
        self.variables.update(PIP_INDEX_URL=index, UV_DEFAULT_INDEX=index)

    def add_pip(self):
        for path in TOOLS_SITE.glob("pip*"):
            (self.site / path.name).symlink_to(path)

    def add_uv(self):
        if not (self.bin / "uv").exists():
            (self.bin / "uv").symlink_to(TOOLS / "uv")

    def use_uv(self):
        """In pip's place."""
        for link in self.site.glob("pip*"):
            link.unlink()
        self.add_uv()

    def add_doctor(self):
        (self.bin / "fa-doctor").symlink_to(BUILD / "fa-doctor")

    def pip(self, installer):
        """How a shell runs it."""
        return "uv pip" if installer == "uv" else f"{self.python} -m pip"

    def add(self, name, version, files=None, site=None, **options):
        write_files(site or self.site, binaries.distribution_files(name, version, files or {}, **options))

    def add_torch(self, version="2.5.1+cu124", cuda="12.4", cxx11=False, hip=None, code="sm_80 sm_86 sm_90", site=None):
        for earlier in (site or self.site).glob("torch-*.dist-info"):
            shutil.rmtree(earlier)
        self.add("torch", version.split("+")[0], torch_files(version, cuda, cxx11, hip, code), site=site)

    def remove_torch(self):
        for path in self.site.glob("torch*"):
            shutil.rmtree(path)

    def add_flash(self, version="2.7.9", binary=None, code="", **options):
        self.add("flash_attn", version, binaries.flash_files(version, binary, code), **options)

    def add_program(self, path, script):
        program = self.bin / path
        write_files(program.parent, {program.name: f"#!/bin/sh\n{script}\n"})
        program.chmod(0o755)
        return program

    def set_gpus(self, *gpus, driver="550.54.14:12040"):
        """Each GPU is "name:capability". With none, there is no driver either."""
        folder = write_files(self.folder / "driver", {"libnvidia-ml.so.1": stand_in_nvml()})
        self.variables.update(LD_LIBRARY_PATH=str(folder), STAND_IN_GPUS=";".join(gpus), STAND_IN_DRIVER=driver)
        self.variables.pop("STAND_IN_FAULT", None)
        if not gpus:
            self.variables["STAND_IN_FAULT"] = "9"  # NVML_ERROR_DRIVER_NOT_LOADED

    def save(self, name, contents):
        return write_files(self.folder, {name: contents}) / name

    def node(self, name, torch, *facts):
        """The --env option for a described machine with Python 3.12."""
        report = self.json("check", "--python-version", "3.12", "--torch", torch, *facts)
        report["environment"]["node"] = name
        return "--env", self.save(f"{name}.json", json.dumps(report))

    def text(self, *arguments, input=None, **variables):
        return run_doctor(arguments, {**self.variables, **variables}, cwd=self.folder, input=input)

    def json(self, *arguments, exit=None, input=None, **variables):
        return read_report(self.text(*arguments, "--json", input=input, **variables), exit)

    def start(self, *arguments, **variables):
        # The tests themselves may be running under nohup.
        command = ["/usr/bin/env", "--default-signal=HUP", BUILD / "fa-doctor", *map(str, arguments), "--json"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env={**self.variables, **variables}, cwd=self.folder, **streams)

    def on_terminal(self, *arguments, typed=b"", columns=80, exit=None, **variables):
        """All that a terminal of 24 rows is sent."""
        ours, theirs = open_terminal(columns)
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        command = [BUILD / "fa-doctor", *arguments]
        with subprocess.Popen(command, env={**self.variables, **variables}, cwd=self.folder, **streams) as process:
            os.write(ours, typed)
            shown = read_terminal(ours, theirs)
        assert exit in (None, process.returncode), shown
        return shown

    def shell(self, script, **variables):
        options = {"env": {**self.variables, **variables}, "cwd": self.folder, "capture_output": True, "text": True}
        return subprocess.run(["/bin/bash", "-ec", script], **options)

    def real_import(self, module="flash_attn", **variables):
        """The real loader's complaint, or nothing."""
        done = self.shell(f"{self.python} -c 'import torch, {module}'", **variables)
        return (done.stderr.strip() or "it crashed").splitlines()[-1] if done.returncode else ""

    def snapshot(self):
        def state(path):
            if path.is_symlink():
                return os.readlink(path)
            return (path.stat().st_mode, path.stat().st_mtime_ns, path.read_bytes()) if path.is_file() else "folder"

        paths = [Path(top, name) for top, folders, files in os.walk(self.prefix) for name in folders + files]
        return {str(path.relative_to(self.prefix)): state(path) for path in paths}


def finish(process, expected_exit=None):
    out, err = process.communicate(timeout=120)
    return read_report(subprocess.CompletedProcess([], process.returncode, out, err), expected_exit)
