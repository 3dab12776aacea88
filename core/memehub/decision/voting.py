"""The vote of a trained model, which gives a meme two ways to be harmful.

One is the voter, fitted on the trained experts' held-out predictions. The other is a call by the
judges, which needed no examples. A judge's misses say nothing against its calls, so those count in
full until people overturn them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from memehub.contracts.expert import Fold
from memehub.contracts.probabilities import answered
from memehub.contracts.task import MISSING, Targets, Task
from memehub.contracts.voter import Vote, Voter
from memehub.decision.judges import Judges
from memehub.decision.outcome import (
    ByExpert,
    Outcome,
    by_who_answered,
    combine,
    f1_boost,
    fallback,
    likeliest,
    take,
    to_judge,
    with_benign_rest,
)
from memehub.errors import component_errors
from memehub.registry.options import Options
from memehub.scoring.folds import make_folds
from memehub.scoring.statistics import auroc

_LEAST_ANSWERS = 20  # an expert that nearly always abstained in training cannot be weighed
_SIGNIFICANCE = 0.05
# Hostile words come with pictures of their targets, and a judge misses a few. One such miss can
# pass the rank test, and the targets' own flag would then be called hostile.
_LEAST_MISSED = 5
_UPHELD_CALLS = 3  # the judges start with as much credit as this many would earn them
# A judge leads the vote unless its AUROC is this many standard errors short of a useful one.
_USEFUL_AUROC, _STANDARD_ERRORS = 0.7, 1.5


@dataclass(frozen=True)
class HeldOut:
    """For one task, what each expert said of training memes that it was fitted without."""

    task: Task
    probabilities: ByExpert
    validated: Mapping[str, np.ndarray]  # by expert, the memes that it was asked about
    truth: np.ndarray  # MISSING where a meme has no label for this task
    groups: np.ndarray
    representative: np.ndarray  # the memes that are a fair draw from the traffic
    # What they said of the drawn harmless memes. Only voters learn from these.
    counterexamples: ByExpert = field(default_factory=dict)
    withheld: str = ""  # why no threshold may be fitted on these predictions

    @classmethod
    def none(cls, task: Task) -> HeldOut:
        nothing = np.empty(0, dtype=np.int64)
        reason = "there were no examples to learn from"
        return cls(task, {}, {}, nothing, nothing, nothing.astype(bool), withheld=reason)


class Voting:
    """Each set of experts that answers together gets a voter of its own."""

    def __init__(
        self,
        held_out: HeldOut,
        config: Options,
        experts: Sequence[str],
        trusted: Sequence[str],
        judges: Judges,
    ) -> None:
        """`trusted` are those of the trained `experts` that were built to judge some labels."""
        self.task, self.withheld, self._config = held_out.task, held_out.withheld, config
        self._trusted, self._judges = trusted, judges
        self._counterexamples = held_out.counterexamples
        labelled = held_out.truth != MISSING
        self.learned = np.isin(np.arange(len(self.task.labels)), held_out.truth)
        # Experts are compared on the same memes, even if one was validated on a single fold.
        shared = np.all([held_out.validated[name] for name in experts], axis=0)
        self.rows = np.flatnonzero(shared & labelled)
        self.truth, self.groups = held_out.truth[self.rows], held_out.groups[self.rows]
        self.representative = held_out.representative[self.rows]
        self.answers = take(held_out.probabilities, self.rows)  # the judges' too
        self.held_out = {name: self.answers[name] for name in experts}
        least = min(_LEAST_ANSWERS, len(self.rows) // 4)
        self._voting = [n for n, rows in self.held_out.items() if answered(rows).sum() >= least]
        self._voters: dict[tuple[int | None, tuple[str, ...]], tuple[Voter, np.ndarray]] = {}
        self._supported: dict[tuple[str, ...], bool] = {}
        self._trusts: dict[int | None, tuple[float, float]] = {}

    @property
    def voter(self) -> Voter:
        return self._fitted(tuple(self._voting or self.held_out), None)[0]

    @cached_property
    def folds(self) -> list[Fold]:
        targets = Targets({self.task.name: self.truth}, self.groups)
        everything = np.arange(len(self.rows))
        return make_folds(targets, seed=self._config.seed) or [Fold(everything[:0], everything)]

    def vote(self, probabilities: ByExpert, size: int, fold: int | None = None) -> Outcome:
        """With `fold`, by voters that were fitted without that fold's memes."""
        voted = self._by_voter(probabilities, size, fold)
        if not self._judges.experts:
            return voted
        task, judged = self.task, self._judges.vote(probabilities, size)
        called = _called(judged)
        in_harm, in_label = self._trust(fold)
        # A label with no examples has only its judges, so there all that they say counts.
        unlearned = task.mask(task.harmful) & ~self.learned
        calls = judged.vote.probabilities[:, self._learned_harm].sum(axis=1) * called
        labels = in_label * self._shares(judged) + (1 - in_label) * self._shares(voted, judged)
        added = judged.vote.probabilities * unlearned + in_harm * calls[:, None] * labels
        left = (1 - added.sum(axis=1, keepdims=True)).clip(min=0)
        combined = added + left * voted.vote.probabilities
        choices = likeliest(task, combined)
        changed = choices != likeliest(task, voted.vote.probabilities)
        return Outcome(
            task,
            Vote(combined, np.where(changed, choices, voted.vote.decided())),
            np.where(changed, judged.agreement, voted.agreement),
            voted.unjudged & (judged.unjudged | ~(unlearned | called[:, None])),
        )

    def _by_voter(self, probabilities: ByExpert, size: int, fold: int | None) -> Outcome:
        task = self.task
        combined, agreement = fallback(task, size), np.zeros(size)
        choices, unjudged = combined.argmax(axis=1), np.tile(to_judge(task), (size, 1))
        voting = {name: probabilities[name] for name in self._voting if name in probabilities}
        for rows, given in by_who_answered(voting):
            if any(map(self._config.has_say, given)):
                vote, agreement[rows] = self._combine(given, fold)
                if (unsupported := self._unsupported(tuple(given))).any():
                    vote = _without(task, vote, unsupported)
                combined[rows], choices[rows] = vote.probabilities, vote.decided()
                unjudged[rows] = unsupported | (task.mask(task.harmful) & ~self.learned)
        return Outcome(task, Vote(combined, choices), agreement, unjudged)

    def out_of_fold(self, probabilities: ByExpert) -> Outcome:
        """Each held-out meme, decided by a voter that was fitted without it."""
        order = np.argsort(np.concatenate([fold.held_out for fold in self.folds]))
        parts = [
            self.vote(take(probabilities, fold.held_out), len(fold.held_out), number)
            for number, fold in enumerate(self.folds)
        ]
        columns = [(x.vote.probabilities, x.vote.decided(), x.agreement, x.unjudged) for x in parts]
        combined, choices, agreement, unjudged = (
            np.concatenate(arrays)[order] for arrays in zip(*columns, strict=True)
        )
        return Outcome(self.task, Vote(combined, choices), agreement, unjudged)

    def _trust(self, fold: int | None) -> tuple[float, float]:
        """From 0 to 1, how far the judges' calls count: that there is harm, and of which label."""
        if fold not in self._trusts:
            task, rows = self.task, self._training_rows(fold)
            rows = rows[self._held_out_calls[rows]]
            given, truth = take(self.answers, rows), self.truth[rows]
            voted = self._by_voter(given, len(rows), fold)
            judged = self._judges.vote(given, len(rows))
            harmful = self._learned_harm[truth]
            without = task.harm(voted.vote.probabilities)
            with_call = without + (1 - without) * task.harm(judged.vote.probabilities)
            cells = np.flatnonzero(harmful), truth[harmful]
            self._trusts[fold] = (
                _mixing_weight(*(np.where(harmful, x, 1 - x) for x in (with_call, without))),
                _mixing_weight(self._shares(judged)[cells], self._shares(voted, judged)[cells]),
            )
        return self._trusts[fold]

    @cached_property
    def _held_out_calls(self) -> np.ndarray:
        return _called(self._judges.vote(self.answers, len(self.rows)))

    @property
    def _learned_harm(self) -> np.ndarray:
        return self.learned & self.task.mask(self.task.harmful)

    def _shares(self, outcome: Outcome, otherwise: Outcome | None = None) -> np.ndarray:
        """How the harm is split between the labels that had examples."""
        harm = outcome.vote.probabilities + 1e-9 * (self._shares(otherwise) if otherwise else 1)
        harm = harm * self._learned_harm
        return harm / harm.sum(axis=1, keepdims=True)

    def _training_rows(self, fold: int | None) -> np.ndarray:
        return np.arange(len(self.rows)) if fold is None else self.folds[fold].train

    def _combine(self, given: ByExpert, fold: int | None) -> tuple[Vote, np.ndarray]:
        voter, boost = self._fitted(tuple(given), fold)
        vote, agreement = combine(voter, self._of_learned_labels(given))
        if vote.choices is not None:
            choices = vote.choices
        elif self._config.metric == "accuracy":
            choices = likeliest(voter.task, vote.probabilities)
        else:
            choices = (vote.probabilities * boost).argmax(axis=1)
        combined = np.zeros((len(agreement), len(self.task.labels)))
        combined[:, self.learned] = vote.probabilities
        return Vote(combined, np.flatnonzero(self.learned)[choices]), agreement

    def _fitted(self, experts: tuple[str, ...], fold: int | None) -> tuple[Voter, np.ndarray]:
        """The voter, and how far the metric favours each label."""
        if (fold, experts) not in self._voters:
            given, truth = self._examples(experts, fold)
            given = self._of_learned_labels(given)
            voter = self._config.voter.create("voter", self.task.only(self.learned))
            truth = (np.cumsum(self.learned) - 1)[truth]
            trusted = (name for name in experts if name in self._trusted)
            voter.trusted = tuple(x for x in trusted if not _outdone(x, voter.task, given, truth))
            with component_errors("voter", voter.name):
                voter.fit(given, truth)
            boost = np.ones(self.learned.sum())
            if self._config.metric != "accuracy" and len(truth):
                boost = f1_boost(combine(voter, given)[0].probabilities, self._config.metric)
            self._voters[fold, experts] = voter, boost
        return self._voters[fold, experts]

    def _examples(self, experts: Sequence[str], fold: int | None) -> tuple[ByExpert, np.ndarray]:
        """The memes that all of these experts answered, and their labels."""
        rows = self._training_rows(fold)
        given, truth = {name: self.held_out[name][rows] for name in experts}, self.truth[rows]
        if (drawn := self._counterexamples).keys() >= set(experts):
            given = {name: np.concatenate([given[name], drawn[name]]) for name in experts}
            benign = np.argmax(self.learned & self.task.mask(self.task.harmless))
            truth = np.r_[truth, np.full(len(drawn[experts[0]]), benign)]
        complete = np.all([answered(rows) for rows in given.values()], axis=0)
        return take(given, complete), truth[complete]

    def _of_learned_labels(self, probabilities: ByExpert) -> ByExpert:
        if self.learned.all():
            return probabilities
        kept = {name: rows[:, self.learned] + 1e-12 for name, rows in probabilities.items()}
        return {name: rows / rows.sum(axis=1, keepdims=True) for name, rows in kept.items()}

    def _unsupported(self, experts: tuple[str, ...]) -> np.ndarray:
        """The hostile labels, where their judges abstained and the rest go by topic alone."""
        judges = [name for name in self._trusted if self._config.has_say(name)]
        if not self.task.hostile or not judges or set(judges) & set(experts):
            return self.task.mask(())
        if experts not in self._supported:
            self._supported[experts] = self._find_what_is_missed(experts, judges)
        return self.task.mask(() if self._supported[experts] else self.task.hostile)

    def _find_what_is_missed(self, experts: Sequence[str], judges: Sequence[str]) -> bool:
        """Whether these experts rank the hostile memes that the judges miss above the others."""
        from scipy.stats import mannwhitneyu

        columns = self.task.mask(self.task.hostile)
        hostile = columns[self.truth]
        hostility = {name: rows[:, columns].sum(axis=1) for name, rows in self.held_out.items()}
        found = np.any([hostility[name] > hostile.mean() for name in judges], axis=0)
        scores = np.mean([hostility[name] for name in experts], axis=0)
        missed, others = scores[hostile & ~found], scores[~hostile]
        missed, others = missed[np.isfinite(missed)], others[np.isfinite(others)]
        if len(missed) < _LEAST_MISSED or not len(others):
            return False
        return bool(mannwhitneyu(missed, others, alternative="greater").pvalue < _SIGNIFICANCE)


def _called(outcome: Outcome) -> np.ndarray:
    return outcome.task.harm(outcome.vote.probabilities) > 0.5


def _mixing_weight(by_judges: np.ndarray, by_voter: np.ndarray) -> float:
    """The judges' likeliest share in a mixture, given the chance that each gave to the truth."""
    weights = np.linspace(0.01, 1, 100)
    mixed = np.outer(weights, by_judges) + np.outer(1 - weights, by_voter)
    fit = _UPHELD_CALLS * np.log(weights) + np.log(mixed + 1e-9).sum(axis=1)
    return float(weights[fit.argmax()])


def _outdone(judge: str, task: Task, given: ByExpert, truth: np.ndarray) -> bool:
    """Whether this judge is plainly of little use here, and the others together rank better."""
    harmful = task.mask(task.harmful)[truth]
    others = [task.harm(rows) for name, rows in given.items() if name != judge]
    if not others or (own := auroc(harmful, task.harm(given[judge]))) is None:
        return False
    error = np.sqrt((1 / harmful.sum() + 1 / (~harmful).sum()) / 12)
    theirs = auroc(harmful, np.mean(others, axis=0)) or 0
    return bool(own + _STANDARD_ERRORS * error < _USEFUL_AUROC and own < theirs)


def _without(task: Task, vote: Vote, labels: np.ndarray) -> Vote:
    harmful = vote.probabilities * (task.mask(task.harmful) & ~labels)
    combined = with_benign_rest(task, harmful, vote.probabilities)
    return Vote(combined, likeliest(task, combined))
