"""Time every model with every sampler, and every command, from small graphs to large.

`wide.py [pairs] [commands] [sizes]`: each part writes a CSV file of its name.
"""

import contextlib
import io
import shlex
import subprocess
import sys
import tempfile
import time
from importlib import resources
from pathlib import Path

import pandas as pd
import torch
from timing import Training

import kgbench
from kgbench.cli import main
from kgbench.runs import provenance
from kgbench.runs.runner import configure


def choices(group):
    return sorted(file.name.removesuffix(".yaml") for file in (resources.files("kgbench_conf") / group).iterdir())


def pairs(folder):
    """Training rows per second of each model's last stage, on the built-in graph."""
    graph = kgbench.dataset("family", confidence=True).graph
    for model in choices("model"):
        row = {"model": model}
        for sampler in choices("negatives"):
            if sampler == "all" and model in ("snri", "grail"):  # a subgraph per entity: seconds for each step
                continue
            with contextlib.suppress(kgbench.InputError):  # a pairing that is refused
                clock = Training(configure([f"model={model}", f"negatives={sampler}"]), graph=graph).timed(0.2)
                row[sampler] = round(clock.rows / clock.seconds)
        yield row


def timed(line):
    """Seconds and peak megabytes as a command."""
    started = time.perf_counter()
    script = "import sys; from kgbench.cli import main; status = main(); "
    script += "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]); sys.exit(status)"
    done = subprocess.run(
        [sys.executable, "-c", script, *shlex.split(line)], check=True, capture_output=True, text=True
    )
    return {"command_s": time.perf_counter() - started, "peak_memory_mb": int(done.stdout.split()[-1]) // 1024}


def commands(folder):
    """As a command, and called in a Python that has done it once before."""
    for name, more in (("umls", ""), ("nell-v3", ""), ("nell-995", "trainer.max_epochs=1")):
        data = kgbench.dataset(name)
        query = shlex.join(["--head", data.entities[0], "--relation", data.relations[0]])
        lines = {
            "audit": f"audit {name}",
            "train": f"model=complex data={name} schedule=smoke {more} reuse=false run_dir={{}}/run",
            "evaluate": "evaluate {}/run",
            "predict a query": f"predict {{}}/run {query}",
            "predict new facts": "predict {}/run",
            "export": "export {0}/run --out {0}/vectors",
            "report": "report {}",
        }
        for job, line in lines.items():
            as_command, seconds = timed(line.format(folder / name / "command")), None
            for turn in ("first", "second")[name != "umls" :]:
                started = time.perf_counter()
                with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                    assert main(shlex.split(line.format(folder / name / turn))) == 0
                seconds = time.perf_counter() - started
            yield {"job": job, "data": name, **as_command, "python_s": seconds}


def sizes(folder):
    """One epoch of sampled training as a whole command, then the other commands on it."""
    for size in (10**6, 10**7):
        run = folder / str(size)
        train = f"model=complex model.width=64 data.size={size} trainer.max_epochs=1 negatives.n=256 "
        train += "evaluation.max_scores=2e8 "
        train += f"evaluation.selection_rows=100 model.stages.train.batch_size=2048 run_dir={run}"
        whole, data = timed(train), (done := kgbench.load(run)).dataset
        yield {"job": "train", "facts": size, **whole, "epoch_s": done.results["time/train_s"]}
        query = shlex.join(["--head", data.entities[0], "--relation", data.relations[0]])
        lines = {
            "audit": f"audit family data.size={size}",
            "predict a query": f"predict {run} {query}",
            "export": f"export {run} --out {run}-vectors",
            "report": f"report {run}",
        }
        yield from ({"job": job, "facts": size, **timed(line)} for job, line in lines.items())


if __name__ == "__main__":
    for part in sys.argv[1:] or ("pairs", "commands", "sizes"):
        with tempfile.TemporaryDirectory() as scratch:
            table = pd.DataFrame(globals()[part](Path(scratch)))
        print(table.to_string(index=False, float_format="{:,.1f}".format, na_rep=""), end="\n\n", flush=True)
        table["hardware"] = provenance.hardware(torch.device("cpu"))
        table.to_csv(Path(__file__).with_name(f"{part}.csv"), index=False, float_format="%.6g")
