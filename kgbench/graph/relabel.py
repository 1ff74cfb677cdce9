"""Numbering the distinct ids of an array from 0."""

import numpy as np

from kgbench.graph.random import scramble
from kgbench.jit import kernel


@kernel()
def relabel(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(distinct, local) with distinct[local] == ids, in order of first appearance, at a cost free of the id range."""
    capacity = 2
    while capacity < 2 * len(ids):
        capacity *= 2
    table = np.full(capacity, -1, np.int32)
    distinct = np.empty(len(ids), np.int64)
    local = np.empty(len(ids), np.int64)
    count = 0
    for position, value in enumerate(ids):
        cell = np.int64(scramble(np.uint64(value)) & np.uint64(capacity - 1))
        while table[cell] >= 0 and distinct[table[cell]] != value:
            cell = (cell + 1) & (capacity - 1)
        if table[cell] < 0:
            table[cell] = count
            distinct[count] = value
            count += 1
        local[position] = table[cell]
    return distinct[:count], local
