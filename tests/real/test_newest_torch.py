"""PyPI's newest torch: what `check` says is true, and each command that it prints is run in a copy.

No test reaches GitHub or download.pytorch.org, and none compiles flash-attn's kernels. Each prints what it left out.
"""

import json
import re
import shlex
import shutil

import pytest
import real
import servers
from binaries import extension, flash_name, flash_wheel
from sandbox import BUILD, ROOT

NEWEST = "pypi-newest"
CAPABILITIES = {None: None, "A100": "80", "H100": "90", "V100": "70", "RTX 5090": "120"}
BUILT_FOR = "A100"  # one source build takes minutes, and the others differ only in nvcc's target
WITHOUT_KERNELS = {"PYTORCH_NVCC": str(ROOT / "tests/support/nvcc_without_kernels.py"), "CCACHE_DISABLE": "1"}
ASK_TORCH = """
import json, torch, torchvision
torchvision.ops.nms(torch.tensor([[0.0, 0, 1, 1]]), torch.ones(1), 0.5)
print(json.dumps({"version": torch.__version__, "cuda": torch.version.cuda,
                  "architectures": torch._C._cuda_getArchFlags().split()}))
"""


def real_torch(folder):
    return json.loads(real.run(folder / "bin/python", "-B", "-c", ASK_TORCH).stdout)


def gpu_options(gpu):
    return ("--gpu", gpu) if gpu else ()


def printed_routes(report):
    """Each list of commands that is meant to be run in order."""
    match = report.get("match") or {}
    fixes = [*(finding["fix"] for finding in report["findings"]), *match.get("suggestions", []), report.get("plan")]
    routes = [fix["commands"] for fix in fixes if fix]
    return list(dict.fromkeys(tuple(route) for route in routes if route))


class Copies:
    """Hard-linked copies of the environment, and a shell in which GitHub is a loopback server."""

    def __init__(self, folder, server):
        self.folder = folder
        self.count = 0
        self.start = self.copy(real.environment(NEWEST))
        self.after_installer = {}
        self.variables = {
            **real.only_the_registries(server),
            "UV_PYTHON_DOWNLOADS": "never",
            "PIP_NO_CACHE_DIR": "1",
            "PIP_COMPILE": "0",
            "PATH": f"{BUILD}:{real.VARIABLES['PATH']}:{real.TOOLS}",
            **WITHOUT_KERNELS,
        }

    def copy(self, source):
        self.count += 1
        copy = self.folder / f"env{self.count}"
        real.run("cp", "-al", source, copy)
        return copy

    def shell(self, command, environment, check=True):
        command = command.replace(f"{self.start}/", f"{environment}/")
        cache = {"FA_DOCTOR_CACHE_DIR": f"{environment}-cache"}
        return real.run("nice", "bash", "-ec", command, check=check, cwd=self.folder, **self.variables, **cache)

    def install(self, command, environment):
        """The environment after an install. Several reports print the same one, and torch is big."""
        if (command, environment) not in self.after_installer:
            changed = self.copy(environment)
            self.shell(command, changed)
            self.after_installer[command, environment] = changed
        return self.after_installer[command, environment]


@pytest.fixture(scope="module")
def copies():
    folder = real.HOME / "newest-copies"  # hard links need the environment's own file system
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with servers.Server() as server:
        for publisher in ("Dao-AILab/flash-attention", "mjun0812/flash-attention-prebuild-wheels"):
            server.add_paged_releases(publisher, {"v0.0.1": ["flash_attn-0.1-py3-none-any.whl"]})
        yield Copies(folder, server)
    shutil.rmtree(folder)


def change_torch(copies, pinned, environment, gpu):
    """PyPI's build of the same version stands in for one on download.pytorch.org."""
    described = real.doctor("check", "--python-version", "3.11", "--torch", pinned, *gpu_options(gpu))
    assert gpu is None or has_code_for(described["environment"]["torch"], gpu)
    release = pinned.split("+")[0]
    changed = copies.install(f"fa-doctor install torch=={release} --python {copies.start}/bin/python", environment)
    assert real_torch(changed)["version"].split("+")[0] == release
    real.run(changed / "bin/python", "-m", "pip", "check")
    return changed


def run_source_build(copies, command, environment, gpu):
    if gpu != BUILT_FOR:
        print(f"  left out: the build itself, which is run for {BUILT_FOR}")
        copies.shell(command + " --dry-run", environment)
        return environment
    print("  left out: the kernels; flash_api.cpp and one small CUDA file are compiled")
    changed = copies.copy(environment)
    copies.shell(command, changed)
    imported = real.run(changed / "bin/python", "-B", "-c", "import flash_attn; print(flash_attn.__file__)").stdout
    assert imported.startswith(f"{changed}/")
    assert real_torch(changed) == real_torch(environment)
    checked = real.doctor("check", "--gpu", gpu, "--python", changed, exit=0)
    (library,) = checked["environment"]["packages"]["flash-attn"]["libraries"]
    assert library["architectures"] == [f"sm_{CAPABILITIES[gpu]}"]
    return changed


def run_command(copies, command, environment, gpu):
    """Runs one printed command as far as it can be run, and returns the environment that it leaves."""
    print(command)
    words = shlex.split(command)
    assert words[0].endswith("fa-doctor"), "this test does not know how to run that"
    if "--from-source" in words:
        return run_source_build(copies, command, environment, gpu)
    if "flash-attn-4" in words:
        changed = copies.install(command, environment)
        real.run(changed / "bin/python", "-B", "-c", "from flash_attn.cute import flash_attn_func")
        assert real_torch(changed) == real_torch(environment)
        return changed
    if words[1] == "install":
        if pinned := re.search(r"\btorch==([\w.+]+)", command):
            environment = change_torch(copies, pinned[1], environment, gpu)
        if any(word.startswith("flash-attn") for word in words):
            print("  left out: the wheel, which is on GitHub; it is chosen, but not fetched")
            plan = command.replace(" install ", " plan ") + " --offline --format requirements"
            series = ".".join(real_torch(environment)["version"].split(".")[:2])
            expected = "flash_attn_3-" if "flash-attn-3" in words else f"torch{series}"  # that one has the stable ABI
            # The environment's own cache may hold the loopback server's made-up lists.
            assert expected in copies.shell(f"FA_DOCTOR_CACHE_DIR=empty-cache {plan}", environment).stdout
    elif words[1] == "index":
        print("  left out: GitHub; a loopback server stands in")
        copies.shell(command, copies.copy(environment))
    else:
        assert copies.shell(command, environment, check=False).returncode in (0, 1)
    return environment


def has_code_for(torch, gpu):
    return f"sm_{CAPABILITIES[gpu]}" in torch["architectures"]


@pytest.mark.parametrize("gpu", CAPABILITIES)
def test_the_answers_are_true(gpu):
    folder = real.environment(NEWEST)
    truth = real_torch(folder)
    report = real.doctor("check", "--all", *gpu_options(gpu), "--python", folder)
    described = real.doctor("match", "--python-version", "3.11", "--torch", truth["version"].split("+")[0])
    for torch in (report["environment"]["torch"], described["environment"]["torch"]):
        assert (torch["cuda"], torch["architectures"], torch["cxx_standard"]) == (
            truth["cuda"],
            truth["architectures"],
            20,
        )
    assert report["match"]["wheel"] is None
    if gpu and not has_code_for(truth, gpu):
        assert "gpu.no-kernel" in report.codes("error", "warning")
        assert not any("--from-source" in command for route in printed_routes(report) for command in route)
    else:
        assert report.codes() == []


@real.needs_toolkit
@pytest.mark.parametrize("gpu", CAPABILITIES)
@pytest.mark.parametrize("compiles", [True, False], ids=["source", "other"])
def test_every_printed_command(copies, gpu, compiles):
    routes = printed_routes(real.doctor("check", *gpu_options(gpu), "--python", copies.start))
    routes = [route for route in routes if any("--from-source" in command for command in route) == compiles]
    assert bool(routes) == (not compiles or gpu != "V100")
    for route in routes:
        environment = copies.start
        for command in route:
            environment = run_command(copies, command, environment, gpu)


def test_the_next_step_changes_torch_and_installs_the_wheel(copy, server, online):
    """The wheel is on GitHub, so one without kernels stands in."""
    folder = copy(NEWEST)
    (step,) = real.doctor("check", "--gpu", "A100", "--python", folder, exit=0)["next"]["commands"]
    wheel = {flash_name("2.8.3", "cu130torch2.14"): flash_wheel("2.8.3", extension(uses=(), links=()))}
    server.add_releases("Dao-AILab/flash-attention", [{"v0.0.1": {flash_name("0.1"): b""}}])
    server.add_releases("mjun0812/flash-attention-prebuild-wheels", [{"v0.9.99": wheel}])
    real.run("bash", "-ec", f"{step} --installer uv", **online)
    assert real_torch(folder)["version"].startswith("2.14.")
    assert real.works(folder, "import flash_attn")
    real.run(folder / "bin/python", "-B", "-m", "pip", "check")


@real.needs_toolkit
def test_pip_alone_cannot_compile_flash_attn(copies):
    command = (
        "FLASH_ATTENTION_FORCE_BUILD=TRUE FLASH_ATTN_CUDA_ARCHS=80 MAX_JOBS=1"
        f" {copies.start}/bin/python -m pip install --no-build-isolation --no-deps flash-attn==2.8.3.post2"
    )
    folder = copies.copy(copies.start)
    done = copies.shell(command, folder, check=False)
    log = done.stdout + done.stderr
    assert done.returncode != 0
    assert re.search(r"FAILED: .*flash_api\.o", log)
    assert real.explain(log) == "build.cxx-standard"
    copies.shell(f"export FA_DOCTOR_GPU={BUILT_FOR} VIRTUAL_ENV={folder}\n{real.cure(log)}", folder)
    assert real.works(folder, "import flash_attn")
