"""R-GCN (Schlichtkrull et al. 2018) and its untyped controls, trained on sampled parts of the graph."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
import torch
from annotated_types import Ge
from torch import Tensor, nn

from kgbench.bounds import Count, CountOrZero, DropoutRate
from kgbench.graph.relabel import relabel
from kgbench.graph.triples import HEAD, TAIL, Graph
from kgbench.kernels.dropout import dropout as drop
from kgbench.kernels.transfer import host
from kgbench.models.rgcn.layers import GraphLayer, RelationalLayer, UntypedLayer, Weighted
from kgbench.models.rgcn.sampling import ALL, Edges, Mask, NeighbourhoodSampler, among_themselves, edges_of
from kgbench.nn.batch import Batch
from kgbench.nn.embedding import EmbeddingNetwork
from kgbench.nn.encoder import Vectors
from kgbench.nn.table import EmbeddingTable
from kgbench.registry import register

_CHUNK_CELLS = 2**23  # of (edges or nodes, width), outside training
Columns = Sequence[np.ndarray]  # the fields of `Weighted`, on the host


@register("encoder", "convolutional")
class Convolutional(EmbeddingTable):
    """Graph layers over a table of entities, with ReLU and dropout between. conf/stage/sampled.yaml has the keys."""

    def __init__(
        self,
        graph: Graph,
        *,
        width: Count,
        layer: Literal["rgcn", "gcn", "gat", "sage"],
        layers: CountOrZero,
        decomposition: Literal["basis", "block"],
        parts: Count,
        norm: Literal["relation", "direction"],
        dropout: DropoutRate,
        self_dropout: DropoutRate,
        residual: bool,
        sampling: Literal["neighbourhood", "distance", "edges", "full"],
        hops: CountOrZero,
        fan_out: Annotated[int, Ge(ALL)],
        mask: Mask,
    ) -> None:
        super().__init__(graph, width=width, unit=False)
        self.graph, self.rate, self.residual, self.mask = graph, dropout, residual, mask
        self.by_edges, self.exact = sampling == "edges", sampling == "distance"
        # Farther nodes cannot change a seed's output; GCN looks one hop further, for degrees.
        self.reach = (layers + (layer == "gcn"), ALL) if sampling == "full" else (hops, fan_out)
        relational = width, 2 * graph.num_relations, decomposition, parts, norm, self_dropout
        self.layers: Any = nn.ModuleList(
            RelationalLayer(*relational) if layer == "rgcn" else UntypedLayer(width, layer) for _ in range(layers)
        )

    @cached_property
    def sampler(self) -> NeighbourhoodSampler:
        return NeighbourhoodSampler(self.graph, *self.reach, self.mask, self.exact)

    def sample(self, seeds: np.ndarray, targets: np.ndarray, seed: int) -> tuple[np.ndarray, Edges]:
        """The nodes, `seeds` first, and the edges between their places. By edges, those are half of the targets."""
        if self.layers and not self.by_edges:
            return self.sampler(seeds, targets, seed)
        shown = np.random.default_rng(seed).permutation(targets)[: len(targets) // 2 if self.layers else 0]
        return seeds, among_themselves(seeds, shown, self.graph.num_relations)

    def forward(self, entities: np.ndarray, targets: np.ndarray | None = None) -> Vectors:
        targets = self.graph.triples[:0] if targets is None else targets
        return self.encode(*self.sample(entities, targets, 0), len(entities))

    def for_batch(self, entities: np.ndarray, batch: Batch) -> Vectors:
        if (graph := batch.context) is None:
            return super().for_batch(entities, batch)
        nodes, index, types = map(host, (graph.n_id, graph.edge_index, graph.edge_type))
        return self.encode(nodes, Edges(index[0], index[1], types), len(entities))

    def encode(self, nodes: np.ndarray, edges: Edges, count: int) -> Vectors:
        """Of the first `count` nodes. The last layer is computed for them alone."""
        x, weighted = self.entities(self.tensor(nodes)), self._weighted(edges, len(nodes))
        for layer in self.layers:
            kept = count if layer is self.layers[-1] else len(nodes)
            x = self._step(layer, x, _into(weighted, 0, kept), kept)
        return Vectors(x, self.relations)

    def encode_all(self) -> Vectors:
        """On the whole graph, layer by layer. Only a chunk of the edges ever meets the width."""
        x, size = self.entities.weight, self.num_entities
        weighted = self._weighted(edges_of(self.graph.triples, size, self.graph.num_relations), size)
        costs = np.cumsum(1 + np.bincount(weighted[1], minlength=size)) * self.width
        bounds = [0, *(np.flatnonzero(np.diff(costs // _CHUNK_CELLS)) + 1), size]
        for layer in self.layers:
            new = torch.empty_like(x)
            for first, stop in pairwise(bounds):
                senders, receivers, *rest = _into(weighted, first, stop)
                nodes, local = relabel(np.concatenate([np.arange(first, stop), senders]))
                edges = local[stop - first :], receivers - first, *rest
                new[first:stop] = self._step(layer, x.index_select(0, self.tensor(nodes)), edges, stop - first)
            x = new
        return Vectors(x, self.relations)

    def _weighted(self, edges: Edges, num_nodes: int) -> Columns:
        return self.layers[0].weigh(edges, num_nodes) if self.layers else [edges.types[:0]] * 4

    def _step(self, layer: GraphLayer, x: Tensor, edges: Columns, count: int) -> Tensor:
        new = layer(x, Weighted(*map(self.tensor, edges)), count)
        if layer is not self.layers[-1]:
            new = drop(new.relu(), self.rate * self.training)
        return new + x[:count] if self.residual else new


def _into(edges: Columns, first: int, stop: int) -> Columns:
    """The edges into these receivers."""
    low, high = np.searchsorted(edges[1], [first, stop])
    return [column[low:high] for column in edges]


@register("network", "relational")
class Relational(EmbeddingNetwork):
    encoder: Convolutional

    @torch.no_grad()
    def sampled_relation_scores(self, queries: np.ndarray, slot: int) -> np.ndarray:
        """(rows, R) as `score_all` gives them, but from one sampled neighbourhood of these queries."""
        entities, local = relabel(queries[:, [HEAD, TAIL]].ravel())
        vectors, ends = self.eval().encoder(entities), self.encoder.tensor(local).view(-1, 2)
        everything = self.encoder.tensor(np.arange(len(vectors.relations))[None])
        return self.relation_scores(vectors, ends[:, 0], ends[:, 1], everything).cpu().numpy()
