"""Runs many trials of import_trial.py for the price of one `import torch`.

Arguments: a file with the source of import_trial.py and the five arguments of each trial, separated by NUL; the number
of lanes; the seconds that a trial may take; `torch` where that is to be imported first.

A lane is a child that runs its trials one after another, so that they share their dependencies. When one fails, crashes
or hangs, a new child takes the rest of the lane. Only a trial that says `finished` is to be believed. Windows cannot
fork, so there this process is the one lane.
"""

import sys

if sys.path and sys.path[0] == "":
    del sys.path[0]

import contextlib
import faulthandler
import importlib
import os
import types
from typing import Any, Dict, List, Tuple

listing, lane_count, time_limit, first_import = sys.argv[1:5]
with open(listing, "rb") as listed:
    source, *fields = os.fsdecode(listed.read()).split("\0")
trials = [fields[start : start + 5] for start in range(0, len(fields), 5)]
del sys.argv[1:]  # some packages parse them as they are imported
import_trial: Any = types.ModuleType("import_trial")
sys.modules["import_trial"] = import_trial
exec(source, import_trial.__dict__)


def run_lane(numbers: List[int], progress: int) -> None:
    """Writes a byte to `progress` as each trial starts."""
    for number in numbers:
        os.write(progress, b".")
        faulthandler.dump_traceback_later(float(time_limit), exit=True, file=2)
        import_trial.job = f"{number}/"
        import_trial.say("started")
        import_trial.run_trial(trials[number])
        import_trial.say("finished")
        if trials[number][2]:
            return  # a kernel may leave CUDA in any state


def start_lane(numbers: List[int]) -> Tuple[int, int]:
    """The child, and the pipe of its progress."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            run_lane(numbers, writing)
        finally:
            os._exit(0)
    os.close(writing)
    os.set_blocking(reading, False)
    return child, reading


def main() -> None:
    os.chdir(os.environ["FA_DOCTOR_SCRATCH"])
    if first_import:
        faulthandler.dump_traceback_later(float(time_limit), exit=True, file=2)
        importlib.import_module(first_import)
        faulthandler.cancel_dump_traceback_later()
    if not hasattr(os, "fork"):
        run_lane(list(range(len(trials))), os.open(os.devnull, os.O_WRONLY))
        os._exit(0)
    waiting = [list(range(lane, len(trials), int(lane_count))) for lane in range(int(lane_count))]
    running: Dict[int, Tuple[List[int], int]] = {}
    while waiting or running:
        for numbers in filter(None, waiting):
            child, progress = start_lane(numbers)
            running[child] = (numbers, progress)
        waiting = []
        ended = os.wait()[0] if running else 0
        if ended in running:
            numbers, progress = running.pop(ended)
            started = 1
            with contextlib.suppress(BlockingIOError):
                started = max(started, len(os.read(progress, len(numbers))))
            os.close(progress)
            waiting = [numbers[started:]]
    os._exit(0)


main()
