"""The LightningModule of the subgraph models."""

from torch import Tensor

from kgbench.bounds import NonNegative
from kgbench.graph.triples import Graph
from kgbench.models.contrastive import Contrastive
from kgbench.models.snri.batches import InductiveDataModule
from kgbench.models.snri.network import Snri
from kgbench.nn.batch import Batch
from kgbench.registry import register


@register("module", "snri")
class SnriModule(Contrastive):
    """SNRI (Xu et al. 2022), https://arxiv.org/abs/2208.00850, by default with similarity-based negative sampling.

    Inductive link prediction: a triple is scored by its enclosing subgraph, so no entity has an embedding.

        score = linear([mean of the nodes ; head ; tail ; relation ; relational paths])
        loss = the stage's loss + infomax * the mutual-information loss

    It is tested on the data's second graph, if there is one.

    Args, beside those of `Contrastive`:
        k: Hops of the subgraph.
        max_nodes: Per subgraph.
        width, layers: Of the graph network.
        infomax: As above.
        profile_length: Incoming edges that describe an entity.
    """

    model_name = "snri"
    network: Snri
    forks = False

    def configure(self, *, infomax: NonNegative = 0.0) -> None:
        self.infomax = infomax

    def data_module(self, graph: Graph) -> InductiveDataModule:
        return InductiveDataModule(graph, self.stage.batch_size, self.seed, self.network.extract)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        if not self.infomax:
            return super().training_step(batch, batch_idx)
        scores, infomax = self.network.with_infomax(batch)
        return self.loss(scores, batch.negatives) + self.infomax * infomax


@register("module", "grail")
class GrailModule(SnriModule):
    """GraIL (Teru et al. 2020), https://arxiv.org/abs/1911.06962: score = linear([mean ; head ; tail ; relation]).

    Its arguments are those of `SnriModule`, without `infomax` and `profile_length`.
    """

    model_name = "grail"
