"""The callback that says what kind of negatives an epoch had."""

from collections import Counter
from typing import Any

import numpy as np
from pytorch_lightning import Callback, LightningModule, Trainer

from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import replace_slot
from kgbench.kernels.transfer import host
from kgbench.nn.batch import Batch

_COUNTED = 16384  # negatives per epoch. The batches are shuffled, so the first ones are a fair sample.


class NegativeShares(Callback):
    """It only watches, so the validation facts that it knows cannot reach the weights."""

    def __init__(self, validation: KnownTriples) -> None:
        self.validation = validation
        self.counts: Counter[str] = Counter()
        self.total = self.seen = 0
        self.pooled = 0.0
        self.shares: dict[str, float] = {}  # of the last epoch

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Batch, batch_idx: int
    ) -> None:
        if self.seen >= _COUNTED:
            return
        negatives = batch.negatives
        shape = min(len(batch.triples), -(-_COUNTED // negatives.ids.shape[1])), negatives.ids.shape[1]
        counted = np.ones(shape, bool) if negatives.valid is None else host(negatives.valid)[: shape[0]]
        rows, columns = np.nonzero(counted)
        ids = np.broadcast_to(host(negatives.ids)[: shape[0]], shape)[rows, columns]
        triples = replace_slot(host(batch.triples)[rows], host(negatives.slots)[rows], ids)
        self.counts["held_out"] += int(self.validation.contains(triples).sum())
        for name, marked in negatives.marks.items():
            self.counts[name] += int(host(marked)[rows, columns].sum())
        if negatives.pooled is not None:
            self.pooled += len(negatives.pooled.labels) * shape[0] / len(batch.triples)
        self.total += len(rows)
        self.seen += counted.size

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        shares = {f"negatives/{name}": count / max(1, self.total) for name, count in self.counts.items()}
        shares |= {"negatives/pooled": self.pooled / self.seen} if self.pooled else {}
        self.counts, self.total, self.seen, self.pooled = Counter(), 0, 0, 0.0
        self.shares = shares
        pl_module.log_dict(shares, rank_zero_only=True)
