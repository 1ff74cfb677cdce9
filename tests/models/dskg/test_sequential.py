"""Beam search and cascade ranks against enumeration."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_set, seeds, train

from kgbench.data.dataset import Dataset
from kgbench.evaluation import beam
from kgbench.evaluation.protocol import Limits
from kgbench.inference.candidates import Pattern, Proposer
from kgbench.inference.eligibility import Eligibility
from kgbench.models.dskg.protocol import SequentialRanking


class Tables:
    """A predictor of few distinct probabilities, so that there are many ties."""

    num_entities, num_relations = 7, 2

    def __init__(self, seed, levels=3):
        random = np.random.default_rng(seed)
        self.first, self.second = (-random.integers(levels, size=shape).astype("f") for shape in ((7, 4), (7, 4, 7)))

    def log_relations(self, subjects):
        return self.first[subjects]

    def log_objects(self, pairs):
        return self.second[pairs[:, 0], pairs[:, 1]]


def dataset_of(train, valid, test):
    return Dataset("", list("abcdefg"), ["r", "s"], *map(np.array, (train, valid, test)))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("dskg"), "model=dskg", plots=True)


@given(seed=seeds, pairs=st.integers(1, 40), width=st.integers(1, 250), chunk_mb=st.sampled_from([1e-5, 1e-4, 16]))
def test_the_beam_equals_enumeration(seed, pairs, width, chunk_mb):
    tables = Tables(seed)
    kept = sorted(itertools.product(range(7), range(4)), key=lambda pair: -tables.first[pair])[:pairs]
    everything = sorted((-tables.first[s, r] - tables.second[s, r, o], s, r, o) for s, r in kept for o in range(7))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(beam, "_CHUNK_MB", chunk_mb)
        found = beam.complete(tables, *beam.best_pairs(tables, pairs), width)
    assert list(zip(-found.scores, *found.triples.T, strict=True)) == everything[:width]


def test_an_entitys_joint_probabilities_sum_to_one(run):
    predictor = run.network.predictor(0)
    found = beam.complete(predictor, *beam.best_pairs(predictor, 10**6, np.array([2, 5])), 10**6)
    assert np.bincount(found.triples[:, 0], np.exp(found.scores))[[2, 5]] == pytest.approx(1, abs=1e-4)


def test_precision_on_a_worked_example():
    dataset = dataset_of([(0, 0, 1)], [(2, 1, 3)], [(4, 0, 5)])
    curve = beam.precision_curve(np.array([(0, 0, 1), (5, 2, 4), (6, 0, 6), (2, 1, 3)]), dataset)  # the second reversed
    assert [row["precision"] for row in curve] == [None, 1, 1 / 2, 2 / 3]
    assert [row["test_precision"] for row in curve] == [None, 1, 1 / 2, 1 / 2]


def test_a_relation_ranks_among_those_that_its_subject_lacks():
    protocol = SequentialRanking(
        dataset_of([(0, 1, 2), (3, 0, 0)], [(4, 0, 5)], [(0, 0, 1)]), Limits(), pairs=1, triples=1
    )
    assert protocol.relation_ranks(Tables(0, levels=1), "test").tolist() == [[(4 + 1) / 2], [(2 + 1) / 2]]


def test_a_run_reports_cascade_ranks_and_the_curve(run, tmp_path):
    results, curve = run.results, pd.read_csv(run.path / "tables" / "precision-test.csv")
    assert results["test/cascade/mr"] > results["test/mr"]
    assert results["test/cascade/mrr"] < results["test/mrr"]
    assert (curve.n == curve.correct + curve.errors).all()
    assert (run.path / "plots" / "precision-test.png").exists()
    same_weights = train(tmp_path, "model=dskg", "model.ablation=nre").results
    assert same_weights["test/mrr"] == results["test/unenhanced/mrr"]


@pytest.mark.parametrize("given", [{}, {"head": 3}, {"tail": 3}])
def test_new_facts_come_from_the_beam_once_each_and_are_new(run, given):
    labels = {slot: run.dataset.entities[number] for slot, number in given.items()}
    table = run.predict(**labels, top=None)
    assert (
        len(as_set(run.labels.ids(table.iloc[:, :3].to_numpy())) - as_set(run.dataset.all_triples())) == len(table) > 50
    )
    assert all((table[slot] == label).all() for slot, label in labels.items())
    assert table.score.to_numpy() == pytest.approx(run.score(table), abs=1e-5)
    pattern, predictor = (given.get("head"), None, given.get("tail")), run.network.predictor(0)
    ids, scores, _ = Proposer(Eligibility(run.dataset, run.dataset.graph), run.network).beam(Pattern(*pattern))
    ways = [ids, ids[:, ::-1] + [0, predictor.num_relations, 0]]
    rows = np.arange(len(ids))
    joint = [predictor.log_relations(w[:, 0])[rows, w[:, 1]] + predictor.log_objects(w)[rows, w[:, 2]] for w in ways]
    expected = joint["tail" in given] if given else np.maximum(*joint)
    assert scores == pytest.approx(expected, abs=1e-4)
