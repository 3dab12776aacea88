"""Find the lines of text in a picture, whatever their script, with PP-OCR's detector."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from memehub_ocr_readers.runtime import Network, bundled

_AREA = 448**2  # enough for captions; small print gets a second look
_LEAST_SCALE, _MOST_SCALE = 0.4, 3.0
_SIDE_STEP = 64
_TILE, _OVERLAP = 1280, 256
_INK, _FAINT, _SURE = 0.3, 0.1, 0.5
_SMALL_PRINT = 13  # pixels, at the scale of the search
_MARGIN = 1.6
CORE = 1 / (1 + _MARGIN)  # the share of a long line's height that the network marks
_MOST_LINES = 1000

_network = Network(bundled("PP-OCRv6_det_small.onnx"))


class Patch(NamedTuple):
    box: np.ndarray  # four corners, clockwise from the top left
    mask: np.ndarray  # what the network marked, at the scale of the search
    origin: tuple[int, int]  # of the mask, at that scale
    scale: np.ndarray  # the picture's pixels to each of the mask's, across and down


def find_lines(pixels: np.ndarray) -> list[Patch]:
    height, width = pixels.shape[:2]
    if (short := min(height, width)) < 8:  # too thin to hold a letter
        return []
    # A long screenshot is scaled as a piece of it would be.
    area = short * min(max(height, width), 2 * short)
    scale = float(np.clip((_AREA / area) ** 0.5, _LEAST_SCALE, _MOST_SCALE))
    scale = min(scale, max(1.0, 2 * _TILE / max(height, width)))
    patches, faint = search(pixels, scale)
    small = faint or any(sides(x.box).min() * scale < _SMALL_PRINT for x in patches)
    if small and scale < 0.8:
        patches, _ = search(pixels, min(2.2 * scale, 1.2))
    return patches


def level_box(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32)


def sides(box: np.ndarray) -> np.ndarray:
    """Its width and height."""
    return np.linalg.norm(box[[1, 3]] - box[0], axis=1)


def cut(pixels: np.ndarray, box: np.ndarray, margin: float = 0) -> np.ndarray:
    """The line, made level, with a margin given as a share of its height."""
    width, height = sides(box)
    pad = margin * min(width, height)
    ends = max(pad, 0)
    level = np.add([[0, 0], [width, 0], [0, height]], [ends, pad]).astype(np.float32)
    size = max(round(width + 2 * ends), 1), max(round(height + 2 * pad), 1)
    turn = cv2.getAffineTransform(box[[0, 1, 3]], level)
    return cv2.warpAffine(
        pixels, turn, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )


def resized(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    shrinking = 1.5 * height < pixels.shape[0]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(pixels, (width, height), interpolation=method)


def search(pixels: np.ndarray, scale: float) -> tuple[list[Patch], bool]:
    """The lines, and whether something else looked faintly like one."""
    size = np.array(pixels.shape[1::-1])
    scaled = np.maximum((size * scale / _SIDE_STEP).round(), 1).astype(int) * _SIDE_STEP
    heat = _heat(resized(pixels, *scaled))
    ink = cv2.dilate((heat > _INK).astype(np.uint8), np.ones((2, 2), np.uint8))
    _, blobs, places, _ = cv2.connectedComponentsWithStats(ink)
    patches = []
    for blob in 1 + np.argsort(-places[1:, cv2.CC_STAT_AREA], kind="stable")[:_MOST_LINES]:
        left, top, width, height, _ = places[blob]
        window = np.s_[top : top + height, left : left + width]
        mask = blobs[window] == blob
        if min(width, height) >= 3 and heat[window][mask].mean() >= _SURE:
            corners = _box(np.argwhere(mask)[:, ::-1] + (left, top))
            box = _clockwise(corners * size / scaled)
            patches.append(Patch(box, mask, (left, top), size / scaled))
            ink[window][mask] = 2
    near = cv2.dilate((ink == 2).astype(np.uint8), np.ones((7, 7), np.uint8))
    return patches, int(((heat > _FAINT) & (near == 0)).sum()) > 40


def _box(points: np.ndarray) -> np.ndarray:
    """By their spread: the signs above and below Indic letters would tilt an enclosing box."""
    centre = points.mean(axis=0)
    (across, along), axes = np.linalg.eigh(np.cov(points.T, bias=True))
    if along < 9 * across:  # too short to have a direction
        axes = np.eye(2)
    offsets = (points - centre) @ axes
    low, high = offsets.min(axis=0), offsets.max(axis=0)
    if along >= 9 * across:
        high[0] = (3 * across) ** 0.5  # half the height of a bar with that variance
        low[0] = -high[0]
    a, b = high - low + 1
    grown = _MARGIN * a * b / (a + b) / 2  # the network marks only the core of a line
    (x0, y0), (x1, y1) = low - grown, high + grown
    corners = np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]) @ axes.T + centre
    return corners if np.linalg.det(axes) > 0 else corners[::-1]


def _heat(pixels: np.ndarray) -> np.ndarray:
    """How much each pixel looks like text. Large pictures go in pieces, to bound memory."""
    heat = np.zeros(pixels.shape[:2], dtype=np.float32)
    for rows, kept_rows in _pieces(pixels.shape[0]):
        for columns, kept_columns in _pieces(pixels.shape[1]):
            kept = kept_rows, kept_columns
            heat[rows, columns][kept] = _network(pixels[rows, columns])[0][kept]
    return heat


def _pieces(length: int) -> list[tuple[slice, slice]]:
    """Overlapping spans, each with the part of it that is not close to its start."""
    starts = range(0, max(length - _OVERLAP, 1), _TILE - _OVERLAP)
    return [(slice(s, s + _TILE), slice(_OVERLAP // 2 if s else 0, None)) for s in starts]


def _clockwise(corners: np.ndarray) -> np.ndarray:
    """Start at the corner from which the next edge points right."""
    edges = np.roll(corners, -1, axis=0) - corners
    first = (edges[:, 0] / np.linalg.norm(edges, axis=1)).argmax()
    return np.roll(corners, -first, axis=0).astype(np.float32)
