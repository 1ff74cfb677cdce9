"""PASSLEAF's pool, and the loss that it feeds."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import as_set, module_around, random_graph

from kgbench import registry
from kgbench.evaluation.ranker import rank_triples
from kgbench.graph.triples import HEAD, Graph
from kgbench.negatives.ring import Ring
from kgbench.negatives.sampler import Wanted
from kgbench.nn.batch import Labelled
from kgbench.runs.runner import configure

PAPER = configure(["model=passleaf", "schedule=paper", "model.width=32"])
TRIPLES = random_graph(500, 3, 60).triples
GRAPH = Graph(TRIPLES, 500, 3, np.linspace(0.1, 1, len(TRIPLES), dtype="f"))


class Training:
    def __init__(self, epoch, network=None, **pool):
        stage = PAPER.stages["train"]
        torch.manual_seed(0)
        self.network = registry.build("network", stage.network | (network or {}), GRAPH)
        self.module = module_around(self.network, PAPER, GRAPH)
        self.pool, self.data = (
            registry.build("sampler", PAPER.sampler | pool, GRAPH, Wanted(10)),
            self.module.data_module(GRAPH),
        )
        self.pool.epoch, self.data.draw = epoch, self.pool.draw_in

    def step(self, seed):
        self.network.slope.data.fill_(1 + seed)
        batch = self.data.batch(np.arange(8), seed)
        outputs = self.module.training_step(batch, 0)
        self.pool.on_train_batch_end(None, None, outputs, batch, 0)
        return batch, outputs["loss"]


@pytest.mark.parametrize("scorer", ["distmult", "complex", "rotate", "rotate_free", "transe_squared"])
def test_at_the_start_every_confidence_is_a_half_and_every_rank_the_middle(scorer):
    training = Training(1, {"scorer": {"name": scorer}})
    assert (training.network.confidences(TRIPLES) == 0.5).all()
    assert (rank_triples(training.network.predictor(0).score_all, TRIPLES, training.pool.known).raw == 501 / 2).all()


def test_the_published_schedule():
    counts = [Training(epoch).pool.pooled_count(10240) for epoch in (30, 31, 55, 70, 200)]
    assert counts == [0, 204, 5120, 8192, 8192]
    for epoch, held in ((19, None), (20, 160)):
        (training := Training(epoch)).step(0)
        assert (training.pool.ring and training.pool.ring.held) == held


@pytest.mark.parametrize("link", ["logistic", "rectified"])
@pytest.mark.parametrize("max_share", [0, 0.8, 1])
def test_the_loss_follows_its_formula(max_share, link):
    training = Training(200, {"link": link, "l2": 0.005}, max_share=max_share)
    first, _ = training.step(0)
    batch, loss = training.step(1)
    network, negatives = training.network, batch.negatives

    def f(triples):
        return network.unclipped(torch.from_numpy(network.predictor(0).score(triples))).numpy()

    errors = list(f(batch.corrupted()[negatives.valid.numpy()]))
    assert len(errors) == 160 - int(160 * max_share)
    if max_share:
        errors += list(f(negatives.pooled.triples.long().numpy()) - negatives.pooled.labels.numpy())
        assert as_set(negatives.pooled.triples) <= as_set(first.corrupted().reshape(-1, 3))
    entities, relations = (matrix.detach().square().sum(1).numpy() for matrix in network.vectors())
    h, r, t = TRIPLES[:8].T
    expected = np.mean((f(TRIPLES[:8]) - GRAPH.confidence[:8]) ** 2) + np.square(errors).sum() / 160
    assert loss.item() == pytest.approx(
        expected + 0.005 * np.mean(entities[h] + relations[r] + entities[t]) / 2, rel=1e-4
    )


def test_no_share_is_no_semi_supervision():
    losses = [[training.step(seed)[1] for seed in range(3)] for training in (Training(200, max_share=0), Training(1))]
    assert losses[0] == losses[1]


def test_labels_are_the_confidences_of_their_time_and_outlive_updates_and_resuming():
    training = Training(200, max_share=1)
    training.step(0)
    stored = training.pool.ring.take(0, 160)
    assert stored.labels.numpy() == pytest.approx(training.network.confidences(stored.triples.long().numpy()), abs=1e-6)
    resumed = Training(200, max_share=1)
    resumed.pool.load_state_dict(training.pool.state_dict())
    pooled = [each.step(1)[0].negatives.pooled for each in (training, resumed)]
    assert torch.equal(pooled[0].labels, pooled[1].labels)
    assert sorted(pooled[0].labels.tolist()) == sorted(stored.labels.tolist())
    assert not pooled[0].labels.requires_grad


def test_without_a_pool_rows_come_from_the_step_before():
    training = Training(200, capacity="step")
    *_, before, last = (training.step(seed)[0] for seed in range(4))
    assert as_set(last.negatives.pooled.triples) <= as_set(before.corrupted().reshape(-1, 3))


def test_the_head_side_stores_heads_and_replaces_them_first():
    training = Training(55, side="head")
    first, second = (training.step(seed)[0] for seed in range(2))
    assert as_set(second.negatives.pooled.triples) == as_set(first.corrupted()[:8].reshape(-1, 3))
    assert torch.equal(second.negatives.valid.any(1), second.negatives.slots != HEAD)


@given(
    capacity=st.integers(1, 9), pushes=st.lists(st.integers(1, 12), min_size=1, max_size=5), start=st.integers(0, 99)
)
def test_a_ring_holds_the_newest_rows_and_gives_no_others(capacity, pushes, start):
    ring, numbers = Ring(capacity, torch.device("cpu")), torch.arange(1, 1 + sum(pushes))
    for part in numbers.split(pushes):
        ring.push(Labelled(part[:, None].expand(-1, 3), part.float()))
        ring = Ring.restored(ring.state_dict(), torch.device("cpu"))
    rows = ring.take(start % ring.held, ring.held)
    assert sorted(rows.labels.tolist()) == numbers[-capacity:].tolist()
    assert (rows.triples == rows.labels[:, None]).all()
