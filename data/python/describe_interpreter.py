"""Tells fa-doctor how this interpreter sees its environment. The arguments are modules to locate.

It imports nothing that start-up has not already loaded: that keeps it fast, and stray files out of it.
"""

import sys

searches_working_folder = bool(sys.path) and sys.path[0] == ""
if searches_working_folder:
    del sys.path[0]

import _imp
import os


def spelt(path: str) -> str:
    """With forward slashes and, on Windows, the drive in upper case."""
    whole = os.path.abspath(path).replace(os.sep, "/") if path else ""
    return whole[:1].upper() + whole[1:]


def binary() -> str:
    """On Windows, a virtual environment's python.exe only starts another."""
    if os.path.exists("/proc/self/exe") and os.name == "posix":
        return os.path.realpath("/proc/self/exe")
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def locate(module: str) -> str:
    for finder in sys.meta_path:
        try:
            spec = finder.find_spec(module, None)
        except Exception:
            continue
        if spec is not None and spec.origin:
            return spelt(spec.origin)
    return ""


def glibc() -> str:
    try:
        return os.confstr("CS_GNU_LIBC_VERSION") or ""
    except (AttributeError, OSError, ValueError):
        return ""


site = sys.modules.get("site")
facts = [
    ("version", sys.version.split()[0].rstrip("+")),
    ("implementation", sys.implementation.name),
    ("abiflags", getattr(sys, "abiflags", "t" if "free-threading" in sys.version else "")),
    ("executable", spelt(sys.executable)),
    ("binary", spelt(binary())),
    ("prefix", spelt(sys.prefix)),
    ("base_prefix", spelt(sys.base_prefix)),
    ("stdlib", spelt(os.path.dirname(getattr(os, "__file__", "")))),
    ("user_site", spelt(site.USER_SITE if site and site.ENABLE_USER_SITE else "")),
    ("glibc", glibc()),
    ("library_path", os.environ.get("LD_LIBRARY_PATH", "")),
    ("python_path", os.environ.get("PYTHONPATH", "")),
    ("searches_working_folder", "yes" if searches_working_folder else ""),
    ("preload", os.environ.get("LD_PRELOAD", "")),
]
if hasattr(os, "uname"):
    facts += [
        ("marker", "platform_release=" + os.uname().release),
        ("marker", "platform_version=" + os.uname().version),
    ]
facts += [("path", spelt(folder or ".")) for folder in sys.path]
facts += [
    ("site", spelt(folder)) for folder in getattr(site, "getsitepackages", list)() if folder.endswith("-packages")
]
facts += [("suffix", suffix) for suffix in _imp.extension_suffixes()]
facts += [("module", name + "=" + locate(name)) for name in sys.argv[1:]]
answer = "\0fa-doctor\0" + "".join(key + "=" + value + "\0" for key, value in facts) + "end\0"
with open(1, "wb") as out:
    out.write(os.fsencode(answer))
os._exit(0)
