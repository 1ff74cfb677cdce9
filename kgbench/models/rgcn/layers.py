"""Graph layers: R-GCN's, and PyG's untyped ones behind the same call."""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.errors import InputError
from kgbench.graph.csr import run_starts, sorted_distinct
from kgbench.kernels.aggregate import edge_softmax, weighted_sums
from kgbench.kernels.blocks import block_messages
from kgbench.kernels.dispatch import fused
from kgbench.kernels.dropout import dropout
from kgbench.models.rgcn.sampling import Edges
from kgbench.nn.xavier import xavier


class Weighted(NamedTuple):
    """Edges as a layer reads them, sorted by receiver. Each field is (edges,)."""

    senders: Tensor
    receivers: Tensor
    types: Tensor
    weights: Tensor


class GraphLayer(nn.Module):
    """forward(x, edges, count) gives the new rows of the first `count` nodes, which are all the receivers."""

    def weigh(self, edges: Edges, num_nodes: int) -> tuple[np.ndarray, ...]:
        """The fields of `Weighted`, counted on the graph that is given."""
        raise NotImplementedError


class RelationalLayer(GraphLayer):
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
        self.root, self.bias = xavier(width, width), nn.Parameter(torch.zeros(width))
        is_basis, size = decomposition == "basis", width // parts
        self.weight = xavier(parts, width, width) if is_basis else xavier(num_types, parts, size, size)
        self.comp = xavier(num_types, parts) if is_basis else None

    def weigh(self, edges: Edges, num_nodes: int) -> tuple[np.ndarray, ...]:
        kinds = edges.types if self.norm == "relation" else 2 * edges.types // self.num_types
        keys = edges.receivers * self.num_types + kinds
        counts = np.diff(np.flatnonzero(run_starts(keys)), append=len(keys))
        return *edges, (1 / counts).astype(np.float32).repeat(counts)

    def forward(self, x: Tensor, edges: Weighted, count: int) -> Tensor:
        own = dropout(torch.addmm(self.bias, x[:count], self.root).float(), self.self_dropout * self.training)
        if self.comp is None:
            return own + block_messages(x, self.weight, *edges, count)
        mixes = self.comp.index_select(0, edges.types) * edges.weights[:, None]
        return own + weighted_sums(mixes, x, edges.senders, edges.receivers, count).flatten(1) @ self.weight.flatten(
            0, 1
        )


class UntypedLayer(GraphLayer):
    """GCN, GAT with one head, or GraphSAGE, with parallel edges merged.

    PyG's layer holds the weights, and is the plain definition. The kernel spares its (edges, width) messages.
    """

    def __init__(self, width: int, kind: str) -> None:
        from torch_geometric.nn import GATConv, GCNConv, SAGEConv

        super().__init__()
        # GCN's degrees are counted in `weigh`, since a chunk of the graph does not show them.
        layers = {"gcn": partial(GCNConv, normalize=False), "gat": GATConv, "sage": SAGEConv}
        self.kind, self.convolution = kind, layers[kind](width, width)

    def weigh(self, edges: Edges, num_nodes: int) -> tuple[np.ndarray, ...]:
        loops = np.arange(0 if self.kind == "sage" else num_nodes) * (num_nodes + 1)
        keys = sorted_distinct(np.concatenate([edges.receivers * num_nodes + edges.senders, loops]))
        receivers, senders = np.divmod(keys, num_nodes)
        degrees = np.bincount(receivers, minlength=num_nodes).astype(np.float32)
        others = degrees[senders if self.kind == "gcn" else receivers]
        return senders, receivers, np.zeros_like(senders), (others * degrees[receivers]) ** -0.5

    def forward(self, x: Tensor, edges: Weighted, count: int) -> Tensor:
        layer, weights = self.convolution, edges.weights[:, None]
        if x.is_cpu and not fused(x):  # on a device, GATConv would wait to learn which edges are loops
            index = torch.stack([edges.senders, edges.receivers])
            inputs = (x, index, edges.weights) if self.kind == "gcn" else ((x, x[:count]), index)
            return layer(*inputs)[:count].float()
        if self.kind == "gat":
            sent, received = (x @ (layer.lin.weight.T @ a.view(-1, 1)) for a in (layer.att_src, layer.att_dst))
            logits = sent.index_select(0, edges.senders) + received.index_select(0, edges.receivers)
            weights = edge_softmax(nn.functional.leaky_relu(logits.float(), 0.2), edges.receivers, count)
        sums = weighted_sums(weights, x, edges.senders, edges.receivers, count)[:, 0]
        if self.kind == "sage":
            return (layer.lin_l(sums) + layer.lin_r(x[:count])).float()
        return layer.lin(sums).float() + layer.bias
