"""The LightningModule of PASSLEAF and UKGE."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgbench.bounds import NonNegative
from kgbench.data.dataset import Dataset
from kgbench.graph.triples import Graph
from kgbench.kernels.transfer import host
from kgbench.models.contrastive import Contrastive
from kgbench.models.passleaf.batches import UncertainDataModule
from kgbench.models.passleaf.network import ConfidenceNetwork
from kgbench.nn.batch import Batch, Negatives
from kgbench.registry import register


@register("module", "passleaf")
class PassleafModule(Contrastive):
    """PASSLEAF (Chen et al. 2021), https://ojs.aaai.org/index.php/AAAI/article/view/16522.

    It embeds an uncertain knowledge graph. In a graph without confidences, every fact has confidence 1.

        f = sigmoid(w * score + β)
        loss = mean (f - c)² over facts + mean (f - label)² over generated triples + ranking * the stage's loss

    A fresh negative's label is 0. One from the pool, the default sampler, has the f of the time when it was drawn.

    Args, beside those of `Contrastive`:
        scorer: "complex", "distmult", "rotate", "rotate_free" or "transe".
        width: Real numbers per embedding.
        link: From the score to a confidence: "logistic" or "rectified".
        l2: The weight of the facts' squared embeddings.
        ranking: As above. The paper has none.
    """

    model_name = "passleaf"
    network: ConfidenceNetwork
    needs_confidence = labels_negatives = True

    def configure(self, *, ranking: NonNegative) -> None:  # type: ignore[override]
        self.ranking = ranking

    def whole_settings(self, dataset: Dataset) -> dict[str, Any]:
        # With every target at 0 or 1, the embeddings learn the training facts by heart unless they are held back.
        return {"width": 64, "weight_decay": 1e-5} if dataset.confidence is None else {}

    def data_module(self, graph: Graph) -> UncertainDataModule:
        return UncertainDataModule(graph, self.stage.batch_size, self.seed)

    def training_step(self, batch: Batch, batch_idx: int) -> dict[str, Any]:  # type: ignore[override]
        """The loss, and the corruptions' (rows, n) confidences, for a pool to keep."""
        negatives, rows = batch.negatives, len(batch.triples)
        parts = [host(batch.triples)[: rows // 2], batch.corrupted().reshape(-1, 3)]
        if negatives.pooled is not None:
            parts.append(host(negatives.pooled.triples))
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


@register("module", "ukge")
class UkgeModule(PassleafModule):
    """UKGE (Chen et al. 2019), https://arxiv.org/abs/1811.10667: PASSLEAF's loss with DistMult, and no pool."""

    model_name = "ukge"


def _generated(fresh: Tensor, pooled: Tensor, negatives: Negatives) -> Tensor:
    valid = torch.ones_like(fresh) if negatives.valid is None else negatives.valid
    errors = (fresh.square() * valid).sum()
    if negatives.pooled is not None:
        errors = errors + (pooled - negatives.pooled.labels).square().sum()
    return errors / (valid.sum() + len(pooled)).clamp(min=1)
