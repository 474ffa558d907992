"""Each kind of publishing, on loopback in its real form, and what is learnt from the wheels' insides."""

import json
import shutil
import zlib

import pytest
from binaries import (
    CPU,
    OLD_ABI,
    SUFFIX,
    TAG,
    c10,
    cudart,
    distribution_files,
    extension,
    flash_name,
    library,
    sha256,
    wheel,
)
from sandbox import real_pip, write_files

LINUX = f"{TAG}-{TAG}-linux_{CPU}.whl"
MANYLINUX = f"{TAG}-{TAG}-manylinux_2_17_{CPU}.whl"
DESCRIBED = ("--python-version", f"3.{TAG[3:]}", "--platform", f"linux_{CPU}")


def compiled(name, version, module, requires=("torch",), more=None, **options):
    """A wheel whose package imports one extension module."""
    files = {f"{name}/__init__.py": f"import torch, {module}", f"{module}{SUFFIX}": extension(module=module, **options)}
    return wheel(name, version, {**files, **(more or {})}, requires)


def vision(version, torch, build):
    files = {"torchvision/__init__.py": "", "torchvision/version.py": f"__version__ = '{version}+{build}'"}
    return wheel("torchvision", version, {**files, "torchvision/_C.so": extension(module="_C")}, [torch])


def chosen(report):
    return report["match"]["wheel"]["filename"]


def hosts_asked(server):
    return {
        path.split("/")[1] if not path.startswith("/api/") else "/".join(path.split("/")[3:5])
        for path, _ in server.requests
    }


def test_release_assets_and_only_the_packages_own_sources(box, server):
    name = f"causal_conv1d-1.9.0+cu12torch2.5cxx11abiFALSE-{LINUX}"
    server.add_releases(
        "Dao-AILab/causal-conv1d", [{"v1.9.0": {name: compiled("causal_conv1d", "1.9.0", "causal_conv1d_cuda")}}]
    )
    report = box.json("install", "causal-conv1d", exit=0)
    assert (report["installed"], report["match"]["wheel"]["official"]) == (["causal-conv1d==1.9.0"], True)
    assert box.real_import("causal_conv1d") == ""
    assert hosts_asked(server) == {"Dao-AILab/causal-conv1d", "wheels.astral.sh", "github", "simple"}


def test_an_index_for_each_cuda_with_labels(box, server):
    name = f"sageattention-2.2.0+cu.12.4.torch.2.5-{MANYLINUX}"
    libraries = {f"sageattention/{each}{SUFFIX}": extension(module=each) for each in ("_fused", "_qattn_sm80")}
    contents = wheel("sageattention", "2.2.0", {"sageattention/__init__.py": "", **libraries}, ["torch==2.5.*"])
    server.routes[f"/wheels.astral.sh/artifacts/{sha256(contents)}/{name}"] = contents
    link = f'<a href="../../../artifacts/{sha256(contents)}/{name}#sha256={sha256(contents)}">'
    server.routes["/wheels.astral.sh/simple/cu124/sageattention/"] = link.encode()
    server.add_page(
        "/simple/triton/",
        {
            f"triton-{each}-py3-none-any.whl": wheel("triton", each, {"triton/__init__.py": ""})
            for each in ("3.1.0", "3.9.0")
        },
    )
    box.add("setuptools", "80")

    report = box.json("install", "sageattention", exit=0)
    assert report["installed"] == ["sageattention==2.2.0", "triton==3.1.0"]  # which it imports without saying so
    assert report["match"]["wheel"]["url"].startswith("https://wheels.astral.sh/artifacts/")
    assert "community build, published by wheels.astral.sh" in report.stderr
    assert "built without sageattention/_qattn_sm90" in box.json(
        "check", "sageattention", "--gpu", "H100", exit=1
    ).says("gpu.no-kernel")


def test_one_name_is_another_build_in_each_folder(bare, server):
    name = "xformers-0.0.35-py39-none-manylinux_2_28_x86_64.whl"
    for folder in ("cu128", "cu130"):
        server.add_page(f"/download.pytorch.org/whl/{folder}/xformers/", {name: folder.encode()})
    machine = ("--python-version", "3.12", "--torch")
    assert bare.json("match", "xformers", *machine, "2.16.0", "--offline", exit=0).codes("warning") == [
        "wheel.doubtful"
    ]
    newest = bare.json("match", "xformers", *machine, "2.16.0", exit=0)
    assert (newest["match"]["wheel"]["sha256"], newest["findings"]) == (sha256(b"cu130"), [])
    assert "/whl/cu130/" in newest["match"]["wheel"]["url"]
    server.requests.clear()
    assert bare.json("match", "xformers", *machine, "2.10.0", exit=0)["match"]["wheel"]["publisher"] == "PyPI"
    assert server.requests == []


def test_a_rocm_torch_takes_the_rocm_folder(bare, server):
    name = "torchvision-0.23.0+rocm6.4-cp312-cp312-manylinux_2_28_x86_64.whl"
    server.add_page(
        "/download.pytorch.org/whl/rocm6.4/torchvision/", {name: vision("0.23.0", "torch==2.8.0", "rocm6.4")}
    )
    report = bare.json("match", "torchvision", "--python-version", "3.12", "--torch", "2.8.0+rocm6.4", exit=0)
    assert (chosen(report), report["findings"]) == (name, [])


@pytest.mark.parametrize(
    ("package", "page", "labels"),
    [
        ("torch-scatter", "/data.pyg.org/whl/torch-2.8.0+cu128.html", ["pt28cu128", "pt28cpu", "pt27cu128"]),
        ("natten", "/whl.natten.org/", ["torch280cu128", "torch2130cu128", "torch280cu130"]),
    ],
)
def test_flat_pages(bare, server, package, page, labels):
    names = [f"{package.replace('-', '_')}-2.1+{label}-{LINUX}" for label in labels]
    server.routes[page] = "".join(f'<a href="files/{name}">' for name in names).encode()
    machine = (*DESCRIBED, "--torch", "2.8.0+cu128")
    assert "has not been asked yet" in bare.json("match", package, *machine, "--offline", exit=1).says(
        "wheel.not-found"
    )
    assert chosen(bare.json("match", package, *machine, exit=0)) == names[0]


def test_the_installers_own_index_with_the_cuda_inside_the_wheel(box, server, installer):
    builds = [
        ("0.32.0", "torch==2.6.0", "cu124"),
        ("0.31.0", "torch==2.5.1", "cu118"),
        ("0.30.0", "torch==2.5.1", "cu124"),
    ]
    server.add_page("/simple/torchvision/", {f"torchvision-{each[0]}-{MANYLINUX}": vision(*each) for each in builds})
    assert box.json("install", "torchvision", "--no-publishers", exit=0)["installed"] == ["torchvision==0.30.0"]
    assert hosts_asked(server) == {"simple"}
    assert "torchvision==0.30.0" in box.shell(f"{box.pip(installer)} freeze").stdout

    server.requests.clear()
    verdicts = [each["verdict"] for each in box.json("match", "torchvision", "--all", exit=0)["match"]["candidates"]]
    assert (verdicts, server.requests) == (["fits", "cuda", "torch"], [])


@pytest.mark.parametrize(
    ("file", "settings"),
    [("pip.conf", "[global]\nindex-url = {}\n"), ("uv.toml", '[[index]]\nurl = "{}"\ndefault = true\n')],
)
def test_the_index_and_its_login_come_from_the_installers_files(box, server, file, settings):
    contents = vision("0.30.0", "torch==2.5.1", "cu124")
    server.add_page("/company/torchvision/", {f"torchvision-0.30.0-{MANYLINUX}": contents})
    path = box.save(file, settings.format(server.url.replace("//", "//me:hunter2@") + "/company"))
    box.add_uv()
    del box.variables["PIP_INDEX_URL"], box.variables["UV_DEFAULT_INDEX"]
    box.variables["FA_DOCTOR_MIRROR"] += f" {server.url}/nothing"
    report = box.json("install", "torchvision", "--installer", file.split(".")[0], exit=0, PIP_CONFIG_FILE=str(path))
    assert {headers["Authorization"] for path, headers in server.requests if path.startswith("/company/")} == {
        "Basic bWU6aHVudGVyMg=="
    }
    written = [each.read_bytes() for each in box.cache.rglob("*") if each.is_file()]
    assert b"hunter2" not in b"".join([*written, json.dumps(report).encode(), report.stderr.encode()])


def test_an_index_that_does_not_answer_is_never_bypassed(box, server):
    server.routes["/simple/bitsandbytes/"] = lambda request: request.reply(500)
    report = box.json("install", "bitsandbytes", "--retries", "0", exit=3)
    assert "HTTP 500" in report.says("index.stale") and "did not answer" in report["error"]["message"]


@pytest.mark.parametrize("beside", [True, False], ids=["PEP 658", "ranges"])
def test_a_package_without_a_spec_is_chosen_by_its_metadata(box, server, beside):
    links = ""
    for minor in range(1, 21):
        name, version, requires = f"kernels_x-1.{minor}+cu124-{MANYLINUX}", f"1.{minor}", [f"torch==2.{minor}.1"]
        server.routes[f"/files/{name}"] = compiled("kernels_x", version, "kernels_x_cuda", requires)
        if beside:
            server.routes[f"/files/{name}.metadata"] = distribution_files("kernels_x", version, {}, requires)[
                f"kernels_x-{version}.dist-info/METADATA"
            ]
        links += f'<a href="/files/{name}" {"data-core-metadata=true" * beside}>'
    server.routes["/extra/kernels-x/"] = links.encode()
    source = ("--extra-index-url", f"{server.url}/extra")
    assert "--find-links" in box.json("match", "kernels-x", exit=2)["error"]["message"]
    report = box.json("match", "kernels-x", *source, exit=0)
    assert (report["match"]["wheel"]["version"], report["findings"]) == ("1.5", [])
    assert any(path.endswith(".whl") for path, _ in server.requests) != beside
    assert box.json("install", "kernels-x", *source, exit=0)["installed"] == ["kernels-x==1.5"]


def test_the_stable_abi_is_told_from_the_symbols(box):
    shim = library(soname="libc10.so", defines=(OLD_ABI, "aoti_torch_empty"))
    write_files(box.site, {"torch/lib/libc10.so": shim})
    stable = compiled("kernels_x", "1.0", "kernels_x_cuda", uses=("aoti_torch_empty",), links=(shim, cudart()))
    tied = compiled("kernels_x", "2.0", "kernels_x_cuda", links=(c10(), cudart()))
    names = [f"kernels_x-{version}+cu12torch2.4-{LINUX}" for version in ("1.0", "2.0")]
    folder = write_files(box.folder / "wheels", dict(zip(names, (stable, tied), strict=True)))
    assert box.json("inspect", folder / names[0], exit=0)["inspection"]["libraries"][0]["stable_abi"] is True
    assert box.json("install", "kernels-x", "--find-links", folder, exit=0)["installed"] == ["kernels-x==1.0"]


def test_a_version_whose_needs_would_replace_torch_is_passed_over(box, server):
    def release(version, *requires):
        name = f"mamba_ssm-{version}+cu12torch2.5cxx11abiFALSE-{LINUX}"
        return {f"v{version}": {name: compiled("mamba_ssm", version, "selective_scan_cuda", ["torch", *requires])}}

    box.add("triton", "3.1.0")
    server.add_releases(
        "state-spaces/mamba", [{**release("2.3.2"), **release("2.3.1", "triton>=3.4"), **release("2.3.0", "triton")}]
    )
    report = box.json("install", "mamba-ssm", exit=0)
    assert report["installed"] == ["mamba-ssm==2.3.0"]
    assert "needs triton>=3.4, and torch 2.5.1 needs 3.1.0" in report.says("package.pin")

    box.add("torch", "2.5.1", requires=["triton==3.6.0"])  # its own files outrank the table
    assert box.json("match", "mamba-ssm", exit=0)["match"]["wheel"]["version"] == "2.3.2"


def test_a_source_build_leaves_out_those_versions_too(bare):
    report = bare.json("match", "mamba-ssm", "--python-version", "3.12", "--torch", "2.3.1", "--gpu", "A100", exit=1)
    (build,) = (each for each in report["match"]["suggestions"] if each["kind"] == "source")
    assert build["commands"][-1].endswith("'mamba-ssm<2.3.2'")


def test_a_need_that_is_tied_to_torch_is_chosen_for_it(box, server, installer):
    builds = [("0.31.0", "torch==2.6.0", "cu124"), ("0.30.0", "torch==2.5.1", "cu124")]
    server.add_page("/simple/torchvision/", {f"torchvision-{each[0]}-{MANYLINUX}": vision(*each) for each in builds})
    path = box.folder / f"kernels_x-1.0-{LINUX}"
    path.write_bytes(compiled("kernels_x", "1.0", "kernels_x_cuda", ["torchvision>=0.31"]))
    before = box.snapshot()
    assert "kernels-x needs torchvision>=0.31" in box.json("install", path, exit=1).says("wheel.not-found")
    assert box.snapshot() == before
    path.write_bytes(compiled("kernels_x", "1.0", "kernels_x_cuda", ["torchvision"]))
    assert box.json("install", path, exit=0)["installed"] == ["kernels-x==1.0", "torchvision==0.30.0"]


def test_needs_whose_newest_versions_clash_are_resolved(box, server, installer):
    server.add_page(
        "/simple/pip/", {"pip-25-py3-none-any.whl": wheel("pip", "25", real_pip())} if installer == "uv" else {}
    )
    for name, versions, requires in (("first", ("1", "2"), ()), ("second", ("1",), ("first<2",))):
        wheels = {
            f"{name}-{each}-py3-none-any.whl": wheel(name, each, {f"{name}.py": ""}, requires) for each in versions
        }
        server.add_page(f"/simple/{name}/", wheels)
    path = box.save(f"kernels_x-1.0-{LINUX}", compiled("kernels_x", "1.0", "kernels_x_cuda", ["first", "second"]))
    files = box.json("download", "kernels-x", "--find-links", box.folder, "-d", "out", exit=0)["files"]
    assert sorted(each["path"].rpartition("/")[2] for each in files)[0] == "first-1-py3-none-any.whl"
    assert sorted(box.json("install", path, exit=0)["installed"]) == ["first==1", "kernels-x==1.0", "second==1"]


def test_a_companion_must_have_the_packages_version(box, server):
    box.add("flashinfer_python", "0.7.0", {"flashinfer/__init__.py": ""})
    box.add("flashinfer_cubin", "0.6.13", {"flashinfer_cubin/__init__.py": ""})
    cubins = {
        f"flashinfer_cubin-{each}-py3-none-any.whl": wheel(
            "flashinfer_cubin", each, {"flashinfer_cubin/__init__.py": ""}
        )
        for each in ("0.7.0", "0.7.8")
    }
    server.add_page("/flashinfer.ai/whl/flashinfer-cubin/", cubins)
    (command,) = box.json("check", "flashinfer", exit=0).finding("package.pin")["fix"]["commands"]
    assert box.shell(command).returncode == 0
    assert (
        box.json("check", "flashinfer", "--strict", exit=0)["environment"]["installed"]["flashinfer-cubin"] == "0.7.0"
    )

    for name, requires in (
        ("flashinfer_jit_cache", ["flashinfer-jit-cache-sm80==0.7.0"]),
        ("flashinfer_jit_cache_sm80", []),
    ):
        contents = wheel(name, "0.7.0", {f"{name}/__init__.py": ""}, requires)
        server.add_page(
            f"/flashinfer.ai/whl/cu129/{name.replace('_', '-')}/",
            {f"{name}-0.7.0+cu129-cp39-abi3-manylinux_2_17_{CPU}.whl": contents},
        )
    assert len(box.json("install", "flashinfer-jit-cache", exit=0)["installed"]) == 2


def test_a_list_that_the_first_release_cached_hides_no_package(box, server):
    """It kept only flash-attn, so its ETag must not be sent."""
    other = f"kernels_x-1.0+cu12torch2.5cxx11abiFALSE-{LINUX}"
    server.add_releases("me/wheels", [{"v1": {flash_name(): b"x", other: b"y"}}])
    page = server.add_page("/page/", {flash_name(): b"x", other: b"y"})
    for source in (("--github", "me/wheels"), ("--find-links", page)):
        shutil.rmtree(box.cache, ignore_errors=True)
        box.json("match", "--no-publishers", *source, exit=0)
        (path,) = box.cache.glob("index/*.index")
        lines = path.read_text().splitlines(keepends=True)[1:]
        rest = "".join(
            line for line in lines if not line.startswith((" kernels_x", "packages ", "project ", "built-in "))
        )
        path.write_text(f"fa-doctor-index 1 {zlib.crc32(rest.encode()):08x}\n{rest}")
        assert chosen(box.json("match", "--no-publishers", "--offline", *source, exit=0)) == flash_name()
        assert chosen(box.json("match", "kernels-x", *source, exit=0)) == other


def test_an_index_with_few_of_a_torchs_files_takes_no_python_away(bare, server):
    name = "torch-2.8.1-cp312-cp312-manylinux_2_28_x86_64.whl"
    server.add_page("/simple/torch/", {name: wheel("torch", "2.8.1", {}, ["triton==3.4.1"])})
    assert "2.8.1\t3.9-3.13\t3.13\t12.6 12.8 12.9\t12.8\t-\t-\t3.4.0 3.4.1\n" in bare.text("generate", "torch").stdout


def test_a_future_torch_is_learnt(box, server):
    def torch(version, python, requires=()):
        return {f"torch-{version}-{python}-manylinux_2_28_x86_64.whl": wheel("torch", version, {}, requires)}

    needs = ["cuda-toolkit[cudart]==14.0.1; platform_system == 'Linux'", "triton==4.1.0; platform_system == 'Linux'"]
    pythons = ("cp312-cp312", "cp316-cp316", "cp316-cp316t")
    server.add_page(
        "/simple/torch/",
        {name: contents for python in pythons for name, contents in torch("2.31.0", python, needs).items()},
    )
    server.add_page(
        "/simple/torchvision/",
        {
            f"torchvision-{each[0]}-py3-none-manylinux_2_28_x86_64.whl": vision(*each)
            for each in (("0.46.0", "torch==2.31.0", "cu140"), ("0.47.0", "torch==2.32.0", "cu140"))
        },
    )
    server.routes["/download.pytorch.org/whl/"] = b'<a href="cu142/">cu142</a><a href="cupy/">cupy</a>'
    server.add_page("/download.pytorch.org/whl/cu142/torch/", torch("2.31.0+cu142", pythons[0]))
    server.add_releases("Dao-AILab/flash-attention", [{"v2.7.9": {flash_name(): b"o"}}])
    server.add_releases("mjun0812/flash-attention-prebuild-wheels", [{"v9": {flash_name(): b"c"}}])
    future = ("--python-version", "3.16", "--torch", "2.31.0", "--offline")
    box.json("match", "torchvision", *future, exit=2)

    assert "Learnt of torch 2.31.0" in box.json("index", "update", exit=0).stderr
    report = box.json("match", "torchvision", *future, exit=0)
    assert (report["environment"]["torch"]["cuda"], report["match"]["wheel"]["version"], report["findings"]) == (
        "14.0",
        "0.46.0",
        [],
    )
    assert "architectures" not in report["environment"]["torch"]
    assert "2.31.0\t3.12-3.16\t3.16\t14.0 14.2\t14.0\t0.46.0\t-\t4.1.0\n" in box.text("generate", "torch").stdout

    box.json("cache", "clean", exit=0)
    box.json("match", "torchvision", *future, exit=2)
    box.json("install", "torchvision", exit=1)  # the refresh before an install learns it too
    box.json("match", "torchvision", *future, exit=0)


@pytest.mark.parametrize("mirror", ["wheels.astral.sh=http://127.0.0.1", "https://wheels.astral.sh=ftp://127.0.0.1"])
def test_a_mirror_of_the_wrong_form_is_refused(bare, mirror):
    assert "--mirror" in bare.json("match", "--mirror", mirror, exit=2)["error"]["message"]


def test_versions_from_before_a_built_in_list_are_asked_for(bare, server):
    name = "mamba_ssm-1.2.0+cu122torch2.1cxx11abiFALSE-cp310-cp310-linux_x86_64.whl"
    server.add_releases(
        "state-spaces/mamba", [{"v1.2.0": {name: compiled("mamba_ssm", "1.2.0", "selective_scan_cuda")}}]
    )
    machine = ("mamba-ssm==1.2.0", "--python-version", "3.10", "--platform", "linux_x86_64", "--gpu", "V100")
    unknown = bare.json("plan", *machine, "--torch", "2.1.2+cu121", "--offline", exit=1)
    assert "state-spaces/mamba has not been asked yet" in unknown.says("wheel.not-found")
    assert chosen(bare.json("match", *machine, "--torch", "2.1.2+cu121", "--glibc", "2.31", exit=0)) == name
    assert bare.json("plan", *machine, "--offline", exit=0)["plan"]["torch"]["version"] == "2.1.2"


@pytest.mark.parametrize(("driver", "warnings"), [("535.247.01", ["wheel.doubtful"]), ("550.54", [])])
def test_flash_attn_2_8_1_needs_driver_550(bare, driver, warnings):
    machine = ("--python-version", "3.12", "--torch", "2.7.1+cu126", "--platform", "linux_x86_64", "--driver", driver)
    assert bare.json("match", "flash-attn==2.8.1", *machine, exit=0).codes("warning") == warnings
    older = bare.json("match", "flash-attn<=2.8.1", *machine, exit=0)["match"]["wheel"]["version"]
    assert older == ("2.8.0.post2" if warnings else "2.8.1")


@pytest.mark.parametrize(
    ("gpu", "nvcc", "is_too_old"), [("8.9", "12.6", True), ("8.9", "12.8", False), ("8.6", "12.4", False)]
)
def test_sageattention_needs_a_newer_nvcc_for_some_gpus(box, gpu, nvcc, is_too_old):
    box.add_program("cuda/bin/nvcc", f"echo 'Cuda compilation tools, release {nvcc}, V{nvcc}.0'")
    home = write_files(box.bin / "cuda", {"include/cuda_runtime.h": ""})
    source = write_files(
        box.folder / "sage", {"setup.py": "import torch\nsetup(name='sageattention', version='2.2.0')"}
    )
    report = box.json("install", f"sageattention @ {source.as_uri()}", "--dry-run", "--gpu", gpu, CUDA_HOME=str(home))
    assert ("needs nvcc 12.8 or newer" in str(report["findings"])) == is_too_old
