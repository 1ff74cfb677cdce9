"""Dropout that keeps no mask."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused


def dropout(rows: Tensor, rate: float) -> Tensor:
    """Inverted dropout. The kernel hashes each place, so it draws one random number and keeps no mask."""
    if rate and fused(rows):
        return _Dropout.apply(rows, rate, int(torch.randint(2**31, ())))
    return torch.nn.functional.dropout(rows, rate)


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, rate: float, seed: int) -> Tensor:
        ctx.draw, kept = (rate, seed), rows.new_empty(rows.shape)
        _drop(array(rows).ravel(), np.uint32(rate * 2**32), np.float32(1 / (1 - rate)), seed, kept.numpy().ravel())
        return kept

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Dropout.apply(gradient, *ctx.draw), None, None


@kernel(parallel=True)
def _drop(values: np.ndarray, threshold: int, scale: float, seed: int, kept: np.ndarray) -> None:
    for place in prange(len(values)):
        bits = np.uint32(np.uint32(place) * np.uint32(0x9E3779B9) + np.uint32(seed))  # then MurmurHash3's finaliser
        bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
        bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        kept[place] = values[place] * (scale if bits >= threshold else np.float32(0))
