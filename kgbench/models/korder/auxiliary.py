"""KBAT's auxiliary edges: a shortcut for each pair of entities at directed distance exactly two."""

import numpy as np

from kgbench.graph.csr import expand_spans
from kgbench.graph.edges import Block, InEdges
from kgbench.graph.random import random_below
from kgbench.graph.triples import Graph
from kgbench.jit import kernel


class AugmentedEdges:
    """Training edges and a shortcut per path. Each distinct (r1, r2) is an edge type, numbered after the relations."""

    def __init__(self, graph: Graph, paths: np.ndarray) -> None:
        self.paths = paths
        self.relation_pairs, types = np.unique(paths[:, [1, 3]], axis=0, return_inverse=True)
        self._shortcuts = np.column_stack([paths[:, 0], graph.num_relations + types, paths[:, 4]])
        num_types = graph.num_relations + len(self.relation_pairs)
        self._edges = InEdges(np.concatenate([graph.triples, self._shortcuts]), graph.num_entities, num_types)
        steps = self._edges.key(np.concatenate([paths[:, :3], paths[:, 2:]]))
        order = np.argsort(steps)
        self._steps, self._path_of_step = steps[order], order % max(len(paths), 1)

    def into(self, centres: np.ndarray, hidden: np.ndarray | None = None) -> Block:
        """As `InEdges.into`; a hidden triple takes the shortcuts that run through it along."""
        if hidden is not None:
            keys = self._edges.key(hidden)
            _, steps = expand_spans(np.searchsorted(self._steps, keys), np.searchsorted(self._steps, keys, "right"))
            hidden = np.concatenate([hidden, self._shortcuts[self._path_of_step[steps]]])
        return self._edges.into(centres, hidden)


def two_hop_paths(graph: Graph, per_source: int | None, seed: int) -> np.ndarray:
    """(paths, 5) rows (s, r1, u, r2, t): the path with the lowest (u, r1, r2) for each pair.

    With `per_source`, each s keeps that many targets, chosen uniformly.
    """
    out_edges = InEdges(graph.triples[:, ::-1], graph.num_entities, graph.num_relations)
    limit = graph.num_entities if per_source is None else per_source
    return _paths(out_edges.indptr, out_edges.sources, out_edges.types, limit, seed).reshape(-1, 5)


@kernel()
def _paths(indptr: np.ndarray, targets: np.ndarray, relations: np.ndarray, limit: int, seed: int) -> np.ndarray:
    size = len(indptr) - 1
    paths = [0][:0]
    reached_by = np.full(size, -1)
    first_edges, second_edges = np.empty(limit, np.int64), np.empty(limit, np.int64)
    for source in range(size):
        reached_by[source] = source
        for first in range(indptr[source], indptr[source + 1]):
            reached_by[targets[first]] = source
        found = 0
        for first in range(indptr[source], indptr[source + 1]):
            for second in range(indptr[targets[first]], indptr[targets[first] + 1]):
                if reached_by[targets[second]] == source:
                    continue
                reached_by[targets[second]] = source
                place = found if found < limit else random_below(found + 1, seed, source, found)  # a reservoir
                found += 1
                if place < limit:
                    first_edges[place], second_edges[place] = first, second
        for place in range(min(found, limit)):
            first, second = first_edges[place], second_edges[place]
            paths.extend([source, relations[first], targets[first], relations[second], targets[second]])
    return np.array(paths)
