"""One task's decision: the vote, the cascade, and when to ask a person."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from memehub.contracts.decision import ReviewReason
from memehub.contracts.expert import Expert
from memehub.decision.judges import Judges, judged_by
from memehub.decision.outcome import ByExpert, Outcome
from memehub.decision.thresholds import Sample, Thresholds
from memehub.decision.voting import HeldOut, Voting
from memehub.registry.options import ErrorLimits, Metric, Options

_UNITED = 0.75  # the share of the weight below which experts are said to disagree
# The shares of the automatic decisions to keep, in turn. Few, since each is another try at a test.
_TIGHTENING = (1, 0.75, 0.5)


class Ensemble:
    """Each label has its judges, which need no examples, and perhaps a fitted voter."""

    def __init__(
        self,
        held_out: HeldOut,
        config: Options,
        trained: Mapping[str, Expert],
        judges: Mapping[str, Expert],
    ) -> None:
        """A task with no examples has no `trained` experts. An expert may be of both kinds."""
        self.task, self.limits, self.is_trained = held_out.task, config.limits, bool(trained)
        self.metric: Metric = config.metric if trained else "accuracy"
        self._judges = Judges(self.task, config, judges)
        trusted = [name for name, expert in trained.items() if judged_by(expert, self.task)]
        self.votes = Voting(held_out, config, list(trained), trusted, self._judges)
        self.experts = list(trained or self._judges.experts)
        # By its own name, each untrained copy of a trained expert, with that expert's name.
        self.copies = {x: judges[x].name for x in self._judges.experts if x not in self.experts}

        # The cascade: costly experts are asked only about what the others are not sure of.
        self._costly = [name for name, expert in {**trained, **judges}.items() if expert.costly]
        quick = {name: expert for name, expert in trained.items() if not expert.costly}
        self._quick: Ensemble | None = None
        if config.cascade and self._costly and any(map(config.has_say, quick)):
            if len(self.votes.rows):
                quick_judges = {name: x for name, x in judges.items() if not x.costly}
                self._quick = Ensemble(held_out, config, quick, quick_judges)
        self.cascades = self._quick is not None

    def with_limits(self, limits: ErrorLimits) -> Ensemble:
        """The voters are shared, since limits do not change them."""
        if limits == self.limits:
            return self
        other = copy.copy(self)
        other.limits, other._quick = limits, self._quick and self._quick.with_limits(limits)
        for fitted_for_limits in ("_validated", "_cascade", "held_out_outcome"):
            vars(other).pop(fitted_for_limits, None)
        return other

    def decide(self, probabilities: ByExpert, size: int) -> Outcome:
        """An expert that is missing from `probabilities` has abstained on every meme."""
        if not self.is_trained:
            outcome = self._judges.vote(probabilities, size)
            return replace(outcome, reasons=[[ReviewReason.NO_TRAINED_MODEL]] * size)
        outcome = self.votes.vote(probabilities, size)
        learned = self.votes.learned[outcome.vote.decided()]
        automatic = self.thresholds.automatic(outcome.vote) & learned
        possible = self.thresholds.possible(outcome.vote) & learned
        reasons: list[list[str]] = []
        for row, judged in enumerate(outcome.judged):
            if automatic[row] or not judged:
                reasons.append([])
            elif not possible[row]:
                reasons.append([ReviewReason.TOO_LITTLE_EVIDENCE])
            elif outcome.agreement[row] < _UNITED:
                reasons.append([ReviewReason.UNSURE, ReviewReason.EXPERTS_DISAGREE])
            else:
                reasons.append([ReviewReason.UNSURE])
        return replace(outcome, reasons=reasons)

    def voting(self) -> dict[str, Sequence[str]]:
        """The experts that have a say, and the labels that each judges."""
        voting: dict[str, Sequence[str]] = {}
        learned: Sequence[str] = ()
        if self.is_trained:
            task = self.task.only(self.votes.learned)
            learned = task.harmful or task.labels
            voting = {name: learned for name in self.experts if name in self.weights()}
        for name, labels in self._judges.voting().items():
            if labels := [label for label in labels if label not in learned]:
                voting[name] = [*voting.get(name, ()), *labels]
        return voting

    def never_judged(self) -> list[str]:
        """The labels that no expert in this run can judge, whatever the meme."""
        judged = {label for labels in self.voting().values() for label in labels}
        return [x for x in self.task.harmful or self.task.labels if x not in judged]

    def weights(self) -> dict[str, float]:
        return self.votes.voter.weights if self.is_trained else self._judges.weights()

    def dropped(self) -> list[str]:
        return list(self.votes.voter.dropped) if self.is_trained else []

    def decides_alone(self) -> bool:
        return self.thresholds.any_possible()

    def why_not(self) -> list[str]:
        """Why one kind of decision, or both, is never automatic."""
        return self.thresholds.why_not()

    def needs_costly(self, quick: ByExpert, size: int) -> np.ndarray:
        """Which memes the costly experts are to be asked about, given the others' answers."""
        if self._quick is None:
            return np.ones(size, dtype=bool)
        outcome = self._quick.votes.vote(quick, size)
        sure = self._quick.thresholds.automatic(outcome.vote) & outcome.may_be_automatic
        return ~(sure & self._cascade[1].automatic(outcome.vote))

    @property
    def thresholds(self) -> Thresholds:
        return self._validated[0]

    def held_out_automatic(self) -> np.ndarray:
        """The held-out memes that need no review, of the kinds that the final model decides."""
        return self._validated[1] & self.thresholds.possible(self.held_out_outcome.vote)

    @cached_property
    def _validated(self) -> tuple[Thresholds, np.ndarray]:
        if self.votes.withheld:
            nothing = np.zeros(len(self.votes.rows), dtype=bool)
            return Thresholds.withheld(self.task, self.votes.withheld), nothing
        return self._validate(self.held_out_outcome)

    @cached_property
    def held_out_outcome(self) -> Outcome:
        return self._out_of_fold(self.held_out_asked)

    @property
    def held_out_asked(self) -> np.ndarray:
        """The held-out memes that the cascade would put to the costly experts."""
        return self._cascade[0] if self._quick else np.ones(len(self.votes.rows), dtype=bool)

    @cached_property
    def _cascade(self) -> tuple[np.ndarray, Thresholds]:
        """The held-out memes to ask about, and a second test for the quick experts' vote.

        Thresholds fitted on the whole cascade can be stricter than the quick experts' own. A meme
        between the two would go to a person without the costly experts having seen it.
        """
        assert self._quick is not None
        settled = self._quick.votes.rows[self._quick.held_out_automatic()]
        asked = ~np.isin(self.votes.rows, settled)
        thresholds, automatic = self._validate(self._out_of_fold(asked))
        return asked | ~automatic, thresholds

    def _out_of_fold(self, asked: np.ndarray) -> Outcome:
        given = dict(self.votes.answers)
        for name in self._costly:
            given[name] = np.where(asked[:, None], given[name], np.nan)
        return self.votes.out_of_fold(given)

    def _validate(self, outcome: Outcome) -> tuple[Thresholds, np.ndarray]:
        """The loosest thresholds that pass cross-validation, and the memes that it decided."""
        votes, max_error = self.votes, self.limits.max_error
        wrong = outcome.vote.decided() != votes.truth
        for kept in _TIGHTENING:
            automatic = self._cross_validate(outcome, kept)
            errors = wrong[automatic & votes.representative]
            if errors.sum() <= max_error * len(errors):
                rows = np.arange(len(wrong))
                return self._fit_thresholds(outcome, rows, kept), automatic
        reason = (
            f"in cross-validation, {errors.mean():.1%} of such decisions were wrong, "
            f"which is over --max-error {100 * max_error:g}%"
        )
        return Thresholds.withheld(self.task, reason), np.zeros_like(automatic)

    def _cross_validate(self, outcome: Outcome, kept: float) -> np.ndarray:
        """Which held-out memes are automatic under thresholds fitted on the other folds."""
        automatic = np.zeros(len(self.votes.rows), dtype=bool)
        for train, check in self.votes.folds:
            thresholds = self._fit_thresholds(outcome, train, kept)
            automatic[check] = thresholds.automatic(outcome.vote.take(check))
        return automatic & outcome.may_be_automatic & self.votes.learned[outcome.vote.decided()]

    def _fit_thresholds(self, outcome: Outcome, rows: np.ndarray, kept: float) -> Thresholds:
        votes, task = self.votes, self.task
        sample = Sample(outcome, votes.truth, votes.groups, votes.representative)
        thresholds = Thresholds.fit(sample, self.limits, rows, kept)
        unlearned = [x for x in task.harmful if not votes.learned[task.labels.index(x)]]
        return thresholds.lacking_examples(unlearned) if unlearned else thresholds
