"""Hostile labels go by hostility, never by a meme's topic."""

from __future__ import annotations

import numpy as np

from memehub.contracts.task import Task
from memehub.contracts.voter import Vote

# With no labels, the most that a topic can give the hostile labels. It orders the memes that no
# expert could judge for hostility, and keeps each of them far from a hostile label.
_TOPIC_ALONE = 0.2
_HALF_TRUSTED = 300  # labelled memes, at which half of that limit is lifted


def by_topic_alone(task: Task, vote: Vote, labelled: int) -> Vote:
    """For memes on which every expert that can judge hostility abstained, as on a plain flag."""
    trust = labelled**2 / (labelled**2 + _HALF_TRUSTED**2)
    share = _TOPIC_ALONE + (1 - _TOPIC_ALONE) * trust
    return with_hostility(task, share * vote.probabilities, vote.probabilities)


def with_hostility(task: Task, hostility: np.ndarray, others: np.ndarray) -> Vote:
    """The hostile labels' probabilities from `hostility`; the rest is shared as in `others`."""
    hostile = task.mask(task.hostile)
    combined, rest = hostility * hostile, (others + 1e-12) * ~hostile
    total = combined.sum(axis=1, keepdims=True)
    combined += (1 - total).clip(min=0) * rest / rest.sum(axis=1, keepdims=True)
    # Hate at several groups at once is split between labels, so their sum decides.
    return Vote(combined, np.where(hostile == (total >= 0.5), combined, -1).argmax(axis=1))
