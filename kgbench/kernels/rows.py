"""Scaling rows to unit length in one pass each way."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused

_SMALLEST_NORM = 1e-12


def unit_rows(matrix: Tensor) -> Tensor:
    if fused(matrix):
        return _UnitRows.apply(matrix)
    return torch.nn.functional.normalize(matrix, dim=1, eps=_SMALLEST_NORM)


class _UnitRows(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Tensor) -> Tensor:
        units, scales = matrix.new_empty(matrix.shape), matrix.new_empty(len(matrix))
        _forward(*map(array, (matrix, units, scales)))
        ctx.save_for_backward(units, scales)
        return units

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        to_matrix = gradient.new_empty(gradient.shape)
        _backward(*map(array, (*ctx.saved_tensors, gradient, to_matrix)))
        return to_matrix


@kernel(parallel=True, fastmath={"contract", "reassoc"})
def _forward(matrix: np.ndarray, units: np.ndarray, scales: np.ndarray) -> None:
    for row in prange(len(matrix)):
        squares = np.float32(0)
        for column in range(matrix.shape[1]):
            squares += matrix[row, column] * matrix[row, column]
        scale = scales[row] = np.float32(1) / max(np.sqrt(squares), np.float32(_SMALLEST_NORM))
        for column in range(matrix.shape[1]):
            units[row, column] = matrix[row, column] * scale


@kernel(parallel=True, fastmath={"contract", "reassoc"})
def _backward(units: np.ndarray, scales: np.ndarray, gradient: np.ndarray, to_matrix: np.ndarray) -> None:
    for row in prange(len(units)):
        along, scale = np.float32(0), scales[row]
        for column in range(units.shape[1]):
            along += gradient[row, column] * units[row, column]
        for column in range(units.shape[1]):
            to_matrix[row, column] = (gradient[row, column] - along * units[row, column]) * scale
