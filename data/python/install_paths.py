"""Prints the folders that pip and uv install into, for the default scheme or, given `user`, the user's."""

import sys

if sys.path and sys.path[0] == "":
    del sys.path[0]

import os
import sysconfig

user = sys.argv[1:] == ["user"]
paths = sysconfig.get_paths(os.name + "_user") if user else sysconfig.get_paths()
if sys.prefix != sys.base_prefix:
    paths["include"] = f"{sys.prefix}/include/site/python{sysconfig.get_python_version()}"
fields = [f"{scheme}={paths[scheme]}" for scheme in ("platlib", "purelib", "scripts", "data", "include")]
# Start-up code may print, or replace sys.stdout, so the answer is marked and goes straight to the descriptor.
os.write(1, os.fsencode("\0".join(["", "fa-doctor", *fields, "end", ""])))
