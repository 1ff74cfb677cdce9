"""ConvKB scores of chosen candidates, without the (queries, candidates, filters, width) activations."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.lanes import LANES, accumulate, add_where_positive, load, pad_width, relu, splat, store, total
from kgbench.kernels.transfer import send

_GROUP = 4  # candidates held in registers while the filters pass over them
_TILE = 256  # candidates that stay in cache while the queries pass over them
_BIAS = 3  # a filter is (head, relation, tail, bias)


class DropoutMasks(NamedTuple):
    """Query q's (filters, width) mask is pool[:, offsets[q] : offsets[q] + width], shared by its candidates.

    Each mask is an ordinary one, cell by cell independent, but a whole batch costs only one pool of random numbers.
    """

    pool: Tensor  # (filters, at least max(offsets) + width + 16)
    offsets: Tensor  # (queries,)

    @classmethod
    def draw(cls, weights: Tensor, queries: int, rate: float) -> "DropoutMasks":
        filters, width = weights.shape
        shifts = 256 if rate else 1
        pool = torch.nn.functional.dropout(weights.new_ones(filters, shifts + width + LANES), rate)
        offsets = torch.randint(shifts, (queries,)) if rate else torch.zeros(queries, dtype=torch.long)
        return cls(pool, send(offsets, weights.device))


def convkb_scores(
    anchors: Tensor,  # (queries, width) the entity that stays
    relations: Tensor,  # (queries, width)
    vectors: Tensor,  # (rows, width)
    filters: Tensor,  # (filters, 4)
    weights: Tensor,  # (filters, width)
    slots: Tensor,  # (queries,) where the candidate goes: HEAD or TAIL
    candidates: Tensor,  # (queries or 1, n) rows of `vectors`
    masks: DropoutMasks,
) -> Tensor:
    """(queries, n): the sum over filters f and columns p of weights[f, p] * relu(filters[f] . (h, r, t, 1)[p])."""
    if fused(vectors):
        padded = map(pad_width, (anchors, relations, vectors))
        scores = _Scores.apply(*padded, filters, pad_width(weights), slots, pad_width(candidates, _GROUP), *masks)
        return scores[:, : candidates.shape[1]]
    fixed, gains = fixed_terms(anchors, relations, filters, slots), filters.T[slots]
    activations = torch.addcmul(fixed[:, None], gains[:, None, :, None], vectors[candidates][:, :, None]).relu_()
    kept = masks.pool.unfold(1, weights.shape[1], 1)[:, masks.offsets].transpose(0, 1)
    return torch.einsum("qnfp,qfp->qn", activations, weights * kept)


def fixed_terms(anchors: Tensor, relations: Tensor, filters: Tensor, slots: Tensor) -> Tensor:
    """(queries, filters, width): each filter's input apart from the candidate's term."""
    anchor_terms = filters.T[2 - slots][:, :, None] * anchors[:, None]
    return anchor_terms + (filters[:, 1, None] * relations[:, None] + filters[:, _BIAS, None])


class _Scores(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        ctx.save_for_backward(*inputs)
        anchors, candidates = inputs[0], inputs[6]
        scores = anchors.new_empty(len(anchors), candidates.shape[1])
        _forward(*map(array, inputs), scores.numpy())
        return scores

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        anchors, relations, vectors, filters, weights, *_ = ctx.saved_tensors
        shapes = anchors.shape, relations.shape, vectors.shape, (filters.numel(), weights.shape[1]), weights.shape
        to = [anchors.new_zeros(shape) for shape in shapes]
        _backward(*map(array, (*ctx.saved_tensors, gradient, *to)))
        return to[0], to[1], to[2], to[3].sum(1).view_as(filters), to[4], None, None, None, None


@kernel(inline="always")
def _fixed_term(filters: np.ndarray, f: int, slot: int, anchor: Any, relation: Any) -> Any:
    return splat(filters[f, 2 - slot]) * anchor + (splat(filters[f, 1]) * relation + splat(filters[f, _BIAS]))


@kernel(parallel=True)
def _forward(
    anchors: np.ndarray,
    relations: np.ndarray,
    vectors: np.ndarray,
    filters: np.ndarray,
    weights: np.ndarray,
    slots: np.ndarray,
    candidates: np.ndarray,
    pool: np.ndarray,
    offsets: np.ndarray,
    scores: np.ndarray,
) -> None:
    queries, count = scores.shape
    for job in prange(queries * -(-count // _TILE)):
        tile, query = divmod(np.int64(job), queries)
        slot = slots[query]
        rows = candidates[query % len(candidates), tile * _TILE : (tile + 1) * _TILE]
        per_filter = np.empty((len(filters), 2 * LANES), np.float32)  # fixed term | masked weight
        sums = np.empty((len(rows), LANES), np.float32)
        for position in range(len(rows)):
            store(sums, position, 0, splat(0.0))
        for column in range(0, weights.shape[1], LANES):
            anchor, relation = load(anchors, query, column), load(relations, query, column)
            for f in range(len(filters)):
                store(per_filter, f, 0, _fixed_term(filters, f, slot, anchor, relation))
                store(per_filter, f, LANES, load(weights, f, column) * load(pool, f, offsets[query] + column))
            for at in range(0, len(rows), _GROUP):
                x0, x1 = load(vectors, rows[at], column), load(vectors, rows[at + 1], column)
                x2, x3 = load(vectors, rows[at + 2], column), load(vectors, rows[at + 3], column)
                s0 = s1 = s2 = s3 = splat(0.0)
                for f in range(len(filters)):
                    fixed, weight, gain = load(per_filter, f, 0), load(per_filter, f, LANES), splat(filters[f, slot])
                    s0 += weight * relu(gain * x0 + fixed)
                    s1 += weight * relu(gain * x1 + fixed)
                    s2 += weight * relu(gain * x2 + fixed)
                    s3 += weight * relu(gain * x3 + fixed)
                accumulate(sums, at, 0, s0)
                accumulate(sums, at + 1, 0, s1)
                accumulate(sums, at + 2, 0, s2)
                accumulate(sums, at + 3, 0, s3)
        for position in range(len(rows)):
            scores[query, tile * _TILE + position] = total(load(sums, position, 0))


@kernel(inline="always")
def _visit(fixed: Any, gain: Any, step: Any, x: Any, g: Any, slope: Any, sum_g: Any, sum_gx: Any) -> Any:
    """Add one candidate and one filter to the three running sums, in the lanes where the filter is active."""
    z = gain * x + fixed
    return add_where_positive(slope, z, step), add_where_positive(sum_g, z, g), add_where_positive(sum_gx, z, g * x)


@kernel(parallel=True)
def _backward(
    anchors: np.ndarray,
    relations: np.ndarray,
    vectors: np.ndarray,
    filters: np.ndarray,
    weights: np.ndarray,
    slots: np.ndarray,
    candidates: np.ndarray,
    pool: np.ndarray,
    offsets: np.ndarray,
    gradient: np.ndarray,
    to_anchors: np.ndarray,
    to_relations: np.ndarray,
    to_vectors: np.ndarray,
    to_filters: np.ndarray,  # (filters * 4, width), summed over columns by the caller
    to_weights: np.ndarray,
) -> None:
    # Threads own columns, not queries: no two add to one cell, and the sums ignore the number of threads.
    for part in prange(weights.shape[1] // LANES):
        column, zero = part * LANES, splat(0.0)
        per_filter = np.empty((len(filters), 2 * LANES), np.float32)  # fixed term | slope when active
        sums = np.empty((len(filters), 2 * LANES), np.float32)  # over active candidates: gradient | gradient * x
        for query in range(len(anchors)):
            slot, rows, g = slots[query], candidates[query % len(candidates)], gradient[query]
            anchor, relation = load(anchors, query, column), load(relations, query, column)
            for f in range(len(filters)):
                weight = load(weights, f, column) * load(pool, f, offsets[query] + column)
                store(per_filter, f, 0, _fixed_term(filters, f, slot, anchor, relation))
                store(per_filter, f, LANES, weight * splat(filters[f, slot]))
                store(sums, f, 0, zero)
                store(sums, f, LANES, zero)
            for at in range(0, len(rows), _GROUP):
                x0, x1 = load(vectors, rows[at], column), load(vectors, rows[at + 1], column)
                x2, x3 = load(vectors, rows[at + 2], column), load(vectors, rows[at + 3], column)
                g0, g1, g2, g3 = splat(g[at]), splat(g[at + 1]), splat(g[at + 2]), splat(g[at + 3])
                slope0 = slope1 = slope2 = slope3 = zero
                for f in range(len(filters)):
                    fixed, step, gain = load(per_filter, f, 0), load(per_filter, f, LANES), splat(filters[f, slot])
                    sum_g, sum_gx = load(sums, f, 0), load(sums, f, LANES)
                    slope0, sum_g, sum_gx = _visit(fixed, gain, step, x0, g0, slope0, sum_g, sum_gx)
                    slope1, sum_g, sum_gx = _visit(fixed, gain, step, x1, g1, slope1, sum_g, sum_gx)
                    slope2, sum_g, sum_gx = _visit(fixed, gain, step, x2, g2, slope2, sum_g, sum_gx)
                    slope3, sum_g, sum_gx = _visit(fixed, gain, step, x3, g3, slope3, sum_g, sum_gx)
                    store(sums, f, 0, sum_g)
                    store(sums, f, LANES, sum_gx)
                accumulate(to_vectors, rows[at], column, g0 * slope0)
                accumulate(to_vectors, rows[at + 1], column, g1 * slope1)
                accumulate(to_vectors, rows[at + 2], column, g2 * slope2)
                accumulate(to_vectors, rows[at + 3], column, g3 * slope3)
            for f in range(len(filters)):
                mask, sum_g, sum_gx = load(pool, f, offsets[query] + column), load(sums, f, 0), load(sums, f, LANES)
                weight = load(weights, f, column) * mask
                to_fixed = weight * sum_g
                activations = load(per_filter, f, 0) * sum_g + splat(filters[f, slot]) * sum_gx
                accumulate(to_weights, f, column, mask * activations)
                accumulate(to_anchors, query, column, splat(filters[f, 2 - slot]) * to_fixed)
                accumulate(to_relations, query, column, splat(filters[f, 1]) * to_fixed)
                accumulate(to_filters, 4 * f + 2 - slot, column, to_fixed * anchor)
                accumulate(to_filters, 4 * f + 1, column, to_fixed * relation)
                accumulate(to_filters, 4 * f + slot, column, weight * sum_gx)
                accumulate(to_filters, 4 * f + _BIAS, column, to_fixed)
