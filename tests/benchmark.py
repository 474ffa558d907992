"""The speed goals, each measured beside what it is compared with. Run it through scripts/benchmark."""

import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import zlib
from datetime import date
from pathlib import Path
from time import monotonic, sleep

import binaries
import real
import servers
from projects import checkout, pyproject
from sandbox import ROOT, write_files

DOCTOR = sys.argv[1]
BASELINE = os.environ.get("FA_DOCTOR_BASELINE")
NO_NETWORK = ("unshare", "--net", "--map-root-user")
DESCRIBED = ("match", "--python-version", "3.12", "--torch", "2.8.0+cu128")


def seconds(*command, runs=30, prepare="true", may_fail=False, **variables):
    """The median, with warm caches."""
    with tempfile.NamedTemporaryFile() as results:
        options = ["-N", "--warmup", 1, "--runs", runs, "--prepare", prepare, "--export-json", results.name]
        real.run("hyperfine", *options, *["-i"] * may_fail, shlex.join(map(str, command)), **variables)
        return json.loads(Path(results.name).read_text())["results"][0]["median"]


def megabytes(*command, **variables):
    return int(real.run("/usr/bin/time", "-f", "%M", *command, **variables).stderr.split()[-1]) / 1000


def own_megabytes(output, *command, **variables):
    """Without its children, which time(1) would count."""
    quiet = {"stdout": output, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, env={**real.VARIABLES, **variables}, **quiet)
    peak = 0
    while process.poll() is None:
        found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = int(found[1]) if found else peak
        sleep(0.01)
    assert process.returncode == 0
    return peak / 1000


def shown(time):
    return f"{time * 1000:.1f} ms" if time < 0.1 else f"{time:.2f} s"


def compare(what, ours, against, theirs, most):
    ratio = ours / theirs
    figure, goal = (f"{1 / ratio:.1f} times faster", f"{1 / most:.0f}") if most < 1 else (f"{ratio:.2f} times", most)
    print(f"| {what} | {shown(ours)} | {against}: {shown(theirs)} | {figure} | {goal}: {verdict(ratio <= most)} |")


def memory(what, used, limit):
    print(f"| {what}, peak memory | {used:.0f} MB | | | {limit} MB: {verdict(used < limit)} |")


def verdict(met):
    return "met" if met else "**missed**"


def within(what, ours, most):
    goal = f"{most * 1000:.0f} ms" if most < 1 else f"{most} s"
    print(f"| {what} | {shown(ours)} | | | {goal}: {verdict(ours <= most)} |")


def beside_baseline(what, *arguments):
    """The two take turns, since the difference is smaller than the machine's drift."""
    times = {program: [] for program in (DOCTOR, BASELINE) if program}
    for program in [*times] * 200:
        started = monotonic()
        subprocess.run([program, *arguments], env=real.VARIABLES, capture_output=True)
        times[program].append(monotonic() - started)
    ours = statistics.median(times[DOCTOR])
    if BASELINE:
        compare(what, ours, "the baseline", statistics.median(times[BASELINE]), 1)
    else:
        print(f"| {what} | {shown(ours)} | | | |")


def check(_):
    flash, newest, vision = map(real.environment, ("conda-flash", "pypi-newest", "pypi-new-abi"))
    beside_baseline("`check` with flash-attn", "check", "--python", flash)
    beside_baseline("`check` where no wheel fits", "check", "--gpu", "A100", "--python", newest)
    beside_baseline("`check --all` with three extensions", "check", "--all", "--python", vision)
    beside_baseline("`match`, described", *DESCRIBED)
    beside_baseline("`match` where no wheel fits", *DESCRIBED[:-1], "2.16.0", "--gpu", "A100")
    ours = seconds(DOCTOR, "check", "--python", flash)
    theirs = seconds(*NO_NETWORK, flash / "bin/python", "-m", "torch.utils.collect_env", runs=3)
    ratio = f"{theirs / ours:.0f} times faster"
    print(f"| `check` with flash-attn | {shown(ours)} | `collect_env`: {shown(theirs)} | {ratio} | |")


def sizes(scratch):
    """Each command that needs no network, in a small environment, a large one and one of ten times that size."""
    small = real.copy_of("pypi-for-vllm", scratch / "small")
    large = real.copy_of("pypi-for-vllm", scratch / "large")
    real.change(large, "install vllm==0.35.0")
    command = (DOCTOR, "check", "--all", "--gpu", "H100", "--python", large)
    within(f"`check --all`, vLLM's {len(real.versions(large))} packages", seconds(*command), 0.1)
    memory("`check --all` of those", megabytes(*command), 150)
    real.run("cp", "-al", large, scratch / "huge")
    for number in range(1800):
        files = {f"made{number}/part{each}.py": "value = 1\n" for each in range(20)}
        needs = ["numpy>=1", "torch>=2", f"made{number // 2}"]
        write_files(scratch / "huge" / real.SITE, binaries.distribution_files(f"made{number}", "1", files, needs))
    folders = (small, large, scratch / "huge")
    wheel = write_files(scratch, {"tiny-1-py3-none-any.whl": binaries.wheel("tiny", "1", {"tiny.py": ""})})
    wheel /= "tiny-1-py3-none-any.whl"
    variables = {"XDG_STATE_HOME": str(scratch / "state"), "PATH": f"{real.VARIABLES['PATH']}:{real.TOOLS}"}
    commands = {
        "check": ("check",),
        "check --all": ("check", "--all"),
        "match": ("match",),
        "plan --offline": ("plan", "flash-attn", "causal-conv1d"),
        "inspect LIBRARY": ("inspect", real.environment("pypi-new-abi") / real.SITE / "torchvision/_C.so"),
        "explain --python": ("explain", ROOT / "tests/data/logs/healthy-build.log"),
        "install --reinstall WHEEL": ("install", "--reinstall", wheel),
        "history": ("history",),
        "undo --dry-run": ("undo", "1", "--dry-run"),
    }
    print("\n| Text / JSON |", *(f"{len(real.versions(each))} packages |" for each in folders))
    print("| --- | --- | --- | --- |")
    for what, words in commands.items():
        options = {"runs": 5, "may_fail": True, **variables}
        pairs = [
            [shown(seconds(DOCTOR, *words, "--python", folder, *form, **options)) for form in ((), ("--json",))]
            for folder in folders
        ]
        print(f"| `{what}` |", *(" / ".join(pair) + " |" for pair in pairs))
    print()


def history(scratch):
    """One real change is recorded, and its entry is repeated."""
    folder = real.copy_of("pypi-for-vllm", scratch / "env")
    real.change(folder, "install vllm==0.35.0")
    state = {"XDG_STATE_HOME": str(scratch / "state")}
    real.run(DOCTOR, "install", "einops==0.7.0", "six==1.16.0", "--python", folder, FA_DOCTOR_OFFLINE="0", **state)
    (path,) = scratch.glob("state/*/history/*/history")
    path.write_text(path.read_text() + (path.read_text().splitlines()[-1] + "\n") * 999)
    ours = seconds(DOCTOR, "history", "--python", folder, **state)
    within(f"`history`, {len(real.versions(folder))} packages and 1,000 entries", ours, 0.1)


def match(scratch):
    python = seconds(real.environment("conda-flash") / "bin/python", "-I", "-S", "-c", "pass", runs=100)
    with servers.Server() as server:
        for repository in ("Dao-AILab/flash-attention", "mjun0812/flash-attention-prebuild-wheels"):
            server.add_releases(repository, [{"v1": {binaries.flash_name(): b""}}])
        real.run(
            DOCTOR,
            "index",
            "update",
            FA_DOCTOR_OFFLINE="0",
            FA_DOCTOR_CACHE_DIR=str(scratch),
            FA_DOCTOR_GITHUB_API=f"{server.url}/api",
        )
    for path in scratch.glob("index/*"):
        table = (ROOT / "data/index" / ("official.txt" if "Dao" in path.name else "mjun0812.txt")).read_text()
        header = path.read_text().partition("\n")[2].partition("release")[0]
        rest = header + "".join(table.replace("release v", f"release v{copy}!") for copy in range(10))
        path.write_text(f"fa-doctor-index 1 {zlib.crc32(rest.encode()):08x}\n{rest}")
    listed = json.loads(real.run(DOCTOR, "index", "list", "--json", FA_DOCTOR_CACHE_DIR=str(scratch)).stdout)["sources"]
    count = sum(source["wheels"] for source in listed)
    compare(
        f"`match`, {count:,} wheels",
        seconds(DOCTOR, *DESCRIBED, FA_DOCTOR_CACHE_DIR=str(scratch)),
        "`python -I -S -c pass`",
        python,
        10,
    )


def check_all(scratch):
    folder = real.overlay(scratch / "env", "pypi-new-abi")
    vision = (real.environment("pypi-new-abi") / real.SITE / "torchvision/_C.so").read_bytes()
    for number in range(100):
        files = {f"ext{number}/__init__.py": "", **{f"ext{number}/_C{each}.so": vision for each in range(10)}}
        write_files(folder / real.SITE, binaries.distribution_files(f"ext{number}", "1", files))
    report = json.loads(real.run(DOCTOR, "check", "--all", "--json", "--python", folder).stdout)
    count = sum(len(package["libraries"]) for package in report["environment"]["packages"].values())
    ours = seconds(DOCTOR, "check", "--all", "--python", folder, runs=10)
    compare(
        f"`check --all`, {count:,} libraries",
        ours,
        "`import torch`",
        seconds(folder / "bin/python", "-c", "import torch", runs=5),
        1 / 4,
    )


def install(scratch):
    folder, wheel = real.without_flash_attn(scratch / "env"), real.flash_wheel()
    python = folder / "bin/python"
    clean = {"runs": 2, "prepare": f"sh -c 'rm -rf {folder / real.SITE}/flash_attn*; sync'"}
    parts = seconds(python, "-m", "pip", "install", "--no-deps", wheel, **clean)
    parts += seconds(python, "-m", "zipfile", "--test", wheel, runs=2) + seconds(python, "-c", "import torch", runs=3)
    compare(
        "`install`",
        seconds(DOCTOR, "install", wheel, "--python", folder, **clean),
        "pip, one inflation, `import torch`",
        parts,
        1.2,
    )


def requirements(scratch, as_project=False):
    """Into a plain virtual environment. With cold caches, fa-doctor fetches its uv too."""
    names = ("torch", "transformers", "accelerate", "datasets", "peft", "einops", "numpy", "pandas", "scikit-learn")
    modules = ", ".join(names).replace("scikit-learn", "sklearn")
    folder, cache = scratch / "env", scratch / "cache"
    python = folder / "bin/python"
    with servers.Server() as server:
        caches = dict.fromkeys(("FA_DOCTOR_CACHE_DIR", "UV_CACHE_DIR", "PIP_CACHE_DIR"), str(cache))
        variables = {**real.VARIABLES, **real.only_the_registries(server), **caches}

        def timed(script, *, cold):
            for path in (folder, cache) if cold else (folder,):
                shutil.rmtree(path, ignore_errors=True)
            real.run("sh", "-c", f"python3 -m venv {folder}; sync")
            started = monotonic()
            with (scratch / "output").open("w") as output:
                peak = own_megabytes(output, "sh", "-ec", script, **variables)
            return monotonic() - started, peak

        files = {"pyproject.toml": pyproject(*names), "model/__init__.py": f"import {modules}"}
        repository = checkout(scratch / "repo", files, date.today().isoformat()) if as_project else ""
        what = "`install .` of a current project" if as_project else "`install` of nine requirements"
        command = f"exec {DOCTOR} install {repository or ' '.join(names)} --python {python}"
        ours = [timed(command, cold=cold) for cold in (True, False)]
        pins = " ".join(f"{name}=={real.versions(folder)[name]}" for name in names) + f" {repository}"
        peers = {
            "uv": (f"{real.TOOLS}/uv pip install --python {python}", 1.25),
            "pip": (f"{python} -m pip install", 0.5),
        }
        for peer, (installer, most) in peers.items():
            for cold, (time, _) in zip((True, False), ours, strict=True):
                theirs, _ = timed(f"{installer} {pins}; {python} -c 'import {modules}'", cold=cold)
                compare(f"{what}, {'cold' if cold else 'warm'}", time, f"{peer} and the imports", theirs, most)
        memory(what, max(peak for _, peak in ours), 150)


def project(scratch):
    requirements(scratch, as_project=True)


def plan(scratch):
    machine = ("--python-version", "3.12", "--gpu", "H100", "--driver", "580.95")
    packages = ("flash-attn", "mamba-ssm", "causal-conv1d", "xformers")
    within("`plan` of four packages, offline", seconds(DOCTOR, "plan", *packages, *machine), 0.05)
    cache = scratch / "cache"
    plain = [
        "transformers",
        "datasets",
        "peft",
        "trl",
        "accelerate",
        "diffusers",
        "lightning",
        "wandb",
        "jupyterlab",
        "scikit-learn",
    ]
    with servers.Server() as server:
        variables = {**real.only_the_registries(server), "PATH": f"{real.VARIABLES['PATH']}:{real.TOOLS}"}
        variables.update(dict.fromkeys(("FA_DOCTOR_CACHE_DIR", "UV_CACHE_DIR"), str(cache)))
        for names in (plain, ["vllm"]):
            listed = write_files(scratch, {"requirements.txt": "\n".join(names)}) / "requirements.txt"
            ours = (DOCTOR, "plan", "-r", listed, *machine)
            theirs = (real.TOOLS / "uv", "pip", "compile", listed, "--python-version", "3.12")
            count = len(json.loads(real.run(*ours, "--json", **variables).stdout)["plan"]["steps"])
            what = f"`plan` of {count} packages" + " with vLLM" * (names != plain)
            for state, prepare in (("cold", f"rm -rf {cache}"), ("warm", "true")):
                times = [seconds(*each, runs=3, prepare=prepare, **variables) for each in (ours, theirs)]
                compare(f"{what}, {state}", times[0], "`uv pip compile`", times[1], 1.5)
        with (scratch / "output").open("w") as output:
            memory(what, own_megabytes(output, *ours, **variables), 150)


def fix(scratch):
    broken, folder = scratch / "broken", scratch / "env"
    python = folder / "bin/python"
    again = f"sh -c 'rm -rf {folder}; cp -al {broken} {folder}; sync'"
    stories = {
        "NCCL": ("pypi-newest", "nvidia-nccl-cu13==2.27.7", ["torch"]),
        "torch": ("pypi-new-abi", "torch==2.16.0", ["torch", "torchvision", "torchaudio", "xformers"]),
    }
    with servers.Server() as server:
        for what, (base, damage, modules) in stories.items():
            variables = real.only_the_registries(server)
            options = {"runs": 1 if what == "torch" else 3, "prepare": again, **variables}
            real.change(real.copy_of(base, broken), f"install {damage}")
            command = (DOCTOR, "fix", "--yes", "--change-torch", "--python", folder)
            real.run(*shlex.split(again))
            with (scratch / "report").open("w") as report:
                peak = own_megabytes(report, *command, "--json", **variables)
            # pip's own work is to remove and install the same packages, with nothing left to resolve.
            by_pip = json.loads((scratch / "report").read_text())["plan"]["commands"]
            parts = seconds("sh", "-ec", "\n".join(by_pip), **options)
            parts += sum(seconds(python, "-c", f"import {module}", runs=2) for module in modules)
            compare(f"`fix` of {what}", seconds(*command, **options), "pip and the imports", parts, 1.25)
            memory(f"`fix` of {what}", peak, 150)
            shutil.rmtree(broken)


def lost_name(scratch):
    """The time beside the imports is that of a dry run, less that of `check` with the same imports."""
    folder = real.copy_of("pypi-2.2", scratch / "env")
    real.change(folder, "install diffusers==0.25.0 huggingface-hub==0.36.0 torch==2.2.2 numpy<2")
    with servers.Server() as server:
        variables = {**real.only_the_registries(server), "PATH": f"{real.VARIABLES['PATH']}:{real.TOOLS}"}
        command = (DOCTOR, "fix", "diffusers", "--dry-run", "--python", folder)
        said = real.run(*command, "-v", **variables)
        assert "0.25.2" in said.stdout
        imports = seconds(DOCTOR, "check", "--run", "diffusers", "--python", folder, runs=3, may_fail=True)
        within("`fix`, finding one version", seconds(*command, runs=3, **variables) - imports, 5)
    read = sum(map(int, re.findall(r"read (\d+) bytes of", said.stderr))) / 1e6
    print(f"| `fix`, wheels read for that | {read:.1f} MB | | | 5 MB: {verdict(0 < read < 5)} |")


def imports(scratch):
    folder = real.copy_of("pypi-newest", scratch / "env")
    real.change(folder, "install torch==2.16.0 transformers peft trl accelerate datasets sentence-transformers")
    command = (DOCTOR, "check", "--all", "--run", "--python", folder)
    real.run(folder / "bin/python", "-m", "compileall", "-q", "-j0", folder / real.SITE, check=False)
    lines = ["import torch"]
    for tried in json.loads(real.run(*command, "--json").stdout)["imports"]:
        for module, _, name in (each.rstrip("?").partition(":") for each in tried["modules"]):
            lines.append(f"import {module}" + (f"; getattr({module}, '{name}', None)" if name else ""))
    theirs = seconds(folder / "bin/python", "-c", "\n".join(lines), runs=3)
    compare("`check --all --run`, Hugging Face", seconds(*command, runs=3), "one process", theirs, 1.5)


def download(scratch):
    wheel, bare = real.flash_wheel(), real.without_flash_attn(scratch / "env")
    write_files(
        scratch, {"www/index.html": f'<a href="{wheel.name}#sha256={binaries.sha256(wheel.read_bytes())}"></a>'}
    )
    (scratch / "www" / wheel.name).symlink_to(wheel)
    options = {
        "prepare": f"sh -c 'rm -rf {scratch}/cache {scratch}/out; sync'",
        "FA_DOCTOR_OFFLINE": "0",
        "FA_DOCTOR_CACHE_DIR": str(scratch / "cache"),
        "PATH": f"{real.VARIABLES['PATH']}:{real.TOOLS}",
    }
    size = f"{wheel.stat().st_size / 1e6:.0f} MB"
    with servers.nginx(scratch, "location /slow/ { alias www/; limit_rate 20m; }", is_authority=False) as (address, _):
        for path, runs in (("", 5), ("slow/", 1)):
            source = ("--no-publishers", "--find-links", f"{address}/{path}", "--cert", scratch / "ca.pem")
            ours = (DOCTOR, "download", "-d", scratch / "out", "--env", scratch / "env.json", *source)
            (scratch / "env.json").write_text(real.run(DOCTOR, "check", "--json", "--python", bare).stdout)
            curl = f"curl -sf --cacert {scratch}/ca.pem -o {scratch}/out {address}/{path}{wheel.name}"
            theirs = seconds(
                "sh", "-c", curl if path else f"{curl} && openssl sha256 {scratch}/out", runs=runs, **options
            )
            if path:
                compare(
                    "`download`, 20 MB/s a connection", seconds(*ours, runs=runs, **options), "`curl`", theirs, 1 / 3
                )
            else:
                compare(
                    f"`download`, {size} over TLS",
                    seconds(*ours, runs=runs, **options),
                    "`curl`, then `openssl sha256`",
                    theirs,
                    1,
                )
                shutil.rmtree(scratch / "cache")
                memory(
                    "`download`",
                    megabytes(*ours, FA_DOCTOR_OFFLINE="0", FA_DOCTOR_CACHE_DIR=str(scratch / "cache")),
                    150,
                )


def explain(scratch):
    healthy = (ROOT / "tests/data/logs/healthy-build.log").read_bytes()
    for what, piece in (("build output", healthy), ("one line", healthy.replace(b"\n", b" ").replace(b"\r", b" "))):
        log = (
            write_files(
                scratch,
                {
                    "log": piece * (400_000_000 // len(piece))
                    + b"\nRuntimeError: Ninja is required to load C++ extensions"
                },
            )
            / "log"
        )
        speed = log.stat().st_size / 1e6 / seconds(DOCTOR, "explain", log, runs=3)
        print(f"| `explain`, 400 MB of {what} | {speed:.0f} MB/s | | | 200 MB/s: {verdict(speed >= 200)} |")
    memory("`explain`", megabytes(DOCTOR, "explain", log), 150)


print("| What | fa-doctor | Compared with | Ratio | Goal |\n| --- | --- | --- | --- | --- |")
CHANGES = (install, requirements, project, fix, lost_name)
for measure in (check, match, check_all, imports, history, plan, *CHANGES, download, explain, sizes):
    if measure.__name__ in (sys.argv[2:] or [measure.__name__]):
        real.HOME.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=real.HOME) as temporary:
            real.VARIABLES["FA_DOCTOR_CACHE_DIR"] = f"{temporary}/own-cache"  # so that no earlier list counts
            measure(Path(temporary))
        sys.stdout.flush()
