"""Read curved and widely spaced lettering again once it is put right, and keep what is better."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from memehub_ocr_readers import spacing
from memehub_ocr_readers.curves import BENT, Curve, bend, find_curves
from memehub_ocr_readers.detector import Patch, level_box, sides
from memehub_ocr_readers.languages import Languages
from memehub_ocr_readers.orientation import (
    BEYOND_DOUBT,
    SMALL_PRINT,
    evidence,
    is_sure,
    read_box,
    total_evidence,
    turn,
)
from memehub_ocr_readers.routing import Found, read_line

_MOST_CURVES, _MOST_EXTENSIONS = 24, 8
_RING = "it runs in a ring, whose start is unknown. Look at the picture, or supply the text"
_CURVED = "some of it is curved or tangled. Look at the picture, or supply the text"
_STREWN = "its letters are strewn along a curve. Look at the picture, or supply the text"


def with_curves(
    pixels: np.ndarray, patches: list[Patch], lines: dict[int, Found], languages: Languages
) -> list[Found]:
    """`lines` are the straight readings, by patch. A curve takes the place of those on it."""
    least_height = SMALL_PRINT * min(pixels.shape[:2])
    doubted = [
        index
        for index, item in lines.items()
        if 0 < item.line.confidence < BEYOND_DOUBT
        and not (item.line.script or item.line.unread)
        and sides(item.box).min() >= 2 * least_height
    ]
    for curve in find_curves(patches, doubted)[:_MOST_CURVES]:
        first = curve.members[0]
        if not all(n in lines and lines[n].pixels is pixels for n in curve.members):
            continue
        curve, item = _read_curve(pixels, curve, languages)
        on_it = [n for n in lines if n in curve.members or curve.covers(patches[n])]
        parts = [lines[n] for n in on_it]
        length = curve.length / curve.height
        if _improves(item, parts):
            if curve.is_ring:
                item = item.marked_unread(_RING)
            elif any(part.line.unread == _STREWN for part in parts):  # it is only a piece of that
                item = item.marked_unread(_STREWN)
            lines = {n: line for n, line in lines.items() if n not in on_it} | {first: item}
        elif curve.height >= least_height and length >= 4:
            unread = None
            if len(curve.members) == 1 and bend(patches[first]) > BENT:
                letters = sum(len(part.line.text) for part in parts if is_sure(part.line))
                unread = (item.line.unread or _CURVED) if letters < length else None
            elif len(curve.members) > 2 and any(len(part.line.text) == 1 for part in parts):
                unread = _STREWN
            if unread:
                lines[first] = lines[first].marked_unread(unread)
    return list(lines.values())


def with_spaced_rows(pixels: np.ndarray, found: list[Found], languages: Languages) -> list[Found]:
    for row in spacing.loose_rows([item for item in found if item.pixels is pixels]):
        if better := _read_spaced(pixels, row, languages):
            found = [x for x in found if x not in row and not _is_inside(x, better)] + [better]
    return found


def _read_curve(pixels: np.ndarray, curve: Curve, languages: Languages) -> tuple[Curve, Found]:
    """The path that reads best, and its reading."""
    if curve.path[0, 0] > curve.path[-1, 0]:
        curve = replace(curve, path=curve.path[::-1])
    paths = [curve]
    if curve.bent:
        paths.append(refined := curve.refined(pixels).refined(pixels))
        for _ in range(_MOST_EXTENSIONS):
            if (longer := refined.refined(pixels)).length < refined.length + refined.height / 2:
                break
            paths[1] = refined = longer
    readings = []
    for path in paths:
        strip = path.straightened(pixels)
        item = read_box(strip, box := level_box(0, 0, *strip.shape[1::-1]), languages)
        place = turn(path.box(), 0 if item.box is box else 2)
        readings.append((path, replace(item, place=place)))
    return max(readings, key=lambda pair: evidence(pair[1].line))


def _read_spaced(pixels: np.ndarray, row: list[Found], languages: Languages) -> Found | None:
    readings = []
    for strip, place in spacing.closed_up(pixels, row):
        box = level_box(0, 0, *strip.shape[1::-1])
        readings.append(Found(strip, box, read_line(strip, box, languages), place))
    best = max(readings, key=lambda item: evidence(item.line), default=None)
    return best if best and _improves(best, row) else None


def _improves(item: Found, parts: list[Found]) -> bool:
    """It must lose nothing, and either join the parts or read more."""
    gain = evidence(item.line) - total_evidence(parts)
    joins = len(parts) > 1 or spacing.is_spelt_out(parts)
    return is_sure(item.line) and gain > (-0.25 if joins else 0.25)


def _is_inside(item: Found, row: Found) -> bool:
    centre = item.place.mean(axis=0)
    small = sides(item.place).max() < 1.5 * sides(row.place)[1]
    return bool(small and (row.place[0] < centre).all() and (centre < row.place[2]).all())
