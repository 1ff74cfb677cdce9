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
        units, scales = map(torch.from_numpy, units_of(array(matrix)))
        ctx.save_for_backward(units, scales)
        return units

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return torch.from_numpy(gradient_of(*map(array, (*ctx.saved_tensors, gradient))))


def units_of(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows at unit length, and (rows,) what each was multiplied by."""
    units, scales = np.empty_like(matrix), np.empty(len(matrix), np.float32)
    _forward(matrix, units, scales)
    return units, scales


def gradient_of(units: np.ndarray, scales: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    _backward(units, scales, gradient, to_matrix := np.empty_like(gradient))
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
