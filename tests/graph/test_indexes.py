import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_set, graph_of, graphs, seeds

from kgbench.errors import InputError
from kgbench.graph.corrupt import NONE_LEFT, draw_typed, draw_uniform, unknown_among
from kgbench.graph.edges import InEdges
from kgbench.graph.heaps import sort_smallest
from kgbench.graph.known import KnownTriples, SlotEntities
from kgbench.graph.relabel import relabel
from kgbench.graph.scanned import ScannedTriples
from kgbench.graph.statistics import fan_outs
from kgbench.graph.triples import HEAD, RELATION, TAIL


def index(graph):
    return KnownTriples(graph.triples, graph.num_entities, graph.num_relations)


def answers_by_search(graph, query, slot):
    others = [column for column in range(3) if column != slot]
    return sorted({triple[slot] for triple in graph.triples if (triple[others] == query[others]).all()})


@given(graphs, st.sampled_from([HEAD, RELATION, TAIL]), seeds)
def test_known_answers_equal_a_search(graph, slot, seed):
    sizes = [graph.num_entities, graph.num_relations, graph.num_entities]
    queries = np.random.default_rng(seed).integers(0, sizes, (20, 3))
    ids, starts, stops = index(graph).answers(queries, slot)
    for query, start, stop in zip(queries, starts, stops, strict=True):
        assert ids[start:stop].tolist() == answers_by_search(graph, query, slot)
    assert index(graph).contains(queries).tolist() == [tuple(query) in as_set(graph.triples) for query in queries]


@given(graphs, seeds)
def test_scanning_answers_as_a_search_does_before_and_after_it_builds_its_index(graph, seed):
    sizes, random = [graph.num_entities, graph.num_relations, graph.num_entities], np.random.default_rng(seed)
    scanned = ScannedTriples(graph.triples, graph.num_entities, graph.num_relations)
    for turn in range(40):
        queries, slot = random.integers(0, sizes, (turn % 4, 3)), turn % 3
        ids, starts, stops = scanned.answers(queries, slot)
        for query, start, stop in zip(queries, starts, stops, strict=True):
            assert ids[start:stop].tolist() == answers_by_search(graph, query, slot)
        assert scanned.contains(queries).tolist() == [tuple(query) in as_set(graph.triples) for query in queries]


def test_a_vocabulary_that_would_overflow_the_keys_is_refused():
    with pytest.raises(InputError, match="too many"):
        KnownTriples(np.zeros((1, 3), np.int64), 10**9, 10)


@given(st.lists(st.integers(0, 2**50) | st.integers(0, 5)))
def test_relabel_numbers_ids_by_first_appearance(ids):
    distinct, local = relabel(np.array(ids, np.int64))
    assert distinct.tolist() == list(dict.fromkeys(ids))
    assert distinct[local].tolist() == ids


@given(graphs, seeds)
def test_in_edges_are_the_visible_triples_into_the_centres(graph, seed):
    centres = np.random.default_rng(seed).permutation(graph.num_entities)[:5]
    hidden = graph.triples[::3]
    block = InEdges(graph.triples, graph.num_entities, graph.num_relations).into(centres, hidden)
    found = np.column_stack([block.sources, block.types, centres[block.centres]])
    expected = {triple for triple in as_set(graph.triples) - as_set(hidden) if triple[TAIL] in centres}
    assert sorted(map(tuple, found)) == sorted(expected)
    assert (np.diff(block.centres) >= 0).all()


@given(graphs, seeds)
def test_draws_cover_exactly_the_unknown_entities(graph, seed):
    slots = np.random.default_rng(seed).choice([HEAD, TAIL], len(graph.triples))
    known, everyone = index(graph).answers(graph.triples, slots), np.arange(graph.num_entities)
    pools = SlotEntities(graph.triples, graph.num_entities).find(graph.triples[:, RELATION], slots)
    uniform = draw_uniform(known, graph.num_entities, 400, seed)
    typed, fell_back = draw_typed(known, pools, graph.num_entities, 400, seed)
    shared = {size: unknown_among(known, everyone[:size]) for size in (1, graph.num_entities)}
    for row, (query, slot) in enumerate(zip(graph.triples, slots, strict=True)):
        unknown = set(everyone) - set(answers_by_search(graph, query, slot))
        of_type = unknown & set(graph.triples[graph.triples[:, RELATION] == query[RELATION], slot])
        assert set(uniform[row]) == (unknown or {NONE_LEFT})
        assert set(typed[row]) == (of_type or unknown or {NONE_LEFT})
        assert fell_back[row] == (not of_type)
        for size, mask in shared.items():
            assert set(np.flatnonzero(mask[row])) == unknown & set(range(size))


def test_draws_stay_uniform_when_nearly_everything_is_known():
    graph = graph_of(
        *[(0, 0, tail) for tail in range(100) if tail not in (7, 50, 99)], (1, 0, 7), (1, 0, 50), (1, 0, 99)
    )
    query = graph.triples[:1]
    known, pools = index(graph).answers(query, TAIL), SlotEntities(graph.triples, 100).find(query[:, RELATION], TAIL)
    for drawn in (draw_uniform(known, 100, 9000, 1), draw_typed(known, pools, 100, 9000, 1)[0]):
        assert np.bincount(drawn[0])[[7, 50, 99]] == pytest.approx([3000] * 3, abs=170)


def test_fan_outs_of_a_worked_example():
    tails_per_head, heads_per_tail = fan_outs(graph_of((0, 0, 1), (0, 0, 2), (0, 0, 3), (1, 2, 0), (2, 2, 0)))
    assert tails_per_head.tolist() == [3, 1, 1]
    assert heads_per_tail.tolist() == [1, 1, 2]


@given(st.lists(st.integers(-5, 5), max_size=40), st.integers(0, 40))
def test_the_smallest_are_sorted_in_place(numbers, count):
    values, count = np.array(numbers, np.int64), min(count, len(numbers))
    sort_smallest(values, count)
    assert values[:count].tolist() == sorted(numbers)[:count]
