"""Small networks on the CPU through OpenVINO, which has bfloat16 where the hardware does."""

from __future__ import annotations

import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import memehub

_opening = threading.RLock()


class Network:
    """Takes one BGR image. It opens on first use, and threads may share it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._compiled: Any = None
        self._local = threading.local()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        if not hasattr(self._local, "request"):
            self._local.request = self._open().create_infer_request()
        batch = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32) / 127.5 - 1
        return self._local.request.infer([batch])[0][0]

    def note(self, key: str) -> str:
        """A value from an ONNX file's metadata."""
        self._open()
        return self._notes[key]

    def _open(self) -> Any:
        with _opening:
            if self._compiled is None:
                core = _core()
                model = core.read_model(self._path)
                notes = model.get_rt_info()["framework"] if model.has_rt_info("framework") else {}
                self._notes = {key: value.astype(str) for key, value in notes.items()}
                # A core for each image beats all cores on one: these networks are small.
                threads = memehub.threads()
                options = {"NUM_STREAMS": threads, "INFERENCE_NUM_THREADS": threads}
                options["ENABLE_CPU_PINNING"] = False
                self._compiled = core.compile_model(
                    model, "CPU", {**options, "INFERENCE_PRECISION_HINT": precision()}
                )
        return self._compiled


def precision() -> str:
    with _opening:
        fast = "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return "bf16" if fast and not memehub.full_precision() else "f32"


def reduced_precision() -> list[str]:
    """For a fingerprint. Empty at full precision, which keeps the ones that models have stored."""
    return [] if precision() == "f32" else [precision()]


def bundled(name: str) -> Path:
    """A model in RapidOCR's wheel."""
    spec = find_spec("rapidocr")
    assert spec and spec.origin
    return Path(spec.origin).with_name("models") / name


@cache
def _core() -> Any:
    # OpenVINO's converter reports usage as it is imported. The runtime does without it.
    with memehub.without_module("openvino.tools.ovc"):
        import openvino
        import openvino.opset13
    core = openvino.Core()
    # The bindings set up statics on first use with the GIL released, so two threads that arrive
    # together deadlock. One inference here, under the lock, sets them up.
    value = openvino.opset13.parameter([1], np.float32)
    model = openvino.Model([openvino.opset13.relu(value)], [value])
    core.compile_model(model, "CPU").create_infer_request().infer([np.zeros(1, np.float32)])
    return core
