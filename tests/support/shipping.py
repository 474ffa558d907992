"""What the packaging tests share: running programs, and an environment with a stand-in torch."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DESCRIBED_MACHINE = ["--python-version", "3.11", "--torch", "2.6.0+cu124"]
SHARED_FILES = [
    "share/bash-completion/completions/fa-doctor.bash",
    "share/zsh/site-functions/_fa-doctor",
    "share/fish/vendor_completions.d/fa-doctor.fish",
    "share/man/man1/fa-doctor.1",
    "share/doc/fa-doctor/LICENSE",
]


def run(*command, expect=0, **options):
    """`expect=None` takes any exit code."""
    options.setdefault("timeout", 120)
    words = [str(word) for word in command]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **options)
    assert expect in (None, done.returncode), f"{words} exited {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done


def only(paths):
    (path,) = paths
    return path


def make_environment(folder):
    run(sys.executable, "-m", "venv", folder)
    torch = only(folder.glob("lib/python*/site-packages")) / "torch"
    torch.mkdir()
    (torch / "__init__.py").write_text("from .version import __version__\n")
    (torch / "version.py").write_text("__version__ = '2.6.0+cu124'\ncuda = '12.4'\n")
    return folder


def make_wheel(folder):
    python = f"cp3{sys.version_info.minor}"
    tag = f"{python}-{python}-linux_x86_64"
    folder.mkdir(exist_ok=True)
    path = folder / f"flash_attn-2.7.4+cu12torch2.6cxx11abiFALSE-{tag}.whl"
    info = "flash_attn-2.7.4.dist-info"
    files = {
        "flash_attn/__init__.py": "__version__ = '2.7.4'\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: flash_attn\nVersion: 2.7.4\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(path, "w") as wheel:
        for name, contents in files.items():
            wheel.writestr(name, contents)
    return path


def assert_serves(program, environment, reason, variables):
    """`check` picks this environment for this reason, and `install` installs into it."""
    python = environment / "bin/python"
    report = json.loads(run(program, "check", "--gpu", "8.0", "--json", env=variables).stdout)
    chosen = report["environment"]["python"]
    assert (chosen["executable"], chosen["chosen_because"]) == (str(python), reason)

    run(python, "-c", "import flash_attn", expect=1)
    links = make_wheel(Path("links")).parent
    run(program, "install", "--gpu", "8.0", "--no-publishers", "--find-links", links, "--offline", env=variables)
    run(python, "-c", "import flash_attn")
