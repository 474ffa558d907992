"""Pieces of logs."""

NINJA = "RuntimeError: Ninja is required to load C++ extensions\n"


def labelled(label):
    return lambda log: "".join(f"{label}{line}\n" for line in log.split("\n"))
