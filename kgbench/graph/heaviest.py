"""The heaviest paths between two entities, where an edge's weight depends on its place in the path."""

from typing import NamedTuple

import numpy as np

from kgbench.graph.csr import expand_spans
from kgbench.graph.triples import HEAD, TAIL

_BEAM = 10  # paths kept into each entity at each length, at the least


class Path(NamedTuple):
    steps: np.ndarray  # (length, 3) directed triples, each starting where the one before ends
    weight: float  # the mean of its edges'


def heaviest_paths(edges: np.ndarray, weights: np.ndarray, start: int, end: int, count: int) -> list[Path]:
    """At most `count` paths of positive weight that repeat no entity. `weights` is (longest path, edges)."""
    order = np.argsort(edges[:, HEAD], kind="stable")
    sources, found = edges[order, HEAD], list[Path]()
    taken, visited, sums = np.empty((1, 0), np.int64), np.array([[start]]), np.zeros(1)
    for length, step_weights in enumerate(weights, 1):
        owners, places = expand_spans(*np.searchsorted(sources, [visited[:, -1], visited[:, -1] + 1]))
        steps = order[places]
        ends, totals = edges[steps, TAIL], sums[owners] + step_weights[steps]
        ranked = np.lexsort((-totals, ends))
        ranked = ranked[(visited[owners, int(start == end) :] != ends[:, None]).all(1)[ranked]]
        kept = ranked[np.arange(len(ranked)) - np.searchsorted(ends[ranked], ends[ranked]) < max(count, _BEAM)]
        taken, sums = np.column_stack([taken[owners[kept]], steps[kept]]), totals[kept]
        visited, arrived = np.column_stack([visited[owners[kept]], ends[kept]]), ends[kept] == end
        found += [Path(edges[path], total / length) for path, total in zip(taken[arrived], sums[arrived], strict=True)]
        taken, visited, sums = taken[~arrived], visited[~arrived], sums[~arrived]
    return sorted((path for path in found if path.weight > 0), key=lambda path: -path.weight)[:count]
