"""Scores of whole triples of ids, for scorers that first combine h with r and then compare the result with t."""

from enum import IntEnum
from typing import Any

import numba
import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.lanes import LANES, accumulate, load, magnitude, pad_halves, pad_width, splat, times_sign, total


class Combine(IntEnum):
    SUM = 0
    PRODUCT = 1
    COMPLEX = 2  # a product; a vector holds its real parts, then its imaginary ones


class Compare(IntEnum):
    DOT = 0
    SQUARES = 1  # minus the squared distance
    L1 = 2  # minus that distance


def combine(how: Combine, left: Tensor, right: Tensor) -> Tensor:
    if how != Combine.COMPLEX:
        return left + right if how == Combine.SUM else left * right
    (a, b), (c, d) = left.chunk(2, -1), right.chunk(2, -1)
    return torch.cat([a * c - b * d, a * d + b * c], -1)


def compare(by: Compare, points: Tensor, tails: Tensor) -> Tensor:
    if by == Compare.DOT:
        return (points * tails).sum(-1)
    return -((points - tails).abs() if by == Compare.L1 else (points - tails).square()).sum(-1)


def triple_scores(how: Combine, by: Compare, entities: Tensor, relations: Tensor, ids: Tensor) -> Tensor:
    """(rows,) for (rows, 3) ids into the two matrices. The kernel holds nothing of size (rows, width)."""
    if fused(entities):
        padded = (pad_halves(m) if how == Combine.COMPLEX else pad_width(m, 2 * LANES) for m in (entities, relations))
        return _Scores.apply(*padded, ids, how, by)
    heads, middles, tails = (m.index_select(0, i) for m, i in zip((entities, relations, entities), ids.T, strict=True))
    return compare(by, combine(how, heads, middles), tails)


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, entities: Tensor, relations: Tensor, ids: Tensor, how: Combine, by: Compare) -> Tensor:
        ctx.save_for_backward(entities, relations, ids)
        ctx.kind = how, by
        return torch.from_numpy(scores_of(how, by, array(entities), array(relations), array(ids)))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        sums = gradients_of(*ctx.kind, *map(array, (*ctx.saved_tensors, gradient)))
        return *map(torch.from_numpy, sums), None, None, None


def scores_of(how: Combine, by: Compare, entities: np.ndarray, relations: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The kernel alone, for padded matrices."""
    _forward(entities, relations, ids, scores := np.empty(len(ids), np.float32), int(how), int(by))
    return scores


def gradients_of(
    how: Combine, by: Compare, entities: np.ndarray, relations: np.ndarray, ids: np.ndarray, gradient: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    sums = np.zeros_like(entities), np.zeros_like(relations)
    _backward(entities, relations, ids, gradient, *sums, int(how), int(by), numba.get_num_threads())
    return sums


@kernel(inline="always")
def _combined(how: int, a: Any, b: Any, c: Any, d: Any) -> Any:
    if how == Combine.COMPLEX:
        return a * c - b * d, a * d + b * c
    return (a + c, b + d) if how == Combine.SUM else (a * c, b * d)


@kernel(parallel=True)
def _forward(
    entities: np.ndarray, relations: np.ndarray, ids: np.ndarray, scores: np.ndarray, how: int, by: int
) -> None:
    half = entities.shape[1] // 2
    for row in prange(len(ids)):
        h, r, t, running = ids[row, 0], ids[row, 1], ids[row, 2], splat(0.0)
        for i in range(0, half, LANES):
            j = half + i
            x, y = _combined(
                how, load(entities, h, i), load(entities, h, j), load(relations, r, i), load(relations, r, j)
            )
            u, v = load(entities, t, i), load(entities, t, j)
            if by == Compare.L1:
                running = running - magnitude(x - u) - magnitude(y - v)
            else:
                running += x * u + y * v if by == Compare.DOT else (x - u) * (u - x) + (y - v) * (v - y)
        scores[row] = total(running)


@kernel(parallel=True)
def _backward(
    entities: np.ndarray,
    relations: np.ndarray,
    ids: np.ndarray,
    gradient: np.ndarray,
    to_entities: np.ndarray,
    to_relations: np.ndarray,
    how: int,
    by: int,
    threads: int,
) -> None:
    half = entities.shape[1] // 2
    for thread in prange(threads):  # each owns some columns, so no two add to one cell
        low, high = thread * (half // LANES) // threads * LANES, (thread + 1) * (half // LANES) // threads * LANES
        for row in range(len(ids)):
            h, r, t, g, zero = ids[row, 0], ids[row, 1], ids[row, 2], splat(gradient[row]), splat(0.0)
            for i in range(low, high if gradient[row] else low, LANES):
                j = half + i
                a, b, c, d = load(entities, h, i), load(entities, h, j), load(relations, r, i), load(relations, r, j)
                (x, y), u, v = _combined(how, a, b, c, d), load(entities, t, i), load(entities, t, j)
                if by == Compare.L1:
                    to_x, to_y = times_sign(g, u - x), times_sign(g, v - y)
                else:
                    to_x, to_y = (g * u, g * v) if by == Compare.DOT else ((g + g) * (u - x), (g + g) * (v - y))
                accumulate(to_entities, t, i, g * x if by == Compare.DOT else zero - to_x)
                accumulate(to_entities, t, j, g * y if by == Compare.DOT else zero - to_y)
                if how == Combine.SUM:
                    to_a, to_b, to_c, to_d = to_x, to_y, to_x, to_y
                else:  # times the other factor, conjugated if complex
                    to_a, to_b = _combined(how, to_x, to_y, c, zero - d if how == Combine.COMPLEX else d)
                    to_c, to_d = _combined(how, to_x, to_y, a, zero - b if how == Combine.COMPLEX else b)
                accumulate(to_entities, h, i, to_a)
                accumulate(to_entities, h, j, to_b)
                accumulate(to_relations, r, i, to_c)
                accumulate(to_relations, r, j, to_d)
