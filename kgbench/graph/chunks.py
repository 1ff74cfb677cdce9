"""Scoring all candidates for many queries in bounded memory."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

# (queries (rows, 3), slot) -> (rows, candidates) scores of every id in that slot; higher is more plausible.
ScoreAll = Callable[[np.ndarray, int], np.ndarray]
# The same, or else as a tensor on any device: what the ranker takes.
ScoreAnywhere = Callable[[np.ndarray, int], Any]

DEFAULT_MEMORY_MB = 64
_REUSED_BYTES = 2**24  # a larger chunk is mapped afresh each time, and leaves the cache
_MOST_MB = 384
_EFFICIENT_ROWS = 192  # with fewer, a matrix product waits for memory


def chunks(queries: np.ndarray, candidates: int, memory_mb: float, bytes_per_score: int = 4) -> Iterator[np.ndarray]:
    """Consecutive runs of queries whose scores fit the budget; at least one query each."""
    rows = max(1, int(memory_mb * 2**20) // (bytes_per_score * candidates))
    rows = min(rows, max(_EFFICIENT_ROWS, _REUSED_BYTES // (bytes_per_score * candidates)))
    return (queries[start : start + rows] for start in range(0, len(queries), rows))


def roomy_mb(candidates: int) -> float:
    """A budget that grows with a large graph, where a few queries at once would each pay for a pass over all of it."""
    return min(max(DEFAULT_MEMORY_MB, _EFFICIENT_ROWS * candidates * 4 / 2**20), _MOST_MB)
