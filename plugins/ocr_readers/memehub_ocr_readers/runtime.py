"""Small networks on the CPU, through memehub's ONNX Runtime sessions."""

from __future__ import annotations

import threading
import zlib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

import memehub
from memehub import toolkit

_VERSION = 2  # raise it when rewriter.py or the quick look changes what is read
_LARGE = 3 * 640**2

_opening = threading.Lock()


class Network:
    """Takes one BGR image. It opens on first use, and threads may share it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._sessions: dict[bool, Any] = {}

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        batch = pixels.transpose(2, 0, 1)[None].astype(np.float32, order="C")
        batch /= 127.5
        batch -= 1
        options = _freeing_memory() if pixels.size > _LARGE else None
        return self._open().run(None, {"input": batch}, options)[0][0]

    def note(self, key: str) -> str:
        """A value from an ONNX file's metadata."""
        return self._open().get_modelmeta().custom_metadata_map[key]

    def _open(self) -> Any:
        quantised = not toolkit.full_precision()

        def build() -> tuple[bytes, bytes]:
            from memehub_ocr_readers.rewriter import Rewriter

            return Rewriter(self._path, quantised).rewrite()

        with _opening:
            if quantised not in self._sessions:
                identity = memehub.fingerprint(_VERSION, zlib.crc32(self._path.read_bytes()))
                self._sessions[quantised] = toolkit.prepared_session(
                    self._path.stem, identity, build
                )
        return self._sessions[quantised]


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


def as_bgr(image: Image) -> np.ndarray:
    """Engines get arrays only: they would fetch a string that looks like a URL."""
    pixels = bytearray(image.tobytes("raw", "BGR"))  # five times as quick as NumPy's reversal
    return np.frombuffer(pixels, np.uint8).reshape(image.height, image.width, 3)
