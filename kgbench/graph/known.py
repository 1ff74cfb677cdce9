"""Which answers a set of triples gives to a query."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from kgbench.errors import InputError
from kgbench.graph.csr import expand_spans, row_pointers, run_starts, sorted_distinct
from kgbench.graph.triples import HEAD, RELATION, TAIL


class IdSets(NamedTuple):
    """One set per row: ids[starts[row] : stops[row]], sorted and distinct."""

    ids: np.ndarray  # int64
    starts: np.ndarray  # (rows,)
    stops: np.ndarray  # (rows,)

    def including(self, extra: np.ndarray) -> "IdSets":
        """Each set with one more id, from (rows,)."""
        rows, positions = expand_spans(self.starts, self.stops)
        keys = np.concatenate([rows << 32 | self.ids[positions], np.arange(len(extra)) << 32 | extra])
        rows, ids = np.divmod(sorted_distinct(keys), 2**32)
        indptr = row_pointers(rows, len(extra))
        return IdSets(ids, indptr[:-1], indptr[1:])


class SetsByKey:
    """Sets of ids below `bound`, found by an integer key."""

    def __init__(self, keys: np.ndarray, ids: np.ndarray, bound: int) -> None:
        """It works in `keys`, which are as large as the graph."""
        np.add(np.multiply(keys, bound, out=keys), ids, out=keys).sort()
        distinct = keys[run_starts(keys)]
        keys, self.ids = np.divmod(distinct, bound, out=(keys[: len(distinct)], distinct))
        starts = np.flatnonzero(run_starts(keys))
        self.keys = np.append(keys[starts], np.iinfo(np.int64).max)  # so that every search lands on a key
        self.indptr = np.append(starts, len(keys))

    def find(self, keys: np.ndarray) -> IdSets:
        order, rows = np.argsort(keys), np.empty(len(keys), np.int64)
        rows[order] = np.searchsorted(self.keys, keys[order])  # in order, the searches share their cache lines
        return IdSets(self.ids, self.indptr[rows], self.indptr[rows + (self.keys[rows] == keys)])


class KnownTriples:
    """An index of triples. A query is a triple and the slot to fill; what that slot holds is ignored."""

    def __init__(self, triples: np.ndarray, num_entities: int, num_relations: int) -> None:
        if 2 * num_entities**2 * num_relations >= 2**63:
            raise InputError(
                f"{num_entities:,} entities and {num_relations:,} relations are too many: "
                "entities x entities x relations must stay below 4.6e18. Use a part of the graph."
            )
        self.triples = triples
        self.num_entities = num_entities
        self.num_relations = num_relations

    def answers(self, queries: np.ndarray, slots: np.ndarray | int) -> IdSets:
        """The known answers of (rows, 3) queries; `slots` is one slot for all, or HEAD or TAIL for each row."""
        if np.ndim(slots) == 0 and slots == RELATION:
            return self._relations.find(self._pair_key(queries))
        return self._entities.find(self.query_key(queries, slots))

    def every_query(self) -> tuple[np.ndarray, np.ndarray, IdSets]:
        """The distinct (queries, 3) of an entity, their (queries,) slots, and their answers."""
        sets = self._entities
        pairs, asks_tail = np.divmod(sets.keys[:-1], 2)
        anchors, relations = np.divmod(pairs, self.num_relations)
        answers = IdSets(sets.ids, sets.indptr[:-1], sets.indptr[1:])
        return np.column_stack([anchors, relations, anchors]), np.where(asks_tail, TAIL, HEAD), answers

    def contains(self, triples: np.ndarray) -> np.ndarray:
        """(rows,) bool."""
        keys, wanted = self._triple_keys, self.triple_key(triples)
        return np.searchsorted(keys, wanted, "right") > np.searchsorted(keys, wanted, "left")

    @cached_property
    def _entities(self) -> SetsByKey:
        keys = np.concatenate([self.query_key(self.triples, slot) for slot in (HEAD, TAIL)])
        return SetsByKey(keys, np.concatenate([self.triples[:, HEAD], self.triples[:, TAIL]]), self.num_entities)

    @cached_property
    def _relations(self) -> SetsByKey:
        return SetsByKey(self._pair_key(self.triples), self.triples[:, RELATION], self.num_relations)

    @cached_property
    def _triple_keys(self) -> np.ndarray:
        return np.sort(self.triple_key(self.triples))

    def query_key(self, triples: np.ndarray, slots: np.ndarray | int) -> np.ndarray:
        """(rows,) integers that are equal for equal queries of an entity."""
        anchors = np.where(slots == TAIL, triples[:, HEAD], triples[:, TAIL])
        return (anchors * self.num_relations + triples[:, RELATION]) * 2 + (slots == TAIL)

    def _pair_key(self, triples: np.ndarray) -> np.ndarray:
        return triples[:, HEAD] * self.num_entities + triples[:, TAIL]

    def triple_key(self, triples: np.ndarray) -> np.ndarray:
        return self._pair_key(triples) * self.num_relations + triples[:, RELATION]


class SlotEntities:
    """The entities seen as head, and as tail, of each relation."""

    def __init__(self, triples: np.ndarray, num_entities: int) -> None:
        keys = np.concatenate([triples[:, RELATION] * 3 + slot for slot in (HEAD, TAIL)])
        self._sets = SetsByKey(keys, np.concatenate([triples[:, HEAD], triples[:, TAIL]]), num_entities)

    def find(self, relations: np.ndarray, slots: np.ndarray | int) -> IdSets:
        return self._sets.find(relations * 3 + slots)
