"""Holds one forward and backward pass of a FlashAttention package against torch's own attention."""

import importlib
import itertools
from typing import Any, Tuple

TRIMMED_SIGNS = ("does not support", "only supports head dimension")


def attention_of(torch: Any, module: str) -> Any:
    """The package's function of a query, key and value that are shaped (batch, sequence, heads, head size)."""
    package = importlib.import_module(module)
    if hasattr(package, "flash_attn_func"):
        return package.flash_attn_func
    # flash-attn 1 exports nothing at the top, and takes the sequences joined end to end.
    unpadded = importlib.import_module(f"{module}.flash_attn_interface").flash_attn_unpadded_func

    def attention(query: Any, key: Any, value: Any, causal: bool) -> Any:
        batch, length = query.shape[:2]
        starts = (torch.arange(batch + 1, dtype=torch.int32) * length).to(query.device)
        joined = [tensor.flatten(0, 1) for tensor in (query, key, value)]
        return unpadded(*joined, starts, starts, length, length, 0.0, causal=causal).view_as(query)

    return attention


def worst_error(torch: Any, module: str, device: str) -> float:
    """A build may be trimmed to some types and head sizes, or to the forward pass."""
    attention = attention_of(torch, module)
    has_backward = True
    if module == "flash_attn.cute":
        capability = torch.cuda.get_device_capability(device)
        if capability != torch.cuda.get_device_capability(0):
            raise NotImplementedError("flash-attn-4 compiles for one kind of card, and the first is of another")
        has_backward = capability >= (9, 0)
    for backward, size, half in itertools.product((has_backward, False), (64, 128), (torch.float16, torch.bfloat16)):
        try:
            return error_of(torch, attention, device, (2, 128, 4, size), half, backward)
        except RuntimeError as failure:
            if not any(sign in str(failure) for sign in TRIMMED_SIGNS):
                raise
            reason = failure
    raise NotImplementedError(f"this build is trimmed: {reason}")


def error_of(torch: Any, attention: Any, device: str, shape: Tuple[int, ...], half: Any, has_backward: bool) -> float:
    """The largest difference in the output or a gradient, relative to the largest expected value."""
    torch.manual_seed(0)
    inputs = [torch.randn(shape, dtype=half) for _ in range(3)]
    upstream = torch.randn(shape, dtype=half)

    def results(function: Any, place: str, dtype: Any) -> Any:
        leaves = [tensor.to(place, dtype, copy=True).requires_grad_(has_backward) for tensor in inputs]
        output = function(*leaves)
        output = output[0] if isinstance(output, tuple) else output
        if not has_backward:
            return [output.float().cpu()]
        output.backward(upstream.to(place, dtype))
        return [tensor.detach().float().cpu() for tensor in (output, *(leaf.grad for leaf in leaves))]

    def reference(*tensors: Any) -> Any:
        heads_first = [tensor.transpose(1, 2) for tensor in tensors]
        return torch.nn.functional.scaled_dot_product_attention(*heads_first, is_causal=True).transpose(1, 2)

    expected = results(reference, "cpu", torch.float32)
    actual = results(lambda *tensors: attention(*tensors, causal=True), device, half)
    errors = [(got - want).abs().max() / want.abs().max() for got, want in zip(actual, expected)]
    return float(torch.stack(errors).nan_to_num(nan=float("inf")).max())
