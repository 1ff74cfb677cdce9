"""Graph layers: R-GCN's, and PyG's untyped ones behind the same call."""

from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.errors import InputError
from kgbench.graph.csr import sorted_distinct
from kgbench.graph.neighbourhoods import Edges
from kgbench.nn.kernels.aggregate import weighted_sums
from kgbench.nn.kernels.blocks import block_messages
from kgbench.nn.kernels.dropout import dropout


class Weighted(NamedTuple):
    """Edges as a layer reads them, sorted by receiver. Each field is (edges,)."""

    senders: Tensor
    receivers: Tensor
    types: Tensor
    weights: Tensor

    def between(self, first: int, stop: int) -> "Weighted":
        """Those into these receivers."""
        low, high = torch.searchsorted(self.receivers, self.receivers.new_tensor([first, stop])).tolist()
        return Weighted(*(column[low:high] for column in self))


class Layer(nn.Module):
    """forward(x, edges, count) gives the new rows of the first `count` nodes, which are all the receivers."""

    def weigh(self, edges: Edges, num_nodes: int) -> tuple[np.ndarray, ...]:
        """The fields of `Weighted`, counted on the graph that is given."""
        raise NotImplementedError


class RelationalLayer(Layer):
    """x'_i = x_i W_0 + bias + Σ x_j W_q / c over the edges j -> i of type q, as PyG's `RGCNConv` computes it."""

    def __init__(
        self,
        width: int,
        num_types: int,
        decomposition: Literal["basis", "block"],
        parts: int,
        norm: Literal["relation", "direction"],
        self_dropout: float,
    ) -> None:
        super().__init__()
        if decomposition == "block" and width % parts:
            raise InputError(f"model.parts={parts} blocks must divide model.width={width}. Change one of them.")
        self.num_types, self.norm, self.self_dropout = num_types, norm, self_dropout
        self.root, self.bias = _glorot(width, width), nn.Parameter(torch.zeros(width))
        is_basis, size = decomposition == "basis", width // parts
        self.weight = _glorot(parts, width, width) if is_basis else _glorot(num_types, parts, size, size)
        self.comp = _glorot(num_types, parts) if is_basis else None

    def weigh(self, edges: Edges, num_nodes: int) -> tuple[np.ndarray, ...]:
        kinds = edges.types if self.norm == "relation" else 2 * edges.types // self.num_types
        keys = edges.receivers * self.num_types + kinds
        counts = np.diff(np.flatnonzero(np.diff(keys, prepend=-1, append=-1)))
        return *edges, (1 / counts).astype(np.float32).repeat(counts)

    def forward(self, x: Tensor, edges: Weighted, count: int) -> Tensor:
        own = dropout(torch.addmm(self.bias, x[:count], self.root).float(), self.self_dropout * self.training)
        if self.comp is None:
            return own + block_messages(x, self.weight, *edges, count)
        mixes = self.comp.index_select(0, edges.types) * edges.weights[:, None]
        return own + weighted_sums(mixes, x, edges.senders, edges.receivers, count).flatten(1) @ self.weight.flatten(
            0, 1
        )


class UntypedLayer(Layer):
    """GCN, GAT with one head, or GraphSAGE, with parallel edges merged."""

    def __init__(self, width: int, kind: str) -> None:
        from torch_geometric.nn import GATConv, GCNConv, SAGEConv

        super().__init__()
        # GCN's degrees are counted in `weigh`, since a chunk of the graph does not show them.
        self.is_gcn = kind == "gcn"
        self.convolution = (
            GCNConv(width, width, normalize=False)
            if self.is_gcn
            else {"gat": GATConv, "sage": SAGEConv}[kind](width, width)
        )

    def weigh(self, edges: Edges, num_nodes: int) -> tuple[np.ndarray, ...]:
        loops = np.arange(num_nodes * self.is_gcn) * (num_nodes + 1)
        keys = sorted_distinct(np.concatenate([edges.receivers * num_nodes + edges.senders, loops]))
        receivers, senders = np.divmod(keys, num_nodes)
        degrees = np.bincount(receivers, minlength=num_nodes).astype(np.float32)
        return senders, receivers, np.zeros_like(senders), (degrees[senders] * degrees[receivers]) ** -0.5

    def forward(self, x: Tensor, edges: Weighted, count: int) -> Tensor:
        index = torch.stack([edges.senders, edges.receivers])
        if self.is_gcn:
            return self.convolution(x, index, edges.weights)[:count].float()
        return self.convolution((x, x[:count]), index).float()


def _glorot(*shape: int) -> nn.Parameter:
    bound = (6 / sum(shape[-2:])) ** 0.5
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
