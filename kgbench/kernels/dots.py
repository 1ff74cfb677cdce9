"""Dot products of points with the rows of a matrix: all, or chosen ones without a (queries, n, width) tensor."""

from typing import Any

import numba
import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.nn import functional

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused

_MANY_POINTS, _MANY_VECTORS = 48, 1000  # with fewer, preparing a convolution takes longer than it saves
_AT_ONCE = 2**22 + 2**20  # products; a larger tensor would be mapped afresh, page by page
_FEW_TERMS = 2e7
_PROCESSOR = torch.cpu.get_capabilities()
_MKL_LACKS_AVX512 = bool(_PROCESSOR.get("avx512_f")) and "AMD" in _PROCESSOR.get("cpu_name", "")


def with_every(points: Tensor, vectors: Tensor, offsets: Tensor | None = None) -> Tensor:
    """points @ vectors.T + offsets, of (queries, width) points and (vectors,) offsets, where no gradient is wanted."""
    if len(vectors) < _MANY_VECTORS or torch.is_grad_enabled() or not fused(vectors):
        return functional.linear(points, vectors, offsets)
    multiply = _by_convolution if len(points) >= _MANY_POINTS else functional.linear
    if len(points) * len(vectors) <= _AT_ONCE:
        return multiply(points, vectors, offsets)
    products = torch.from_numpy(np.empty((len(points), len(vectors)), np.float32))  # NumPy asks for huge pages
    step = min(len(vectors), max(256, _AT_ONCE // 8 // len(points)))
    for start in [*range(0, len(vectors) - step, step), len(vectors) - step]:  # all of one shape, or ties could break
        part = slice(start, start + step)
        products[:, part] = multiply(points, vectors[part], None if offsets is None else offsets[part])
    return products


def times(left: Tensor, right: Tensor) -> Tensor:
    """left @ right in a training step, where no gradient is wanted. Either may be a transposed view."""
    if not (_MKL_LACKS_AVX512 and left.numel() * right.shape[1] > _FEW_TERMS and fused(left)):
        return left @ right
    if not right.is_contiguous():
        return _by_convolution(left, right.T, None)
    return functional.conv_transpose2d(*_as_images(left, right), dilation=2)[0, :, :, 0].T.contiguous()


def _as_images(rows: Tensor, filters: Tensor) -> tuple[Tensor, Tensor]:
    """A column of pixels and 1x1 filters, with the channels last, so that neither is copied."""
    return rows.contiguous()[None, :, None].permute(0, 3, 1, 2), filters.contiguous()[:, None, None].permute(0, 3, 1, 2)


def _by_convolution(points: Tensor, vectors: Tensor, offsets: Tensor | None) -> Tensor:
    """torch gives products to MKL, which on AMD processors takes up to twice as long as oneDNN, which gets these."""
    # Dilating one cell changes nothing, but without it a single thread would go back to MKL.
    return functional.conv2d(*_as_images(points, vectors), offsets, dilation=2)[0, :, :, 0].T.contiguous()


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
