"""Arithmetic on large arrays, with or without torch."""

import sys

import numpy as np

from kgbench.graph.chunks import chunks

_IN_CACHE_MB = 0.5


def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right`. Where torch is loaded it multiplies, since NumPy's threads would compete with its own."""
    if not (torch := sys.modules.get("torch")):
        return left @ right
    from kgbench.kernels.dots import with_every

    with torch.no_grad():
        return with_every(torch.from_numpy(left), torch.from_numpy(right.T)).numpy()


def of_unit_length(rows: np.ndarray) -> np.ndarray:
    """(rows, width), in which a row of zeros stays as it is."""
    return rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)[:, None]


def log_sum_exp(rows: np.ndarray) -> np.ndarray:
    """(rows,) of finite (rows, n) numbers. SciPy's takes several times as long."""
    parts = [np.empty(0, rows.dtype)]
    for part in chunks(rows, rows.shape[1], _IN_CACHE_MB):
        highest = part.max(1)
        shifted = part - highest[:, None]
        parts.append(highest + np.log(np.exp(shifted, out=shifted).sum(1)))
    return np.concatenate(parts)
