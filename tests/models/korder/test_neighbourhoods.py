from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import graph_of, graphs, seeds

from kgbench.models.korder.auxiliary import two_hop_paths
from kgbench.models.korder.sampling import density_rule, first_order, sample_higher_orders

CHAIN = graph_of((0, 0, 1), (1, 1, 2), (2, 2, 3))


def layers_of(graph, k, b, seed=0):
    """centre -> [{member: root}] for orders 1 to k."""
    first = first_order(graph)
    sample = sample_higher_orders(first, k, np.full(graph.num_entities, k), np.full(graph.num_entities, b), seed)
    layers = {}
    for centre in range(graph.num_entities):
        layers[centre] = [{j: j for j in first.members[first.indptr[centre] : first.indptr[centre + 1]]}]
        for row in range(centre * (k - 1), (centre + 1) * (k - 1)):
            span = slice(sample.indptr[row], sample.indptr[row + 1])
            assert len(set(sample.members[span])) == span.stop - span.start
            layers[centre].append(dict(zip(sample.members[span], sample.roots[span], strict=True)))
    return layers


def test_the_end_of_a_chain_has_one_entity_per_layer():
    assert layers_of(CHAIN, k=4, b=5)[3] == [{2: 2}, {1: 2}, {0: 2}, {}]


def test_a_chain_has_exactly_its_two_shortcuts():
    assert two_hop_paths(CHAIN, None, 0).tolist() == [[0, 0, 1, 1, 2], [1, 1, 2, 2, 3]]


@given(graphs, st.integers(1, 5), st.integers(0, 3), seeds)
def test_layers_are_disjoint_exclude_the_centre_and_fill_their_quotas(graph, k, b, seed):
    into = {u: {h for h, _, t in graph.triples if t == u} for u in range(graph.num_entities)}
    for centre, layers in layers_of(graph, k, b, seed).items():
        assert set(layers[0]) == into[centre] - {centre}
        taken = {centre, *layers[0]}
        for order, (parents, layer) in enumerate(pairwise(layers), 2):
            candidates = set().union(*(into[parent] for parent in parents)) - taken
            assert set(layer) <= candidates
            assert len(layer) == min(len(candidates), (order - 1) * b)
            for member, root in layer.items():
                assert root in {parents[parent] for parent in parents if member in into[parent]}
            taken |= set(layer)


def test_members_and_their_roots_are_chosen_uniformly():
    # 0 <- {1, 2}; 3 is behind both, and 4 to 6 behind 1 alone.
    graph = graph_of((1, 0, 0), (2, 0, 0), (3, 0, 1), (3, 0, 2), (4, 0, 1), (5, 0, 1), (6, 0, 1))
    picks = Counter(pick for seed in range(2000) for pick in layers_of(graph, 2, 2, seed)[0][1].items())
    assert picks == pytest.approx({(3, 1): 500, (3, 2): 500, (4, 1): 1000, (5, 1): 1000, (6, 1): 1000}, abs=80)


def test_the_density_rule_on_the_worked_values():
    k, b = density_rule(np.array([0, 2, 8, 16, 31, 32, 82]))
    assert k.tolist() == [4, 4, 3, 2, 2, 1, 1]
    assert b.tolist() == [6, 5, 8, 16, 1, 0, 0]


@given(graphs, seeds)
def test_auxiliary_edges_join_pairs_at_distance_two_by_their_lowest_path(graph, seed):
    triples, lowest = graph.triples.tolist(), {}
    adjacent = {(h, t) for h, _, t in triples}
    paths = [(u, r1, r2, s, t) for s, r1, u in triples for v, r2, t in triples if u == v and s != t]
    for u, r1, r2, s, t in sorted(paths):
        if (s, t) not in adjacent:
            lowest.setdefault((s, t), (s, r1, u, r2, t))
    assert sorted(map(tuple, two_hop_paths(graph, None, seed))) == sorted(lowest.values())
    partial = list(map(tuple, two_hop_paths(graph, 2, seed)))
    assert set(partial) <= set(lowest.values())
    per_source = Counter(s for s, _ in lowest)
    assert Counter(path[0] for path in set(partial)) == {s: min(count, 2) for s, count in per_source.items()}
