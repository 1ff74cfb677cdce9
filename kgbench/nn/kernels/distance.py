"""L1 distances from points to chosen rows of a matrix, without a (queries, candidates, width) tensor."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.nn.kernels.dispatch import array, fused
from kgbench.nn.kernels.lanes import (
    LANES,
    accumulate,
    add_where_positive,
    load,
    magnitude,
    pad_width,
    splat,
    store,
    total,
)

_TILE = 256  # candidates that stay in cache while the queries pass over them


def l1_distances(points: Tensor, vectors: Tensor, candidates: Tensor) -> Tensor:
    """(queries, n): from points (queries, width) to the vectors that candidates (queries or 1, n) index."""
    if fused(vectors):
        return _Distances.apply(pad_width(points), pad_width(vectors), candidates)
    return (points[:, None] - vectors[candidates]).abs().sum(-1)


class _Distances(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, points: Tensor, vectors: Tensor, candidates: Tensor) -> Tensor:
        ctx.save_for_backward(points, vectors, candidates)
        distances = points.new_empty(len(points), candidates.shape[1])
        _forward(array(points), array(vectors), array(candidates), distances.numpy())
        return distances

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        points, vectors, _ = ctx.saved_tensors
        to_points, to_vectors = points.new_empty(points.shape), vectors.new_zeros(vectors.shape)
        _backward(*map(array, (*ctx.saved_tensors, gradient, to_points, to_vectors)))
        return to_points, to_vectors, None


@kernel(parallel=True)
def _forward(points: np.ndarray, vectors: np.ndarray, candidates: np.ndarray, distances: np.ndarray) -> None:
    queries, count = distances.shape
    for job in prange(queries * -(-count // _TILE)):
        tile, query = divmod(np.int64(job), queries)
        own = query % len(candidates)
        for position in range(tile * _TILE, min(count, (tile + 1) * _TILE)):
            row = candidates[own, position]
            distance = splat(0.0)
            for column in range(0, points.shape[1], LANES):
                distance += magnitude(load(points, query, column) - load(vectors, row, column))
            distances[query, position] = total(distance)


@kernel(parallel=True)
def _backward(
    points: np.ndarray,
    vectors: np.ndarray,
    candidates: np.ndarray,
    gradient: np.ndarray,
    to_points: np.ndarray,
    to_vectors: np.ndarray,
) -> None:
    # Threads own columns, not queries: no two add to one cell, and the sums ignore the number of threads.
    for part in prange(points.shape[1] // LANES):
        column, zero = part * LANES, splat(0.0)
        for query in range(len(points)):
            own = query % len(candidates)
            point, to_point = load(points, query, column), zero
            for position in range(gradient.shape[1]):
                row, weight = candidates[own, position], splat(gradient[query, position])
                difference = point - load(vectors, row, column)
                signed = add_where_positive(zero, difference, weight)
                signed = add_where_positive(signed, zero - difference, zero - weight)
                to_point += signed
                accumulate(to_vectors, row, column, zero - signed)
            store(to_points, query, column, to_point)
