"""Generated package graphs through fa-doctor and through the installer itself must leave the same files."""

import random

import pytest
from binaries import wheel
from sandbox import Sandbox, write_files

NAMES = [f"p{number}" for number in range(9)]
VERSIONS = ["1", "2", "3", "4rc1"]
# Each installer writes these in its own way.
BOOKKEEPING = ("RECORD", "REQUESTED", "uv_cache.json")


def requirement(chance, names):
    extra = "[more]" * (chance.random() < 0.25)
    return chance.choice(names) + extra + chance.choice(["", "", ">=2", "<3", "!=3", "==1", ">=1,<3"])


def graph(chance):
    """Each package's releases, with dependencies on later packages only. Now and then one is for another Python."""
    markers = ["", "", "", "; extra == 'more'", "; python_version < '3'", "; sys_platform == 'linux'"]
    wheels = {}
    for index, name in enumerate(NAMES):
        for version in VERSIONS:
            later = NAMES[index + 1 :]
            needed = chance.sample(later, min(len(later), chance.randint(0, 2)))
            needs = [requirement(chance, [each]) + chance.choice(markers) for each in needed]
            headers = "\nProvides-Extra: more" + "\nRequires-Python: >=4" * (chance.random() < 0.08)
            files = {f"{name}/__init__.py": f"version = {version!r}\n", f"{name}/only_in_{version}.py": ""}
            contents = wheel(name, version, files, [*needs, "absent; python_version < '2'" + headers])
            wheels[f"{name}-{version}-py3-none-any.whl"] = contents
    return wheels


def tree(box):
    paths = (path for path in box.site.glob("p[0-9]*/**/*") if path.is_file())
    kept = (path for path in paths if path.name not in BOOKKEEPING and path.suffix != ".pyc")
    return {str(path.relative_to(box.site)): path.read_bytes().strip() for path in kept}


def requested(box):
    return {path.parent.name[:2] for path in box.site.glob("p[0-9]*/REQUESTED")}


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_installed_tree_is_the_installers(tmp_path, installer, seed):
    chance = random.Random(seed)
    wheels = write_files(tmp_path / "wheels", graph(chance))
    ours, theirs = Sandbox(tmp_path / "ours"), Sandbox(tmp_path / "theirs")
    for box in (ours, theirs):
        box.add_pip() if installer == "pip" else box.add_uv()
    asked_for = set()
    for upgrade in ([], [], ["-U"]):
        lines = [requirement(chance, [name]) for name in chance.sample(NAMES[:6], 2)]
        constraint = chance.choice(NAMES) + chance.choice(["<3", ">=2", "!=2"])
        write_files(tmp_path, {"r.txt": "\n".join(["-c c.txt", *lines]), "c.txt": constraint})
        arguments = [*upgrade, "-r", tmp_path / "r.txt", "--no-index", "--find-links", wheels]
        before = tree(ours)

        done = theirs.shell(" ".join([theirs.pip(installer), "install", *map(str, arguments)]))
        if done.returncode == 0 and theirs.shell(f"{theirs.pip(installer)} check").returncode != 0:
            # The installer has broken an installed package's pin, which fa-doctor never does.
            ours.json("install", *arguments)
            assert ours.shell(f"{ours.pip(installer)} check").returncode == 0
            return
        planned = ours.json("install", "--dry-run", *arguments)
        assert tree(ours) == before
        report = ours.json("install", *arguments)
        assert (report["exit_code"] == 0) == (done.returncode == 0), (report["findings"], done.stderr)
        assert tree(ours) == tree(theirs)
        assert (planned["exit_code"], planned.get("plan")) == (report["exit_code"], report.get("plan"))
        asked_for.update(line[:2] for line in lines)
        # uv also marks a package that it leaves as it is.
        changed = {step["package"] for step in report.get("plan", {}).get("steps", [])}
        assert requested(theirs) & changed <= requested(ours) <= asked_for
