"""Sorting inside a kernel. numba takes five seconds to compile its own `sort` and `partition`."""

import numpy as np

from kgbench.jit import kernel


@kernel()
def sort_smallest(values: np.ndarray, count: int) -> None:
    """Overwrite the first `count` values with the smallest of all, rising."""
    for place in range(count // 2 - 1, -1, -1):
        _sink(values, count, place, values[place])
    top = np.int64(0)  # not a literal, for which `_sink` would be compiled again
    for value in values[count:]:
        if count and value < values[top]:
            _sink(values, count, top, value)
    for size in range(count - 1, 0, -1):
        value, values[size] = values[size], values[top]
        _sink(values, size, top, value)


@kernel()
def _sink(heap: np.ndarray, size: int, place: int, value: int) -> None:
    """Put the value at this place of a heap with the greatest on top, or as far below as it belongs."""
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= value:
            break
        heap[place], place = heap[child], child
    heap[place] = value
