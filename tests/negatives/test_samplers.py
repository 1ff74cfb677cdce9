"""One contract for every sampler, then what is particular to each."""

from importlib import resources

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import as_set, graph_of, graphs, random_graph, seeds

from kgbench import registry
from kgbench.data.datamodule import TriplesDataModule
from kgbench.graph.triples import HEAD, RELATION, TAIL, replace_slot
from kgbench.negatives.sampler import Wanted, shared_by_batch
from kgbench.nn.batch import Batch
from kgbench.nn.embedding import EmbeddingNetwork
from kgbench.runs.runner import configure

SAMPLERS = sorted(file.name.removesuffix(".yaml") for file in (resources.files("kgbench_conf") / "negatives").iterdir())
SETTINGS = {name: configure(["model=passleaf", f"negatives={name}"]).sampler for name in SAMPLERS}
SPARING = {name: {"spare_known": True} if "spare_known" in SETTINGS[name] else {} for name in SAMPLERS}
TRANSE = {"name": "transe"}


def make(name, graph, wanted, **settings):
    sampler = registry.build("sampler", SETTINGS[name] | settings, graph, wanted)
    torch.manual_seed(0)
    sampler.attach(EmbeddingNetwork(graph, encoder={"name": "table", "width": 8, "unit": True}, scorer=TRANSE))
    return sampler


def corrupted(positives, negatives):
    """The (pairs, 3) triples that reach the loss."""
    ids = negatives.ids.expand(len(positives), -1).numpy()
    rows, columns = np.nonzero(np.ones_like(ids) if negatives.valid is None else negatives.valid.numpy())
    return replace_slot(positives[rows], negatives.slots.numpy()[rows], ids[rows, columns])


@pytest.mark.parametrize("wanted", [Wanted(5), Wanted(5, shared=4)], ids=["each", "shared"])
@pytest.mark.parametrize("name", sorted(set(SAMPLERS) - {"relation"}))
class TestEverySampler:
    @given(graph=graphs, seed=seeds)
    def test_no_negative_is_a_training_triple(self, name, wanted, graph, seed):
        negatives = make(name, graph, wanted, **SPARING[name]).draw(graph.triples, seed)
        assert not as_set(corrupted(graph.triples, negatives)) & as_set(graph.triples)
        assert set(negatives.slots.tolist()) <= {HEAD, TAIL}
        assert 0 <= negatives.ids.min() <= negatives.ids.max() < graph.num_entities

    def test_the_seed_alone_decides(self, name, wanted):
        graph = random_graph(60, 3, 200)
        draws = (make(name, graph, wanted).draw(graph.triples, seed) for seed in (1, 2, 1))
        first, other, again = (corrupted(graph.triples, negatives) for negatives in draws)
        assert np.array_equal(first, again)
        assert not np.array_equal(first, other)
        assert len(first) > 3 * len(graph.triples)

    def test_it_can_spare_loops_and_what_a_rule_concludes(self, name, wanted):
        pairs = [(i, 0, i + 1) for i in range(0, 10, 2)]
        graph = graph_of(*pairs, *(triple[::-1] for triple in pairs[1:]), (1, 0, 3), (3, 0, 1), (0, 0, 5), (5, 0, 0))
        positives, drawn = graph.triples.repeat(40, 0), []  # symmetric but for (1, 0, 0)
        for asked in (wanted, wanted._replace(loops=False, likely_true=0.8)):
            sampler = make(name, graph, asked)
            drawn.append(np.concatenate([corrupted(positives, sampler.draw(positives, seed)) for seed in range(9)]))
        assert (1, 0, 0) in as_set(drawn[0]) - as_set(drawn[1])
        assert (drawn[1][:, HEAD] != drawn[1][:, TAIL]).all()


@pytest.mark.parametrize(
    ("name", "share"),
    [("uniform", 0.5), ("typed", 0.5), ("mixed", 0.5), ("similarity", 0.5), ("bernoulli", 0.75), ("nscaching", 0.75)],
)
def test_how_often_the_head_is_replaced_for_one_head_with_three_tails(name, share):
    graph = graph_of((0, 0, 1), (0, 0, 2), (0, 0, 3), entities=9)
    slots = make(name, graph, Wanted(1)).draw(graph.triples.repeat(3000, 0), 0).slots
    assert (slots == HEAD).float().mean() == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize(("name", "typed_columns"), [("typed", slice(None)), ("mixed", slice(4, None))])
def test_typed_negatives_have_filled_that_slot_of_that_relation(name, typed_columns):
    graph = random_graph(300, 3, 60)
    negatives = make(name, graph, Wanted(3)).draw(graph.triples, 0)
    for triple, slot, ids in zip(graph.triples, negatives.slots.tolist(), negatives.ids.tolist(), strict=True):
        pool = graph.triples[graph.triples[:, RELATION] == triple[RELATION], slot]
        assert ids[typed_columns]
        assert set(ids[typed_columns]) <= set(pool)


def dense_pools(graph, k, any_relation):
    """(relations, entities, entities) bool, by the paper's matrix powers."""
    adjacency = np.zeros((graph.num_relations, graph.num_entities, graph.num_entities))
    heads, relations, tails = graph.triples[graph.triples[:, HEAD] != graph.triples[:, TAIL]].T
    adjacency[relations, heads, tails] = adjacency[relations, tails, heads] = 1
    if any_relation:
        adjacency[:] = adjacency.sum(0)
    return np.linalg.matrix_power(adjacency, k - 1) + np.linalg.matrix_power(adjacency, k) > 0


@given(graphs, st.integers(1, 4), st.integers(1, 14), st.sampled_from(["same_relation", "any_relation"]), seeds)
def test_similarity_takes_the_best_of_the_dense_pool_then_uniform_ones(graph, k, n, adjacency, seed):
    sampler = make("similarity", graph, Wanted(n, loops=False), k=k, uniform_mix=0.0, adjacency=adjacency)
    negatives = sampler.draw(graph.triples, seed)
    pools, wider = (dense_pools(graph, hops, adjacency == "any_relation") for hops in (k, k + 1))
    assert (wider | np.eye(graph.num_entities, dtype=bool) >= pools).all()
    for row, (triple, slot) in enumerate(zip(graph.triples, negatives.slots.tolist(), strict=True)):
        options = replace_slot(triple[None].repeat(graph.num_entities, 0), slot, np.arange(graph.num_entities))
        allowed = {t[slot] for t in as_set(options) - as_set(graph.triples) if t[HEAD] != t[TAIL]}
        pool = allowed & set(np.flatnonzero(pools[triple[RELATION], triple[slot]]))
        ids = negatives.ids[row].tolist()[: len(allowed)]
        cosines, chosen = sampler.units @ sampler.units[triple[slot]], ids[: len(pool)]
        assert len(set(ids) & allowed) == min(n, len(allowed))
        assert set(chosen) <= pool
        assert cosines[chosen] == pytest.approx(np.sort(cosines[list(pool)])[::-1][:n], abs=2e-6)
        assert negatives.marks["fallback"][row].sum() == max(0, n - len(pool))


def test_uniform_mix_is_the_share_of_uniform_draws_and_ties_break_at_random():
    graph = graph_of(*((0, 0, leaf) for leaf in (1, 2, 3)), (1, 0, 4), (1, 0, 5), entities=5000)
    sampler = make("similarity", graph, Wanted(1, loops=False), uniform_mix=0.3)
    sampler.units[:], sampler.head_probability = 1, lambda positives: 0
    shares = np.bincount(sampler.draw(graph.triples[:1].repeat(4000, 0), 0).ids[:, 0]) / 4000
    assert shares[[4, 5]] == pytest.approx([0.35, 0.35], abs=0.03)


def test_nscaching_keeps_its_size_and_its_scores_rise():
    graph = graph_of(*((i, 0, i + 1) for i in range(40)), entities=500)
    sampler = make("nscaching", graph, Wanted(1), temperature=0.2)
    sampler.head_probability, means = (lambda positives: 0), []
    scores = sampler.network.predictor(1).score_all(graph.triples, TAIL)
    for seed in range(8):
        sampler.draw(graph.triples, seed)
        caches = sampler.caches[np.searchsorted(sampler.queries, sampler.known.query_key(graph.triples, TAIL))]
        assert {len(set(cache) - {-1}) for cache in caches.tolist()} == {30}
        means.append(np.take_along_axis(scores, caches, 1).mean())
    assert scores.mean() < means[0] < means[2] < means[7]


def test_an_epoch_holds_every_triple_once_in_an_order_of_its_own():
    graph = random_graph(20, 3, 70)
    data = TriplesDataModule(graph, batch_size=16, seed=0)
    data.draw = make("uniform", graph, Wanted(2)).draw_in
    loader, orders = data.train_dataloader(), []
    for epoch in (0, 1, 0):
        loader.sampler.set_epoch(epoch)
        orders.append(torch.cat([batch.triples for batch in loader]).tolist())
    assert sorted(orders[0]) == sorted(orders[1]) == graph.triples.tolist()
    assert orders[0] == orders[2] != orders[1]


@given(graph=graphs.filter(lambda graph: graph.num_relations > 1), seed=seeds, shared=st.sampled_from([None, 9]))
def test_relation_negatives_are_the_relations_that_a_pair_lacks(graph, seed, shared):
    drawn = corrupted(graph.triples, make("relation", graph, Wanted(80, shared)).draw(graph.triples, seed))
    assert as_set(drawn) == {(h, r, t) for h, _, t in graph.triples for r in range(graph.num_relations)} - as_set(
        graph.triples
    )


def test_log_uniform_chances_follow_the_training_frequencies():
    graph = graph_of((4, 0, 1), (4, 0, 2), (4, 0, 3), (2, 0, 5), entities=7)
    sampler, random = make("loguniform", graph, Wanted(1)), np.random.default_rng(0)
    assert sampler.by_frequency.tolist() == [4, 2, 1, 3, 5, 0, 6]
    assert sampler.chances.sum() == pytest.approx(1)
    assert sampler.chances[2] == pytest.approx(np.log(3 / 2) / np.log(8))
    drawn = np.concatenate([sampler.distinct(1, random)[0] for _ in range(6000)])
    assert np.bincount(drawn) / 6000 == pytest.approx(sampler.chances, abs=0.015)


def test_log_q_estimates_the_chance_of_being_drawn():
    graph = random_graph(200, 2, 300)
    sampler, totals = make("loguniform", graph, Wanted(1, 60), spare_known=False), np.zeros(200)
    for seed in range(400):
        negatives = sampler.draw(graph.triples[:5], seed)
        assert len(negatives.ids.unique()) == 60
        answers = torch.from_numpy(graph.triples[:5]).gather(1, negatives.slots[:, None])
        assert torch.equal(negatives.valid, negatives.ids != answers)
        totals[negatives.ids[0]] += 1 / negatives.log_q.negatives[0].exp().numpy()
    assert totals[sampler.by_frequency].reshape(4, 50).mean(1) / 400 == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("wanted", [Wanted(50), Wanted(1, shared=3)], ids=["each", "shared"])
def test_unspared_uniform_negatives_are_any_entity_alike(wanted):
    graph = graph_of((0, 0, 1), (0, 0, 2), (0, 0, 3))
    sampler = make("uniform", graph, wanted, spare_known=False)
    draws = [sampler.draw(graph.triples[:1], seed) for seed in range(300)]
    ids = np.concatenate([each.ids.ravel() for each in draws])
    assert np.bincount(ids) / len(ids) == pytest.approx([0.25] * 4, abs=0.03)
    drawn = as_set(np.concatenate([corrupted(graph.triples[:1], each) for each in draws]))
    assert (0, 0, 2) in drawn and ((0, 0, 1) in drawn) == (wanted.shared is None)


@given(graphs, seeds)
def test_shared_negatives_are_masked_in_any_order_and_with_repeats(graph, seed):
    ids, slots = np.random.default_rng(seed).integers(graph.num_entities, size=9), np.full(len(graph.triples), TAIL)
    negatives = shared_by_batch(ids, slots, graph.known.answers(graph.triples, slots))
    assert negatives.ids[0].tolist() == ids.tolist()
    facts = as_set(graph.triples)
    assert negatives.valid.tolist() == [[(h, r, each) not in facts for each in ids] for h, r, _ in graph.triples]


def test_an_anchor_that_is_drawn_twice_counts_once_in_the_softmax():
    graph = graph_of((0, 0, 1), (2, 0, 3))
    network = EmbeddingNetwork(
        graph, encoder={"name": "table", "width": 4}, scorer={"name": "distmult"}, loop_bias=True
    )
    slots = np.full(2, TAIL)

    def loss(*ids):
        negatives = shared_by_batch(np.array(ids), slots[:1], graph.known.answers(graph.triples[:1], slots[:1]))
        return network.softmax_loss(Batch(torch.from_numpy(graph.triples[:1]), negatives), 1).item()

    assert loss(0, 3, 0, 2) == pytest.approx(loss(2, 3))
