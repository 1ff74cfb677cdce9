"""Relation prediction."""

import numpy as np
import pytest
from support import train

import kgbench
from kgbench.evaluation.baselines import relation_counter
from kgbench.evaluation.protocol import Limits
from kgbench.models.rgcn.protocol import RelationRanking, Scored, summarise_relations
from kgbench.runs.folder import RunFolder


def test_a_constant_scorer_ranks_in_the_middle_and_is_never_right():
    dataset = kgbench.dataset("family", size=1500)
    metrics = summarise_relations(
        RelationRanking(dataset, Limits(), negatives="relation").relation_ranks(
            lambda q, _: np.ones((len(q), 10)), dataset.test
        )
    )
    assert (metrics["raw/mr"], metrics["accuracy"]) == (5.5, 0)


def test_binary_accuracy_is_true_positives_and_negatives_over_the_total():
    scored = Scored(true=np.array([2.0, -1, 3]), false=np.array([-2.0, 0.5]), owners=np.array([0, 2]))
    assert scored.accuracy_by_fact(0).mean() == pytest.approx((2 + 1) / 5)
    assert scored.accuracy_by_fact(0) == pytest.approx(np.array([2, 0, 1]) * 3 / 5)
    assert scored.accuracy_by_fact(scored.best_cut()).mean() == pytest.approx(4 / 5)


def test_binary_accuracy_is_one_for_an_oracle_and_a_half_for_a_constant():
    protocol = RelationRanking(kgbench.dataset("family", size=1500), Limits(), negatives="relation")
    keys = [f"test/{kind}binary/{name}" for kind in ("relation/", "") for name in ("at_zero", "accuracy")]
    for score, accuracy in ((lambda rows: protocol.known.contains(rows) - 0.5, 1), (lambda rows: rows[:, 0] * 0, 0.5)):
        assert {key: parts.mean() for key, parts in protocol.binary(score).items()} == dict.fromkeys(keys, accuracy)


@pytest.mark.real_data
@pytest.mark.parametrize(("name", "accuracy"), [("fb-toy", 0.816), ("wn18", 0.399)])
def test_counting_scores_its_known_accuracy(name, accuracy):
    dataset = kgbench.dataset(name)
    metrics = summarise_relations(
        RelationRanking(dataset, Limits(), negatives="relation").relation_ranks(
            relation_counter(dataset.graph), dataset.test
        )
    )
    assert metrics["accuracy"] == pytest.approx(accuracy, abs=0.001)


def test_the_accuracy_follows_from_predict_and_the_sampler_chooses_the_task(tmp_path):
    run, right = train(tmp_path / "relations", "model=rgcn"), []
    for head, relation, tail in run.labels.table(run.dataset.test).itertuples(index=False):
        table = run.predict(head=head, tail=tail, top=None, known=True)
        right.append(table[~table.known | (table.relation == relation)].relation.iloc[0] == relation)
    assert run.results["test/relation/accuracy"] == np.mean(right) > run.results["baseline/relation/accuracy"]
    assert run.results["test/relation/binary/accuracy"] > 0.7
    with np.load(RunFolder(tmp_path / "relations").outcomes("test")) as by_fact:
        for key in ("test/relation/binary/accuracy", "test/binary/at_zero"):
            assert by_fact[key].mean() == pytest.approx(run.results[key])
    assert run.results["selected_by"] == "valid/relation/accuracy"
    assert train(tmp_path / "entities", "model=rgcn", "negatives=uniform").results["selected_by"] == "valid/mrr"
