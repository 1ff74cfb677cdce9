"""A network for uncertain graphs that asks two questions apart: is this a fact, and how sure would its source be?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy import optimize, special
from torch import Tensor

from kgbench.bounds import Count, NonNegative
from kgbench.graph.triples import Graph
from kgbench.models.passleaf.network import ConfidenceNetwork
from kgbench.nn.embedding import EmbeddingNetwork
from kgbench.registry import register

_START = np.array([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])
_RIDGE = 0.01  # towards _START, for graphs with few facts to calibrate on


@register("network", "calibrated")
class CalibratedNetwork(EmbeddingNetwork):
    """It ranks by its own score s. A second, narrower network gives a level v, learned from facts' confidences alone.

    The confidence is sigmoid(a · [s, v, 1]) * sigmoid(b · [s, v, 1]).
    """

    uncertain = True
    calibration: Tensor  # (2, 3): a and b

    def __init__(
        self,
        graph: Graph,
        *,
        encoder: Mapping[str, Any],
        scorer: Mapping[str, Any],
        loop_bias: bool,
        n3: NonNegative,
        level_width: Count,
        level_l2: NonNegative,
    ) -> None:
        super().__init__(graph, encoder=encoder, scorer=scorer, loop_bias=loop_bias, n3=n3)
        table = {"name": "table", "width": level_width, "unit": False}
        self.level = ConfidenceNetwork(graph, encoder=table, scorer=scorer, link="logistic", l2=level_l2)
        self.level.slope.requires_grad_(False).fill_(1)  # a learned one would grow until the penalty means nothing
        self.register_buffer("calibration", torch.tensor(_START, dtype=torch.float32))

    def confidences(self, triples: np.ndarray) -> np.ndarray:
        return _confidences(self._features(triples), self.calibration.cpu().numpy()).astype(np.float32)

    def calibrate(self, triples: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        """Weighted least squares, on triples that training has not seen."""
        features, roots = self._features(triples), np.sqrt(weights)

        def residuals(flat: np.ndarray) -> np.ndarray:
            errors = roots * (_confidences(features, flat.reshape(2, 3)) - targets)
            return np.concatenate([errors, _RIDGE**0.5 * (flat - _START.ravel())])

        fitted = optimize.least_squares(residuals, _START.ravel(), ftol=1e-5).x
        self.calibration.copy_(torch.from_numpy(fitted).float().view(2, 3))

    def _features(self, triples: np.ndarray) -> np.ndarray:
        scores = [network.predictor(0).score(triples) for network in (self, self.level)]
        return np.stack([*scores, np.ones(len(triples))])


def _confidences(features: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    return special.expit(calibration @ features).prod(0)
