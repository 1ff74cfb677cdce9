"""The encoders against edge-by-edge transcriptions of their formulas."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from kbat.chains import trial
from support import graph_of, graphs, random_graph, seeds, train
from torch.nn.functional import elu, leaky_relu, normalize
from torch.testing import assert_close

from kgbench.errors import InputError
from kgbench.graph.triples import Graph, in_both_directions
from kgbench.kernels.aggregate import edge_softmax
from kgbench.models.korder.kbat import KBAT
from kgbench.models.korder.network import KOrder
from kgbench.nn.table import EmbeddingTable

COMMON = {"input_width": 5, "width": 6, "heads": 2, "dropout": 0.0, "init": "xavier", "hide_targets": True}


def korder(graph, seed=0, **changes):
    torch.manual_seed(seed)
    return KOrder(graph, **COMMON | {"k": 3, "b": 2, "rho": 0.5, "density": False, "gates": False} | changes)


def kbat(graph, seed=0, **changes):
    torch.manual_seed(seed)
    return KBAT(graph, **COMMON | {"auxiliary": "all"} | changes)


def attend(layer, centre, incoming):
    """(heads, width) from a centre's vector and its edges' (source vector, relation vector)."""
    if not incoming:
        return 0 * layer.weight[:, 0]
    c = torch.stack([torch.cat([centre, source, relation]) for source, relation in incoming]) @ layer.weight
    return (leaky_relu(c @ layer.vector, 0.2).softmax(1) * c).sum(1)


def korder_by_formula(encoder, graph, folded):
    x, g = normalize(encoder.table.entities.weight), encoder.table.relations
    rows = []
    for i in range(graph.num_entities):
        incoming = [(folded(x, i, j), g[r]) for j, r, t in graph.triples if t == i]
        rows.append(elu(attend(encoder.attention, x[i], incoming).mean(0)) + x[i] @ encoder.entity_map)
    return normalize(torch.stack(rows)), g @ encoder.relation_map


def kbat_by_formula(encoder, graph):
    edges = [(j, [r], i) for j, r, i in graph.triples] + [(s, [r1, r2], t) for s, r1, _, r2, t in encoder.edges.paths]

    def layer(attention, x, g):
        heads = [attend(attention, x[i], [(x[j], g[rs].sum(0)) for j, rs, t in edges if t == i]) for i in range(len(x))]
        return elu(torch.stack(heads)).flatten(1)

    x, g = normalize(encoder.table.entities.weight), encoder.table.relations
    second = layer(encoder.second, layer(encoder.first, x, g), g @ encoder.relation_map)
    return normalize(second + x @ encoder.entity_map), g @ encoder.relation_map


def assert_same_values_and_gradients(encoder, expected):
    centres = np.arange(encoder.num_entities)[::-2].copy()  # a batch: only some entities, out of order
    outcomes = []
    for entities, relations in (encoder(centres), (expected[0][centres], expected[1])):
        loss = entities.sin().sum() + relations.sin().sum()
        gradients = torch.autograd.grad(loss, list(encoder.parameters()), materialize_grads=True)
        outcomes.append((entities, relations, gradients))
    assert_close(*outcomes, rtol=1e-3, atol=1e-4)


@settings(max_examples=20)
@given(graphs, st.integers(1, 4), st.booleans(), st.booleans(), seeds)
def test_korder_equals_its_formula(graph, k, density, gates, seed):
    encoder = korder(graph, seed, k=k, density=density, gates=gates)
    if encoder.gate is not None:
        torch.nn.init.normal_(encoder.gate.weight)
    indptr, members, roots = encoder.sample

    def folded(x, i, j):
        size = torch.tensor([float(len({h for h, _, t in graph.triples if t == i and h != i}))])
        f = x[j]
        for m in range(2, k + 1):
            weight = encoder.gate(torch.cat([x[i], size.log1p()]))[m - 2].sigmoid() if gates else 0.5**m
            span = slice(*indptr[i * (k - 1) + m - 2 :][:2])
            f = f + weight * x[members[span][roots[span] == j]].sum(0) @ encoder.order_maps[m - 2]
        return f

    assert_same_values_and_gradients(encoder, korder_by_formula(encoder, graph, folded))


@settings(max_examples=15)
@given(graphs, st.sampled_from(["all", "partial", "none"]), seeds)
def test_kbat_equals_its_formula(graph, auxiliary, seed):
    encoder = kbat(graph, seed, auxiliary=auxiliary)
    assert_same_values_and_gradients(encoder, kbat_by_formula(encoder, graph))


def test_a_chain_folds_into_the_first_neighbour():
    chain = graph_of((0, 0, 1), (1, 0, 2), (2, 0, 3))
    encoder = korder(chain, k=3, rho=0.7)
    w2, w3 = encoder.order_maps
    expected = korder_by_formula(encoder, chain, lambda x, i, j: x[2] + 0.7**2 * x[1] @ w2 + 0.7**3 * x[0] @ w3)
    assert_close(encoder.encode_all().entities[3], expected[0][3])


@pytest.mark.parametrize("switch", [{"b": 0}, {"rho": 0.0}])
def test_no_samples_or_no_weight_is_plain_attention(switch):
    graph = random_graph()
    first_order, switched_off = korder(graph, k=1), korder(graph, **switch)
    shared = {name: weight for name, weight in first_order.named_parameters() if name != "order_maps"}
    switched_off.load_state_dict(shared, strict=False)
    assert_close(switched_off.encode_all(), first_order.encode_all())
    assert not torch.allclose(korder(graph).encode_all().entities, first_order.encode_all().entities, atol=1e-3)


def test_initial_gates_reproduce_the_powers_of_rho():
    graph = random_graph()
    assert_close(korder(graph, gates=True, rho=0.7).encode_all(), korder(graph, rho=0.7).encode_all())


def test_attention_sums_to_one_per_centre():
    centres = torch.tensor([0, 0, 0, 2, 3, 3])
    alpha = edge_softmax(torch.randn(6, 2) * 200, centres, 4)
    assert_close(torch.zeros(4, 2).index_add(0, centres, alpha), torch.tensor([[1.0] * 2, [0] * 2, [1] * 2, [1] * 2]))


def test_only_the_third_order_solves_a_chain_of_three():
    assert trial(steps=30, k=2)[2] < 0.4 and trial(steps=30, k=3)[2] > 0.9  # chance is 0.25


def test_reverse_edges_are_edges_with_the_negated_relation():
    graph, target = random_graph(), random_graph().triples[:5]
    encoder = korder(graph, reverse_edges=True)
    doubled = korder(Graph(in_both_directions(graph.triples, 3), 12, 6))
    state = encoder.state_dict()
    state["table.relations"] = torch.cat([state["table.relations"], -state["table.relations"]])
    del state["type_offsets"]
    doubled.load_state_dict(state)
    assert_close(
        encoder(np.arange(12), target).entities, doubled(np.arange(12), in_both_directions(target, 3)).entities
    )


def test_a_concatenated_residual_keeps_the_stage_before_out_of_training():
    graph = graph_of((0, 0, 1), (1, 0, 2), (3, 1, 2))
    table, encoder = EmbeddingTable(graph, width=5, unit=True), korder(graph, width=12, residual="concatenated")
    assert_close(encoder.train().encode_all(), encoder.eval().encode_all())  # there is nothing to keep yet
    encoder.start_from(table)
    before = encoder.train()(np.array([2]))
    encoder.table.entities.weight.data[2].neg_()
    encoder.kept.entities.data[2].neg_()
    assert_close(encoder(np.array([2])), before)
    encoder.kept.entities[2].neg_()
    restored = korder(graph, width=12, residual="concatenated")
    restored.start_from(encoder)
    vectors = restored.eval().encode_all()
    assert_close([part[:, :5] * 2**0.5 for part in vectors], list(table.encode_all()))
    assert_close(vectors.entities[2, 5:], before.entities[0, 5:])
    with pytest.raises(InputError, match=r"model\.width=10"):
        korder(graph, width=5, residual="concatenated")


@pytest.mark.parametrize("make", [korder, kbat])
class TestBothEncoders:
    def test_without_in_edges_only_the_residual_is_left(self, make):
        encoder = make(graph_of((0, 0, 1), (1, 0, 2)))
        expected = normalize(normalize(encoder.table.entities.weight[:1]) @ encoder.entity_map)
        assert_close(encoder(np.array([0])).entities, expected)

    def test_a_hidden_target_is_as_good_as_absent(self, make):
        rest, target, centres = [(2, 1, 1), (3, 0, 2), (4, 1, 0)], (0, 0, 1), np.arange(5)
        encoder, without = make(graph_of(target, *rest)), make(graph_of(*rest))
        assert_close(encoder(centres, np.array([target])), without(centres))
        assert not torch.allclose(encoder(centres).entities, without(centres).entities)
        showing = make(graph_of(target, *rest), hide_targets=False)
        assert_close(showing(centres, np.array([target])), encoder(centres))

    def test_the_sample_travels_in_the_state(self, make):
        graph, options = random_graph(30, 2, 90), {"auxiliary": "partial"} if make is kbat else {"b": 1}
        saved, restored = make(graph, 1, **options), make(graph, 2, **options)
        restored.load_state_dict(saved.state_dict())
        assert_close(restored.encode_all(), saved.encode_all(), rtol=0, atol=0)

    def test_the_identity_start_keeps_the_geometry_of_the_stage_before(self, make):
        graph = Graph(np.array([[0, 0, 1]]), 5, 2)
        table, encoder = EmbeddingTable(graph, width=5, unit=True), make(graph, width=10, init="identity")
        encoder.start_from(table)
        before, after = (torch.cat([v.entities[2:], v.relations]) for v in (table.encode_all(), encoder.encode_all()))
        assert_close(after @ after.T, before @ before.T)


def test_an_update_places_a_new_entity_in_the_concatenated_residual_too(tmp_path):
    sizes = "model.input_width=8", "model.width=16", "data.size=700", "trainer.max_epochs=1", "test=false"
    run = train(tmp_path / "run", "model=korder", "model.residual=concatenated", "model.end_to_end=true", *sizes)
    _, relation, tail = run.dataset.train[0]
    fact = "newcomer", run.dataset.relations[relation], run.dataset.entities[tail]
    updated = run.update(add=[fact], out=tmp_path / "next")
    assert updated.network.vectors().entities[updated.dataset.entities.index("newcomer"), :8].norm() > 0.1
