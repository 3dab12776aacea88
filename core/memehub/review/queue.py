"""Which meme is most useful to label next."""

from __future__ import annotations

import numpy as np

from memehub.ensemble.rows import Row

_CANDIDATES = 256
_SAMPLE = 512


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


def most_useful(urgency: np.ndarray, places: np.ndarray, seen: np.ndarray) -> int:
    """Among the most urgent memes, the one that is like many, but unlike those already seen."""
    unseen = np.flatnonzero(~seen)
    count = min(_CANDIDATES, -(-len(unseen) // 4))
    candidates = unseen[np.argsort(-urgency[unseen], kind="stable")[:count]]
    sample = places[:: len(places) // _SAMPLE + 1]
    covered = (sample @ places[seen].T).max(axis=1, initial=0)
    gains = (places[candidates] @ sample.T - covered).clip(min=0).sum(axis=1)
    return int(candidates[gains.argmax()])
