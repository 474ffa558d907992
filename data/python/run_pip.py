"""Reads pip's settings, or runs pip with none but those that it is given.

    settings NAME ...   prints NAME=VALUE for each that `pip install` would find set
    run ARGUMENT ...    runs pip, with each FA_DOCTOR_PIP_X as PIP_X

Both happen inside Python, because a wrapper script may set more of pip's variables on the way.
"""

import sys

if sys.path and sys.path[0] == "":
    del sys.path[0]

import contextlib
import importlib
import os
import runpy
from typing import List


def print_settings(names: List[str]) -> None:
    # `pip config list` takes twice as long, and its output cannot hold every value.
    from pip._internal.configuration import Configuration
    from pip._internal.exceptions import ConfigurationError

    configuration = Configuration(isolated=False)
    try:
        configuration.load()
    except ConfigurationError as error:
        sys.exit(" ".join(str(error).split()))
    settings = {}
    for name in names:
        for section in ("global", "install", ":env:"):  # a later one wins
            with contextlib.suppress(ConfigurationError):  # it is not set there
                if value := configuration.get_value(f"{section}.{name}"):
                    settings[name] = f"{name}={value}"
    os.write(1, os.fsencode("\0".join(["", "fa-doctor", *settings.values(), "", ""])))


def share_files_with_doctor() -> None:
    """On Windows, a file that goes when fa-doctor closes it can be opened only with FILE_SHARE_DELETE."""
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        def opener(path: str, flags: int) -> int:
            read, share_all, existing = 0x80000000, 7, 3
            handle = ctypes.windll.kernel32.CreateFileW(path, ctypes.c_ulong(read), share_all, None, existing, 0, None)
            return os.open(path, flags) if handle == -1 else msvcrt.open_osfhandle(handle, flags)

        reader = importlib.import_module("pip._internal.req.req_file")
        vars(reader)["open"] = lambda path, mode: open(path, mode, opener=opener)  # noqa: SIM115


def run(arguments: List[str]) -> None:
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        del os.environ[name]
    for name in [name for name in os.environ if name.startswith("FA_DOCTOR_PIP_")]:
        os.environ[name[len("FA_DOCTOR_") :]] = os.environ.pop(name)
    os.environ["PIP_CONFIG_FILE"] = os.devnull
    sys.pycache_prefix = None  # bytecode outside the prefix would not be moved in
    sys.argv[1:] = arguments
    if borrowed := os.environ.get("FA_DOCTOR_BORROWED_PIP"):
        sys.path.insert(0, borrowed)
    share_files_with_doctor()
    runpy.run_module("pip", run_name="__main__", alter_sys=True)


(print_settings if sys.argv[1] == "settings" else run)(sys.argv[2:])
