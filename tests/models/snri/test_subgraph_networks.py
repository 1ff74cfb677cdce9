"""SNRI and GraIL against their formulas, written edge by edge."""

import itertools
import math

import numpy as np
import pytest
import torch
from support import random_graph
from torch.testing import assert_close

from kgbench import registry
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph, replace_slot
from kgbench.kernels.dispatch import plain_definitions
from kgbench.nn.batch import Batch, Negatives
from kgbench.runs.runner import configure

GRAPH = random_graph(40, 3, 55)
SETTINGS = {name: configure([f"model={name}"]).stages["train"].network for name in ("snri", "grail")}
BATCH = Batch(torch.from_numpy(GRAPH.triples[:8]), Negatives(torch.arange(16).view(8, 2), torch.tensor([0, 2] * 4)))
both = pytest.mark.parametrize("name", SETTINGS)


def make(name, graph=GRAPH, **settings):
    torch.manual_seed(0)
    length = {"profile_length": 3} if name == "snri" else {}
    return registry.build("network", SETTINGS[name] | length | settings, graph).eval()


def by_the_formulas(network, triple):
    one, relation, is_snri = network.extractor(triple[None]), triple[RELATION], hasattr(network, "node_gru")
    z = torch.eye(network.extractor.hops + 1)[one.distances].flatten(1)
    table, outputs = torch.cat([network.relations, torch.zeros(1, network.width)]), []
    if is_snri:
        lists = network.profiles.of_nodes(one, True)
        mixed = [(table[types] @ table[relation]).softmax(0) @ table[types] for types in lists]
        z = torch.cat([z, network.feature(torch.stack(mixed)).sigmoid()], 1)
    z = torch.nn.functional.pad(z, (0, network.width - z.shape[1]))
    for number, layer in enumerate(network.layers):
        total = z @ layer.own
        for u, q, v in zip(one.sources, one.types, one.centres, strict=True):
            hidden = layer.hidden(torch.cat([z[u], z[v], network.attended[q], network.attended[relation]])).relu()
            matrix = torch.einsum("b,bij->ij", layer.mix[q], layer.bases)
            total[v] += layer.gate(hidden).sigmoid() * ((z[u] * table[q] if is_snri else z[u]) @ matrix)
        outputs.append(z := total.relu())
        table = table @ network.relation_steps[number] if is_snri else table
    y = torch.cat(outputs, 1)
    if not is_snri:
        return network.out(torch.cat([y.mean(0), y[0], y[1], table[relation]])).item()
    o = network.node_out(network.node_gru((y + network.node_bias).relu(), y.amax(0).repeat(2, 1))[0].relu()).relu()
    paths = torch.cat([network.path_gru(table[[i, relation, j]])[1] for i, j in itertools.product(*lists[:2])])
    p = (paths @ table[relation]).softmax(0) @ paths
    return network.out(torch.cat([o.mean(0), o[0], o[1], table[relation], p])).item()


@both
@torch.no_grad()
def test_scores_follow_the_formulas_in_any_batch(name):
    network = make(name)
    triples = np.concatenate([BATCH.triples[:, None], BATCH.corrupted()], 1).reshape(-1, 3)
    expected = [by_the_formulas(network, triple) for triple in triples]
    assert 0 < network.extractor(triples).empty.mean() < 1
    assert network(BATCH).flatten().tolist() == pytest.approx(expected, rel=1e-3, abs=1e-3)
    assert network.predictor(0).score(triples[::-1])[::-1] == pytest.approx(expected, rel=1e-3, abs=1e-3)


@both
def test_gradients_equal_those_of_the_plain_definitions(name):
    network = make(name)
    tuned = torch.autograd.grad(network(BATCH).tanh().sum(), list(network.parameters()), materialize_grads=True)
    with plain_definitions():
        plain = torch.autograd.grad(network(BATCH).tanh().sum(), list(network.parameters()), materialize_grads=True)
    assert_close(tuned, plain, rtol=1e-3, atol=1e-4)


@both
def test_a_score_is_the_same_whether_or_not_the_graph_holds_the_triple(name):
    scores = make(name).predictor(0).score(GRAPH.triples)
    for row in range(0, len(scores), 4):
        without = make(name, Graph(np.delete(GRAPH.triples, row, 0), 40, 3))
        assert without.predictor(0).score(GRAPH.triples[[row]]) == pytest.approx(scores[row], rel=1e-5, abs=1e-5)


@both
@pytest.mark.parametrize("slot", [HEAD, RELATION, TAIL])
@pytest.mark.parametrize("mask_target", [True, False])
@torch.no_grad()
def test_full_ranking_with_shared_empty_subgraphs_equals_scoring_each(name, slot, mask_target):
    network, count = make(name, mask_target=mask_target), 3 if slot == RELATION else 40
    triples = replace_slot(GRAPH.triples.repeat(count, 0), slot, np.tile(np.arange(count), len(GRAPH.triples)))
    each = network.score(network.nodes(network.extractor(triples))).view(-1, count).numpy()
    assert np.isfinite(each).all()
    assert network.predictor(0).score_all(GRAPH.triples, slot) == pytest.approx(each, rel=1e-4, abs=1e-4)


def test_corruption_permutes_the_features_of_all_positives_and_keeps_the_paths(monkeypatch):
    network, features, pairs = make("snri"), [], []
    read_out, infomax_pairs = network.read_out, network.infomax_pairs
    monkeypatch.setattr(network, "read_out", lambda x, *rest: (features.append(x), read_out(x, *rest))[1])
    monkeypatch.setattr(network, "infomax_pairs", lambda *given: (pairs.extend(infomax_pairs(*given)), pairs)[1])
    network.with_infomax(BATCH)
    true, shuffled = features[0][: len(features[1])].tolist(), features[1].tolist()
    assert true != shuffled
    assert sorted(true) == sorted(shuffled)
    assert torch.equal(pairs[0][:, -32:], pairs[1][:, -32:])


def test_a_zero_critic_gives_ln_2():
    network = make("snri")
    network.critic.data.zero_()
    assert network.with_infomax(BATCH)[1].item() == pytest.approx(math.log(2))


def test_an_entity_is_the_mean_of_its_incoming_and_of_its_outgoing_relations():
    network = make("snri", Graph(np.array([[0, 0, 1], [2, 1, 1], [2, 0, 0]]), 3, 2))
    first, second = network.relations.detach()
    none, mean = torch.zeros(32), (first + second) / 2
    expected = torch.stack([torch.cat(sides) for sides in ((first, first), (mean, none), (none, mean))])
    assert_close(network.vectors().entities, expected)
