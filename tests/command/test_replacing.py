"""What an install does to the packages that are there already."""

from pathlib import Path

import pytest
from sandbox import write_files
from stacks import Package, extension


@pytest.fixture(autouse=True)
def healthy(world):
    world.have_torch()


def test_one_package_named_alone_upgrades_its_dependency(world, installer):
    world.have(Package("einops", "0.7"))
    world.publish(extension("flash_attn", "2.7.9", "2.5", ["einops>=0.8"]), Package("einops", "0.8"))
    assert (world.run("install", "flash-attn")["installed"], world.is_consistent()) == (
        ["flash-attn==2.7.9", "einops==0.8"],
        True,
    )


@pytest.mark.parametrize("installed", ["2.0.dev0", "1.0"])
def test_an_upgrade_leaves_what_is_the_newest(world, installer, installed):
    world.have(Package("app", installed), Package("unpublished", "1"))
    world.publish(Package("app", "1.0"))
    world.refuses("install", "-U", "app", "unpublished", exit=0)


def test_a_wheel_gives_way_to_the_release_before_it(world, installer):
    world.publish(Package("numpy", "1.26"), Package("numpy", "2.1"))
    world.publish(
        *(
            extension("flash_attn", version, "2.5", [need])
            for version, need in (("2.7.9", "numpy>=2"), ("2.7.0", "numpy"))
        )
    )
    assert world.run("install", "flash-attn", "numpy<2")["installed"] == ["flash-attn==2.7.0", "numpy==1.26"]


def test_a_change_that_breaks_a_dependents_import_is_undone(world, installer):
    world.have(
        Package("lib", "1", {"lib.py": "name = 1"}),
        Package("model", "1", {"model.py": "from lib import name"}, ["lib"]),
    )
    world.publish(Package("lib", "2", {"lib.py": ""}))
    assert "model" in str(world.refuses("install", "lib==2")["findings"])


def test_a_new_package_that_does_not_import_stays_with_a_warning(world, box):
    world.publish(Package("new", "1", {"new.py": "import gone"}), Package("lib", "1"))
    done = box.text("install", "new", "lib", *world.sources)
    assert (done.returncode, "warning:" in done.stdout) == (0, True)
    assert done.stdout.splitlines()[-2] == "2 packages changed. lib imports. new does not import."


def test_an_edited_file_is_named_in_the_plan_and_kept(world, box, installer):
    world.have(Package("app", "1"))
    world.publish(Package("app", "2"))
    write_files(box.site, {"app/__init__.py": "# a week of work"})
    (step,) = world.refuses("install", "app==2", "--dry-run", exit=0)["plan"]["steps"]
    assert step["edited_files"] == [str(box.site / "app/__init__.py")]
    assert "app/__init__.py" in box.text("install", "app==2", "--dry-run", *world.sources).stdout
    folder = world.run("install", "app==2").finding("package.overwritten")["summary"].split()[-1]
    assert Path(folder, "app/__init__.py").read_text() == "# a week of work"
