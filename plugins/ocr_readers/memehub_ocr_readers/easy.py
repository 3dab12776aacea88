"""The LT-EDI paper's reader, EasyOCR, and its rule that the longest text wins."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pydantic
from PIL.Image import Image

import memehub
from memehub import toolkit
from memehub_ocr_readers.lines import Line, as_reading
from memehub_ocr_readers.runtime import as_bgr

_VERSION = 1
_CODES = {"zh": "ch_sim", "brx": "hi"}
_PAPER = ("en", "hi", "ch_sim")
_LEAST_TILE = 1280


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
            _longest(as_reading(_in_tiles(as_bgr(image), read)) for read in readers)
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


def _in_tiles(pixels: np.ndarray, read: Callable[[np.ndarray], list[Line]]) -> list[Line]:
    """A long screenshot is read in overlapping pieces, since shrinking would erase its text."""
    height, width = pixels.shape[:2]
    if min(height, width) < 8:  # too thin to hold a letter
        return []
    tile = max(2 * width, _LEAST_TILE)
    if height <= 1.25 * tile:
        return read(pixels)
    overlap = tile // 4
    lines = []
    for top in range(0, height - overlap, tile - overlap):
        # Each line belongs to the tile in which it is furthest from a cut.
        first = overlap / 2 if top else -np.inf
        last = tile - overlap / 2 if top + tile < height else np.inf
        lines += [
            replace(line, corners=line.corners + (0, top))
            for line in read(pixels[top : top + tile])
            if first <= line.corners[:, 1].mean() < last
        ]
    return lines


def _longest(readings: Iterable[memehub.Reading]) -> memehub.Reading:
    return max(readings, key=lambda reading: len(reading.text))


class Longest(memehub.Reader):
    """Run several readers and keep the longest text."""

    name = "longest"

    class Settings(memehub.ReaderSettings):
        readers: tuple[str, ...] = pydantic.Field(("rapidocr", "easyocr"), min_length=1)

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if self.name in self.settings.readers:
            raise memehub.UsageError("longest.readers cannot include longest itself")
        self._readers = [
            toolkit.create_reader(name, languages=self.settings.languages)
            for name in self.settings.readers
        ]

    def download(self) -> None:
        for reader in self._readers:
            reader.download()

    def read(self, images: Sequence[Image]) -> list[memehub.Reading]:
        return list(
            map(_longest, zip(*(reader.read(images) for reader in self._readers), strict=True))
        )

    def fingerprint(self) -> str:
        return memehub.fingerprint(
            [(reader.name, reader.fingerprint()) for reader in self._readers]
        )
