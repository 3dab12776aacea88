"""Which meme is most useful to label next."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from memehub.inference.rows import Row

_SAMPLE = 600  # of each kind of meme, so that a pick takes the same time in any folder
_SELF = 3.5  # the kernel of a meme with itself
_NOISE = 2.0


def places(images: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """One vector per meme, whose dot products say how alike picture and text are."""
    return np.hstack([0.8 * images, 0.6 * texts])


def urgency(row: Row, trained: bool) -> float:
    """How harmful it seems; or, once there is a model, how unsure that is."""
    decisions = row.tasks.values()
    harms = [decision.harm for decision in decisions if decision.harm is not None]
    if harms and not trained:
        return max(harms)
    return sum(1 - max(decision.probabilities.values()) for decision in decisions)


def most_useful(urgency: np.ndarray, places: Sequence[np.ndarray], seen: np.ndarray) -> int:
    """Among the more urgent half, the meme whose label would say most about the others.

    That is the one that most lowers a Gaussian process's variance. Urgency alone would
    offer many memes of one kind, and learn more slowly than chance.
    """
    unseen = np.flatnonzero(~seen)
    urgent = unseen[np.argsort(-urgency[unseen], kind="stable")[: -(-len(unseen) // 2)]]
    chosen = [_spread(rows) for rows in (urgent, np.flatnonzero(seen), np.arange(len(places)))]
    points = np.stack([places[row] for row in np.concatenate(chosen)])
    points -= points[-len(chosen[2]) :].mean(axis=0)
    points /= np.linalg.norm(points, axis=1, keepdims=True).clip(min=1e-6)
    candidates, known, sample = np.split(points, np.cumsum([len(rows) for rows in chosen[:2]]))
    ties = _kernel(candidates, known)
    explained = np.linalg.solve(_kernel(known, known) + _NOISE * np.eye(len(known)), ties.T).T
    shared = _kernel(candidates, sample) - explained @ _kernel(known, sample)
    doubt = _SELF + _NOISE - (explained * ties).sum(axis=1)
    return int(chosen[0][((shared**2).sum(axis=1) / doubt).argmax()])


def _spread(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // _SAMPLE + 1]


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    cosines = first @ second.T
    return 0.5 + cosines + 2 * np.exp(-3 * np.sqrt((1 - cosines).clip(min=0)))
