"""Packages whose wheel fa-doctor chooses where one fits, and that are otherwise the installer's as before."""

import subprocess

import pytest
from binaries import CPU, SUFFIX, TAG, c10, extension, wheel
from projects import build_tools
from sandbox import write_files
from stacks import Package, steps

LINUX = f"{TAG}-{TAG}-linux_{CPU}.whl"
MIROPSOTA = "/miropsota.github.io/torch_packages_builder"
MMDET = """
import mmcv
mmcv_minimum_version = '2.0.0rc4'
mmcv_maximum_version = '2.2.0'
assert mmcv.version < mmcv_maximum_version
"""


@pytest.fixture(autouse=True)
def torch(world):
    world.have_torch()
    world.sources = ()


def compiled(name, version, inner, library="_C"):
    files = {
        f"{name}/__init__.py": f"version = {version!r}",
        f"{name}/{inner}.py": f"import torch\nfrom . import {library}",
        f"{name}/{library}{SUFFIX}": extension(module=library),
    }
    return wheel(name, version, files)


def publish_source(world, name, version, setup):
    files = {"setup.py": f"{setup}\nimport setuptools\nsetuptools.setup(name={name!r}, version={version!r})"}
    files.update({f"{name}/__init__.py": "", f"{name}/ops.py": ""})
    folder = write_files(world.box.folder / f"{name}-{version}", files)
    archive = subprocess.check_output(["tar", "cz", folder.name], cwd=folder.parent)
    world.server.add_page(f"/simple/{name}/", {f"{folder.name}.tar.gz": archive})
    world.publish(*build_tools())


def publish_mmcv(server, folder, *versions):
    wheels = {f"mmcv-{each}-{LINUX}": compiled("mmcv", each, "ops", "_ext") for each in versions}
    server.add_page(f"/download.openmmlab.com/mmcv/dist/{folder}/", wheels)
    server.routes[f"/download.openmmlab.com/mmcv/dist/{folder}/index.html"] = server.routes[
        f"/download.openmmlab.com/mmcv/dist/{folder}/"
    ]


def test_the_folder_alone_tells_torch_and_cuda(world, box, server):
    publish_mmcv(server, "cu121/torch2.4.0", "2.2.0")
    publish_mmcv(server, "cu121/torch2.1.0", "2.1.0")
    world.publish(Package("torch", "2.1.2"))
    machine = ("--python-version", f"3.{TAG[3:]}", "--platform", f"linux_{CPU}")
    report = box.json("match", "mmcv", *machine, "--torch", "2.4.1+cu124", exit=0)
    assert "/cu121/torch2.4.0/mmcv-2.2.0-" in report["match"]["wheel"]["url"]
    assert report["findings"] == []
    page = f"{server.url}/download.openmmlab.com/mmcv/dist/cu121/torch2.4.0/index.html"
    for other in ("2.3.1+cu121", "2.4.1+cu118"):
        box.json("match", "mmcv", *machine, "--torch", other, "--no-publishers", "--find-links", page, exit=1)
    planned = box.json("plan", "mmcv<2.2", *machine, "--gpu", "A100", exit=0)
    assert {name: version for _, name, version in steps(planned)}["torch"].startswith("2.1.")


@pytest.mark.parametrize("asked", ["detectron2", "user"])
def test_a_package_that_no_index_has_comes_from_a_publisher(world, box, server, asked):
    contents = compiled("detectron2", "0.6", "layers")
    labels = ("pt2.5.1cu124", "fd27788pt2.5.1cu124", "fd27788pt2.6.0cu124")
    server.add_page(f"{MIROPSOTA}/detectron2/", {f"detectron2-0.6+{label}-{LINUX}": contents for label in labels})
    world.publish(Package("user", "1", requires=["detectron2"]))
    (step,) = (each for each in world.run("install", asked)["plan"]["steps"] if each["package"] == "detectron2")
    assert "fd27788pt2.5.1cu124" in step["url"]
    assert box.real_import("detectron2.layers") == ""


def test_the_users_index_still_serves(world, box, server):
    server.add_page("/simple/pytorch3d/", {f"pytorch3d-0.7.4-{LINUX}": compiled("pytorch3d", "0.7.4", "ops")})
    assert world.run("install", "pytorch3d")["installed"] == ["pytorch3d==0.7.4"]


def test_with_no_wheel_anywhere_the_source_is_named(world):
    report = world.refuses("install", "nvdiffrast")
    assert "fa-doctor install --from-source nvdiffrast" in str(report)


def test_deepspeeds_source_is_installed_unless_a_wheel_is_as_new(world, box, server):
    publish_source(world, "deepspeed", "0.19.3", "")
    name = f"deepspeed-0.19.2+cu.12.4.torch.2.5-{LINUX}"
    server.add_page("/wheels.astral.sh/simple/cu124/deepspeed/", {name: compiled("deepspeed", "0.19.2", "ops")})
    assert world.run("install", "deepspeed")["installed"] == ["deepspeed==0.19.3"]
    assert world.run("install", "deepspeed==0.19.2")["match"]["wheel"]["filename"] == name


def test_mmcv_is_still_compiled_beside_a_cpu_torch(world, box):
    world.remove("torch")
    box.add_torch("2.5.1+cpu", cuda=None)
    publish_source(world, "mmcv", "2.1.0", "import torch")
    assert "mmcv==2.1.0" in world.run("install", "mmcv")["installed"]


@pytest.mark.parametrize("name", ["nunchaku", "simple-knn", "apex", "kaolin"])
def test_a_namesake_on_the_index_is_taken_only_by_an_exact_pin(world, name):
    world.publish(Package(name, "0.16.1"), Package("user", "1", requires=[name]))
    for asked in (name, "user"):
        assert f"PyPI's {name}" in world.refuses("install", asked).says("wheel.not-found")
    assert world.run("install", f"{name}==0.16.1")["installed"] == [f"{name}==0.16.1"]


def test_the_rasterizer_is_never_chosen_by_its_name(world, server):
    name = f"diff_gaussian_rasterization-0.0.1+9c5c202pt2.5.1cu124-{LINUX}"
    server.add_page(f"{MIROPSOTA}/diff-gaussian-rasterization/", {name: b"a fork"})
    report = world.refuses("install", "diff-gaussian-rasterization")
    assert "the project's own copy" in report.says("wheel.not-found")


def spconv(label):
    files = {"spconv/__init__.py": "", "spconv/pytorch.py": f"build = {label!r}"}
    return Package(f"spconv{label}", "2.3.8", files, [f"cumm{label}"])


def test_spconv_gets_the_name_of_torchs_cuda_and_the_other_builds_go(world, box):
    labels = ("", "-cu118", "-cu124", "-cu126")
    cumms = [Package(f"cumm{label}", "0.7.11", {"cumm/__init__.py": f"build = {label!r}"}) for label in labels]
    world.publish(*map(spconv, labels), *cumms)
    world.have(spconv("-cu118"), cumms[1])
    world.run("install", "spconv")
    assert {name for name in world.versions() if "_cu1" in name and "nccl" not in name} == {
        "spconv_cu124",
        "cumm_cu124",
    }
    assert box.shell(f"{box.python} -c 'import spconv.pytorch as p, cumm; print(p.build, cumm.build)'").stdout == (
        "-cu124 -cu124\n"
    )
    assert world.run("install", "spconv")["changed"] is False


def test_mmdets_limit_is_read_from_its_code(world, box):
    lite = [Package("mmcv-lite", each, {"mmcv/__init__.py": f"version = {each!r}"}) for each in ("2.1.0", "2.2.0")]
    mmdet = Package("mmdet", "3.3.0", {"mmdet/__init__.py": MMDET})
    world.publish(*lite, mmdet)
    world.have(lite[1], mmdet)
    said = box.json("check", "--all", exit=1).says("package.conflict")
    assert "mmdet accepts mmcv-lite>=2.0.0rc4,<2.2.0, and 2.2.0 is installed" in said
    world.run("fix", "--yes")
    assert (world.versions()["mmcv_lite"], box.real_import("mmdet")) == ("2.1.0", "")


def test_mmdet_and_mmcv_are_installed_so_that_they_import(world, box, server):
    wheels = {f"mmcv-{each}+pt2.5.1cu124-{LINUX}": compiled("mmcv", each, "ops", "_ext") for each in ("2.1.0", "2.2.0")}
    server.add_page(f"{MIROPSOTA}/mmcv/", wheels)
    world.publish(Package("mmdet", "3.3.0", {"mmdet/__init__.py": MMDET}))
    world.have(Package("mmcv-lite", "2.0.1", {"mmcv/__init__.py": "version = '2.0.1'"}))
    world.run("install", "mmdet", "mmcv")
    assert (world.versions()["mmcv"], "mmcv_lite" in world.versions()) == ("2.1.0", False)
    assert box.real_import("mmdet, mmcv.ops") == ""


def test_onnxruntime_gpu_needs_no_torch(world):
    world.remove("torch")
    world.publish(Package("onnxruntime-gpu", "1.32.0", {"onnxruntime/__init__.py": ""}))
    assert world.run("install", "onnxruntime-gpu")["installed"] == ["onnxruntime-gpu==1.32.0"]


@pytest.mark.parametrize(
    ("package", "torch_build", "start"),
    [
        ("onnxruntime-gpu", "2.8.0+cu128", "onnxruntime_gpu-1.26."),
        ("onnxruntime-gpu", "2.16.0+cu132", "onnxruntime_gpu-1.32."),
        ("onnxruntime-gpu", "2.2.2+cu118", "onnxruntime_gpu-1.18."),
        ("torchao", "2.5.1+cu124", "torchao-0.12.0-cp39"),
        ("torchao", "2.8.0+cu128", "torchao-0.17.0-py3"),
        ("torchao", "2.16.0+cu132", "torchao-0.18.0-cp310"),
        ("spconv", "2.16.0+cu132", "spconv_cu126-2.3.8"),
        ("spconv", "2.2.2+cu118", "spconv_cu118-2.3.8"),
        ("spconv", "2.8.0+cpu", "spconv-2.3.8"),
        ("gsplat", "2.4.1+cu124", "gsplat-1.5.3+pt24cu124"),
        ("gsplat", "2.16.0+cu132", "gsplat-1.5.3-py3"),
        ("apex", "2.7.1+cu128", "apex-25.9+cu128.torch27"),
    ],
)
def test_the_built_in_lists(box, package, torch_build, start):
    python = "3.10" if package in ("gsplat", "apex") else "3.11"
    machine = ("--python-version", python, "--torch", torch_build, "--platform", "linux_x86_64")
    assert box.json("match", package, *machine, "--offline", exit=0)["match"]["wheel"]["filename"].startswith(start)


@pytest.mark.parametrize("name", ["torchio", "llm", "deepspeech", "tryton", "mamba3-ssm"])
def test_a_real_project_with_a_similar_name_is_installed(world, name):
    world.publish(Package(name, "1"))
    assert world.run("install", name)["installed"] == [f"{name}==1"]


def test_a_build_for_the_cpu_is_seen_beside_a_cuda_torch(box):
    box.add(
        "pytorch3d",
        "0.7.8",
        {"pytorch3d/__init__.py": "", f"pytorch3d/_C{SUFFIX}": extension(module="_C", links=(c10(),), gpu=())},
    )
    assert "built without its CUDA kernels" in box.json("check", "pytorch3d", exit=0).says("lib.missing")
