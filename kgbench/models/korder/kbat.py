"""The KBAT encoder (Nathani et al. 2019)."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.bounds import Count, DropoutRate
from kgbench.graph.relabel import relabel
from kgbench.graph.triples import Graph
from kgbench.kernels.rows import unit_rows
from kgbench.models.korder.attention import AttendedEdges, Attention, AttentionEncoder, Init
from kgbench.models.korder.auxiliary import AugmentedEdges, two_hop_paths
from kgbench.nn.encoder import Vectors
from kgbench.registry import register

_PATHS_PER_SOURCE = {"all": None, "partial": 2, "none": 0}


@register("encoder", "kbat")
class KBAT(AttentionEncoder):
    """Two attention layers over training edges and auxiliary two-hop edges, whose vector is the sum of their path's."""

    def __init__(
        self,
        graph: Graph,
        *,
        input_width: Count,
        width: Count,
        heads: Count,
        dropout: DropoutRate,
        auxiliary: Literal["all", "partial", "none"],
        init: Init,
        hide_targets: bool,
    ) -> None:
        super().__init__(graph, input_width, width, init, hide_targets)
        self.graph = graph
        head_width = -(-width // heads)
        self.first = Attention(input_width, input_width, head_width, heads, dropout)
        self.second = self.output_attention(head_width * heads, width, 1, dropout)
        self.dropout = nn.Dropout(dropout)
        self.edges = AugmentedEdges(
            self.graph, two_hop_paths(graph, _PATHS_PER_SOURCE[auxiliary], int(torch.randint(2**62, ())))
        )

    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(self.edges.paths)

    def set_extra_state(self, state: Any) -> None:
        self.edges = AugmentedEdges(self.graph, state.cpu().numpy())

    def forward(self, entities: np.ndarray, targets: np.ndarray | None = None) -> Vectors:
        middle, second_edges = self._expand(entities, targets)
        needed, first_edges = self._expand(middle, targets)
        x, g = self.table(needed)
        hidden = self.first(x[: len(middle)], x, self._type_vectors(g), first_edges)
        hidden = self.dropout(nn.functional.elu(hidden))
        residual = self.residual(Vectors(x[: len(entities)], g))
        messages = self.second(hidden[: len(entities)], hidden, self._type_vectors(residual.relations), second_edges)
        return Vectors(unit_rows(residual.entities + nn.functional.elu(messages)), residual.relations)

    def _type_vectors(self, relations: Tensor) -> Tensor:
        return torch.cat([relations, nn.functional.embedding(self.tensor(self.edges.relation_pairs), relations).sum(1)])

    def _expand(self, centres: np.ndarray, targets: np.ndarray | None) -> tuple[np.ndarray, AttendedEdges]:
        """The centres followed by their other sources, and the edges in that numbering."""
        block = self.edges.into(centres, self.hidden(targets))
        needed, local = relabel(np.concatenate([centres, block.sources]))
        return needed, AttendedEdges(
            self.tensor(block.centres), self.tensor(local[len(centres) :]), self.tensor(block.types)
        )
