"""Other people's recognisers for Indic lines, which can stand in for ours."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np

import memehub
from memehub_ocr_readers import easy, recognisers, tesseract
from memehub_ocr_readers.scripts import CODES, DEVANAGARI, GUJARATI

Engine = Callable[[np.ndarray], tuple[str, float]]

# As listed in RapidOCR's default_models.yaml.
DEVANAGARI_URL = (
    "https://www.modelscope.cn/models/RapidAI/RapidOCR/resolve/v3.10.0/onnx/PP-OCRv5/rec/"
    "devanagari_PP-OCRv5_rec_mobile.onnx"
)
DEVANAGARI_SHA256 = "d6f0a906580e3fa6b324a318718f1f31f268b6ea8ef985f91c2012a37f52c91e"

_starting = threading.Lock()


def identity(name: str) -> object:
    if name == "easyocr" and not find_spec("easyocr"):
        raise memehub.MissingComponentError(
            f"easyocr is not installed. Run: {memehub.install_hint('easyocr')}"
        )
    if name == "tesseract":
        return tesseract.installed()
    return [name, version("easyocr")] if name == "easyocr" else name


def for_script(name: str, script: str, seen: str = "") -> Engine | None:
    """None where ours is to read that script. `seen` is what ours made of the line."""
    with _starting:
        if name == "tesseract":
            return partial(tesseract.read_line, languages=tesseract.needing(script, seen))
        if name == "easyocr" and script != GUJARATI:
            return partial(_easy, easy.engine(CODES[script]))
        if name == "ppocr" and script == DEVANAGARI:
            return partial(_pp_ocr, _devanagari())
    return None


@cache
def _devanagari() -> recognisers.Recogniser:
    return recognisers.pp_ocr(memehub.downloaded_file(DEVANAGARI_URL, DEVANAGARI_SHA256))


def _pp_ocr(recogniser: recognisers.Recogniser, line: np.ndarray) -> tuple[str, float]:
    guess = recogniser.read(line)
    return guess.text, guess.confidence


def _easy(reader: Any, line: np.ndarray) -> tuple[str, float]:
    ((_, text, confidence),) = reader.recognize(line)
    return text, float(confidence)
