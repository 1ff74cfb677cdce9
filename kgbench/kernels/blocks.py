"""Messages through block-diagonal matrices, with one product per occupied (receiver, type) pair."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.nn import functional

from kgbench.graph.csr import run_starts
from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.lanes import LANES, accumulate, load, splat, store
from kgbench.kernels.transfer import host, send


def block_messages(
    rows: Tensor, blocks: Tensor, senders: Tensor, receivers: Tensor, types: Tensor, weights: Tensor, count: int
) -> Tensor:
    """(count, width): each edge adds its weight times rows[sender] @ blockdiag(blocks[type]) to its receiver.

    `blocks` is (types, parts, size, size). Edges are sorted by receiver, then type, and a pair's share one weight.
    """
    parts, size = blocks.shape[1:3]
    is_first = run_starts(host(types)) | run_starts(host(receivers))
    starts = send(np.append(np.flatnonzero(is_first), len(types)), types.device)
    pairs = [column.index_select(0, starts[:-1]) for column in (receivers, types, weights)]
    if not fused(rows):
        owners = send(is_first.cumsum() - 1, types.device)
        sums = rows.new_zeros(len(starts) - 1, parts * size).index_add(0, owners, rows[senders]) * pairs[2][:, None]
        messages = (sums.view(-1, parts, size, 1) * blocks[pairs[1]]).sum(2).flatten(1)
        return messages.new_zeros(count, parts * size).index_add(0, pairs[0], messages)
    laid_out = _interleave(rows.view(len(rows), parts, size)), _interleave(blocks.flatten(2))
    sums = _Messages.apply(*laid_out, senders, starts, *pairs, count)  # (groups, count, size * LANES)
    return sums.unflatten(2, (size, LANES)).permute(1, 0, 3, 2).flatten(1)[:, : parts * size]


def _interleave(tensor: Tensor) -> Tensor:
    """(rows, parts, cells) -> (groups, rows, cells * LANES): a vector's lanes are one cell of LANES blocks."""
    if missing := -tensor.shape[1] % LANES:
        tensor = functional.pad(tensor, (0, 0, 0, missing))
    return tensor.unflatten(1, (-1, LANES)).permute(1, 0, 3, 2).contiguous().flatten(2)


class _Messages(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *given: Any) -> Tensor:
        *tensors, count = given
        ctx.save_for_backward(*tensors)
        sums = tensors[0].new_zeros(len(tensors[0]), count, tensors[0].shape[2])
        _forward(*map(array, (*tensors, sums)))
        return sums

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        totals = [tensor.new_zeros(tensor.shape) for tensor in ctx.saved_tensors[:2]]
        _backward(*map(array, (*ctx.saved_tensors, gradient, *totals)))
        return *totals, *[None] * 6


@kernel(inline="always")
def _pair_sum(rows: np.ndarray, senders: np.ndarray, start: int, stop: int, column: int) -> Any:
    running = splat(0.0)
    for edge in range(np.uint64(start), np.uint64(stop)):
        running += load(rows, senders[edge], column)
    return running


@kernel(parallel=True)
def _forward(
    rows: np.ndarray,
    blocks: np.ndarray,
    senders: np.ndarray,
    starts: np.ndarray,
    receivers: np.ndarray,
    types: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    width = rows.shape[2]
    size = width // LANES
    for group in prange(len(rows)):  # blocks do not mix, so no two threads add to one cell
        own, matrices, out, mean = rows[group], blocks[group], sums[group], np.empty((1, width), np.float32)
        for pair in range(len(types)):
            kind, receiver, weight = types[pair], receivers[pair], splat(weights[pair])
            for i in range(0, width, LANES):
                store(mean, 0, i, weight * _pair_sum(own, senders, starts[pair], starts[pair + 1], i))
            for j in range(0, width, LANES):
                message = load(out, receiver, j)
                for i in range(0, width, LANES):
                    message += load(mean, 0, i) * load(matrices, kind, i * size + j)
                store(out, receiver, j, message)


@kernel(parallel=True)
def _backward(
    rows: np.ndarray,
    blocks: np.ndarray,
    senders: np.ndarray,
    starts: np.ndarray,
    receivers: np.ndarray,
    types: np.ndarray,
    weights: np.ndarray,
    gradient: np.ndarray,
    to_rows: np.ndarray,
    to_blocks: np.ndarray,
) -> None:
    width = rows.shape[2]
    size = width // LANES
    for group in prange(len(rows)):
        own, matrices, slopes, to_own, to_matrices = (
            rows[group],
            blocks[group],
            gradient[group],
            to_rows[group],
            to_blocks[group],
        )
        for pair in range(len(types)):
            kind, receiver, weight = types[pair], receivers[pair], splat(weights[pair])
            for i in range(0, width, LANES):
                mean, back = weight * _pair_sum(own, senders, starts[pair], starts[pair + 1], i), splat(0.0)
                for j in range(0, width, LANES):
                    slope = load(slopes, receiver, j)
                    back += slope * load(matrices, kind, i * size + j)
                    accumulate(to_matrices, kind, i * size + j, mean * slope)
                back = back * weight
                for edge in range(np.uint64(starts[pair]), np.uint64(starts[pair + 1])):
                    accumulate(to_own, senders[edge], i, back)
