"""R-GCN's sampler against sets of edges."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_set, graph_of, graphs, seeds

from kgbench.models.rgcn.sampling import ALL, NeighbourhoodSampler, among_themselves


def both_edges(triples, relations):
    return {edge for h, r, t in triples for edge in ((h, r, t), (t, r + relations, h))}


def as_global(nodes, edges):
    return list(zip(nodes[edges.senders], edges.types, nodes[edges.receivers], strict=True))


@given(graphs, st.integers(0, 3), st.sampled_from([ALL, 1, 2]), st.sampled_from(["triple", "pair", "none"]), seeds)
def test_a_sample_is_the_induced_graph_of_a_bounded_expansion(graph, hops, fan_out, mask, seed):
    sampler = NeighbourhoodSampler(graph, hops, fan_out, mask)
    for targets in (graph.triples[-3:], graph.triples[[0, 0]]):  # the first must leave nothing behind
        starts = np.unique(targets[:, ::2])
        nodes, edges = sampler(starts, targets, seed)
        pairs = {frozenset((h, t)) for h, _, t in targets}
        hidden = {
            "triple": as_set(targets),
            "pair": {f for f in as_set(graph.triples) if {f[0], f[2]} in pairs},
            "none": set(),
        }
        visible = both_edges(as_set(graph.triples) - hidden[mask], graph.num_relations)
        assert sorted(as_global(nodes, edges)) == sorted(e for e in visible if {e[0], e[2]} <= set(nodes))
        assert (nodes[: len(starts)].tolist(), len(set(nodes))) == (starts.tolist(), len(nodes))
        assert (np.diff(edges.receivers * 99 + edges.types) >= 0).all()
        ball = set(starts)
        for _ in range(hops):
            ball |= {t for h, _, t in visible if h in ball}
        assert set(nodes) == ball if fan_out == ALL else set(nodes) <= ball
        assert fan_out == ALL or len(nodes) <= len(starts) * sum(fan_out**hop for hop in range(hops + 1))


@given(graphs, st.integers(0, 3), seeds)
def test_exact_picks_lie_at_that_distance_in_the_masked_graph(graph, hops, seed):
    targets = graph.triples[:1]
    visible, starts = nx.empty_graph(graph.num_entities), np.unique(targets[:, ::2])
    visible.add_edges_from((h, t) for h, _, t in as_set(graph.triples) - as_set(targets))
    rings = [nx.descendants_at_distance(visible, start, hops) for start in starts]
    everything, few = (NeighbourhoodSampler(graph, hops, count, "triple", exact=True) for count in (ALL, 2))
    assert sorted(everything(starts, targets, seed)[0]) == sorted(set(starts).union(*rings))
    picks = set(few(starts[:1], targets, seed)[0][1:])
    assert (picks <= rings[0], len(picks)) == (True, min(2, len(rings[0] - {starts[0]})))


@pytest.mark.parametrize("leaves", [6, 30], ids=["listed", "by rejection"])
def test_a_stars_centre_picks_each_unmasked_leaf_equally_often(leaves):
    star = graph_of(*((0, 0, leaf) for leaf in range(1, leaves + 2)), (1, 1, 0), (0, 1, 1), (0, 0, 0))
    sampler, masked = NeighbourhoodSampler(star, 1, 3, "triple"), star.triples[[0, leaves]]  # leaf 1 has other edges
    picks = np.array([sampler(np.array([0]), masked, seed)[0][1:] for seed in range(2500)])
    assert np.bincount(picks.ravel())[1:] / 2500 == pytest.approx([3 / leaves] * leaves, abs=0.03)


@given(graphs)
def test_the_edges_of_some_triples_alone(graph):
    nodes, triples = np.arange(graph.num_entities)[::-1], graph.triples[::2]
    assert set(as_global(nodes, among_themselves(nodes, triples, graph.num_relations))) == both_edges(
        triples, graph.num_relations
    )
