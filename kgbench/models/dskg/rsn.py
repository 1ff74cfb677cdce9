"""Recurrent skipping networks (Guo et al. 2019)."""

import numpy as np
import torch
from torch import Tensor

from kgbench.bounds import Count, DropoutRate
from kgbench.graph.relabel import relabel
from kgbench.graph.triples import HEAD, RELATION, Graph, directed
from kgbench.kernels.dropout import dropout as drop
from kgbench.kernels.transfer import host
from kgbench.models.dskg.lstm_cells import Recurrent, State
from kgbench.models.dskg.network import Dskg, ReadSequences
from kgbench.nn.batch import Batch
from kgbench.nn.xavier import xavier_linear
from kgbench.registry import register


class Skipping(Recurrent):
    """One LSTM for entities and relations. After a relation, its output is joined by the entity before."""

    def __init__(self, width: int, layers: int, rate: float) -> None:
        super().__init__(width, layers, rate, shared=True)
        self.join = xavier_linear(2 * width, width)

    def read_entities(self, entities: Tensor) -> tuple[Tensor, State]:
        output, state = super().read_entities(entities)
        return output, [*state, entities]

    def read_relations(self, relations: Tensor, rows: Tensor, state: State) -> Tensor:
        return self.skip(super().read_relations(relations, rows, state), state[-1])

    def skip(self, outputs: Tensor, entities: Tensor) -> Tensor:
        return self.join(torch.cat([outputs, entities], 1)).float()


@register("network", "rsn")
class Rsn(Dskg):
    """It predicts each element of a path from those before. A query is a path's start, so it predicts as DSKG does."""

    steps: Skipping

    def __init__(
        self, graph: Graph, *, width: Count, layers: Count, dropout: DropoutRate, input_dropout: DropoutRate, tied: bool
    ) -> None:
        sizes = {"width": width, "layers": layers, "dropout": dropout, "input_dropout": input_dropout}
        super().__init__(graph, **sizes, tied=tied, alpha=0, shared_norms=False, ablation="g2")  # type: ignore[arg-type]
        self.steps = Skipping(width, layers, dropout)

    def read(self, batch: Batch) -> ReadSequences:
        """Of a batch as `WalkDataModule` makes it, or of single triples."""
        triples = directed(host(batch.triples), host(batch.negatives.slots), self.num_relations)
        distinct, local = map(self.tensor, relabel(triples[:, HEAD].copy()))
        entities = drop(self.entity_in(self.entities(distinct).index_select(0, local)), self.input_rate * self.training)
        relations = self.relation_in(self.relations.index_select(0, self.tensor(triples[:, RELATION])))
        outputs, state, length = [], State(), batch.context or 1
        for step in zip(entities.chunk(length), relations.chunk(length), strict=True):
            for inputs in step:
                output, state = self.steps.advance(self.steps.second, inputs, None, state)
                outputs.append(output)
        subjects, queries = torch.cat(outputs[::2]), self.steps.skip(torch.cat(outputs[1::2]), entities)
        rows = self.tensor(np.arange(len(triples)))
        return ReadSequences(self.tensor(triples), rows, rows, self.entity_out(subjects), self.relation_out(queries))
