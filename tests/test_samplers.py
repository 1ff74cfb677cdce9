"""One contract for every sampler, then what is particular to each."""

from importlib import resources

import numpy as np
import pytest
import torch
from hypothesis import given
from support import as_set, graph_of, graphs, random_graph, seeds

from kgbench import registry
from kgbench.data.datamodule import TriplesDataModule
from kgbench.graph.triples import HEAD, RELATION, TAIL, replace_slot
from kgbench.negatives.sampler import Amount
from kgbench.run import configure

SAMPLERS = sorted(file.name.removesuffix(".yaml") for file in (resources.files("kgbench_conf") / "negatives").iterdir())
SETTINGS = {name: configure([f"negatives={name}"]).sampler for name in SAMPLERS}


def make(name, graph, amount):
    return registry.build("sampler", SETTINGS[name], graph, amount)


def corrupted(positives, negatives):
    """The (pairs, 3) triples that reach the loss."""
    ids = negatives.ids.expand(len(positives), -1).numpy()
    rows, columns = np.nonzero(np.ones_like(ids) if negatives.valid is None else negatives.valid.numpy())
    return replace_slot(positives[rows], negatives.slots.numpy()[rows], ids[rows, columns])


@pytest.mark.parametrize("amount", [Amount(5), Amount(5, shared=4)], ids=["each", "shared"])
@pytest.mark.parametrize("name", SAMPLERS)
class TestEverySampler:
    @given(graph=graphs, seed=seeds)
    def test_no_negative_is_a_training_triple(self, name, amount, graph, seed):
        negatives = make(name, graph, amount).draw(graph.triples, seed)
        assert not as_set(corrupted(graph.triples, negatives)) & as_set(graph.triples)
        assert set(negatives.slots.tolist()) <= {HEAD, TAIL}
        assert 0 <= negatives.ids.min() <= negatives.ids.max() < graph.num_entities

    def test_the_seed_alone_decides(self, name, amount):
        graph = random_graph(60, 3, 200)
        sampler = make(name, graph, amount)
        first, other, again = (corrupted(graph.triples, sampler.draw(graph.triples, seed)) for seed in (1, 2, 1))
        assert np.array_equal(first, again)
        assert not np.array_equal(first, other)
        assert len(first) > 3 * len(graph.triples)


@pytest.mark.parametrize(("name", "share"), [("uniform", 0.5), ("typed", 0.5), ("mixed", 0.5), ("bernoulli", 0.75)])
def test_how_often_the_head_is_replaced_for_one_head_with_three_tails(name, share):
    graph = graph_of((0, 0, 1), (0, 0, 2), (0, 0, 3), entities=9)
    slots = make(name, graph, Amount(1)).draw(graph.triples.repeat(3000, 0), 0).slots
    assert (slots == HEAD).float().mean() == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize(("name", "typed_columns"), [("typed", slice(None)), ("mixed", slice(4, None))])
def test_typed_negatives_have_filled_that_slot_of_that_relation(name, typed_columns):
    graph = random_graph(300, 3, 60)
    negatives = make(name, graph, Amount(3)).draw(graph.triples, 0)
    for triple, slot, ids in zip(graph.triples, negatives.slots.tolist(), negatives.ids.tolist(), strict=True):
        pool = graph.triples[graph.triples[:, RELATION] == triple[RELATION], slot]
        assert ids[typed_columns]
        assert set(ids[typed_columns]) <= set(pool)


def test_an_epoch_holds_every_triple_once_in_an_order_of_its_own():
    graph = random_graph(20, 3, 70)
    data = TriplesDataModule(graph, batch_size=16, seed=0)
    data.draw = make("uniform", graph, Amount(2)).draw
    loader, orders = data.train_dataloader(), []
    for epoch in (0, 1, 0):
        loader.sampler.set_epoch(epoch)
        orders.append(torch.cat([batch.triples for batch in loader]).tolist())
    assert sorted(orders[0]) == sorted(orders[1]) == graph.triples.tolist()
    assert orders[0] == orders[2] != orders[1]
