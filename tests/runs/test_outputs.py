"""What a finished run leaves behind."""

import json
import shutil
import socket

import pandas as pd
import pytest
import yaml
from support import SMALL_FAMILY, SMOKE, cli, metrics_of, train

import kgbench
from kgbench.evaluation.ranking import Ranking

RANKING = ("mrr", "mr", "hits@1", "hits@3", "hits@10", "queries")


def test_results_are_one_flat_object_with_the_promised_keys(family_run):
    results = json.loads((family_run.path / "results.json").read_text())
    promised = {"format", "command", "commit", "seed", "data/sha256", "hardware", "peak_memory_mb", "test/tied"}
    promised |= {f"{prefix}/{name}" for prefix in ("valid", "test", "test/seen") for name in RANKING}
    promised |= {"baseline/mrr", "test/classification/accuracy", "time/train_s", "time/test_s", "time/total_s"}
    assert promised <= set(results)
    assert not any(isinstance(value, dict | list) for value in results.values())
    assert results["time/total_s"] > results["time/train_s"] + results["time/test_s"]
    assert results == family_run.results


def test_the_folder_holds_config_curves_and_breakdowns(family_run):
    config = yaml.safe_load((family_run.path / "config.yaml").read_text())
    assert config["model"]["stages"]["encoder"]["network"]["encoder"]["k"] == 4
    groups = pd.read_csv(family_run.path / "tables" / "breakdown-test.csv").groupby("by")
    for _, rows in groups:
        assert (rows.mrr * rows.queries).sum() / rows.queries.sum() == pytest.approx(family_run.results["test/mrr"])
    assert set(groups.groups) == {"category", "degree", "in_degree", "relation"}
    assert (family_run.path / "plots" / "learning.png").read_bytes().startswith(b"\x89PNG")
    assert list(family_run.path.glob("stages/convkb-*/last.ckpt"))


def test_the_checkpoint_is_the_best_on_validation_not_the_last(tmp_path, monkeypatch):
    measure, true_scores = Ranking.validate, []

    def prefer_the_second_epoch(self, network):
        true_scores.append(measure(self, network)["valid/mrr"])
        return {"valid/mrr": float(len(true_scores) == 2)}

    monkeypatch.setattr(Ranking, "validate", prefer_the_second_epoch)
    run = train(tmp_path, "model=transe", "trainer.max_epochs=4", "model.stages.transe.validate_every=1")
    assert run.results["stage/transe/best_epoch"] == 2
    assert run.results["valid/mrr"] == pytest.approx(true_scores[1])
    assert true_scores[1] != true_scores[3]


def test_evaluate_tests_a_run_that_stopped_after_validation(family_run, tmp_path):
    tuned = train(tmp_path, "test=false")
    assert not [key for key in tuned.results if "test" in key]
    outcome = cli("evaluate", tmp_path, "--json")
    assert (
        metrics_of(json.loads(outcome.out))
        == metrics_of(family_run.results)
        == metrics_of(kgbench.load(tmp_path).results)
    )
    assert "frequency baseline" in cli("evaluate", tmp_path).out


def test_the_default_folder_follows_the_identity(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = [(), ("trainer.max_epochs=4",), ("seed=1",), ("data.seed=1",)]
    paths = [kgbench.train(*SMOKE, SMALL_FAMILY, "model=transe", *case).path for case in cases]
    assert paths[0] == paths[1]
    assert len(set(paths)) == len(list((tmp_path / "runs").iterdir())) == 3


def test_a_newer_format_is_refused(family_run, tmp_path):
    folder = shutil.copytree(family_run.path, tmp_path / "run")
    (folder / "identity.json").write_text('{"format": 99}')
    with pytest.raises(kgbench.InputError, match="format 99"):
        kgbench.load(folder)


def test_wandb_logs_offline_one_run_each(tmp_path, monkeypatch):
    connect = socket.socket.connect

    def local_only(self, address):
        assert self.family == socket.AF_UNIX or address[0] in ("127.0.0.1", "localhost")
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", local_only)
    for seed in (0, 1):
        train(tmp_path / str(seed), "model=transe", "wandb.mode=offline", f"seed={seed}")
        (log,) = tmp_path.glob(f"{seed}/wandb/offline-run-*/*.wandb")
        assert all(key in log.read_bytes() for key in (b"transe/loss", b"transe/valid/mrr", b"test/mrr"))


def test_a_wandb_failure_loses_no_run(tmp_path, monkeypatch):
    monkeypatch.setattr("wandb.init", lambda **_: 1 / 0)
    outcome = cli(*SMOKE, SMALL_FAMILY, "model=transe", "wandb.mode=offline", f"run_dir={tmp_path}")
    assert (outcome.status, outcome.err.count("W&B logging stopped")) == (0, 1)
    assert len(pd.read_csv(tmp_path / "metrics.csv")) == kgbench.load(tmp_path).results["stage/transe/epochs"]
