"""L1 distances from points to chosen rows of a matrix, without a (queries, candidates, width) tensor."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.lanes import (
    LANES,
    accumulate,
    load,
    magnitude,
    pad_halves,
    pad_width,
    splat,
    sqrt,
    store,
    times_sign,
    total,
)

_TINY = 1e-12  # under a root, which has no gradient at zero
_TILE = 256  # candidates that stay in cache while the queries pass over them


def l1_distances(points: Tensor, vectors: Tensor, candidates: Tensor) -> Tensor:
    """(queries, n): from points (queries, width) to the vectors that candidates (queries or 1, n) index."""
    if fused(vectors):
        return _Distances.apply(pad_width(points), pad_width(vectors), candidates, False)
    return (points[:, None] - vectors[candidates]).abs().sum(-1)


def complex_l1_distances(points: Tensor, vectors: Tensor, candidates: Tensor) -> Tensor:
    """The same for vectors that hold their real parts, then their imaginary ones."""
    if fused(vectors):
        return _Distances.apply(pad_halves(points), pad_halves(vectors), candidates, True)
    return sum_of_moduli(points[:, None] - vectors[candidates])


def sum_of_moduli(vectors: Tensor) -> Tensor:
    return (torch.add(*vectors.square().chunk(2, -1)) + _TINY).sqrt().sum(-1)


class _Distances(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, points: Tensor, vectors: Tensor, candidates: Tensor, is_complex: bool) -> Tensor:
        ctx.save_for_backward(points, vectors, candidates)
        ctx.half, distances = is_complex * points.shape[1] // 2, points.new_empty(len(points), candidates.shape[1])
        _forward(*map(array, (points, vectors, candidates, distances)), ctx.half)
        return distances

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        points, vectors, _ = ctx.saved_tensors
        to_points, to_vectors = points.new_empty(points.shape), vectors.new_zeros(vectors.shape)
        _backward(*map(array, (*ctx.saved_tensors, gradient, to_points, to_vectors)), ctx.half)
        return to_points, to_vectors, None, None


@kernel(parallel=True)
def _forward(points: np.ndarray, vectors: np.ndarray, candidates: np.ndarray, distances: np.ndarray, half: int) -> None:
    """`half` is where the imaginary parts start, or 0."""
    queries, count = distances.shape
    for job in prange(queries * -(-count // _TILE)):
        tile, query = divmod(np.int64(job), queries)
        own = query % len(candidates)
        for position in range(tile * _TILE, min(count, (tile + 1) * _TILE)):
            row = candidates[own, position]
            distance = splat(0.0)
            for column in range(0, 0 if half else points.shape[1], LANES):
                distance += magnitude(load(points, query, column) - load(vectors, row, column))
            for column in range(0, half, LANES):
                real = load(points, query, column) - load(vectors, row, column)
                imaginary = load(points, query, half + column) - load(vectors, row, half + column)
                distance += sqrt(real * real + imaginary * imaginary + splat(_TINY))
            distances[query, position] = total(distance)


@kernel(parallel=True)
def _backward(
    points: np.ndarray,
    vectors: np.ndarray,
    candidates: np.ndarray,
    gradient: np.ndarray,
    to_points: np.ndarray,
    to_vectors: np.ndarray,
    half: int,
) -> None:
    # Threads own columns, not queries: no two add to one cell, and the sums ignore the number of threads.
    for part in prange(points.shape[1] // LANES // (1 + (half > 0))):
        column, zero = part * LANES, splat(0.0)
        for query in range(len(points)):
            own = query % len(candidates)
            point, to_point = load(points, query, column), zero
            other, to_other = load(points, query, half + column), zero
            for position in range(gradient.shape[1]):
                row, weight = candidates[own, position], splat(gradient[query, position])
                difference = point - load(vectors, row, column)
                if half:
                    imaginary = other - load(vectors, row, half + column)
                    weight = weight / sqrt(difference * difference + imaginary * imaginary + splat(_TINY))
                    signed, to_other = weight * difference, to_other + weight * imaginary
                    accumulate(to_vectors, row, half + column, zero - weight * imaginary)
                else:
                    signed = times_sign(weight, difference)
                to_point += signed
                accumulate(to_vectors, row, column, zero - signed)
            store(to_points, query, half + column, to_other)
            store(to_points, query, column, to_point)
