import os
import resource
import shutil
import subprocess

import pytest
from binaries import FROM_TORCH_2_1, SUFFIX, extension, flash_name, library
from sandbox import BUILD, read_report, write_files

LISTED_CUDAS = '\ncuda_minor_mismatch_ok = {\n    11: ["11.7", "11.8"],\n    12: ["12.1", "12.3", "12.4"],\n}\n'


def add_toolkit(box, version="12.4", folder="cuda", files=("include/cuda_runtime.h", "lib64/libcurand.so")):
    box.add_program(f"{folder}/bin/nvcc", f"echo 'Cuda compilation tools, release {version}, V{version}.0'")
    return str(write_files(box.bin / folder, dict.fromkeys(files, "")))


def set_gcc(box, version):
    box.add_program("c++", f"echo 'c++ (GCC) {version} 20150623 (Red Hat {version}-44)'")


def add_deepspeed(box, version="0.14.0", builder=LISTED_CUDAS, ops="{'cpu_adam': False}", torch="0.0"):
    record = f"installed_ops={ops}\ntorch_info={{'version': '{torch}', 'cuda_version': '0.0', 'nccl_version': '2.1'}}\n"
    files = {"__init__.py": "", "ops/op_builder/builder.py": builder, "git_version_info_installed.py": record}
    box.add("deepspeed", version, {f"deepspeed/{name}": text for name, text in files.items()})


@pytest.fixture
def tools(box):
    """A toolchain that suits torch, and nothing of this machine's on PATH."""
    set_gcc(box, "11.4.0")
    box.add_program("ninja", "")
    box.variables.update(PATH=str(box.bin), CUDA_HOME=add_toolkit(box))


pytestmark = pytest.mark.usefixtures("tools")


def test_a_healthy_deepspeed(box):
    add_deepspeed(box)
    assert box.json("check", "deepspeed", exit=0)["status"] == "ok"


def test_a_broken_toolchain_is_no_fault_where_nothing_compiles(box):
    set_gcc(box, "4.8.5")
    assert box.json("check", exit=0, CUDA_HOME=add_toolkit(box, "11.0"))["status"] == "ok"


def test_three_causes_in_one_run(box):
    box.add_torch("2.0.1+cu117", "11.7", code="sm_80 sm_86")
    box.set_gpus(*["NVIDIA GeForce RTX 4090:8.9"] * 4)
    add_deepspeed(box)
    add_toolkit(box, "12.3")
    set_gcc(box, "4.8.5")
    (box.bin / "ninja").rename(box.prefix / "bin/ninja")
    causes = ["build.nvcc-mismatch", "build.gcc", "build.ninja"]
    report = box.json("check", "deepspeed", exit=1)
    assert report.codes() == causes
    assert "CUDA 11.8 toolkit" in report.says("build.nvcc-mismatch")  # 11.7 cannot compile for an RTX 4090
    assert "too old" in report.says("build.gcc")
    assert f"export PATH={box.prefix}/bin" in report.says("build.ninja")
    assert box.json("check", exit=0).codes("warning")[-3:] == causes

    set_gcc(box, "8.3.1")
    mended = box.json("check", "deepspeed", exit=0, DS_SKIP_CUDA_CHECK="1", PATH=f"{box.bin}:{box.prefix}/bin")
    assert mended.codes("warning") == ["build.nvcc-mismatch"]


@pytest.mark.parametrize(
    ("builder", "nvcc", "accepted"),
    [(LISTED_CUDAS, "12.1", True), (LISTED_CUDAS, "12.8", False), ("", "12.8", True), ("", "13.0", False)],
)
def test_the_installed_deepspeed_sets_the_cuda_rule(box, builder, nvcc, accepted):
    add_deepspeed(box, builder=builder)
    add_toolkit(box, nvcc)
    assert box.json("check", "deepspeed").codes() == ["build.nvcc-mismatch"] * (not accepted)


def test_what_is_installed_but_not_selected(box):
    add_deepspeed(box)
    add_toolkit(box, "11.8")
    better = add_toolkit(box, "12.4", "cuda-12.4")
    set_gcc(box, "13.2.0")
    box.add_program("g++-11", "")
    report = box.json("check", "deepspeed", exit=1, PATH=f"{box.bin}:{better}/bin")
    assert f"export CUDA_HOME={better}" in report.says("build.nvcc-mismatch")
    assert "too new: nvcc 11.8 takes 11" in report.says("build.gcc")
    assert f"export CC={box.bin}/gcc-11 CXX={box.bin}/g++-11" in report.says("build.gcc")


def test_a_compiler_whose_path_has_a_blank(box):
    compiler = box.folder / "my tools/g++"
    compiler.parent.mkdir()
    compiler.symlink_to(shutil.which("g++"))
    assert box.json("check", CXX=str(compiler))["environment"]["toolchain"]["compiler"]["path"] == str(compiler)


def test_missing_parts_of_the_toolkit(box):
    add_deepspeed(box)

    def blocked(code, home):
        return box.json("check", "deepspeed", exit=1, CUDA_HOME=home).finding(code)["blocks"]

    assert blocked("build.no-toolkit", "/nowhere") == ["cpu_adam", "async_io", "fused_adam"]
    assert blocked("build.missing-dev", add_toolkit(box, folder="a", files=["include/cuda_runtime.h"])) == ["cpu_adam"]
    assert "fused_adam" in blocked("build.missing-dev", add_toolkit(box, folder="b", files=["lib/libcurand.so"]))
    box.set_gpus()
    assert blocked("build.no-toolkit", "/nowhere") == ["fused_adam"]


def test_one_fault_that_blocks_two_packages_is_one_finding(box):
    report = box.json("check", "deepspeed", "transformer-engine", exit=1, CUDA_HOME=add_toolkit(box, "13.0"))
    assert report.finding("build.nvcc-mismatch")["blocks"] == ["fused_adam", "transformer-engine"]


def test_prebuilt_ops_need_their_torch(box):
    add_deepspeed(box, torch="2.4")
    assert box.json("check", "deepspeed").codes() == []
    add_deepspeed(box, ops="{'async_io': False, 'cpu_adam': 1}", torch="2.4")
    assert box.json("check", "deepspeed", exit=1).finding("ds.prebuilt-mismatch")["blocks"] == ["cpu_adam"]


def test_a_lock_is_stale_only_when_nobody_builds(box):
    add_deepspeed(box)
    lock = box.save("extensions/cpu_adam/lock", "")
    box.variables["TORCH_EXTENSIONS_DIR"] = str(box.folder / "extensions")
    assert box.json("check").codes("warning") == []
    os.utime(lock, (0, 0))
    assert f"rm {lock}" in box.json("check").says("ds.stale-lock")
    with subprocess.Popen(["cat"], cwd=lock.parent, stdin=subprocess.PIPE):
        assert box.json("check").codes("warning") == []


def test_before_installing(box):
    box.save("cuda-dnn/lib/libcudnn.so.9", "")
    assert "pip install deepspeed torch==2.5.1" in box.json("check", "deepspeed", exit=0).says("package.not-installed")
    report = box.json("check", "transformer-engine", exit=0, CUDNN_PATH=str(box.folder / "cuda-dnn"))
    assert "--no-build-isolation --no-cache-dir 'transformer_engine[pytorch,core_cu12]'" in report.says(
        "package.not-installed"
    )


def add_engine(box, cores=(12,), torch_part="2.12.0", binary=None):
    limits = 'version_required = PkgVersion("2.1.1")\nmax_version = PkgVersion("2.7.4.post1")\n'
    files = {
        "transformer_engine/__init__.py": "",
        "transformer_engine/pytorch/attention/dot_product_attention/utils.py": limits,
    }
    box.add("transformer_engine", "2.12.0", files, purelib=True)
    write_files(box.site, {"nvidia/cudnn/lib/libcudnn.so.9": library(soname="libcudnn.so.9")})
    write_files(box.site, {"nvidia/cuda_nvrtc/lib/libnvrtc.so.12": library(defines=("nvrtcVersion",))})
    for major in cores:
        runtime = library(soname=f"libcudart.so.{major if major == 12 else 99}")  # none that this machine could have
        core = library(uses=("nvrtcVersion",), links=(runtime, library(soname="libcudnn.so.9")))
        box.add(
            f"transformer_engine_cu{major}", "2.12.0", {"transformer_engine/wheel_lib/libtransformer_engine.so": core}
        )
    if torch_part:
        path = f"transformer_engine/wheel_lib/transformer_engine_torch{SUFFIX}"
        box.add("transformer_engine_torch", torch_part, {path: binary or extension()})


@pytest.mark.parametrize(
    ("state", "errors", "warnings"),
    [
        ({}, [], []),
        ({"cores": (13,)}, ["te.cuda-variant"], []),
        ({"cores": (12, 13)}, ["te.cuda-variant"], []),
        ({"cores": (13, 12)}, [], ["te.cuda-variant"]),
        ({"cores": ()}, ["te.incomplete"], []),
        ({"torch_part": ""}, ["te.incomplete"], []),
        ({"torch_part": "2.11.0"}, ["te.version-skew"], []),
    ],
)
def test_transformer_engine(box, state, errors, warnings):
    add_engine(box, **state)
    report = box.json("check")
    assert (report.codes(), [code for code in report.codes("warning") if code.startswith("te.")]) == (errors, warnings)
    if "te.cuda-variant" in errors:
        fix = report.finding("te.cuda-variant")["fix"]
        assert fix["summary"].startswith("remove transformer-engine-cu13; install transformer-engine-cu12")
        assert "compile transformer-engine-torch" in fix["summary"]
        assert ["fa-doctor fix --yes" in command for command in fix["commands"]] == [True]


def test_an_engine_built_for_another_torch(box):
    add_engine(box, binary=extension(uses=(FROM_TORCH_2_1,)))
    assert "compile transformer-engine-torch" in box.json("check", exit=1).says("abi.torch-version")


@pytest.mark.parametrize(
    ("owner", "add"),
    [
        ("transformer-engine", add_engine),
        (
            "xformers",
            lambda box: box.add(
                "xformers",
                "1",
                {
                    "xformers/__init__.py": "",
                    "xformers/ops/fmha/flash.py": "FLASH_VER_MIN = (2, 7, 1)\nFLASH_VER_LAST = (2, 7, 8)  # inclusive",
                },
            ),
        ),
        (
            "trainer",
            lambda box: box.add("trainer", "1", requires=["flash_attn (<2.7.5)", "flash-attn<2; extra == 'old'"]),
        ),
    ],
)
def test_limits_steer_the_match(box, owner, add):
    add(box)
    wheels = write_files(box.folder / "wheels", {flash_name(each): "" for each in ("2.7.9", "2.7.4.post1")})
    box.variables.update(FA_DOCTOR_NO_PUBLISHERS="1", FA_DOCTOR_FIND_LINKS=str(wheels))
    report = box.json("match", exit=0)
    assert (report["match"]["wheel"]["version"], report.finding("package.conflict")["package"]) == (
        "2.7.4.post1",
        owner,
    )
    explicit = box.json("match", "flash-attn==2.7.9", exit=0)
    assert (explicit["match"]["wheel"]["version"], explicit["status"]) == ("2.7.9", "warning")
    box.add_flash("2.7.9")
    assert [each["package"] for each in box.json("check")["findings"] if each["severity"] == "warning"] == [owner]


@pytest.mark.parametrize(
    ("version", "said"), [(None, "not installed"), ("2.1.0", "needs flash-attn>=2.3.3"), ("2.7.9", "will accept")]
)
def test_transformers(box, version, said):
    check = 'def is_flash_attn_2_available():\n    return version.parse(found) >= version.parse("2.3.3")\n'
    box.add("transformers", "5", {"transformers/__init__.py": "", "transformers/utils/import_utils.py": check})
    if version:
        box.add_flash(version)
    assert said in box.json("check").says("transformers.flash-attention")
    assert ("transformers.flash-attention" in box.json("check", "--all").codes("note")) == bool(version)


def test_a_low_open_file_limit(box):
    def lower_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    done = subprocess.run(
        [BUILD / "fa-doctor", "--json"], env=box.variables, capture_output=True, text=True, preexec_fn=lower_limit
    )
    assert "system.open-files" in read_report(done, 0).codes("note")
