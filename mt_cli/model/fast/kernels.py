"""A faster `Linear` and `Dropout` for CPUs.

`Linear` computes what torch's does. `Dropout` drops the same share, but its masks are slices of one long random mask,
so they are not independent draws.
"""

import functools
import math
import threading
from typing import Any

import torch
from torch import Tensor, nn

# For float32 torch calls MKL, which does not use AVX-512 on AMD's processors, and so runs at half speed on those that
# have it. oneDNN does, but its operator is private to torch, so it is used only while it exists.
HAS_ONEDNN_LINEAR = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
_CPU = torch.cpu.get_capabilities()
_USE_ONEDNN = HAS_ONEDNN_LINEAR and "AMD" in _CPU.get("cpu_name", "") and _CPU.get("avx512_f", False)
_ONEDNN_MIN_PRODUCTS = 1 << 22  # below this, setting oneDNN up costs more than it saves


def times_transposed(left: Tensor, right: Tensor) -> Tensor:
    """left @ right.T, with no gradient."""
    if _suits_onednn(left, right):
        return torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")
    return left @ right.T


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if not _suits_onednn(x, weight):
        return nn.functional.linear(x, weight, bias)
    if x.dim() > 2:  # oneDNN would return a view, which autograd does not let ReLU change in place
        return linear(x.flatten(0, -2), weight, bias).unflatten(0, x.shape[:-1])
    product = _Product.apply(x, weight) if torch.is_grad_enabled() else times_transposed(x, weight)
    return product if bias is None else product + bias


def _suits_onednn(left: Tensor, right: Tensor) -> bool:
    in_float32 = _USE_ONEDNN and left.dtype == torch.float32 and left.is_cpu
    return in_float32 and left.numel() * len(right) >= _ONEDNN_MIN_PRODUCTS


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return times_transposed(x, weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        return times_transposed(gradient, weight.T), weight_gradient(gradient, x)


def weight_gradient(gradient: Tensor, x: Tensor) -> Tensor:
    """gradient.T @ x. oneDNN copies a transposed left side, so that side is the narrower one."""
    if _suits_onednn(x, gradient.T) and x.size(1) < gradient.size(1):
        return times_transposed(x.T, gradient.T).T
    return times_transposed(gradient.T, x.T)


class Linear(nn.Module):
    """x W^T + b."""

    def __init__(self, inputs: int, outputs: int, bias: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs).uniform_(-1, 1) / math.sqrt(inputs))
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


class _ThreadState(threading.local):
    generator: torch.Generator | None = None


_this_thread = _ThreadState()


def seed_dropout(seed: int) -> None:
    """Give this thread its own generator. Threads that shared torch's would draw in another order on each run."""
    _this_thread.generator = torch.Generator().manual_seed(seed)


class Dropout(nn.Dropout):
    """On a CPU, drawing a mask costs as much as a layer. So cut it from a long one, at a random place."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.p:
            return x
        if not x.is_cpu:
            return super().forward(x)
        pool = _mask_pool(self.p, x.dtype, max(1 << 20, 2 << x.numel().bit_length()))
        start = int(torch.randint(len(pool) - x.numel(), (), generator=_this_thread.generator))
        return x * pool[start : start + x.numel()].view(x.shape)


@functools.lru_cache(maxsize=8)
def _mask_pool(rate: float, dtype: torch.dtype, size: int) -> Tensor:
    kept = torch.rand(size, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)
