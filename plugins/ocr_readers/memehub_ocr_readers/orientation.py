"""Find which way each line runs. A box starts at the top left of its text, so it can be turned."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from memehub import toolkit
from memehub_ocr_readers import recognisers
from memehub_ocr_readers.detector import cut, sides
from memehub_ocr_readers.languages import Languages
from memehub_ocr_readers.recognisers import Guess
from memehub_ocr_readers.routing import Found, LineReading, read_line
from memehub_ocr_readers.scripts import HAN, OTHER, is_chinese

SMALL_PRINT = 0.04  # of the shorter side
LEGIBLE, BEYOND_DOUBT = 0.6, 0.96
CLEARLY_BETTER = 0.6  # in evidence: about two sure letters
_TALL, _WIDE = 1.5, 1.2
_SURE = 0.9


def read_box(
    pixels: np.ndarray, box: np.ndarray, languages: Languages, may_turn: bool = True
) -> Found:
    """With the box turned the way that its text runs."""
    width, height = sides(box)
    if height >= _TALL * width:
        box, line = _read_tall(pixels, box, languages)
        return Found(pixels, box, line, box)
    line = read_line(pixels, box, languages)
    doubted = not is_sure(line) or line.confidence < BEYOND_DOUBT
    if may_turn and doubted and width >= _WIDE * height:
        turned, guess = _best_turn(pixels, box, (2,))
        least = max(evidence(line), 0) + CLEARLY_BETTER
        if guess.evidence >= least:
            other = read_line(pixels, turned, languages)
            if evidence(other) >= least or (other.unread and not (line.text or line.unread)):
                box, line = turned, other
    return Found(pixels, box, line, box)


def is_sure(line: LineReading) -> bool:
    return not line.unread and line.confidence >= _SURE and len(line.text) >= 3


def evidence(line: LineReading) -> float:
    """As `Guess.evidence`."""
    return len(line.text.replace(" ", "")) * (line.confidence - 0.7)


def total_evidence(found: Sequence[Found]) -> float:
    return sum(max(evidence(item.line), 0) for item in found)


def turn(box: np.ndarray, turns: int) -> np.ndarray:
    """The same box, for text that is turned clockwise by that many right angles."""
    return np.roll(box, -turns, axis=0)


def _read_tall(
    pixels: np.ndarray, box: np.ndarray, languages: Languages
) -> tuple[np.ndarray, LineReading]:
    turned, guess = _best_turn(pixels, box, (1, 3, 0))
    if guess.confidence < LEGIBLE:
        turned = turn(box, 1)
    elif is_chinese(guess.text) and len(guess.scores) > 1:
        # Lying on their sides, Chinese characters look foreign to the Indic recogniser.
        guess = recognisers.PP_OCR.read(cut(pixels, turned))
        return turned, LineReading(guess.text, guess.confidence)
    return turned, read_line(pixels, turned, languages)


def _best_turn(
    pixels: np.ndarray, box: np.ndarray, turns: tuple[int, ...]
) -> tuple[np.ndarray, Guess]:
    """By a quick look with each recogniser, until one is sure."""
    usual = recognisers.PP_OCR if toolkit.full_precision() else recognisers.QUICK
    tried = []
    for turned in (turn(box, quarters) for quarters in turns):
        guess = usual.read(cut(pixels, turned))
        if guess.confidence >= _SURE and len(guess.scores) > 3 and guess.widest_gap < 0.3:
            return turned, guess
        letters = recognisers.glance_at_indic(pixels, turned)[0].letters
        # It reads Latin letters even when upside down, and takes much else for a foreign script.
        known = [x for x in letters if x.text not in (HAN, OTHER) and not x.text.isascii()]
        tried += [(turned, guess), (turned, Guess(known))]
    return max(tried, key=lambda pair: pair[1].evidence)
