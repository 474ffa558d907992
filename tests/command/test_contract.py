"""What people script against: exit codes, one JSON document, options, and the docs that describe them."""

import json
import re
import shlex

import pytest
from sandbox import BUILD, ROOT, read_report

MACHINE = ("--python-version", "3.12", "--torch", "2.8.0+cu128")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("chekc", "did you mean 'check'"),
        ("check --python /no/such/python", "no such interpreter"),
        ("check --python .", "has no bin/python"),
        ("check --pyhton x", "did you mean '--python'"),
        ("check --ignore gpu.non", "did you mean 'gpu.none'"),
        ("check --env missing.json", "No such file"),
        ("check --color sometimes", "one of auto, always, never"),
        ("match --python-version three --torch 2.8.0", "--python-version 'three'"),
        ("match --python-version 3.12 --torch 2.x", "--torch '2.x'"),
        ("match --python-version 3.12 --torch 2.8.0 --platform win_amd64", "does not tell its CUDA"),
        ("match --gpu 'RTX 6000'", "--gpu 'RTX 6000'"),
        ("match --find-links nowhere", "no such folder"),
        ("match flash-attn=2.8", "not a requirement"),
        ("match flash-atn", "did you mean 'flash-attn'"),
        ("install --torch 2.8.0", "no option --torch"),
        ("install missing.whl", "no such file"),
        ("install --timeout soon", "--timeout"),
        ("download", "--dest is required"),
        ("inspect nothing", "no wheel name"),
        ("explain missing.log", "No such file"),
        ("index updat", "did you mean 'update'"),
    ],
)
def test_bad_input_exits_2_with_one_line(bare, arguments, said):
    done = bare.text(*shlex.split(arguments))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert said in done.stderr
    assert said in bare.json(*shlex.split(arguments), exit=2)["error"]["message"]


def test_an_error_gives_its_command_on_a_line_of_its_own(bare):
    done = bare.text("match", "transformers")
    assert (done.returncode, done.stderr.splitlines()[1:]) == (2, [f"  {BUILD}/fa-doctor check transformers"])
    assert "check transformers" in bare.json("match", "transformers", exit=2)["error"]["message"]


@pytest.mark.parametrize(
    ("contents", "said"),
    [
        ("", "holds no report"),
        ('{"environment": {"platform": "linux_x86_64"', "ends in the middle"),
        ('{"environment": nonsense}', "not valid JSON"),
        ('{"schema_version": 2, "environment": {}}', "upgrade"),
        ('{"environment": {"platform": "linux_x86_64", "torch": {"version": 2.8}}}', "environment.torch.version"),
        ('{"environment": {"platform": "linux_x86_64"}}', "says nothing of Python"),
        ('{"a":' + "[" * 100, "nested too deeply"),
    ],
    ids=range(7),
)
def test_bad_env_files(bare, contents, said):
    assert said in bare.json("match", "--env", bare.save("env.json", contents), exit=2)["error"]["message"]


def test_a_report_of_the_first_release_still_opens(bare):
    saved = ROOT / "tests/data/report-schema-1.json"
    report = bare.json("check", "--env", saved)
    assert report["environment"]["packages"]["flash-attn"].pop("checked") == "libraries"
    assert report["environment"].items() >= json.loads(saved.read_text())["environment"].items()
    assert report.codes() == ["abi.torch-version"]


@pytest.mark.parametrize(("torch", "cuda", "fits"), [("2.5.1+cu124", "12.4", True), ("2.16.0+cu132", "13.2", False)])
def test_check_all_names_the_wheel_of_an_absent_flash_attn_only_in_json(box, torch, cuda, fits):
    box.add_torch(torch, cuda, cxx11=not fits)
    box.set_gpus("A100:8.0", driver="595.45:13020")
    report = box.json("check", "--all", "--strict", exit=0)
    assert report["match"] == box.json("check")["match"]
    assert (bool(report["match"]["wheel"]), bool(report["match"]["suggestions"])) == (fits, not fits)
    assert "flash" not in box.text("check", "--all").stdout


def test_a_saved_verdict_counts_without_its_reasons(bare):
    facts = {"python": {"version": "3.10.14"}, "torch": {"version": "2.2.0+cu121", "cuda": "12.1"}}
    facts |= {"platform": "linux_x86_64", "packages": {"flash-attn": {"version": "2.3.6", "loads": False}}}
    assert bare.json("check", "--env", "-", input=json.dumps({"environment": facts}), exit=1).codes() == [
        "import.failed"
    ]


def test_options_before_the_command(bare):
    assert json.loads(bare.text("--json", "-q", "--color", "never", "match", *MACHINE).stdout)["command"] == "match"
    assert bare.json(*MACHINE)["command"] == "check"


def test_strictness(box):
    box.set_gpus()
    assert box.json("check", exit=0)["status"] == "warning"
    assert box.json("check", "--strict", exit=1).codes() == ["gpu.none"]
    assert box.json("check", "--fail-on", "gpu.none", exit=1)["status"] == "error"
    assert box.json("check", "--strict", "--ignore", "gpu.none", exit=0)["status"] == "ok"
    assert (
        box.json("check", "--strict", exit=0, FA_DOCTOR_GPU="RTX 4090,H100")["environment"]["gpus"][1]["name"] == "H100"
    )
    assert box.json("check", "--require", "flash-attn", exit=1).codes() == ["package.not-installed"]
    assert "did you mean 'xformers'" in box.json("check", "xformer", exit=0).says("package.not-installed")


def test_colour_only_on_a_terminal(bare):
    assert "\033[" in bare.on_terminal("check")
    assert "\033" not in bare.on_terminal("check", NO_COLOR="1") + bare.text("check").stdout
    assert "\033[" in bare.text("check", "--color", "always").stdout


def test_explain_says_how_to_paste(bare):
    shown = bare.on_terminal("explain", typed=b"RuntimeError: Ninja is required to load C++ extensions\n\x04")
    assert "Ctrl-D" in shown
    assert "[build.ninja]" in shown


def test_outside_text_is_made_safe(bare):
    log = bare.save(
        "log", b"\x1b]0;x\x07\xff https://me:hunter2@host/x.whl: libcudart.so.12: cannot open shared object file\n"
    )
    as_json = bare.text("explain", log, "--json")
    read_report(as_json, 0)
    for output in (bare.text("explain", log).stdout, as_json.stdout):
        assert "libcudart.so.12" in output
        assert not re.search("hunter2|[\x1b\x07]", output)


def test_explain_names_the_wheel(box):
    log = (
        "ImportError: /x/flash_attn_2_cuda.cpython-311-x86_64-linux-gnu.so: undefined symbol: _ZN3c104cuda9SetDeviceEi"
    )
    assert "match" not in box.json("explain", input=log, exit=0)
    revealed = box.json("explain", "-", input=f"torch.__version__  = 2.6.0+cu124\n{log}", exit=0)
    assert "torch2.6cxx11abiFALSE-cp311" in revealed["match"]["wheel"]["filename"]
    assert revealed["findings"][0]["line"] == 2
    assert "torch2.5" in box.json("explain", "--python", box.python, input=log, exit=0)["match"]["wheel"]["filename"]
    box.json("explain", input="all is well\n", exit=1)


def test_every_finding_code_is_listed_and_documented():
    listed = dict(re.findall(r'CODE\((\w+), "([\w.-]+)"', (ROOT / "include/fa_doctor/model/code.hpp").read_text()))
    documented = re.findall(r"^\| `(\w+\.[\w-]+)`", (ROOT / "docs/findings.md").read_text(), re.M)
    assert documented == list(listed.values())
    sources = "".join(path.read_text() for path in ROOT.glob("src/*/*.cpp"))
    tables = "".join(path.read_text() for path in [*ROOT.glob("data/signatures/*.txt"), *ROOT.glob("data/packages/*")])
    assert [code for name, code in listed.items() if f"Code::{name}" not in sources and code not in tables] == []


def test_every_option_is_documented(bare):
    option = re.compile(r"--[a-z][a-z0-9-]+")
    documented = set(option.findall((ROOT / "docs/commands.md").read_text()))
    for command in (
        "check",
        "fix",
        "undo",
        "history",
        "plan",
        "match",
        "download",
        "install",
        "inspect",
        "explain",
        "index",
        "cache",
    ):
        usage = bare.text(command, "--help").stdout
        assert max(map(len, usage.splitlines())) <= 80
        assert set(option.findall(usage)) - documented == set()


def test_the_readmes_first_command_works(box):
    command = re.search(r"^scripts/run ([^#\n]+)", (ROOT / "README.md").read_text(), re.M)[1]
    assert box.text(*shlex.split(command)).returncode == 0


def test_each_link_of_the_manual_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors(target), (page, anchor)
