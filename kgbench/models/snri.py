"""The LightningModule of the subgraph models."""

from torch import Tensor

from kgbench.bounds import NonNegative
from kgbench.config.settings import Stage
from kgbench.data.inductive import InductiveDataModule
from kgbench.graph.triples import Graph
from kgbench.models.contrastive import Contrastive
from kgbench.nn.batch import Batch
from kgbench.nn.snri import Snri
from kgbench.registry import register


@register("module", "snri")
class SnriModule(Contrastive):
    """The stage's loss plus `infomax` times the mutual-information loss. At 0, it trains GraIL too."""

    network: Snri
    forks = False

    def __init__(self, network: Snri, stage: Stage, seed: int, *, infomax: NonNegative = 0.0) -> None:
        super().__init__(network, stage, seed)
        self.infomax = infomax

    def data_module(self, graph: Graph) -> InductiveDataModule:
        return InductiveDataModule(graph, self.stage.batch_size, self.seed, self.network.extract)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        if not self.infomax:
            return super().training_step(batch, batch_idx)
        scores, infomax = self.network.with_infomax(batch)
        return self.loss(scores, batch.negatives) + self.infomax * infomax
