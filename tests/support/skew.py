"""Packages whose releases gain and lose a name, and ways to run `fix` on them."""

from sandbox import read_report
from stacks import Package

FIX = ("fix", "--yes")


def package(name, version, code="", requires=("torch",), day="", **files):
    return Package(name, version, {f"{name}/__init__.py": code + "\n", **files}, requires, day=day)


def hub(minor, day=""):
    """`fetch` is there from 1.3 to 1.6, and takes `resume` up to 1.4."""
    code = f"def fetch(url{', resume=False' * (minor <= 4)}):\n    pass" if 3 <= minor <= 6 else ""
    return package("hub", f"1.{minor}", code, requires=(), day=day)


def trainer(version="1.0", code="from hub import fetch", requires=("torch", "hub"), day=""):
    return package("trainer", version, code, requires, day)


def python(box, code):
    return "--", box.python, "-c", code


def fix(world, *arguments, exit=0, **variables):
    """The options come first, since a command may end the line."""
    done = world.box.text(*FIX, "--json", *world.sources, *arguments, **variables)
    return read_report(done, exit)


def unchanged(world, *arguments, exit=1):
    before = world.box.snapshot()
    report = fix(world, *arguments, exit=exit)
    assert (report["changed"], world.box.snapshot()) == (False, before)
    return report
