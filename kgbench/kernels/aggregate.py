"""Weighted sums of neighbours' vectors, without an (edges, width) tensor."""

from typing import Any

import numba
import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.graph.csr import row_pointers
from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.lanes import LANES, accumulate, load, pad_width, splat, store, total

Scaling = tuple[Tensor, Tensor]  # a vector per type (types, width), and each edge's type (edges,)


def weighted_sums(
    weights: Tensor, vectors: Tensor, sources: Tensor, centres: Tensor, num_centres: int, scaling: Scaling | None = None
) -> Tensor:
    """(num_centres, heads, width): each edge adds weights (edges, heads) times its source's vector to its centre.

    Edges are sorted by centre. `scaling` multiplies that vector by the vector of the edge's type.
    """
    if fused(vectors):
        indptr = torch.from_numpy(row_pointers(centres.numpy(), num_centres))
        scales, types = (None, None) if scaling is None else (pad_width(scaling[0].float()), scaling[1])
        sums = _Sums.apply(weights.float(), pad_width(vectors), scales, sources, types, indptr)
        sums = sums.unflatten(1, (weights.shape[1], -1))
        return sums if sums.shape[2] == vectors.shape[1] else sums[:, :, : vectors.shape[1]]
    sent = vectors[sources] if scaling is None else vectors[sources] * scaling[0][scaling[1]]
    messages = weights[:, :, None] * sent[:, None]
    return messages.new_zeros(num_centres, *messages.shape[1:]).index_add(0, centres, messages)


def _arrays(*tensors: Tensor | None) -> list[np.ndarray | None]:
    return [None if tensor is None else array(tensor) for tensor in tensors]


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, vectors: Tensor, *rest: Any) -> Tensor:
        ctx.save_for_backward(weights, vectors, *rest)
        sums = vectors.new_empty(len(rest[-1]) - 1, weights.shape[1] * vectors.shape[1])
        _forward(*_arrays(weights, vectors, *rest, sums))
        return sums

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weights, vectors, scales, *_ = ctx.saved_tensors
        to_weights, to_vectors = weights.new_empty(weights.shape), vectors.new_zeros(vectors.shape)
        inputs = _arrays(*ctx.saved_tensors, gradient)
        _backward(*inputs, to_weights.numpy(), to_vectors.numpy(), numba.get_num_threads())
        to_scales = None if scales is None else scales.new_zeros(scales.shape)
        if to_scales is not None:
            _backward_to_scales(*inputs, to_scales.numpy())
        return to_weights, to_vectors, to_scales, None, None, None


@kernel()
def _scale(scales: np.ndarray | None, types: Any, edge: int, column: int) -> Any:
    """numba compiles only the branch that applies, and LLVM drops a product with one."""
    if scales is None:
        return splat(1.0)
    return load(scales, types[edge], column)


@kernel(parallel=True)
def _forward(
    weights: np.ndarray,
    vectors: np.ndarray,
    scales: np.ndarray | None,
    sources: np.ndarray,
    types: np.ndarray | None,
    indptr: np.ndarray,
    sums: np.ndarray,
) -> None:
    heads, width = weights.shape[1], vectors.shape[1]
    for centre in prange(len(sums)):
        for column in range(0, heads * width, LANES):
            store(sums, centre, column, splat(0.0))
        for edge in range(indptr[centre], indptr[centre + 1]):
            for head in range(heads):
                source, weight = sources[edge], splat(weights[edge, head])
                for column in range(0, width, LANES):
                    sent = load(vectors, source, column) * _scale(scales, types, edge, column)
                    accumulate(sums, centre, head * width + column, weight * sent)


@kernel(parallel=True)
def _backward(
    weights: np.ndarray,
    vectors: np.ndarray,
    scales: np.ndarray | None,
    sources: np.ndarray,
    types: np.ndarray | None,
    indptr: np.ndarray,
    gradient: np.ndarray,
    to_weights: np.ndarray,
    to_vectors: np.ndarray,
    threads: int,
) -> None:
    # Threads own sources, in runs of 16: no two add to one row, and the sums ignore the number of threads.
    heads, width = weights.shape[1], vectors.shape[1]
    for thread in prange(threads):
        for centre in range(len(gradient)):
            for edge in range(indptr[centre], indptr[centre + 1]):
                source = sources[edge]
                for head in range(heads if (source >> 4) % threads == thread else 0):
                    weight, dot = splat(weights[edge, head]), splat(0.0)
                    for column in range(0, width, LANES):
                        incoming = load(gradient, centre, head * width + column) * _scale(scales, types, edge, column)
                        dot += incoming * load(vectors, source, column)
                        accumulate(to_vectors, source, column, weight * incoming)
                    to_weights[edge, head] = total(dot)


@kernel(parallel=True)
def _backward_to_scales(
    weights: np.ndarray,
    vectors: np.ndarray,
    scales: np.ndarray,
    sources: np.ndarray,
    types: np.ndarray,
    indptr: np.ndarray,
    gradient: np.ndarray,
    to_scales: np.ndarray,
) -> None:
    # Threads own columns.
    heads, width = weights.shape[1], vectors.shape[1]
    for part in prange(width // LANES):
        column = part * LANES
        for centre in range(len(gradient)):
            for edge in range(indptr[centre], indptr[centre + 1]):
                incoming = splat(0.0)
                for head in range(heads):
                    incoming += splat(weights[edge, head]) * load(gradient, centre, head * width + column)
                accumulate(to_scales, types[edge], column, incoming * load(vectors, sources[edge], column))


def edge_softmax(logits: Tensor, centres: Tensor, num_centres: int) -> Tensor:
    """Softmax of logits (edges, heads) over the edges of each centre."""
    empty = logits.new_zeros(num_centres, logits.shape[1])
    largest = empty.scatter_reduce(0, centres[:, None].expand_as(logits), logits.detach(), "amax", include_self=False)
    weights = (logits - largest.index_select(0, centres)).exp()
    return weights / empty.index_add(0, centres, weights).index_select(0, centres)
