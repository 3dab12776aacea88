"""The outcome of a vote, and the arithmetic that every kind of vote shares."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from memehub.contracts.decision import ReviewReason
from memehub.contracts.probabilities import answered, checked_probabilities
from memehub.contracts.task import Task
from memehub.contracts.voter import Vote, Voter
from memehub.errors import component_errors
from memehub.registry.options import Metric

# Each expert's probabilities, by its name. A row is NaN where the expert abstained.
ByExpert = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Outcome:
    """An unjudged label has no probability. Where all are, the vote is for the benign label."""

    task: Task
    vote: Vote
    agreement: np.ndarray  # the paper's gamma: the largest share of the weight behind one label
    unjudged: np.ndarray  # a row per meme, a column per label
    reasons: Sequence[Sequence[str]] = ()  # per meme, why the vote itself needs review

    @property
    def judged(self) -> np.ndarray:
        """False where no harmful label was judged."""
        return ~np.asarray(self.unjudged[:, to_judge(self.task)].all(axis=1))

    @property
    def may_be_automatic(self) -> np.ndarray:
        """A meme can be accused under one label, but cleared only under all of them."""
        accused = self.task.mask(self.task.harmful)[self.vote.decided()]
        return accused | ~self.unjudged.any(axis=1)

    def gaps(self, row: int) -> list[str]:
        """The reasons for review that come from what nobody judged."""
        if not self.unjudged[row].any():
            return []
        if self.unjudged[row, to_judge(self.task)].all():
            return [ReviewReason.NOT_JUDGED, ReviewReason.NO_EXPERT]
        return [ReviewReason.NOT_JUDGED]


def to_judge(task: Task) -> np.ndarray:
    """The columns of the harmful labels; with no benign label, all of them."""
    return ~task.mask(task.harmless)


def fallback(task: Task, size: int) -> np.ndarray:
    """What scores and submissions count for memes that nobody judged."""
    return np.tile(task.mask([task.default_label]).astype(float), (size, 1))


def take(probabilities: ByExpert, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {name: values[rows] for name, values in probabilities.items()}


def by_who_answered(probabilities: ByExpert) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
    """Each set of memes that the same experts answered, with those answers. Voters see no gaps."""
    if not probabilities:
        return
    present = np.transpose([answered(values) for values in probabilities.values()])
    for pattern in np.unique(present, axis=0):
        rows = np.flatnonzero((present == pattern).all(axis=1))
        names = [name for name, here in zip(probabilities, pattern, strict=True) if here]
        if names:
            yield rows, {name: probabilities[name][rows] for name in names}


def combine(voter: Voter, probabilities: ByExpert) -> tuple[Vote, np.ndarray]:
    """The voter's vote, checked, and its agreement."""
    size = len(next(iter(probabilities.values())))
    with component_errors("voter", voter.name):
        vote = voter.combine(probabilities)
        combined = checked_probabilities(vote.probabilities, size, voter.task)
        return Vote(combined, vote.choices), voter.shares(probabilities).max(axis=1).clip(max=1)


def with_benign_rest(task: Task, harmful: np.ndarray, proportions: np.ndarray) -> np.ndarray:
    """What the harmful labels leave goes to the benign ones, in these proportions."""
    benign = (proportions + 1e-12) * task.mask(task.harmless)
    rest = (1 - harmful.sum(axis=1, keepdims=True)).clip(min=0)
    return harmful + rest * benign / benign.sum(axis=1, keepdims=True)


def likeliest(task: Task, probabilities: np.ndarray) -> np.ndarray:
    """The harmful labels are weighed together, since harm may be split between several."""
    if not task.harmless:
        return probabilities.argmax(axis=1)
    is_harmful = task.harm(probabilities) > 0.5
    on_that_side = task.mask(task.harmful) == is_harmful[:, None]
    return np.where(on_that_side, probabilities, -1).argmax(axis=1)


def f1_boost(held_out: np.ndarray, metric: Metric) -> np.ndarray:
    """The factor for each label's probability that gives the best F1. It favours rare labels.

    The F1 is the one expected under the probabilities, which is steadier than the one observed.
    """
    expected = held_out.sum(axis=0)
    weights = expected + 1 if metric == "weighted-f1" else None

    def expected_f1(boost: np.ndarray) -> float:
        chosen = np.eye(len(expected))[(held_out * boost).argmax(axis=1)]
        f1 = 2 * (chosen * held_out).sum(axis=0) / (chosen.sum(axis=0) + expected + 1)
        return float(np.average(f1, weights=weights))

    return max(((expected + 1) ** -power for power in np.linspace(0, 1, 11)), key=expected_f1)
