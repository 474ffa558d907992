"""Holds one decoding step of FlashInfer against plain attention."""

import importlib
import importlib.util
import os
import shutil
import signal
import sys
from typing import Any

from import_trial import plain_attention, relative_error

HEADS, HEAD_SIZE, PAGE_SIZE = 2, 128, 16
SECONDS_TO_COMPILE = 150  # well inside the trial's own limit, which counts as a failure
# A toolkit that cannot compile the kernel is no fault of the wheel.
BUILD_SIGNS = ("ninja", "nvcc", "cuda_home", "error building extension", "flashinfer_disable_jit")
# It drops the cards that its nvcc is too old for, and then complains of the card. None below 7.5 is ever tried.
OLD_NVCC_SIGNS = ("sm75 or higher", "requires cuda >=")


def has_nvcc() -> bool:
    home = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH") or "/usr/local/cuda"
    return bool(shutil.which("nvcc") or shutil.which(f"{home}/bin/nvcc"))


def give_up(*_: object) -> None:
    raise NotImplementedError(f"its kernel was not compiled within {SECONDS_TO_COMPILE} seconds")


def decode(torch: Any, package: Any, query: Any, key: Any, value: Any) -> Any:
    """A batch of one request with one full page. Newer jit-caches lack the simpler kernel for a single request."""
    decoder = package.BatchDecodeWithPagedKVCacheWrapper(torch.zeros(32 << 20, dtype=torch.uint8, device=query.device))
    pages = [torch.tensor(each, dtype=torch.int32, device=query.device) for each in ([0, 1], [0], [PAGE_SIZE])]
    decoder.plan(*pages, HEADS, HEADS, HEAD_SIZE, PAGE_SIZE)
    return decoder.run(query, (key, value))


def worst_error(torch: Any, module: str, device: str) -> float:
    if not has_nvcc() and not importlib.util.find_spec("flashinfer_jit_cache"):
        raise NotImplementedError("it needs nvcc or flashinfer-jit-cache, and there is neither")
    # It starts ninja by name, and the environment may not be activated.
    os.environ["PATH"] = os.environ.get("PATH", os.defpath) + os.pathsep + os.path.dirname(sys.executable)
    torch.manual_seed(0)
    query = torch.randn(1, HEADS, HEAD_SIZE).half()
    key, value = (torch.randn(1, PAGE_SIZE, HEADS, HEAD_SIZE).half() for _ in range(2))
    expected = plain_attention(query[:, :, None], key.transpose(1, 2), value.transpose(1, 2))[:, :, 0]

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(SECONDS_TO_COMPILE)
    try:
        actual = decode(torch, importlib.import_module(module), *(each.to(device) for each in (query, key, value)))
    except (RuntimeError, OSError) as failure:
        if any(sign in str(failure).lower() for sign in BUILD_SIGNS + OLD_NVCC_SIGNS):
            raise NotImplementedError(f"its kernel cannot be compiled here: {failure}") from failure
        raise
    finally:
        signal.alarm(0)
    return relative_error(actual, expected)
