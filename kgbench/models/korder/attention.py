"""The attention layer and the residual frame that the KBAT and k-order encoders share."""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.graph.triples import Graph
from kgbench.kernels.aggregate import edge_softmax, weighted_sums
from kgbench.nn.encoder import Encoder, Vectors
from kgbench.nn.table import EmbeddingTable, resize
from kgbench.nn.xavier import xavier

Init = Literal["xavier", "identity"]
_QUIET_START = 0.05  # with the identity start, how large messages begin against Xavier's
initial = partial(xavier, gain=1.414, normal=True)  # as KBAT's authors start every matrix


class AttendedEdges(NamedTuple):
    """Edges sorted by centre, as row numbers of the layer's three inputs."""

    centres: Tensor
    sources: Tensor
    types: Tensor


class Attention(nn.Module):
    """Per head, the sum over in-edges of α_e c_e, with c_e = W [centre; source; type] and α = softmax LeakyReLU(a . c).

    W is linear, so its inputs are summed first and it is applied once per centre, never per edge.
    """

    def __init__(self, entity_width: int, type_width: int, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.widths = [entity_width, entity_width, type_width]
        self.weight = initial(heads, sum(self.widths), width)
        self.vector = initial(heads, width, 1)
        self.dropout = nn.Dropout(dropout)

    def forward(self, centres: Tensor, sources: Tensor, types: Tensor, edges: AttendedEdges) -> Tensor:
        """(centres, heads * width), the heads side by side, from the vectors of centres, sources and edge types.

        This is KBAT's layer. The k-order network calls `coefficients` and `gather` itself, and averages the heads.
        """
        source_logits = (sources @ self.directions()[1]).index_select(0, edges.sources)
        alpha = self.coefficients(centres, source_logits, types, edges)
        inputs = torch.cat(self.gather(alpha, centres, sources, types, edges), 2)
        return torch.einsum("chi,hio->cho", inputs, self.weight).flatten(1).float()

    def directions(self) -> tuple[Tensor, ...]:
        """Wᵀa for the centre, the source and the type: each (input width, heads)."""
        return (self.weight @ self.vector)[:, :, 0].T.split(self.widths)

    def coefficients(self, centres: Tensor, source_logits: Tensor, types: Tensor, edges: AttendedEdges) -> Tensor:
        """α (edges, heads), after dropout."""
        to_centre, _, to_type = self.directions()
        logits = source_logits.float() + (centres @ to_centre).float().index_select(0, edges.centres)
        logits = logits + (types @ to_type).float().index_select(0, edges.types)
        return self.dropout(edge_softmax(nn.functional.leaky_relu(logits, 0.2), edges.centres, len(centres)))

    def gather(
        self, alpha: Tensor, centres: Tensor, sources: Tensor, types: Tensor, edges: AttendedEdges
    ) -> list[Tensor]:
        """The α-weighted sums of W's three inputs: each (centres, heads, input width)."""
        mass = alpha.new_zeros(len(centres), alpha.shape[1]).index_add(0, edges.centres, alpha)
        return [
            mass[:, :, None] * centres[:, None],
            weighted_sums(alpha, sources, edges.sources, edges.centres, len(centres)),
            weighted_sums(alpha, types, edges.types, edges.centres, len(centres)),
        ]


class AttentionEncoder(Encoder):
    """x' = unit(messages + W_E x) and g' = W_R g, over a table of unit-length x.

    `init="identity"` starts with W_E = W_R copying their input, so that training begins from the table's geometry.
    `hide_targets` removes the triples being learned from the graph, as held-out triples are absent from it.
    """

    def __init__(self, graph: Graph, input_width: int, width: int, init: Init, hide_targets: bool) -> None:
        super().__init__(graph, width)
        self.hide_targets = hide_targets
        self.message_scale = _QUIET_START if init == "identity" else 1.0
        self.table = EmbeddingTable(graph, width=input_width, unit=True)
        self.entity_map, self.relation_map = initial(input_width, width), initial(input_width, width)
        if init == "identity":
            self.entity_map.data = resize(torch.eye(input_width), width)
            self.relation_map.data = self.entity_map.data.clone()

    def start_from(self, parent: Encoder) -> None:
        if type(parent) is type(self):
            self.load_state_dict(parent.state_dict())
        else:
            self.table.start_from(parent)

    def output_attention(self, entity_width: int, type_width: int, heads: int, dropout: float) -> Attention:
        """The layer whose messages join the residual."""
        attention = Attention(entity_width, type_width, self.width, heads, dropout)
        attention.weight.data *= self.message_scale
        return attention

    def hidden(self, targets: np.ndarray | None) -> np.ndarray | None:
        return targets if self.hide_targets else None

    def residual(self, inputs: Vectors) -> Vectors:
        return Vectors((inputs.entities @ self.entity_map).float(), (inputs.relations @ self.relation_map).float())
