"""The voters: two that only weigh the experts, and the default, which fits regressions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

import memehub
from memehub import toolkit

_FLOOR = 1e-4  # no expert is believed beyond this
_SCALE_DEVIATION = 0.3  # of the prior. With few memes, scales stay near their means
_LEAST_SCALE = 0.1  # so that memes are still ranked when held-out scores show nothing
# Beside a trusted expert, another gets no say until it helps by this many standard errors.
_SIGNIFICANCE = 1.5

ByExpert = Mapping[str, np.ndarray]


class Average(memehub.Voter):
    """The weighted mean of the experts' probabilities."""

    name = "average"

    def combine(self, probabilities: Mapping[str, np.ndarray]) -> memehub.Vote:
        return memehub.Vote(self.mean(probabilities))


class Majority(memehub.Voter):
    """The LT-EDI paper's weighted vote. Its probabilities are shares of the vote."""

    name = "majority"

    def combine(self, probabilities: Mapping[str, np.ndarray]) -> memehub.Vote:
        shares = self.shares(probabilities)
        leading = np.isclose(shares, shares.max(axis=1, keepdims=True))
        # The paper is silent on ties; label order would be an arbitrary way to break them.
        return memehub.Vote(shares, np.where(leading, self.mean(probabilities), -1).argmax(axis=1))


class _Step(NamedTuple):
    """One choice between sets of labels, fitted on the memes that have any of them."""

    options: np.ndarray  # a row per label and a column per option; 1 where the option has the label
    scales: dict[str, float]
    offsets: np.ndarray
    loss: float


class Stacked(memehub.Voter):
    """One scale per expert and one offset per choice, fitted for calibrated probabilities.

    It chooses first whether a meme is harmful, and then its label, so that rare labels do not
    split the evidence of harm.
    """

    name = "stacked"

    def fit(self, held_out: ByExpert, truth: np.ndarray) -> None:
        super().fit(held_out, truth)
        if self.settings.weights:
            self._steps = self._fit_steps({name: held_out[name] for name in self.weights}, truth)
            return
        self._steps = self._fit_steps(held_out, truth)
        if self.dropped:
            without = self._fit_steps({name: held_out[name] for name in self.weights}, truth)
            # Akaike: a weight that is of no use on new memes still lowers this loss by about 1.
            if sum(x.loss for x in without) <= sum(x.loss + 1 for x in self._steps):
                self._steps = without
            else:
                self.dropped = ()
        # An expert's influence is its scale times how far its answers range.
        first = self._steps[0]
        influence = {
            name: scale * _spread(_log_odds(held_out[name], first.options)) + 1e-9
            for name, scale in first.scales.items()
        }
        self.weights = {name: x / sum(influence.values()) for name, x in influence.items()}

    def combine(self, probabilities: ByExpert) -> memehub.Vote:
        factors = []
        for options, scales, offsets, _ in self._steps:
            parts = [x * _log_odds(probabilities[name], options) for name, x in scales.items()]
            chances = memehub.softmax(np.sum(parts, axis=0) + offsets) @ options.T
            factors.append(np.where(options.any(axis=1), chances, 1))
        return memehub.Vote(np.prod(factors, axis=0))

    def _fit_steps(self, held_out: ByExpert, truth: np.ndarray) -> list[_Step]:
        each, benign = np.eye(len(self.task.labels)), self.task.mask(self.task.harmless)
        choices = [each[:, benign], each[:, ~benign]]
        if benign.any():
            choices.insert(0, np.column_stack([benign, ~benign]).astype(float))
        return [self._fit_step(x, held_out, truth) for x in choices if x.shape[1] > 1]

    def _fit_step(self, options: np.ndarray, held_out: ByExpert, truth: np.ndarray) -> _Step:
        rows, names = options[truth].any(axis=1), sorted(held_out)
        targets = options[truth[rows]]
        x = np.stack([_log_odds(held_out[name][rows], options) for name in names], axis=2)
        leading = np.array([name in self.trusted for name in names])
        mixing = np.eye(len(names))
        if self.settings.weights:  # the user's proportions stand; only their scale is fitted
            mixing, leading = np.array([[self.weights[name]] for name in names]), np.array([True])
            x = x @ mixing
        elif not leading.any():
            leading[:] = True
        mean = leading / leading.sum()
        lasso = np.where(leading, 0, _SIGNIFICANCE * _gradient_noise(x, targets))
        prior = toolkit.Prior(mean, _SCALE_DEVIATION**-2, _LEAST_SCALE * mean, lasso)
        head = toolkit.fit_logistic(
            targets.argmax(axis=1), options.shape[1], scores=x, scales=prior
        )
        scales = dict(zip(names, (mixing @ head.scales).tolist(), strict=True))
        return _Step(options, scales, head.bias, head.loss)


def _log_odds(probabilities: np.ndarray, options: np.ndarray) -> np.ndarray:
    chances = probabilities @ options + 1e-12
    logs = np.log(chances / chances.sum(axis=1, keepdims=True) + _FLOOR)
    return logs - logs.mean(axis=1, keepdims=True)


def _spread(log_odds: np.ndarray) -> float:
    return float(log_odds.std(axis=0).mean()) if len(log_odds) else 1


def _gradient_noise(x: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Per expert, the standard error of the loss's gradient if it knew nothing."""
    if not len(x):
        return np.zeros(x.shape[2])
    terms = np.einsum("nk,nke->ne", targets - targets.mean(axis=0), x - x.mean(axis=0))
    return np.sqrt((terms**2).sum(axis=0))
