"""Give lines to other people's recognisers: Indic ones on request, and those that ours lack."""

from __future__ import annotations

import threading
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np

import memehub
from memehub_ocr_readers import easy, tesseract_program
from memehub_ocr_readers.detector import cut
from memehub_ocr_readers.orientation import turn
from memehub_ocr_readers.routing import ILLEGIBLE, Found, LineReading
from memehub_ocr_readers.scripts import CODES, GUJARATI

Engine = Callable[[np.ndarray], tuple[str, float]]

_starting = threading.Lock()
_BEYOND_DOUBT = 0.985
_NOT_MADE_OUT = "Tesseract could not make out a line. Check --lang, or supply the text"


def identity(name: str) -> object:
    if name == "easyocr" and not find_spec("easyocr"):
        raise memehub.MissingComponentError(
            f"easyocr is not installed. Run: {memehub.install_hint('easyocr')}"
        )
    if name == "tesseract":
        if not (installed := tesseract_program.installed()):
            remedy = tesseract_program.remedy(*tesseract_program.DATA.values())
            raise memehub.MissingComponentError(f"tesseract is missing: {remedy}")
        return installed
    return [name, version("easyocr")] if name == "easyocr" else name


def reread_indic(name: str, item: Found) -> Found:
    line = item.line
    if line.script and (engine := for_script(name, line.script, line.text)):
        text, confidence = engine(cut(item.pixels, item.box, 0.1))
        return replace(item, line=replace(line, text=text, confidence=confidence))
    return item


def for_script(name: str, script: str, seen: str = "") -> Engine | None:
    """None where ours is to read that script. `seen` is what ours made of the line."""
    with _starting:
        if name == "tesseract":
            return partial(_tesseract, tesseract_program.needing(script, seen))
        if name == "easyocr" and script != GUJARATI:
            return partial(_easy, easy.engine(CODES[script]))
    return None


def _tesseract(languages: str, line: np.ndarray) -> tuple[str, float]:
    return tesseract_program.read_lines([line], languages)[0]


def _easy(reader: Any, line: np.ndarray) -> tuple[str, float]:
    ((_, text, confidence),) = reader.recognize(line)
    return text, float(confidence)


def reread_doubted(found: Sequence[Found], languages: Sequence[str], dropped: bool) -> list[Found]:
    """With Tesseract, in languages that only it reads. `dropped`: PP-OCR skipped accents."""
    present = [name for name in languages if name in tesseract_program.installed()]
    doubted = [x for x in found if dropped or x.line.unread or not _is_sure(x.line)]
    if present and doubted:
        better = _read(doubted, present)
        found = [better.get(item, item) for item in found]
        # Our recognisers cannot tell which way up a script is that they do not know.
        turned = {
            item: replace(item, box=turn(item.box, 2), place=turn(item.place, 2))
            for item in found
            if item.line.unread == _NOT_MADE_OUT
        }
        again = _read(list(turned.values()), present) if turned else {}
        better = {item: again[x] for item, x in turned.items() if not again[x].line.unread}
        found = [better.get(item, item) for item in found]
    if missing := [name for name in languages if name not in present]:
        why = f"Tesseract is needed to read it. To install: {tesseract_program.remedy(*missing)}"
        return [x.marked_unread(why) if x.line.unread or dropped else x for x in found]
    return list(found)


def _read(found: Sequence[Found], languages: Sequence[str]) -> dict[Found, Found]:
    names = tesseract_program.with_english(languages, " ".join(x.line.text for x in found))
    readings = tesseract_program.read_lines([cut(x.pixels, x.box, 0.1) for x in found], names)
    return {
        item: replace(item, line=_choose(item.line, *reading))
        for item, reading in zip(found, readings, strict=True)
    }


def _is_sure(line: LineReading) -> bool:
    return line.confidence >= _BEYOND_DOUBT and (bool(line.script) or line.text.isascii())


def _choose(ours: LineReading, text: str, confidence: float) -> LineReading:
    """Ours is the better at English, Chinese and its Indic scripts."""
    text = unicodedata.normalize("NFC", text)
    foreign = sum(x.isalpha() and not x.isascii() for x in text)
    if foreign and confidence >= tesseract_program.SURE and (ours.unread or not ours.script):
        if ours.text or ours.unread or foreign >= 3:
            return LineReading(text, confidence)
    if not ours.unread:
        return ours
    if foreign and confidence >= tesseract_program.LEGIBLE:
        return LineReading(text, confidence, unread=ILLEGIBLE)
    return replace(ours, unread=_NOT_MADE_OUT)
