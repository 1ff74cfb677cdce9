"""CompGCN (Vashishth et al. 2020)."""

from dataclasses import replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.bounds import Count, DropoutRate
from kgbench.graph.edges import both_ways
from kgbench.graph.triples import Graph, in_both_directions
from kgbench.kernels.aggregate import weighted_sums
from kgbench.kernels.dropout import dropout as drop
from kgbench.kernels.transfer import send
from kgbench.nn.encoder import Vectors
from kgbench.nn.table import EmbeddingTable
from kgbench.nn.xavier import xavier_linear
from kgbench.registry import register

Composition = Literal["sub", "mult", "corr"]


def factors(how: Composition, entities: Tensor, relations: Tensor) -> tuple[Tensor, Tensor]:
    """Each composition is `unfold` of an elementwise product of these, so one kernel sums the messages of all three."""
    if how == "mult":
        return entities, relations
    if how == "sub":
        return torch.cat([entities, torch.ones_like(entities)], 1), torch.cat(
            [torch.ones_like(relations), relations], 1
        )
    x, r = torch.fft.rfft(entities.float()), torch.fft.rfft(relations.float())
    return torch.cat([x.real, x.imag, x.real, x.imag], 1), torch.cat([r.real, r.imag, r.imag, r.real], 1)


def unfold(how: Composition, products: Tensor, width: int) -> Tensor:
    """It is linear, so it can wait until the products are summed."""
    if how != "corr":
        return products if how == "mult" else torch.sub(*products.chunk(2, 1))
    a, b, c, d = products.chunk(4, 1)
    return torch.fft.irfft(torch.complex(a + b, c - d), width)


class CompGcnLayer(nn.Module):
    def __init__(self, width: int, how: Composition, rate: float) -> None:
        super().__init__()
        self.how, self.rate, self.norm = how, rate, nn.BatchNorm1d(width)
        self.of_edges, self.of_self = xavier_linear(2 * width, width), xavier_linear(width, width)
        self.of_relations, self.loop = xavier_linear(width, width, bias=False), nn.Parameter(torch.ones(1, width))

    def forward(self, vectors: Vectors, weights: Tensor, sources: Tensor, types: Tensor, places: Tensor) -> Vectors:
        count, width = vectors.entities.shape
        entities, relations = factors(self.how, vectors.entities, torch.cat([vectors.relations, self.loop]))
        sums = weighted_sums(weights, entities, sources, places, 2 * count, (relations, types))[:, 0]
        incoming = drop(
            self.of_edges(unfold(self.how, sums, width).reshape(count, -1)).float(), self.rate * self.training
        )
        new = self.norm((incoming + self.of_self(unfold(self.how, entities * relations[-1], width))) / 3)
        return Vectors(new.tanh(), self.of_relations(vectors.relations).float())


@register("encoder", "compgcn")
class CompGcn(EmbeddingTable):
    """Each step encodes the whole graph. A message composes its source with its relation; each direction has a matrix.

    With `hide_targets`, the triples being learned send no messages.
    """

    has_reverses = True

    def __init__(
        self,
        graph: Graph,
        *,
        width: Count,
        layers: Count,
        composition: Composition,
        message_dropout: DropoutRate,
        dropout: DropoutRate,
        hide_targets: bool,
    ) -> None:
        super().__init__(replace(graph, num_relations=2 * graph.num_relations), width=width, unit=False)
        self.num_relations, self.rate, self.hide_targets = graph.num_relations, dropout, hide_targets
        self.layers = nn.ModuleList(CompGcnLayer(width, composition, message_dropout) for _ in range(layers))
        self.index = index = both_ways(graph)
        reverse = index.types >= graph.num_relations
        places = 2 * index.centres + reverse  # a centre sums each direction apart
        degrees = np.bincount(places, minlength=2 * graph.num_entities)
        self.weights = (degrees[places] * degrees[2 * index.sources + ~reverse]).astype(np.float32) ** -0.5
        self.order = np.argsort(places, kind="stable")
        self.edges = [torch.from_numpy(column[self.order]) for column in (index.sources, index.types, places)]

    def forward(self, entities: np.ndarray, targets: np.ndarray | None = None) -> Vectors:
        weights = self.weights.copy()
        if self.hide_targets and targets is not None:
            weights[self.index.positions(in_both_directions(targets, self.num_relations))] = 0
        self.edges = [send(column, self.relations.device) for column in self.edges]  # once, and they stay there
        vectors, in_order = super().forward(np.arange(self.num_entities)), self.tensor(weights[self.order, None])
        for layer in self.layers:
            vectors = layer(vectors, in_order, *self.edges)
            vectors = vectors._replace(entities=drop(vectors.entities, self.rate * self.training))
        return vectors._replace(entities=vectors.entities.index_select(0, self.tensor(entities)))

    def encode_all(self) -> Vectors:
        return self(np.arange(self.num_entities))
