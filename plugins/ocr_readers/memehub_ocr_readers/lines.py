"""Lines of text with their places, and the order in which a person reads them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

import memehub
from memehub_ocr_readers.scripts import is_chinese


@dataclass(frozen=True, eq=False)
class Line:
    corners: np.ndarray  # four (x, y) points, clockwise from the top left of the text
    text: str
    confidence: float

    @cached_property
    def height(self) -> float:
        sides = np.linalg.norm(self.corners[[1, 3]] - self.corners[0], axis=1)
        return float(sides.min())

    def span(self, axis: int) -> tuple[float, float]:
        """Its extent, less the margin that detectors add, which would join its neighbours."""
        low, high = self.corners[:, axis].min(), self.corners[:, axis].max()
        if axis == 1:
            middle = self.corners[:, 1].mean()
            half = self.height / 4 if high - low < 3 * self.height else (high - low) / 2
            return middle - half, middle + half
        return low + self.height / 5, high - self.height / 5


def quarter_turns(corners: np.ndarray) -> int:
    """How far the text is turned clockwise. A column of Chinese counts as one turn."""
    x, y = corners[1] - corners[0]
    return round(float(np.arctan2(y, x)) / (np.pi / 2)) % 4


def as_reading(lines: Iterable[Line], unread: str | None = None) -> memehub.Reading:
    lines = [line for line in lines if line.text.strip()]
    if not lines:
        return memehub.Reading("", unread=unread)
    text = "\n".join(" ".join(line.text.strip() for line in row) for row in _all_rows(lines))
    weights = [len(line.text) for line in lines]
    return memehub.Reading(
        text, float(np.average([x.confidence for x in lines], weights=weights)), unread
    )


def _all_rows(lines: Sequence[Line]) -> list[list[Line]]:
    """Lines that run the same way stay together, and are ordered as if they were upright."""
    groups: dict[int, list[Line]] = {}
    for line in sorted(lines, key=lambda line: line.span(1)):
        groups.setdefault(quarter_turns(line.corners), []).append(line)
    rows = []
    for turns, group in groups.items():
        # Columns go from right to left, but the panels of a comic still go down the page.
        columns = turns == 1 and is_chinese("".join(line.text for line in group))
        back = np.linalg.matrix_power([[0, -1], [1, 0]], turns)
        for part in _cut(group, 1) if columns else [group]:
            rows += _rows([replace(line, corners=line.corners @ back) for line in part])
    return rows


def _rows(lines: Sequence[Line]) -> list[list[Line]]:
    """Top to bottom; but where paragraphs stand side by side, one after the other."""
    blocks: list[list[Line]] = []
    for band in _cut(lines, 1):
        if blocks and _continues(blocks[-1], band):
            blocks[-1] += band
        else:
            blocks.append(band)
    rows = []
    for block in blocks:
        for column in _cut(block, 0, apart=True):
            rows += [sorted(band, key=lambda line: line.span(0)) for band in _cut(column, 1)]
    return rows


def _continues(block: list[Line], band: list[Line]) -> bool:
    gap = min(line.span(1)[0] for line in band) - max(line.span(1)[1] for line in block)
    close = gap < 1.2 * min(block[-1].height, band[0].height)
    return close and len(_cut(block + band, 0, apart=True)) > 1


def _cut(lines: Sequence[Line], axis: int, apart: bool = False) -> list[list[Line]]:
    """Split where no line crosses. With `apart`, a gap must be wider than a word space."""
    parts: list[list[Line]] = []
    reach = -np.inf
    for line in sorted(lines, key=lambda line: line.span(axis)):
        start, end = line.span(axis)
        if start > reach + (0.8 * line.height if apart else 0):
            parts.append([])
        parts[-1].append(line)
        reach = max(reach, end)
    return parts
