"""Choosing between a fused kernel and its plain definition, and handing tensors to numba."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numba
import numpy as np
import torch
from torch import Tensor

from kgbench.kernels.waiting import share_cores
from kgbench.threads import usable_cores

if "OMP_NUM_THREADS" not in os.environ and torch.get_num_threads() > usable_cores():
    torch.set_num_threads(usable_cores())  # torch counts the machine's cores, whatever a container's quota

_FEW_CELLS = 150_000
_fusing = ContextVar("fusing", default=True)


@contextmanager
def plain_definitions() -> Iterator[None]:
    """Run the plain definitions on the CPU too, as tests and benchmarks do."""
    token = _fusing.set(False)
    try:
        yield
    finally:
        _fusing.reset(token)


def fused(tensor: Tensor, cells: float = math.inf) -> bool:
    """Whether the kernels take this tensor. If so, their threads are set, for work on so many numbers."""
    if not (_fusing.get() and tensor.is_cpu and tensor.dtype == torch.float32):
        return False
    match_threads(cells)
    return True


def match_threads(cells: float = math.inf) -> None:
    """Let numba's loops use as many threads as torch, or one where waking the others would outlast the work."""
    threads = torch.get_num_threads()
    share_cores(threads)
    wanted = 1 if cells < _FEW_CELLS else min(threads, numba.config.NUMBA_NUM_THREADS)
    if numba.get_num_threads() != wanted:
        numba.set_num_threads(wanted)
    if torch.get_num_threads() != threads:  # starting numba's OpenMP pool resets torch's
        torch.set_num_threads(threads)


def array(tensor: Tensor) -> np.ndarray:
    return tensor.contiguous().numpy(force=True)
