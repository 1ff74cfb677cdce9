"""What an LSTM cell does after its products, in one pass each way."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.lanes import LANES, load, sigmoid, splat, store, tanh


def lstm_state(gates: Tensor, cell: Tensor | None) -> tuple[Tensor, Tensor]:
    """(h, c), each (rows, width), from the gates' inputs in the order input, candidate, output, forget.

    From the zero state, `cell` is None and there is no forget gate.
    """
    width = gates.shape[1] // 3 if cell is None else cell.shape[1]
    if fused(gates) and width % LANES == 0:
        return _State.apply(gates, gates.new_empty(0, width) if cell is None else cell)
    admit, candidate, show, *forget = gates.split(width, 1)
    new = admit.sigmoid() * candidate.tanh() + (0 if cell is None else forget[0].sigmoid() * cell)
    return show.sigmoid() * new.tanh(), new


class _State(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        hidden, new = (gates.new_empty(len(gates), cell.shape[1]) for _ in range(2))
        _forward(*map(array, (gates, cell, hidden, new)))
        ctx.save_for_backward(gates, cell, new)
        return hidden, new

    @staticmethod
    def backward(ctx: Any, to_hidden: Tensor, to_new: Tensor) -> tuple[Tensor, Tensor]:
        gates, cell, _ = ctx.saved_tensors
        to_gates, to_cell = gates.new_empty(gates.shape), cell.new_empty(cell.shape)
        _backward(*map(array, (*ctx.saved_tensors, to_hidden, to_new, to_gates, to_cell)))
        return to_gates, to_cell


@kernel(parallel=True)
def _forward(gates: np.ndarray, cell: np.ndarray, hidden: np.ndarray, new: np.ndarray) -> None:
    width = new.shape[1]
    for row in prange(len(gates)):
        for column in range(0, width, LANES):
            state = sigmoid(load(gates, row, column)) * tanh(load(gates, row, width + column))
            if len(cell):
                state += sigmoid(load(gates, row, 3 * width + column)) * load(cell, row, column)
            store(new, row, column, state)
            store(hidden, row, column, sigmoid(load(gates, row, 2 * width + column)) * tanh(state))


@kernel(parallel=True)
def _backward(
    gates: np.ndarray,
    cell: np.ndarray,
    new: np.ndarray,
    to_hidden: np.ndarray,
    to_new: np.ndarray,
    to_gates: np.ndarray,
    to_cell: np.ndarray,
) -> None:
    width = new.shape[1]
    for row in prange(len(gates)):
        one = splat(1.0)
        for column in range(0, width, LANES):
            admit, candidate = sigmoid(load(gates, row, column)), tanh(load(gates, row, width + column))
            show, squashed = sigmoid(load(gates, row, 2 * width + column)), tanh(load(new, row, column))
            shown = load(to_hidden, row, column) * show
            to_state = load(to_new, row, column) + shown * (one - squashed * squashed)
            store(to_gates, row, column, to_state * candidate * admit * (one - admit))
            store(to_gates, row, width + column, to_state * admit * (one - candidate * candidate))
            store(to_gates, row, 2 * width + column, shown * squashed * (one - show))
            if len(cell):
                forget = sigmoid(load(gates, row, 3 * width + column))
                store(to_gates, row, 3 * width + column, to_state * load(cell, row, column) * forget * (one - forget))
                store(to_cell, row, column, to_state * forget)
