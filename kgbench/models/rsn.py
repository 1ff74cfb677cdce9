"""RSN's LightningModule."""

from typing import Annotated

from annotated_types import Gt, Lt

from kgbench.bounds import Count
from kgbench.config.settings import Stage
from kgbench.data.datamodule import TriplesDataModule
from kgbench.data.sequences import WalkDataModule
from kgbench.graph.triples import Graph
from kgbench.models.dskg import DskgModule
from kgbench.nn.rsn import Rsn
from kgbench.registry import register


@register("module", "rsn")
class RsnModule(DskgModule):
    """DSKG's two losses, at every step of a random walk."""

    def __init__(
        self, network: Rsn, stage: Stage, seed: int, *, length: Count, depth_bias: Annotated[float, Gt(0), Lt(1)]
    ) -> None:
        super().__init__(network, stage, seed, together=1)
        self.length, self.depth_bias = length, depth_bias

    def data_module(self, graph: Graph) -> TriplesDataModule:
        return WalkDataModule(graph, self.stage.batch_size, self.seed, self.length, self.depth_bias)
