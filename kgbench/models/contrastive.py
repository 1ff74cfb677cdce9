"""The LightningModule of every stage that learns to score facts above their negatives."""

import functools
from typing import Any, ClassVar

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from kgbench import registry
from kgbench.config.settings import Stage
from kgbench.data.datamodule import TriplesDataModule
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import Graph
from kgbench.nn.batch import Batch, Negatives
from kgbench.nn.network import Network
from kgbench.nn.optimiser import OPTIMISERS, clip_gradient_norm


@registry.register("module", "contrastive")
class Contrastive(LightningModule):
    """A network, its loss and its optimiser. Validation is a callback, so this never holds a held-out triple."""

    forks: ClassVar[bool] = True  # its batches can be made in forked workers, where no parallel kernel may run
    needs_confidence: ClassVar[bool] = False  # of each training fact

    def __init__(self, network: Network, stage: Stage, seed: int) -> None:
        super().__init__()
        self.network = network
        self.stage = stage
        self.seed = self.first_seed = seed  # the second is that of the run's first stage
        loss_settings = {key: value for key, value in stage.loss.items() if key != "name"}
        self.loss = functools.partial(registry.find("loss", stage.loss["name"]), **loss_settings)

    def __setattr__(self, name: str, value: Any) -> None:
        # Lightning sets this some forty times a step, and nn.Module's checks then take a tenth of a small step.
        (object.__setattr__ if name == "_current_fx_name" else LightningModule.__setattr__)(self, name, value)

    def data_module(self, graph: Graph) -> TriplesDataModule:
        """What feeds `training_step`."""
        return TriplesDataModule(graph, self.stage.batch_size, self.seed)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        if self.network.multiplies and self.is_shared_softmax(batch.negatives) and not batch.asks_relations:
            return self.network.softmax_loss(batch, self.stage.loss["temperature"])
        scores, penalty = self.network.penalised(batch)
        return self.loss(scores, batch.negatives) + penalty

    def is_shared_softmax(self, negatives: Negatives) -> bool:
        shared = len(negatives.ids) < len(negatives.slots)
        return shared and self.stage.loss["name"] == "softmax" and negatives.weights is None

    def backward(self, loss: Tensor, *arguments: Any, **options: Any) -> None:
        if self.trainer.world_size > 1:  # DDP waits for a gradient to every weight, and a step may not use them all
            loss = loss + 0 * sum(weight.flatten()[:1].sum() for weight in self.parameters())
        super().backward(loss, *arguments, **options)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        by_rows = self.stage.row_updates and self.device.type == "cpu" and self.trainer.world_size == 1
        tables = [module for module in self.network.modules() if isinstance(module, nn.Embedding)]
        for table in tables:
            table.sparse = by_rows
        others = [weight for weight in self.network.parameters() if all(weight is not table.weight for table in tables)]
        groups: list[dict[str, Any]] = [{"params": [table.weight for table in tables]}, {"params": others}]
        return OPTIMISERS[self.stage.optimiser](groups, self.stage.lr, self.stage.weight_decay)

    def on_train_epoch_start(self) -> None:
        # Both are functions of the epoch's number alone, so resuming or training on changes nothing.
        torch.manual_seed(derive_seed(self.seed, "dropout", self.current_epoch) + self.global_rank)
        halvings = self.current_epoch // self.stage.lr_halves_every if self.stage.lr_halves_every else 0
        rates = self.stage.lr, self.stage.network_lr or self.stage.lr
        for group, rate in zip(self.trainer.optimizers[0].param_groups, rates, strict=True):
            group["lr"] = rate / 2**halvings
        self.network.train()

    def configure_gradient_clipping(
        self,
        optimizer: torch.optim.Optimizer,
        gradient_clip_val: float | None = None,
        gradient_clip_algorithm: str | None = None,
    ) -> None:
        if gradient_clip_val:
            clip_gradient_norm(self.network.parameters(), gradient_clip_val)
