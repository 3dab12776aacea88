"""Where networks run, and in what precision."""

from __future__ import annotations

import ctypes
import os
import platform

from memehub.errors import UsageError

_MOST_THREADS = 16


def best_device() -> str:
    """`cuda`, `mps` or `cpu`. MEMEHUB_DEVICE overrides the choice."""
    if chosen := os.environ.get("MEMEHUB_DEVICE"):
        return chosen
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def threads() -> int:
    """How many cores to use. OMP_NUM_THREADS lowers it, as it does for the libraries."""
    import joblib  # which knows of affinity, and of a container's quota

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(
        joblib.cpu_count(), int(asked) if asked.isdecimal() and int(asked) else _MOST_THREADS
    )


def release_memory() -> None:
    """glibc keeps what threads have freed, and pictures of ever new sizes make that add up."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def full_precision() -> bool:
    """Whether MEMEHUB_PRECISION rules out reduced precision."""
    asked = os.environ.get("MEMEHUB_PRECISION") or "auto"
    if asked not in ("auto", "fp32"):
        raise UsageError(f"MEMEHUB_PRECISION is auto or fp32, not '{asked}'")
    return asked == "fp32"


def has_bf16(device: str) -> bool:
    """Whether the hardware computes in bfloat16. Where it is emulated, it is slower."""
    import torch

    if full_precision():
        return False
    if device.startswith("cuda"):
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()
