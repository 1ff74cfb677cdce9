"""The column-wise maximum of each run of rows."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.transfer import send


def segment_max(rows: Tensor, starts: np.ndarray) -> Tensor:
    """(segments, width), where segment i is rows[starts[i] : starts[i + 1]] and not empty."""
    if fused(rows):
        return rows.gather(0, torch.from_numpy(_best_rows(array(rows), starts)))
    # Not segment_reduce: it hands each of several tied rows the whole of a negative gradient.
    segments = send(np.arange(len(starts) - 1).repeat(np.diff(starts)), rows.device)
    highest = rows.new_full((len(starts) - 1, rows.shape[1]), -torch.inf)
    return highest.scatter_reduce(0, segments[:, None].expand_as(rows), rows, "amax")


@kernel(parallel=True)
def _best_rows(rows: np.ndarray, starts: np.ndarray) -> Any:
    best = np.empty((len(starts) - 1, rows.shape[1]), np.int64)
    for segment in prange(len(best)):
        highest, own = rows[starts[segment]].copy(), best[segment]
        own[:] = starts[segment]
        for row in range(starts[segment] + 1, starts[segment + 1]):
            values = rows[row]
            for column in range(len(values)):
                own[column] = row if values[column] > highest[column] else own[column]
                highest[column] = max(highest[column], values[column])
    return best
