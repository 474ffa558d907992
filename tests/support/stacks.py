"""A small world to mend and to install from: two torches with their needs on an index, and extensions for each."""

import binaries
from binaries import CPU, OLD_ABI, SUFFIX, TAG, library
from sandbox import TOOLS, torch_files, write_files

UNTIL_TORCH_2_5 = "_ZN3c1018FatalSignalHandlerD0Ev"
NCCL = "nvidia/nccl/lib/libnccl.so.7"  # not the real one's name, which a machine may have
NCCL_OF = {"2.5.1": "2.21.5", "2.6.0": "2.26.2"}
WAYS_TO_INSTALL = ["commands", "pip", "uv pip", "uv sync"]
MODULES = {"flash_attn": "flash_attn_2_cuda", "mamba_ssm": "selective_scan_cuda", "causal_conv1d": "causal_conv1d_cuda"}


class Package:
    def __init__(self, name, version, files=None, requires=(), label="", day=""):
        self.day = day
        self.name, self.version, self.requires = name.replace("-", "_"), version, requires
        self.files = files or {f"{self.name}/__init__.py": f"version = {version!r}\n"}
        tags = f"+{label}-{TAG}-{TAG}-linux_{CPU}" if label else "-py3-none-any"
        self.filename = f"{self.name}-{version}{tags}.whl"
        self.wheel = binaries.wheel(self.name, version, self.files, requires)


def nccl(version, cuda=12):
    """Only the newer ones have ncclCommShrink."""
    symbols = ("ncclAllReduce", *["ncclCommShrink"] * (version >= "2.21"))
    padding = f'const char padding[{5000 * cuda}] = "{version}";'
    files = {NCCL: library(soname="libnccl.so.7", defines=symbols, code=padding)}
    return Package(f"nvidia-nccl-cu{cuda}", version, files)


def torch(version):
    files = torch_files(f"{version}+cu124")
    search = binaries.rpath("$ORIGIN:$ORIGIN/lib:$ORIGIN/../nvidia/nccl/lib")
    links = (files["torch/lib/libtorch_python.so"], nccl(NCCL_OF[version]).files[NCCL])
    files[f"torch/_C{SUFFIX}"] = library(module="_C", links=links, uses=("ncclCommShrink",), flags=search)
    files["torch/lib/libc10.so"] = library(soname="libc10.so", defines=symbols_of(version))
    files["torch/__init__.py"] += "import sympy\nfrom . import nn\nfrom .version import __version__\n"
    files["torch/nn.py"] = "layers = 1\n"
    return Package("torch", version, files, [f"nvidia-nccl-cu12=={NCCL_OF[version]}", "sympy>=1.13"])


def symbols_of(torch_version):
    return (OLD_ABI, *[UNTIL_TORCH_2_5] * (torch_version < "2.6"))


def extension(name, version, series, requires=(), code=""):
    binary = binaries.extension(uses=symbols_of(series), module=MODULES[name])
    files = {f"{name}/__init__.py": f"import torch, {MODULES[name]}\n{code}\n", MODULES[name] + SUFFIX: binary}
    return Package(name, version, files, ["torch", *requires], f"cu12torch{series}cxx11abiFALSE")


class World:
    """Ordinary packages are on the installer's index, and extensions in a --find-links folder."""

    def __init__(self, box, server):
        self.box, self.server, self.published, self.days = box, server, {}, {}
        self.sources = ("--no-publishers", "--find-links", write_files(box.folder / "wheels", {"README": ""}))
        self.publish(*map(torch, NCCL_OF), *map(nccl, NCCL_OF.values()), Package("sympy", "1.13"))

    def publish(self, *packages):
        for package in packages:
            if package.name in MODULES:
                self.box.save(f"wheels/{package.filename}", package.wheel)
                continue
            wheels = self.published.setdefault(package.name, {})
            wheels[package.filename] = package.wheel
            self.days[package.filename] = package.day
            self.server.add_page(f"/simple/{package.name.replace('_', '-')}/", wheels, metadata=True, days=self.days)

    def remove(self, name):
        for info in self.box.site.glob(f"{name.replace('-', '_')}-*.dist-info"):
            for row in (info / "RECORD").read_text().splitlines():
                (self.box.site / row.split(",")[0]).unlink(missing_ok=True)
        self.box.shell(f"find {self.box.site} -mindepth 1 -type d -empty -delete")

    def have(self, *packages):
        """As `pip install --no-deps` leaves them."""
        for each in packages:
            self.remove(each.name)
            self.box.add(each.name, each.version, each.files, requires=each.requires, installer="pip")

    def have_torch(self, version="2.5.1"):
        self.have(torch(version), nccl(NCCL_OF[version]), Package("sympy", "1.13"))

    def run(self, *arguments, exit=0, **variables):
        return self.box.json(*arguments, *self.sources, exit=exit, **variables)

    def refuses(self, *arguments, exit=1, **variables):
        before = self.box.snapshot()
        report = self.run(*arguments, exit=exit, **variables)
        assert (report.get("changed", False), self.box.snapshot()) == (False, before)
        return report

    def install_printed_plan(self, request, way):
        """Hands what `plan` prints to an installer, in one of WAYS_TO_INSTALL."""
        box, form = self.box, "uv" if way == "uv sync" else "requirements"
        box.save("pyproject.toml" if form == "uv" else "pins.txt", box.text(*request, "--format", form).stdout)
        before = box.snapshot()
        report = box.json(*request, exit=0)
        assert (report.get("changed", False), box.snapshot()) == (False, before)
        script = {
            "commands": "\n".join(report["plan"]["commands"]),
            "pip": f"{box.python} -m pip install -r pins.txt",
            "uv pip": f"{TOOLS}/uv pip install -r pins.txt",
            "uv sync": f"{TOOLS}/uv sync --active --inexact --python {box.python}",
        }[way]
        done = box.shell(script)
        assert done.returncode == 0, done.stderr

    def versions(self):
        names = (path.stem.split("-") for path in self.box.site.glob("*.dist-info"))
        return {name: version for name, version in names if name != "pip"}

    def is_consistent(self):
        installer = "uv" if (self.box.bin / "uv").exists() else "pip"
        return self.box.shell(f"{self.box.pip(installer)} check").returncode == 0


def steps(report):
    return [(step["action"], step.get("package"), step.get("to")) for step in report["plan"]["steps"]]
