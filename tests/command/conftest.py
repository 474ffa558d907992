import shutil
import subprocess

import pytest
import servers
import stacks
from sandbox import Sandbox, write_files

ROOM_FOR_TORCH = 8 << 30
SLOW_FILES = ("differential", "install", "installer_settings", "recovery", "rollback", "source_build", "sources")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.stem.removeprefix("test_") in SLOW_FILES or {"installer", "world"} & set(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture
def bare(tmp_path, request, mount):
    """An environment with nothing in it."""
    # fa-doctor asks for the room of a real torch before it fetches a world's tiny one. A tmpfs takes only what is used.
    if "world" in request.fixturenames and shutil.disk_usage(tmp_path).free < ROOM_FOR_TORCH:
        mount("-t", "tmpfs", "-o", f"size={ROOM_FOR_TORCH}", "tmpfs", tmp_path)
    return Sandbox(tmp_path)


@pytest.fixture
def box(bare):
    """torch 2.5.1+cu124, pip and an A100."""
    bare.add_torch()
    bare.add_pip()
    bare.set_gpus("NVIDIA A100-SXM4-80GB:8.0")
    return bare


@pytest.fixture(params=["pip", "uv"])
def installer(request, box):
    if request.param == "uv":
        box.use_uv()
    return request.param


@pytest.fixture
def server(bare):
    with servers.Server() as running:
        bare.go_online(running)
        yield running


@pytest.fixture
def world(box, server):
    made = stacks.World(box, server)
    made.remove("torch")
    box.variables["TMPDIR"] = str(write_files(box.folder / "temporary", {"README": ""}))
    return made


@pytest.fixture
def mount():
    """Calls mount(8), and unmounts afterwards."""
    mounted = []

    def call(*arguments):
        if subprocess.run(["mount", *map(str, arguments)], capture_output=True).returncode != 0:
            pytest.skip("mounting needs root")
        mounted.append(arguments[-1])

    yield call
    for folder in reversed(dict.fromkeys(mounted)):
        subprocess.run(["umount", "--lazy", folder], check=True)
