"""The network of PASSLEAF and UKGE: a scorer's output, mapped to a confidence."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.bounds import NonNegative
from kgbench.graph.relabel import relabel
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph
from kgbench.nn.batch import Batch
from kgbench.nn.embedding import EmbeddingNetwork
from kgbench.nn.network import Predictor
from kgbench.nn.tensor_predictor import TensorPredictor, scores_to_rank
from kgbench.registry import register

_DISTANCE_OFFSET = 2.0


@register("network", "confidence")
class ConfidenceNetwork(EmbeddingNetwork):
    """The score is z = w S + β, with 2 added to a distance's S. The confidence is sigmoid(z), or clip(z, 0, 1)."""

    uncertain = True

    def __init__(
        self,
        graph: Graph,
        *,
        encoder: Mapping[str, Any],
        scorer: Mapping[str, Any],
        link: Literal["logistic", "rectified"],
        loop_bias: bool = False,
        l2: NonNegative = 0.0,
    ) -> None:
        super().__init__(graph, encoder=encoder, scorer=scorer, loop_bias=loop_bias, l2=l2)
        self.multiplies = False  # the scores are mapped
        self.link, self.slope, self.intercept = link, nn.Parameter(torch.zeros(())), nn.Parameter(torch.zeros(()))

    def penalised(self, batch: Batch) -> tuple[Tensor, Tensor | float]:
        scores, penalty = super().penalised(batch)
        return self._mapped(scores), penalty

    def logits(self, triples: np.ndarray, facts: int = 0) -> tuple[Tensor, Tensor | float]:
        """z of (rows, 3) triples, and the penalty on the vectors of the first few, which are `facts`."""
        entities, local = relabel(triples[:, [HEAD, TAIL]].ravel())
        ids = self.tensor(np.column_stack([local[::2], triples[:, RELATION], local[1::2]]))
        vectors = self.encoder(entities, triples[:facts])
        with torch.autocast(ids.device.type, enabled=False):
            scores = self.scorer.triples(vectors.entities, vectors.relations, ids)
        scores = self._with_loop_bias(scores, ids[:, HEAD], ids[:, TAIL], ids[:, RELATION])
        return self._mapped(scores), self.penalty(vectors, *ids[:facts].T)

    def unclipped(self, logits: Tensor) -> Tensor:
        """What training compares with a confidence. Clipping would end the gradient."""
        return logits.sigmoid() if self.link == "logistic" else logits

    @torch.no_grad()
    def confidences(self, triples: np.ndarray) -> np.ndarray:
        return self.unclipped(torch.from_numpy(self.predictor(0).score(triples))).clamp(0, 1).numpy()

    def predictor(self, expected_queries: int) -> Predictor:
        zero, slope = self._mapped(self.slope.new_zeros(())).item(), self.slope.item()
        return _Mapped(super().predictor(expected_queries), slope, zero)

    def _mapped(self, scores: Tensor) -> Tensor:
        return self.slope * (scores + _DISTANCE_OFFSET * self.scorer.distance) + self.intercept


class _Mapped(TensorPredictor):
    def __init__(self, inner: Predictor, slope: float, zero: float) -> None:
        self.inner, self.slope, self.zero = inner, slope, zero

    def score(self, triples: np.ndarray) -> np.ndarray:
        return self._in_place(self.inner.score(triples)).numpy()

    def tensor_scores(self, queries: np.ndarray, slot: int) -> Tensor:
        return self._in_place(scores_to_rank(self.inner)(queries, slot))

    def _in_place(self, scores: np.ndarray | Tensor) -> Tensor:
        return torch.as_tensor(scores).mul_(self.slope).add_(self.zero)
