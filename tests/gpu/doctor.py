"""Runs the binary. These tests use only the standard library and torch, since a GPU machine may have nothing else."""

import json
import os
import subprocess
import sys


def doctor(*arguments, python=sys.executable, **variables):
    command = [os.environ["FA_DOCTOR_BINARY"], *map(str, arguments), "--python", str(python), "--json"]
    done = subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True, timeout=400)
    assert done.stdout.startswith("{"), done.stderr
    return json.loads(done.stdout)


def errors(report):
    return [each["code"] for each in report["findings"] if each["severity"] == "error"]
