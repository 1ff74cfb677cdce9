"""Predictors whose scores can be ranked on the device that made them."""

import numpy as np
from torch import Tensor

from kgbench.graph.chunks import ScoreAnywhere
from kgbench.nn.predicting import Predictor


class TensorPredictor:
    """A base that gives `Predictor.score_all` from `tensor_scores`."""

    def tensor_scores(self, queries: np.ndarray, slot: int) -> Tensor:
        """`score_all`, before it is copied to the host."""
        raise NotImplementedError

    def score_all(self, queries: np.ndarray, slot: int) -> np.ndarray:
        return self.tensor_scores(queries, slot).numpy(force=True)


def scores_to_rank(predictor: Predictor) -> ScoreAnywhere:
    """Its `score_all`, left on the device unless a subclass has changed it."""
    if isinstance(predictor, TensorPredictor) and type(predictor).score_all is TensorPredictor.score_all:
        return predictor.tensor_scores
    return predictor.score_all
