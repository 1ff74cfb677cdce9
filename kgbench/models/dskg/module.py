"""The LightningModules of DSKG and RSN."""

from typing import Annotated

from annotated_types import Gt, Lt
from torch import Tensor
from torch.nn import functional

from kgbench.bounds import Count
from kgbench.data.datamodule import TriplesDataModule
from kgbench.graph.triples import RELATION, TAIL, Graph
from kgbench.kernels.softmax import log_sum_exp
from kgbench.kernels.transfer import host
from kgbench.models.contrastive import Contrastive
from kgbench.models.dskg.batches import DirectedDataModule, WalkDataModule
from kgbench.models.dskg.network import Dskg, ReadSequences
from kgbench.nn.batch import Batch, Negatives
from kgbench.nn.losses import cross_entropy, leave_out, less_log_q, places_among
from kgbench.registry import register


@register("module", "dskg")
class DskgModule(Contrastive):
    """DSKG (Guo et al. 2018, "DSKG: A Deep Sequential Model for Knowledge Graph Completion").

    https://github.com/nju-websoft/DSKG. A triple is a sequence, read by separate LSTM cells for entities and relations:

        loss = -ln p(r | s) - ln p(o | s, r), the second by the stage's loss over sampled entities
        score(o | s, r) = ln p(o | s, r) + alpha * ln p(reverse of r | o)

    Args, beside those of `Contrastive`:
        width, layers: Of the embeddings and the cells.
        dropout, input_dropout: After each cell, and of an entity's embedding.
        alpha: As above.
        tied: An entity has one embedding as a subject and as an answer.
        together: Answers to one query that share a pass through the cells.
        ablation: "none", "g2", "g4", "nr", "ns" or "nre".
    """

    model_name = "dskg"
    network: Dskg

    def configure(self, *, together: Count) -> None:  # type: ignore[override]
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

    def _entity_loss(self, read: ReadSequences, negatives: Negatives) -> Tensor:
        if not self.is_shared_softmax(negatives) or self.stage.loss["temperature"] != 1:
            return self.loss(self.network.candidates(read, negatives.ids), negatives)
        vectors, biases, answers, (others,) = self.network.output_rows(read, negatives.ids)
        own = (read.queries.index_select(0, read.groups) * vectors.index_select(0, answers)).sum(1) + biases[answers]
        (own, offsets), valid = less_log_q(own, biases[others], negatives), negatives.valid
        if valid is not None and len(read.first) < len(valid):  # a group shares its negatives, less all its answers
            rows, columns = places_among(host(negatives.ids)[0], host(read.triples)[:, TAIL])
            valid = valid.index_select(0, read.first)
            leave_out(valid, host(read.groups)[rows], columns)
        totals = log_sum_exp(read.queries, vectors.index_select(0, others), offsets, valid)
        return cross_entropy(own, totals.index_select(0, read.groups))


@register("module", "rsn")
class RsnModule(DskgModule):
    """Recurrent skipping networks (Guo et al. 2019), https://arxiv.org/abs/1905.04914: DSKG's loss along a random walk.

    Args, beside those of `DskgModule`:
        length: Triples per walk.
        depth_bias: The weight of a step that leads away, against 1 minus it for one that stays near.
    """

    model_name = "rsn"

    def configure(self, *, length: Count, depth_bias: Annotated[float, Gt(0), Lt(1)]) -> None:  # type: ignore[override]
        self.length, self.depth_bias = length, depth_bias

    def data_module(self, graph: Graph) -> TriplesDataModule:
        return WalkDataModule(graph, self.stage.batch_size, self.seed, self.length, self.depth_bias)
