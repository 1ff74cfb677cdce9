"""The residual that stands beside the messages, where the paper adds it to them."""

import torch
from torch import Tensor, nn

from kgbench.graph.triples import Graph
from kgbench.nn.encoder import Encoder, Vectors
from kgbench.nn.table import resize


class ConcatenatedResidual(nn.Module):
    """x' = [x⁰ ; messages] / √2 and g' = [g⁰ ; W_R g] / √2, with x⁰ and g⁰ as the stage before left them.

    Those have memorised the training facts, so a loss that sees them leaves the messages nothing to learn. In training,
    and if no stage came before, a copy of the messages takes their columns, which keeps the scale of the scores.
    """

    def __init__(self, graph: Graph, width: int) -> None:
        super().__init__()
        self.entities = nn.Parameter(torch.zeros(graph.num_entities, width), False)  # so `update` places new rows
        self.relations = nn.Buffer(torch.zeros(graph.num_relations, width))
        self.is_filled = nn.Buffer(torch.tensor(False))

    @torch.no_grad()
    def fill(self, table: Encoder) -> None:
        vectors = table.encode_all()
        self.entities.copy_(vectors.entities)
        self.relations.copy_(vectors.relations)
        self.is_filled.fill_(True)

    def forward(self, entities: Tensor, messages: Vectors) -> Vectors:
        """(entities,) ids, and their messages at unit length -> vectors of both widths together."""
        if self.training or not self.is_filled:
            kept = [resize(part, self.entities.shape[1]) for part in messages]
        else:
            kept = [self.entities.index_select(0, entities), self.relations]
        return Vectors(*(torch.cat(pair, 1) / 2**0.5 for pair in zip(kept, messages, strict=True)))
