"""Turn a line of meme lettering, in any colour, into the black on white that Tesseract expects."""

from __future__ import annotations

import cv2
import numpy as np

from memehub_ocr_readers.detector import resized

_HEIGHT = 64
_COLOURS = 4


def isolations(line: np.ndarray) -> list[np.ndarray]:
    """The likeliest versions. Letters are a colour that the edges of the line mostly lack."""
    line = resized(line, max(round(line.shape[1] * _HEIGHT / line.shape[0]), 8), _HEIGHT)
    colours = line.astype(np.float32)
    cv2.setRNGSeed(0)
    samples = np.ascontiguousarray(colours[12:-12:2, ::2].reshape(-1, 3))
    stop = cv2.TERM_CRITERIA_MAX_ITER, 10, 0
    _, _, centres = cv2.kmeans(samples, _COLOURS, None, stop, 1, cv2.KMEANS_PP_CENTERS)
    masks = [_enclosed(np.linalg.norm(colours - centre, axis=2) < 85) for centre in centres]
    masks.sort(key=_stroke_mass, reverse=True)
    # Thin print on a plain backdrop does better with a plain threshold.
    _, light = cv2.threshold(cv2.cvtColor(line, cv2.COLOR_BGR2GRAY), 0, 1, cv2.THRESH_OTSU)
    plain = _enclosed(light != round(light.mean()))
    inks = [255 - 255 * mask for mask in (*masks[:2], plain)]
    pages = [cv2.GaussianBlur(ink, (3, 3), 0) for ink in inks]
    return [np.pad(page, 12, constant_values=255) for page in pages]


def _enclosed(mask: np.ndarray) -> np.ndarray:
    """Without the patches that run off the top or bottom: the backdrop, and other lines."""
    _, patches = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    return (mask & ~np.isin(patches, patches[[0, -1]])).astype(np.uint8)


def _stroke_mass(mask: np.ndarray) -> int:
    """Outlines and the fringes of letters are thinner than the letters."""
    return int(cv2.erode(mask, np.ones((3, 3), np.uint8)).sum())
