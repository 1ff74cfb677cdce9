"""Kills at random moments, and processes that share a folder or a cache."""

import json
import subprocess
import sys

import pytest
from support import SMALL_FAMILY, SMOKE, metrics_of, same_weights, train

import kgbench

BUSY = ("model=transe", "trainer.max_epochs=40", "model.stages.transe.lr_halves_every=9")
# It imports once, and forks a trainer for each turn: two dozen imports would take minutes.
FORKS = """
import json, os, pathlib, random, signal, sys, time
import torch._dynamo, kgbench, kgbench.runs.job, kgbench.launching.training, kgbench.reporting.wandb_log
from kgbench.runs import monitor
from kgbench.runs.runner import configure
monitor._SAVING_SHARE = float("inf")
*overrides, folder = sys.argv[1:]
configure(overrides)

def start(*more):
    if child := os.fork():
        return child
    try:
        kgbench.train(*overrides, *more)
    except kgbench.InputError as error:
        os._exit(2 if "Another process" in str(error) else 3)
    os._exit(0)

def status(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
"""


def in_forks(script, folder):
    command = [
        sys.executable,
        "-c",
        FORKS + script,
        *SMOKE,
        SMALL_FAMILY,
        *BUSY,
        "trainer.enable_progress_bar=false",
        folder,
    ]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


@pytest.mark.slow
def test_twenty_kills_and_two_races_corrupt_nothing(tmp_path):
    script = """
def changes():
    return [entry.stat().st_mtime_ns for entry in pathlib.Path(folder, "killed").glob("stages/*/last.ckpt")]

random.seed(0)
kills = []
for turn in range(20):  # each dies at a random moment of starting up, or after its first write
    before, child, deadline = changes(), start(f"run_dir={folder}/killed"), time.time() + 60
    while turn % 2 and changes() == before and time.time() < deadline:
        time.sleep(0.005)
    time.sleep(random.random() * (0.04 if turn % 2 else 0.4))
    os.kill(child, signal.SIGKILL)
    kills.append(status(child))
racing = [start(f"run_dir={folder}/raced") for _ in range(2)]
sharing = [start(f"run_dir={folder}/shared/{name}", "reuse=true") for name in "ab"]
print(json.dumps([kills, sorted(map(status, racing)), list(map(status, sharing))]))
"""
    kills, racing, sharing = in_forks(script, tmp_path)
    assert (kills, sharing) == ([-9] * 20, [0, 0]) and racing in ([0, 0], [0, 2])
    unbroken = train(tmp_path / "unbroken", *BUSY)
    for run in (
        train(tmp_path / "killed", *BUSY),
        *(kgbench.load(tmp_path / name) for name in ("raced", "shared/a", "shared/b")),
    ):
        assert same_weights(run.network, unbroken.network) and metrics_of(run.results) == metrics_of(unbroken.results)
