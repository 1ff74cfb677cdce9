"""fp32 products of many rows with a small matrix. Each row's result is the same whatever rows it comes with."""

from typing import Any

import numba
import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.lanes import LANES, load, pad_width, splat, store

# Eight registers of running sums keep two multiply-add units busy. Without AVX-512, a vector takes two registers.
_PAIRED = bool(torch.cpu.get_capabilities().get("avx512_f"))
BLOCK_ROWS, BLOCK_COLUMNS = 4, (1 + _PAIRED) * LANES
_TILE_ROWS, _TILE_DEPTH = 64, 192  # what stays in cache


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """(count, inner) @ (inner, width) + (width,)"""
    if fused(rows) and (_PAIRED or not torch.is_grad_enabled()):  # without AVX-512, torch trains faster
        return _Linear.apply(rows, weight, bias)
    return rows @ weight if bias is None else torch.addmm(bias, rows, weight)


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """The fused product without a gradient. `left` may be a transposed view."""
    width, right = right.shape[1], pad_width(right, BLOCK_COLUMNS)
    start = right.new_zeros(right.shape[1]) if bias is None else pad_width(bias, BLOCK_COLUMNS)
    out = left.new_empty(len(left), right.shape[1])
    rows = array(left) if left.stride(0) != 1 else array(left.T).T
    _product(rows, array(right), array(start)[None], out.numpy(), numba.get_num_threads())
    return out[:, :width]


def outer_sum(rows: Tensor, gradient: Tensor) -> Tensor:
    """rows.T @ gradient, as a weight's gradient is."""
    return product(rows.T, gradient) if _PAIRED else rows.T @ gradient


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(rows, weight)
        return product(rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor | None]:
        rows, weight = ctx.saved_tensors
        to_rows = product(gradient, weight.T) if ctx.needs_input_grad[0] else None
        return to_rows, outer_sum(rows, gradient), gradient.sum(0) if ctx.needs_input_grad[2] else None


@kernel()
def add_block(left: np.ndarray, first: int, stop: int, right: np.ndarray, low: int, high: int, out: np.ndarray) -> None:
    """out[first:stop] += left[first:stop, low:high] @ right[low:high]"""
    for column in range(0, right.shape[1], BLOCK_COLUMNS):
        second = column + BLOCK_COLUMNS - LANES
        for start in range(first, stop, BLOCK_ROWS):
            # Past the end, a row is worked twice, to the same result.
            a, b = np.uint64(start), np.uint64(min(start + 1, stop - 1))
            c, d = np.uint64(min(start + 2, stop - 1)), np.uint64(min(start + 3, stop - 1))
            a0, a1, b0, b1 = load(out, a, column), load(out, a, second), load(out, b, column), load(out, b, second)
            c0, c1, d0, d1 = load(out, c, column), load(out, c, second), load(out, d, column), load(out, d, second)
            for inner in range(np.uint64(low), np.uint64(high)):
                w0, w1 = load(right, inner, column), load(right, inner, second)
                x, y = splat(left[a, inner]), splat(left[b, inner])
                a0, a1, b0, b1 = a0 + x * w0, a1 + x * w1, b0 + y * w0, b1 + y * w1
                x, y = splat(left[c, inner]), splat(left[d, inner])
                c0, c1, d0, d1 = c0 + x * w0, c1 + x * w1, d0 + y * w0, d1 + y * w1
            _store_pair(out, a, column, a0, a1)
            _store_pair(out, b, column, b0, b1)
            _store_pair(out, c, column, c0, c1)
            _store_pair(out, d, column, d0, d1)


@kernel(inline="always")
def _store_pair(out: np.ndarray, row: int, column: int, first: Any, second: Any) -> None:
    store(out, row, column, first)
    if _PAIRED:  # or the compiler drops all work on the second
        store(out, row, column + LANES, second)


@kernel(parallel=True)
def _product(left: np.ndarray, right: np.ndarray, start: np.ndarray, out: np.ndarray, threads: int) -> None:
    share = -(-len(left) // threads)
    for thread in prange(threads):
        end = min(len(left), (thread + 1) * share)
        for first in range(thread * share, end, _TILE_ROWS):
            stop = min(end, first + _TILE_ROWS)
            for row in range(first, stop):
                for column in range(0, out.shape[1], LANES):
                    store(out, row, column, load(start, 0, column))
            for low in range(0, len(right), _TILE_DEPTH):
                add_block(left, first, stop, right, low, min(len(right), low + _TILE_DEPTH), out)
