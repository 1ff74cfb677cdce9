"""Drawing entities that turn a triple into one that is not known."""

import numpy as np

from kgbench.graph.known import IdSets, KnownTriples
from kgbench.graph.random import random_below
from kgbench.graph.triples import HEAD, TAIL, replace_slot
from kgbench.jit import kernel

NONE_LEFT = -1
_REJECTIONS = 8  # after this many, the pool is mostly known answers and listing the rest is cheaper


def draw_uniform(known: IdSets, num_entities: int, count: int, seed: int) -> np.ndarray:
    """(rows, count) entities, uniform over those that are not a row's known answers; NONE_LEFT if all are."""
    return _draw_uniform(*known, num_entities, count, seed)


def draw_typed(known: IdSets, pools: IdSets, num_entities: int, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """As `draw_uniform`, from each row's pool. Also (rows,) bool: the pool had none left, so all entities were used."""
    drawn = _draw_from_pools(*known, *pools, count, seed)
    fell_back = drawn[:, 0] == NONE_LEFT
    exhausted = IdSets(known.ids, known.starts[fell_back], known.stops[fell_back])
    drawn[fell_back] = draw_uniform(exhausted, num_entities, count, seed + 1)
    return drawn, fell_back


def false_triples(
    facts: np.ndarray, known: KnownTriples, per_side: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Uniform corruptions that `known` lacks, (rows, 3); their facts; their places per fact, heads first."""
    sides = [
        draw_uniform(known.answers(facts, slot), known.num_entities, per_side, seed + slot) for slot in (HEAD, TAIL)
    ]
    drawn = np.hstack(sides)
    owners, places = np.nonzero(drawn != NONE_LEFT)
    return replace_slot(facts[owners], np.where(places < per_side, HEAD, TAIL), drawn[owners, places]), owners, places


def fill_distinct(drawn: np.ndarray, known: IdSets, num_entities: int, seed: int) -> np.ndarray:
    """Fill the NONE_LEFT cells that end each row of `drawn` with uniform entities that are neither known nor in it."""
    return _fill_distinct(drawn.copy(), *known, num_entities, seed)


def unknown_among(known: IdSets, candidates: np.ndarray) -> np.ndarray:
    """(rows, candidates) bool: False where one of the shared candidates is a known answer of the row."""
    if (candidates[1:] >= candidates[:-1]).all():
        return _unknown_among(*known, candidates)
    order = np.argsort(candidates)
    return _unknown_among(*known, candidates[order]).take(np.argsort(order), axis=1)


@kernel()
def _first_not_below(ids: np.ndarray, value: int) -> int:
    low, high = 0, len(ids)
    while low < high:
        middle = (low + high) >> 1
        if ids[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@kernel()
def holds(ids: np.ndarray, value: int) -> bool:
    position = _first_not_below(ids, value)
    return position < len(ids) and ids[position] == value


@kernel()
def _draw_uniform(
    ids: np.ndarray, starts: np.ndarray, stops: np.ndarray, num_entities: int, count: int, seed: int
) -> np.ndarray:
    drawn, lows = np.full((len(starts), count), NONE_LEFT, np.int64), np.empty(count, np.uint64)
    for row in range(len(starts)):
        answers = ids[starts[row] : stops[row]]
        if len(answers) == num_entities:
            continue
        own = drawn[row]
        for column in range(count):
            own[column] = random_below(num_entities - len(answers), seed, row, column)
        _skip_answers(answers, own, lows)
    return drawn


@kernel(inline="always")
def _skip_answers(answers: np.ndarray, nths: np.ndarray, lows: np.ndarray) -> None:
    """Turn each n into the nth unknown entity; answers[i] - i of those lie below answers[i].

    The binary searches take their steps together, so they overlap, and have no branch to mispredict.
    """
    lows[:], size = 0, np.uint64(len(answers) + 1)
    while size > 1:
        half = size >> np.uint64(1)
        for column in range(len(nths)):
            last = lows[column] + half - np.uint64(1)
            lows[column] += half * np.uint64(answers[last] - np.int64(last) <= nths[column])
        size -= half
    for column in range(len(nths)):
        nths[column] += np.int64(lows[column])


@kernel()
def draw_any(rows: int, num_entities: int, count: int, seed: int) -> np.ndarray:
    """(rows, count) uniform entities, known or not."""
    drawn = np.empty((rows, count), np.int64)
    for row in range(rows):
        for column in range(count):
            drawn[row, column] = random_below(num_entities, seed, row, column)
    return drawn


@kernel()
def _fill_distinct(
    drawn: np.ndarray, ids: np.ndarray, starts: np.ndarray, stops: np.ndarray, num_entities: int, seed: int
) -> np.ndarray:
    entity, low = np.empty(1, np.int64), np.empty(1, np.uint64)
    for row in range(len(drawn)):
        answers, draw = ids[starts[row] : stops[row]], 0
        unknown = num_entities - len(answers)
        for column in range(min(drawn.shape[1], unknown)):  # so one is always left, and the retries end
            while drawn[row, column] == NONE_LEFT:
                entity[0] = random_below(unknown, seed, row, draw)
                _skip_answers(answers, entity, low)
                draw += 1
                if entity[0] not in drawn[row, :column]:
                    drawn[row, column] = entity[0]
    return drawn


@kernel()
def _draw_from_pools(
    ids: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    pool_ids: np.ndarray,
    pool_starts: np.ndarray,
    pool_stops: np.ndarray,
    count: int,
    seed: int,
) -> np.ndarray:
    drawn = np.full((len(starts), count), NONE_LEFT, np.int64)
    for row in range(len(starts)):
        answers = ids[starts[row] : stops[row]]
        pool = pool_ids[pool_starts[row] : pool_stops[row]]
        column = draw = rejections = 0
        while column < count and len(pool) > 0:
            entity = pool[random_below(len(pool), seed, row, draw)]
            draw += 1
            if not holds(answers, entity):
                drawn[row, column] = entity
                column += 1
                rejections = 0
                continue
            rejections += 1
            if rejections == _REJECTIONS:
                unknown, size = np.empty_like(pool), 0
                for member in pool:
                    unknown[size] = member
                    size += not holds(answers, member)
                pool = unknown[:size]
    return drawn


@kernel()
def _unknown_among(ids: np.ndarray, starts: np.ndarray, stops: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    unknown = np.ones((len(starts), len(candidates)), np.bool_)
    for row in range(len(starts)):
        answers = ids[starts[row] : stops[row]]
        if len(answers) > len(candidates):
            for column, candidate in enumerate(candidates):
                unknown[row, column] = not holds(answers, candidate)
            continue
        for answer in answers:
            column = _first_not_below(candidates, answer)
            while column < len(candidates) and candidates[column] == answer:
                unknown[row, column] = False
                column += 1
    return unknown
