"""For one task and one set of experts: the fitted voter, and when to ask a person."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from memehub import registry
from memehub.contracts.decision import ReviewReason
from memehub.contracts.expert import Fold
from memehub.contracts.probabilities import answered, checked_probabilities
from memehub.contracts.task import MISSING, Targets, Task
from memehub.contracts.voter import Vote, Voter
from memehub.errors import component_errors
from memehub.model.folds import make_folds
from memehub.model.hostility import by_topic_alone
from memehub.model.thresholds import HeldOut, Thresholds
from memehub.registry.config import RunConfig
from memehub.registry.specs import ErrorLimits

# Each expert's probabilities, by its name. A row is NaN where the expert abstained.
ByExpert = Mapping[str, np.ndarray]

_UNITED = 0.75  # the share of the weight below which experts are said to disagree
_LEAST_ANSWERS = 20  # an expert that nearly always abstained in training cannot be weighed


@dataclass(frozen=True)
class Outcome:
    vote: Vote
    agreement: np.ndarray  # the paper's gamma: the largest share of the weight behind one label

    @property
    def judged(self) -> np.ndarray:
        """False where every expert abstained."""
        return self.agreement > 0


class TaskEnsemble:
    """Each set of experts that answers together gets a voter of its own, so voters see no gaps."""

    def __init__(
        self,
        task: Task,
        config: RunConfig,
        held_out: ByExpert,
        validated: Mapping[str, np.ndarray],
        targets: Targets,
    ) -> None:
        self.task, self.limits = task, config.limits
        self._config = config
        self._classes = {name: registry.find("expert", name).cls for name in held_out}
        # Experts are compared on the same memes, even if one was validated on a single fold.
        shared = np.all([validated[name] for name in held_out], axis=0)
        self.rows = np.flatnonzero(shared & (targets[task.name] != MISSING))
        self.truth, self.groups = targets[task.name][self.rows], targets.groups[self.rows]
        self.held_out = take(held_out, self.rows)
        least = min(_LEAST_ANSWERS, len(self.rows) // 4)
        self._voting = [n for n, rows in self.held_out.items() if answered(rows).sum() >= least]
        self._voters: dict[tuple[int | None, tuple[str, ...]], Voter] = {}
        self.voter = self._voter(tuple(self._voting or held_out))

        # The cascade: costly experts are asked only about what the others are not sure of.
        quick = {name: held_out[name] for name, cls in self._classes.items() if not cls.costly}
        self._quick = None
        mixed = len(quick) < len(held_out) and any(map(self._has_say, quick))
        if config.cascade and mixed and len(self.rows):
            self._quick = TaskEnsemble(task, config, quick, validated, targets)

    @property
    def cascades(self) -> bool:
        return self._quick is not None

    def decide(self, probabilities: ByExpert) -> Outcome:
        return self._combine(probabilities, fold=None)

    def needs_costly(self, quick: ByExpert, size: int) -> np.ndarray:
        """Which memes the costly experts are to be asked about, given the others' answers."""
        if self._quick is None:
            return np.ones(size, dtype=bool)
        outcome = self._quick.decide(quick)
        sure = self._quick.thresholds.automatic(outcome.vote) & outcome.judged
        return ~(sure & self._cascade[1].automatic(outcome.vote))

    def review_reasons(self, outcome: Outcome) -> list[list[str]]:
        automatic = self.thresholds.automatic(outcome.vote)
        possible = self.thresholds.possible(outcome.vote)
        reasons: list[list[str]] = []
        for row, judged in enumerate(outcome.judged):
            if not judged:
                reasons.append([ReviewReason.NO_EXPERT])
            elif automatic[row]:
                reasons.append([])
            elif not possible[row]:
                reasons.append([ReviewReason.TOO_LITTLE_EVIDENCE])
            elif outcome.agreement[row] < _UNITED:
                reasons.append([ReviewReason.UNSURE, ReviewReason.EXPERTS_DISAGREE])
            else:
                reasons.append([ReviewReason.UNSURE])
        return reasons

    @cached_property
    def thresholds(self) -> Thresholds:
        return self.thresholds_for(self.limits)

    def thresholds_for(self, limits: ErrorLimits) -> Thresholds:
        """Fitted on held-out votes. None is kept if cross-validation shows that it would fail."""
        automatic = self.held_out_automatic(limits)
        wrong = (self.held_out_vote.decided() != self.truth)[automatic]
        if wrong.sum() > limits.max_error * len(wrong):
            return Thresholds.withheld(self.task, wrong.mean(), limits)
        return self._fit_thresholds(self._held_out_outcome, limits, np.arange(len(self.rows)))

    def held_out_automatic(self, limits: ErrorLimits) -> np.ndarray:
        return self._cross_validate(self._held_out_outcome, limits)

    @property
    def held_out_vote(self) -> Vote:
        """Each held-out meme, decided by a voter that was fitted without it."""
        return self._held_out_outcome.vote

    @property
    def held_out_asked(self) -> np.ndarray:
        """The held-out memes that the cascade would put to the costly experts."""
        return self._cascade[0] if self._quick else np.ones(len(self.rows), dtype=bool)

    @cached_property
    def _cascade(self) -> tuple[np.ndarray, Thresholds]:
        """The held-out memes to ask about, and a second test for the quick experts' vote.

        Thresholds fitted on the whole cascade can be stricter than the quick experts' own. A meme
        between the two would go to a person without the costly experts having seen it.
        """
        assert self._quick is not None
        settled = self._quick.rows[self._quick.held_out_automatic(self.limits)]
        asked = ~np.isin(self.rows, settled if self._quick.thresholds.any_possible() else [])
        outcome = self._out_of_fold(asked)
        thresholds = self._fit_thresholds(outcome, self.limits, np.arange(len(self.rows)))
        return asked | ~self._cross_validate(outcome, self.limits), thresholds

    @cached_property
    def _held_out_outcome(self) -> Outcome:
        return self._out_of_fold(self.held_out_asked)

    def _out_of_fold(self, asked: np.ndarray) -> Outcome:
        given = {
            name: np.where(asked[:, None], rows, np.nan) if self._classes[name].costly else rows
            for name, rows in self.held_out.items()
        }
        size = len(self.rows)
        probabilities, agreement = np.zeros((size, len(self.task.labels))), np.zeros(size)
        choices = np.zeros(size, dtype=np.int64)
        for number, (_, rows) in enumerate(self._folds):
            part = self._combine(take(given, rows), number)
            probabilities[rows], choices[rows] = part.vote.probabilities, part.vote.decided()
            agreement[rows] = part.agreement
        return Outcome(Vote(probabilities, choices), agreement)

    def _cross_validate(self, outcome: Outcome, limits: ErrorLimits) -> np.ndarray:
        """Which held-out memes are automatic under thresholds fitted on the other folds."""
        automatic = np.zeros(len(self.rows), dtype=bool)
        for train, check in self._folds:
            thresholds = self._fit_thresholds(outcome, limits, train)
            automatic[check] = thresholds.automatic(outcome.vote.take(check))
        return automatic & outcome.judged

    def _combine(self, probabilities: ByExpert, fold: int | None) -> Outcome:
        size = len(next(iter(probabilities.values())))
        combined = np.tile(self._prior(), (size, 1))
        choices, agreement = combined.argmax(axis=1), np.zeros(size)
        names = [name for name in self._voting if name in probabilities]
        present = np.array([answered(probabilities[name]) for name in names]).T
        for pattern in np.unique(present, axis=0) if names else ():
            experts = tuple(name for name, here in zip(names, pattern, strict=True) if here)
            if not any(map(self._has_say, experts)):
                continue
            rows = np.flatnonzero((present == pattern).all(axis=1))
            voter, given = self._voter(experts, fold), {n: probabilities[n][rows] for n in experts}
            with component_errors("voter", self._config.voter.name):
                vote = voter.combine(given)
                combined[rows] = checked_probabilities(vote.probabilities, len(rows), self.task)
                choices[rows], agreement[rows] = vote.decided(), voter.shares(given).max(axis=1)
            if len(self.rows) and any(map(self._judges_hostility, names)) and not voter.trusted:
                limited = by_topic_alone(
                    self.task, Vote(combined[rows], choices[rows]), len(self.rows)
                )
                combined[rows], choices[rows] = limited.probabilities, limited.decided()
        return Outcome(Vote(combined, choices), agreement.clip(max=1))

    def _prior(self) -> np.ndarray:
        """For a meme that no expert judged. Nothing speaks against it, so its label is benign."""
        counts = np.bincount(self.truth, minlength=len(self.task.labels)) + 1.0
        benign = self.task.mask(self.task.harmless)
        if benign.any():
            counts[benign] *= max(4 * counts[~benign].sum() / counts[benign].sum(), 1)
        return counts / counts.sum()

    def _has_say(self, expert: str) -> bool:
        return getattr(self.voter.settings, "weights", {}).get(expert, 1) > 0

    def _voter(self, experts: tuple[str, ...], fold: int | None = None) -> Voter:
        if (fold, experts) not in self._voters:
            rows = np.arange(len(self.rows)) if fold is None else self._folds[fold].train
            for name in experts:
                rows = rows[answered(self.held_out[name][rows])]
            voter = self._config.voter.create("voter", self.task)
            voter.trusted = tuple(name for name in experts if self._judges_hostility(name))
            with component_errors("voter", self._config.voter.name):
                voter.fit({name: self.held_out[name][rows] for name in experts}, self.truth[rows])
            self._voters[fold, experts] = voter
        return self._voters[fold, experts]

    def _judges_hostility(self, expert: str) -> bool:
        cls = self._classes[expert]
        return bool(self.task.hostile) and not cls.needs_training and not cls.topic_only

    def _fit_thresholds(
        self, outcome: Outcome, limits: ErrorLimits, rows: np.ndarray
    ) -> Thresholds:
        return Thresholds.fit(
            HeldOut(self.task, outcome.vote, self.truth, self.groups), limits, rows
        )

    @cached_property
    def _folds(self) -> list[Fold]:
        targets = Targets({self.task.name: self.truth}, self.groups)
        everything = np.arange(len(self.rows))
        return make_folds(targets, seed=self._config.seed) or [Fold(everything[:0], everything)]


def take(probabilities: ByExpert, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {name: values[rows] for name, values in probabilities.items()}
