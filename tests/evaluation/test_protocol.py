from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import as_set

import kgbench
from kgbench.data.dataset import Dataset
from kgbench.evaluation.baselines import frequency_scorer
from kgbench.evaluation.classification import best_threshold, examples
from kgbench.evaluation.protocol import Limits, Protocol
from kgbench.evaluation.ranking import Ranking

FAMILY = kgbench.dataset("family", size=1500)
# Relation 0 is N-1 and relation 1 is 1-N; entity 5 never occurs in training.
TINY = Dataset(
    "tiny",
    list("abcdef"),
    ["in", "has"],
    train=np.array([[0, 0, 3], [1, 0, 3], [3, 1, 0], [3, 1, 1], [3, 1, 4], [3, 1, 2]]),
    valid=np.array([[4, 0, 3]]),
    test=np.array([[2, 0, 3], [3, 1, 5]]),
)


def lower_ids_first(heads, relations, tails):
    return -(heads + tails)


def oracle(dataset):
    truth = torch.zeros(dataset.num_entities, dataset.num_relations, dataset.num_entities)
    truth[tuple(dataset.all_triples().T)] = 1
    return lambda heads, relations, tails: truth[heads, relations, tails]


def test_every_key_of_a_worked_example():
    # Filtered ranks: row 0 has head 1 and tail 4; row 1 has head 4 and tail 2.
    results = kgbench.evaluate(lower_ids_first, TINY)
    expected = {
        "test/queries": 4,
        "test/mrr": 0.5,
        "test/mr": 2.75,
        "test/hits@3": 0.5,
        "test/raw/mr": (3 + 4 + 4 + 6) / 4,
        "test/head/mr": 2.5,
        "test/tail/mr": 3,
        "test/seen/queries": 2,
        "test/seen/mrr": 0.625,
        "test/tied": 0,
        "test/category/N-1/mrr": 0.625,
        "test/category/1-N/mrr": 0.375,
        "test/degree/0/mrr": 0.5,
        "test/degree/1/mrr": 1,
        "test/degree/4-7/mrr": 0.25,
        "baseline/mrr": (1 / 2 + 1 + 1 + 1 / 1.5) / 4,
        "baseline/seen/mrr": 0.75,
        "valid/queries": 2,
    }
    assert {key: results[key] for key in expected} == pytest.approx(expected)


def test_an_oracle_is_perfect_and_a_constant_is_chance():
    perfect = kgbench.evaluate(oracle(FAMILY), FAMILY)
    assert perfect["test/mrr"] == perfect["test/classification/accuracy"] == 1
    constant = kgbench.evaluate(lambda heads, relations, tails: torch.tensor(0.0), FAMILY)
    assert constant["test/raw/mr"] == (FAMILY.num_entities + 1) / 2
    assert (constant["test/tied"], constant["test/hits@10"], constant["test/classification/accuracy"]) == (1, 0, 0.5)


def test_the_memory_budget_bounds_each_call_and_changes_nothing():
    sizes = []

    def score(heads, relations, tails):
        sizes.append(torch.broadcast_shapes(heads.shape, tails.shape).numel())
        return np.sin(heads.numpy() * 3 + relations.numpy() + tails.numpy() ** 2)

    small = kgbench.evaluate(score, FAMILY, memory_mb=0.05)
    assert max(sizes) <= 52 < FAMILY.num_entities
    assert small == kgbench.evaluate(score, FAMILY)


def test_without_test_no_test_key_is_given():
    assert not [
        key for key in kgbench.evaluate(lower_ids_first, TINY, test=False) if "test" in key or key == "baseline/mrr"
    ]


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (lambda h, r, t: (h + t).flatten(), "must broadcast"),
        (lambda h, r, t: (h + t)[..., None].expand(-1, -1, 2), "must broadcast"),
        (lambda h, r, t: (h - t) / 0, "NaN or infinite"),
    ],
)
def test_a_faulty_scorer_is_told_what_is_wrong(score, message):
    with pytest.raises(kgbench.InputError, match=message):
        kgbench.evaluate(score, TINY)


def test_a_subset_never_takes_the_keys_of_the_whole_split():
    protocol = Ranking(FAMILY, Limits(max_scores=2 * 20 * FAMILY.num_entities))
    ranks = protocol.rank(frequency_scorer(FAMILY.graph), "test")
    results = protocol.report(ranks, SimpleNamespace(score=lambda triples: np.zeros(len(triples))), "test").results
    assert results["test/subset/queries"] == 40
    assert results["test/subset/mrr"] == results["baseline/subset/mrr"]
    assert not {"test/mrr", "baseline/mrr"} & set(results)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1, max_size=20))
def test_the_threshold_is_the_best_there_is(cases):
    scores, true = map(np.array, zip(*cases, strict=True))
    best = max(np.mean((scores > cut) == true) for cut in np.arange(-0.5, 7))
    assert np.mean((scores > best_threshold(scores, true)) == true) == best


def test_relations_on_different_scales_need_their_own_thresholds():
    dataset, truth = kgbench.dataset("family"), oracle(kgbench.dataset("family"))
    results = kgbench.evaluate(lambda h, r, t: truth(h, r, t) + 10 * r, dataset)
    assert results["test/classification/accuracy"] > 0.98 > 0.7 > results["test/classification/global_accuracy"]


def test_classification_negatives_are_typed_and_in_no_split():
    found = examples(FAMILY, "test", Protocol(FAMILY).known)
    false = found.triples[~found.true]
    assert not as_set(false) & as_set(FAMILY.all_triples())
    assert ((false != FAMILY.test).sum(1) == 1).all()
    for fact, corrupted in zip(FAMILY.test, false, strict=True):
        slot = np.argmax(fact != corrupted)
        assert found.fallbacks or corrupted[slot] in FAMILY.train[FAMILY.train[:, 1] == fact[1], slot]


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "mrr"), [("nell-995", 0.204), ("wn18rr", 0.026), ("kinship", 0.110), ("umls", 0.661)])
def test_the_frequency_baseline_on_public_sets(name, mrr):
    protocol = Ranking(kgbench.dataset(name))
    ranks = protocol.rank(frequency_scorer(protocol.dataset.graph), "test")
    assert protocol.summary(ranks, "test")["test/mrr"] == pytest.approx(mrr, abs=5e-4)
