"""ConvKB (Nguyen et al. 2018)."""

from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor, nn

from kgbench.bounds import Count, DropoutRate
from kgbench.kernels.convolution import DropoutMasks, convkb_scores, fixed_terms
from kgbench.kernels.dispatch import fused
from kgbench.kernels.lanes import LANES
from kgbench.kernels.sweep import SortedColumns
from kgbench.nn.scorer import Queries, Scorer
from kgbench.registry import register

# Below either size, sorting costs more than it saves.
_SWEEP_MIN_ENTITIES = 4096
_SWEEP_MIN_QUERIES = 128


@register("scorer", "convkb")
class ConvKB(Scorer):
    """score = w . dropout(relu(filters * [h, r, t] + biases)) + w₀, the 1x3 filters sliding over the width.

    `init="translation"` starts near TransE, whose geometry the vectors of an earlier stage have.
    """

    def __init__(
        self, width: int, *, filters: Count, dropout: DropoutRate, init: Literal["random", "translation"]
    ) -> None:
        super().__init__(width)
        self.dropout = dropout
        # The ranges are those of nn.Conv2d and nn.Linear.
        self.filters = nn.Parameter(torch.empty(filters, 4).uniform_(-1, 1) / 3**0.5)  # head, relation, tail, bias
        self.weights = nn.Parameter(torch.empty(filters, width).uniform_(-1, 1) / (filters * width) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(()))
        if init == "translation":
            self._start_near_transe()

    @torch.no_grad()
    def _start_near_transe(self) -> None:
        signs = 1 - 2 * (torch.arange(len(self.filters)) % 2)
        self.filters.mul_(torch.tensor([0.2, 0.2, 0.2, 0.05]))
        self.filters.add_(signs[:, None] * torch.tensor([1.0, 1.0, -1.0, 0.0]))
        self.weights.fill_(-2 / len(self.filters))

    def forward(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        columns = torch.stack(torch.broadcast_tensors(heads, relations, tails), -2)  # (..., 3, width)
        activations = torch.relu(self.filters[:, :3] @ columns + self.filters[:, 3:])  # (..., filters, width)
        activations = nn.functional.dropout(activations, self.dropout, self.training)
        return activations.flatten(-2) @ self.weights.flatten() + self.bias

    def candidates(self, queries: Queries, vectors: Tensor, candidates: Tensor) -> Tensor:
        masks = DropoutMasks.draw(self.weights, len(queries.slots), self.dropout if self.training else 0.0)
        tensors = queries.anchors, queries.relations, vectors, self.filters, self.weights
        return convkb_scores(*tensors, queries.slots, candidates, masks) + self.bias

    def as_arrays(self) -> dict[str, Any]:
        return {"name": "convolving"} | {name: each.detach().cpu().numpy() for name, each in self.named_parameters()}

    def cells_per_score(self, vectors: Tensor) -> int:
        return 0 if fused(vectors) else self.weights.numel()

    def ranker(self, vectors: Tensor, expected_queries: int) -> Callable[[Queries], Tensor]:
        if not fused(vectors) or len(vectors) < _SWEEP_MIN_ENTITIES or expected_queries < _SWEEP_MIN_QUERIES:
            return super().ranker(vectors, expected_queries)
        columns = SortedColumns(vectors)

        def score_all(queries: Queries) -> Tensor:
            scores = vectors.new_empty(len(queries.slots), len(vectors))
            gains = self.filters[:, int(queries.slots[0])]
            for anchors, relations, slots, out in zip(*(part.split(LANES) for part in (*queries, scores)), strict=True):
                columns.scores(fixed_terms(anchors, relations, self.filters, slots), gains, self.weights, out)
            return scores.add_(self.bias)

        return score_all
