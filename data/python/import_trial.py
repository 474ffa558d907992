"""Imports a package for real, tries plain torch on the GPUs, and then the package's own kernel.

Arguments:
  1. the modules to import, separated by blanks: `a.b`, `a.b:name`, or `a:Name.member?` where the name may be absent
  2. the package's top-level modules, whose files are reported
  3. the compute capabilities of the cards to try, or `all`, or nothing
  4. the source of a file of kernels/, or nothing
  5. `alone`, where torch is not to be imported first
Each step is printed as it happens, so that a crash shows which one it was in.

A file of kernels/ defines `worst_error(torch, module, device)`, and may import the helpers below from `import_trial`.
It raises NotImplementedError with a reason where its call cannot be made.
"""

import sys

if sys.path and sys.path[0] == "":
    del sys.path[0]

import contextlib
import importlib
import os
import shutil
import subprocess
import sysconfig
import traceback
import warnings
from typing import Any, Dict, Iterator, List

TOLERANCE = 0.02  # of the largest value; half precision is good to about a tenth of that
job = ""  # starts each message, where import_lanes.py runs several trials
BUSY_SIGNS = ("out of memory", "busy or unavailable", "ALLOC_FAILED")


def say(step: str, detail: str = "") -> None:
    """Not through sys.stdout, which start-up code or a package may have replaced."""
    os.write(1, os.fsencode(f"\0fa-doctor {job}{step} {detail}\0"))


def one_line(reason: object) -> str:
    return " ".join(str(reason).split()).encode(errors="replace").decode()


def say_failure(step: str, reason: object) -> None:
    words = one_line(reason)
    say("busy" if any(sign in words for sign in BUSY_SIGNS) else step, words)


def load_cudnn(torch: Any) -> None:
    """Only then does torch compare it with the one that it was built for. Its other complaints are about the GPU."""
    try:
        torch.backends.cudnn.version()
    except Exception as failure:
        if "version incompatibility" in str(failure):
            raise


def why_cuda_is_unavailable(torch: Any) -> str:
    """Empty where it is available. is_available() only warns of the reason, and init() raises it."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        is_available = torch.cuda.is_available()
    if caught and not is_available:
        return str(caught[-1].message)
    if hasattr(torch.cuda, "init"):
        torch.cuda.init()  # until then, device_count() counts whole cards, of which MIG may show only one
    return "" if is_available else "torch.cuda.is_available() is False"


def usable_devices(torch: Any, wanted: List[str]) -> List[str]:
    """One card of each wanted kind on which plain torch computes."""
    try:
        reason = why_cuda_is_unavailable(torch)
        cards = [] if reason else [torch.cuda.get_device_capability(n) for n in range(torch.cuda.device_count())]
    except Exception as failure:
        reason = str(failure) or repr(failure)
    if reason:
        say_failure("unusable", reason)
        return []
    devices: Dict[str, str] = {}
    for number, (major, minor) in enumerate(cards):
        kind, device = f"{major}.{minor}", f"cuda:{number}"
        if kind in devices or not (kind in wanted or wanted == ["all"]):
            continue
        try:
            torch.ones(8).to(device).sum().item()
            devices[kind] = device
        except Exception as failure:
            say_failure("unusable", f"{device}: {failure}")
    return list(devices.values())


def relative_error(actual: Any, expected: Any) -> float:
    """The largest difference between two tensors, relative to the largest expected value."""
    if actual.shape != expected.shape:
        return float("inf")
    difference = actual.detach().cpu().float() - expected.float()
    return float((difference.abs().max() / expected.abs().max()).nan_to_num(nan=float("inf")))


def plain_attention(query: Any, key: Any, value: Any) -> Any:
    """In single precision, of tensors that are shaped (batch, heads, sequence, head size)."""
    scores = query.float() @ key.float().transpose(-1, -2) / query.shape[-1] ** 0.5
    return scores.softmax(-1) @ value.float()


@contextlib.contextmanager
def triton_compiler() -> Iterator[None]:
    """Triton compiles its launcher from C at first use. What that lacks is no fault of a wheel."""
    try:
        yield
    except Exception as failure:
        compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
        is_misnamed = compiler and isinstance(failure, OSError) and failure.filename == compiler
        if is_misnamed or "Failed to find C compiler" in str(failure):
            raise NotImplementedError("Triton needs a C compiler, and found none") from failure
        if "libcuda.so cannot found" in str(failure):
            raise NotImplementedError("Triton cannot find the driver's libcuda.so") from failure
        if not isinstance(failure, subprocess.CalledProcessError) or failure.cmd[0] != compiler:
            raise
        if not os.path.exists(sysconfig.get_config_var("INCLUDEPY") + "/Python.h"):
            raise NotImplementedError("Triton needs Python.h, which this Python lacks") from failure
        raise NotImplementedError(f"{compiler} cannot compile Triton's launcher") from failure


def why_skipped(failure: Exception, kernel: Dict[str, Any]) -> str:
    """Empty where the package is to blame. Torch too raises NotImplementedError, for an operator with no GPU code."""
    innermost, _ = list(traceback.walk_tb(failure.__traceback__))[-1]
    if innermost.f_globals is not kernel and innermost.f_globals is not globals():
        return ""
    if isinstance(failure, NotImplementedError):
        return str(failure) or repr(failure)
    if isinstance(failure, (TypeError, AttributeError)):
        return f"the trial call does not fit this version of the package: {failure}"
    return ""


def run_kernel(torch: Any, module: str, devices: List[str], source: str) -> None:
    """It is skipped only if it is skipped on every card."""
    sys.modules["import_trial"] = sys.modules[__name__]
    kernel: Dict[str, Any] = {}
    errors, reason = [], ""
    for device in devices:
        try:
            if hasattr(torch.cuda, "set_device") and device != "cpu":
                torch.cuda.set_device(device)  # many kernels start on the current card, wherever their tensors are
            if not kernel:
                exec(source, kernel)
            errors.append(kernel["worst_error"](torch, module, device))
        except Exception as failure:
            reason = why_skipped(failure, kernel)
            if not reason:
                say_failure("failed", failure)
                return
            if "worst_error" not in kernel:
                break
    if not errors:
        say("skipped", one_line(reason))
        return
    error = max(errors)
    say("passed" if error <= TOLERANCE else "wrong-result", f"largest relative error {error:.2g}")


def import_one(wanted: str) -> None:
    module, _, name = wanted.partition(":")
    if name.endswith("?"):
        found = importlib.import_module(module)
        path = name[:-1].split(".")
        for part in path if path[0] in dir(found) else []:
            found = getattr(found, part)
    elif all(part.isidentifier() for part in [*module.split("."), name]):
        exec(f"from {module} import {name}", {})
    else:
        importlib.import_module(module)


def run_trial(arguments: List[str]) -> None:
    """Ends the process where the import fails."""
    modules, top_modules, cards = (argument.split() for argument in arguments[:3])
    kernel_source = arguments[3]
    try:
        torch = None if "alone" in arguments[4:] else importlib.import_module("torch")
        if torch and not modules:
            load_cudnn(torch)
        for module in modules:
            import_one(module)
    except BaseException:
        os.write(2, traceback.format_exc().encode(errors="replace"))
        os._exit(1)
    for module in top_modules:
        path = getattr(sys.modules.get(module), "__file__", None)
        if path:
            say("file", os.path.abspath(path).replace(os.sep, "/"))
    for module in os.environ.get("FA_DOCTOR_WATCHED_MODULES", "").split():
        if module in sys.modules:
            say("loaded", module)
    say("imported")
    devices = usable_devices(torch, cards) if cards else []
    say("torch-tried")
    if kernel_source and devices:
        say("kernel")
        run_kernel(torch, modules[0], devices, kernel_source)


if __name__ == "__main__":
    os.chdir(os.environ.get("FA_DOCTOR_SCRATCH", "."))
    trial_arguments, sys.argv[1:] = sys.argv[1:], []  # some packages parse them as they are imported
    run_trial(trial_arguments)
    os._exit(0)  # tearing torch down takes longer than the kernel
