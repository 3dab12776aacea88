"""RapidOCR, with the PP-OCRv6 weights that come in its wheel."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

import memehub
from memehub_ocr_readers.lines import Line, as_reading
from memehub_ocr_readers.tiles import as_bgr, in_tiles

if TYPE_CHECKING:
    from PIL.Image import Image

_VERSION = 1


class RapidOcr(memehub.Reader):
    name = "rapidocr"

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if other := set(self.settings.languages) - {"en", "zh"}:
            raise memehub.UsageError(
                f"rapidocr reads en and zh, not {', '.join(sorted(other))}. Try --reader easyocr."
            )

    @classmethod
    def unavailable(cls) -> memehub.Unavailable | None:
        return memehub.needs_modules("rapidocr", "onnxruntime", remedy=memehub.install_hint("cpu"))

    def fingerprint(self) -> str:
        return memehub.fingerprint(_VERSION, version("rapidocr"))

    def read(self, images: Sequence[Image]) -> list[memehub.Reading]:
        return [as_reading(in_tiles(as_bgr(image), self._lines)) for image in images]

    def _lines(self, pixels: np.ndarray) -> list[Line]:
        found = self._engine(pixels)
        if getattr(found, "txts", None) is None:
            return []
        return list(map(Line, found.boxes, found.txts, found.scores))

    @cached_property
    def _engine(self) -> Any:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it reports usage by default
        from rapidocr import RapidOCR

        return RapidOCR(params={"Global.log_level": "error"})
