"""What GraIL and SNRI share: they score a triple by its enclosing subgraph, and know no entity."""

from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
import torch
from annotated_types import Ge, Le
from torch import Tensor, nn

from kgbench.graph.chunks import chunks
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph, replace_slot
from kgbench.kernels.aggregate import weighted_sums
from kgbench.kernels.dispatch import match_threads
from kgbench.kernels.gates import edge_logits
from kgbench.kernels.products import linear
from kgbench.kernels.room import working_cells
from kgbench.kernels.transfer import host, send
from kgbench.models.snri.profiles import Profiles
from kgbench.models.snri.subgraphs import MAX_HOPS, Extractor, Subgraphs
from kgbench.nn.batch import Batch
from kgbench.nn.encoder import Vectors
from kgbench.nn.network import Network, Predictor, score_each
from kgbench.nn.profile import profile_vectors
from kgbench.nn.xavier import RELU_GAIN, xavier

Hops = Annotated[int, Ge(1), Le(MAX_HOPS)]
MaxNodes = Annotated[int, Ge(2)]
Width = Annotated[int, Ge(2 * MAX_HOPS + 4)]  # a node's features hold its two one-hot labels
_NODES_AT_ONCE = 4096  # outside training: their activations stay in cache
_MESSAGES_PER_NODE = 128  # edges times bases, at a generous guess: a device holds them all
_MEMBERS_MB = 8


class Nodes(NamedTuple):
    """Subgraphs, and what the layers need of them as tensors."""

    subgraphs: Subgraphs
    edges: Tensor  # (3, edges): source, centre, type
    owners: Tensor  # (nodes,) each node's subgraph
    heads: Tensor  # (subgraphs,) the head's node; the tail's follows it
    relations: Tensor  # (subgraphs,) the queried one

    def mean(self, rows: Tensor) -> Tensor:
        """(nodes, width) -> (subgraphs, width)"""
        sizes = np.diff(self.subgraphs.starts)
        shares = send((1 / sizes.astype(np.float32)).repeat(sizes)[:, None], rows.device)
        everyone = torch.arange(len(rows), device=rows.device)
        return weighted_sums(shares, rows, everyone, self.owners, len(self.heads))[:, 0]

    def summary(self, rows: Tensor) -> Tensor:
        """(subgraphs, 3 * width): the mean, the head's row and the tail's."""
        roots = rows.index_select(0, torch.stack([self.heads, self.heads + 1], 1).flatten())
        return torch.cat([self.mean(rows), roots.view(len(self.heads), -1)], 1)


class GatedLayer(nn.Module):
    """z'_v = relu(z_v W + Σ gate * (z_u ⊙ scale_q) Σ_b c_qb V_b) over the edges u -> v of type q."""

    def __init__(self, num_relations: int, width: int, bases: int, edge_dropout: float) -> None:
        super().__init__()
        self.own = xavier(width, width, gain=RELU_GAIN)
        # The authors' code counts the fans of this stack as those of a convolution, which makes it start smaller.
        self.bases = xavier(bases, width, width, gain=RELU_GAIN * (2 / (width + bases)) ** 0.5)
        self.mix = xavier(num_relations, bases, gain=RELU_GAIN)
        self.hidden, self.gate = nn.Linear(4 * width, width), nn.Linear(width, 1)
        self.edge_dropout = nn.Dropout(edge_dropout)

    def forward(self, z: Tensor, nodes: Nodes, attended: Tensor, scales: Tensor | None) -> Tensor:
        """`attended` (relations, width) feeds the gates."""
        sources, centres, types = nodes.edges
        of_sender, of_receiver, of_type, of_query = self.hidden.weight.T.chunk(4)
        queried = linear(attended, of_query, self.hidden.bias).index_select(0, nodes.relations[nodes.owners])
        hidden = linear(z, of_sender), linear(z, of_receiver) + queried, linear(attended, of_type)
        gates = self.edge_dropout(
            torch.sigmoid(edge_logits(*hidden, self.gate.weight[0], nodes.edges) + self.gate.bias)
        )
        weights, scaling = gates[:, None] * self.mix.index_select(0, types), None if scales is None else (scales, types)
        sums = weighted_sums(weights, z, sources, centres, len(z), scaling)  # (nodes, bases, width)
        return torch.relu_(linear(z, self.own) + linear(sums.flatten(1), self.bases.flatten(0, 1)))


class SubgraphNetwork(Network):
    """A subclass needs `score`. Its weights hold nothing of the graph that it is built on."""

    inductive = True
    affordable_scores = 2e6

    def __init__(self, graph: Graph, hops: int, max_nodes: int, mask_target: bool, width: int) -> None:
        super().__init__()
        self.graph, self.width = graph, width
        self.extractor = Extractor(graph, hops, max_nodes, mask_target)
        self.relations = nn.Parameter(torch.randn(graph.num_relations, width))
        self.attended = nn.Parameter(torch.randn(graph.num_relations, width))

    def score(self, nodes: Nodes) -> Tensor:
        """(subgraphs,)"""
        raise NotImplementedError

    @cached_property
    def profiles(self) -> Profiles:
        """All that an empty subgraph's score reads of its two entities."""
        return Profiles(self.graph, 0)

    @cached_property
    def kinds(self) -> tuple[np.ndarray, np.ndarray]:
        """An entity with each distinct profile, and which of them each entity is like."""
        return np.unique(self.profiles.lists, True, True, axis=0)[1:]

    def judge(self, batch: Batch) -> np.ndarray:
        return self.predictor(0).score(batch.corrupted().reshape(-1, 3)).reshape(len(batch.triples), -1)

    def extract(self, batch: Batch) -> Subgraphs:
        """The positives' subgraphs, then the negatives', row by row."""
        match_threads()
        return self.extractor(np.concatenate([host(batch.triples), batch.corrupted().reshape(-1, 3)]))

    def forward(self, batch: Batch) -> Tensor:
        with torch.autocast(self.relations.device.type, enabled=False):  # the products are too small to gain by it
            return by_positive(self.score(self.nodes(batch.context or self.extract(batch))), len(batch.triples))

    def nodes(self, subgraphs: Subgraphs) -> Nodes:
        edges = np.stack([subgraphs.sources, subgraphs.centres, subgraphs.types])
        arrays = edges, subgraphs.owners, subgraphs.starts[:-1], subgraphs.triples[:, RELATION].copy()
        return Nodes(subgraphs, *map(self.tensor, arrays))

    def labels(self, nodes: Nodes) -> Tensor:
        """(nodes, 2 * (hops + 1)): the two distances, one-hot."""
        one_hot = np.eye(self.extractor.hops + 1, dtype=np.float32)
        return self.tensor(one_hot.take(nodes.subgraphs.distances, 0)).flatten(1)

    @torch.no_grad()
    def vectors(self) -> Vectors:
        return profile_vectors(self.graph, self.relations)

    def predictor(self, expected_queries: int) -> Predictor:
        return _SubgraphPredictor(self.eval())


def by_positive(scores: Tensor, positives: int) -> Tensor:
    """Scores in the order of `extract` -> (positives, 1 + n)."""
    return torch.cat([scores[:positives, None], scores[positives:].view(positives, -1)], 1)


class _SubgraphPredictor:
    """Most candidates have an empty subgraph, which is scored once per relation and pair of profiles."""

    def __init__(self, network: SubgraphNetwork) -> None:
        self.network, self.extractor = network, network.extractor
        self.examples, self.kinds = network.kinds
        room = working_cells(network.relations.device) // (_MESSAGES_PER_NODE * network.width)
        self.nodes_at_once = _NODES_AT_ONCE if network.relations.is_cpu else max(_NODES_AT_ONCE, room)

    def score(self, triples: np.ndarray) -> np.ndarray:
        scores, shared = self._score_enclosing(triples)
        scores[shared] = self._score_empty(triples[shared])
        return scores

    def score_all(self, queries: np.ndarray, slot: int) -> np.ndarray:
        if slot == RELATION:
            return score_each(self.score, queries, slot, self.network.graph.num_relations)
        scores = np.empty((len(queries), len(self.kinds)), np.float32)
        anchors = queries[:, 2 - slot]
        _, first, groups = np.unique(
            self.kinds[anchors] * len(self.network.relations) + queries[:, RELATION], True, True
        )
        order = np.argsort(groups, kind="stable")
        for rows in chunks(order, len(self.kinds), _MEMBERS_MB, 8):
            low, high = groups[rows[[0, -1]]]
            table = score_each(
                lambda triples: self._score_empty(replace_slot(triples, slot, self.examples[triples[:, slot]])),
                queries[first[low : high + 1]],
                slot,
                len(self.examples),
            )
            scores[rows] = table[groups[rows] - low][:, self.kinds]
            near, entities = np.nonzero(self.extractor.may_enclose(anchors[rows]))
            own, shared = self._score_enclosing(replace_slot(queries[rows[near]], slot, entities))
            scores[rows[near[~shared]], entities[~shared]] = own[~shared]
        return scores

    def _score_enclosing(self, triples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scores, and which of them are left to `_score_empty`."""
        match_threads()
        scores, shared = np.empty(len(triples), np.float32), np.empty(len(triples), bool)
        for rows in chunks(np.arange(len(triples)), self.extractor.max_nodes, _MEMBERS_MB, 8):
            members = self.extractor.members(triples[rows])
            shared[rows] = members.empty & ~self.extractor.known.contains(members.triples)  # a fact alters its profile
            own = np.flatnonzero(~shared[rows])
            for part in np.split(own, np.flatnonzero(np.diff(members.sizes[own].cumsum() // self.nodes_at_once)) + 1):
                if len(part):
                    scores[rows[part]] = self._run(self.extractor.assemble(members.take(part)))
        return scores, shared

    def _score_empty(self, triples: np.ndarray) -> np.ndarray:
        kinds, relations = len(self.examples), len(self.network.relations)
        keys = (self.kinds[triples[:, HEAD]] * kinds + self.kinds[triples[:, TAIL]]) * relations + triples[:, RELATION]
        _, first, inverse = np.unique(keys, True, True)
        scores = np.empty(len(first), np.float32)
        for rows in chunks(np.arange(len(first)), 2, self.nodes_at_once / 2**20, 1):
            scores[rows] = self._run(self.extractor.bare(triples[first[rows]]))
        return scores[inverse]

    @torch.no_grad()
    def _run(self, subgraphs: Subgraphs) -> np.ndarray:
        return self.network.score(self.network.nodes(subgraphs)).cpu().numpy()
