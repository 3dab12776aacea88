"""Where networks run, and in what precision."""

from __future__ import annotations

import ctypes
import math
import os
import platform
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from memehub.errors import MemehubError, UsageError

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T")

_MOST_THREADS = 16
_CGROUP = Path("/sys/fs/cgroup")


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
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    cores = min(cores, _cpu_quota() or cores)
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(asked) if asked.isdecimal() and int(asked) else _MOST_THREADS)


def _cpu_quota() -> int | None:
    """A container sees all of its host's cores, but is throttled if it uses more than this."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # v2, v1
        with suppress(OSError, ValueError):  # "max" is no quota
            quota, period = map(int, " ".join((_CGROUP / n).read_text() for n in names).split())
            if quota > 0:
                return math.ceil(quota / period)
    return None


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


def in_batches(run: Callable[[Sequence[T]], np.ndarray], items: Sequence[T]) -> np.ndarray:
    """`run(items)`, halving the batch for as long as the device runs out of memory."""
    import numpy as np

    try:
        return run(items)
    except (RuntimeError, MemoryError) as error:
        # Only CUDA has an exception class for it.
        words = ("out of memory", "can't allocate memory", "not enough memory")
        if isinstance(error, RuntimeError) and not any(w in str(error) for w in words):
            raise
        if len(items) == 1:
            raise MemehubError(
                "there is not enough memory for even one meme. Close other programs, "
                "or, on a GPU, set MEMEHUB_DEVICE=cpu."
            ) from error
    # Outside the handler, whose traceback keeps the failed batch's tensors alive.
    half = len(items) // 2
    return np.concatenate([in_batches(run, items[:half]), in_batches(run, items[half:])])
