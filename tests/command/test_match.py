import json
import subprocess

import machines
import pytest
import stacks
from binaries import CPU, flash_name, flash_wheel, sha256
from sandbox import BUILD, TOOLS

x86_only = pytest.mark.skipif(CPU != "x86_64", reason="the built-in index has few wheels for this CPU")


def describe(python, torch, glibc="2.35", gpu="8.0"):
    return "--python-version", python, "--torch", torch, "--glibc", glibc, "--gpu", gpu


@pytest.mark.parametrize(
    ("machine", "wheel", "release"),
    [
        (
            (*describe("3.10", "2.5.1+cu124"), "--nvcc", "12.1"),
            "2.7.4.post1+cu12torch2.5cxx11abiFALSE-cp310",
            "v2.7.4.post1",
        ),
        ((*describe("3.10", "2.6.0+cu124"), "flash-attn==2.8.0"), "2.8.0+cu124torch2.6-cp310-cp310-linux", "v0.3.12"),
        (describe("3.11", "2.6.0+cu124"), "2.7.4.post1+cu12torch2.6cxx11abiFALSE-cp311", "v2.7.4.post1"),
        (describe("3.11", "2.6.0"), "2.7.4.post1+cu12torch2.6cxx11abiFALSE-cp311", "v2.7.4.post1"),
        (describe("3.11", "2.6.0+cu126"), "2.8.3+cu12torch2.6cxx11abiTRUE-cp311", "v2.8.3"),
        (describe("3.10", "2.5.1+cu124", "2.31"), "2.7.4.post1+cu12torch2.5cxx11abiFALSE-cp310", "v2.7.4.post1"),
        (describe("3.10", "2.5.1+cu124", "2.28"), "2.7.4+cu128torch2.5-cp310-cp310-manylinux", "v0.7.2"),
        (describe("3.12", "2.10.0+cu128"), "2.8.1+cu12torch2.10cxx11abiTRUE-cp312", "v2.8.1"),
        (describe("3.12", "2.9.1+cu130"), "2.8.1+cu13torch2.9cxx11abiTRUE-cp312", "v2.8.1"),
        (describe("3.10", "2.1.2+cu118"), "2.7.3+cu11torch2.1cxx11abiFALSE-cp310", "v2.7.3"),
    ],
)
def test_described_machines(bare, machine, wheel, release):
    report = bare.json("match", *machine, exit=0)
    assert report["match"]["wheel"]["filename"].startswith(f"flash_attn-{wheel}")
    assert (report["match"]["wheel"]["release"], report["findings"]) == (release, [])


@pytest.mark.parametrize(
    ("machine", "ending"),
    [
        ((*describe("3.12", "2.9.0+cu128"), "--platform", "win_amd64"), "-cp312-cp312-win_amd64.whl"),
        ((*describe("3.12", "2.10.0+cu130"), "--platform", "linux_aarch64"), "_aarch64.whl"),
        (describe("3.14t", "2.11.0+cu130"), "-cp314-cp314t-manylinux_2_24_x86_64.manylinux_2_28_x86_64.whl"),
        ((*describe("3.12", "2.8.0+cu128", gpu="H100"), "flash-attn-3"), "torch2.8gite2743ab-cp39-abi3-manylinux"),
    ],
)
def test_other_platforms_and_packages(bare, machine, ending):
    assert ending in bare.json("match", *machine, exit=0)["match"]["wheel"]["filename"]


def test_origins_and_unknowns(bare):
    arguments = ("match", "--python-version", "3.12", "--torch", "2.8.0+cu128")
    facts = bare.json(*arguments)["environment"]
    assert (facts["origin"]["torch"], facts["origin"]["cxx11_abi"]) == ("stated", "derived")
    assert not {"glibc", "gpus", "driver", "host"} & facts.keys()
    assert "it needs glibc 2.32 or newer and a GPU of capability 8.x, 9.x, 10.x, 12.x" in bare.text(*arguments).stdout


def test_old_versions_have_no_blackwell_code(bare):
    report = bare.json("match", *describe("3.12", "2.8.0+cu128", gpu="RTX 5090"), "flash-attn<2.7", exit=1)
    assert report["match"]["wheel"] is None
    assert "has no code for RTX 5090" in report.says("wheel.not-found")
    assert [each["kind"] for each in report["match"]["suggestions"]] == ["requirement", "without"]


@pytest.mark.parametrize("gpu", ["V100", "T4", "sm_75"])
def test_unsupported_gpus(bare, gpu):
    report = bare.json("match", *describe("3.12", "2.8.0+cu128", gpu=gpu), exit=1)
    assert report.codes() == ["gpu.unsupported"]
    assert [each["kind"] for each in report["match"]["suggestions"]] == ["without"]


def test_a_suggested_torch_really_gives_a_fit(bare):
    machine = ("--python-version", "3.9", "--glibc", "2.35", "--gpu", "A100", "--driver", "535.54")
    suggestion = bare.json("match", *machine, "--torch", "2.0.1+cu117", "flash-attn>=2.8", exit=1)["match"][
        "suggestions"
    ][1]
    torch = next(word for word in suggestion["commands"][0].split() if word.startswith("torch=="))
    assert f"fa-doctor install {torch} 'flash-attn>=2.8'" in suggestion["commands"][0]
    assert (
        bare.json("match", *machine, "--torch", torch[7:], "flash-attn>=2.8")["match"]["wheel"]["url"]
        == suggestion["wheel"]["url"]
    )


@pytest.mark.parametrize(("python", "torch"), [("3.12", "2.16.0"), ("3.15", "2.16.0"), ("3.15t", "2.15.0")])
def test_the_newest_torches_can_be_described(bare, python, torch):
    report = bare.json("match", "--python-version", python, "--torch", torch, exit=1)
    described = report["environment"]["torch"]
    assert (described["cuda"], described["cxx_standard"]) == ("13.2", 20)


def test_torch_2_14_has_wheels(bare):
    wheel = bare.json("match", *describe("3.12", "2.14.1"), exit=0)["match"]["wheel"]
    assert wheel["url"].endswith("/v0.10.0/flash_attn-2.8.3%2Bcu130torch2.14-cp312-cp312-linux_x86_64.whl")


def test_a_torch_newer_than_the_index_is_a_warning(bare):
    report = bare.json("check", *describe("3.12", "2.99.0+cu130"), exit=0)
    assert "index update" in report.says("torch.newer-than-index")
    bare.json("match", *describe("3.12", "2.99.0+cu130"), exit=1)


def test_every_candidate_has_a_verdict(bare):
    done = bare.text("match", "--all", "--json", *describe("3.11", "2.6.0+cu124"))
    candidates = json.loads(done.stdout)["match"]["candidates"]
    assert len(candidates) > 7000
    assert all((each["verdict"] == "fits") == (each["reason"] is None) for each in candidates)
    name = "flash_attn-2.8.3+cu12torch2.6cxx11abiFALSE-cp311-cp311-linux_x86_64.whl"
    assert [each["reason"] for each in candidates if each["filename"] == name] == [
        "has the new C++ ABI, whatever its name says, and torch has the old"
    ]


def test_narrowing(bare):
    machine = describe("3.11", "2.10.0+cu128")
    assert not bare.json("match", *machine, exit=0)["match"]["wheel"]["official"]
    by_option = bare.json("match", *machine, "--official-only", exit=1)["next"]
    assert by_option["summary"] == "allow community wheels"
    assert "--official-only" not in by_option["commands"][0]
    by_variable = bare.json("match", *machine, exit=1, FA_DOCTOR_OFFICIAL_ONLY="1")["next"]
    assert by_variable["commands"] == ["FA_DOCTOR_OFFICIAL_ONLY=0 " + by_option["commands"][0]]
    assert bare.json("match", *describe("3.12", "2.8.0+cu128"), "--require-hashes", exit=0)["match"]["wheel"]["sha256"]
    assert "no source lists" in bare.json("match", *machine, "--no-publishers", exit=1).says("wheel.not-found")


@pytest.mark.parametrize("form", ["requirements", "uv"])
def test_a_snippet_keeps_the_extras(bare, form):
    assert (
        "flash-attn[dev]"
        in bare.text("match", "flash-attn[dev]", *describe("3.12", "2.8.0+cu128"), "--format", form).stdout
    )


def test_check_does_not_count_on_a_wheel_that_is_ruled_out(bare):
    torch = machines.torch("2.11.0+cu128", "12.8", new_abi=True)
    bare.save("env.json", json.dumps({"environment": machines.with_flash(machines.OTHER_TORCH, torch=torch)}))

    def next_command(*options):
        return bare.json("check", "--env", "env.json", *options, exit=1)["next"]["commands"][0]

    assert "--change-torch" not in next_command()
    assert "--change-torch" in next_command("--official-only", "--require-hashes")


def test_real_installers_accept_the_snippets(box, server, installer):
    contents = flash_wheel(requires=())
    source = ("--no-publishers", "--find-links", server.add_page("/wheels/", {flash_name(): contents}))
    box.save("pins.txt", box.text("match", *source, "--format", "requirements").stdout)
    install = f"{box.python} -m pip install -r pins.txt" if installer == "pip" else "uv pip install -n -r pins.txt"
    server.routes[f"/wheels/{flash_name()}"] = flash_wheel(code="tampered = True", requires=())
    assert "hash" in box.shell(install).stderr.lower()
    server.routes[f"/wheels/{flash_name()}"] = contents
    assert box.shell(install).returncode == 0
    assert box.real_import() == ""


def test_uv_accepts_the_project_snippet(box, server):
    source = ("--no-publishers", "--find-links", server.add_page("/wheels/", {flash_name(): flash_wheel(requires=())}))
    project = '[project]\nname = "demo"\nversion = "1"\ndependencies = ["flash-attn"]\n'
    box.save("pyproject.toml", project + box.text("match", *source, "--format", "uv").stdout)
    done = box.shell(f"{TOOLS}/uv sync --python {box.python}")
    assert done.returncode == 0, done.stderr
    assert list(box.folder.glob(".venv/lib/*/site-packages/flash_attn_2_cuda*"))
    for name in ("pyproject.toml", "uv.lock"):
        assert f"sha256:{sha256(flash_wheel(requires=()))}" in (box.folder / name).read_text()


@x86_only
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_saved_report_gives_the_same_answer(box, encoding):
    box.add("trainer", "1", requires=["flash-attn<2.7"])
    saved = box.text("check", "--json").stdout
    box.save("env.json", saved.replace("\n", "\r\n").encode(encoding))
    assert box.json("check", "--env", "env.json", VIRTUAL_ENV="/nowhere") == json.loads(saved)


@x86_only
def test_many_nodes_through_pdsh(box):
    def collect(setting):
        command = f"{setting}; exec {BUILD}/fa-doctor check --json $*"
        arguments = ["pdsh", "-R", "exec", "-w", "node[1-3]", "sh", "-c", command]
        return subprocess.run(arguments, env=box.variables, capture_output=True, text=True).stdout

    mixed = collect("[ %h = node2 ] && set -- --glibc 2.31")
    report = box.json("match", "--env", "-", input=mixed, exit=0)
    assert [node["node"] for node in report["nodes"]] == ["node1", "node2", "node3"]
    assert report["match"]["wheel"]["version"] == "2.7.4.post1"

    box.add_torch("2.4.0+cu124", site=box.folder / "other")

    split = collect(f"[ %h = node3 ] && export PYTHONPATH={box.folder}/other")
    assert "torch 2.4: node3\ntorch 2.5: node1, node2" in box.json("match", "--env", "-", input=split, exit=1).says(
        "nodes.differ"
    )


@pytest.mark.parametrize(
    ("request_", "machine", "cuda"),
    [
        ("torch==2.13.0", "--gpu 5090 --driver 575.57", "12.9"),
        ("torch==2.8.0", "--gpu GH200 --platform linux_aarch64", "12.9"),
        ("torch==2.9.1", "--gpu A100 --platform linux_aarch64 --driver 570.86", "12.8"),
    ],
)
def test_only_builds_that_exist_are_planned(bare, request_, machine, cuda):
    report = bare.json("plan", request_, "--python-version", "3.12", *machine.split(), exit=0)
    assert report["plan"]["torch"]["cuda"] == cuda


@pytest.mark.parametrize(
    ("wanted", "torch", "gpu", "effect"),
    [
        ("flash-attn==2.8.3", "2.5.1+cu124", "A100", "rotary embeddings"),
        ("xformers", "2.8.0+cu128", "5090", "CUDA error on Blackwell"),
        ("flash-attn-4", "2.7.1+cu128", "5090", "do not compile"),
        ("sageattention", "2.10.0+cu128", "T4", "for Turing"),
        ("sageattention>=2", "2.8.0+cu128", "12.1", "refuses 12.1"),
    ],
)
def test_a_wheel_that_loads_and_cannot_run_is_a_warning(bare, wanted, torch, gpu, effect):
    machine = ("--python-version", "3.12", "--torch", torch, "--gpu", gpu)
    for command in ("match", "plan"):
        assert effect in bare.json(command, wanted, *machine, exit=0).says("wheel.doubtful")


def test_an_installed_copy_that_cannot_run_is_replaced_by_one_that_can(world, box):
    world.have_torch()
    world.publish(*(stacks.extension("flash_attn", version, "2.5") for version in ("2.7.4", "2.8.3")))
    assert "wrap_triton" in world.run("install", "flash-attn==2.8.3").says("package.pin")
    assert "wrap_triton" in world.run("check").says("package.pin")
    assert world.run("install", "flash-attn==2.8.3")["changed"] is False
    assert world.run("fix", "--yes")["installed"] == ["flash-attn==2.7.4"]
    assert world.run("install", "--upgrade", "flash-attn")["changed"] is False
