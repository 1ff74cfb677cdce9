"""Weighted sums of neighbours' vectors, without an (edges, width) tensor."""

from typing import Any

import numba
import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.graph.csr import row_pointers
from kgbench.jit import kernel
from kgbench.nn.kernels.dispatch import array, fused
from kgbench.nn.kernels.lanes import LANES, accumulate, load, pad_width, splat, store, total


def weighted_sums(weights: Tensor, vectors: Tensor, sources: Tensor, centres: Tensor, num_centres: int) -> Tensor:
    """(num_centres, heads, width): each edge adds weights (edges, heads) times its source's vector to its centre.

    Edges are sorted by centre.
    """
    if fused(vectors):
        indptr = torch.from_numpy(row_pointers(centres.numpy(), num_centres))
        sums = _Sums.apply(weights.float(), pad_width(vectors), sources, indptr)
        return sums.unflatten(1, (weights.shape[1], -1))[:, :, : vectors.shape[1]]
    messages = weights[:, :, None] * vectors[sources][:, None]
    return messages.new_zeros(num_centres, *messages.shape[1:]).index_add(0, centres, messages)


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, vectors: Tensor, sources: Tensor, indptr: Tensor) -> Tensor:
        ctx.save_for_backward(weights, vectors, sources, indptr)
        sums = vectors.new_empty(len(indptr) - 1, weights.shape[1] * vectors.shape[1])
        _forward(*map(array, (weights, vectors, sources, indptr, sums)))
        return sums

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        weights, vectors, *_ = ctx.saved_tensors
        to_weights, to_vectors = weights.new_empty(weights.shape), vectors.new_zeros(vectors.shape)
        _backward(*map(array, (*ctx.saved_tensors, gradient, to_weights, to_vectors)), numba.get_num_threads())
        return to_weights, to_vectors, None, None


@kernel(parallel=True)
def _forward(
    weights: np.ndarray, vectors: np.ndarray, sources: np.ndarray, indptr: np.ndarray, sums: np.ndarray
) -> None:
    heads, width = weights.shape[1], vectors.shape[1]
    for centre in prange(len(sums)):
        for column in range(0, heads * width, LANES):
            store(sums, centre, column, splat(0.0))
        for edge in range(indptr[centre], indptr[centre + 1]):
            for head in range(heads):
                source, weight = sources[edge], splat(weights[edge, head])
                for column in range(0, width, LANES):
                    accumulate(sums, centre, head * width + column, weight * load(vectors, source, column))


@kernel(parallel=True)
def _backward(
    weights: np.ndarray,
    vectors: np.ndarray,
    sources: np.ndarray,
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
                        incoming = load(gradient, centre, head * width + column)
                        dot += incoming * load(vectors, source, column)
                        accumulate(to_vectors, source, column, weight * incoming)
                    to_weights[edge, head] = total(dot)
