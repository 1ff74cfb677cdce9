"""The ranker as a torchmetrics metric."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from kgbench.evaluation.ranker import Ranks, rank_answers, summarise_sides
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, TAIL
from kgbench.kernels.transfer import host, send


class RankingMetrics(Metric):
    """MRR, mean rank and Hits@k of link prediction: filtered and raw, for heads and for tails.

    rank = 1 + higher + tied / 2. It keeps eight integers per query.

    Args:
        known: The facts that filtered ranking leaves out, such as `dataset.known`.
        options: Those of `torchmetrics.Metric`.
    """

    full_state_update = False
    is_differentiable = False
    rows: list[Tensor]

    def __init__(self, known: KnownTriples, **options: Any) -> None:
        super().__init__(**options)
        self.known = known
        self.add_state("rows", default=[], dist_reduce_fx="cat")  # (queries, 8): slot, triple, the fields of Ranks

    def update(self, scores: Tensor, queries: Tensor, slot: int) -> None:
        """Rank the answers of (rows, 3) queries, given the (rows, entities) scores of everything in `slot`."""
        triples = host(queries).astype(np.int64)
        ranks = rank_answers(scores, triples, slot, self.known)
        rows = np.column_stack([np.full(len(triples), slot), triples, *ranks])
        self.rows.append(send(rows, self.device))

    def compute(self) -> dict[str, Tensor]:
        columns = dim_zero_cat(self.rows).cpu().numpy().T
        summary = summarise_sides(Ranks(*columns[4:]), columns[0])
        return {key: torch.tensor(value, dtype=torch.float64) for key, value in summary.items()}

    def ranked_both_ways(self) -> tuple[np.ndarray, Ranks]:
        """From all processes: the (rows, 3) triples, which were ranked on both sides, and their (2, rows) ranks."""
        with self.sync_context():
            rows = dim_zero_cat(self.rows).cpu().numpy()
        sides = np.stack([rows[rows[:, 0] == slot] for slot in (HEAD, TAIL)])
        return sides[0, :, 1:4], Ranks(*sides[:, :, 4:].transpose(2, 0, 1))
