"""Time every model with every sampler, and every command, from small graphs to large.

`wide.py [pairs] [commands] [first] [sizes]`: each part writes a CSV file of its name.
"""

import contextlib
import io
import os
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
    data = kgbench.dataset("family", confidence=True)
    for model in sorted(
        set(choices("model")) - {"hybrid", "rules"}
    ):  # the first steps as ComplEx, the second not at all
        row = {"model": model}
        for sampler in choices("negatives"):
            if sampler == "all" and model in ("snri", "grail"):  # a subgraph per entity: seconds for each step
                continue
            with contextlib.suppress(kgbench.InputError):  # a pairing that is refused
                clock = Training(configure([f"model={model}", f"negatives={sampler}"]), dataset=data).timed(0.2)
                row[sampler] = round(clock.rows / clock.seconds)
        yield row


def timed(line, env=None):
    """Seconds and peak megabytes as a command."""
    started = time.perf_counter()
    script = "import sys; from kgbench.cli import main; status = main(); "
    script += "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]); sys.exit(status)"
    done = subprocess.run(
        [sys.executable, "-c", script, *shlex.split(line)], check=True, capture_output=True, text=True, env=env
    )
    return {"command_s": time.perf_counter() - started, "peak_memory_mb": int(done.stdout.split()[-1]) // 1024}


def uses(model, data, run, out):
    """The commands on a finished run, by name. Whatever they write goes under `out`."""
    head, relation, tail = data.entities[0], data.relations[0], data.entities[-1]
    out.mkdir(parents=True)
    (out / "new.tsv").write_text(f"{head}\t{relation}\t{tail}\n")
    query = f"predict {run} {shlex.join(['--head', head, '--relation', relation])}"
    lines = {
        "evaluate": f"evaluate {run}",
        "predict a query": query,
        "predict new facts": f"predict {run}",
        "similar": f"similar {run} -- {shlex.quote(head)}",
        "update": f"update {run} --add {out}/new.tsv --out {out}/updated",
        "export": f"export {run} --out {out}/vectors",
        "report": f"report {run} --out {out}/report",
    }
    return lines | ({"explain a query": f"{query} --explain", "check": f"check {run}"} if model == "hybrid" else {})


def in_python(line):
    started = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        assert main(shlex.split(line)) == 0, line
    return time.perf_counter() - started


def commands(folder):
    """As a command, and called in a Python that has done the imports and loaded the kernels."""
    smoke = "model=complex schedule=smoke"
    runs = [
        ("umls", smoke),
        ("umls", smoke),
        ("nell-995", f"{smoke} trainer.max_epochs=1"),
        ("nell-v1", "model=hybrid"),
    ]
    for number, (name, settings) in enumerate(runs):
        data, model = kgbench.dataset(name), settings.split()[0].removeprefix("model=")
        own, apart = (
            {"audit": f"audit {name}", "train": f"{settings} data={name} reuse=false run_dir={place}/run"}
            | uses(model, data, place / "run", place / "out")
            for place in (folder / f"{number}-python", folder / f"{number}-command")
        )
        for job in own:
            seconds = in_python(own[job])
            if number:  # the first turn warms this Python up
                yield {"job": job, "model": model, "data": name, **timed(apart[job]), "python_s": seconds}


def first(folder):
    """A training command with no kernel compiled and no font listed yet, and the same again."""
    for number, settings in enumerate(["", "model=hybrid schedule=smoke", "model=snri schedule=smoke"]):
        env = os.environ | dict.fromkeys(["NUMBA_CACHE_DIR", "MPLCONFIGDIR"], str(folder / f"cache-{number}"))
        turns = [timed(f"{settings} reuse=false run_dir={folder}/{number}-{turn}", env) for turn in range(2)]
        yield {"command": f"kgbench {settings}", "first_s": turns[0]["command_s"], "later_s": turns[1]["command_s"]}


def sizes(folder):
    """The default recipe as a whole command, then the quick commands on its run."""
    for size in (10**6, 10**7):
        whole = timed(f"model=hybrid data.size={size} run_dir={(run := folder / str(size))}")
        done = kgbench.load(run)
        yield {"job": "train", "facts": size, **whole, "test_mrr": done.results["test/subset/mrr"]}
        lines = uses("hybrid", done.dataset, run, folder / f"{size}-out") | {"audit": f"audit family data.size={size}"}
        for job in ("audit", "predict a query", "explain a query", "export"):
            yield {"job": job, "facts": size, **timed(lines[job])}


if __name__ == "__main__":
    for part in sys.argv[1:] or ("pairs", "commands", "first", "sizes"):
        with tempfile.TemporaryDirectory() as scratch:
            table = pd.DataFrame(globals()[part](Path(scratch)))
        print(table.to_string(index=False, float_format="{:,.1f}".format, na_rep=""), end="\n\n", flush=True)
        table["hardware"] = provenance.hardware(torch.device("cpu"))
        table.to_csv(Path(__file__).with_name(f"{part}.csv"), index=False, float_format="%.6g")
