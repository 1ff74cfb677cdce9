"""Enclosing subgraphs against NetworkX."""

import tracemalloc

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import as_set, graph_of, graphs, random_graph, seeds

from kgbench.graph.triples import Graph
from kgbench.models.snri.profiles import Profiles, usual_in_degree
from kgbench.models.snri.subgraphs import Extractor

sparse_graphs = st.builds(random_graph, st.integers(10, 40), st.just(2), st.integers(10, 70), seeds)


def brute_force(graph, triple, hops, max_nodes):
    """([(entity, distance from the head, from the tail)] in order, the edges)."""
    head, _, tail = triple
    facts, whole = as_set(graph.triples) - {triple}, nx.empty_graph(graph.num_entities)
    whole.add_edges_from((h, t) for h, _, t in facts)
    near = [set(nx.single_source_shortest_path_length(whole, root, hops)) for root in (head, tail)]
    nodes = (near[0] & near[1]) | {head, tail}
    from_head = nx.single_source_shortest_path_length(whole.subgraph(nodes - {tail}), head, hops)
    from_tail = nx.single_source_shortest_path_length(whole.subgraph(nodes - {head}), tail, hops)
    inner = sorted(from_head.keys() & from_tail.keys(), key=lambda v: (from_head[v] + from_tail[v], v))[: max_nodes - 2]
    inner.sort(key=lambda v: (from_head[v], from_tail[v], v))
    kept = {head, tail, *inner}
    edges = [triple, *((h, r, t) for h, r, t in facts if {h, t} <= kept)]
    return [(head, 0, 1), (tail, 1, 0), *((v, from_head[v], from_tail[v]) for v in inner)], sorted(edges)


def listed(subgraphs, row):
    start, stop = subgraphs.starts[row : row + 2]
    own, entities = (subgraphs.centres >= start) & (subgraphs.centres < stop), subgraphs.entities
    edges = np.column_stack([entities[subgraphs.sources], subgraphs.types, entities[subgraphs.centres]])[own]
    nodes = np.column_stack([entities, subgraphs.distances])[start:stop]
    return list(map(tuple, nodes.tolist())), sorted(map(tuple, edges.tolist()))


@given(graphs | sparse_graphs, st.integers(1, 4), st.sampled_from([2, 5, 100]), seeds)
def test_subgraphs_equal_the_brute_force(graph, hops, max_nodes, seed):
    others = np.random.default_rng(seed).integers(
        [graph.num_entities, graph.num_relations, graph.num_entities], size=(20, 3)
    )
    triples = np.concatenate([graph.triples[:20], others])
    triples, extractor = triples[triples[:, 0] != triples[:, 2]], Extractor(graph, hops, max_nodes)
    subgraphs = extractor(triples)
    for row, triple in enumerate(triples.tolist()):
        expected = brute_force(graph, tuple(triple), hops, max_nodes)
        assert listed(subgraphs, row) == expected
        assert subgraphs.empty[row] == (len(expected[1]) == 1 and len(expected[0]) == 2)
        assert subgraphs.empty[row] or extractor.may_enclose(np.array([triple[0]]))[0, triple[2]]


def test_a_path_is_labelled_and_a_leaf_is_pruned():
    h, a, b, t, leaf = range(5)
    graph = graph_of((h, 0, a), (b, 0, a), (b, 0, t), (h, 0, leaf), (h, 0, t))
    for mask_target in (True, False):
        nodes, edges = listed(Extractor(graph, 3, 99, mask_target)(np.array([[h, 0, t]])), 0)
        assert nodes == [(h, 0, 1), (t, 1, 0), (a, 1, 2), (b, 2, 1)]
        assert edges == [(h, 0, a), (h, 0, t), (b, 0, a), (b, 0, t)]


def test_disconnected_roots_give_two_nodes_and_one_edge():
    subgraphs = Extractor(graph_of((0, 0, 1), (2, 0, 3)), 3, 99)(np.array([[0, 0, 3]]))
    assert listed(subgraphs, 0) == ([(0, 0, 1), (3, 1, 0)], [(0, 0, 3)])


def test_a_hub_of_100_000_neighbours_takes_little_memory():
    leaves = np.arange(2, 100_002)
    spokes = [np.column_stack([leaves, leaves * 0, leaves * 0 + hub]) for hub in (0, 1)]
    extractor = Extractor(Graph(np.concatenate(spokes), 100_002, 1), 3, 32)
    triples = np.concatenate([spokes[0][:64], [[0, 0, 1]]])
    extractor(triples[:1])
    tracemalloc.start()
    subgraphs = extractor(triples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(np.diff(subgraphs.starts)) == {32}
    assert peak < 20e6


@given(graphs, st.integers(1, 4))
def test_a_masked_profile_is_that_of_the_graph_without_the_triple(graph, length):
    masked = Profiles(graph, length).of_tails(graph.triples)
    for row, (_, _, tail) in enumerate(graph.triples):
        rest = Graph(np.delete(graph.triples, row, 0), graph.num_entities, graph.num_relations)
        incoming = rest.triples[rest.triples[:, 2] == tail, 1]
        assert masked[row].tolist() == Profiles(rest, length).lists[tail].tolist()
        assert (masked[row] < graph.num_relations).sum() == min(length, len(incoming))


def test_the_usual_in_degree_ignores_entities_without_incoming_edges():
    assert usual_in_degree(graph_of(*((h, 0, t) for t in (1, 2, 3, 4, 5) for h in range(10, 10 + t)))) == 4
