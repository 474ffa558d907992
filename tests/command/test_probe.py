import os
import shutil
import sys

import pytest
from binaries import TAG
from sandbox import BUILD, read_report, run_doctor, write_files


def test_facts_of_a_healthy_machine(box):
    report = box.json("check", exit=0)
    facts = report["environment"]
    assert (facts["python"]["executable"], facts["python"]["tag"]) == (str(box.python), TAG)
    assert facts["python"]["chosen_because"] == "VIRTUAL_ENV"
    assert {key: facts["torch"][key] for key in ("version", "cuda", "cxx11_abi", "architectures")} == {
        "version": "2.5.1+cu124",
        "cuda": "12.4",
        "cxx11_abi": False,
        "architectures": ["sm_80", "sm_86", "sm_90"],
    }
    assert facts["driver"] == {"version": "550.54.14", "cuda": "12.4"}
    assert facts["gpus"] == [{"name": "NVIDIA A100-SXM4-80GB", "compute_capability": "8.0"}]
    assert facts["origin"]["torch"] == "probed"
    assert report["status"] == "ok"


def test_no_torch_names_a_torch_that_the_driver_runs(bare):
    bare.set_gpus("A100:8.0", driver="535.104.05:12020")
    report = bare.json("check", exit=1)
    assert report["environment"]["torch"] is None
    assert "CUDA 12" in report.says("torch.missing")
    assert f"install torch==2.14.1+cu126 flash-attn --python {bare.python}" in report.says("torch.missing")
    assert report["match"]["suggestions"][0]["wheel"]["filename"].startswith("flash_attn-2.8")


@pytest.mark.parametrize(
    ("torch", "build", "errors"),
    [
        ({"version": "2.5.1+cpu", "cuda": None}, "release", ["torch.no-cuda"]),
        ({"version": "2.7.0+rocm6.3", "cuda": None, "hip": "6.3.42131"}, "release", ["torch.no-cuda"]),
        ({"version": "2.8.0.dev20250501+cu128", "cuda": "12.8", "cxx11": True}, "nightly", []),
        ({"version": "2.8.0a0+5228986c39.nv25.06", "cuda": "12.9", "cxx11": True}, "ngc", []),
    ],
)
def test_kinds_of_torch(bare, torch, build, errors):
    bare.add_torch(**torch)
    report = bare.json("check", "--gpu", "A100")
    assert (report["environment"]["torch"]["build"], report.codes()) == (build, errors)
    assert ("abi.torch-prerelease" in report.codes("warning")) == (build != "release")
    assert any(each["kind"] == "torch" for each in report["match"]["suggestions"]) == ("cpu" in torch["version"])


def test_torch_is_found_as_python_finds_it(box):
    def version(**variables):
        return box.json("check", **variables)["environment"]["torch"]["version"]

    write_files(box.folder, {"torch/__init__.py": "raise SystemExit", "os.py": "raise SystemExit", "glob.so": "x"})
    assert version() == "2.5.1+cu124"
    box.add_torch("2.4.0+cu124", site=box.folder / "other")
    assert version(PYTHONPATH="other") == "2.4.0+cu124"
    finder = f"""
import sys, importlib.machinery as machinery
class Finder:
    def find_spec(name, path=None, target=None):
        return machinery.PathFinder.find_spec(name, ["{box.folder}/other"]) if name == "torch" else None
sys.meta_path.insert(0, Finder)
print("noise at start-up")
"""
    write_files(box.site, {"editable.pth": "import editable_finder\n", "editable_finder.py": finder})
    assert version() == "2.4.0+cu124"


def test_the_torch_that_is_read_while_python_starts_is_dropped_if_python_takes_another(box):
    box.add_flash()
    box.add_torch(cxx11=True, site=box.folder / "other")
    assert box.json("check").codes() == [] and box.real_import() == ""
    assert box.json("check", PYTHONPATH="other").codes() == ["abi.cxx11"]
    assert "undefined symbol" in box.real_import(PYTHONPATH="other")


def test_the_abi_is_derived_where_the_libraries_do_not_tell(box):
    (box.site / "torch/lib/libc10.so").unlink()
    facts = box.json("match")["environment"]
    assert (facts["torch"]["cxx11_abi"], facts["origin"]["cxx11_abi"]) == (False, "derived")


def test_user_site_counts(bare):
    user_site = bare.folder / "home/.local" / bare.site.relative_to(bare.prefix)
    bare.add_torch("2.3.1+cu121", "12.1", site=user_site)
    assert bare.json("check", "--python", sys._base_executable)["environment"]["torch"]["version"] == "2.3.1+cu121"


def test_order_of_environments(box):
    def chosen(*arguments, **variables):
        return box.json("check", *arguments, **variables)["environment"]["python"]["chosen_because"]

    prefix = box.variables.pop("VIRTUAL_ENV")
    assert chosen() == "python3 on PATH"
    assert chosen(CONDA_PREFIX=prefix, CONDA_DEFAULT_ENV="base") == "python3 on PATH"
    (box.folder / ".venv").symlink_to(prefix)
    assert chosen() == "the nearest .venv"
    assert chosen(CONDA_PREFIX=prefix) == "CONDA_PREFIX"
    assert chosen(CONDA_PREFIX=prefix, VIRTUAL_ENV=prefix) == "VIRTUAL_ENV"
    box.add_program("shim", f'exec {box.python} "$@"')
    for stated in (prefix, box.python, "shim"):
        python = box.json("check", "--python", stated, VIRTUAL_ENV="/nowhere")["environment"]["python"]
        assert (python["chosen_because"], python["prefix"]) == ("--python", prefix)


def test_own_environment_counts_unless_it_is_a_tool(box):
    del box.variables["VIRTUAL_ENV"]
    shutil.copy(BUILD / "fa-doctor", box.prefix / "bin")
    assert "(it holds fa-doctor)" in box.shell("env/bin/fa-doctor").stdout
    (box.prefix / "uv-receipt.toml").touch()
    assert "(python3 on PATH)" in box.shell("env/bin/fa-doctor").stdout


def test_no_python_at_all(tmp_path):
    report = read_report(run_doctor(["--json"], {"PATH": str(tmp_path), "HOME": str(tmp_path)}, cwd=tmp_path), 1)
    assert (report.codes(), report["environment"]["python"]) == (["python.missing"], None)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("exec sleep 600", "timed out"),
        ("kill -SEGV $$", "signal 11"),
        (r"printf '\377\033[2Jrubbish'", "did not answer"),
    ],
)
def test_a_sick_python_is_a_finding(box, script, said):
    limit = "2" if said == "timed out" else "60"
    report = box.json("check", "--python", box.add_program("sick", script), exit=1, FA_DOCTOR_PROBE_TIMEOUT=limit)
    assert said in report.says("probe.failed")
    assert report["environment"]["gpus"][0]["compute_capability"] == "8.0"


@pytest.mark.parametrize("fault", ["hang", "crash", "999"])
def test_a_sick_nvml_falls_back_to_an_old_nvidia_smi(box, fault):
    refuse = """case "$1" in *compute_cap*) echo 'Field "compute_cap" is not a valid field to query.'; exit 2;; esac"""
    box.add_program("nvidia-smi", f"{refuse}\necho 'GPU-1, NVIDIA GeForce RTX 3090, 535.54.03'")
    report = box.json("check", exit=0, STAND_IN_FAULT=fault, FA_DOCTOR_PROBE_TIMEOUT="3" if fault == "hang" else "60")
    assert report.codes("warning") == ["probe.failed"]
    assert report["environment"]["gpus"] == [{"name": "NVIDIA GeForce RTX 3090", "compute_capability": "8.6"}]


def test_a_sick_nvcc_is_a_warning(box):
    box.add_program("cuda/bin/nvcc", "echo rubbish")
    report = box.json("check", exit=0, CUDA_HOME=str(box.bin / "cuda"))
    assert "printed no version" in report.says("probe.failed")


def test_driver_faults(box):
    assert box.json("check", exit=1, STAND_IN_FAULT="18").codes() == ["driver.mismatch"]
    box.set_gpus("A100:8.0", driver="470.82.01:11040")
    assert "torch==2.5.1+cu118" in box.json("check", exit=1).says("driver.too-old")


def test_visible_devices(box):
    box.add_torch(code="sm_75 sm_80 sm_90")
    box.set_gpus("A100:8.0", "Tesla T4:7.5")
    assert "sdpa" in box.json("check", exit=1).says("gpu.unsupported")
    assert box.json("check", exit=0, CUDA_VISIBLE_DEVICES="0").codes("warning") == []
    assert box.json("check", exit=1, CUDA_VISIBLE_DEVICES="GPU-1").codes() == ["gpu.unsupported"]
    assert "hides all 2" in box.json("check", exit=0, CUDA_VISIBLE_DEVICES="").says("gpu.none")
    assert box.json("check", "--gpu", "H100", "flash-attn", exit=0, CUDA_VISIBLE_DEVICES="").codes("warning") == []


def test_torch_without_code_for_the_gpu(box):
    box.set_gpus("NVIDIA GeForce RTX 5090:12.0", driver="575.51.03:12090")
    report = box.json("check", exit=1)
    assert report.finding("gpu.no-kernel")["package"] == "torch"
    assert "torch==2.7.1+cu128" in report.says("gpu.no-kernel")


def test_markers_get_the_real_kernel(bare):
    markers = bare.json("check")["environment"]["python"]["markers"]
    assert markers == {"platform_release": os.uname().release, "platform_version": os.uname().version}
