"""Stacks whose pins are met, or not, and that fail. The real program is the judge before and after `fix`.

A row of tests/data/breakages.jsonl has the `steps` that break a `base`, as arguments of `uv pip install` or as a
`shell` line, and a `proof` that then fails. One with a `cause` is the user's to mend, and `fix` must name that.
With `for_bare_fix` false, bare `fix` does not try the import: its package rests on neither torch nor NumPy, or only the
user's code asks for the name.
"""

import ast
import json
import os
from pathlib import Path

import pytest
import real
from sandbox import ROOT, read_report, run_doctor

ROWS = Path(os.environ.get("FA_DOCTOR_BREAKAGES", ROOT / "tests/data/breakages.jsonl"))
CASES = {case["name"]: case for case in map(json.loads, ROWS.read_text().splitlines())}
BASES = {
    "torch 2.16": ("pypi-newest", []),
    "torch 2.2": ("pypi-2.2", [["torch==2.2.2", "torchvision==0.17.2", "numpy==1.26.4"]]),
}
HEALTHY = {
    "hugging-face": "transformers peft trl accelerate datasets sentence-transformers",
    "lightning": "lightning torchmetrics timm tensorboard scikit-learn",
    "diffusers": "diffusers transformers accelerate opencv-python opencv-python-headless",
}


class Stack:
    def __init__(self, scratch, online, base, steps, variables=()):
        self.folder = real.copy_of(base, scratch / "env")
        self.python, self.project = self.folder / "bin/python", self.folder / "project"
        self.project.mkdir()
        places = {"ENV": str(self.folder), "SITE": str(self.folder / real.SITE)}
        self.variables = {**online, "UV_EXCLUDE_NEWER": "2027-01-02"}
        for step in steps:
            words = ["bash", "-ec", step["shell"]] if isinstance(step, dict) else ["uv", "pip", "install", *step]
            real.run(*words, cwd=self.project, UV_PYTHON=str(self.python), **places, **self.variables)
        del self.variables["UV_EXCLUDE_NEWER"]
        self.variables.update({name: value.replace("$ENV", places["ENV"]) for name, value in dict(variables).items()})
        if not (self.folder / "pyvenv.cfg").exists():
            self.python = self.folder / "bin/python3"

    def doctor(self, command, *arguments):
        words = [command, "--json", "--python", self.python, *arguments]
        report = read_report(run_doctor(words, {**real.VARIABLES, **self.variables}, cwd=self.project))
        print(
            report.stderr, report.get("error"), *report["findings"], *report.get("plan", {}).get("steps", []), sep="\n"
        )
        return report

    def passes(self, code):
        return real.run(self.python, "-B", "-c", code, cwd=self.project, check=False, **self.variables).returncode == 0

    def unmet_pins(self):
        return real.run("uv", "pip", "check", "--python", self.python, check=False, **self.variables).stderr.count(
            "` requires"
        )


def broken(name, scratch, online):
    case = CASES[name]
    base, first_steps = BASES[case["base"]]
    stack = Stack(scratch, online, base, first_steps + case["steps"], case.get("env", {}))
    assert not stack.passes(case["proof"])
    return stack


def is_for_bare_fix(case):
    is_import = all(isinstance(each, (ast.Import, ast.ImportFrom)) for each in ast.parse(case["proof"]).body)
    return is_import and "cause" not in case and case.get("for_bare_fix", True)


def assert_mended(name, stack, *arguments):
    unmet = stack.unmet_pins()
    report = stack.doctor("fix", "--yes", *arguments)
    assert (report["exit_code"], stack.passes(CASES[name]["proof"])) == (0, True)
    assert real.versions(stack.folder)["torch"].startswith(CASES[name]["base"].split()[1] + ".")
    assert stack.unmet_pins() <= unmet


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "cause" not in case])
def test_the_command_is_mended(name, scratch, online):
    stack = broken(name, scratch, online)
    assert_mended(name, stack, "--", stack.python, "-c", CASES[name]["proof"])


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if is_for_bare_fix(case)])
def test_bare_fix_mends_an_import(name, scratch, online):
    assert_mended(name, broken(name, scratch, online))


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "cause" in case])
def test_what_only_the_user_can_mend_is_named(name, scratch, online):
    stack = broken(name, scratch, online)
    before = real.files_of(stack.folder)
    report = stack.doctor("fix", "--yes", "--", stack.python, "-c", CASES[name]["proof"])
    assert (report["exit_code"], report["changed"], real.files_of(stack.folder)) == (1, False, before)
    assert CASES[name]["cause"] in report.says(report.codes()[0])


@pytest.mark.parametrize(
    ("base", "packages"),
    [*(("pypi-newest", f"torch==2.16.0 {each}") for each in HEALTHY.values()), ("pypi-for-vllm", "torch==2.14.0 vllm")],
    ids=[*HEALTHY, "vllm"],
)
def test_a_healthy_stack_raises_no_alarm(base, packages, scratch, online):
    stack = Stack(scratch, online, base, [packages.split()])
    checked = stack.doctor("check", "--all", "--run", "--ignore", "gpu.none")
    tried = {each["package"]: each["outcome"] for each in checked["imports"]}
    assert (checked.codes("error", "warning"), set(tried.values()) - {"passed", "needs-driver"}) == ([], set())
    assert packages.split()[1] in tried
    report = stack.doctor("fix", "--yes")
    assert (report["exit_code"], report["changed"]) == (0, False)
