"""Which decisions need no review, so that the error limits hold on new memes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from memehub.contracts.task import Task
from memehub.contracts.voter import Vote
from memehub.decision.outcome import Outcome
from memehub.errors import examples
from memehub.registry.options import ErrorLimits
from memehub.scoring.statistics import effective_size, safe_confidence

_RISK = 0.05  # each limit holds with 95% confidence
_FAIR_DRAWS = "from spot checks, or from a folder or stream that was reviewed whole"


class Sample(NamedTuple):
    """Held-out decisions, with their true labels."""

    outcome: Outcome
    truth: np.ndarray
    groups: np.ndarray
    representative: np.ndarray  # limits are fitted on these alone


class _Bound(NamedTuple):
    limit: str  # a field of ErrorLimits
    verb: str
    at_risk: str


_MISSED = _Bound("max_missed", "cleared", "harmful")
_ACCUSED = _Bound("max_accused", "called harmful", "harmless")


@dataclass(frozen=True)
class Side:
    """For one kind of decision: the least confidence, and the margin to exceed."""

    confidence: float = math.inf
    margin: float = math.inf
    why_not: str = ""  # set when no such decision can be automatic

    def admits(self, confidence: np.ndarray, margin: np.ndarray) -> np.ndarray:
        return (confidence >= self.confidence) & (margin > self.margin)


@dataclass(frozen=True)
class Thresholds:
    """Clearing and accusing are bounded apart, or where harm is rare one would hide the other."""

    task: Task
    clearing: Side = Side()
    accusing: Side = Side()  # with no benign label, every decision is of this kind

    @classmethod
    def fit(cls, sample: Sample, limits: ErrorLimits, rows: np.ndarray, kept: float) -> Thresholds:
        """On these rows. Of the decisions that the limits allow, the surest share is `kept`.

        Whether there are enough memes goes by all rows, so that a fold's thresholds stand for the
        final ones.
        """
        outcome, truth, groups, representative = sample
        task, vote, eligible = outcome.task, outcome.vote, outcome.may_be_automatic
        benign = task.mask(task.harmless)
        used = representative & np.isin(np.arange(len(truth)), rows)
        where = "in training" if np.isin(groups, groups[representative]).all() else _FAIR_DRAWS
        harm, confidence = task.harm(vote.probabilities), vote.confidence()
        cleared, wrong = benign[vote.decided()], vote.decided() != truth
        max_error = f"--max-error {100 * limits.max_error:g}%"

        def side(made: np.ndarray, margin: float, verb: str) -> Side:
            counted = made & used & eligible
            least = safe_confidence(confidence[counted], wrong[counted], limits.max_error)
            if least < math.inf:
                allowed = confidence[counted & (confidence >= least)]
                return Side(float(np.quantile(allowed, 1 - kept)), margin)
            cause = f"too few held-out decisions were sure and right to meet {max_error}"
            if not counted.any():
                cause = f"no held-out meme was {verb}, whatever the limits"
            return Side(why_not=f"No meme is {verb} with no review: {cause}.")

        def bounded(
            bound: _Bound, made: np.ndarray, margins: np.ndarray, at_risk: np.ndarray
        ) -> Side:
            limit, at_risk = getattr(limits, bound.limit), at_risk & representative
            margins = np.where(eligible, margins, -math.inf)
            option = f"--{bound.limit.replace('_', '-')} {100 * limit:g}%"
            if (lacking := memes_lacking(groups[at_risk], limit)) or not (at_risk & used).any():
                need = f"{lacking:,} more {bound.at_risk} memes {where}" if limit else "certainty"
                return Side(
                    why_not=f"No meme is {bound.verb} with no review: {option} needs {need}."
                )
            margin = _upper_quantile(
                margins[at_risk & used], effective_size(groups[at_risk]), limit
            )
            allowed = made & (margins > margin)
            found, unbounded = side(allowed, margin, bound.verb), side(made, margin, bound.verb)
            if not found.why_not:
                return found
            if unbounded.why_not:  # it would fail without this limit too
                return unbounded
            cause = f"no held-out decision was sure enough for {option}"
            if (allowed & used).any():
                cause = f"{option} leaves too few held-out decisions to show that {max_error} holds"
            return Side(why_not=f"No meme is {bound.verb} with no review: {cause}.")

        if not task.harmless:
            return cls(task, accusing=side(~cleared, -math.inf, "decided"))
        clearing = bounded(_MISSED, cleared, -harm, ~benign[truth])
        return cls(task, clearing, bounded(_ACCUSED, ~cleared, harm, benign[truth]))

    @classmethod
    def withheld(cls, task: Task, reason: str) -> Thresholds:
        return cls(task, accusing=Side(why_not=f"No meme is decided with no review: {reason}."))

    def lacking_examples(self, labels: Sequence[str]) -> Thresholds:
        why_not = (
            f"No meme is cleared with no review: training had no example of {examples(labels)}."
        )
        return replace(self, clearing=Side(why_not=why_not))

    def any_possible(self) -> bool:
        return min(self.clearing.confidence, self.accusing.confidence) < math.inf

    def automatic(self, vote: Vote) -> np.ndarray:
        harm, confidence = self.task.harm(vote.probabilities), vote.confidence()
        return np.where(
            self._clears(vote),
            self.clearing.admits(confidence, -harm),
            self.accusing.admits(confidence, harm),
        )

    def possible(self, vote: Vote) -> np.ndarray:
        """Whether any confidence could make each decision automatic."""
        clearing, accusing = (side.confidence < math.inf for side in (self.clearing, self.accusing))
        return np.where(self._clears(vote), clearing, accusing)

    def why_not(self) -> list[str]:
        return list(dict.fromkeys(s.why_not for s in (self.clearing, self.accusing) if s.why_not))

    def _clears(self, vote: Vote) -> np.ndarray:
        return self.task.mask(self.task.harmless)[vote.decided()]


def memes_lacking(groups: np.ndarray, limit: float) -> float:
    """How many unrelated memes must be added before even the most extreme one is a safe bound."""
    if not limit:
        return math.inf
    needed = math.ceil(math.log(_RISK) / math.log1p(-limit))
    if effective_size(groups) >= needed:
        return 0
    # Solves (memes + k)^2 / (squares + k) = needed, which is the effective size with k more.
    squares = (np.unique(groups, return_counts=True)[1] ** 2).sum()
    total = (needed + math.sqrt(needed**2 + 4 * needed * (squares - len(groups)))) / 2
    return max(math.ceil(total - len(groups)), 1)


def _upper_quantile(values: np.ndarray, size: int, limit: float) -> float:
    """A value that at most `limit` of new values exceed, but for a chance of `_RISK`.

    It is an order statistic, so it assumes nothing of the scores or of how common the memes are.
    """
    from scipy.special import bdtr

    rank = int((bdtr(np.arange(size), size, limit) <= _RISK).sum())
    return float(np.sort(values)[-max(rank * len(values) // size, 1)])
