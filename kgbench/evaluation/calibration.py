"""Turning the features of candidate facts into probabilities, from validation facts alone."""

from typing import NamedTuple

import numpy as np
from scipy import special

_RIDGE = 1.0  # a unit normal prior on standardised weights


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
    """
    from scipy import optimize  # slow to import, and predicting has no need of it

    centre, scale = features.mean(0), np.maximum(features.std(0), 1e-6)
    inputs = np.column_stack([(features - centre) / scale, np.ones(len(features))])
    prior = np.append(np.full(features.shape[1], ridge), 0)
    share = np.minimum(validation_share, 1 - 1e-9)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ weights
        p = special.expit(logits)
        loss = -(counts * np.where(in_validation, special.log_expit(logits), np.log1p(-share * p))).sum()
        slopes = counts * (1 - p) * np.where(in_validation, -1, share * p / (1 - share * p))
        return loss + prior @ weights**2 / 2, inputs.T @ slopes + prior * weights

    start = np.append(
        np.zeros(features.shape[1]), special.logit(np.clip(in_validation.mean() / share.mean(), 1e-6, 0.5))
    )
    weights = optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x
    return Calibration(centre, scale, weights, features.min(0), features.max(0))
