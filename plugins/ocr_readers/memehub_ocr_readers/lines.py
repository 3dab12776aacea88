"""Lines of text with their places, and the order in which a person reads them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import memehub


@dataclass(frozen=True, eq=False)
class Line:
    corners: np.ndarray  # four (x, y) points, clockwise from the top left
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


def as_reading(lines: Iterable[Line], unread: str | None = None) -> memehub.Reading:
    lines = [line for line in lines if line.text.strip()]
    if not lines:
        return memehub.Reading("", unread=unread)
    text = "\n".join(" ".join(line.text.strip() for line in row) for row in _rows(lines))
    weights = [len(line.text) for line in lines]
    return memehub.Reading(
        text, float(np.average([x.confidence for x in lines], weights=weights)), unread
    )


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
