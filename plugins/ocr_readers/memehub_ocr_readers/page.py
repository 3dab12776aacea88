"""Find and read every line of a picture, whichever way up it is, and join them as its reading."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import memehub
from memehub_ocr_readers import spacing, watermarks
from memehub_ocr_readers.detector import find_lines, sides
from memehub_ocr_readers.languages import Languages
from memehub_ocr_readers.lines import Line, as_reading, quarter_turns
from memehub_ocr_readers.orientation import (
    CLEARLY_BETTER,
    LEGIBLE,
    SMALL_PRINT,
    is_sure,
    read_box,
    total_evidence,
)
from memehub_ocr_readers.reshaping import with_curves, with_spaced_rows
from memehub_ocr_readers.routing import Found
from memehub_ocr_readers.scripts import is_chinese

_BLOCK = 0.05  # of the picture
_SCATTERED = "its letters stand too far apart. Look at the picture, or supply the text"


def read_lines(pixels: np.ndarray, languages: Languages) -> tuple[np.ndarray, list[Found]]:
    """The picture, turned upright if need be, and its lines."""

    def search(turns: int) -> tuple[np.ndarray, list[Found]]:
        turned = np.ascontiguousarray(np.rot90(pixels, turns))
        return turned, _read_picture(turned, languages)

    first = _, found = search(0)
    start = 0
    if _may_be_sideways(pixels, found):
        sideways = search(1)
        if total_evidence(sideways[1]) >= total_evidence(found) + 2 * CLEARLY_BETTER:
            start, first = 1, sideways
    turns = _usual_turns(first[1])
    if turns == 0 or (start + turns) % 4 == 0:
        return first
    # Boxes fit upright text best, and a short line like "NO" can only follow the rest.
    upright = search((start + turns) % 4)
    return upright if total_evidence(upright[1]) >= 0.8 * total_evidence(first[1]) else first


def _read_picture(pixels: np.ndarray, languages: Languages) -> list[Found]:
    patches = find_lines(pixels)
    lines: dict[int, Found] = {}
    upright = False
    for index, patch in enumerate(patches):
        # Beside upright text, small print that is doubted is nearly always just blurred.
        blurred = upright and sides(patch.box)[1] < SMALL_PRINT * min(pixels.shape[:2])
        lines[index] = item = read_box(pixels, patch.box, languages, may_turn=not blurred)
        upright = upright or (item.box is patch.box and is_sure(item.line))
    return with_spaced_rows(pixels, with_curves(pixels, patches, lines, languages), languages)


def _may_be_sideways(pixels: np.ndarray, found: list[Found]) -> bool:
    """The detector can take lines that lie on their sides for one block, which nothing reads."""
    unreadable = [sides(x.place).prod() for x in found if len(x.line.text) < 3]
    readable = [sides(x.place).prod() for x in found if len(x.line.text) >= 3]
    return max(unreadable, default=0) > max(_BLOCK * pixels[:, :, 0].size, sum(readable))


def _usual_turns(found: list[Found]) -> int:
    """How far most of the text is turned. Columns of Chinese count as upright."""
    letters: Counter[int] = Counter()
    for item in found:
        if (line := item.line).confidence >= LEGIBLE:
            turns = quarter_turns(item.place)
            letters[0 if turns == 1 and is_chinese(line.text) else turns] += len(line.text)
    return max(letters, key=letters.__getitem__, default=0)


def assemble(pixels: np.ndarray, found: Sequence[Found]) -> memehub.Reading:
    watermark = watermarks.tiled_watermark(found, pixels.shape)
    rest = [item for item in found if item not in watermark]
    unread = next((item.line.unread for item in found if item.line.unread), None)
    if watermark:
        unread = watermarks.TILED
    elif not unread and spacing.is_spelt_out(rest, least=5):
        unread = _SCATTERED
    reading = as_reading((Line(x.place, x.line.text, x.line.confidence) for x in rest), unread)
    if watermark:  # once and last, since it may be the message
        return replace(reading, text=f"{reading.text}\n{watermark[0].line.text}".strip())
    return reading
