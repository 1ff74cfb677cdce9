"""Several processes, and GPUs."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import SMALL_FAMILY, SMOKE, cli, metrics_of, same_weights, train

import kgbench
from kgbench.data.datamodule import Steps
from kgbench.models.contrastive import Contrastive

FAULTY = Path(__file__).with_name("faulty.py")
MODELS = sorted(file.stem for file in Path(__file__).parents[2].glob("conf/model/*.yaml"))
SHORT = (*SMOKE, SMALL_FAMILY, "negatives=faulty", "trainer.limit_train_batches=4")


def digests(folder):
    return [(folder / f"rank{rank}").read_text().split() for rank in (0, 1)]


@given(st.integers(8, 60), st.integers(6, 30), st.integers(1, 3), st.integers(1, 2))
def test_the_ranks_divide_the_batches_of_one_process(rows, batch_size, ranks, passes):
    whole, shares = [sorted(step[0]) for step in Steps(rows, batch_size, 0)], []
    for rank in range(ranks):
        (steps := Steps(rows, batch_size, 0)).divide(rank, ranks, passes)
        shares.append(list(steps))
    joined = [
        sorted(row for share in shares for piece in share[i : i + passes] for row in piece[0])
        for i in range(0, len(steps), passes)
    ]
    assert joined == [batch for batch in whole if len(batch) >= ranks * passes]
    assert len({seed for share in shares for _, seed in share}) == ranks * len(steps)


@pytest.mark.slow
def test_two_processes_train_each_stage_in_step_inside_a_sweep(tmp_path, monkeypatch):
    monkeypatch.setenv("WITNESS", str(tmp_path))
    lines = *SHORT, "trainer.devices=2", "trainer.max_epochs=2", "model=convkb", "data.test=0.101", "wandb.mode=offline"
    swept = kgbench.sweep(*lines, f"sweep_dir={tmp_path / 'runs'}", plugins=FAULTY)
    first, second = digests(tmp_path)
    assert not swept.failed and first == second and len(set(first)) == 2
    (run,) = map(kgbench.load, swept.runs)
    assert len(run.dataset.test) % 2
    assert metrics_of(json.loads(cli("evaluate", run.path, "--json").out)) == metrics_of(run.results)
    assert pd.read_csv(run.path / "metrics.csv")["valid/mrr"].max() == pytest.approx(
        max(run.results[f"stage/{stage}/valid/mrr"] for stage in ("transe", "convkb"))
    )
    (log,) = run.path.glob("wandb/offline-run-*/*.wandb")
    assert b"convkb/loss" in log.read_bytes()


@pytest.mark.slow
def test_an_error_in_the_second_process_ends_the_run_with_that_error(tmp_path):
    with pytest.raises(RuntimeError, match="on the second rank"):
        train(tmp_path, *SHORT, "model=transe", "trainer.devices=2", "negatives.fault=second", plugins=FAULTY)


@pytest.mark.slow
def test_two_nodes_that_share_the_run_folder_both_resume(tmp_path, monkeypatch):
    lines = *SHORT, "model=transe", f"run_dir={tmp_path / 'run'}"
    kgbench.train(*lines, "trainer.max_epochs=1", plugins=FAULTY)
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "GLOO_SOCKET_IFNAME": "lo"}
    for name, value in (meeting | {"WITNESS": str(tmp_path), "NODE_RANK": "0"}).items():
        monkeypatch.setenv(name, value)
    command = *lines, "trainer.max_epochs=3", "trainer.num_nodes=2", "--plugin", FAULTY
    with subprocess.Popen([sys.executable, "-m", "kgbench", *command], env=os.environ | {"NODE_RANK": "1"}) as other:
        status = cli(*command).status
    first, second = digests(tmp_path)
    assert (status, other.returncode, kgbench.load(tmp_path / "run").results["stage/transe/epochs"]) == (0, 0, 3)
    assert first == second != []


def test_a_batch_that_does_not_fit_the_device_is_taken_in_passes(tmp_path, monkeypatch):
    step, sizes = Contrastive.training_step, []

    def fits_40_rows(self, batch, batch_idx):
        if len(batch.triples) > 40:
            raise torch.OutOfMemoryError
        sizes.append(len(batch.triples))
        return step(self, batch, batch_idx)

    monkeypatch.setattr(Contrastive, "training_step", fits_40_rows)
    run = train(tmp_path, "model=transe")
    assert (max(sizes), sum(sizes)) == (32, 4 * len(run.dataset.train))
    assert run.results["test/mrr"] > 1.5 * run.results["baseline/mrr"]


@pytest.mark.gpu
@pytest.mark.parametrize("trainer", ["gpu", "rtx2080ti"])
@pytest.mark.parametrize("model", MODELS)
def test_a_model_learns_on_a_gpu_and_scores_the_same_on_the_cpu(model, trainer, tmp_path):
    run = train(tmp_path, f"model={model}", f"trainer={trainer}", "evaluation.full=true")
    key = "relation/accuracy" if run.names_relations else "mrr"
    assert run.results[f"test/{key}"] > run.results[f"baseline/{key}"]
    assert json.loads(cli("evaluate", tmp_path, "--json").out)["test/mrr"] == pytest.approx(
        run.results["test/mrr"], abs=0.01
    )


@pytest.mark.gpu
def test_a_larger_card_keeps_to_the_cap_and_workers_change_nothing(tmp_path):
    runs = [train(tmp_path / str(n), "model=inverse", "trainer=rtx2080ti", f"trainer.workers={n}") for n in (0, 2)]
    assert same_weights(*(run.network for run in runs))
    with pytest.raises(torch.OutOfMemoryError):
        torch.empty(12 * 10**9, dtype=torch.uint8, device="cuda")
