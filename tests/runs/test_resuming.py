"""A run that is stopped, repeated, extended or aimed at the wrong folder."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from unittest import mock

import pandas as pd
import pytest
import torch
from support import SMALL_FAMILY, SMOKE, cli, metrics_of, same_weights, train

import kgbench
from kgbench import files
from kgbench.models.contrastive import Contrastive
from kgbench.runs import monitor, provenance
from kgbench.runs.folder import RunFolder
from kgbench.runs.runner import configure
from kgbench.runs.stages import stage_data, stage_module

# Dropout, several epochs and a falling learning rate in every stage: all that resuming could get wrong.
BUSY = (
    "trainer.max_epochs=3",
    "model.stages.convkb.network.scorer.dropout=0.2",
    *(f"model.stages.{stage}.lr_halves_every=1" for stage in ("transe", "encoder", "convkb")),
)


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(tmp_path_factory.mktemp("unbroken"), *BUSY)


@pytest.fixture
def steps(monkeypatch):
    """The epoch of every training step that runs."""
    taken, step = [], Contrastive.training_step
    monkeypatch.setattr(
        Contrastive, "training_step", lambda self, *batch: (taken.append(self.current_epoch), step(self, *batch))[1]
    )
    return taken


def assert_same_outcome(run, expected):
    assert same_weights(run.network, expected.network)
    assert metrics_of(run.results) == metrics_of(expected.results)
    histories = (pd.read_csv(each.path / "metrics.csv").drop(columns="seconds") for each in (run, expected))
    pd.testing.assert_frame_equal(*histories)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def test_a_run_killed_during_each_write_in_turn_ends_like_an_unbroken_one(unbroken, tmp_path, monkeypatch):
    monkeypatch.setattr(monitor, "_SAVING_SHARE", float("inf"))  # save every epoch
    killed_at, fsync = set(), os.fsync

    def die_at_each_new_write(descriptor):
        (partial,) = tmp_path.rglob(f"*{files.PARTIAL_SUFFIX}")
        saved_epoch = (last := partial.with_name("last.ckpt")).exists() and torch.load(last)["epoch"] + 1
        if (partial, saved_epoch) not in killed_at:
            killed_at.add((partial, saved_epoch))
            raise Killed
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", die_at_each_new_write)
    run = None
    while run is None:
        try:
            run = train(tmp_path, *BUSY, plots=True)
        except Killed:
            with pytest.raises(kgbench.InputError, match=r"not finished|not a run folder"):
                kgbench.load(tmp_path)
    assert len(killed_at) > 20
    assert_same_outcome(run, unbroken)


def test_a_process_killed_with_half_a_checkpoint_on_disk_resumes(unbroken, tmp_path, steps):
    script = """
import os, signal, sys, torch, kgbench
from kgbench.runs import monitor
monitor._SAVING_SHARE, save = float("inf"), torch.save
def dying_save(checkpoint, file):
    if "encoder" in file.name and checkpoint.get("epoch") == 1:
        file.write(b"half a checkpoint"); file.flush()
        os.kill(os.getpid(), signal.SIGKILL)
    save(checkpoint, file)
torch.save = dying_save
kgbench.train(*sys.argv[1:])
"""
    killed = subprocess.run(
        [sys.executable, "-c", script, *SMOKE, SMALL_FAMILY, *BUSY, f"run_dir={tmp_path}"], check=False
    )
    assert killed.returncode == -signal.SIGKILL
    assert_same_outcome(train(tmp_path, *BUSY), unbroken)
    assert steps[0] == 1  # the encoder's second epoch


def test_more_epochs_train_on_and_keep_the_earlier_results(unbroken, tmp_path, steps):
    short = train(tmp_path, *BUSY, "trainer.max_epochs=1")
    model = (tmp_path / "best.ckpt").read_bytes()
    steps.clear()
    assert_same_outcome(train(tmp_path, *BUSY), unbroken)
    assert steps[0] == 1
    assert files.read_json(tmp_path / "earlier/1/results.json") == short.results
    assert (tmp_path / "earlier/1/best.ckpt").read_bytes() == model


@pytest.mark.parametrize(
    "overrides",
    [
        *(f"model={model}" for model in ("snri", "dskg", "calibrated")),
        "model=transe negatives=nscaching",
        "model=passleaf negatives.fill_from=1 negatives.use_after=2 negatives.capacity=5000",
    ],
)
def test_samplers_and_models_with_state_train_on_exactly(overrides, tmp_path):
    train(tmp_path / "broken", *overrides.split(), "trainer.max_epochs=2")
    runs = (train(tmp_path / name, *overrides.split(), "trainer.max_epochs=3") for name in ("broken", "whole"))
    assert_same_outcome(*runs)


@pytest.mark.parametrize(("asked", "seconds", "workers"), [("auto", 0.001, 0), ("auto", 0.01, 1), (1, 0.001, 1)])
def test_automatic_workers_start_only_for_slow_batches(asked, seconds, workers, monkeypatch):
    monkeypatch.setattr("kgbench.runs.stages.count_workers", lambda *arguments: 1)
    monkeypatch.setattr("timeit.repeat", lambda *arguments, **options: [9, seconds])
    settings = configure(["model=transe", "schedule=smoke", f"trainer.workers={asked}"])
    data = stage_data(settings.trainer, kgbench.dataset("family", size=700))
    module = stage_module(settings, "transe", data)
    module.sampler = module.default_sampler()
    data.trainer = mock.Mock(lightning_module=module, overfit_batches=0, global_rank=0, world_size=1)
    assert data.train_dataloader().num_workers == workers


def test_loader_workers_change_nothing(tmp_path):
    train(tmp_path / "1", "model=rgcn", "trainer.workers=1", "trainer.max_epochs=1")
    assert_same_outcome(
        *(train(tmp_path / str(n), "model=rgcn", f"trainer.workers={n}", "trainer.max_epochs=3") for n in (0, 1))
    )


def test_a_stage_that_ran_out_of_patience_is_finished(tmp_path, steps):
    stuck = "model=transe", *(f"model.stages.transe.{key}" for key in ("lr=1e-20", "patience=2", "validate_every=1"))
    results = train(tmp_path, *stuck, "trainer.max_epochs=9").results
    assert (results["stage/transe/epochs"], results["stage/transe/converged"]) == (3, True)
    steps.clear()
    for lost in ([], [tmp_path / "results.json", *tmp_path.glob("stages/*/best.ckpt")]):
        for file in lost:
            file.unlink()
        assert metrics_of(train(tmp_path, *stuck, "trainer.max_epochs=20").results) == metrics_of(results)
    assert not steps


def test_a_finished_run_is_reported_and_left_alone(family_run, tmp_path, steps):
    folder = shutil.copytree(family_run.path, tmp_path / "run")
    before = contents(folder)
    again = train(folder, "trainer.enable_progress_bar=false", "evaluation.memory_mb=1", "test=false")
    assert (steps, again.results, contents(folder)) == ([], family_run.results, before)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("seed=1", "seed is 0 there and 1 here"),
        ("model.k=2", "k is 4 there and 2 here"),
        ("data.seed=3", "data differs"),
    ],
)
def test_another_run_is_refused_with_what_differs(family_run, override, message):
    before = contents(family_run.path)
    with pytest.raises(kgbench.InputError, match=message):
        train(family_run.path, override)
    assert contents(family_run.path) == before


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "results.json").write_text("mine")
    with pytest.raises(kgbench.InputError, match="not a run folder"):
        train(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["results.json"]


def test_a_folder_in_use_is_refused(family_run):
    with RunFolder(family_run.path).locked(), pytest.raises(kgbench.InputError, match="Another process"):
        train(family_run.path)


def test_a_full_disk_keeps_the_last_good_checkpoint(tmp_path, monkeypatch):
    train(tmp_path, "model=transe")
    before = contents(tmp_path)

    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    status, _, message = cli(*SMOKE, SMALL_FAMILY, "model=transe", "trainer.max_epochs=9", f"run_dir={tmp_path}")
    assert (status, contents(tmp_path)) == (2, before)
    assert "No space left" in message


def test_a_sweep_over_k_trains_transe_once_unless_the_code_changed(tmp_path, steps, monkeypatch):
    alone = train(tmp_path / "alone" / "k2", "model.k=2")
    all_steps = len(steps)
    first = train(tmp_path / "k1", "model.k=1")
    steps.clear()
    reusing = train(tmp_path / "k2", "model.k=2", "reuse=true")
    assert len(steps) < all_steps
    assert reusing.results["stage/transe/train_s"] == first.results["stage/transe/train_s"]
    assert_same_outcome(reusing, alone)
    steps.clear()
    monkeypatch.setattr(provenance, "source_digest", lambda plugins: "edited")
    train(tmp_path / "k3", "model.k=3", "reuse=true")
    assert len(steps) == all_steps


def test_a_time_limit_stops_every_stage_and_lifting_it_ends_as_an_unbroken_run(unbroken, tmp_path, steps):
    limited = train(tmp_path, *BUSY, "trainer.max_time=1e-6")
    assert (len(steps), limited.results["cut_short"]) == (3, "transe encoder convkb")
    assert train(tmp_path, *BUSY, "trainer.max_time=1e-6").results == limited.results
    assert_same_outcome(lifted := train(tmp_path, *BUSY), unbroken)
    assert lifted.results["cut_short"] == ""


def test_ctrl_c_stays_an_interruption(tmp_path, monkeypatch, request):
    handler = signal.default_int_handler
    before = signal.signal(signal.SIGINT, handler)  # a background job starts with the signal ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    monkeypatch.setattr(Contrastive, "training_step", lambda self, batch, batch_idx: signal.raise_signal(signal.SIGINT))
    assert cli(*SMOKE, SMALL_FAMILY, f"run_dir={tmp_path}").status == 130
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize("file", ["best.ckpt", "last.ckpt"])
def test_a_changed_byte_among_the_weights_is_noticed(file, tmp_path):
    weights = (
        train(tmp_path, "model=transe", "trainer.max_epochs=1").network.vectors().relations.detach().numpy().tobytes()
    )
    path = tmp_path / file if file == "best.ckpt" else next(tmp_path.glob(f"stages/*/{file}"))
    content = bytearray(path.read_bytes())
    content[content.index(weights)] ^= 1  # the least bit of one number
    path.write_bytes(content)
    with pytest.raises(kgbench.InputError, match=f"{file} is damaged"):
        kgbench.load(tmp_path) if file == "best.ckpt" else train(tmp_path, "model=transe", "trainer.max_epochs=2")


def test_a_diverging_loss_never_becomes_a_score(tmp_path):
    with pytest.raises(kgbench.InputError, match="diverged"):
        train(tmp_path, "model.stages.convkb.lr=1e30")
    assert not (tmp_path / "results.json").exists()


def test_a_run_without_its_stages_is_still_finished(family_run, tmp_path, steps):
    folder = shutil.copytree(family_run.path, tmp_path / "run", ignore=shutil.ignore_patterns("stages"))
    assert (train(folder, "trainer.max_epochs=1").results, steps) == (family_run.results, [])


def test_a_run_tested_on_a_subset_can_be_tested_whole(family_run, tmp_path):
    assert "test/mrr" not in train(tmp_path, "evaluation.max_scores=5000").results
    assert train(tmp_path).results["test/mrr"] == family_run.results["test/mrr"]


def test_a_tiny_share_of_the_batches_is_one_batch(tmp_path, steps):
    train(tmp_path, "model=transe", "trainer.limit_train_batches=0.001", "trainer.max_epochs=2")
    assert steps == [0, 1]


def test_a_rate_that_is_scheduled_to_end_makes_the_epochs_part_of_the_run(tmp_path):
    lines = "model=transe", "model.stages.transe.lr_schedule=cosine"
    train(tmp_path, *lines, "trainer.max_epochs=2")
    with pytest.raises(kgbench.InputError, match="epochs is 2 there and 3 here"):
        train(tmp_path, *lines, "trainer.max_epochs=3")
