"""Which few frames of an animation or video are worth judging."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from memehub import limits

_VISIBLE_CHANGE = 24
_EDGE, _STILL = 60, 12  # shades of grey
_LEAST_NEW_EDGES = 40


def distinct_frames(thumbnails: np.ndarray, first: Sequence[int] = ()) -> tuple[list[int], bool]:
    """Their places, and whether every other frame looks like one of them."""
    # Always add the frame least like those in hand: even sampling misses a caption that flashes.
    chosen = list(first) or [0]
    novelty = np.min([_changed_cells(thumbnails, place) for place in chosen], axis=0)
    while novelty.any() and len(chosen) < limits.FRAMES_CHECKED:
        chosen.append(int(novelty.argmax()))
        novelty = np.minimum(novelty, _changed_cells(thumbnails, chosen[-1]))
    return sorted(chosen), not novelty.any()


def still_edges(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """Where two grey frames share a sharp edge. Lettering stands still while the scene moves."""
    grey = now.astype(np.int16)
    sharp = np.maximum(abs(grey[1:, 1:] - grey[1:, :-1]), abs(grey[1:, 1:] - grey[:-1, 1:])) > _EDGE
    return sharp & (abs(grey - before)[1:, 1:] < _STILL)


def lettered_frames(edges: Sequence[np.ndarray], most: int) -> list[int]:
    """In a moving scene every frame is distinct, so these are chosen by their still edges."""
    chosen: list[int] = []
    novelty = np.array([np.count_nonzero(own) for own in edges])
    while len(chosen) < most and novelty.max() >= _LEAST_NEW_EDGES:
        chosen.append(int(novelty.argmax()))
        new = [np.count_nonzero(own & ~edges[chosen[-1]]) for own in edges]
        novelty = np.minimum(novelty, new)
    return chosen


def _changed_cells(thumbnails: np.ndarray, index: int) -> np.ndarray:
    return np.array([(abs(t - thumbnails[index]) > _VISIBLE_CHANGE).sum() for t in thumbnails])
