import shutil

import pytest
import real
import servers


@pytest.fixture
def server():
    with servers.Server() as running:
        yield running


@pytest.fixture
def online(server, scratch):
    """With a cache of its own, so that no other test sees the server's made-up lists."""
    own = {"PATH": f"{real.VARIABLES['PATH']}:{real.TOOLS}", "FA_DOCTOR_CACHE_DIR": str(scratch / "cache")}
    return {**real.only_the_registries(server), **own}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """On the environments' own disk, which hard links need. It holds the test's history, too."""
    folder = real.HOME / f"scratch-{tmp_path.parent.name}-{tmp_path.name}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    monkeypatch.setitem(real.VARIABLES, "XDG_STATE_HOME", str(folder / "state"))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def copy(scratch):
    return lambda base, *without: real.copy_of(base, scratch / "env", *without)


@pytest.fixture(scope="module", autouse=True)
def small_cache():
    """Each torch that a test installs would stay in uv's cache. The kept environments have their own links to it."""
    yield
    real.run(real.TOOLS / "uv", "cache", "clean")
