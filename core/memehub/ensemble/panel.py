"""For one task and one set of experts: the fitted voter, its score, and when to ask a person."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from memehub.contracts.expert import Fold, probabilities
from memehub.contracts.task import MISSING, Targets, Task
from memehub.contracts.voter import Vote, Voter
from memehub.ensemble.choices import Choice
from memehub.ensemble.folds import make_folds
from memehub.errors import blaming
from memehub.reports.metrics import TaskScores, automation, score
from memehub.statistics import safe_confidence

Opinions = Mapping[str, np.ndarray]  # each expert's probabilities, by its name

_UNITED = 0.75  # the share of the weight below which experts are said to disagree


class Panel:
    def __init__(
        self,
        task: Task,
        choice: Choice,
        held_out: Opinions,
        targets: Targets,
        seed: int,
        max_error: float,
    ) -> None:
        self.task = task
        self.max_error = max_error
        self._choice = choice
        self._seed = seed
        # Experts are compared on the same memes, even if one was validated on a single fold.
        known = np.all([np.isfinite(rows[:, 0]) for rows in held_out.values()], axis=0)
        self.rows = np.flatnonzero(known & (targets[task.name] != MISSING))
        self.truth = targets[task.name][self.rows]
        self.held_out = take(held_out, self.rows)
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

    @cached_property
    def threshold(self) -> float:
        """The confidence from which decisions are automatic. Infinite if none can be."""
        if not self._automatic.any():
            return np.inf
        return self._threshold(np.arange(len(self.rows)))

    def doubts(self, opinions: Opinions, vote: Vote) -> list[list[str]]:
        if self.threshold == np.inf:
            return [["too little evidence to decide alone"] for _ in vote.probabilities]
        return [
            ["unsure", *["experts disagree"] * int(agreement < _UNITED)] * int(unsure)
            for unsure, agreement in zip(
                vote.confidence() < self.threshold, self.agreement(opinions), strict=True
            )
        ]

    @cached_property
    def held_out_vote(self) -> Vote:
        """Each held-out meme, decided by a voter that was fitted without it."""
        vote = self.vote(self.held_out, self._fitted(np.arange(0)))
        chances, choices = vote.probabilities.copy(), vote.decided().copy()
        for fold in self._folds:
            part = self.vote(take(self.held_out, fold.held_out), self._fitted(fold.train))
            chances[fold.held_out], choices[fold.held_out] = part.probabilities, part.decided()
        return Vote(chances, choices)

    def held_out_scores(self) -> TaskScores:
        """No meme is judged by a voter or a threshold that was fitted on it."""
        vote = self.held_out_vote
        return self.scores(self.truth, self.held_out, vote, self._automatic, self._groups)

    @cached_property
    def _automatic(self) -> np.ndarray:
        """A rehearsal, with thresholds from the other folds. If it errs too often, none is kept."""
        vote = self.held_out_vote
        automatic = np.zeros(len(self.rows), dtype=bool)
        for train, check in self._folds:
            automatic[check] = vote.confidence()[check] >= self._threshold(train)
        errors = (vote.decided() != self.truth)[automatic].sum()
        return automatic & (errors <= self.max_error * automatic.sum())

    def scores(
        self,
        truth: np.ndarray,
        opinions: Opinions,
        vote: Vote,
        automatic: np.ndarray,
        groups: np.ndarray,
    ) -> TaskScores:
        return TaskScores(
            ensemble=score(self.task, truth, vote, groups),
            experts={
                n: score(self.task, truth, Vote(rows), groups) for n, rows in opinions.items()
            },
            weights=self.voter.weights,
            dropped=list(self.voter.dropped),
            automatic=automation(self.task, truth, vote, automatic, self.max_error),
        )

    @cached_property
    def _folds(self) -> list[Fold]:
        return make_folds(Targets({self.task.name: self.truth}, self._groups), seed=self._seed)

    def _threshold(self, rows: np.ndarray) -> float:
        vote = self.held_out_vote
        wrong = vote.decided()[rows] != self.truth[rows]
        return safe_confidence(vote.confidence()[rows], wrong, self.max_error)

    def _fitted(self, rows: np.ndarray) -> Voter:
        voter = self._choice.create("voter", self.task)
        with blaming("voter", self._choice.name):
            voter.fit(take(self.held_out, rows), self.truth[rows])
        return voter


def take(opinions: Opinions, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {name: values[rows] for name, values in opinions.items()}
