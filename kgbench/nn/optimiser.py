"""Adam that leaves alone the table rows that a batch did not touch."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.graph.csr import relabel
from kgbench.jit import kernel
from kgbench.nn.kernels.dispatch import array, fused

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8


class RowAdam(torch.optim.Optimizer):
    """`torch.optim.Adam` with coupled weight decay, except that a sparse gradient updates its own rows only.

    Untouched rows keep their values and their moments, and do not decay; bias correction follows the global step.
    That is another algorithm than dense Adam, whose momentum keeps moving every row.
    """

    def __init__(self, parameters: Iterable[Any], lr: float, weight_decay: float = 0.0) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None if closure is None else closure()
        with torch.no_grad():
            for group in self.param_groups:
                for parameter in group["params"]:
                    if parameter.grad is not None and parameter.numel():
                        self._update(parameter, parameter.grad, group["lr"], group["weight_decay"])
        return loss

    def _update(self, parameter: Tensor, gradient: Tensor, lr: float, decay: float) -> None:
        state = self.state[parameter]
        if not state:
            state.update(step=0, mean=torch.zeros_like(parameter), square=torch.zeros_like(parameter))
        state["step"] += 1
        rows, values = _touched_rows(gradient)
        table, mean, square = (t.view(-1, values.shape[1]) for t in (parameter, state["mean"], state["square"]))
        step_size, square_scale = lr / (1 - _BETA1 ** state["step"]), 1 / (1 - _BETA2 ** state["step"])
        if fused(parameter):
            arrays = map(array, (table, mean, square, rows, values))
            _update_rows(*arrays, np.float32(step_size), np.float32(square_scale), np.float32(decay))
            return
        touched = rows if gradient.is_sparse else slice(None)  # a slice gives views, so nothing is copied
        values = values.add(table[touched], alpha=decay) if decay else values
        mean[touched] = new_mean = mean[touched].lerp_(values, 1 - _BETA1)
        square[touched] = new_square = square[touched].mul_(_BETA2).addcmul_(values, values, value=1 - _BETA2)
        spread = new_square.sqrt().mul_(square_scale**0.5).add_(_EPSILON)
        table[touched] = table[touched].addcdiv_(new_mean, spread, value=-step_size)


def clip_gradient_norm(parameters: Iterable[Tensor], limit: float) -> None:
    """`torch.nn.utils.clip_grad_norm_`, which cannot take sparse gradients."""
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None and parameter.numel()]
    norm = torch.stack([_touched_rows(gradient)[1].norm() for gradient in gradients]).norm()
    for gradient in gradients:
        gradient.mul_((limit / (norm + 1e-6)).clamp(max=1))


def _touched_rows(gradient: Tensor) -> tuple[Tensor, Tensor]:
    """Distinct row numbers (rows,) and their gradients (rows, width)."""
    if not gradient.is_sparse:
        values = gradient.reshape(-1, gradient.shape[-1] if gradient.ndim else 1)
        return torch.arange(len(values), device=values.device), values
    rows = gradient._indices()[0]
    if len(relabel(array(rows.cpu()))[0]) < len(rows):  # coalescing sorts and copies, so only when rows repeat
        gradient = gradient.coalesce()
    return gradient._indices()[0], gradient._values()


@kernel(parallel=True, fastmath={"contract"})
def _update_rows(
    table: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    rows: np.ndarray,
    gradients: np.ndarray,
    step_size: float,
    square_scale: float,
    decay: float,
) -> None:
    for position in prange(len(rows)):
        row = rows[position]
        for column in range(table.shape[1]):
            g = gradients[position, column] + decay * table[row, column]
            m = mean[row, column] = np.float32(_BETA1) * mean[row, column] + np.float32(1 - _BETA1) * g
            v = square[row, column] = np.float32(_BETA2) * square[row, column] + np.float32(1 - _BETA2) * g * g
            table[row, column] -= step_size * m / (np.sqrt(v * square_scale) + np.float32(_EPSILON))
