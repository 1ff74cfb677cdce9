"""Look-ups that start without an index, for a command that asks one question of a large graph."""

import numpy as np

from kgbench.graph.known import IdSets, KnownTriples
from kgbench.graph.triples import HEAD, TAIL

_SCANS = 24  # take about as long as building the indexes
_FEW = 1000  # queries


class ScannedTriples(KnownTriples):
    """The first look-ups each scan for the triples of their entities, and index only those."""

    def __init__(self, triples: np.ndarray, num_entities: int, num_relations: int) -> None:
        super().__init__(triples, num_entities, num_relations)
        self._scans_left = _SCANS
        self._found: dict[tuple[int, bytes], KnownTriples] = {}

    def answers(self, queries: np.ndarray, slots: np.ndarray | int) -> IdSets:
        near = None if np.ndim(slots) else self._near(queries, {HEAD, TAIL} - {int(slots)})
        return super().answers(queries, slots) if near is None else near.answers(queries, slots)

    def contains(self, triples: np.ndarray) -> np.ndarray:
        near = self._near(triples, {HEAD, TAIL})
        return super().contains(triples) if near is None else near.contains(triples)

    def _near(self, queries: np.ndarray, given: set[int]) -> KnownTriples | None:
        """The triples that have one of the queries' entities in one of the given slots. None once an index pays."""
        if len(queries) > _FEW or not self._scans_left:
            self._scans_left = 0
            return None
        if not len(queries):
            return KnownTriples(self.triples[:0], self.num_entities, self.num_relations)
        ids, slot = min(((np.unique(queries[:, slot]), slot) for slot in given), key=lambda each: len(each[0]))
        if (key := (slot, ids.tobytes())) not in self._found:
            self._scans_left -= 1
            is_asked = np.zeros(self.num_entities, bool)
            is_asked[ids] = True
            rows = self.triples[:, slot] == ids[0] if len(ids) == 1 else is_asked[self.triples[:, slot]]
            self._found[key] = KnownTriples(self.triples[np.flatnonzero(rows)], self.num_entities, self.num_relations)
        return self._found[key]
