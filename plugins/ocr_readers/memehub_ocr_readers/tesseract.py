"""Tesseract, given one cleaned line at a time."""

from __future__ import annotations

import io
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import memehub
from memehub_ocr_readers.lines import Line, as_reading
from memehub_ocr_readers.rapid import RapidOcr
from memehub_ocr_readers.scripts import BENGALI, DEVANAGARI, GUJARATI, indic_scripts
from memehub_ocr_readers.tiles import as_bgr

if TYPE_CHECKING:
    import numpy as np
    from PIL.Image import Image

_VERSION = 1
_DATA = {DEVANAGARI: "hin", BENGALI: "ben", GUJARATI: "guj"}
_LEGIBLE, _SURE = 0.4, 0.6


class Tesseract(memehub.Reader):
    name = "tesseract"
    threadsafe = True

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if "zh" in self.settings.languages:
            raise memehub.UsageError("tesseract is not set up for zh. Use the default reader.")
        self._scripts = indic_scripts(self.name, self.settings.languages)
        for script in self._scripts if self.settings.languages else ():
            needing(script)

    @classmethod
    def unavailable(cls) -> memehub.Unavailable | None:
        if not shutil.which("tesseract"):
            return memehub.Unavailable("needs the program tesseract", _remedy(*_DATA.values()))
        if not set(_DATA.values()) & set(installed()):
            return memehub.Unavailable("has no Indic language data", _remedy(*_DATA.values()))
        return None

    def fingerprint(self) -> str:
        # The default reader's networks find the lines and name their scripts.
        finder = RapidOcr(languages=self.settings.languages).fingerprint()
        return memehub.fingerprint(_VERSION, installed(), self._scripts, finder)

    def read(self, images: Sequence[Image]) -> list[memehub.Reading]:
        return list(map(self._read, images))

    def _read(self, image: Image) -> memehub.Reading:
        from memehub_ocr_readers.detector import cut
        from memehub_ocr_readers.orientation import read_lines

        # Tesseract would turn any script into nonsense in its own, so it is told which.
        pixels, readings = read_lines(as_bgr(image), self._scripts, told=False)
        lines, unread = [], None
        for box, seen in readings:
            if seen.unread or not seen.text:
                unread = unread or seen.unread
            elif seen.script and _DATA[seen.script] not in installed():
                unread = f"it is in {seen.script}. To read it: {_remedy(_DATA[seen.script])}"
            elif any("\u3000" <= letter <= "\u9fff" for letter in seen.text):
                unread = "it is in Chinese. Use the default reader"
            else:
                languages = needing(seen.script, seen.text) if seen.script else "eng"
                text, confidence = read_line(cut(pixels, box, 0.1), languages)
                if confidence >= _LEGIBLE:
                    lines.append(Line(box, text, confidence))
                else:
                    unread = unread or "tesseract could not make out a line. Try the default reader"
        return as_reading(lines, unread)


def installed() -> list[str]:
    """Its version, then its languages."""
    if not shutil.which("tesseract"):
        raise memehub.MissingComponentError(f"tesseract is missing: {_remedy(*_DATA.values())}")
    return _installed(os.environ.get("TESSDATA_PREFIX"))


def needing(script: str, seen: str = "") -> str:
    """Tesseract's languages for a line. English only if we saw some, or it would invent it."""
    if _DATA[script] not in installed():
        raise memehub.MissingComponentError(
            f"tesseract has no data for {script}. To fix it: {_remedy(_DATA[script])}"
        )
    if "eng" in installed() and re.search("[A-Za-z]{2}", seen):
        return f"{_DATA[script]}+eng"
    return _DATA[script]


def read_line(line: np.ndarray, languages: str) -> tuple[str, float]:
    from PIL import Image

    from memehub_ocr_readers.lettering import isolations

    # As pages of one file, since starting the program costs more than reading a line.
    pages = [Image.fromarray(page) for page in isolations(line)]
    pages[0].save(stream := io.BytesIO(), "TIFF", save_all=True, append_images=pages[1:])
    found = _best_page(stream.getvalue(), languages, "7")
    if found[1] >= _SURE:
        return found
    # Its search for the line sometimes fails on a clean one. Mode 13 skips that search.
    return max(found, _best_page(stream.getvalue(), languages, "13"), key=lambda own: own[1])


def _best_page(pages: bytes, languages: str, mode: str) -> tuple[str, float]:
    options = ["-l", languages, "--psm", mode, "-c", "tessedit_create_tsv=1"]
    words: dict[str, list[tuple[str, float]]] = {}
    for row in _run("stdin", "stdout", *options, data=pages).splitlines()[1:]:
        _, page, *_, confidence, text = row.split("\t")
        if text.strip():
            words.setdefault(page, []).append((text, max(float(confidence), 0) / 100))
    best = max(words.values(), key=lambda own: sum(len(t) * c**2 for t, c in own), default=[])
    return " ".join(t for t, _ in best), sum(c for _, c in best) / max(len(best), 1)


@cache
def _installed(_data_folder: str | None) -> list[str]:
    return [_run("--version").partition("\n")[0], *_run("--list-langs").splitlines()[1:]]


def _run(*arguments: str, data: bytes = b"") -> str:
    return subprocess.run(
        ["tesseract", *arguments],
        input=data,
        capture_output=True,
        check=True,
        timeout=120,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    ).stdout.decode()


def _remedy(*languages: str) -> str:
    packages = " ".join(f"tesseract-ocr-{language}" for language in languages)
    return f"apt install {packages} (on macOS: brew install tesseract-lang)"
