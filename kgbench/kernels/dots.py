"""Dot products of points with chosen rows of a matrix, without a (queries, candidates, width) tensor."""

from typing import Any

import numba
import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused


def dot_products(points: Tensor, vectors: Tensor, candidates: Tensor) -> Tensor:
    """(queries, n): of points (queries, width) with the vectors that candidates (queries or 1, n) index."""
    if len(candidates) < len(points):
        return points @ vectors.index_select(0, candidates[0]).T
    if fused(vectors):
        return _Dots.apply(points, vectors, candidates)
    return (points[:, None] * vectors[candidates]).sum(-1)


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, points: Tensor, vectors: Tensor, candidates: Tensor) -> Tensor:
        ctx.save_for_backward(points, vectors, candidates)
        dots = points.new_empty(candidates.shape)
        _forward(*map(array, (points, vectors, candidates, dots)))
        return dots

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        points, vectors, _ = ctx.saved_tensors
        to_points, to_vectors = points.new_zeros(points.shape), vectors.new_zeros(vectors.shape)
        _backward(*map(array, (*ctx.saved_tensors, gradient, to_points, to_vectors)), numba.get_num_threads())
        return to_points, to_vectors, None


@kernel(parallel=True, fastmath={"contract", "reassoc"})
def _forward(points: np.ndarray, vectors: np.ndarray, candidates: np.ndarray, dots: np.ndarray) -> None:
    for query in prange(len(points)):
        for position in range(candidates.shape[1]):
            point, vector, dot = points[query], vectors[candidates[query, position]], np.float32(0)
            for column in range(len(point)):
                dot += point[column] * vector[column]
            dots[query, position] = dot


@kernel(parallel=True, fastmath={"contract"})
def _backward(
    points: np.ndarray,
    vectors: np.ndarray,
    candidates: np.ndarray,
    gradient: np.ndarray,
    to_points: np.ndarray,
    to_vectors: np.ndarray,
    threads: int,
) -> None:
    for thread in prange(threads):  # each owns some columns, so no two add to one cell
        low, high = thread * points.shape[1] // threads, (thread + 1) * points.shape[1] // threads
        for query in range(len(points)):
            point, to_point = points[query, low:high], to_points[query, low:high]
            for position in range(candidates.shape[1]):
                row, weight = candidates[query, position], gradient[query, position]
                vector, to_vector = vectors[row, low:high], to_vectors[row, low:high]
                for column in range(high - low):
                    to_point[column] += weight * vector[column]
                    to_vector[column] += weight * point[column]
