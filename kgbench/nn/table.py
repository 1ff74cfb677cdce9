"""A learned embedding per entity and per relation."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.bounds import Count, Positive
from kgbench.graph.triples import Graph
from kgbench.kernels.rows import unit_rows
from kgbench.nn.encoder import Encoder, Vectors
from kgbench.registry import register


@register("encoder", "table")
class EmbeddingTable(Encoder):
    """Rows start at about unit length. With `unit`, entity rows are rescaled to it whenever they are read.

    With `spread`, numbers start normal with that deviation instead, truncated at twice it.
    """

    def __init__(self, graph: Graph, *, width: Count, unit: bool = False, spread: Positive | None = None) -> None:
        super().__init__(graph, width)
        self.unit = unit
        self.entities = nn.Embedding.from_pretrained(_start(graph.num_entities, width, spread), freeze=False)
        self.relations = nn.Parameter(_start(graph.num_relations, width, spread))

    def forward(self, entities: np.ndarray, targets: np.ndarray | None = None) -> Vectors:
        rows = self.entities(self.tensor(entities))
        return Vectors(unit_rows(rows) if self.unit else rows, self.relations)

    def encode_all(self) -> Vectors:
        """Without a copy."""
        rows = self.entities.weight.detach()
        return Vectors(unit_rows(rows) if self.unit else rows, self.relations)

    @torch.no_grad()
    def start_from(self, parent: Encoder) -> None:
        vectors = parent.encode_all()
        self.entities.weight.copy_(resize(vectors.entities, self.width))
        self.relations.copy_(resize(vectors.relations[: len(self.relations)], self.width))


def _start(rows: int, width: int, spread: float | None) -> Tensor:
    if spread is None:
        return torch.randn(rows, width).div_(width**0.5)
    edge = math.erf(2 / 2**0.5)  # by the inverse distribution: `trunc_normal_` would hold six more tables
    return torch.empty(rows, width).uniform_(-edge, edge).erfinv_().mul_(spread * 2**0.5)


def resize(vectors: Tensor, width: int) -> Tensor:
    """Repeat or cut the columns of (rows, any width) embeddings, keeping their length about the same."""
    old_width = vectors.shape[1]
    return vectors.repeat(1, -(-width // old_width))[:, :width] * (old_width / width) ** 0.5
