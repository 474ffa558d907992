import shutil

from sandbox import ROOT, write_files

HASH = "0123456789abcdef" * 2
WHEEL = "flash_attn-2.7.9-cp312-cp312-linux_x86_64.whl"
BUILD = {"builds/1760000000-0a1b2c3d/build.log": "Processing", f"builds/1760000000-0a1b2c3d/{WHEEL}": "PK"}


def files_in(folder):
    paths = [path for path in folder.rglob("*") if path.is_file() and path.parent.name != "locks"]
    return {str(path.relative_to(folder)) for path in paths}


def copy_released_cache(cache):
    """Written by version 0.1.0: a list from GitHub, and a download that was cut short."""
    shutil.copytree(ROOT / "tests/data/cache-0.1.0", cache)


def test_a_released_cache_opens_and_is_cleaned(bare):
    cache = bare.folder / "a*cache"
    bare.variables["FA_DOCTOR_CACHE_DIR"] = str(cache)
    copy_released_cache(cache)
    write_files(cache, BUILD)
    source = bare.json("index", "list", exit=0)["sources"][0]
    assert (source["name"], source["state"], source["wheels"]) == ("someone/wheels", "cached", 2)
    assert len(bare.json("cache", "list", exit=0)["files"]) == 4
    assert len(bare.json("cache", "clean", exit=0)["files"]) == 4
    assert files_in(cache) == set()


def test_clean_leaves_what_is_not_ours(bare):
    copy_released_cache(bare.cache)
    (download,) = bare.cache.glob("downloads/*")
    (listing,) = bare.cache.glob("index/*")
    mine = {
        "builds/project/build.log": "mine",
        "builds/20260822-0a1b2c3d/build.log": "mine",
        "builds/1760000001-0a1b2c3d/build.log": "mine",
        "builds/1760000001-0a1b2c3d/main.c": "mine",
        "index/faiss.index": "mine",
        "index/page-vectors-0a1b2c3d.index": "mine",
        "index/backup.index": listing.read_text(),
        "downloads/film/part": "mine",
        f"downloads/{HASH}/entry": "mine",
        f"downloads/{HASH}/part": "mine",
        f"downloads/{download.name}/notes.txt": "mine",
    }
    write_files(bare.cache, mine)
    elsewhere = write_files(bare.folder / "elsewhere", {"build.log": "mine"})
    (bare.cache / "builds/1760000002-0a1b2c3d").symlink_to(elsewhere)
    assert len(bare.json("cache", "list", exit=0)["files"]) == 2
    bare.json("cache", "clean", exit=0)
    assert (files_in(bare.cache), files_in(elsewhere)) == (set(mine), {"build.log"})


def test_a_released_list_of_a_package_index_opens(bare):
    """That release kept all the projects of an index in one file."""
    shutil.copytree(ROOT / "tests/data/index-cache-0.1.0", bare.cache)
    source = bare.json("index", "list", exit=0)["sources"][0]
    assert (source["state"], source["wheels"]) == ("cached", 1)
    machine = ("--python-version", "3.12", "--torch", "2.8.0")
    report = bare.json("match", "--no-publishers", "--extra-index-url", source["name"], *machine, exit=0)
    assert report["match"]["wheel"]["url"].startswith("http://127.0.0.1:8765/f/")
