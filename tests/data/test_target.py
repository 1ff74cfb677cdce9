"""`target`: which facts are held out, and what the summary says."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from support import all_facts, facts_of, random_facts, seeds

import kgbench
from kgbench.evaluation.breakdown import weak_relations

COLUMNS = ["head", "relation", "tail"]


def held_out(dataset):
    return facts_of(dataset, "valid") + facts_of(dataset, "test")


@given(seed=seeds)
def test_a_tenth_of_the_target_is_held_out_twice_and_nothing_is_lost(seed):
    facts = random_facts(40, 4, 400, seed)
    dataset = kgbench.dataset(pd.DataFrame(facts, columns=COLUMNS), target=["r1", "r3"])
    wanted = [fact for fact in facts if fact[1] in ("r1", "r3")]
    assert set(held_out(dataset)) <= set(wanted) and all_facts(dataset) == set(facts)
    assert len(dataset.valid) == len(dataset.test) == round(len(wanted) / 10)
    assert dataset.graph.seen_entities.all()


def test_a_targets_inverse_is_held_out_with_it():
    facts = random_facts(40, 2, 400)
    facts += [(tail, "back", head) for head, relation, tail in facts if relation == "r0"]
    dataset = kgbench.dataset(pd.DataFrame(facts, columns=COLUMNS), target="r0")
    assert dataset.target == ("back", "r0")
    assert {(t, h) for h, r, t in held_out(dataset) if r == "r0"} == {
        (h, t) for h, r, t in held_out(dataset) if r == "back"
    }


def test_other_facts_of_ones_own_splits_are_neither_learned_nor_new():
    facts = pd.DataFrame(random_facts(40, 2, 400), columns=COLUMNS)
    dataset = kgbench.dataset({"train": facts[:300], "valid": facts[300:350], "test": facts[350:]}, target="r0")
    others = (facts[300:]["relation"] == "r1").sum()
    assert (len(dataset.train), len(held_out(dataset)), len(dataset.rejected.triples)) == (300, 100 - others, others)


def test_a_target_is_found_by_the_end_of_its_iri_and_a_mistake_gets_the_nearest():
    facts = pd.DataFrame([(h, f"http://example.org/terms#{r}x", t) for h, r, t in random_facts()], columns=COLUMNS)
    assert kgbench.dataset(facts, target="R1x").target == ("http://example.org/terms#r1x",)
    with pytest.raises(kgbench.InputError, match="lives_in"):
        kgbench.dataset("family", target="live_in")
    assert not np.array_equal(*(kgbench.dataset("family", target=each).test for each in (None, "lives_in")))


def test_a_relation_is_weak_if_it_ranks_far_down_or_below_counting():
    scores = {
        "far": (0.1, 0.01, 10),
        "counted": (0.3, 0.4, 50),
        "good": (0.9, 0.95, 50),
        "rare": (0.01, 0.5, 4),
        "fair": (0.3, 0.2, 50),
    }
    groups = [
        {"by": "relation", "group": name, "mrr": mrr, "baseline_mrr": baseline, "queries": queries}
        for name, (mrr, baseline, queries) in scores.items()
    ]
    assert weak_relations(groups) == ["far", "counted"]


@pytest.mark.parametrize(("truth", "cause"), [(0, "no fact of the target"), (1, "The target has 1 facts")])
def test_a_target_with_too_few_facts_is_refused(truth, cause):
    rows = [*((*fact, 1) for fact in random_facts()), ("e1", "rare", "e2", truth), ("e1", "r0", "e1", 0)]
    with pytest.raises(kgbench.InputError, match=cause):
        kgbench.dataset(pd.DataFrame(rows, columns=[*COLUMNS, "label"]), target="rare")


def test_a_second_graph_holds_out_only_the_target():
    first, second = (pd.DataFrame(random_facts(seed=seed), columns=COLUMNS) for seed in (0, 1))
    tested = kgbench.dataset(first, test_graph=second, target="r0").inductive
    assert len(all_facts(tested)) == len(second) and {fact[1] for fact in held_out(tested)} == {"r0"}
