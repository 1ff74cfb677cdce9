"""PASSLEAF's sample pool (Chen et al. 2021)."""

from fractions import Fraction
from typing import Any, Literal

import numpy as np
import torch
from pytorch_lightning import LightningModule, Trainer

from kgbench.bounds import Count, Positive, Share
from kgbench.errors import InputError
from kgbench.graph.corrupt import NONE_LEFT, draw_any, draw_uniform
from kgbench.graph.triples import HEAD, Graph
from kgbench.kernels.transfer import send
from kgbench.negatives.ring import Ring
from kgbench.negatives.sampler import ForModule, NegativeSampler, Wanted, per_positive
from kgbench.nn.batch import Batch, Labelled, Negatives
from kgbench.registry import register


@register("sampler", "pool")
class PoolSampler(NegativeSampler):
    """Uniform corruptions, of which a growing share gives way to earlier ones, labelled by the model of their time.

    From epoch `fill_from`, counted from 1, each step's corruptions enter the pool. After epoch `use_after`, the share
    grows by `ramp` an epoch, up to `max_share`. A `capacity` of "step" keeps one step's rows.
    """

    needs_labels = reads_network = True

    def __init__(
        self,
        graph: Graph,
        wanted: Wanted,
        *,
        fill_from: Count,
        use_after: Count,
        ramp: Positive,
        max_share: Share,
        capacity: Count | Literal["step"],
        side: Literal["both", "head"],
        spare_known: bool,
        loop: bool,
    ) -> None:
        super().__init__(graph, wanted)
        if fill_from >= use_after:
            raise InputError(f"negatives.fill_from={fill_from} must be below negatives.use_after={use_after}.")
        self.fill_from, self.use_after, self.capacity, self.side = fill_from, use_after, capacity, side
        self.ramp, self.max_share = Fraction(str(ramp)), Fraction(str(max_share))  # floats would round a count down
        self.spare_known = spare_known or wanted.spares_more
        self.loop = loop and wanted.loops
        self.ring: Ring | None = None
        self.epoch, self.device = 1, torch.device("cpu")

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        super().setup(trainer, pl_module, stage)
        self.device = trainer.strategy.root_device

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.epoch = trainer.current_epoch + 1

    def pooled_count(self, generated: int) -> int:
        return int(generated * min(self.max_share, self.ramp * max(0, self.epoch - self.use_after)))

    def draw(self, positives: np.ndarray, seed: int) -> Negatives:
        random, size = np.random.default_rng(seed), self.graph.num_entities
        slots = self.choose_slots(positives, random)
        if self.spare_known:
            ids = draw_uniform(self.excluded(positives, slots), size, self.wanted.each, seed)
        else:
            ids = draw_any(len(positives), size, self.wanted.each, seed)
        if self.loop:
            ids[:, 0] = np.where((loops := self.loops(positives, slots)) == NONE_LEFT, ids[:, 0], loops)
        fresh = per_positive(ids, slots)
        order = random.permutation(fresh.ids.numel())  # in which corruptions are replaced, and stored
        self._stored = order
        if self.side == "head":
            is_head = slots[order // self.wanted.each] == HEAD
            self._stored, order = order[is_head], np.concatenate([order[is_head], order[~is_head]])
        count = min(self.pooled_count(len(order)), self.ring.held if self.ring else 0)
        replaced = torch.zeros(fresh.ids.shape, dtype=torch.bool)
        replaced.numpy().ravel()[order[:count]] = True
        pooled = self.ring.take(int(random.integers(self.ring.held)), count) if self.ring and count else None
        valid = ~replaced if fresh.valid is None else fresh.valid & ~replaced
        return fresh._replace(valid=valid, pooled=pooled)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Batch, batch_idx: int
    ) -> None:
        if self.epoch >= self.fill_from and self.max_share:
            self.keep(batch, outputs["confidences"])

    def keep(self, batch: Batch, confidences: torch.Tensor) -> None:
        """Push the corruptions of the last draw, with the model's (rows, n) confidences in them."""
        if self.ring is None:
            self.ring = Ring(len(self._stored) if self.capacity == "step" else int(self.capacity), self.device)
        triples = torch.from_numpy(batch.corrupted().reshape(-1, 3).take(self._stored, 0))
        self.ring.push(Labelled(triples, confidences.take(send(self._stored, confidences.device))))

    def state_dict(self) -> dict[str, Any]:
        return self.ring.state_dict() if self.ring else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.ring = Ring.restored(state_dict, self.device)


class Pool(ForModule, PoolSampler):
    """PASSLEAF's pool of self-labelled samples, https://ojs.aaai.org/index.php/AAAI/article/view/16522.

    In epoch t, the share min(max_share, ramp * (t - use_after)) of the negatives comes from the pool.

    Args:
        n: Negatives per positive and side.
        settings: `fill_from`, `use_after`, `ramp`, `max_share`, `capacity` and the rest of conf/negatives/pool.yaml.
    """

    name = "pool"
