"""What trains one stage. Every rank builds the same from the same order."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from pytorch_lightning import LightningModule

from kgbench import registry
from kgbench.config.settings import Settings, Stage
from kgbench.data.datamodule import TriplesDataModule
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import Graph
from kgbench.negatives.sampler import NegativeSampler, Wanted
from kgbench.nn.network import Network


class Parts(NamedTuple):
    network: Network
    module: LightningModule
    sampler: NegativeSampler
    data: TriplesDataModule


@dataclass(frozen=True)
class Order:
    settings: Settings
    name: str  # of the stage
    graph: Graph
    epochs: int
    deadline: float | None = None  # by the first rank's `time.perf_counter`, which alone decides; validation included
    checkpoint: dict[str, Any] | None = None  # to resume from
    passes: int = 1  # in which a device takes its share of a batch
    validation_seconds: float = 0  # an estimate, for a time limit

    @property
    def stage(self) -> Stage:
        return self.settings.stages[self.name]

    @property
    def epochs_done(self) -> int:
        return self.checkpoint["epoch"] + 1 if self.checkpoint else 0

    def build(self) -> Parts:
        stage, settings, seed = self.stage, self.settings, derive_seed(self.settings.seed, self.name)
        torch.manual_seed(seed)
        network = registry.build("network", stage.network, self.graph)
        wanted = Wanted(stage.negatives, stage.shared_negatives, stage.loop_negatives, settings.negatives.likely_true)
        sampler = registry.build("sampler", settings.sampler, self.graph, wanted)
        module = registry.build("module", stage.module, network, stage, seed)
        module.first_seed = derive_seed(settings.seed, next(iter(settings.stages)))
        data = module.data_module(self.graph)
        data.steps.set_epoch(self.epochs_done)  # workers start on their batches before Lightning sets it
        data.forks = module.forks and not sampler.reads_network
        return Parts(network, module, sampler, data)
