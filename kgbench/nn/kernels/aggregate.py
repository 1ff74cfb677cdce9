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


def weighted_sums(weights: Tensor, vectors: Tensor, sources: Tensor, centres: Tensor, num_centres: int) -> Tensor:
    """(num_centres, heads, width): each edge adds weights (edges, heads) times its source's vector to its centre.

    Edges are sorted by centre.
    """
    if fused(vectors):
        indptr = torch.from_numpy(row_pointers(centres.numpy(), num_centres))
        return _Sums.apply(weights.float(), vectors, sources, indptr)
    messages = weights[:, :, None] * vectors[sources][:, None]
    return messages.new_zeros(num_centres, *messages.shape[1:]).index_add(0, centres, messages)


class _Sums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, vectors: Tensor, sources: Tensor, indptr: Tensor) -> Tensor:
        ctx.save_for_backward(weights, vectors, sources, indptr)
        sums = vectors.new_zeros(len(indptr) - 1, weights.shape[1], vectors.shape[1])
        _forward(*map(array, (weights, vectors, sources, indptr, sums)))
        return sums

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        weights, vectors, *_ = ctx.saved_tensors
        to_weights, to_vectors = weights.new_empty(weights.shape), vectors.new_zeros(vectors.shape)
        _backward(*map(array, (*ctx.saved_tensors, gradient, to_weights, to_vectors)), numba.get_num_threads())
        return to_weights, to_vectors, None, None


@kernel(parallel=True, fastmath={"contract"})
def _forward(weights: np.ndarray, vectors: np.ndarray, sources: np.ndarray, indptr: np.ndarray, sums: np.ndarray) -> None:
    for centre in prange(len(sums)):
        for edge in range(indptr[centre], indptr[centre + 1]):
            vector = vectors[sources[edge]]
            for head in range(weights.shape[1]):
                weight, running = weights[edge, head], sums[centre, head]
                for column in range(len(vector)):
                    running[column] += weight * vector[column]


@kernel(parallel=True, fastmath={"contract", "reassoc"})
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
    for thread in prange(threads):
        for centre in range(len(gradient)):
            for edge in range(indptr[centre], indptr[centre + 1]):
                if (sources[edge] >> 4) % threads != thread:
                    continue
                vector, to_vector = vectors[sources[edge]], to_vectors[sources[edge]]
                for head in range(weights.shape[1]):
                    weight, incoming, dot = weights[edge, head], gradient[centre, head], np.float32(0)
                    for column in range(len(vector)):
                        dot += incoming[column] * vector[column]
                    for column in range(len(vector)):
                        to_vector[column] += weight * incoming[column]
                    to_weights[edge, head] = dot
