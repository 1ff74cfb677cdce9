"""Graphs with confidences, from the file to the prediction."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import SMOKE, cli, random_facts, same_weights, train

import kgbench
from kgbench.runs.checkpoints import Checkpoint

FAMILY = kgbench.dataset("family", size=1500, confidence=True)


def labelled(split):
    rows = [(FAMILY.entities[h], FAMILY.relations[r], FAMILY.entities[t]) for h, r, t in FAMILY.split(split)]
    return pd.DataFrame(rows, columns=["head", "relation", "tail"]).assign(confidence=FAMILY.confidence[split])


@pytest.fixture(
    scope="module", params=["passleaf model.protocol.checkpoints=two", "ukge model.link=rectified", "calibrated"]
)
def run(request, tmp_path_factory):
    return train(tmp_path_factory.mktemp("uncertain"), *f"model={request.param}".split(), plots=True)


def test_the_errors_follow_from_score_and_the_ranks_from_predict(run):
    facts, results = labelled("test"), run.results
    errors = run.score(facts) - facts.confidence
    assert (results["test/mse"], results["test/mae"]) == pytest.approx(
        ((errors**2).mean(), errors.abs().mean()), rel=1e-4
    )
    constant = ((facts.confidence - FAMILY.confidence["train"].mean()) ** 2).mean()
    assert results["baseline/mse"] == pytest.approx(constant, rel=1e-4)
    ranks = []
    for head, relation, tail, _ in facts.itertuples(index=False):
        table = run.predict(head, relation, top=None, known=True)
        assert table.confidence.between(0, 1).all()
        own, false = table.score[table["tail"] == tail].item(), table.score[~table.known]
        ranks.append(1 + (false > own).sum() + (false == own).sum() / 2)
    assert results["test/wmrr"] == pytest.approx(np.average(1 / np.array(ranks), weights=facts.confidence))
    assert results["test/wmr"] <= results["test/raw/wmr"]
    assert results["test/mixed_mse"] < results["baseline/mixed_mse"]
    assert (run.path / "plots" / "calibration-test.png").exists()


def test_two_checkpoints_each_feed_their_own_numbers(tmp_path):
    slow_start = "model.stages.train.validate_every=1", "model.protocol.checkpoints=two"
    run = train(tmp_path, "model=passleaf", *slow_start)
    history, results = pd.read_csv(tmp_path / "metrics.csv").set_index("epoch"), run.results
    assert results["checkpoint/ranking/epoch"] == history["valid/raw/tail/hits@20"].idxmax()
    assert (
        results["checkpoint/confidence/epoch"] == history["valid/mse"].idxmin() != results["checkpoint/ranking/epoch"]
    )
    assert results["valid/mse"] == pytest.approx(history["valid/mse"].min())
    assert same_weights(run.network, Checkpoint(tmp_path / "best.ckpt").network(FAMILY.graph))
    assert history["negatives/pooled"].iloc[-1] == pytest.approx(0.8, abs=0.01)


def test_rows_that_repeat_training_are_also_left_out(tmp_path, monkeypatch):
    confidence = FAMILY.confidence | {"test": np.concatenate([FAMILY.confidence["test"], np.zeros(9, "f")])}
    repeating = replace(FAMILY, test=np.concatenate([FAMILY.test, FAMILY.train[:9]]), confidence=confidence)
    monkeypatch.setattr("kgbench.runs.runner.load_dataset", lambda **_: repeating)
    run = train(tmp_path, "model=ukge")
    facts, results = labelled("test"), run.results
    assert (results["test/rows"], results["test/novel/rows"]) == (len(facts) + 9, len(facts))
    assert results["test/novel/mse"] == pytest.approx(((run.score(facts) - facts.confidence) ** 2).mean(), rel=1e-4)


def test_a_four_column_file_gets_the_calibrated_model_and_can_be_refitted(tmp_path):
    labelled("train").to_csv(file := tmp_path / "facts.csv", index=False)
    assert cli(*SMOKE, f"data.path={file}", "refit=true", f"run_dir={tmp_path / 'run'}").status == 0
    assert kgbench.load(tmp_path / "run").results["model"] == "calibrated"
    (best,) = json.loads(cli("predict", tmp_path / "run", "--top", 1, "--json").out)
    assert 0.3 < best["confidence"] <= 1


def test_a_threshold_gives_an_ordinary_graph_with_comparable_queries(run):
    ordinary = kgbench.dataset("family", size=1500, min_confidence=0.7)
    assert (ordinary.confidence, ordinary.entities) == (None, FAMILY.entities)
    assert np.array_equal(ordinary.train, FAMILY.train[FAMILY.confidence["train"].astype(float).round(3) >= 0.7])
    assert run.results["test/from_0.7/raw/queries"] == 2 * len(ordinary.test) < run.results["test/queries"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model=passleaf data.confidence=false", "has none"),
        ("model=calibrated data.min_confidence=0.5", "without data.min_confidence"),
        ("data.min_confidence=2", "from 0 to 1"),
        ("model=transe negatives=pool", "gives its negatives no confidence"),
        ("model=passleaf negatives.fill_from=99", "must be below"),
        ("model=passleaf model.width=33", "must be even"),
    ],
)
def test_what_cannot_work_is_refused(arguments, message, tmp_path):
    outcome = cli(*SMOKE, *arguments.split(), f"run_dir={tmp_path}")
    assert outcome.status == 2
    assert message in outcome.err


def test_rows_of_no_confidence_are_not_learned_as_facts(tmp_path):
    facts = labelled("train")
    false = facts[::8].assign(tail=facts["tail"].sample(frac=1, random_state=0).to_numpy()[::8], confidence=0.0)
    run = train(tmp_path, "data.valid=0", "data.test=0", "trainer.max_epochs=8", data=pd.concat([facts, false]))
    assert run.score(false).mean() < 0.2 < 0.6 < run.score(facts).mean()


def test_a_run_shows_its_own_sampler(run):
    assert len(run.negatives(labelled("test").iloc[0, :3], "negatives.n=7")) == 7


def test_the_calibrated_model_learns_the_facts_that_it_sets_aside(tmp_path):
    noise = random_facts(60, 2, 900)
    frame = pd.DataFrame(noise[:600], columns=["head", "relation", "tail"]).assign(confidence=[0.6, 0.9] * 300)
    run = train(tmp_path, "model=calibrated", "schedule=quick", "data.valid=0", "data.test=0", data=frame)
    # Only memory tells these facts from the other pairs, so a tenth that was never learned would score as they do.
    learned, others = (run.network.predictor(0).score(run.labels.ids(facts)) for facts in (noise[:600], noise[600:]))
    assert np.mean(learned > np.median(others)) > 0.99
