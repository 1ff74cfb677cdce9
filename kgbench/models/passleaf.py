"""The LightningModule of PASSLEAF and UKGE."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgbench.bounds import NonNegative
from kgbench.config.settings import Stage
from kgbench.data.uncertain import UncertainDataModule
from kgbench.graph.triples import Graph
from kgbench.models.contrastive import Contrastive
from kgbench.nn.batch import Batch, Negatives
from kgbench.nn.confidence import ConfidenceNetwork
from kgbench.registry import register


@register("module", "passleaf")
class PassleafModule(Contrastive):
    """The mean squared error of the facts, plus that of the generated triples, plus `ranking` times the stage's loss.

    A fresh corruption's target is 0, and a pool row's is its stored label.
    """

    network: ConfidenceNetwork
    needs_confidence = True

    def __init__(self, network: ConfidenceNetwork, stage: Stage, seed: int, *, ranking: NonNegative) -> None:
        super().__init__(network, stage, seed)
        self.ranking = ranking

    def data_module(self, graph: Graph) -> UncertainDataModule:
        return UncertainDataModule(graph, self.stage.batch_size, self.seed)

    def training_step(self, batch: Batch, batch_idx: int) -> dict[str, Any]:  # type: ignore[override]
        """The loss, and the corruptions' (rows, n) confidences, for a pool to keep."""
        negatives, rows = batch.negatives, len(batch.triples)
        parts = [batch.triples[: rows // 2].cpu().numpy(), batch.corrupted().reshape(-1, 3)]
        parts += [] if negatives.pooled is None else [negatives.pooled.triples.cpu().numpy()]
        logits, penalty = self.network.logits(np.concatenate(parts), rows // 2)
        bounds = [rows // 2, rows // 2 + len(parts[1])]
        facts, fresh, pooled = self.network.unclipped(logits).tensor_split(bounds)
        fresh = fresh.view(rows, -1)
        loss = (facts - batch.context[: rows // 2]).square().mean() + _generated(fresh, pooled, negatives) + penalty
        if self.ranking:
            own, others, _ = logits.tensor_split(bounds)
            scores = torch.cat([own.repeat(2)[:, None], others.view(rows, -1)], 1)
            loss = loss + self.ranking * self.loss(scores, negatives)
        return {"loss": loss, "confidences": fresh.detach().clamp(0, 1)}


def _generated(fresh: Tensor, pooled: Tensor, negatives: Negatives) -> Tensor:
    valid = torch.ones_like(fresh) if negatives.valid is None else negatives.valid
    errors = (fresh.square() * valid).sum()
    if negatives.pooled is not None:
        errors = errors + (pooled - negatives.pooled.labels).square().sum()
    return errors / (valid.sum() + len(pooled)).clamp(min=1)
