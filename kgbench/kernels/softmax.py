"""The softmax's normaliser over shared negatives, in one (rows, negatives) buffer that both passes use."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.dots import times
from kgbench.kernels.lanes import LANES, exp, load, maximum, splat, store, total

_LEFT_OUT = -1e30  # not -inf: a query may have no negative left
_NEGLIGIBLE = -40.0  # smaller weights would give the products denormal numbers, which are slow


def log_sum_exp(queries: Tensor, vectors: Tensor, offsets: Tensor, valid: Tensor | None) -> Tensor:
    """(queries,) of the `valid` (queries, negatives) among queries @ vectors.T + offsets. Products follow autocast."""
    kind = queries.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else queries.dtype
    dtype = torch.float32 if dtype == torch.float16 else dtype  # sums over thousands of negatives overflow fp16
    with torch.autocast(kind, enabled=False):
        return _LogSumExp.apply(queries.to(dtype), vectors.to(dtype), offsets.to(dtype), valid)


class _LogSumExp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, vectors: Tensor, offsets: Tensor, valid: Tensor | None) -> Tensor:
        if valid is not None and fused(queries):
            highest, totals = map(torch.from_numpy, exponentiate(weights := times(queries, vectors.T), offsets, valid))
        else:
            weights = torch.addmm(offsets, queries, vectors.T)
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
        return times(weights, vectors).mul_(scales), times(weights.T, queries * scales), (scales.T @ weights)[0], None


def exponentiate(logits: Tensor, offsets: Tensor, valid: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Add the offsets, and turn the logits into exp(logit - its row's highest). It gives each row's highest and sum."""
    highest, totals = np.empty((2, len(logits)), np.float32)
    _exponentiate(*map(array, (logits, offsets, valid)), highest, totals)
    return highest, totals


@kernel(parallel=True)
def _exponentiate(
    logits: np.ndarray, offsets: np.ndarray, valid: np.ndarray, highest: np.ndarray, totals: np.ndarray
) -> None:
    whole = logits.shape[1] - logits.shape[1] % LANES
    for row in prange(len(logits)):
        own, allowed, tops, running = logits[row], valid[row], splat(_LEFT_OUT), splat(0.0)
        for column in range(len(own)):
            logit = own[column] + offsets[column]
            own[column] = logit if allowed[column] else np.float32(_LEFT_OUT)
        for column in range(0, whole, LANES):
            tops = maximum(tops, load(logits, row, column))
        for column in range(whole, len(own)):
            tops = maximum(tops, splat(own[column]))
        lanes = np.empty((1, LANES), np.float32)
        store(lanes, 0, 0, tops)
        top, floor, rest = lanes.max(), splat(_NEGLIGIBLE), np.float32(0)
        for column in range(0, whole, LANES):
            weight = exp(maximum(load(logits, row, column) - splat(top), floor))
            store(logits, row, column, weight)
            running += weight
        for column in range(whole, len(own)):
            own[column] = np.exp(max(own[column] - top, np.float32(_NEGLIGIBLE)))
            rest += own[column]
        highest[row], totals[row] = top, total(running) + rest
