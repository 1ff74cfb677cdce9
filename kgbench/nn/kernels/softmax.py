"""The softmax loss over shared negatives, in one (rows, negatives) buffer that both passes use."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.nn.kernels.dispatch import array, fused
from kgbench.nn.kernels.lanes import LANES, exp, load, maximum, splat, store, total

_LEFT_OUT = -1e30  # not -inf: a query may have no negative left
_NEGLIGIBLE = -40.0  # smaller weights would give the products denormal numbers, which are slow


def shared_softmax_loss(
    queries: Tensor, own: Tensor, owners: Tensor, vectors: Tensor, offsets: Tensor, valid: Tensor | None
) -> Tensor:
    """The mean cross-entropy of each answer's `own` logit against its query's logits, queries @ vectors.T + offsets.

    `owners` (answers,) index the queries, and `valid` is (queries, negatives). The products follow autocast.
    """
    kind = queries.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else queries.dtype
    with torch.autocast(kind, enabled=False):
        others = _LogSumExp.apply(queries.to(dtype), vectors.to(dtype), offsets.to(dtype), valid)
        return torch.nn.functional.softplus(others.index_select(0, owners) - own).mean()


class _LogSumExp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, vectors: Tensor, offsets: Tensor, valid: Tensor | None) -> Tensor:
        weights = torch.addmm(offsets, queries, vectors.T)
        highest, totals = (weights.new_empty(len(weights), dtype=torch.float32) for _ in range(2))
        if valid is not None and fused(weights) and weights.shape[1] % LANES == 0:
            _exponentiate(*map(array, (weights, valid, highest, totals)))
        else:
            if valid is not None:
                weights.masked_fill_(~valid, _LEFT_OUT)
            highest = weights.amax(1)
            totals = weights.sub_(highest[:, None]).exp_().sum(1).float()
        ctx.save_for_backward(queries, vectors, weights, totals)
        return highest + totals.log()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        queries, vectors, weights, totals = ctx.saved_tensors
        scales = (gradient / totals)[:, None].to(weights.dtype)  # put on the narrow matrices, which saves a pass
        return (weights @ vectors).mul_(scales), weights.T @ (queries * scales), (scales.T @ weights)[0], None


@kernel(parallel=True)
def _exponentiate(logits: np.ndarray, valid: np.ndarray, highest: np.ndarray, totals: np.ndarray) -> None:
    for row in prange(len(logits)):
        own, allowed, tops, running = logits[row], valid[row], splat(_LEFT_OUT), splat(0.0)
        for column in range(len(own)):
            own[column] = own[column] if allowed[column] else np.float32(_LEFT_OUT)
        for column in range(0, len(own), LANES):
            tops = maximum(tops, load(logits, row, column))
        lanes = np.empty((1, LANES), np.float32)
        store(lanes, 0, 0, tops)
        top, floor = splat(lanes.max()), splat(_NEGLIGIBLE)
        for column in range(0, len(own), LANES):
            weight = exp(maximum(load(logits, row, column) - top, floor))
            store(logits, row, column, weight)
            running += weight
        highest[row], totals[row] = lanes.max(), total(running)
