"""Real environments from PyPI and conda-forge, each made once and kept outside the checkout."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from sandbox import HOSTS, PYPI_HOST, TOOLS, read_report, run_doctor

HOME = Path(os.environ.get("FA_DOCTOR_REAL", "/var/tmp/fa-doctor-real"))
SITE = "lib/python3.11/site-packages"
VARIABLES = {
    **{name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "PYTHONPATH")},
    "FA_DOCTOR_CACHE_DIR": str(HOME / "cache"),
    "FA_DOCTOR_OFFLINE": "1",
    "XDG_STATE_HOME": str(HOME / "state"),
    "UV_CACHE_DIR": str(HOME / "uv-cache"),
    "UV_SYSTEM_CERTS": "1",
    "MAMBA_ROOT_PREFIX": str(HOME / "mamba"),
    "CONDA_OVERRIDE_CUDA": "13.0",
}

PYPI = {
    "pypi-old-abi": "torch==2.5.1 torchvision==0.20.1 torchaudio==2.5.1 xformers==0.0.28.post3 numpy",
    "pypi-new-abi": "torch==2.10.0 torchvision==0.25.0 torchaudio==2.10.0 xformers==0.0.35 numpy",
    "pypi-cuda13": "torch==2.11.0 torchvision==0.26.0 numpy",
    "pypi-newest": "torch==2.16.0 torchvision==0.29.2 numpy",
}
BASES = {**PYPI, "pypi-for-vllm": "torch==2.14.0", "pypi-2.2": "torch==2.2.2 numpy<2"}
CONDA = {
    "conda-cuda": "pytorch=2.5.1=cuda120_py311* pip",
    "conda-cpu": "pytorch=2.10.0=cpu_mkl_py311* pip einops",
}
NMS = "import torch, torchvision; torchvision.ops.nms(torch.tensor([[0.0, 0, 1, 1]]), torch.ones(1), 0.5)"
FILTER = "import torch, torchaudio.functional as f; f.lfilter(torch.rand(1, 8), torch.ones(2), torch.ones(2))"
TORCHES = [*PYPI, *CONDA, "conda-flash"]


def run(*command, check=True, cwd=None, input=None, **variables):
    options = {"env": {**VARIABLES, **variables}, "capture_output": True, "text": True, "errors": "replace"}
    done = subprocess.run([*map(str, command)], cwd=cwd or HOME, input=input, **options)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


def has_cuda_13_toolkit():
    return bool(shutil.which("nvcc")) and "release 13." in subprocess.check_output(["nvcc", "--version"], text=True)


needs_toolkit = pytest.mark.skipif(not has_cuda_13_toolkit(), reason="needs a CUDA 13 toolkit")


def doctor(*arguments, exit=None, input=None, **variables):
    return read_report(run_doctor([*arguments, "--json"], {**VARIABLES, **variables}, cwd=HOME, input=input), exit)


def once(name, make):
    folder = HOME / name
    HOME.mkdir(parents=True, exist_ok=True)
    with (HOME / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # several test files may run side by side
        if not (folder / ".ready").exists():
            make(folder)
            (folder / ".ready").touch()
    return folder


def conda(name, packages):
    return once(
        name, lambda folder: run("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", *packages.split())
    )


def unpacked(requirement):
    """One distribution's files, without its dependencies."""
    options = ("--no-deps", "--python", environment("pypi-old-abi"))
    return once(
        requirement, lambda folder: run(TOOLS / "uv", "pip", "install", *options, "--target", folder, requirement)
    )


def make_conda_flash(folder):
    """conda finds no torch for conda-forge's flash-attn, so it goes by URL beside a CUDA libtorch and CPU bindings."""

    def solve(packages):
        plan = run(
            "micromamba", "create", "--dry-run", "--json", "-p", HOME / "none", "-c", "conda-forge", *packages.split()
        )
        return {each["name"]: each["url"] for each in json.loads(plan.stdout)["actions"]["LINK"]}

    found = json.loads(run("micromamba", "search", "--json", "-c", "conda-forge", "flash-attn=2.8.3=py311*").stdout)
    urls = {**solve(CONDA["conda-cpu"]), **solve("libtorch=2.10.0=cuda130_mkl* python=3.11")}
    listing = HOME / "conda-flash.txt"
    listing.write_text("\n".join(["@EXPLICIT", *urls.values(), found["result"]["pkgs"][0]["url"]]))
    run("micromamba", "create", "-y", "-p", folder, "-f", listing)
    # The hybrid calls itself a CPU torch, although its libraries are CUDA 13's.
    version = folder / SITE / "torch/version.py"
    edited = version.read_text().replace("cuda: Optional[str] = None", "cuda: Optional[str] = '13.0'")
    version.unlink()  # it is a hard link into the package cache
    version.write_text(edited)


def environment(name):
    def from_pypi(folder):
        base = sys.executable if sys.version_info[:2] == (3, 11) else conda("python-3.11", "python=3.11")
        run(TOOLS / "uv", "venv", "--clear", "--seed", "--python", base, folder)
        run(TOOLS / "uv", "pip", "install", "--python", folder, *BASES[name].split())

    return conda(name, CONDA[name]) if name in CONDA else once(name, from_pypi if name in BASES else make_conda_flash)


def overlay(folder, base, *packages):
    """A small environment that may be changed, and that sees a big one's torch."""
    run(TOOLS / "uv", "venv", "--clear", "--seed", "--python", environment(base) / "bin/python", folder)
    (folder / SITE / "base.pth").write_text(str(environment(base) / SITE))
    if packages:
        run(TOOLS / "uv", "pip", "install", "--python", folder, "--no-deps", *packages)
    return folder


def copy_of(base, folder, *without):
    """A hard-linked copy that may be changed, since installers replace files and never write into them."""
    run("cp", "-al", environment(base), folder)
    if without:
        run(TOOLS / "uv", "pip", "uninstall", "--python", folder, *without)
    return folder


def only_the_registries(server):
    """The variables of a run in which every publisher but the installer's index is `server`."""
    mirrors = [f"{server.url}/github", *(f"https://{host}={server.url}/{host}" for host in HOSTS if host != PYPI_HOST)]
    return {
        "FA_DOCTOR_OFFLINE": "0",
        "FA_DOCTOR_GITHUB_API": f"{server.url}/api",
        "FA_DOCTOR_MIRROR": " ".join(mirrors),
    }


def without_flash_attn(folder):
    """An overlay on conda-flash that sees everything there but flash-attn."""
    overlay(folder, "conda-flash")
    (folder / SITE / "base.pth").unlink()
    for path in (environment("conda-flash") / SITE).iterdir():
        if not path.name.startswith(
            ("flash_attn", "pip", "setuptools", "_distutils", "distutils", "wheel", "packaging")
        ):
            (folder / SITE / path.name).symlink_to(path)
    return folder


def zipped(site, prefix, name):
    """A wheel of the files in `site` whose names start with `prefix`."""

    def make(folder):
        folder.mkdir(exist_ok=True)
        paths = [path for top in site.glob(f"{prefix}*") for path in (top, *top.rglob("*")) if path.is_file()]
        left_out = ("RECORD", "INSTALLER", "direct_url.json")
        with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in paths:
                if path.suffix != ".pyc" and path.name not in left_out:
                    archive.write(path, path.relative_to(site))
            (info,) = site.glob(f"{prefix}-*.dist-info")
            record = f"{info.name}/RECORD"
            archive.writestr(record, "".join(f"{each},,\n" for each in [*archive.namelist(), record]))

    return once(f"{prefix}-wheel", make) / name


def flash_wheel():
    name = "flash_attn-2.8.3+cu13torch2.10cxx11abiTRUE-cp311-cp311-linux_x86_64.whl"
    return zipped(environment("conda-flash") / SITE, "flash_attn", name)


def explain(log):
    return doctor("explain", "-", input=log, exit=0)["findings"][0]["code"]


def cure(log, *options, **variables):
    """The commands that `explain` prints for a log's cause, as one script."""
    commands = doctor("explain", "-", *options, input=log, exit=0, **variables)["findings"][0]["fix"]["commands"]
    assert commands
    print(*commands, sep="\n")
    return "\n".join(commands)


def change(folder, command):
    """`uv pip COMMAND` in that environment."""
    run(TOOLS / "uv", "pip", *command.split(), "--python", folder)


def works(folder, code):
    return run(folder / "bin/python", "-B", "-c", code, check=False).returncode == 0


def versions(folder):
    listed = run(TOOLS / "uv", "pip", "list", "--format", "json", "--python", folder).stdout
    return {each["name"]: each["version"] for each in json.loads(listed)}


def files_of(folder):
    """Installers and rollbacks move files, so an unchanged one keeps its inode."""
    paths = (Path(top, name) for top, _, names in os.walk(folder) for name in names if not name.endswith(".pyc"))
    return {str(path): path.lstat().st_ino for path in paths if path.name != ".lock"}
