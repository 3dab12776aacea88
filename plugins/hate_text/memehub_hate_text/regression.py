"""A regression that starts from given log-probabilities, and leaves them slowly."""

from typing import NamedTuple

import numpy as np

import memehub
from memehub.toolkit import Prior, fit_logistic

# Prior precisions. The intercept is nearly free, since it cannot change a ranking.
_INTERCEPT, _START, _LOGITS, _POOLED = 0.3, 25.0, 300.0, 0.5
_LEAST_SLOPE = 0.1  # no labels can turn the start's ranking upside down
# With far fewer labels than this, the pooled states hardly move an informed start.
_ENOUGH = 400

Head = dict[str, np.ndarray]


class Inputs(NamedTuple):
    """A row per text, from its worst passage."""

    start: np.ndarray  # the untrained log-probabilities
    logits: np.ndarray
    pooled: np.ndarray

    def take(self, rows: np.ndarray) -> "Inputs":
        return Inputs(*(part[rows] for part in self))


def fit(inputs: Inputs, y: np.ndarray) -> Head:
    start, logits, pooled = inputs
    centre = pooled.mean(axis=0)
    caution = 1 + _ENOUGH / len(y) if start.any() else 1
    deviations = (caution * np.repeat([_LOGITS, _POOLED], [logits.shape[1], len(centre)])) ** -0.5
    # Scaled so that the prior is a unit normal, which the optimiser finds easier.
    head = fit_logistic(
        y,
        start.shape[1],
        features=[np.hstack([logits, pooled - centre]) * deviations],
        scores=start[..., None],
        scales=Prior(1, _START, _LEAST_SLOPE),
        bias=Prior(precision=_INTERCEPT),
        tolerance=1e-6,
    )
    weights = np.vstack([head.bias, head.weights * deviations[:, None]])
    return {"slope": head.scales, "weights": weights, "centre": centre}


def predict(head: Head | None, inputs: Inputs) -> np.ndarray:
    start, logits, pooled = inputs
    if head is None:
        return memehub.softmax(start)
    features = np.column_stack([np.ones(len(logits)), logits, pooled - head["centre"]])
    return memehub.softmax(head["slope"] * start + features @ head["weights"])
