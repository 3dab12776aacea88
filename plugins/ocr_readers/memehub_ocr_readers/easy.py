"""EasyOCR, the LT-EDI paper's reader."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from functools import cache, partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

import memehub
from memehub import toolkit
from memehub_ocr_readers.lines import Line, as_reading
from memehub_ocr_readers.longest import longest
from memehub_ocr_readers.tiles import as_bgr, in_tiles

if TYPE_CHECKING:
    from PIL.Image import Image

_VERSION = 1
_CODES = {"zh": "ch_sim", "brx": "hi"}
_PAPER = ("en", "hi", "ch_sim")


class EasyOcr(memehub.Reader):
    """One engine per script, each with English. Among several, the longest text wins."""

    name = "easyocr"

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if "gu" in self.settings.languages:
            raise memehub.UsageError("easyocr cannot read Gujarati. Choose another --reader.")
        asked = sorted({_CODES.get(code, code) for code in self.settings.languages})
        self._scripts = [code for code in asked if code != "en"] or asked or list(_PAPER)

    @classmethod
    def unavailable(cls) -> memehub.Unavailable | None:
        return memehub.needs_modules("easyocr", remedy=memehub.install_hint("easyocr"))

    def fingerprint(self) -> str:
        return memehub.fingerprint(_VERSION, version("easyocr"), self._scripts)

    def download(self) -> None:
        for script in self._scripts:
            engine(script)

    def read(self, images: Sequence[Image]) -> list[memehub.Reading]:
        readers = [partial(_lines, engine(script)) for script in self._scripts]
        return [
            longest(as_reading(in_tiles(as_bgr(image), read)) for read in readers)
            for image in images
        ]


@cache
def engine(script: str) -> Any:
    device = toolkit.best_device()
    try:
        import easyocr

        with warnings.catch_warnings(action="ignore"):  # PyTorch's, about quantisation
            languages = list(dict.fromkeys([script, "en"]))
            reader = easyocr.Reader(languages, gpu=device != "cpu" and device, verbose=False)
    except Exception as error:
        raise memehub.MissingComponentError(
            f"easyocr cannot start for '{script}': {error}\nIt downloads its weights on first use. "
            "Check the connection, or name only the languages you need with --lang."
        ) from error
    for network in (reader.detector, reader.recognizer):
        toolkit.zero_tiny_weights(network)
    return reader


def _lines(reader: Any, pixels: np.ndarray) -> list[Line]:
    with warnings.catch_warnings(action="ignore"):  # PyTorch's, about pinned memory
        found = reader.readtext(pixels)
    return [Line(np.array(box, dtype=np.float32), text, float(score)) for box, text, score in found]
