"""Find which way each line runs. A box starts at the top left of its text, so it can be turned."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

import numpy as np

import memehub
from memehub_ocr_readers import indic, recognisers
from memehub_ocr_readers.detector import cut, find_lines, sides
from memehub_ocr_readers.lines import quarter_turns
from memehub_ocr_readers.recognisers import Guess
from memehub_ocr_readers.routing import LineReading, read_line
from memehub_ocr_readers.scripts import HAN, OTHER, is_chinese

_TALL, _WIDE = 1.5, 1.2
_SMALL_PRINT = 0.04  # of the shorter side
_BLOCK = 0.05  # of the picture
_SURE = 0.9  # text that is upside down is seldom read as surely as this
_LEGIBLE = 0.6
_CLEARLY_BETTER = 0.6  # in evidence: about two sure letters

Found = tuple[np.ndarray, LineReading]


def read_lines(
    pixels: np.ndarray, scripts: Collection[str], told: bool
) -> tuple[np.ndarray, list[Found]]:
    """The picture, turned upright if need be, and each line's box in it with its reading."""

    def search(turns: int) -> tuple[np.ndarray, list[Found]]:
        turned = np.ascontiguousarray(np.rot90(pixels, turns))
        return turned, _read_boxes(turned, scripts, told)

    first = _, found = search(0)
    start = 0
    if _may_be_sideways(pixels, found):
        sideways = search(1)
        if _total_evidence(sideways[1]) >= _total_evidence(found) + 2 * _CLEARLY_BETTER:
            start, first = 1, sideways
    turns = _usual_turns(first[1])
    if turns == 0 or (start + turns) % 4 == 0:
        return first
    # Boxes fit upright text best, and a short line like "NO" can only follow the rest.
    upright = search((start + turns) % 4)
    return upright if _total_evidence(upright[1]) >= 0.8 * _total_evidence(first[1]) else first


def _read_boxes(pixels: np.ndarray, scripts: Collection[str], told: bool) -> list[Found]:
    """Each box, turned the way that its text runs, with its reading."""
    found, upright = [], False
    for box in find_lines(pixels):
        width, height = sides(box)
        if height >= _TALL * width:
            found.append(_read_tall(pixels, box, scripts, told))
            continue
        line = read_line(pixels, box, scripts, told)
        sure = not line.unread and line.confidence >= _SURE and len(line.text) >= 3
        upright = upright or sure
        # Beside upright text, small print that is doubted is nearly always just blurred.
        blurred = upright and height < _SMALL_PRINT * min(pixels.shape[:2])
        if not sure and not blurred and width >= _WIDE * height:
            turned, guess = _best_turn(pixels, box, (2,))
            least = max(_evidence(line), 0) + _CLEARLY_BETTER
            if guess.evidence >= least:
                other = read_line(pixels, turned, scripts, told)
                if _evidence(other) >= least or (other.unread and not line.text):
                    box, line = turned, other
        found.append((box, line))
    return found


def _read_tall(pixels: np.ndarray, box: np.ndarray, scripts: Collection[str], told: bool) -> Found:
    turned, guess = _best_turn(pixels, box, (1, 3, 0))
    if guess.confidence < _LEGIBLE:
        turned = _turned(box, 1)
    elif is_chinese(guess.text) and len(guess.scores) > 1:
        # Lying on their sides, Chinese characters look foreign to the Indic recogniser.
        guess = recognisers.PP_OCR.read(cut(pixels, turned))
        return turned, LineReading(guess.text, guess.confidence)
    return turned, read_line(pixels, turned, scripts, told)


def _may_be_sideways(pixels: np.ndarray, found: list[Found]) -> bool:
    """The detector can take lines that lie on their sides for one block, which nothing reads."""
    unreadable = [sides(box).prod() for box, line in found if len(line.text) < 3]
    readable = [sides(box).prod() for box, line in found if len(line.text) >= 3]
    return max(unreadable, default=0) > max(_BLOCK * pixels[:, :, 0].size, sum(readable))


def _turned(box: np.ndarray, turns: int) -> np.ndarray:
    """The same box, for text that is turned clockwise by that many right angles."""
    return np.roll(box, -turns, axis=0)


def _best_turn(
    pixels: np.ndarray, box: np.ndarray, turns: tuple[int, ...]
) -> tuple[np.ndarray, Guess]:
    """By a quick look with each recogniser, until one is sure."""
    usual = recognisers.PP_OCR if memehub.full_precision() else recognisers.QUICK
    tried = []
    for turned in (_turned(box, turn) for turn in turns):
        guess = usual.read(cut(pixels, turned))
        if guess.confidence >= _SURE and len(guess.scores) > 3 and guess.widest_gap < 0.3:
            return turned, guess
        letters = indic.glance(pixels, turned)[0].letters
        # It reads Latin letters even when upside down, and takes much else for a foreign script.
        known = [x for x in letters if x.text not in (HAN, OTHER) and not x.text.isascii()]
        tried += [(turned, guess), (turned, Guess(known))]
    return max(tried, key=lambda own: own[1].evidence)


def _evidence(line: LineReading) -> float:
    """As `Guess.evidence`."""
    return len(line.text.replace(" ", "")) * (line.confidence - 0.7)


def _total_evidence(found: list[Found]) -> float:
    return sum(max(_evidence(line), 0) for _, line in found)


def _usual_turns(found: list[Found]) -> int:
    """How far most of the text is turned. Columns of Chinese count as upright."""
    letters: Counter[int] = Counter()
    for box, line in found:
        if line.confidence >= _LEGIBLE:
            turns = quarter_turns(box)
            letters[0 if turns == 1 and is_chinese(line.text) else turns] += len(line.text)
    return max(letters, key=letters.__getitem__, default=0)
