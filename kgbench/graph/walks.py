"""Breadth-first search that ignores direction and type, at a cost free of the graph's size."""

from typing import NamedTuple

import numpy as np

from kgbench.graph.csr import row_pointers, sorted_distinct
from kgbench.jit import kernel

NOBODY = -1


class Neighbours(NamedTuple):
    """Node v's other, distinct neighbours are ids[indptr[v] : indptr[v + 1]], in order."""

    indptr: np.ndarray  # (nodes + 1,)
    ids: np.ndarray  # uint32, which spares numba its check for negative indexes

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray, num_nodes: int) -> "Neighbours":
        """From the two ends of each edge."""
        keys = np.concatenate([first * num_nodes + second, second * num_nodes + first])
        owners, ids = np.divmod(sorted_distinct(keys[np.tile(first != second, 2)]), num_nodes)
        return cls(row_pointers(owners, num_nodes), ids.astype(np.uint32))


@kernel()
def walk(
    graph: Neighbours,
    start: int,
    shunned: int,
    hops: int,
    limit: int,
    marks: np.ndarray,
    required: int,
    mark: int,
    queue: np.ndarray,
    ends: np.ndarray,
) -> int:
    """Set the bit `mark` on the nodes within `hops`, passing only those that lack it and have the bits `required`.

    They go to `queue` (nodes + 1,) in order, those at distance d ending at ends[d]; their count is returned, and is
    at most `limit`. The edge from `start` to `shunned` is not walked.
    """
    queue[0], ends[0] = start, 1
    marks[start] |= mark
    size, done = 1, 0
    for hop in range(1, hops + 1):
        for position in range(done, ends[hop - 1]):
            node, barred = queue[position], shunned if hop == 1 else NOBODY
            if size >= limit:
                break
            for neighbour in graph.ids[graph.indptr[node] : graph.indptr[node + 1]]:
                if (marks[neighbour] & (required | mark)) == required and neighbour != barred and size < limit:
                    marks[neighbour] |= mark
                    queue[size] = neighbour
                    size += 1
        done, ends[hop] = ends[hop - 1], size
    return size


@kernel()
def distances_from(graph: Neighbours, starts: np.ndarray, hops: int) -> np.ndarray:
    """(starts, nodes) uint8; hops + 1 stands for any greater distance."""
    count = len(graph.indptr) - 1
    distances = np.full((len(starts), count), hops + 1, np.uint8)
    marks, queue, ends = np.zeros(count, np.uint8), np.empty(count + 1, np.uint32), np.empty(hops + 1, np.int64)
    for row, start in enumerate(starts):
        walk(graph, start, NOBODY, hops, count, marks, 0, 1, queue, ends)
        for hop in range(hops + 1):
            for node in queue[ends[hop - 1] if hop else 0 : ends[hop]]:
                distances[row, node], marks[node] = hop, 0
    return distances
