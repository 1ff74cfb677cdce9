"""TransE (Bordes et al. 2013)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from kgbench.graph.triples import TAIL
from kgbench.kernels.dispatch import fused
from kgbench.kernels.distance import l1_distances
from kgbench.kernels.lanes import pad_width
from kgbench.kernels.triples import Combine, Compare, triple_scores
from kgbench.nn.quadratic import Quadratic
from kgbench.nn.scorer import Queries, Scorer
from kgbench.registry import register


@register("scorer", "transe")
class TransE(Scorer):
    """score = -|h + r - t|₁"""

    distance, few_negatives = True, 4
    form = Combine.SUM, Compare.L1

    def forward(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        return -(heads + relations - tails).abs().sum(-1)

    def triples(self, entities: Tensor, relations: Tensor, ids: Tensor) -> Tensor:
        return triple_scores(Combine.SUM, Compare.L1, entities, relations, ids)

    def candidates(self, queries: Queries, vectors: Tensor, candidates: Tensor) -> Tensor:
        directions = torch.where(queries.slots == TAIL, 1.0, -1.0)[:, None]
        return l1_distances(torch.addcmul(queries.anchors, directions, queries.relations), vectors, candidates).neg_()

    def as_arrays(self) -> dict[str, Any]:
        return {"name": "combining", "how": "sum", "by": "l1"}

    def ranker(self, vectors: Tensor, expected_queries: int) -> Callable[[Queries], Tensor]:
        return super().ranker(pad_width(vectors) if fused(vectors) else vectors, expected_queries)  # once for all

    def cells_per_score(self, vectors: Tensor) -> int:
        return 0 if fused(vectors) else self.width


@register("scorer", "transe_squared")
class SquaredTransE(Quadratic):
    """score = -Σ (h + r - t)²"""

    how, distance = Combine.SUM, True
    form = how, Compare.SQUARES
