"""Paths of one or two edges, in either direction, with the flow of path-constraint resource allocation (PCRA).

A unit of resource starts at one end, and each entity splits what it has equally among its edges of the next type.
A path's kind is first * (types + 1) + second, where second is `types` for a path of one edge.
"""

from typing import NamedTuple

import numpy as np
from numba import prange
from scipy import sparse

from kgbench.errors import InputError
from kgbench.graph.csr import expand_spans
from kgbench.graph.edges import both_ways
from kgbench.graph.triples import HEAD, TAIL, Graph
from kgbench.jit import kernel

MAX_RELATIONS = 4000  # a query looks its paths up in a table of all kinds
_STEPS_AT_ONCE = 2**19


class Linking(NamedTuple):
    """The kinds of path from each triple's head to its tail, sorted by row."""

    rows: np.ndarray
    kinds: np.ndarray
    counts: np.ndarray  # paths of that kind
    shares: np.ndarray  # of the flow between the two, as the mean of both directions; a row's add up to 1


class Paths:
    """No path takes a self-loop or returns to its start."""

    def __init__(self, graph: Graph) -> None:
        if graph.num_relations > MAX_RELATIONS:
            raise InputError(f"PTransE takes up to {MAX_RELATIONS:,} relations. Use model=transe for more.")
        loops = graph.triples[:, HEAD] == graph.triples[:, TAIL]
        self.index = index = both_ways(Graph(graph.triples[~loops], graph.num_entities, graph.num_relations))
        self.types = index.num_types
        self.outward = self.reverse(index.types)  # an edge into a centre, walked from the centre
        # (edges, 2): the share that the edge takes at its centre, and, walked back, at its far end
        self.flows = np.column_stack([self._shares(index.centres), self._shares(index.sources)]).astype(np.float32)

    def reverse(self, types: np.ndarray) -> np.ndarray:
        return (types + self.types // 2) % self.types

    def reversed_kinds(self, kinds: np.ndarray) -> np.ndarray:
        first, second = np.divmod(kinds, self.types + 1)
        one_edge = self.reverse(first) * (self.types + 1) + second
        return np.where(second == self.types, one_edge, self.reverse(second) * (self.types + 1) + self.reverse(first))

    def totals(self, kinds: np.ndarray) -> np.ndarray:
        """How many paths of each kind the graph has."""
        index, (first, second) = self.index, np.divmod(kinds, self.types + 1)
        pairs = np.unique(index.centres * index.num_entities + index.sources, return_inverse=True)[1]

        def meeting(owners: np.ndarray) -> sparse.csr_array:
            shape = owners.max(initial=0) + 1, self.types + 1
            into, out = (sparse.csr_array((np.ones(len(t)), (owners, t)), shape) for t in (index.types, self.outward))
            return sparse.csr_array(into.T @ out)

        two_edges = (meeting(index.centres) - meeting(pairs))[first, second] if len(kinds) else first
        return np.where(second == self.types, np.bincount(index.types, minlength=self.types)[first], two_edges)

    def linking(self, triples: np.ndarray) -> Linking:
        """Apart from each triple's own edge."""
        degrees = np.diff(self.index.indptr)[triples[:, [HEAD, TAIL]]]
        cuts = np.flatnonzero(np.diff(np.cumsum(degrees.min(1)) // _STEPS_AT_ONCE)) + 1
        turned = degrees[:, 0] > degrees[:, 1]  # the search starts at the end with fewer edges
        parts = [self._linking(triples, rows, turned) for rows in np.split(np.arange(len(triples)), cuts)]
        return Linking(*map(np.concatenate, zip(*parts, strict=True)))

    def add_scores(self, anchors: np.ndarray, worth: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> None:
        """To these rows of (queries, entities) scores, add Σ share * worth[kind] over the paths from their anchors."""
        _add_scores(self.index.indptr, self.index.sources, self.outward, self.flows, anchors, worth, scores, rows)

    def _linking(self, triples: np.ndarray, rows: np.ndarray, turned: np.ndarray) -> Linking:
        index, base, turned = self.index, self.types + 1, turned[rows]
        starts, relations, ends = np.where(turned[:, None], triples[rows, ::-1], triples[rows]).T
        owners, first = expand_spans(index.indptr[starts], index.indptr[starts + (starts != ends)])
        is_own = self.outward[first] == np.where(turned, self.reverse(relations), relations)[owners]
        direct = np.flatnonzero((index.sources[first] == ends[owners]) & ~is_own)
        through, second = expand_spans(*index.between(ends[owners], index.sources[first]))
        kinds = np.concatenate(
            [
                self.outward[first[direct]] * base + self.types,
                self.outward[first[through]] * base + self.outward[second],
            ]
        )
        flows = np.concatenate([self.flows[first[direct]], self.flows[first[through]] * self.flows[second]])
        owners = owners[np.concatenate([direct, through])]
        shares = sum(flow / np.bincount(owners, flow)[owners] for flow in flows.T) / 2
        kinds = np.where(turned[owners], self.reversed_kinds(kinds), kinds)
        keys, merged, counts = np.unique(owners * base**2 + kinds, return_inverse=True, return_counts=True)
        return Linking(rows[keys // base**2], keys % base**2, counts, np.bincount(merged, shares).astype(np.float32))

    def _shares(self, owners: np.ndarray) -> np.ndarray:
        _, groups, sizes = np.unique(owners * self.types + self.index.types, return_inverse=True, return_counts=True)
        return 1 / sizes[groups]


@kernel(parallel=True)
def _add_scores(
    indptr: np.ndarray,
    ends: np.ndarray,
    types: np.ndarray,
    flows: np.ndarray,
    anchors: np.ndarray,
    worth: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
) -> None:
    for query in prange(len(anchors)):
        anchor, sums = anchors[query], np.zeros((scores.shape[1], 4), np.float32)  # per direction: flow, and its worth
        for first in range(indptr[anchor], indptr[anchor + 1]):
            middle, table, forth, back = ends[first], worth[types[first]], flows[first, 0], flows[first, 1]
            _add(sums, middle, forth, back, table[-1])
            for second in range(indptr[middle], indptr[middle + 1]):
                _add(sums, ends[second], forth * flows[second, 0], back * flows[second, 1], table[types[second]])
        for end in range(len(sums)):
            if sums[end, 0] > 0 and end != anchor:
                scores[rows[query], end] += (sums[end, 1] / sums[end, 0] + sums[end, 3] / sums[end, 2]) / 2


@kernel(inline="always")
def _add(sums: np.ndarray, end: int, forth: float, back: float, worth: float) -> None:
    sums[end, 0] += forth
    sums[end, 1] += forth * worth
    sums[end, 2] += back
    sums[end, 3] += back * worth
