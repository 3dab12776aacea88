"""Tesseract, given one cleaned line at a time."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PIL.Image import Image

import memehub
from memehub_ocr_readers import tesseract_program
from memehub_ocr_readers.languages import Languages
from memehub_ocr_readers.rapid import RapidOcr
from memehub_ocr_readers.runtime import as_bgr
from memehub_ocr_readers.tesseract_program import DATA, LEGIBLE, installed, needing, remedy

if TYPE_CHECKING:
    from memehub_ocr_readers.routing import Found

_VERSION = 2
_NOT_MADE_OUT = "tesseract could not make out a line. Try the default reader"


class Tesseract(memehub.Reader):
    name = "tesseract"
    threadsafe = True

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if "zh" in self.settings.languages:
            raise memehub.UsageError("tesseract is not set up for zh. Use the default reader.")
        self._languages = languages = Languages.named(self.settings.languages)
        wanted = [DATA[script] for script in languages.scripts if languages.told]
        wanted += [*languages.european, *languages.others]
        if missing := [name for name in wanted if name not in installed()]:
            raise memehub.MissingComponentError(
                f"tesseract has no data for {', '.join(missing)}. To fix it: {remedy(*missing)}"
            )

    @classmethod
    def unavailable(cls) -> memehub.Unavailable | None:
        if not shutil.which("tesseract"):
            return memehub.Unavailable("needs the program tesseract", remedy(*DATA.values()))
        return None

    def fingerprint(self) -> str:
        # The default reader's networks find the lines and name their scripts.
        finder = RapidOcr(languages=self.settings.languages).fingerprint()
        return memehub.fingerprint(_VERSION, installed(), finder)

    def read(self, images: Sequence[Image]) -> list[memehub.Reading]:
        return list(map(self._read, images))

    def _read(self, image: Image) -> memehub.Reading:
        from memehub_ocr_readers import engines, page

        # Tesseract would turn any script into nonsense in its own, so it is told which.
        pixels, found = page.read_lines(as_bgr(image), replace(self._languages, told=False))
        foreign = [item for item in found if item.line.unread and self._languages.others]
        lines = [self._reread(item) for item in found if item not in foreign]
        lines += engines.reread_doubted(foreign, self._languages.others, dropped=False)
        return page.assemble(pixels, lines)

    def _reread(self, item: Found) -> Found:
        from memehub_ocr_readers.detector import cut
        from memehub_ocr_readers.routing import LineReading

        seen = item.line
        if seen.unread or not seen.text:
            line = LineReading(unread=seen.unread)
        elif seen.script and DATA[seen.script] not in installed():
            fix = remedy(DATA[seen.script])
            line = LineReading(unread=f"it is in {seen.script}. To read it: {fix}")
        elif any("\u3000" <= letter <= "\u9fff" for letter in seen.text):
            line = LineReading(unread="it is in Chinese. Use the default reader")
        else:
            latin = "+".join([*self._languages.european, *self._languages.others, "eng"])
            names = needing(seen.script, seen.text) if seen.script else latin
            ((text, confidence),) = tesseract_program.read_lines(
                [cut(item.pixels, item.box, 0.1)], names
            )
            legible = confidence >= LEGIBLE
            line = LineReading(text, confidence) if legible else LineReading(unread=_NOT_MADE_OUT)
        return replace(item, line=line)
