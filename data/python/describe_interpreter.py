"""Tells fa-doctor how this interpreter sees its environment. The arguments are modules to locate.

It imports nothing that start-up has not already loaded: that keeps it fast, and stray files out of it.
"""

import sys

searches_working_folder = bool(sys.path) and sys.path[0] == ""
if searches_working_folder:
    del sys.path[0]

import _imp
import os


def locate(module: str) -> str:
    for finder in sys.meta_path:
        try:
            spec = finder.find_spec(module, None)
        except Exception:
            continue
        if spec is not None and spec.origin:
            return os.path.abspath(spec.origin)
    return ""


def glibc() -> str:
    try:
        return os.confstr("CS_GNU_LIBC_VERSION") or ""
    except (OSError, ValueError):
        return ""


site = sys.modules.get("site")
facts = [
    ("version", sys.version.split()[0].rstrip("+")),
    ("implementation", sys.implementation.name),
    ("abiflags", getattr(sys, "abiflags", "")),
    ("executable", sys.executable),
    ("binary", os.path.realpath("/proc/self/exe" if os.path.exists("/proc/self/exe") else sys.executable)),
    ("prefix", sys.prefix),
    ("base_prefix", sys.base_prefix),
    ("stdlib", os.path.dirname(os.__file__)),
    ("user_site", site.USER_SITE if site and site.ENABLE_USER_SITE else ""),
    ("glibc", glibc()),
    ("library_path", os.environ.get("LD_LIBRARY_PATH", "")),
    ("python_path", os.environ.get("PYTHONPATH", "")),
    ("searches_working_folder", "yes" if searches_working_folder else ""),
    ("preload", os.environ.get("LD_PRELOAD", "")),
]
facts += [("marker", "platform_release=" + os.uname().release), ("marker", "platform_version=" + os.uname().version)]
facts += [("path", os.path.abspath(folder)) for folder in sys.path]
facts += [("site", folder) for folder in getattr(site, "getsitepackages", list)()]
facts += [("suffix", suffix) for suffix in _imp.extension_suffixes()]
facts += [("module", name + "=" + locate(name)) for name in sys.argv[1:]]
answer = "\0fa-doctor\0" + "".join(key + "=" + value + "\0" for key, value in facts) + "end\0"
with open(1, "wb") as out:
    out.write(os.fsencode(answer))
os._exit(0)
