"""The default reader: RapidOCR's networks, and a second opinion on the lines that they doubt."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import astuple, replace
from importlib.metadata import version
from typing import Any, Literal

from PIL.Image import Image

import memehub
from memehub_ocr_readers import tesseract_program
from memehub_ocr_readers.languages import Languages
from memehub_ocr_readers.runtime import as_bgr, reduced_precision

_VERSION = 4  # raise it when the code or our weights change what is read
_CHINESE = re.compile("[\u4e00-\u9fff]")
# Chinese trails off with a row of round full stops, which get read as zeros.
_STOPS = re.compile(r"(?<![0-9A-Za-z,.])(?<![0-9] )0{3,}$", re.MULTILINE)


class RapidOcr(memehub.Reader):
    name = "rapidocr"
    threadsafe = True

    class Settings(memehub.ReaderSettings):
        indic: Literal["builtin", "tesseract", "easyocr"] = "builtin"

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._languages = Languages.named(self.settings.languages)

    @classmethod
    def unavailable(cls) -> memehub.Unavailable | None:
        return memehub.needs_modules(
            "rapidocr", "onnxruntime", "onnx", "cv2", remedy=memehub.install_hint("cpu")
        )

    def fingerprint(self) -> str:
        from memehub_ocr_readers import engines

        engine = engines.identity(self.settings.indic)
        helper = tesseract_program.installed() if self._languages.others else None
        parts = version("rapidocr"), astuple(self._languages), engine, helper
        return memehub.fingerprint(_VERSION, *parts, *reduced_precision())

    def download(self) -> None:
        from memehub_ocr_readers import engines

        for script in self._languages.scripts:
            engines.for_script(self.settings.indic, script)

    def read(self, images: Sequence[Image]) -> list[memehub.Reading]:
        return list(map(self._read, images))

    def _read(self, image: Image) -> memehub.Reading:
        from memehub_ocr_readers import accents, engines, page

        languages = self._languages
        pixels, found = page.read_lines(as_bgr(image), languages)
        found = [engines.reread_indic(self.settings.indic, item) for item in found]
        # The European languages' accents can be mistaken for signs of dropped ones.
        dropped = bool(languages.others or not languages.european) and accents.any_dropped(found)
        if languages.others:
            found = engines.reread_doubted(found, languages.others, dropped)
        reading = page.assemble(pixels, found)
        if dropped and not languages.others:
            reading = replace(reading, unread=reading.unread or accents.DROPPED)
        if _CHINESE.search(reading.text):
            return replace(reading, text=_STOPS.sub("…", reading.text))
        return reading
