"""fa-doctor.exe and conda-forge's Python for Windows, under Wine. What is slow to make is kept outside the checkout."""

import fcntl
import functools
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import binaries
from sandbox import ROOT, TOOLS, TOOLS_SITE, read_report, real_pip, write_files

HOME = Path(os.environ.get("FA_DOCTOR_WINE", "/var/tmp/fa-doctor-wine"))
PROGRAM = Path(os.environ.get("FA_DOCTOR_EXE", ROOT / "build-windows/fa-doctor.exe"))
SYSTEM = HOME / "prefix/drive_c/windows/system32"
MICROSOFTS = "ucrtbase,vcruntime140,vcruntime140_1,msvcp140,msvcp140_atomic_wait"
VARIABLES = {
    "PATH": "/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "WINEARCH": "win64",
    "WINEPREFIX": str(HOME / "prefix"),
    "WINEDEBUG": "-all",
    # Wine 8 lacks functions that Python and torch call in these, or would ask on a display.
    "WINEDLLOVERRIDES": f"mscoree,mshtml=;wbemprox=;winedbg.exe=;{MICROSOFTS}=n,b",
    "KMP_AFFINITY": "disabled",
    "PYTHONDONTWRITEBYTECODE": "1",
    "FA_DOCTOR_OFFLINE": "1",
    "FA_DOCTOR_PROBE_TIMEOUT": "600",
}
# Rust's standard library, and so uv, needs this one function.
PROCESS_PRNG = """
extern char SystemFunction036(void*, unsigned long);
__declspec(dllexport) int ProcessPrng(void* bytes, unsigned long long size) { return SystemFunction036(bytes, size); }
"""


def spelt(path):
    """As a Windows user would type it."""
    return "Z:" + str(path).replace("/", "\\")


def once(name, make):
    folder = HOME / name
    HOME.mkdir(parents=True, exist_ok=True)
    with open(HOME / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            (folder / ".ready").touch()
    return folder


def compile_dll(name, code="", exports=(), imports=(), flags=()):
    """`imports` are (DLL, symbol) pairs. A symbol may have any of MSVC's letters."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number, (dll, symbol) in enumerate(imports):
            (folder / "in.def").write_text(f'LIBRARY "{dll}"\nEXPORTS\nimport{number} == "{symbol}"\n')
            subprocess.run(["x86_64-w64-mingw32-dlltool", "-d", "in.def", "-l", f"{number}.a"], cwd=folder, check=True)
            code += f"\nextern void import{number}(void); void (*use{number})(void) = import{number};"
        listed = "".join(f'"{symbol}" = stand_in\n' for symbol in exports)
        (folder / "out.def").write_text(f"EXPORTS\n{listed}")
        (folder / "code.c").write_text(code + "\nvoid stand_in(void) {}\n")
        inputs = ["code.c", *(["out.def"] if exports else []), *(f"{number}.a" for number in range(len(imports)))]
        command = ["x86_64-w64-mingw32-gcc-posix", "-shared", "-s", *inputs, *flags, "-o", name]
        subprocess.run(command, cwd=folder, check=True)
        return (folder / name).read_bytes()


@functools.cache
def module(name, *imports):
    code = f"""#include <Python.h>
        static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}"}};
        PyMODINIT_FUNC PyInit_{name}(void) {{ return PyModule_Create(&definition); }}"""
    flags = ("-DMS_WIN64", f"-I{base_python()}/include", base_python() / "python311.dll")
    return compile_dll(f"{name}.pyd", code, imports=imports, flags=flags)


@functools.cache
def start_server():
    """Wine's own services would otherwise keep the pipes of the first program open."""
    quiet = {"env": VARIABLES, "stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

    def make(_):
        subprocess.run(["wineboot", "--init"], check=True, **quiet)
        subprocess.run(["wine", "winecfg", "-v", "win10"], check=True, **quiet)
        (SYSTEM / "bcryptprimitives.dll").write_bytes(compile_dll("bcryptprimitives.dll", PROCESS_PRNG))
        source = (ROOT / "tests/support/stand_in_nvml.c").read_text()
        flags = ("-DNVML_LIB_EXPORT", f"-I{TOOLS_SITE}/nvidia/nvml_dev/include")
        (SYSTEM / "nvml.dll").write_bytes(compile_dll("nvml.dll", source, flags=flags))
        subprocess.run(["wineserver", "--wait"], **quiet)

    once("prefix", make)
    subprocess.run(["wineserver", "--persistent=120"], **quiet)
    subprocess.run(["wine", "cmd", "/c", "exit"], check=True, **quiet)


def base_python():
    def make(folder):
        command = ["micromamba", "create", "-qy", "-r", HOME / "mamba", "-p", folder, "--platform", "win-64"]
        subprocess.run([*command, "-c", "conda-forge", "python=3.11"], check=True, capture_output=True)
        shutil.rmtree(folder / "lib", ignore_errors=True)  # pip, in the layout of Linux

    return once("python", make)


def download(*requirements):
    """A folder with PyPI's wheels for Windows."""
    options = ["--platform", "win_amd64", "--python-version", "3.11", "--only-binary", ":all:", *requirements]
    command = [TOOLS / "pip", "download", "--quiet", *options, "--dest"]
    return once("_".join(requirements), lambda folder: subprocess.run([*command, folder], check=True))


def unpacked(requirement):
    def make(folder):
        wheels = download("--no-deps", requirement)
        zipfile.ZipFile(*wheels.glob("*.whl")).extractall(folder)
        shutil.rmtree(wheels)

    return once(requirement, make)


class Windows:
    """A virtual environment with pip, and uv on PATH. Its path has a blank and Chinese letters."""

    def __init__(self, folder):
        start_server()
        self.folder = write_files(folder / "my 项目", {"wheels/README": ""})
        self.prefix = self.folder / ".venv"
        self.python, self.site = self.prefix / "Scripts/python.exe", self.prefix / "Lib/site-packages"
        (uv,) = unpacked("uv==0.14.0").glob("*.data/scripts")
        self.variables = {
            **VARIABLES,
            "WINEPATH": spelt(uv),
            "WINETMP": spelt(write_files(self.folder / "temp", {"README": ""})),
            "STAND_IN_FAULT": "9",  # NVML_ERROR_DRIVER_NOT_LOADED
            "FA_DOCTOR_CACHE_DIR": spelt(self.folder / "cache"),
            "UV_CACHE_DIR": spelt(self.folder / "uv-cache"),
        }
        launcher = (base_python() / "Lib/venv/scripts/nt/python.exe").read_bytes()
        write_files(self.prefix, {"pyvenv.cfg": f"home = {spelt(base_python())}\n", "Scripts/python.exe": launcher})
        self.add("pip", "26.0", real_pip())

    def add(self, name, version, files, **options):
        write_files(self.site, binaries.distribution_files(name, version, files, **options))

    def publish(self, name, version, files, requires=()):
        return write_files(
            self.folder / "wheels",
            {f"{name}-{version}-py3-none-any.whl": binaries.wheel(name, version, files, requires)},
        )

    def make_embedded(self):
        """In the virtual environment's place, as ComfyUI's portable build has it."""
        shutil.rmtree(self.prefix)
        self.prefix = self.folder / "python_embeded"
        self.python, self.site = self.prefix / "python.exe", self.prefix / "Lib/site-packages"
        shutil.copytree(
            base_python(), self.prefix, ignore=shutil.ignore_patterns("include", "libs", "conda-meta", "*.pdb")
        )
        write_files(self.prefix, {"python311._pth": "Lib\nDLLs\n.\nimport site\n"})

    def set_gpu(self):
        del self.variables["STAND_IN_FAULT"]
        self.variables.update(STAND_IN_GPUS="NVIDIA GeForce RTX 4090:8.9", STAND_IN_DRIVER="581.29:13000")

    def start(self, program, *arguments, **variables):
        command = ["wine", program, *(spelt(each) if isinstance(each, Path) else each for each in arguments)]
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            command, env={**self.variables, **variables}, cwd=self.folder, encoding="utf-8", errors="replace", **streams
        )

    def run(self, program, *arguments, input="", **variables):
        with self.start(program, *arguments, **variables) as process:
            out, err = process.communicate(input)
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def json(self, command, *arguments, exit=None, **options):
        return read_report(self.run(PROGRAM, command, "--json", *arguments, **options), exit)

    def works(self, code):
        return self.run(self.python, "-c", code).returncode == 0

    def files(self):
        return {path: path.read_bytes() for path in self.prefix.rglob("*") if path.is_file()}
