"""DSKG's LightningModule."""

from torch import Tensor
from torch.nn import functional

from kgbench.bounds import Count
from kgbench.config.settings import Stage
from kgbench.data.datamodule import TriplesDataModule
from kgbench.data.sequences import DirectedDataModule
from kgbench.graph.triples import RELATION, Graph
from kgbench.models.contrastive import Contrastive
from kgbench.nn.batch import Batch, Negatives
from kgbench.nn.dskg import Dskg, Read
from kgbench.nn.kernels.softmax import log_sum_exp
from kgbench.nn.losses import columns_among, cross_entropy, less_log_q, mask_copies
from kgbench.registry import register


@register("module", "dskg")
class DskgModule(Contrastive):
    """The stage's loss over entities, plus the exact cross-entropy over relations."""

    network: Dskg

    def __init__(self, network: Dskg, stage: Stage, seed: int, *, together: Count) -> None:
        super().__init__(network, stage, seed)
        self.together = together

    def data_module(self, graph: Graph) -> TriplesDataModule:
        return DirectedDataModule(graph, self.stage.batch_size, self.seed, self.together)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        read = self.network.read(batch)
        loss = self._entity_loss(read, batch.negatives)
        if read.subjects is None:
            return loss
        logits, relations = self.network.relation_head(read.subjects), read.triples[read.first, RELATION]
        return loss + functional.cross_entropy(logits, relations, reduction="none")[read.groups].mean()

    def _entity_loss(self, read: Read, negatives: Negatives) -> Tensor:
        if not self.is_shared_softmax(negatives) or self.stage.loss["temperature"] != 1:
            return self.loss(self.network.candidates(read, negatives.ids), negatives)
        vectors, biases, answers, (others,) = self.network.output_rows(read, negatives.ids)
        own = (read.queries.index_select(0, read.groups) * vectors.index_select(0, answers)).sum(1) + biases[answers]
        (own, offsets), valid = less_log_q(own, biases[others], negatives), negatives.valid
        if valid is not None and len(read.first) < len(valid):  # a group shares its negatives, less all its answers
            columns = columns_among(others, len(vectors))
            valid, drawn = valid.index_select(0, read.first), columns[answers] >= 0
            valid[read.groups[drawn], columns[answers[drawn]]] = False
            mask_copies(valid, others, columns)
        totals = log_sum_exp(read.queries, vectors.index_select(0, others), offsets, valid)
        return cross_entropy(own, totals.index_select(0, read.groups))
