"""Import bitsandbytes and Unsloth so that they fetch nothing and leave the working folder alone."""

from __future__ import annotations

import logging
import os
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from memehub import toolkit


def forbid_hub_kernels() -> None:
    """transformers and bitsandbytes would each download compiled code from the hub and run it."""
    os.environ["USE_HUB_KERNELS"] = "NO"  # Unsloth loads models with transformers' defaults
    # With AVX-512 BF16, bitsandbytes asks for a kernel at import, and complains if it fails.
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    kernels = sys.modules.get("kernels")  # transformers may have imported it already
    sys.modules["kernels"] = None  # type: ignore[assignment]  # so that importing it fails
    try:
        import_module("bitsandbytes")
    finally:
        del sys.modules["kernels"]
        if kernels:
            sys.modules["kernels"] = kernels
    # From macOS 26 it asks at first use, and has no public switch.
    mps: Any = sys.modules.get("bitsandbytes.backends.mps.ops")
    if mps:
        mps._kernel_load_failed = True


@cache
def import_unsloth() -> Any:
    """Its `FastVisionModel`, or None if it is not installed or cannot be used.

    After transformers it still works, and warns that it may be slower.
    """
    if "unsloth" not in sys.modules and not find_spec("unsloth"):
        return None
    forbid_hub_kernels()
    os.environ["UNSLOTH_DISABLE_STATISTICS"] = "1"  # it reports usage by default
    os.environ["UNSLOTH_RETURN_LOGITS"] = "1"
    # It writes Python files there and imports them. The default is in the working folder.
    os.environ.setdefault("UNSLOTH_COMPILE_LOCATION", str(toolkit.cache_folder() / "unsloth"))
    try:
        from unsloth import FastVisionModel
    except Exception as error:  # its checks of the GPU and of other libraries raise many kinds
        toolkit.notice(f"Unsloth cannot run here, so plain PEFT is used: {error}")
        return None
    return FastVisionModel
