"""Neural Bellman-Ford Networks (Zhu et al. 2021). docs/baselines.md has the formulas."""

from functools import cached_property, partial
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.bounds import Count
from kgbench.graph.edges import both_ways
from kgbench.graph.heaviest import Path, heaviest_paths
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph, directed
from kgbench.kernels.dispatch import fused
from kgbench.kernels.messages import ANY_TYPE, IndexedEdges, reduce_messages
from kgbench.kernels.room import working_cells
from kgbench.kernels.transfer import host, send
from kgbench.kernels.update import normalised_update
from kgbench.nn.batch import Batch
from kgbench.nn.encoder import Vectors
from kgbench.nn.network import Network, Predictor, score_as_tails, score_each
from kgbench.nn.profile import profile_vectors
from kgbench.nn.scorer import beside
from kgbench.nn.tensor_predictor import TensorPredictor
from kgbench.registry import register

_CACHED_MB = 2  # of states at once in the kernels, which are fastest in the processor's cache
_STATISTICS = {"sum": 1, "pna": 12}  # of a node's messages, that a layer reads


class BellmanFordLayer(nn.Module):
    def __init__(self, width: int, types: int, dependent: bool, statistics: int) -> None:
        super().__init__()
        self.shape = types, width
        self.relations = nn.Linear(width, types * width) if dependent else nn.Parameter(torch.randn(self.shape))
        self.join = nn.Linear((1 + statistics) * width, width)
        self.gain_and_bias = nn.Parameter(torch.stack([torch.ones(width), torch.zeros(width)]))

    def relations_for(self, queries: Tensor) -> Tensor:
        """(queries, types, width)"""
        if isinstance(self.relations, nn.Linear):
            return self.relations(queries).view(len(queries), *self.shape)
        return self.relations.expand(len(queries), *self.shape)

    def forward(self, states: Tensor, gathered: Tensor) -> Tensor:
        own, (from_own, from_gathered) = states.flatten(0, 1), self.join.weight.T.tensor_split([self.shape[1]])
        rows = torch.addmm(self.join.bias, own, from_own)
        rows.addmm_(gathered.flatten(0, 1).to(rows.dtype), from_gathered.to(rows.dtype))
        return normalised_update(own, rows, self.gain_and_bias).view(states.shape)


@register("network", "nbfnet")
class NbfNet(Network):
    """A query's relation vector starts at its entity and spreads along all edges; each entity's state is then scored.

    `mask` is what a training query does not see: its own `triple`, or every edge of its `pair` of entities.
    With `dependent`, the vectors of the edges' types are a function of the query's relation.
    """

    inductive = reciprocal = explains = True
    trains_on_relations = False
    affordable_scores = 4e7

    def __init__(
        self,
        graph: Graph,
        *,
        width: Count,
        layers: Count,
        aggregate: Literal["sum", "pna"],
        dependent: bool,
        mask: Literal["triple", "pair"],
    ) -> None:
        super().__init__()
        self.graph, self.width, self.aggregate, self.mask = graph, width, aggregate, mask
        self.queries = nn.Parameter(torch.randn(types := 2 * graph.num_relations, width))
        self.layers = nn.ModuleList(
            BellmanFordLayer(width, types, dependent, _STATISTICS[aggregate]) for _ in range(layers)
        )
        self.of_state, self.of_query = nn.Linear(width, 2 * width), nn.Linear(width, 2 * width, bias=False)
        self.output = nn.Linear(2 * width, 1)

    @cached_property
    def _edges(self) -> list[Tensor]:
        index = both_ways(self.graph)
        return [torch.from_numpy(column) for column in (index.indptr, index.centres, index.sources, index.types)]

    @property
    def edges(self) -> IndexedEdges:
        self._edges[:] = (send(column, self.queries.device) for column in self._edges)
        return IndexedEdges(*self._edges)

    def forward(self, batch: Batch) -> Tensor:
        triples = directed(host(batch.triples), host(batch.negatives.slots), self.graph.num_relations)
        candidates = beside(self.tensor(triples[:, TAIL]), batch.negatives.ids)
        parts = self.parts(len(triples))
        with _without_fp16(self.queries.device):  # a hub's sum of messages overflows it
            return torch.cat([self.scores(triples[rows], candidates[self.tensor(rows)], hide=True) for rows in parts])

    def scores(
        self, triples: np.ndarray, candidates: Tensor | None = None, hide: bool = False, weights: Tensor | None = None
    ) -> Tensor:
        """(rows, n) of the candidates (rows, n), or of all entities, as the tails of directed triples."""
        queries, rows = self.queries[self.tensor(triples[:, RELATION])], self.tensor(np.arange(len(triples)))
        start, hidden = (rows, self.tensor(triples[:, HEAD])), self.tensor(self._hidden(triples, hide))
        states = boundary = queries.new_zeros(len(rows), self.graph.num_entities, self.width).index_put(start, queries)
        reduce = partial(reduce_messages, edges=self.edges, hidden=hidden)
        if self.aggregate == "pna":
            degrees = 1 + reduce(torch.ones_like(states[:, :, :1]), queries.new_ones(len(rows), len(self.queries), 1))
        layer: BellmanFordLayer
        for number, layer in enumerate(self.layers):  # type: ignore[assignment]
            relations = layer.relations_for(queries)
            spread = partial(reduce, weights=None if weights is None else weights[number])
            if self.aggregate == "sum":
                states = layer(states, spread(states, relations).index_put_(start, queries, accumulate=True))
            else:
                states = layer(states, _statistics(spread, states, relations, boundary, degrees))
        if candidates is not None:
            states = states.flatten(0, 1).index_select(0, (candidates + rows[:, None] * states.shape[1]).flatten())
        with torch.autocast(states.device.type, enabled=False):  # bf16 scores would tie
            features = self.of_state(states).view(len(rows), -1, 2 * self.width).add_(self.of_query(queries)[:, None])
            return self.output(features.relu_())[:, :, 0]

    def explain(self, triple: np.ndarray, slot: int, count: int) -> list[Path]:
        """An edge weighs the gradient of the score to its message, in the layer in which a path takes it."""
        query, edges = directed(triple[None], slot, self.graph.num_relations), self.edges
        weights = self.queries.new_ones(len(self.layers), len(edges.types), requires_grad=True)
        with torch.enable_grad():
            score = self.eval().scores(query, self.tensor(query[:, TAIL:]), weights=weights)
            gradients = torch.autograd.grad(score.sum(), weights)[0].cpu().numpy()
        steps = torch.stack([edges.sources, edges.types, edges.centres], 1).cpu().numpy()
        return heaviest_paths(steps, gradients, query[0, HEAD], query[0, TAIL], count)

    def cells_per_step(self, graph: Graph, rows: int, negatives: int, shared: bool) -> int:
        per_layer = 3 if self.aggregate == "sum" else 24
        return rows * graph.num_entities * self.width * per_layer * len(self.layers)

    def vectors(self) -> Vectors:
        return profile_vectors(self.graph, self.queries[: self.graph.num_relations])

    def predictor(self, expected_queries: int) -> Predictor:
        return _Predictor(self.eval())

    def _hidden(self, triples: np.ndarray, hide: bool) -> np.ndarray:
        hidden = np.full((len(triples), 4), ANY_TYPE)
        if hide:
            hidden[:, :2] = triples[:, [HEAD, TAIL]]
        if hide and self.mask == "triple":
            hidden[:, 2:] = (triples[:, [RELATION]] + [0, self.graph.num_relations]) % len(self.queries)
        return hidden

    def parts(self, queries: int) -> list[np.ndarray]:
        cells = self.graph.num_entities * self.width
        if fused(self.queries):
            each = max(1, _CACHED_MB * 2**18 // cells) * torch.get_num_threads()
        else:
            each = max(1, working_cells(self.queries.device) // (_STATISTICS[self.aggregate] * cells))
        return np.split(np.arange(queries), range(each, queries, each))


def _without_fp16(device: torch.device) -> torch.autocast:
    """Autocast as it is if it is to bf16, which has fp32's range; otherwise off."""
    dtype = torch.get_autocast_dtype(device.type)
    return torch.autocast(device.type, dtype, torch.is_autocast_enabled(device.type) and dtype != torch.float16)


def _statistics(
    spread: partial[Tensor], states: Tensor, relations: Tensor, boundary: Tensor, degrees: Tensor
) -> Tensor:
    """Principal neighbourhood aggregation: mean, maximum, minimum and deviation, each at three scales of the degree."""
    mean = (spread(states, relations) + boundary) / degrees
    squares = (spread(states.square(), relations.square()) + boundary.square()) / degrees
    highest, lowest = (sign * spread(states, sign * relations, how="max").maximum(sign * boundary) for sign in (1, -1))
    statistics = torch.cat([mean, highest, lowest, (squares - mean.square()).clamp(min=1e-6).sqrt()], 2)
    scale = degrees.log() / degrees.log().mean(1, keepdim=True).clamp(min=1e-6)
    return torch.cat([statistics, statistics * scale, statistics / scale.clamp(min=1e-2)], 2)


class _Predictor(TensorPredictor):
    def __init__(self, network: NbfNet) -> None:
        self.network, self.graph = network, network.graph

    def score(self, triples: np.ndarray) -> np.ndarray:
        return score_as_tails(self.score_all, triples, self.graph.num_entities)

    @torch.no_grad()
    def tensor_scores(self, queries: np.ndarray, slot: int) -> Tensor:
        if slot == RELATION:
            return torch.from_numpy(score_each(self.score, queries, slot, self.graph.num_relations))
        network, queries = self.network, directed(queries, slot, self.graph.num_relations)
        _, first, same = np.unique(queries[:, :TAIL], True, True, axis=0)
        scores = network.queries.new_empty(len(first), self.graph.num_entities)
        for rows in network.parts(len(first)) if len(first) else ():
            scores[rows[0] : rows[-1] + 1] = network.scores(queries[first[rows]])
        return scores.index_select(0, network.tensor(same.ravel()))
