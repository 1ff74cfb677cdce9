"""Stored embeddings, scored in NumPy, against each scorer's plain definition in torch."""

import numpy as np
import pytest
import torch
from support import random_graph

from kgbench import registry
from kgbench.graph.triples import HEAD, RELATION, TAIL, replace_slot
from kgbench.nn import array_embedding
from kgbench.nn.embedding import EmbeddingNetwork

GRAPH = random_graph()
SETTINGS = {"convkb": {"filters": 5, "dropout": 0.5, "init": "random"}}


def network_with(scorer, reciprocal=False):
    torch.manual_seed(0)
    encoder, scorer = {"name": "table", "width": 6}, {"name": scorer, **SETTINGS.get(scorer, {})}
    network = EmbeddingNetwork(GRAPH, encoder=encoder, scorer=scorer, reciprocal=reciprocal, loop_bias=True).eval()
    for weight in network.parameters():
        weight.data.normal_()
    return network


@torch.no_grad()
def by_definition(network, triples):
    (entities, relations), (heads, middles, tails) = network.encoder.encode_all(), triples.T
    scores = network.scorer(entities[heads], relations[middles], entities[tails])
    return (scores + 20 * network.loops[middles] * torch.tensor(heads == tails)).numpy()


@pytest.mark.parametrize("reciprocal", [False, True])
@pytest.mark.parametrize(
    "scorer", ["complex", "distmult", "transe", "transe_squared", "rotate", "rotate_moduli", "convkb"]
)
def test_it_gives_the_scores_of_the_definition(scorer, reciprocal, monkeypatch):
    monkeypatch.setattr(array_embedding, "_BLOCK", 32)
    network, queries = network_with(scorer, reciprocal), GRAPH.triples
    stored = registry.build("array_network", network.as_arrays(), GRAPH).predictor(1)
    np.testing.assert_allclose(stored.score(queries), by_definition(network, queries), 1e-5, 1e-4)
    for slot in (HEAD, RELATION, TAIL):
        scores = stored.score_all(queries, slot)
        assert scores.dtype == np.float32 and scores.shape[1] == (3 if slot == RELATION else 12)
        for candidate, column in enumerate(scores.T):
            triples = replace_slot(queries, slot, candidate)
            triples = triples[:, ::-1] + [0, 3, 0] if reciprocal and slot == HEAD else triples
            np.testing.assert_allclose(column, by_definition(network, triples), 1e-5, 1e-4)


def test_a_scorer_without_a_twin_is_not_stored():
    assert network_with("rotate_free").as_arrays() is None
