"""Time training commands on idle cores, beside a busy one, two at once, and under a CPU quota. It writes busy.csv.

The quota needs the right to make a control group, as root has.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

JOBS = {
    "k-order, built-in graph": "",
    "ComplEx, FB15k-237, two epochs": "model=complex data=fb15k-237 trainer.max_epochs=2 test=false",
    "SNRI, WN18RR v1, one epoch": "+experiment=snri_wn18rr trainer.max_epochs=1 test=false",
    "hybrid, Kinship": "model=hybrid data=kinship",
}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}


def train(overrides, copies=1, env=None, prefix=()):
    """The seconds of training, apart from starting and testing, and the validation score."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(copy)) for copy in range(copies)]
        command = [*prefix, sys.executable, "-m", "kgbench", *overrides.split(), "reuse=false"]
        quietly = {"env": os.environ | (env or {}), "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        runs = [subprocess.Popen([*command, f"run_dir={folder}"], **quietly) for folder in folders]
        assert not any([run.wait() for run in runs]), command  # noqa: C419 (it must wait for all)
        results = [json.loads((folder / "results.json").read_text()) for folder in folders]
    return max(each["time/train_s"] for each in results), results[0][results[0]["selected_by"].replace("subset/", "")]


def beside_a_busy_core(overrides):
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            return train(overrides)
        finally:
            spinner.kill()


def under_a_quota(overrides):
    """Of one core, in a control group of either version."""
    root = Path("/sys/fs/cgroup")
    root, limit = (root, "cpu.max") if (root / "cgroup.controllers").exists() else (root / "cpu", "cpu.cfs_quota_us")
    (group := root / f"kgbench-{os.getpid()}").mkdir()
    try:
        (group / limit).write_text("100000")
        enter = f'echo $$ > {group}/cgroup.procs && exec "$@"'
        return train(overrides, prefix=["sh", "-c", enter, "sh"])
    finally:
        time.sleep(1)  # for W&B's process to leave
        group.rmdir()


CONDITIONS = {
    "idle": train,
    "idle, one thread": lambda overrides: train(overrides, env=ONE_THREAD),
    "beside a busy core": beside_a_busy_core,
    "two at once": lambda overrides: train(overrides, copies=2),
    "quota of one core": under_a_quota,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the jobs whose name holds this; writes no file")
    only, rows = parser.parse_args().only, []
    for job, overrides in JOBS.items():
        for condition, run in CONDITIONS.items() if only in job else ():
            with contextlib.suppress(PermissionError):
                seconds, score = run(overrides)
                rows.append({"job": job, "condition": condition, "seconds": round(seconds, 1), "valid": score})
                print(*rows[-1].values(), sep="; ", flush=True)
    if not only:
        pd.DataFrame(rows).to_csv(Path(__file__).with_name("busy.csv"), index=False)
