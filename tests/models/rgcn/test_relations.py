"""Relation prediction."""

import numpy as np
import pytest
from support import train

import kgbench
from kgbench.evaluation.baselines import relation_counter
from kgbench.evaluation.protocol import Limits
from kgbench.models.rgcn.protocol import RelationRanking, summarise_relations


def test_a_constant_scorer_ranks_in_the_middle_and_is_never_right():
    dataset = kgbench.dataset("family", size=1500)
    metrics = summarise_relations(
        RelationRanking(dataset, Limits(), negatives="relation").relation_ranks(
            lambda q, _: np.ones((len(q), 10)), dataset.test
        )
    )
    assert (metrics["raw/mr"], metrics["accuracy"]) == (5.5, 0)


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
    assert run.results["selected_by"] == "valid/relation/accuracy"
    assert train(tmp_path / "entities", "model=rgcn", "negatives=uniform").results["selected_by"] == "valid/mrr"
