"""Calls a build backend for an editable wheel, which pip makes only to install it: FOLDER OUTPUT BACKEND [PATH...]."""

import importlib
import os
import sys

if sys.path and sys.path[0] == "":
    del sys.path[0]

folder, output, backend_name, *backend_path = sys.argv[1:]
os.chdir(folder)
sys.path[:0] = map(os.path.abspath, backend_path)
module, _, attribute = backend_name.partition(":")
backend = importlib.import_module(module)
(getattr(backend, attribute) if attribute else backend).build_editable(output)
