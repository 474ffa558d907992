"""Checkouts to install, and the real build backends as packages of a world."""

import functools
import importlib.metadata
import subprocess

from sandbox import write_files
from stacks import Package

SETUPTOOLS = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'


@functools.cache
def tool(name):
    """One of the tests' own tools."""
    installed = importlib.metadata.distribution(name)
    files = {}
    for path in installed.files:
        if path.parts[0].endswith(".dist-info"):
            if path.name == "entry_points.txt":
                files["INFO/entry_points.txt"] = path.read_text()
        elif path.suffix != ".pyc" and path.parts[0] != "..":
            files[str(path)] = path.read_binary()
    return Package(name, installed.version, files)


def build_tools():
    return [*map(tool, ("setuptools", "wheel", "packaging", "pip")), Package("psutil", "1"), Package("ninja", "1")]


def git(folder, *words, day="2020-01-01"):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    variables = {"PATH": "/usr/bin:/bin", "GIT_COMMITTER_DATE": f"{day}T12:00:00Z"}
    return subprocess.check_output(["git", "-C", folder, *identity, *words], env=variables, text=True).strip()


def checkout(folder, files, day=None):
    """With a `day`, the files are committed then."""
    write_files(folder, files)
    if day:
        git(folder, "init", "--quiet", "--initial-branch=main")
        git(folder, "add", ".")
        git(folder, "commit", "--quiet", "--message=files", day=day)
    return folder


def pyproject(*dependencies, more=""):
    table = f'[project]\nname = "model"\nversion = "1"\ndependencies = {[*dependencies]!r}\n'
    return f'{SETUPTOOLS}[tool.setuptools]\npackages = ["model"]\n{table}{more}\n'
