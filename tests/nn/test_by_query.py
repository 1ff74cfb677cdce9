"""Training with one row per query, against a loop over its answers."""

from functools import partial

import numpy as np
import pytest
import torch
from support import SMOKE, random_graph
from torch.testing import assert_close

import kgbench
from kgbench import registry
from kgbench.data.query_batches import QueryDataModule
from kgbench.graph.triples import HEAD, TAIL, replace_slot
from kgbench.negatives.sampler import Wanted
from kgbench.nn.batch import Batch, Negatives
from kgbench.nn.by_query import query_softmax_loss
from kgbench.nn.fused_steps import fused_loss
from kgbench.nn.losses import softmax_loss
from kgbench.runs.runner import configure

GRAPH = random_graph(9, 2, 50)
FACTS = {*map(tuple, GRAPH.triples.tolist())}
BY_QUERY = "model.stages.train.by_query=true"


def batches(sampler, size, shared=4):
    data = QueryDataModule(GRAPH, size, 0)
    data.draw = registry.build("sampler", sampler, GRAPH, Wanted(3, shared)).draw_in
    return [data.batch(*step) for step in data.steps]


def filled(triple, slot, ids):
    return replace_slot(np.tile(triple, (len(ids), 1)), slot, np.array(ids))


def test_an_epoch_has_each_query_once_with_all_its_answers():
    found = []
    for triples, negatives, (indptr, answers) in batches({"name": "loguniform", "spare_known": False}, 7):
        for row, (triple, slot) in enumerate(zip(triples.tolist(), negatives.slots.tolist(), strict=True)):
            own = answers[indptr[row] : indptr[row + 1]].tolist()
            assert own == [each for each in range(9) if tuple(filled(triple, slot, [each])[0]) in FACTS]
            assert triple[slot] in own
            assert negatives.valid[row].tolist() == [each not in own for each in negatives.ids[0].tolist()]
            found += [(slot, *fact) for fact in filled(triple, slot, own).tolist()]
    assert sorted(found) == sorted((slot, *fact) for slot in (HEAD, TAIL) for fact in FACTS)


def loss_by_loops(network, batch, temperature):
    triples, negatives, (indptr, answers) = batch
    everyone, log_q, losses = Negatives(torch.arange(9)[None], negatives.slots), negatives.log_q, []
    scores, penalty = network.penalised(Batch(triples, everyone))
    for row, logits in enumerate(scores[:, 1:] / temperature):
        own, anchor = answers[indptr[row] : indptr[row + 1]].tolist(), triples[row, 2 - negatives.slots[row]].item()
        rivals = [
            logits[each] - (log_q.negatives[0, column] if log_q else 0)
            for column, each in enumerate(negatives.ids.expand(len(triples), -1)[row].tolist())
            if each not in own and not (network.loops.requires_grad and each == anchor)
        ]
        rivals += [logits[anchor]] if network.loops.requires_grad and anchor not in own else []
        for place, answer in enumerate(own, indptr[row]):
            first = logits[answer] - (log_q.answers[place] if log_q else 0)
            others = [logits[each] for each in own if each != answer]
            losses.append(torch.stack([first, *others, *rivals]).logsumexp(0) - first)
    return torch.stack(losses).mean() + penalty


@pytest.mark.parametrize(
    ("scorer", "sampler", "shared", "options"),
    [
        ("distmult", "loguniform", 4, {"reciprocal": True, "loop_bias": True, "n3": 0.3}),
        ("complex", "loguniform", 4, {"loop_bias": True, "relation_loss": 0.3, "l2": 0.3}),
        ("complex", "all", 4, {"reciprocal": True}),
        ("rotate", "uniform", 6, {"loop_bias": True}),
        ("transe", "uniform", None, {"loop_bias": True}),
    ],
)
def test_both_forms_of_the_loss_are_a_loop_over_the_answers(scorer, sampler, shared, options):
    assert any(head == tail for head, _, tail in FACTS)
    torch.manual_seed(0)
    parts = {"name": "embedding", "encoder": {"name": "table", "width": 10}, "scorer": {"name": scorer}}
    network = registry.build("network", parts | options, GRAPH)
    network.loops.data.normal_(std=0.05)
    (batch,) = batches({"name": sampler, "spare_known": shared is None}, None, shared)

    def with_gradients(loss):
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        return loss, torch.autograd.grad(loss, weights)

    expected = with_gradients(loss_by_loops(network, batch, 0.5))
    assert_close(with_gradients(query_softmax_loss(network, batch, 0.5)), expected)
    if scorer in ("distmult", "complex"):
        assert_close(with_gradients(fused_loss(network, batch, partial(softmax_loss, temperature=0.5))), expected)


def test_a_run_learns_by_query(tmp_path):
    run = kgbench.train(*SMOKE, "data.size=700", "model=complex", BY_QUERY, "test=false", f"run_dir={tmp_path}/run")
    assert run.results["valid/mrr"] > 0.2


@pytest.mark.parametrize("override", ["model=compgcn", "negatives=relation", "model.stages.train.loss.name=margin"])
def test_what_cannot_train_by_query_is_refused(override):
    with pytest.raises(kgbench.InputError, match="by_query"):
        configure(["model=complex", BY_QUERY, override])


def test_a_sampler_that_picks_its_own_slots_is_refused():
    data = QueryDataModule(GRAPH, None, 0)
    data.draw = lambda slots, *rest: Negatives(torch.arange(3)[None], torch.full((len(slots),), TAIL))
    with pytest.raises(kgbench.InputError, match="choose_slots"):
        data.batch(*next(iter(data.steps)))


def test_a_rows_weight_scales_its_answers_losses():
    parts = {"name": "embedding", "encoder": {"name": "table", "width": 4}, "scorer": {"name": "distmult"}}
    network, (batch,) = registry.build("network", parts, GRAPH), batches({"name": "uniform"}, None)
    halved = batch._replace(negatives=batch.negatives._replace(weights=torch.full((len(batch.triples),), 0.5)))
    assert_close(2 * query_softmax_loss(network, halved, 1), query_softmax_loss(network, batch, 1))
