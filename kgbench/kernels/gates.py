"""One number per edge from a hidden layer over its two ends and its type, without an (edges, width) tensor."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.lanes import LANES, accumulate, add_where_positive, load, pad_width, relu, splat, store, total


def edge_logits(senders: Tensor, receivers: Tensor, kinds: Tensor, weight: Tensor, edges: Tensor) -> Tensor:
    """(edges,): weight . relu(senders[source] + receivers[centre] + kinds[type]), the three rows of `edges`."""
    if fused(senders):
        return _Logits.apply(*map(pad_width, (senders, receivers, kinds, weight[None])), edges)
    return torch.relu(senders[edges[0]] + receivers[edges[1]] + kinds[edges[2]]) @ weight


class _Logits(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, senders: Tensor, receivers: Tensor, kinds: Tensor, weight: Tensor, edges: Tensor) -> Tensor:
        ctx.save_for_backward(senders, receivers, kinds, weight, edges)
        logits = senders.new_empty(edges.shape[1])
        _forward(*map(array, (senders, receivers, kinds, weight, edges, logits)))
        return logits

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        slopes = [tensor.new_zeros(tensor.shape) for tensor in ctx.saved_tensors[:4]]
        _backward(*map(array, (*ctx.saved_tensors, gradient, *slopes)))
        return *slopes, None


@kernel(parallel=True)
def _forward(
    senders: np.ndarray,
    receivers: np.ndarray,
    kinds: np.ndarray,
    weight: np.ndarray,
    edges: np.ndarray,
    out: np.ndarray,
) -> None:
    for edge in prange(len(out)):
        source, centre, kind, logit = edges[0, edge], edges[1, edge], edges[2, edge], splat(0.0)
        for column in range(0, senders.shape[1], LANES):
            hidden = load(senders, source, column) + load(receivers, centre, column) + load(kinds, kind, column)
            logit += relu(hidden) * load(weight, 0, column)
        out[edge] = total(logit)


@kernel(parallel=True)
def _backward(
    senders: np.ndarray,
    receivers: np.ndarray,
    kinds: np.ndarray,
    weight: np.ndarray,
    edges: np.ndarray,
    gradient: np.ndarray,
    to_senders: np.ndarray,
    to_receivers: np.ndarray,
    to_kinds: np.ndarray,
    to_weight: np.ndarray,
) -> None:
    # Threads own columns: no two add to one cell.
    for part in prange(senders.shape[1] // LANES):
        column, zero = part * LANES, splat(0.0)
        own_weight, to_own_weight = load(weight, 0, column), zero
        for edge in range(len(gradient)):
            source, centre, kind, incoming = edges[0, edge], edges[1, edge], edges[2, edge], splat(gradient[edge])
            hidden = load(senders, source, column) + load(receivers, centre, column) + load(kinds, kind, column)
            to_own_weight += incoming * relu(hidden)
            slope = add_where_positive(zero, hidden, incoming * own_weight)
            accumulate(to_senders, source, column, slope)
            accumulate(to_receivers, centre, column, slope)
            accumulate(to_kinds, kind, column, slope)
        store(to_weight, 0, column, to_own_weight)
