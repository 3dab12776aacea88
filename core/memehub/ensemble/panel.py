"""For one task and one set of experts: the fitted voter, its score, and when to ask a person."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from memehub.contracts.expert import probabilities
from memehub.contracts.task import MISSING, Targets, Task
from memehub.contracts.voter import Vote, Voter
from memehub.ensemble.choices import Choice
from memehub.ensemble.folds import make_folds
from memehub.errors import blaming
from memehub.reports.metrics import TaskScores, score

Opinions = Mapping[str, np.ndarray]  # each expert's probabilities, by its name

_SURE = 0.7


class Panel:
    def __init__(
        self, task: Task, choice: Choice, held_out: Opinions, targets: Targets, seed: int
    ) -> None:
        self.task = task
        self._choice = choice
        self._seed = seed
        # Experts are compared on the same memes, even if one was validated on a single fold.
        known = np.all([np.isfinite(rows[:, 0]) for rows in held_out.values()], axis=0)
        self.rows = np.flatnonzero(known & (targets[task.name] != MISSING))
        self.truth = targets[task.name][self.rows]
        self.held_out = _take(held_out, self.rows)
        self._groups = targets.groups[self.rows]
        self.voter = self._fitted(np.arange(len(self.rows)))

    def vote(self, opinions: Opinions, voter: Voter | None = None) -> Vote:
        with blaming("voter", self._choice.name):
            vote = (voter or self.voter).combine(opinions)
            size = len(next(iter(opinions.values())))
            return Vote(probabilities(vote.probabilities, size, self.task), vote.decided())

    def agreement(self, opinions: Opinions) -> np.ndarray:
        """The paper's gamma: the largest share of the weight behind one label."""
        return self.voter.shares(opinions).max(axis=1)

    def doubts(self, opinions: Opinions, vote: Vote) -> list[list[str]]:
        rows = np.arange(len(vote.probabilities))
        unsure = vote.probabilities[rows, vote.decided()] < _SURE
        split = self.agreement(opinions) < _SURE
        return [
            ["unsure"] * int(a) + ["experts disagree"] * int(b)
            for a, b in zip(unsure, split, strict=True)
        ]

    @cached_property
    def held_out_vote(self) -> Vote:
        """Each held-out meme, decided by a voter that was fitted without it."""
        vote = self.vote(self.held_out)
        chances, choices = vote.probabilities.copy(), vote.decided().copy()
        targets = Targets({self.task.name: self.truth}, self._groups)
        for fold in make_folds(targets, seed=self._seed):
            part = self.vote(_take(self.held_out, fold.held_out), self._fitted(fold.train))
            chances[fold.held_out], choices[fold.held_out] = part.probabilities, part.decided()
        return Vote(chances, choices)

    def scores(self, truth: np.ndarray, opinions: Opinions, vote: Vote) -> TaskScores:
        return TaskScores(
            ensemble=score(self.task, truth, vote),
            experts={name: score(self.task, truth, Vote(rows)) for name, rows in opinions.items()},
            weights=self.voter.weights,
            dropped=list(self.voter.dropped),
        )

    def _fitted(self, rows: np.ndarray) -> Voter:
        voter = self._choice.create("voter", self.task)
        with blaming("voter", self._choice.name):
            voter.fit(_take(self.held_out, rows), self.truth[rows])
        return voter


def _take(opinions: Opinions, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {name: values[rows] for name, values in opinions.items()}
