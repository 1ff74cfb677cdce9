"""Optimisers that leave alone the table rows that a batch did not touch."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.graph.relabel import relabel
from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.nn.lookups import lookups

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-8
_ADAGRAD_EPSILON = 1e-10


class RowOptimiser(torch.optim.Optimizer):
    """A sparse gradient updates its own rows only. The others keep their values and their moments, and do not decay.

    So does the dense gradient of a table with `mark_lookups`, if each loss is shown to `note_rows`.
    """

    moments: ClassVar[tuple[str, ...]]

    def __init__(self, parameters: Iterable[Any], lr: float, weight_decay: float = 0.0) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})
        self.rows_read: dict[Tensor, list[Tensor | None]] = {}

    def note_rows(self, loss: Tensor) -> None:
        for weight, rows in lookups(loss):
            self.rows_read.setdefault(weight, []).append(rows)

    def zero_grad(self, set_to_none: bool = True) -> None:
        self.rows_read.clear()  # here and not in `step`, which loss scaling skips after an overflow
        if not set_to_none:
            super().zero_grad(set_to_none)
            return
        for group in self.param_groups:  # torch's own spends longer on its profiler than a small step on its scores
            for parameter in group["params"]:
                parameter.grad = None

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
            state.update({name: torch.zeros_like(parameter) for name in self.moments}, step=0)
        state["step"] += 1
        rows, values = _touched_rows(gradient, self.rows_read.get(parameter, ()))
        tensors = [tensor.view(-1, values.shape[1]) for tensor in (parameter, *map(state.get, self.moments))]
        rates = self.rates(lr, state["step"])
        if fused(parameter, values.numel()):
            rows = torch.arange(len(values)) if rows is None else rows
            self.fused(*map(array, (*tensors, rows, values)), *map(np.float32, (*rates, decay)))
            return
        parts = tensors if rows is None else [tensor.index_select(0, rows) for tensor in tensors]
        self.plain(*parts, values.add(parts[0], alpha=decay) if decay else values, *rates)
        if rows is not None:
            for tensor, part in zip(tensors, parts, strict=True):
                tensor.index_copy_(0, rows, part)

    def rates(self, lr: float, step: int) -> tuple[float, ...]:
        return (lr,)

    plain: Callable[..., None]  # (table, *moments, gradients, *rates), in place
    fused: Callable[..., None]  # (table, *moments, rows, gradients, *rates, decay)


class RowAdam(RowOptimiser):
    """`torch.optim.Adam` with coupled weight decay; bias correction follows the global step.

    With sparse gradients, that is another algorithm than dense Adam, whose momentum keeps moving every row.
    """

    moments = ("mean", "square")

    def rates(self, lr: float, step: int) -> tuple[float, ...]:
        return lr / (1 - _BETA1**step), 1 / (1 - _BETA2**step)

    def plain(self, table: Tensor, mean: Tensor, square: Tensor, values: Tensor, size: float, scale: float) -> None:
        mean.lerp_(values, 1 - _BETA1)
        square.mul_(_BETA2).addcmul_(values, values, value=1 - _BETA2)
        table.addcdiv_(mean, square.sqrt().mul_(scale**0.5).add_(_EPSILON), value=-size)

    def fused(self, *arguments: Any) -> None:
        _adam(*arguments)


class RowAdagrad(RowOptimiser):
    """`torch.optim.Adagrad`. Its steps shrink by themselves, so a run can stop at any epoch."""

    moments = ("square",)

    def plain(self, table: Tensor, square: Tensor, values: Tensor, lr: float) -> None:
        table.addcdiv_(values, square.addcmul_(values, values).sqrt().add_(_ADAGRAD_EPSILON), value=-lr)

    def fused(self, *arguments: Any) -> None:
        _adagrad(*arguments)


OPTIMISERS = {"adam": RowAdam, "adagrad": RowAdagrad}


def clip_gradient_norm(parameters: Iterable[Tensor], limit: float) -> None:
    """`torch.nn.utils.clip_grad_norm_`, which cannot take sparse gradients."""
    gradients = [parameter.grad for parameter in parameters if parameter.grad is not None and parameter.numel()]
    norm = torch.stack([_touched_rows(gradient)[1].norm() for gradient in gradients]).norm()
    factor = (limit / (norm + 1e-6)).clamp(max=1)
    for gradient in gradients:
        gradient.mul_(factor)


def _touched_rows(gradient: Tensor, read: Sequence[Any] = ()) -> tuple[Tensor | None, Tensor]:
    """Row numbers (rows,), or None for all, and their gradients (rows, width).

    Only rows that were `read` on a device can repeat. Each copy has the row's whole gradient, and so the same update.
    """
    if not gradient.is_sparse:
        if gradient.is_cpu or not read or any(rows is None for rows in read):
            return None, gradient.reshape(-1, gradient.shape[-1] if gradient.ndim else 1)
        rows = torch.cat(list(read))
        return rows, gradient.index_select(0, rows)
    rows = gradient._indices()[0]
    if len(relabel(array(rows.cpu()))[0]) < len(rows):  # coalescing sorts and copies, so only when rows repeat
        gradient = gradient.coalesce()
    return gradient._indices()[0], gradient._values()


@kernel(parallel=True, fastmath={"contract"})
def _adam(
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


@kernel(parallel=True, fastmath={"contract"})
def _adagrad(
    table: np.ndarray, square: np.ndarray, rows: np.ndarray, gradients: np.ndarray, lr: float, decay: float
) -> None:
    for position in prange(len(rows)):
        row = rows[position]
        for column in range(table.shape[1]):
            g = gradients[position, column] + decay * table[row, column]
            v = square[row, column] = square[row, column] + g * g
            table[row, column] -= lr * g / (np.sqrt(v) + np.float32(_ADAGRAD_EPSILON))
