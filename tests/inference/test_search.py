"""The search for new facts, against asking every query."""

import numpy as np
import pytest
from scipy.special import log_softmax
from support import as_set, train

from kgbench.graph.triples import HEAD, RELATION, TAIL, replace_slot
from kgbench.inference import search
from kgbench.inference.candidates import Pattern, Proposer, highest
from kgbench.inference.clues import Scout
from kgbench.inference.eligibility import Eligibility
from kgbench.inference.search import Search
from kgbench.inference.suggestions import Suggester


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("search"), "data=family", "data.size=4000", "model=complex", "test=false")


@pytest.fixture(scope="module")
def scout(run):
    return Scout(Proposer(Eligibility(run.dataset, run.dataset.graph), run.network))


def test_a_few_queries_give_nearly_the_list_that_all_give(run, scout):
    probability, supplied = Suggester(scout.proposer.eligible, run.network, None).probability, run.dataset.known

    def rate(found):
        return np.where(supplied.contains(found.triples), np.nan, probability(found.features))

    def best(searched, top):
        found, chances = searched.best(rate, top, supplied)
        order = search.most_probable(found.triples, chances, run.dataset, 100)
        return found.triples[order].tolist(), chances[order].sum()

    searched = Search(scout, Pattern())
    triples, total = best(searched, 100)
    assert searched.is_asked.mean() < 1 / 3
    assert total > 0.97 * best(searched, None)[1] and searched.is_asked.all()
    assert best(searched, 100)[0] == best(Search(scout, Pattern()), 20)[0] == triples


def test_an_entity_gets_the_list_that_all_queries_give(run):
    for slot, entity in (("head", run.dataset.valid[0, HEAD]), ("tail", run.dataset.valid[1, TAIL])):
        few, every = (run.predict(**{slot: run.dataset.entities[entity]}, top=top) for top in (10, None))
        assert few.probability.sum() > 0.97 * every.probability[:10].sum()


def test_a_sample_stands_for_all_candidates(run, scout, monkeypatch):
    searched, valid = Search(scout, Pattern()), run.dataset.index(run.dataset.valid)
    everything, ones = searched.sample(valid)
    monkeypatch.setattr(search, "_SAMPLED", 500)
    monkeypatch.setattr(search, "_SAMPLED_ANSWERED", 150)
    sample, counts = searched.sample(valid)
    assert (ones == 1).all() and len(counts) == pytest.approx(10 * 650, rel=0.1)
    assert counts.sum() == pytest.approx(len(ones), rel=0.15)
    assert counts @ valid.contains(sample.triples) == pytest.approx(valid.contains(everything.triples).sum(), rel=0.15)


def test_fewer_queries_are_the_most_promising_of_all(run, scout):
    proposer, roles = Proposer(scout.proposer.eligible, run.network), scout.proposer.roles
    every = proposer.queries(Pattern())
    anchors, asked = every[:, HEAD], roles.number(every[:, RELATION], 2 - proposer.open_slots[every[:, RELATION]])
    is_settled = (roles.mean_count[asked] < 1.1) & (roles.counts[anchors, asked] > 0)
    promise = roles.fit(anchors, asked) * np.log(2 + proposer.degrees[anchors]) * np.where(is_settled, 0.1, 1)
    proposer.limit = 300
    kept = as_set(proposer.queries(Pattern()))
    is_kept = np.array([tuple(query) in kept for query in every])
    assert is_kept.sum() == 300 and promise[is_kept].min() >= promise[~is_kept].max() - 1e-6


def test_the_embeddings_clue_is_the_best_open_answer_among_the_usual_ones(run, scout):
    facts, supplied, proposer = run.dataset.graph.triples, as_set(run.dataset.all_triples()), scout.proposer
    queries = proposer.queries(Pattern())[::40]
    table = scout.clues(queries, Pattern(), run.dataset.known).table
    for query, (confidence, *_, score, share) in zip(queries, table[:, :10], strict=True):
        if not confidence:
            slot = proposer.open_slots[query[RELATION]]
            usual = np.setdiff1d(facts[facts[:, RELATION] == query[RELATION], slot], query[HEAD])
            is_open = [tuple(row) not in supplied for row in replace_slot(np.tile(query, (len(usual), 1)), slot, usual)]
            scores = proposer.predictor.score_all(query[None], slot)[0, usual[is_open]]
            assert (score, share) == pytest.approx((scores.max(), log_softmax(scores).max()), abs=1e-4)


def test_the_regression_is_ridge_with_a_column_for_each_relation():
    random = np.random.default_rng(0)
    table, relations, is_asked = random.normal(size=(300, 4)), random.integers(6, size=300), random.random(300) < 0.3
    is_asked[relations == 5], yields = False, table[:, 0] + relations + random.normal(size=300)
    inputs = np.column_stack([table, np.ones(300), np.eye(6)[relations]])
    seen, prior = inputs[is_asked], np.diag([1] * 4 + [0] + [3] * 6)
    expected = inputs @ np.linalg.solve(seen.T @ seen + prior, seen.T @ yields[is_asked])
    doubts = np.std((yields - expected)[is_asked]) * np.sqrt(3 / (3 + np.bincount(relations, is_asked)))
    hopes = search._hopes(table, relations, is_asked, yields[is_asked])
    assert hopes == pytest.approx(expected + doubts[relations], abs=1e-4)


def test_the_first_of_equal_values_are_taken():
    assert highest(np.array([3, 1, 3, 5, 3]), 3).tolist() == [0, 2, 3]
