"""Rules about the source tree that docs/contributing/architecture.md states."""

import re

from sandbox import ROOT

SOURCES = [*ROOT.glob("src/*/*.[ch]pp"), *ROOT.glob("include/fa_doctor/*/*.hpp")]


def layer_rows():
    """The table in the docs is the rule: its rows from the top, each with its layers."""
    table = (ROOT / "docs/contributing/architecture.md").read_text().split("| Layer |")[1].split("\n\n")[0]
    return [re.findall(r"`(\w+)`", row.split("|")[1]) for row in table.splitlines()[2:]]


def layers_used_by(path):
    return set(re.findall(r'^#include "fa_doctor/(\w+)/', path.read_text(), re.M)) - {path.parent.name}


def test_a_layer_includes_only_the_rows_below_it():
    depth = {layer: number for number, row in enumerate(layer_rows()) for layer in row}
    assert set(depth) == {path.parent.name for path in SOURCES}
    upward = [
        (path.name, used) for path in SOURCES for used in layers_used_by(path) if depth[used] <= depth[path.parent.name]
    ]
    assert upward == []


def test_the_deciding_layers_do_no_input_or_output():
    pure = {"plan", "explain", "diagnose", "match", "catalog", "model", "pep", "util"}
    assert [path.name for path in SOURCES if path.parent.name in pure and not layers_used_by(path) <= pure] == []


def test_commands_edit_no_finding():
    editing = re.compile(r"\.severity =[^=]|\.code =[^=]|\bFinding\{|errors_as_warnings|erase_if\(\w*findings")
    assert [path.name for path in SOURCES if path.parent.name == "commands" and editing.search(path.read_text())] == []


def test_only_sys_asks_which_system_it_is_compiled_for():
    assert {path.parent.name for path in SOURCES if re.search("_WIN32|windows\\.h>", path.read_text())} == {"sys"}


def test_few_lines_name_a_package_that_is_data():
    lines = [line for path in SOURCES for line in path.read_text().splitlines()]
    assert len([line for line in lines if re.search("flash.?att", line, re.I)]) < 15


def test_the_slow_libraries_stay_out_of_shared_headers():
    heavy = re.compile(r"#include <(CLI/|nlohmann/json\.hpp)")
    assert [path.name for path in SOURCES if ROOT / "include" in path.parents and heavy.search(path.read_text())] == []
