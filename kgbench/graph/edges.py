"""The edges into each entity, and the part of them that one batch needs."""

from typing import NamedTuple

import numpy as np

from kgbench.graph.csr import expand_spans, row_pointers, sorted_distinct
from kgbench.graph.triples import HEAD, RELATION, TAIL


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

    def key(self, edges: np.ndarray) -> np.ndarray:
        return (edges[:, TAIL] * self.num_entities + edges[:, HEAD]) * self.num_types + edges[:, RELATION]
