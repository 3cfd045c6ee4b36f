"""Which device to use, and in what precision."""

import ctypes
import platform

import torch

from mt_cli.errors import UserError
from mt_cli.io.console import warn

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def choose_device(name: str, distributed: bool = False) -> torch.device:
    mps = torch.backends.mps.is_available() and not distributed  # processes cannot share gradients on it
    present = {"cuda": torch.cuda.is_available(), "mps": mps, "cpu": True}
    if is_auto := name == "auto":
        name = next(kind for kind in present if present[kind])
    if not present[name]:
        raise UserError(f"torch finds no {name} device here. Leave train.device at auto, or set it to cpu.")
    if name == "cuda" and (problem := _cuda_problem()):
        if not is_auto or distributed:
            raise UserError(f"This build of torch cannot use the GPU ({problem}). Set train.device to cpu.")
        warn(f"this build of torch cannot use the GPU ({problem}), so the CPU is used.")
        name = "cpu"
    if name == "cuda":  # cuDNN's attention is compiled anew for each shape, and ours change from batch to batch
        torch.backends.cuda.enable_cudnn_sdp(False)
    if name == "cpu" and _GLIBC:  # returning large blocks to the OS would cost page faults in every step
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    return torch.device(name)


def _cuda_problem() -> str | None:
    """torch reports an old card as available even when it has no kernels for it, so run one."""
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return None


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    """16 bits only where the hardware has them: emulated, they are slower than float32."""
    if device.type == "cuda":  # whatever runs in float32 may still use the tensor cores
        torch.backends.cuda.matmul.fp32_precision = "tf32"
    if name != "auto":
        return {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}[name]
    if device.type == "cuda":
        if torch.cuda.is_bf16_supported(including_emulation=False):
            return torch.bfloat16
        return torch.float16 if torch.cuda.get_device_capability()[0] >= 7 else torch.float32  # a T4 or a V100
    features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    return torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_bf16") else torch.float32


def release_freed_memory() -> None:
    """Return freed heap memory to the OS before CTranslate2 starts."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
