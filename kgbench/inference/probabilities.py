"""The probability of a triple, which is the same however it is asked for."""

from typing import Any

import numpy as np

from kgbench.graph.triples import HEAD, RELATION, TAIL
from kgbench.inference.eligibility import Eligibility


def probabilities(predictor: Any, eligible: Eligibility, triples: np.ndarray) -> np.ndarray:
    """(rows,) by the predictor of a network that `gives_probabilities`: 1 if supplied, and 0 if never an answer.

    NaN for a relation that is no target.
    """
    from scipy import special  # slow to import, and most models give no probabilities

    dataset = eligible.dataset
    is_turned = dataset.symmetric[triples[:, RELATION]] & (triples[:, HEAD] > triples[:, TAIL])
    triples = np.where(is_turned[:, None], triples[:, ::-1], triples)
    found = dataset.known.contains(triples).astype(np.float64)
    is_open = (found == 0) & eligible.allows(triples)
    found[is_open] = special.expit(predictor.classify(triples[is_open]))
    found[(found == 0) & ~dataset.is_target[triples[:, RELATION]]] = np.nan
    return found
