"""The default reader: RapidOCR's networks, and a second opinion on the lines that they doubt."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Literal

import memehub
from memehub_ocr_readers.lines import Line, as_reading
from memehub_ocr_readers.scripts import indic_scripts
from memehub_ocr_readers.tiles import as_bgr

if TYPE_CHECKING:
    from PIL.Image import Image

_VERSION = 3  # raise it when the code or our weights change what is read
_CHINESE = re.compile("[\u4e00-\u9fff]")
# Chinese trails off with a row of round full stops, which get read as zeros.
_STOPS = re.compile(r"(?<![0-9A-Za-z,.])(?<![0-9] )0{3,}$", re.MULTILINE)


class RapidOcr(memehub.Reader):
    name = "rapidocr"
    threadsafe = True

    class Settings(memehub.ReaderSettings):
        indic: Literal["builtin", "tesseract", "ppocr", "easyocr"] = "builtin"

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._scripts = indic_scripts(self.name, self.settings.languages)

    @classmethod
    def unavailable(cls) -> memehub.Unavailable | None:
        return memehub.needs_modules(
            "rapidocr", "onnxruntime", "onnx", "cv2", remedy=memehub.install_hint("cpu")
        )

    def fingerprint(self) -> str:
        from memehub_ocr_readers import engines, runtime

        engine = engines.identity(self.settings.indic)
        told = bool(self.settings.languages)
        return memehub.fingerprint(
            _VERSION, version("rapidocr"), self._scripts, told, engine, *runtime.reduced_precision()
        )

    def download(self) -> None:
        from memehub_ocr_readers import engines

        for script in self._scripts:
            engines.for_script(self.settings.indic, script)

    def read(self, images: Sequence[Image]) -> list[memehub.Reading]:
        return list(map(self._read, images))

    def _read(self, image: Image) -> memehub.Reading:
        from memehub_ocr_readers import accents, engines
        from memehub_ocr_readers.detector import cut
        from memehub_ocr_readers.orientation import read_lines

        pixels, readings = read_lines(as_bgr(image), self._scripts, bool(self.settings.languages))
        lines, unread = [], None
        for box, line in readings:
            found = line.text, line.confidence
            if line.script and (
                other := engines.for_script(self.settings.indic, line.script, line.text)
            ):
                found = other(cut(pixels, box, 0.1))
            lines.append(Line(box, *found))
            unread = unread or line.unread
        if not unread and accents.any_dropped(pixels, readings):
            unread = accents.DROPPED
        reading = as_reading(lines, unread)
        if _CHINESE.search(reading.text):
            return replace(reading, text=_STOPS.sub("…", reading.text))
        return reading
