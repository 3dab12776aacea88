"""A multinomial regression that starts from given log-probabilities, and leaves them slowly."""

import numpy as np

import memehub

# Prior precisions. The intercept is nearly free, since it cannot change a ranking.
_INTERCEPT, _START, _LOGITS, _POOLED = 0.3, 25.0, 300.0, 0.5
# With far fewer labels than this, the pooled states hardly move an informed start.
_ENOUGH = 400


def fit(
    start: np.ndarray, logits: np.ndarray, pooled: np.ndarray, y: np.ndarray
) -> dict[str, np.ndarray]:
    from scipy.optimize import minimize

    centre = pooled.mean(axis=0)
    features = _features(logits, pooled, centre)
    caution = 1 + _ENOUGH / len(y) if start.any() else 1
    precision = np.repeat(
        [_INTERCEPT, _LOGITS * caution, _POOLED * caution], [1, logits.shape[1], pooled.shape[1]]
    )
    # Scaled so that the prior is a unit normal, which the optimiser also finds easier.
    features /= np.sqrt(precision)
    truth = np.eye(start.shape[1])[y]

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        # The start's slope is an exponential, so no labels can turn the ranking upside down.
        slope = np.exp(parameters[0] / np.sqrt(_START))
        weights = parameters[1:].reshape(features.shape[1], -1)
        probabilities = memehub.softmax(slope * start + features @ weights)
        errors = probabilities - truth
        value = -np.log(probabilities[truth == 1] + 1e-12).sum() + parameters @ parameters / 2
        by_slope = (errors * start).sum() * slope / np.sqrt(_START)
        return value, np.append(by_slope, features.T @ errors) + parameters

    size = 1 + features.shape[1] * start.shape[1]
    best = minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B").x
    return {
        "slope": np.exp(best[:1] / np.sqrt(_START)),
        "weights": best[1:].reshape(features.shape[1], -1) / np.sqrt(precision)[:, None],
        "centre": centre,
    }


def predict(
    model: dict[str, np.ndarray], start: np.ndarray, logits: np.ndarray, pooled: np.ndarray
) -> np.ndarray:
    features = _features(logits, pooled, model["centre"])
    return memehub.softmax(model["slope"] * start + features @ model["weights"])


def _features(logits: np.ndarray, pooled: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(logits)), logits, pooled - centre])
