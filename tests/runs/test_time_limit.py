"""trainer.max_time, on a clock that only training steps and scoring move."""

import json
import time

import pytest
from support import SMALL_FAMILY, SMOKE, cli, same_weights, train

from kgbench.models.contrastive import Contrastive
from kgbench.models.snri import layers as subgraph
from kgbench.nn.vector_predictor import VectorPredictor

PLAIN = "model=complex", "model.stages.train.validate_every=1"


class Clock:
    def __init__(self, monkeypatch):
        self.now, self.monkeypatch = 1000.0, monkeypatch
        monkeypatch.setattr(time, "perf_counter", lambda: self.now)

    def charge(self, owner, method, seconds):
        original = getattr(owner, method)

        def timed(this, *arguments):
            self.now += seconds(this, *arguments)
            return original(this, *arguments)

        self.monkeypatch.setattr(owner, method, timed)


@pytest.fixture
def clock(monkeypatch):
    clock = Clock(monkeypatch)
    clock.charge(Contrastive, "training_step", lambda *_: 1)
    return clock


@pytest.mark.parametrize(("per_query", "prefix"), [(0.03, "test"), (0.2, "test/subset")])
def test_the_limit_covers_the_evaluation_which_takes_a_subset_if_it_must(clock, tmp_path, per_query, prefix):
    clock.charge(VectorPredictor, "score_all", lambda _, queries, slot: per_query * len(queries))
    results = train(tmp_path, *PLAIN, "trainer.max_epochs=500", "trainer.max_time=200").results
    assert 100 < clock.now - 1000 <= 200
    assert f"{prefix}/mrr" in results and results["cut_short"] == "train"
    assert json.loads(cli("evaluate", tmp_path, "--json").out)["test/queries"] > 250


def test_the_limit_covers_setting_a_stage_up(clock, tmp_path):
    clock.charge(Contrastive, "default_sampler", lambda _: 40)
    train(tmp_path, *PLAIN, "trainer.max_epochs=500", "trainer.max_time=100")
    assert 80 < clock.now - 1000 <= 100


def test_a_subgraph_model_is_tested_on_a_subset_too(clock, tmp_path):
    clock.charge(subgraph._SubgraphPredictor, "score", lambda _, triples: 0.01 * len(triples))
    outcome = cli(*SMOKE, SMALL_FAMILY, "model=grail", "trainer.max_time=150", f"run_dir={tmp_path}")
    assert "Test on family-ind, on a seeded subset" in outcome.out


def test_a_refit_that_is_cut_short_never_predicts_and_more_time_completes_it(clock, tmp_path):
    overrides = *PLAIN, "trainer.max_epochs=4", "refit=true"
    whole = train(tmp_path / "whole", *overrides)
    limit = whole.results["time/train_s"] + whole.results["time/refit_s"] / 2 + 4
    cut = train(tmp_path / "cut", *overrides, f"trainer.max_time={limit}")
    assert (cut.results["cut_short"], cut.results["refit"]) == ("refit", False)
    assert same_weights(cut.network, train(tmp_path / "plain", *overrides, "refit=false").network)
    assert "The time limit cut this run short (no refit)" in cli("predict", cut.path).err
    assert same_weights(train(tmp_path / "cut", *overrides).network, whole.network)


def test_a_last_stage_that_is_cut_short_gives_way_to_a_better_one(clock, tmp_path):
    clock.charge(Contrastive, "training_step", lambda module, *_: 500 * (module.stage.lr == 1e-9))
    stages = "model=convkb", "model.stages.convkb.lr=1e-9", "model.stages.convkb.network.scorer.init=random"
    results = train(tmp_path, *stages, "trainer.max_time=600").results
    assert (results["cut_short"], results["stages"]) == ("convkb", "transe")
    assert json.loads(cli("evaluate", tmp_path, "--json").out)["test/mrr"] == results["test/mrr"]
