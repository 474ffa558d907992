"""An install that a test can stop half-way."""

from binaries import flash_files, flash_name, flash_wheel, library, wheel
from sandbox import ROOT, write_files
from servers import wait_until

# Stops pip in the middle of its writing, or the final import, until the test lets it go.
PAUSE = """
import os, sys, time
def pause():
    open(os.environ["PAUSED"], "w").close()
    while not os.path.exists(os.environ["PAUSED"] + ".go"):
        time.sleep(0.01)
def hook(event, arguments):
    if event == "open" and str(arguments[0]).endswith("late.py") and "w" in str(arguments[1]):
        pause()
if os.environ.get("PAUSE_IN") == "pip":
    sys.addaudithook(hook)
"""
PAUSE_IN_IMPORT = "import os, pausing\nif os.environ.get('PAUSE_IN') == 'import': pausing.pause()"


def killing_library(box):
    """Under LD_PRELOAD, it kills fa-doctor at the change that KILL_AT_STEP numbers."""
    return box.save("killer.so", library(code=(ROOT / "tests/support/kill_at_step.c").read_text()))


def prepare(box, code=PAUSE_IN_IMPORT, more=None):
    """An older flash-attn and a flash-attn 4 are installed; the new wheel overwrites both, and adds a dependency."""
    box.add("flash_attn", "2.7.0", {**flash_files("2.7.0"), "flash_attn/old/gone.py": ""})
    box.add("flash_attn_4", "4.0", {"flash_attn/cute/__init__.py": "owner = 4"})
    write_files(box.site, {"pausing.py": PAUSE, "pausing.pth": "import pausing\n"})
    box.shell(f"{box.python} -m compileall -q {box.site}/flash_attn")
    scripts = {"INFO/entry_points.txt": "[console_scripts]\ntiny = tiny:main\n"}
    files = {"flash_attn/cute/__init__.py": "owner = 2", "flash_attn/new/late.py": "", **(more or {})}
    wheels = {
        flash_name(): flash_wheel(code=code, requires=("torch", "tiny"), more=files),
        "tiny-1-py3-none-any.whl": wheel("tiny", "1", {"tiny.py": "", "tiny-1.data/data/share/tiny/x": "", **scripts}),
    }
    box.variables["PAUSED"] = str(box.folder / "paused")
    return "install", "--upgrade", "--no-publishers", "--find-links", write_files(box.folder / "wheels", wheels)


def start_paused(box, install, stage):
    process = box.start(*install, PAUSE_IN=stage)
    wait_until((box.folder / "paused").exists)
    return process


def kill_during_the_import(box, install):
    process = start_paused(box, install, "import")
    process.kill()
    box.save("paused.go", "")
    process.communicate()


def upgrade_of_app(box, files):
    """The arguments that install app 2 with uv."""
    box.use_uv()
    box.save("wheels/app-2-py3-none-any.whl", wheel("app", "2", files))
    return "install", "-r", box.save("r.txt", "--no-index\n-f wheels\napp==2\n"), "--no-publishers"


def prepare_new_layout(box, code=""):
    """From app 1 to 2 a folder becomes a file, a file becomes a folder, and a subpackage is dropped."""
    old = {"app/data/deep/a.txt": "1", "app/tool": "1", "app/extra/__init__.py": "value = 1"}
    box.add("app", "1", {"app/__init__.py": "", **old})
    box.shell(f"{box.python} -m compileall -q {box.site}/app")
    init = f"import importlib.util\nassert not importlib.util.find_spec('app.extra')\n{code}"
    return upgrade_of_app(box, {"app/__init__.py": init, "app/data": "2", "app/tool/main.py": ""})


def develop(box, name, line=None):
    """As `setup.py develop` leaves it. Returns the checkout."""
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"
    files = {f"{name}/__init__.py": "", f"{name}.egg-info/PKG-INFO": metadata, f"{name}.egg-info/top_level.txt": name}
    checkout = write_files(box.prefix / "src" / name, files)
    write_files(box.site, {f"{name}.egg-link": f"{checkout}\n."})
    with open(box.site / "easy-install.pth", "a") as path_file:
        path_file.write(f"{line or checkout}\n")
    return checkout
