"""The default voter: a small logistic regression over the experts' log-probabilities."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

import memehub

_FLOOR = 1e-4  # no expert is believed beyond this
# The priors' spreads. With few memes, weights stay near an even average and offsets near 0.
_WEIGHT_SPREAD, _OFFSET_SPREAD = 0.3, 1.0
_LEAST_SCALE = 0.1  # so that memes are still ranked when held-out scores show nothing


class Stacked(memehub.Voter):
    """One weight per expert and one offset per label, fitted for calibrated probabilities."""

    name = "stacked"

    def fit(self, held_out: Mapping[str, np.ndarray], truth: np.ndarray) -> None:
        super().fit(held_out, truth)
        if self.settings.weights:  # the user's proportions stand; only their scale is fitted
            mixed = sum(w * _evidence(held_out[name]) for name, w in self.weights.items())
            values, _ = _regress([np.asarray(mixed)], truth)
            self._scales = {name: values[0] * w for name, w in self.weights.items()}
        else:
            values = self._fit_scales(held_out, truth)
        self._offsets = values[-len(self.task.labels) :]
        self._boost = _boost(self._chances(held_out))

    def combine(self, probabilities: Mapping[str, np.ndarray]) -> memehub.Vote:
        chances = self._chances(probabilities)
        return memehub.Vote(chances, (chances * self._boost).argmax(axis=1))

    def _fit_scales(self, held_out: Mapping[str, np.ndarray], truth: np.ndarray) -> np.ndarray:
        evidence = {name: _evidence(held_out[name]) for name in sorted(held_out)}
        values, loss = _regress(list(evidence.values()), truth)
        if self.dropped:
            rest = {name: rows for name, rows in evidence.items() if name not in self.dropped}
            fewer, higher = _regress(list(rest.values()), truth)
            # Akaike: a weight that is of no use on new memes still lowers this loss by about 1.
            if higher <= loss + 1:
                evidence, values = rest, fewer
            else:
                self.dropped = ()
        self._scales = dict(zip(evidence, values, strict=False))
        # An expert's sway is its scale times how far its opinions range.
        spread = {
            name: rows.std(axis=0).mean() if len(rows) else 1 for name, rows in evidence.items()
        }
        sway = {name: float(self._scales[name] * spread[name]) + 1e-9 for name in evidence}
        self.weights = {name: own / sum(sway.values()) for name, own in sway.items()}
        return values

    def _chances(self, probabilities: Mapping[str, np.ndarray]) -> np.ndarray:
        parts = [scale * _evidence(probabilities[name]) for name, scale in self._scales.items()]
        return memehub.softmax(np.sum(parts, axis=0) + self._offsets)


def _evidence(probabilities: np.ndarray) -> np.ndarray:
    logs = np.log(probabilities + _FLOOR)
    return logs - logs.mean(axis=1, keepdims=True)


def _regress(evidence: Sequence[np.ndarray], truth: np.ndarray) -> tuple[np.ndarray, float]:
    """Positive scales, then offsets; and the log loss. By Newton's method."""
    x = np.stack(evidence, axis=2)
    _, labels, experts = x.shape
    prior = np.array([1 / experts] * experts + [0] * labels)
    stiffness = np.array([_WEIGHT_SPREAD**-2] * experts + [_OFFSET_SPREAD**-2] * labels)
    lowest = np.array([_LEAST_SCALE / experts] * experts + [-np.inf] * labels)
    answers = np.eye(labels)[truth]

    def judged(values: np.ndarray) -> tuple[np.ndarray, float, float]:
        chances = memehub.softmax(x @ values[:experts] + values[experts:])
        loss = -float(np.log((chances * answers).sum(axis=1) + 1e-300).sum())
        return chances, loss, loss + stiffness @ (values - prior) ** 2 / 2

    values = prior
    chances, loss, cost = judged(values)
    for _ in range(50):
        error, weighted = chances - answers, x * chances[..., None]
        slope = np.r_[np.einsum("nk,nke->e", error, x), error.sum(axis=0)]
        slope += stiffness * (values - prior)
        means, across = np.c_[weighted.sum(axis=1), chances], weighted.sum(axis=0)
        square = weighted.reshape(-1, experts).T @ x.reshape(-1, experts)
        curve = np.block([[square, across.T], [across, np.diag(chances.sum(axis=0))]])
        curve += np.diag(stiffness) - means.T @ means
        free = (values > lowest) | (slope < 0)
        step = np.zeros_like(values)
        step[free] = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        tries = (np.maximum(values - step / 2**halved, lowest) for halved in range(12))
        better = next((own for own in tries if judged(own)[2] < cost - 1e-7), None)
        if better is None:
            break
        values = better
        chances, loss, cost = judged(values)
    return values, loss


def _boost(chances: np.ndarray) -> np.ndarray:
    """How far to favour rare labels when deciding, for the best macro-F1.

    The F1 is the one expected under the probabilities, which is steadier than the one observed.
    """
    labels = chances.shape[1]
    true = chances.sum(axis=0)

    def expected_f1(boost: np.ndarray) -> float:
        chosen = np.eye(labels)[(chances * boost).argmax(axis=1)]
        return (2 * (chosen * chances).sum(axis=0) / (chosen.sum(axis=0) + true + 1)).mean()

    return max(((true + 1) ** -power for power in np.linspace(0, 1, 11)), key=expected_f1)
