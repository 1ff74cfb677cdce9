"""Turning the features of candidate facts into probabilities, from validation facts alone."""

from typing import NamedTuple

import numpy as np
from scipy import special

_RIDGE = 1.0  # a unit normal prior on standardised weights
_MOST_STEPS, _HALVINGS = 60, 20
_CONVERGED = 1e-6  # the fall in the loss that a step promises


class Calibration(NamedTuple):
    centre: np.ndarray
    scale: np.ndarray
    weights: np.ndarray  # the intercept is last
    lowest: np.ndarray  # the range of each feature in the fit, beyond which nothing is known
    highest: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return special.expit(self.log_odds(features))

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        standard = (features.clip(self.lowest, self.highest) - self.centre) / self.scale
        return standard @ self.weights[:-1] + self.weights[-1]


def calibrate(
    features: np.ndarray,
    in_validation: np.ndarray,
    validation_share: np.ndarray | float,
    counts: np.ndarray | float = 1,
    ridge: float = _RIDGE,
) -> Calibration:
    """Logistic regression for the probability p that a candidate is a held-out fact.

    A held-out fact is in validation with probability `validation_share`, so the labels follow share * p. Test facts
    stay unread, among the unlabelled. `counts` says how many candidates each row stands for.
    It is fitted by Fisher scoring, which is over sooner than SciPy's optimisers are imported.
    """
    centre, scale = features.mean(0), np.maximum(features.std(0), 1e-6)
    inputs = np.column_stack([(features - centre) / scale, np.ones(len(features))])
    prior = np.append(np.full(features.shape[1], ridge), 0)
    share = np.minimum(validation_share, 1 - 1e-9)

    def loss(weights: np.ndarray) -> float:
        logits = inputs @ weights
        terms = np.where(in_validation, special.log_expit(logits), np.log1p(-share * special.expit(logits)))
        return float(prior @ weights**2 / 2 - (counts * terms).sum())

    weights = np.zeros(inputs.shape[1])
    weights[-1] = special.logit(np.clip(np.mean(counts * in_validation) / np.mean(counts * share), 1e-6, 0.5))
    lowest = loss(weights)
    for _ in range(_MOST_STEPS):
        p = special.expit(inputs @ weights)
        odds = share * p / (1 - share * p)
        gradient = inputs.T @ (counts * (1 - p) * np.where(in_validation, -1, odds)) + prior * weights
        information = (inputs.T * (counts * (1 - p) ** 2 * odds)) @ inputs + np.diag(prior + 1e-9)
        step = np.linalg.solve(information, gradient)
        if step @ gradient < _CONVERGED:
            break
        for tried in (weights - step / 2**halvings for halvings in range(_HALVINGS)):
            if (value := loss(tried)) < lowest:
                weights, lowest = tried, value
                break
        else:
            break
    return Calibration(centre, scale, weights, features.min(0), features.max(0))
