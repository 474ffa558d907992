"""What `explain` tells people to run does no harm.

too-new.jsonl is from PCART-tools/PCREQ-evaluation (CC BY 4.0), with its paths replaced.
"""

import json
import re
import shlex

import pytest
from packaging.requirements import InvalidRequirement, Requirement
from sandbox import ROOT

FOLDER = ROOT / "tests/data/logs"
# Written out here, so that a wrong row in the product's own table fails the test.
CANNOT_NEED_TORCH = re.compile(
    "cmake|huggingface-hub|ninja|numba|numpy|nvidia-.*|onnxruntime.*|opencv-.*|packaging|protobuf|psutil|pydantic"
    "|setuptools|soundfile|tokenizers|triton.*|wheel"
)


def rows(name):
    return [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()]


def requirements_in(words):
    for word in words:
        try:
            yield Requirement(word)
        except InvalidRequirement:
            continue


def faults_of(fix):
    installs = [number for number, line in enumerate(fix["commands"]) if re.search(r"(pip|mim|doctor) install", line)]
    for number, line in enumerate(fix["commands"]):
        if "uninstall" in line and any(later > number for later in installs):
            yield f"it removes before the replacement is had: {line}"
        if "pip install" not in line:
            continue
        words = shlex.split(line.split("pip install")[1].replace("\\", "/"))
        named = list(requirements_in(words))
        for each in named:
            edges = [clause.version for clause in each.specifier if "*" not in clause.version]
            trials = ["0", *edges, *(f"{edge}.1" for edge in edges if edge[-1].isdigit() and "rc" not in edge), "999"]
            if edges and not any(
                each.specifier.contains(trial, prereleases=True)
                for trial in trials
                if "+" not in trial[:-2] or trial in edges
            ):
                yield f"no version is in the range: {line}"
        is_harmless = (
            named and all(CANNOT_NEED_TORCH.fullmatch(each.name) for each in named) and "/" not in "".join(words)
        )
        is_held = "--no-deps" in words or re.search(r"\btorch(==|\s)", line) or "may replace torch" in fix["summary"]
        if not is_harmless and not is_held:
            yield f"it can move torch unsaid: {line}"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cases", "reports", "cures", "advice", "too-new"])
def test_no_command_moves_torch_unsaid_or_removes_first(bare, name):
    found = []
    for row in rows(name):
        report = json.loads(bare.text("explain", "-", "--json", input=row["log"]).stdout)
        fixes = [each["fix"] for each in report["findings"] if each["fix"]]
        found += [(row["id"], fault) for fix in fixes for fault in faults_of(fix)]
    assert found == []


def test_the_property_can_fail():
    for commands in (
        ["pip install --upgrade accelerate"],
        ["pip uninstall a", "pip install --no-deps a"],
        ["pip install --no-deps 'a>=2rc1,<2'"],
    ):
        assert list(faults_of({"summary": "", "commands": commands}))


@pytest.mark.parametrize("row", rows("too-new"), ids=lambda row: row["too_new"])
def test_a_package_that_lost_the_name_is_not_upgraded(bare, row):
    finding = bare.json("explain", bare.save("job.log", row["log"]), exit=0)["findings"][0]
    (command,) = finding["fix"]["commands"]
    assert (finding["code"], shlex.split(command)[1:4]) == ("package.pin", ["fix", "--log", f"{bare.folder}/job.log"])
    assert row["too_new"] in finding["summary"].lower()
    assert "does not show whether" in finding["fix"]["summary"]


def test_the_caller_the_owner_and_the_whole_name_are_given(bare):
    summaries = [bare.json("explain", "-", input=row["log"])["findings"][0]["summary"] for row in rows("too-new")[:2]]
    assert summaries == [
        "torchvision uses PIL.PILLOW_VERSION, which pillow does not have in this release",
        "the program uses sklearn.metrics.classification, which scikit-learn does not have in this release",
    ]


@pytest.mark.parametrize("row", rows("advice"), ids=lambda row: row["id"])
def test_the_advice_is_what_worked(bare, row):
    report = bare.json("explain", "-", input=row["log"])
    if row["cause"] == "none":
        assert report.codes("error", "warning") == []
        return
    code = report["findings"][0]["code"]
    assert code in [row["cause"], *row.get("also", [])]
    assert re.search(row.get("cure", ""), report.says(code), re.I)
    assert not re.search(
        row.get("never", "$^"), report.says(code).split(report["findings"][0]["evidence"][0])[-1], re.I
    )


@pytest.mark.parametrize(
    ("file", "error", "cure"),
    [
        ("flash_attn", "AttributeError: module 'torch.library' has no attribute 'wrap_triton'", "flash-attn<2.8"),
        ("flash_attn", "RuntimeError: CUDA error: device kernel image is invalid", "flash-attn!=2.8.1"),
        (
            "xformers",
            "CUDA error (/xformers/hopper/flash_fwd_launch_template.h:188): invalid argument",
            "xformers>=0.0.33",
        ),
    ],
)
def test_a_failure_that_a_spec_knows_gets_its_range(bare, file, error, cure):
    frame = f'  File "/env/lib/python3.11/site-packages/{file}/ops.py", line 9, in forward'
    report = bare.json("explain", "-", input=f"Traceback (most recent call last):\n{frame}\n{error}\n", exit=0)
    assert f"install '{cure}'" in report["findings"][0]["fix"]["commands"][0]
