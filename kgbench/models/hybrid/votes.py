"""Votes: what every kind of evidence gives for a run of queries, and how they become candidates and features."""

from typing import NamedTuple

import numpy as np

from kgbench.jit import kernel

NOBODY = -1  # fills a row of candidates
TALLIES = ("best", "second", "third", "sum", "count")


class Votes(NamedTuple):
    """Query q has the votes starts[q] to starts[q + 1]. An entity may get several."""

    starts: np.ndarray  # (queries + 1,) int64
    entities: np.ndarray  # (votes,) int32
    weights: np.ndarray  # (votes,) float32, above 0
    sources: np.ndarray  # (votes,) int32: the rule, edge or entity that cast it


@kernel(inline="always")
def _insert(ids: np.ndarray, values: np.ndarray, entity: int, value: float) -> None:
    """Into a falling list, which drops its last."""
    place = len(ids) - 1
    while place > 0 and values[place - 1] < value:
        ids[place], values[place] = ids[place - 1], values[place - 1]
        place -= 1
    ids[place], values[place] = entity, value


@kernel(nogil=True)
def propose(votes: Votes, is_taken: np.ndarray, count: int) -> np.ndarray:
    """(queries, count) entities with the greatest sums of squared weights, so that one sure vote beats many weak.

    It passes over those in the (queries, entities) `is_taken`, and adds its own to them.
    """
    starts, entities, weights, _ = votes
    chosen = np.full((len(is_taken), count), NOBODY, np.int64)
    sums, values = np.zeros(is_taken.shape[1], np.float32), np.empty(count, np.float32)
    for query in range(len(is_taken)):
        ids, taken = chosen[query], is_taken[query]
        values[:] = 0
        for vote in range(starts[query], starts[query + 1]):
            sums[entities[vote]] += weights[vote] ** 2
        for vote in range(starts[query], starts[query + 1]):
            entity = entities[vote]
            if sums[entity] > values[-1] and not taken[entity]:
                _insert(ids, values, entity, sums[entity])
            sums[entity] = 0
        for entity in ids:
            if entity != NOBODY:
                taken[entity] = True
    return chosen


@kernel(nogil=True)
def highest(scores: np.ndarray, is_taken: np.ndarray, count: int, floor: float) -> np.ndarray:
    """`propose`, by (queries, entities) scores above the floor."""
    chosen, values = np.full((len(scores), count), NOBODY, np.int64), np.empty(count, np.float32)
    for query in range(len(scores)):
        ids, row, taken = chosen[query], scores[query], is_taken[query]
        values[:] = floor
        lowest = values[-1]
        for entity in range(len(row)):
            if row[entity] > lowest and not taken[entity]:
                _insert(ids, values, entity, row[entity])
                lowest = values[-1]
        for entity in ids:
            if entity != NOBODY:
                taken[entity] = True
    return chosen


@kernel(nogil=True)
def tally(votes: Votes, candidates: np.ndarray, kinds: np.ndarray, num_kinds: int, num_entities: int) -> np.ndarray:
    """(queries, candidates, 5 + 2 * num_kinds): the TALLIES, then the best and the sum of each kind of source.

    `kinds` is (sources,), and unread where there are no kinds.
    """
    starts, entities, weights, sources = votes
    found = np.zeros((len(candidates), candidates.shape[1], len(TALLIES) + 2 * num_kinds), np.float32)
    places = np.full(num_entities + 1, -1, np.int16)  # the last takes NOBODY
    for query in range(len(candidates)):
        for place in range(candidates.shape[1]):
            places[candidates[query, place]] = place
        for vote in range(starts[query], starts[query + 1]):
            place, weight = places[entities[vote]], weights[vote]
            if place < 0:
                continue
            best, second = found[query, place, 0], found[query, place, 1]
            found[query, place, 0] = max(best, weight)
            found[query, place, 1] = max(second, min(best, weight))
            found[query, place, 2] = max(found[query, place, 2], min(second, weight))
            found[query, place, 3] += weight
            found[query, place, 4] += 1
            if num_kinds:
                column = len(TALLIES) + 2 * kinds[sources[vote]]
                found[query, place, column] = max(found[query, place, column], weight)
                found[query, place, column + 1] += weight
        for place in range(candidates.shape[1]):
            places[candidates[query, place]] = -1
    return found
