"""Whether spot checks show a model's limit to be broken, however often they are looked at.

Two limits are shares of the harmful and of the harmless memes, so the checks are drawn from all
that the model judges, doubted memes too.

The test is the Shiryaev-Roberts e-detector of Shin, Ramdas and Rinaldo, "E-detectors: a
nonparametric framework for sequential change detection": a sum of likelihood ratios, one begun at
each trial, so a long good stretch hides no change. Here their weights add up to 1. The sum is then
an e-process, and by Ville's inequality it ever reaches 1 / risk with a chance of at most that risk.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from memehub import Decision, Task
from memehub.toolkit import ErrorLimits

RISK = 0.05  # the chance that a model which keeps all its limits is ever stopped
_ODDS_RATIOS = np.array([1.25, 2, 4, 16, 64])  # how far over the limit the rate might be
_DECAY = 0.25  # the trials after the nth share a weight of (n + 1) ** -_DECAY


class Outcome(StrEnum):
    """What the service did with a meme, for one task."""

    CLEARED = "cleared"
    ACCUSED = "accused"  # with no benign label, every automatic decision is of this kind
    DOUBTED = "doubted"
    REPOST = "repost"  # a person had decided it
    APPEALED = "appealed"  # the platform overturned an answer that needed no review

    @classmethod
    def of(cls, task: Task, decision: Decision) -> Outcome:
        if decision.needs_review:
            return cls.DOUBTED
        return cls.CLEARED if decision.label in task.harmless else cls.ACCUSED


SIDES = {Outcome.CLEARED: "clearing", Outcome.ACCUSED: "accusing"}


class Check(NamedTuple):
    number: int  # its place among the model's checks, from 1
    outcome: str
    harmful: bool | None  # what a person found; None until then, or if no label is benign
    overturned: bool | None  # whether they gave another label; None until then


@dataclass(frozen=True)
class Breach:
    side: str
    option: str  # a field of ErrorLimits
    evidence: str  # a sentence
    number: int  # of the check that showed it


def breaches(
    checks: Sequence[Check], task: Task, limits: ErrorLimits, risk: float = RISK
) -> Iterator[Breach]:
    """The limits that these checks show to be broken.

    A check that nobody has decided counts in the model's favour. So the order in which people
    work, and what they leave undone, cannot cause a false stop.
    """
    if not checks:
        return
    numbers = np.array([check.number for check in checks])
    outcomes = np.array([check.outcome for check in checks])
    pending = np.array([check.overturned is None for check in checks])
    harmful = np.array([bool(check.harmful) for check in checks])
    overturned = np.array([bool(check.overturned) for check in checks])
    cleared, accused = outcomes == Outcome.CLEARED, outcomes == Outcome.ACCUSED
    harmless = ~harmful & ~pending
    tests = [_Test("accusing", "max_error", accused, overturned, "automatic labels were wrong")]
    if task.harmless:
        could_be_caught, could_be_spared = pending & ~cleared, pending & ~accused
        missed, wronged = "harmful memes were cleared", "harmless memes were called harmful"
        tests = [
            _Test("clearing", "max_missed", harmful | could_be_caught, cleared, missed),
            _Test("accusing", "max_accused", harmless | could_be_spared, accused, wronged),
            _Test("clearing", "max_error", cleared, overturned, "cleared memes were overturned"),
            *tests,
        ]
    for side, option, trials, errors, what in tests:
        limit = getattr(limits, option)
        places, wrong = numbers[trials], errors[trials]
        if not wrong.any() or not 0 < limit < 1:
            continue
        evidence = _log_evidence(places, wrong, limit, numbers[0] - 1)
        if len(over := np.flatnonzero(evidence >= np.log(len(tests) / risk))):
            recent = _worst_stretch(wrong[: over[0] + 1], limit)
            sentence = (
                f"In a run of spot checks {recent.sum()} of {len(recent)} {what}, "
                f"which breaks --{option.replace('_', '-')} {100 * limit:g}%."
            )
            yield Breach(side, option, sentence, int(places[over[0]]))


class _Test(NamedTuple):
    side: str
    option: str  # a field of ErrorLimits
    trials: np.ndarray  # the checks that the limit is a share of
    errors: np.ndarray
    what: str


def _log_evidence(numbers: np.ndarray, wrong: np.ndarray, limit: float, start: int) -> np.ndarray:
    """The log of the e-value after each trial, against an error rate of at most `limit`.

    `numbers` are the trials' rising places in a stream, after `start`. What lies between them
    is no evidence either way.
    """
    rates = _ODDS_RATIOS * limit / (1 - limit + _ODDS_RATIOS * limit)
    steps = np.where(wrong[:, None], np.log(rates / limit), np.log((1 - rates) / (1 - limit)))
    after = np.cumsum(steps, axis=0)
    # A ratio begun in a gap equals the one begun at the next trial, which takes its weight.
    left = (np.r_[start, numbers] + 1.0) ** -_DECAY
    weights = np.log(-np.diff(left))[:, None]
    sums = after + np.logaddexp.accumulate(weights - (after - steps), axis=0)
    return np.logaddexp.reduce(sums, axis=1) - np.log(len(rates))


def _worst_stretch(wrong: np.ndarray, limit: float) -> np.ndarray:
    """The last trials, back to where the errors beyond the limit's are most."""
    excess = np.cumsum(wrong[::-1] - limit)
    return wrong[-(int(excess.argmax()) + 1) :]
