"""DSKG against PyTorch's own LSTM, and its kernels against their definitions."""

import numpy as np
import pytest
import torch
from support import module_around, random_graph
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from kgbench import registry
from kgbench.graph.triples import HEAD, RELATION, TAIL, directed
from kgbench.kernels.dispatch import plain_definitions
from kgbench.kernels.dropout import dropout
from kgbench.kernels.softmax import log_sum_exp
from kgbench.models.dskg.batches import DirectedDataModule
from kgbench.negatives.sampler import Wanted
from kgbench.nn.batch import Batch, LogQ, Negatives
from kgbench.nn.losses import cross_entropy, softmax_loss
from kgbench.runs.runner import configure

GRAPH = random_graph(20, 3, 60)
SETTINGS = configure(["model=dskg", "schedule=paper", "model.width=16", "model.dropout=0"])
STAGE = SETTINGS.stages["train"]
SLOTS = np.resize([HEAD, TAIL], len(GRAPH.triples))


def make(**settings):
    torch.manual_seed(0)
    network = registry.build("network", STAGE.network | settings, GRAPH)
    with torch.no_grad():  # batch norms that are not the identity
        for tensor in (*network.parameters(), *(b for b in network.buffers() if b.is_floating_point())):
            tensor += torch.rand_like(tensor) / 4
    return network


def batch_of(count):
    sampler = registry.build("sampler", SETTINGS.sampler | {"spare_known": False}, GRAPH, Wanted(1, count))
    return Batch(torch.from_numpy(GRAPH.triples), sampler.draw_in(SLOTS, GRAPH.triples, 0))


def loss_of(network, batch):
    return module_around(network, SETTINGS, GRAPH).training_step(batch, 0)


def reached(network, loss):
    names, weights = zip(*network.named_parameters(), strict=True)
    gradients = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
    return {name for name, gradient in zip(names, gradients, strict=True) if gradient.any()}


@pytest.mark.parametrize(("ablation", "depth"), [("g2", 2), ("g4", 4)])
@torch.no_grad()
def test_a_shared_stack_is_a_standard_lstm(ablation, depth):
    network, lstm = make(ablation=ablation).eval(), nn.LSTM(16, 16, depth)
    order = torch.arange(64).view(4, 16)[[0, 3, 1, 2]].flatten()  # torch's gates: input, forget, candidate, output
    for layer, cell in enumerate(network.steps.second):
        given = {"weight_ih": cell.into, "weight_hh": cell.within, "bias_ih": cell.bias, "bias_hh": 0 * cell.bias}
        for name, tensor in given.items():
            getattr(lstm, f"{name}_l{layer}").copy_(tensor[order])
    s, r, _ = GRAPH.triples.T
    u, v = lstm(
        torch.stack([network.entity_in(network.entities.weight[s]), network.relation_in(network.relations[r])])
    )[0]
    objects = network.relation_out(v) @ network.answers.weight.T + network.answer_biases.weight.T
    predictor = network.predictor(0)
    assert predictor.log_objects(GRAPH.triples) == pytest.approx(objects.log_softmax(1).numpy(), abs=1e-4)
    relations = network.relation_head(network.entity_out(u)).log_softmax(1)
    assert predictor.log_relations(s) == pytest.approx(relations.numpy(), abs=1e-4)


def test_tying_the_cells_gives_g2():
    shared, separate = make(ablation="g2"), make()
    own = separate.state_dict()
    separate.load_state_dict({name: t[: len(own[name])] if t.ndim else t for name, t in shared.state_dict().items()})
    assert_close(loss_of(separate, batch_of(8)), loss_of(shared, batch_of(8)))


def test_each_loss_reaches_its_own_cells():
    network = make()
    read = network.read(batch := batch_of(8))
    of_relations = reached(network, functional.cross_entropy(network.relation_head(read.subjects), read.triples[:, 1]))
    assert not {name for name in of_relations if name.startswith(("steps.second", "relations", "relation_in"))}
    of_entities = reached(
        network, softmax_loss(network.candidates(read, batch.negatives.ids), batch.negatives, temperature=1)
    )
    assert {"steps.first.0.into", "steps.first.1.into", "steps.second.0.within", "relations"} <= of_entities
    other = batch._replace(triples=batch.triples.index_fill(1, torch.tensor(RELATION), 0))
    assert torch.equal(network.read(other).subjects, read.subjects)


@pytest.mark.parametrize("ablation", ["nr", "ns"])
def test_without_the_relation_loss_nothing_reads_the_relation_head(ablation):
    network = make(ablation=ablation)
    assert "relation_head.weight" not in reached(network, loss_of(network, batch_of(8)))
    assert network.alpha == 0


def test_with_every_entity_drawn_the_loss_is_the_cross_entropy():
    network, triples = make().eval(), directed(GRAPH.triples, SLOTS, 3)
    predictor, rows = network.predictor(0), np.arange(len(triples))
    s, r, o = triples.T
    expected = -(predictor.log_relations(s)[rows, r] + predictor.log_objects(triples)[rows, o]).mean()
    assert loss_of(network, batch_of(20)).item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("ablation", ["none", "g2", "ns"])
def test_a_step_equals_its_plain_definition_in_value_and_gradient(ablation):
    network, batch = make(ablation=ablation), batch_of(8)
    tuned = loss_of(network, batch)
    each = batch.negatives._replace(
        ids=batch.negatives.ids.expand(len(SLOTS), -1)
    )  # which the fused loss does not take
    with plain_definitions():
        plain = loss_of(network, batch._replace(negatives=each))
    weights = list(network.parameters())
    outcomes = [(loss, torch.autograd.grad(loss, weights, materialize_grads=True)) for loss in (tuned, plain)]
    assert_close(*outcomes, rtol=1e-3, atol=1e-5)


def test_a_step_in_bf16_is_close_to_fp32():
    network, batch = make(), batch_of(8)
    with torch.autocast("cpu", torch.bfloat16):
        low = loss_of(network, batch)
    gradients = [torch.autograd.grad(loss, network.relations)[0].flatten() for loss in (low, loss_of(network, batch))]
    assert functional.cosine_similarity(*gradients, 0) > 0.99


@pytest.mark.parametrize("count", [16, 20])
def test_reading_a_querys_answers_together_changes_neither_loss_nor_gradient(count):
    network = make().eval()
    data = DirectedDataModule(GRAPH, None, 0, together=2)
    data.draw = registry.build("sampler", SETTINGS.sampler | {"spare_known": True}, GRAPH, Wanted(1, count)).draw_in
    (batch,) = data.train_dataloader()
    both_ways = [directed(GRAPH.triples, slot, 3) for slot in (HEAD, TAIL)]
    assert sorted(network.read(batch).triples.tolist()) == sorted(np.concatenate(both_ways).tolist())
    assert np.bincount(batch.context).max() == 2
    together = loss_of(network, batch)
    with plain_definitions():
        apart = loss_of(network, batch._replace(context=None))
    assert_close(
        *((loss, torch.autograd.grad(loss, list(network.steps.second.parameters()))) for loss in (together, apart))
    )


@pytest.mark.parametrize("count", [5, 32, 37])
def test_the_fused_loss_survives_large_logits_and_rows_without_negatives(count):
    queries, own, vectors, offsets = (40 * torch.randn(shape) for shape in ((6, 4), (6,), (count, 4), (count,)))
    valid = torch.rand(6, count) < torch.linspace(0, 1, 6)[:, None]
    negatives = Negatives(torch.zeros(1, count), torch.zeros(6, dtype=torch.long), valid, LogQ(0 * own, -offsets[None]))
    expected = softmax_loss(torch.cat([own[:, None], queries @ vectors.T], 1), negatives, temperature=1)
    assert_close(cross_entropy(own, log_sum_exp(queries, vectors, offsets, valid)), expected)


def test_dropout_keeps_the_mean_and_masks_the_gradient_alike():
    ones = torch.ones(500, 200, requires_grad=True)
    first, second = dropout(ones, 0.3), dropout(ones, 0.3)
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.7])
    for pair in ((first, second), (first[:, 1:], first[:, :-1]), (first[1:], first[:-1])):
        assert (pair[0] * pair[1]).mean().item() == pytest.approx(1, abs=0.015)
    assert torch.equal(torch.autograd.grad(first.sum(), ones)[0], first)


@pytest.mark.parametrize("slot", [HEAD, TAIL])
def test_enhancement_adds_the_log_chance_of_the_way_back(slot):
    network, queries = make(), GRAPH.triples
    predictor = network.predictor(0)
    back = predictor.log_relations(np.arange(20))[:, queries[:, RELATION] + 3 * (slot == TAIL)].T
    plain = predictor.unenhanced(queries, slot).numpy()
    assert predictor.score_all(queries, slot) == pytest.approx(plain + 0.33 * back, abs=1e-5)
    assert np.array_equal(make(ablation="nre").predictor(0).score_all(queries, slot), plain)
    for weight in network.relation_head.parameters():
        weight.data.zero_()
    assert np.array_equal(network.predictor(0).score_all(queries, slot).argsort(1), plain.argsort(1))


def test_shared_norms_are_two():
    assert sum(isinstance(part, nn.BatchNorm1d) for part in make(shared_norms=True).modules()) == 2
