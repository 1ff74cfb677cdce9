"""The ranker as a torchmetrics metric."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from kgbench.evaluation.ranker import Ranks, rank_answers, summarise_sides
from kgbench.graph.known import KnownTriples


class RankingMetrics(Metric):
    """Tie-aware MRR, mean rank and hits: filtered and raw, heads and tails. It keeps five integers per query."""

    full_state_update = False
    is_differentiable = False
    rows: list[Tensor]

    def __init__(self, known: KnownTriples, **options: Any) -> None:
        super().__init__(**options)
        self.known = known
        self.add_state("rows", default=[], dist_reduce_fx="cat")  # (queries, 5): the slot, then the fields of Ranks

    def update(self, scores: Tensor, queries: Tensor, slot: int) -> None:
        """Rank the answers of (rows, 3) queries, given the (rows, entities) scores of everything in `slot`."""
        scores = scores.detach().to("cpu", torch.promote_types(scores.dtype, torch.float32))
        ranks = rank_answers(scores.numpy(), queries.cpu().long().numpy(), slot, self.known)
        self.rows.append(torch.from_numpy(np.column_stack([np.full(len(queries), slot), *ranks])).to(self.device))

    def compute(self) -> dict[str, Tensor]:
        slots, *counts = dim_zero_cat(self.rows).cpu().numpy().T
        summary = summarise_sides(Ranks(*counts), slots)
        return {key: torch.tensor(value, dtype=torch.float64) for key, value in summary.items()}
