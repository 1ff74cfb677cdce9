"""states + relu(layer_norm(rows)), in one pass each way. Torch's own is slow on rows as short as NBFNet's."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.lanes import LANES, accumulate, add_where_positive, load, relu, splat, store, total

_EPSILON = 1e-5
_BLOCK = 1024  # rows whose gradients to the gain and bias are summed by one thread


def normalised_update(states: Tensor, rows: Tensor, gain_and_bias: Tensor) -> Tensor:
    """Both are (rows, width); `gain_and_bias` is (2, width)."""
    if fused(states) and states.shape[1] % LANES == 0:
        return _Update.apply(states, rows.float(), gain_and_bias)
    gain, bias = gain_and_bias
    return states + torch.nn.functional.layer_norm(rows.float(), rows.shape[1:], gain, bias, _EPSILON).relu()


class _Update(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, rows: Tensor, affine: Tensor) -> Tensor:
        new, moments = states.new_empty(states.shape), states.new_empty(len(states), 2)
        _forward(*map(array, (states, rows, affine, moments, new)))
        ctx.save_for_backward(rows, affine, moments)
        return new

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        to_rows = gradient.new_empty(gradient.shape)
        to_affine = gradient.new_zeros(-(-len(gradient) // _BLOCK), 2, gradient.shape[1])
        _backward(*map(array, (*ctx.saved_tensors, gradient, to_rows, to_affine)))
        return gradient, to_rows, to_affine.sum(0)


@kernel(parallel=True)
def _forward(states: np.ndarray, rows: np.ndarray, affine: np.ndarray, moments: np.ndarray, new: np.ndarray) -> None:
    width = rows.shape[1]
    for block in prange(-(-len(rows) // _BLOCK)):
        share, own = np.float32(1 / width), range(block * _BLOCK, min(len(rows), (block + 1) * _BLOCK))
        for row in own:  # a pass of its own, so that one row's chain of sums overlaps the next one's
            sums, squares = splat(0.0), splat(0.0)
            for column in range(0, width, LANES):
                sums += load(rows, row, column)
            mean = moments[row, 0] = total(sums) * share
            for column in range(0, width, LANES):
                centred = load(rows, row, column) - splat(mean)
                squares += centred * centred
            moments[row, 1] = np.float32(1) / np.sqrt(total(squares) * share + np.float32(_EPSILON))
        for row in own:
            for column in range(0, width, LANES):
                normal = (load(rows, row, column) - splat(moments[row, 0])) * splat(moments[row, 1])
                added = relu(normal * load(affine, 0, column) + load(affine, 1, column))
                store(new, row, column, load(states, row, column) + added)


@kernel(parallel=True)
def _backward(
    rows: np.ndarray,
    affine: np.ndarray,
    moments: np.ndarray,
    gradient: np.ndarray,
    to_rows: np.ndarray,
    to_affine: np.ndarray,
) -> None:
    width = rows.shape[1]
    for block in prange(len(to_affine)):
        share, zero, sums = np.float32(1 / width), splat(0.0), to_affine[block]
        for row in range(block * _BLOCK, min(len(rows), (block + 1) * _BLOCK)):
            mean, scale, plain, along = splat(moments[row, 0]), splat(moments[row, 1]), zero, zero
            for column in range(0, width, LANES):
                normal, gain = (load(rows, row, column) - mean) * scale, load(affine, 0, column)
                passed = add_where_positive(zero, normal * gain + load(affine, 1, column), load(gradient, row, column))
                accumulate(sums, 0, column, passed * normal)
                accumulate(sums, 1, column, passed)
                store(to_rows, row, column, passed * gain)
                plain, along = plain + passed * gain, along + passed * gain * normal
            plain, along = splat(total(plain) * share), splat(total(along) * share)
            for column in range(0, width, LANES):
                normal = (load(rows, row, column) - mean) * scale
                store(to_rows, row, column, (load(to_rows, row, column) - plain - normal * along) * scale)
