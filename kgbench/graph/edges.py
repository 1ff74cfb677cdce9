"""The edges into each entity, and the part of them that one batch needs."""

from typing import NamedTuple

import numpy as np

from kgbench.graph.csr import expand_spans, row_pointers, sorted_distinct
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph, in_both_directions


class Block(NamedTuple):
    """Edges into a batch of centres, sorted by centre."""

    centres: np.ndarray  # (edges,) position in the batch
    sources: np.ndarray  # (edges,) entity id
    types: np.ndarray  # (edges,)


class InEdges:
    """Distinct (source, type, centre) edges, sorted by centre, then source, then type."""

    def __init__(self, edges: np.ndarray, num_entities: int, num_types: int) -> None:
        self.num_entities = num_entities
        self.num_types = num_types
        self._keys = sorted_distinct(self.key(edges))
        pairs, self.types = np.divmod(self._keys, num_types)
        centres, self.sources = np.divmod(pairs, num_entities)
        self.indptr = row_pointers(centres, num_entities)

    def into(self, centres: np.ndarray, hidden: np.ndarray | None = None) -> Block:
        """The edges into `centres`, without those among the (rows, 3) `hidden` triples."""
        owners, positions = expand_spans(self.indptr[centres], self.indptr[centres + 1])
        if hidden is not None:
            visible = ~np.isin(self._keys[positions], self.key(hidden))
            owners, positions = owners[visible], positions[visible]
        return Block(owners, self.sources[positions], self.types[positions])

    @property
    def centres(self) -> np.ndarray:
        return self._keys // (self.num_types * self.num_entities)

    def positions(self, edges: np.ndarray) -> np.ndarray:
        """Of (rows, 3) edges that are here."""
        return np.searchsorted(self._keys, self.key(edges))

    def contains(self, edges: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._keys, self.key(edges), "right") > self.positions(edges)

    def between(self, sources: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """(2, rows): where the edges from each source to its centre start and stop."""
        pairs = centres * self.num_entities + sources
        return np.searchsorted(self._keys, [pairs * self.num_types, (pairs + 1) * self.num_types])

    def key(self, edges: np.ndarray) -> np.ndarray:
        return (edges[:, TAIL] * self.num_entities + edges[:, HEAD]) * self.num_types + edges[:, RELATION]


def both_ways(graph: Graph) -> InEdges:
    """The facts, and their reverses as types r + R."""
    return InEdges(in_both_directions(graph.triples, graph.num_relations), graph.num_entities, 2 * graph.num_relations)
