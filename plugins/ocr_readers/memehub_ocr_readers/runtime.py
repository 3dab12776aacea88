"""Small networks on the CPU, through memehub's ONNX Runtime sessions."""

from __future__ import annotations

import threading
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import memehub
from memehub import toolkit

_VERSION = 1  # raise it when quantise.py or the quick look changes what is read
_LARGE = 3 * 640**2

_opening = threading.Lock()


class Network:
    """Takes one BGR image. It opens on first use, and threads may share it."""

    def __init__(self, path: Path, quantisable: bool = False) -> None:
        self._path, self._quantisable = path, quantisable
        self._sessions: dict[bool, Any] = {}

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        session = self._open()
        batch = np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32) / 127.5 - 1
        options = _freeing_memory() if pixels.size > _LARGE else None
        return session.run(None, {session.get_inputs()[0].name: batch}, options)[0][0]

    def note(self, key: str) -> str:
        """A value from an ONNX file's metadata."""
        return self._open().get_modelmeta().custom_metadata_map[key]

    def _open(self) -> Any:
        quantised = self._quantisable and not toolkit.full_precision()
        with _opening:
            if quantised not in self._sessions:
                self._sessions[quantised] = self._session(quantised)
        return self._sessions[quantised]

    def _session(self, quantised: bool) -> Any:
        if not quantised:
            return toolkit.onnx_session(self._path)
        identity = memehub.fingerprint(_VERSION, version("rapidocr"))
        return toolkit.prepared_session(self._path.stem, identity, self._quantised)

    def _quantised(self) -> tuple[bytes, bytes]:
        from memehub_ocr_readers.quantise import quantised

        return quantised(self._path), b""


def reduced_precision() -> list[object]:
    """For a fingerprint. Empty at full precision, which keeps the ones that models have stored."""
    return [] if toolkit.full_precision() else [toolkit.network_precision(), _VERSION]


def bundled(name: str) -> Path:
    """A model in RapidOCR's wheel."""
    spec = find_spec("rapidocr")
    assert spec and spec.origin
    return Path(spec.origin).with_name("models") / name


def _freeing_memory() -> Any:
    """The runtime would otherwise keep what the largest picture needed."""
    import onnxruntime

    options = onnxruntime.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    return options
