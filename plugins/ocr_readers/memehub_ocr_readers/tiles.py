"""Long screenshots are read in overlapping pieces, since shrinking them would erase the text."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from memehub_ocr_readers.lines import Line

if TYPE_CHECKING:
    from PIL.Image import Image

_LEAST_TILE = 1280


def as_bgr(image: Image) -> np.ndarray:
    """Engines get arrays only: they would fetch a string that looks like a URL."""
    pixels = bytearray(image.tobytes("raw", "BGR"))  # five times as quick as NumPy's reversal
    return np.frombuffer(pixels, np.uint8).reshape(image.height, image.width, 3)


def in_tiles(pixels: np.ndarray, read: Callable[[np.ndarray], list[Line]]) -> list[Line]:
    height, width = pixels.shape[:2]
    if min(height, width) < 8:  # too thin to hold a letter
        return []
    tile = max(2 * width, _LEAST_TILE)
    if height <= 1.25 * tile:
        return read(pixels)
    overlap = tile // 4
    lines = []
    for top in range(0, height - overlap, tile - overlap):
        # Each line belongs to the tile in which it is furthest from a cut.
        first = overlap / 2 if top else -np.inf
        last = tile - overlap / 2 if top + tile < height else np.inf
        lines += [
            replace(line, corners=line.corners + (0, top))
            for line in read(pixels[top : top + tile])
            if first <= line.corners[:, 1].mean() < last
        ]
    return lines
