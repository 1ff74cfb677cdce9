"""DSKG (Guo et al. 2018): s predicts r, then (s, r) predicts o. docs/dskg.md has the formulas."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.bounds import Count, DropoutRate, NonNegative
from kgbench.graph.csr import run_starts
from kgbench.graph.relabel import relabel
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph, directed
from kgbench.kernels.dots import dot_products, with_every
from kgbench.kernels.dropout import dropout as drop
from kgbench.kernels.transfer import host
from kgbench.models.dskg.lstm_cells import Dense, Recurrent, State
from kgbench.nn.batch import Batch
from kgbench.nn.encoder import Vectors
from kgbench.nn.network import Network, score_as_tails, score_each
from kgbench.nn.tensor_predictor import TensorPredictor
from kgbench.nn.xavier import xavier, xavier_linear
from kgbench.registry import register


class ReadSequences(NamedTuple):
    """A batch of directed triples, up to the two heads. The rows of a group are one query's, and are read once."""

    triples: Tensor  # (rows, 3)
    groups: Tensor  # (rows,)
    first: Tensor  # (groups,) a row of each
    subjects: Tensor | None  # (groups, width) what the relation head reads, if it is trained
    queries: Tensor  # (groups, width) what the entity head reads


@register("network", "dskg")
class Dskg(Network):
    """Relation r + R is the reverse of r, so a head query is a tail query."""

    reciprocal = True
    trains_on_relations = False

    def __init__(
        self,
        graph: Graph,
        *,
        width: Count,
        layers: Count,
        dropout: DropoutRate,
        input_dropout: DropoutRate,
        tied: bool,
        alpha: NonNegative,
        shared_norms: bool,
        ablation: Literal["none", "g2", "g4", "nr", "ns", "nre"],
    ) -> None:
        super().__init__()
        self.num_relations, self.sequential = graph.num_relations, ablation not in ("nr", "ns")
        self.alpha = alpha if self.sequential and ablation != "nre" else 0.0
        self.entities, self.input_rate = _table(graph.num_entities, width), input_dropout
        self.answers = self.entities if tied else _table(graph.num_entities, width)
        self.answer_biases = nn.Embedding.from_pretrained(torch.zeros(graph.num_entities, 1), freeze=False)
        self.relations = xavier(2 * graph.num_relations, width)
        self.relation_head = xavier_linear(width, 2 * graph.num_relations)
        depth = 2 * layers if ablation == "g4" else layers
        shared = ablation in ("g2", "g4")
        self.steps = Dense(width, layers, dropout) if ablation == "ns" else Recurrent(width, depth, dropout, shared)
        norms = [nn.BatchNorm1d(width, eps=1e-3, momentum=0.001 if shared_norms else 0.1) for _ in range(4)]
        self.entity_in, self.entity_out, self.relation_in, self.relation_out = norms[:2] * 2 if shared_norms else norms

    def forward(self, batch: Batch) -> Tensor:
        return self.candidates(self.read(batch), batch.negatives.ids)

    def read(self, batch: Batch) -> ReadSequences:
        triples = directed(host(batch.triples), host(batch.negatives.slots), self.num_relations)
        groups = np.arange(len(triples)) if batch.context is None else batch.context
        first = np.flatnonzero(run_starts(groups))
        entities, local = map(self.tensor, relabel(triples[first, HEAD]))
        inputs = self.entity_in(self.entities(entities).index_select(0, local))
        subjects, state = self.steps.read_entities(drop(inputs, self.input_rate * self.training))
        outputs = self.entity_out(subjects) if self.sequential else None, self.follow(triples[first, RELATION], state)
        return ReadSequences(self.tensor(triples), self.tensor(groups), self.tensor(first), *outputs)

    def follow(self, relations: np.ndarray, state: State) -> Tensor:
        """(rows, width): the relation step. Its first product is made once per distinct relation."""
        _, first, rows = np.unique(relations, True, True)
        inputs = self.relation_in(self.relations.index_select(0, self.tensor(relations)))
        return self.relation_out(
            self.steps.read_relations(inputs.index_select(0, self.tensor(first)), self.tensor(rows), state)
        )

    def output_rows(self, read: ReadSequences, negatives: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The entity head's vectors and biases that a batch needs; among them, each answer's and each negative's."""
        ids = np.concatenate([host(read.triples)[:, TAIL], host(negatives).ravel()])
        distinct, local = map(self.tensor, relabel(ids))
        answers, others = local.tensor_split([len(read.triples)])
        return self.answers(distinct), self.answer_biases(distinct)[:, 0], answers, others.view(negatives.shape)

    def candidates(self, read: ReadSequences, negatives: Tensor) -> Tensor:
        """(rows, 1 + n) logits."""
        vectors, biases, answers, others = self.output_rows(read, negatives)
        queries = read.queries.index_select(0, read.groups)
        parts = [dot_products(queries, vectors, ids) + biases[ids] for ids in (answers[:, None], others)]
        return torch.cat(parts, 1)

    def vectors(self) -> Vectors:
        return Vectors(self.entities.weight.detach(), self.relations.detach()[: self.num_relations])

    def predictor(self, expected_queries: int) -> "DskgPredictor":
        return DskgPredictor(self.eval())


def _table(rows: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(xavier(rows, width).data, freeze=False)


class DskgPredictor(TensorPredictor):
    """score(o | s, r) = ln p(o | s, r) + alpha * ln p(reverse of r | o). Each entity is read once."""

    def __init__(self, network: Dskg) -> None:
        self.network, self.alpha = network, network.alpha
        self.num_entities, self.num_relations = network.entities.num_embeddings, network.num_relations

    @torch.no_grad()
    def log_relations(self, subjects: np.ndarray) -> np.ndarray:
        """(rows, 2R) ln p(r | s)"""
        outputs = self._entities[0].index_select(0, self.network.tensor(subjects))
        return self.network.relation_head(outputs).log_softmax(1).cpu().numpy()

    def log_objects(self, pairs: np.ndarray) -> np.ndarray:
        """(rows, entities) ln p(o | s, r), for rows that start with s and a directed r."""
        return self._log_objects(pairs).cpu().numpy()

    @torch.no_grad()
    def _log_objects(self, pairs: np.ndarray) -> Tensor:
        network, subjects = self.network, self.network.tensor(pairs[:, HEAD])
        queries = network.follow(pairs[:, RELATION], [part.index_select(0, subjects) for part in self._entities[2:]])
        logits = with_every(queries, network.answers.weight, network.answer_biases.weight[:, 0])
        return torch.log_softmax(logits, 1, out=logits)

    def unenhanced(self, queries: np.ndarray, slot: int) -> Tensor:
        return self._log_objects(directed(queries, slot, self.num_relations))

    def tensor_scores(self, queries: np.ndarray, slot: int) -> Tensor:
        if slot == RELATION:  # p(o | s, r) takes r for granted
            scores = score_each(self.score, queries, slot, self.num_relations)
            if self.network.sequential:
                scores += self.log_relations(queries[:, HEAD])[:, : self.num_relations]
            return torch.from_numpy(scores)
        return self.enhance(self.unenhanced(queries, slot), queries, slot)

    @torch.no_grad()
    def enhance(self, scores: Tensor, queries: np.ndarray, slot: int) -> Tensor:
        """Add the second term, in place."""
        if self.alpha:
            reverses, rows = relabel(directed(queries, 2 - slot, self.num_relations)[:, RELATION].copy())
            (outputs, normalisers), head = self._entities[:2], self.network.relation_head
            chosen = self.network.tensor(reverses)
            table = torch.addmm(head.bias[chosen, None] - normalisers, head.weight[chosen], outputs.T)
            terms = table.mul_(self.alpha)
            if not scores.is_cpu:
                return scores.add_(terms.index_select(0, self.network.tensor(rows)))
            by_relation = terms.numpy()
            for own, row in zip(scores.numpy(), rows, strict=True):  # without a second matrix, which leaves the cache
                own += by_relation[row]
        return scores

    def score(self, triples: np.ndarray) -> np.ndarray:
        return score_as_tails(self.score_all, triples, self.num_entities)

    @cached_property
    @torch.no_grad()
    def _entities(self) -> list[Tensor]:
        """Per entity: what the relation head reads, its log-normaliser, then the state."""
        network, parts = self.network, []
        for rows in network.entities.weight.split(4096):
            outputs, state = network.steps.read_entities(network.entity_in(rows))
            outputs = network.entity_out(outputs)
            parts.append([outputs, network.relation_head(outputs).logsumexp(1), *state])
        return [torch.cat(column) for column in zip(*parts, strict=True)]
