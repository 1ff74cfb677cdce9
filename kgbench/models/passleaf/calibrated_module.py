"""The LightningModule of the calibrated recipe for uncertain graphs."""

from typing import Any

import numpy as np
from torch import Tensor

from kgbench.bounds import Count, CountOrZero
from kgbench.graph.corrupt import false_triples
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import Graph
from kgbench.kernels.transfer import host
from kgbench.models.contrastive import Contrastive
from kgbench.models.passleaf.batches import UncertainDataModule
from kgbench.models.passleaf.calibrated_network import CalibratedNetwork
from kgbench.nn.batch import Batch
from kgbench.registry import register

_LARGEST_SHARE = 0.1
_FALSE_PER_SIDE = 2


@register("module", "calibrated")
class CalibratedModule(Contrastive):
    """The stage's ranking loss, in which a fact counts by its confidence, plus the level's squared error.

    `set_aside` training rows, and at most a tenth, are not trained on: they calibrate the confidence after each epoch.

    Args, beside those of `Contrastive`:
        scorer, width, n3: Of the embeddings that rank.
        level_width, level_l2: Of those that give a fact's level of confidence.
    """

    model_name, whole_stage = "calibrated", "train"
    network: CalibratedNetwork
    needs_confidence = True

    def configure(self, *, set_aside: CountOrZero) -> None:  # type: ignore[override]
        self.set_aside = set_aside

    def divide(self, graph: Graph, seed: int) -> list[np.ndarray]:
        """The rows that a stage of this seed sets aside, and the others."""
        order = np.random.default_rng(derive_seed(seed, "aside")).permutation(len(graph.triples))
        return np.split(order, [min(self.set_aside, int(_LARGEST_SHARE * len(order)))])

    def data_module(self, graph: Graph) -> UncertainDataModule:
        assert graph.confidence is not None
        aside, kept = self.divide(graph, self.seed)
        known = graph.known
        false = false_triples(graph.triples[aside], known, _FALSE_PER_SIDE, self.seed)[0]
        self.examples = (  # facts and false triples weigh the same in all
            np.concatenate([graph.triples[aside], false]),
            np.concatenate([graph.confidence[aside], np.zeros(len(false))]),
            np.repeat([1, 0.5 / _FALSE_PER_SIDE], [len(aside), len(false)]),
        )
        rest = Graph(graph.triples[kept], graph.num_entities, graph.num_relations, graph.confidence[kept])
        return UncertainDataModule(rest, self.stage.batch_size, self.seed)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        facts = len(batch.triples) // 2
        logits, penalty = self.network.level.logits(host(batch.triples)[:facts], facts)
        level_loss = (logits.sigmoid() - batch.context[:facts]).square().mean() + penalty
        weighted = batch.negatives._replace(weights=batch.context / batch.context.mean().clamp(min=1e-6))
        return super().training_step(batch._replace(negatives=weighted), batch_idx) + level_loss

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        # Not in the epoch's last hook, which follows validation.
        is_last = batch_idx + 1 == self.trainer.num_training_batches or self.trainer.should_stop
        if is_last and len(self.examples[0]):
            self.network.calibrate(*self.examples)


@register("module", "catch_up")
class CatchUpModule(CalibratedModule):
    """Goes on from a `calibrated` stage with all facts, and keeps its calibration.

    Those that it set aside come `repeats` times an epoch, so that a rate too low to disturb the others teaches them.
    """

    whole_stage = "all"

    def configure(self, *, set_aside: CountOrZero, repeats: Count) -> None:  # type: ignore[override]
        self.set_aside, self.repeats = set_aside, repeats

    def divide(self, graph: Graph, seed: int) -> list[np.ndarray]:
        aside, others = super().divide(graph, self.first_seed)
        return [aside[:0], np.concatenate([np.tile(aside, self.repeats), others])]
