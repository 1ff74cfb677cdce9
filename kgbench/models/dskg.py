"""DSKG's LightningModule."""

from torch import Tensor
from torch.nn import functional

from kgbench.data.datamodule import BothSidesDataModule
from kgbench.errors import InputError
from kgbench.graph.triples import RELATION, Graph
from kgbench.models.contrastive import Contrastive
from kgbench.nn.batch import Batch, Negatives
from kgbench.nn.dskg import Dskg, Read
from kgbench.nn.kernels.softmax import shared_softmax_loss
from kgbench.registry import register


@register("module", "dskg")
class DskgModule(Contrastive):
    """The stage's loss over entities, plus the exact cross-entropy over relations."""

    network: Dskg

    def data_module(self, graph: Graph) -> BothSidesDataModule:
        if self.stage.batch_size == 1:
            raise InputError("DSKG normalises each batch, so its batch_size must be 2 or more.")
        return BothSidesDataModule(graph, self.stage.batch_size, self.seed)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        read = self.network.read(batch)
        loss = self._entity_loss(read, batch.negatives)
        if read.subjects is None:
            return loss
        return loss + functional.cross_entropy(self.network.relation_head(read.subjects), read.triples[:, RELATION])

    def _entity_loss(self, read: Read, negatives: Negatives) -> Tensor:
        if len(negatives.ids) > 1 or self.stage.loss != {"name": "softmax", "temperature": 1}:
            return self.loss(self.network.candidates(read, negatives.ids), negatives)
        vectors, biases, answers, (others,) = self.network.output_rows(read, negatives.ids)
        own, offsets = (read.queries * vectors.index_select(0, answers)).sum(1) + biases[answers], biases[others]
        if negatives.log_q is not None:
            own, offsets = own - negatives.log_q.answers, offsets - negatives.log_q.negatives[0]
        return shared_softmax_loss(read.queries, own, vectors.index_select(0, others), offsets, negatives.valid)
