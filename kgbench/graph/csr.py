"""Compressed sparse rows: row i owns positions indptr[i] to indptr[i + 1]."""

import numpy as np


def row_pointers(rows: np.ndarray, num_rows: int) -> np.ndarray:
    """The (num_rows + 1,) pointers of entries that are sorted by row."""
    return np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=num_rows))])


def expand_spans(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every position in the spans, in order: (its span's number, the position)."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (stops - np.cumsum(lengths))[owners]


def sorted_distinct(keys: np.ndarray) -> np.ndarray:
    """`np.unique` by sorting, which is several times faster than its hash table on large integer arrays."""
    keys = np.sort(keys)
    return keys[run_starts(keys)]


def run_starts(keys: np.ndarray) -> np.ndarray:
    """(keys,) bool: those that differ from the one before."""
    is_first = np.ones(len(keys), dtype=bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return is_first
