"""Arithmetic on large arrays, with or without torch."""

import sys

import numpy as np


def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right`. Where torch is loaded it multiplies, since NumPy's threads would compete with its own."""
    if torch := sys.modules.get("torch"):
        return (torch.from_numpy(left) @ torch.from_numpy(right)).numpy()
    return left @ right


def of_unit_length(rows: np.ndarray) -> np.ndarray:
    """(rows, width), in which a row of zeros stays as it is."""
    return rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)[:, None]


def log_sum_exp(rows: np.ndarray) -> np.ndarray:
    """(rows,) of finite (rows, n) numbers. SciPy's takes several times as long."""
    highest = rows.max(1)
    shifted = rows - highest[:, None]
    return highest + np.log(np.exp(shifted, out=shifted).sum(1))
