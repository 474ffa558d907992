"""Extensions from PyPI beside an old torch and the newest. torch must not change, and the real import is the judge."""

import json

import pytest
import real
from real import FILTER, NMS
from sandbox import ROOT, run_doctor

OLD, NEWEST = "pypi-old-abi", "pypi-newest"
QUANTISE = "import bitsandbytes.functional"
FOURTH = "from flash_attn.cute import flash_attn_func"


def torch_files(folder):
    site = folder / real.SITE
    tops = [*site.glob("torch-*"), *site.glob("triton*"), site / "torch"]
    return {
        path: path.stat().st_ino for top in tops for path in top.rglob("*") if path.is_file() and path.suffix != ".pyc"
    }


def python(folder, code, check=True):
    return real.run(folder / "bin/python", "-B", "-c", f"import torch; {code}", check=check)


def codes(report):
    return [code for code in report.codes("error", "warning") if code not in ("gpu.none", "index.stale")]


@pytest.mark.parametrize(
    ("base", "package", "installer", "version", "proof"),
    [
        (OLD, "torchvision", "pip", "0.20.1", NMS),
        (NEWEST, "torchvision", "uv", "0.29.2", NMS),
        (OLD, "torchaudio", "uv", "2.5.1", FILTER),
        (NEWEST, "torchaudio", "pip", "2.11.1", FILTER),
        (
            OLD,
            "xformers",
            "pip",
            "0.0.29.post1",
            "import xformers; from xformers.ops import memory_efficient_attention; assert xformers._has_cpp_library",
        ),
        (OLD, "bitsandbytes", "pip", "0.50.2", QUANTISE),
        (NEWEST, "bitsandbytes", "uv", "0.", QUANTISE),
        (OLD, "flash-attn-4", "uv", "4.0.0b19", FOURTH),
        ("pypi-new-abi", "flash-attn-4", "uv", "4.0.0b", FOURTH),
        (NEWEST, "flash-attn-4", "pip", "4.0.0b", FOURTH),
    ],
    ids=lambda value: value[:14],
)
def test_install_from_pypi(copy, online, base, package, installer, version, proof):
    folder = copy(base, package)
    before = torch_files(folder)
    options = ("--python", folder, "--gpu", "H100")
    report = real.doctor("install", package, "--installer", installer, *options, exit=0, **online)
    print(report["installed"])
    assert report["installed"][0].startswith(f"{package}=={version}")
    assert codes(report) == []
    python(folder, proof)
    assert torch_files(folder) == before
    real.run(real.TOOLS / "uv", "pip", "check", "--python", folder)

    checked = real.doctor("check", package, "--run", *options, exit=0)
    assert (codes(checked), checked["environment"]["packages"][package]["checked"]) == ([], "import")
    assert real.doctor("install", package, *options, exit=0, **online)["changed"] is False


def test_pypi_has_only_an_xformers_without_attention_for_the_newest_torch(copy, online):
    folder = copy(NEWEST)
    before = torch_files(folder)
    report = real.doctor("install", "xformers", "--python", folder, exit=0, **online)
    assert report["installed"] == ["xformers==0.0.36", "mslk==0.0.0"]
    assert "has no attention functions" in report.says("package.pin")
    python(folder, "import xformers.ops")
    assert python(folder, "from xformers.ops import memory_efficient_attention", check=False).returncode == 1
    assert torch_files(folder) == before
    assert "package.pin" in real.doctor("check", "xformers", "--python", folder, exit=0).codes("warning")


def test_an_xformers_that_imports_without_its_library_is_not_passed(copy):
    folder = copy(NEWEST)
    real.change(folder, "install --no-deps xformers==0.0.35")
    python(folder, "import xformers; assert not xformers._has_cpp_library")
    report = real.doctor("check", "xformers", "--run", "--python", folder, exit=1)
    assert "imports, but its libraries will not load" in report.says("abi.cuda-major")


def test_a_torchaudio_for_another_torch_is_mended_by_the_printed_command(copy, online):
    folder = copy(NEWEST)
    real.change(folder, "install --no-deps torchaudio==2.8.0")
    assert python(folder, FILTER, check=False).returncode == 1
    (command,) = real.doctor("check", "torchaudio", "--python", folder, exit=1)["plan"]["commands"]
    real.run("bash", "-ec", command, **online)
    python(folder, FILTER)


def test_torchcodec_needs_one_ffmpeg_and_not_six(copy, online):
    folder = copy(NEWEST)
    real.doctor("install", "torchcodec", "--python", folder, exit=0, **online)
    ffmpeg = real.conda("ffmpeg", "ffmpeg=7") / "lib"
    loads = "from torchcodec._core import get_ffmpeg_library_versions as v; v()"
    if python(folder, loads, check=False).returncode:
        report = real.doctor("check", "torchcodec", "--python", folder, exit=0)
        assert codes(report) == ["lib.missing"] and "install ffmpeg" in report.says("lib.missing")
    real.run(folder / "bin/python", "-B", "-c", loads, LD_LIBRARY_PATH=str(ffmpeg))
    assert codes(real.doctor("check", "torchcodec", "--python", folder, exit=0, LD_LIBRARY_PATH=str(ffmpeg))) == []


def test_vllm_with_all_that_it_needs(copy, online):
    folder = copy("pypi-for-vllm")
    before = torch_files(folder)
    options = ("--python", folder, "--gpu", "H100")
    report = real.doctor("install", "vllm", "--installer", "uv", *options, exit=0, **online)
    print(len(report["installed"]), "packages")
    real.run(real.TOOLS / "uv", "pip", "check", "--python", folder)
    python(folder, f"import vllm; {NMS}; {FILTER}")
    assert torch_files(folder) == before
    assert codes(real.doctor("check", "vllm", "--run", *options, exit=0)) == []


def test_a_bundle_installs_offline(copy, online, tmp_path):
    folder = copy(OLD, "torchvision", "pillow")
    report = real.doctor("download", "torchvision", "-d", tmp_path, "--python", folder, exit=0, **online)
    assert len(report["files"]) == 2
    cache = {"FA_DOCTOR_CACHE_DIR": str(tmp_path / "no-cache")}
    real.doctor("install", "torchvision", "--find-links", tmp_path, "--python", folder, exit=0, **cache)
    python(folder, NMS)


def test_the_torch_table_can_be_learnt_from_pypi(online):
    """Each release that the table has must come out of the indexes as the table has it."""
    learnt = run_doctor(["generate", "torch"], {**real.VARIABLES, **online}).stdout.splitlines()
    known = (ROOT / "data/torch_releases.tsv").read_text().splitlines()
    assert learnt[: len(known) - 2] == known[:-2]  # the last two still get patch releases and companions


def causal_conv1d_wheel():
    """conda-forge's build, and the torch series that its recipe names."""
    found = real.run("micromamba", "search", "--json", "-c", "conda-forge", "causal-conv1d=*=*py311*")
    builds = json.loads(found.stdout)["result"]["pkgs"]
    build = next(each for each in builds if any(need.startswith("pytorch >=2.10") for need in each["depends"]))
    print(build["url"].rpartition("/")[2], build["depends"])

    def unpack(folder):
        listing = real.HOME / "causal-conv1d.txt"
        listing.write_text(f"@EXPLICIT\n{build['url']}\n")
        real.run("micromamba", "create", "-y", "-p", folder, "-f", listing)

    name = f"causal_conv1d-{build['version']}-cp311-cp311-linux_x86_64.whl"
    return real.zipped(real.once("conda-causal-conv1d", unpack) / real.SITE, "causal_conv1d", name)


@pytest.mark.parametrize(
    ("base", "has_libstdcxx", "codes_expected"),
    [
        ("pypi-new-abi", True, []),
        ("pypi-new-abi", False, None),  # whether the system's is new enough
        (OLD, True, ["abi.cxx11"]),
        (NEWEST, True, ["abi.cuda-major"]),
    ],
)
def test_vetting_causal_conv1d_agrees_with_the_real_import(copy, base, has_libstdcxx, codes_expected):
    wheel = causal_conv1d_wheel()
    folder = copy(base)
    loader = {"LD_LIBRARY_PATH": str(real.conda("libstdcxx", "libstdcxx>=14") / "lib")} if has_libstdcxx else {}
    options = ("--python", folder, "--gpu", "A100")
    verdict = real.doctor("inspect", wheel, *options, **loader)
    installed = real.doctor("install", wheel, *options, FA_DOCTOR_OFFLINE="0", **loader)
    real.run(real.TOOLS / "uv", "pip", "install", "--python", folder, "--no-deps", wheel)
    done = real.run(folder / "bin/python", "-B", "-c", "import torch, causal_conv1d_cuda", check=False, **loader)
    assert (verdict["inspection"]["loads"], installed["changed"]) == (done.returncode == 0,) * 2
    assert codes_expected in (None, verdict.codes())
