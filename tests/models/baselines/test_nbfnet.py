import contextlib
import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import as_set, graph_of, graphs, random_graph
from torch.nn import functional
from torch.testing import assert_close

from kgbench.graph.heaviest import heaviest_paths
from kgbench.graph.triples import HEAD, TAIL, Graph, in_both_directions
from kgbench.kernels.dispatch import plain_definitions
from kgbench.kernels.messages import reduce_messages
from kgbench.models.baselines.nbfnet import NbfNet
from kgbench.nn.batch import Batch, Negatives


def nbfnet(graph, **changes):
    torch.manual_seed(0)
    return NbfNet(
        graph, **{"width": 16, "layers": 3, "aggregate": "sum", "dependent": True, "mask": "triple"} | changes
    )


def all_candidates(graph, rows):
    slots = torch.tensor([HEAD, TAIL] * rows)[:rows]
    return Batch(torch.from_numpy(graph.triples[:rows]), Negatives(torch.arange(graph.num_entities)[None], slots))


@given(graphs, st.sampled_from(["sum", "max"]), st.sampled_from([5, 32, 48]), st.sampled_from(["triple", "pair"]))
def test_the_kernel_equals_its_definition_in_value_and_gradient(graph, how, width, mask):
    network, rows = nbfnet(graph, mask=mask), graph.triples[:3]
    shapes = [(len(rows), count, width) for count in (graph.num_entities, 2 * graph.num_relations)]
    inputs = [torch.randint(-2, 3, shape).float().requires_grad_() for shape in shapes]  # whole numbers, so many ties
    outcomes, weights = [], torch.randn(shapes[0])
    for context in (contextlib.nullcontext(), plain_definitions()):
        with context:
            reduced = reduce_messages(*inputs, network.edges, torch.from_numpy(network._hidden(rows, True)), how)
        outcomes.append((reduced, torch.autograd.grad(reduced, inputs, weights)))
    assert_close(*outcomes)


@pytest.mark.parametrize("aggregate", ["sum", "pna"])
def test_the_network_equals_its_plain_definition(aggregate):
    network, outcomes = nbfnet(graph := random_graph(), aggregate=aggregate, dependent=aggregate == "sum"), []
    for context in (contextlib.nullcontext(), plain_definitions()):
        with context:
            scores = network(all_candidates(graph, 5))
        outcomes.append((scores, torch.autograd.grad(scores.square().mean(), list(network.parameters()))))
    assert_close(*outcomes, rtol=2e-3, atol=2e-4)


def test_it_is_the_generalised_bellman_ford_iteration():
    network = nbfnet(graph := random_graph())
    (h, r, _), edges = graph.triples[4], in_both_directions(graph.triples, 3)
    boundary = functional.one_hot(torch.tensor(h), graph.num_entities)[:, None] * (query := network.queries[r])
    states = boundary
    for layer in network.layers:
        gathered, vectors = boundary.clone(), layer.relations(query).view(6, -1)
        for u, q, v in edges:
            gathered[v] += states[u] * vectors[q]
        states = states + functional.layer_norm(layer.join(torch.cat([states, gathered], 1)), [16]).relu()
    expected = network.output((network.of_state(states) + network.of_query(query)).relu())[:, 0].detach().numpy()
    assert network.predictor(1).score_all(graph.triples[4:5], TAIL)[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("aggregate", ["sum", "pna"])
@pytest.mark.parametrize("mask", ["triple", "pair"])
def test_a_training_query_scores_as_on_the_graph_without_its_own_edges(mask, aggregate):
    graph = graph_of((0, 0, 1), (1, 0, 0), (0, 1, 1), (2, 1, 2), (1, 1, 2), (2, 0, 3), (3, 1, 0))
    batch = all_candidates(graph, 5)
    trained = nbfnet(graph, mask=mask, aggregate=aggregate)(batch)[:, 1:].detach().numpy()
    for row, (h, r, t) in enumerate(graph.triples[:5]):
        kept = [
            fact
            for fact in graph.triples.tolist()
            if (fact != [h, r, t] if mask == "triple" else {*fact[::2]} != {h, t})
        ]
        without = nbfnet(Graph(np.array(kept), 4, 2), aggregate=aggregate).predictor(1)
        assert trained[row] == pytest.approx(
            without.score_all(graph.triples[[row]], int(batch.negatives.slots[row]))[0], abs=1e-4
        )


@pytest.mark.parametrize("seed", range(5))
def test_the_heaviest_paths_are_the_brute_force_ones(seed):
    edges = random_graph(entities=6, relations=1, rows=18, seed=seed).triples
    weights, expected = np.random.default_rng(seed).normal(0.5, 1, (3, len(edges))), []
    for path in (path for length in (1, 2, 3) for path in itertools.permutations(range(len(edges)), length)):
        steps = edges[list(path)]
        nodes = [0, *steps[:, TAIL]]
        if (steps[:, HEAD] == nodes[:-1]).all() and nodes[-1] == 1 and len(set(nodes)) == len(nodes):
            expected.append(weights[range(len(path)), list(path)].mean())
    found = heaviest_paths(edges, weights, 0, 1, 3)
    assert [path.weight for path in found] == pytest.approx(sorted((w for w in expected if w > 0), reverse=True)[:3])
    assert all(as_set(path.steps) <= as_set(edges) for path in found)
