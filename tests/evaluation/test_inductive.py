"""The 50-candidate protocol and AUC-PR."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_set, graphs

import kgbench
from kgbench.evaluation.baselines import Connectivity
from kgbench.evaluation.classification import average_precision, roc_auc
from kgbench.evaluation.inductive import SampledCandidates

WORLD = kgbench.dataset("family", size=1500, inductive=True).inductive
CANDIDATES = SampledCandidates(WORLD, "test", np.arange(len(WORLD.test)))


def test_a_constant_scorer_is_at_chance_between_its_tie_bounds():
    metrics, _ = CANDIDATES.metrics(lambda triples: np.zeros(len(triples)))
    expected = {"sampled/mr": 25.5, "sampled/hits@10": 0, "auc_pr": 0.5, "sampled/queries": 2 * len(WORLD.test)}
    expected |= {"sampled/optimistic/mrr": 1, "sampled/pessimistic/mrr": 1 / 50}
    assert {key: metrics[key] for key in expected} == pytest.approx(expected)


def test_candidates_change_one_side_and_are_neither_loops_nor_observed():
    heads, tails = np.split(CANDIDATES.triples, 2)
    assert (heads[:, :, 1:] == WORLD.test[:, None, 1:]).all()
    assert (tails[:, :, :2] == WORLD.test[:, None, :2]).all()
    false = CANDIDATES.triples[:, 1:].reshape(-1, 3)
    assert not as_set(false) & as_set(WORLD.train)
    assert (false[:, 0] != false[:, 2]).all()


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=20))
def test_areas_by_their_definitions(cases):
    scores, true = map(np.array, zip((2, True), (3, False), *cases, strict=True))
    assert average_precision(scores, true) == pytest.approx(np.mean([true[scores >= s].mean() for s in scores[true]]))
    assert roc_auc(scores, true) == pytest.approx(np.mean(np.sign(scores[true][:, None] - scores[~true]) + 1) / 2)


@given(graphs)
def test_connectivity_is_minus_the_distance(graph):
    whole = nx.empty_graph(graph.num_entities)
    whole.add_edges_from(graph.triples[:, [0, 2]].tolist())
    distances, others = nx.single_source_shortest_path_length(whole, 0), range(1, graph.num_entities)
    scores = Connectivity(graph).score(np.array([[0, 0, entity] for entity in others]))
    assert scores.tolist() == [-min(distances.get(entity, 5), 5) for entity in others]


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "empty"), [("wn18rr-v1", 0.160), ("wn18rr-v3", 0.365), ("fb237-v1", 0.224)])
def test_the_share_of_empty_test_subgraphs_on_public_splits(name, empty):
    from kgbench.models.snri.subgraphs import Extractor

    second = kgbench.dataset(name).inductive
    assert Extractor(second.graph, 3, 5000)(second.test).empty.mean() == pytest.approx(empty, abs=0.001)
