"""The most similar entities among those a few hops away: the pools of similarity-based negative sampling."""

import numba
import numpy as np
from numba import prange

from kgbench.graph.corrupt import NONE_LEFT, holds
from kgbench.graph.csr import sorted_distinct
from kgbench.graph.known import IdSets
from kgbench.graph.random import random_below
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph
from kgbench.graph.walks import NOBODY, Neighbours, walk
from kgbench.jit import kernel

_TIE_BREAKS = 2**30


class Pools:
    """Walks follow edges of one relation, or with `any_relation` of all. A pool keeps its `limit` nearest entities."""

    def __init__(self, graph: Graph, hops: int, limit: int, any_relation: bool) -> None:
        self.hops, self.limit = hops, limit
        self._stride = 0 if any_relation else graph.num_entities
        # Each relation has its own copy of the entities that it touches, so one search serves both kinds.
        ends = [graph.triples[:, RELATION] * self._stride + graph.triples[:, slot] for slot in (HEAD, TAIL)]
        self._keys = sorted_distinct(np.concatenate(ends))
        self._entities = self._keys % graph.num_entities
        self._neighbours = Neighbours.of(*np.searchsorted(self._keys, ends), len(self._keys))  # type: ignore[call-arg]
        self._marks = np.zeros((0, len(self._keys)), np.uint8)

    def most_similar(
        self, positives: np.ndarray, slots: np.ndarray, excluded: IdSets, units: np.ndarray, count: int, seed: int
    ) -> np.ndarray:
        """(rows, count) by falling cosine to the replaced entity, then NONE_LEFT. `units` is (entities, width)."""
        keys = positives[:, RELATION] * self._stride + positives[np.arange(len(positives)), slots]
        starts = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        starts[self._keys[starts] != keys] = NOBODY
        if len(self._marks) != numba.get_num_threads():
            self._marks = np.zeros((numba.get_num_threads(), len(self._keys)), np.uint8)
        chosen = np.full((len(positives), count), NONE_LEFT)
        search = self._neighbours, self._entities, self.hops, min(self.limit + 1, len(self._keys)), self._marks
        _choose(*search, starts, np.ascontiguousarray(positives), excluded, units, seed, chosen)
        return chosen


@kernel(parallel=True, fastmath={"contract", "reassoc"})
def _choose(
    graph: Neighbours,
    entities: np.ndarray,
    hops: int,
    limit: int,
    marks: np.ndarray,
    starts: np.ndarray,
    positives: np.ndarray,
    excluded: IdSets,
    units: np.ndarray,
    seed: int,
    chosen: np.ndarray,
) -> None:
    for thread in prange(len(marks)):
        queue, ends = np.empty(limit + 1, np.uint32), np.empty(hops + 1, np.int64)
        merits = np.empty(chosen.shape[1], np.int64)
        for row in range(thread, len(starts), len(marks)):
            if starts[row] == NOBODY:
                continue
            size = walk(graph, starts[row], NOBODY, hops, limit, marks[thread], 0, 1, queue, ends)
            replaced, barred = units[entities[starts[row]]], excluded.ids[excluded.starts[row] : excluded.stops[row]]
            merits[:] = np.iinfo(np.int64).min
            for node in queue[:size]:
                marks[thread, node], entity, cosine = 0, entities[node], np.float32(0)
                for column in range(len(replaced)):
                    cosine += replaced[column] * units[entity, column]
                merit = round(cosine * 1e6) * _TIE_BREAKS
                if merit + _TIE_BREAKS <= merits[-1] or entity in (positives[row, HEAD], positives[row, TAIL]):
                    continue
                merit += random_below(_TIE_BREAKS, seed, row, entity)
                if merit > merits[-1] and not holds(barred, entity):
                    place = len(merits) - 1
                    while place > 0 and merits[place - 1] < merit:
                        merits[place], chosen[row, place] = merits[place - 1], chosen[row, place - 1]
                        place -= 1
                    merits[place], chosen[row, place] = merit, entity
