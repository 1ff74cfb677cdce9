"""Validation MRR against CPU seconds on one thread, for kgbench and PyKEEN, by the recipes of quality.yaml."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import yaml
from quality_chart import draw, ratios

import kgbench
from kgbench.evaluation.protocol import Limits, seeded_subset
from kgbench.runs import provenance

HERE = Path(__file__).parent
CURVES, LEVELS, SEARCH = (HERE / f"quality{part}.csv" for part in ("", "_levels", "_search"))
RECIPES = yaml.safe_load((HERE / "quality.yaml").read_text())
ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"),
    # Or glibc hands each large tensor back to the system, and every step pays for its page faults.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**32),
}
QUIET = "test=false wandb.mode=disabled trainer.enable_progress_bar=false"


def write_data(name, file):
    """For PyKEEN: the facts as numbers, and the validation rows and the filter that kgbench uses."""
    data = kgbench.dataset(name)
    sample = data.valid[seeded_subset(len(data.valid), Limits().selection_rows)]
    queries, facts = (pd.DataFrame(rows, columns=["head", "relation", "tail"]) for rows in (sample, data.all_triples()))
    arrays = {"train": data.train, "sample": sample, "sizes": [data.num_entities, data.num_relations]}
    for target in ("head", "tail"):
        arrays[f"known_{target}"] = queries.drop(columns=target).reset_index().merge(facts)[["index", target]]
    np.savez(file, **{key: np.asarray(values, np.int64) for key, values in arrays.items()})


def curve(line, data, recipe, peer_python):
    with tempfile.TemporaryDirectory() as folder:
        if line.startswith("kgbench"):
            own = "" if "hybrid" in line else "S.validate_every=999"  # the curve's validations replace the run's own
            overrides = f"data={data} {QUIET} {own} {recipe}".replace("S.", "model.stages.train.")
            command = [sys.executable, HERE / "quality_kgbench.py", *overrides.split()]
        else:
            write_data(data, file := Path(folder, "data.npz"))
            command = [peer_python, "-W", "ignore", HERE / "quality_pykeen.py", file, *recipe.split()]
        done = subprocess.run(command, env=os.environ | ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    points = pd.DataFrame(json.loads(text[6:]) for text in done.stdout.splitlines() if text.startswith("POINT "))
    print(f"{line}, {data}: MRR {points['mrr'].max():.3f} in {points['seconds'].max():.1f} s by {recipe}", flush=True)
    about = {"data": data, "line": line, "recipe": recipe}
    origin = {"hardware": provenance.hardware(torch.device("cpu")), "commit": provenance.commit()}
    return pd.DataFrame(about | points.to_dict("list") | origin)


def summary(points):
    """A row of the search."""
    last = points.tail(1)[["data", "line", "recipe", "precision", "epoch", "seconds"]]
    return last.assign(best_mrr=points["mrr"].max())


def save(file, table, keys):
    """In place of the earlier rows with the same keys."""
    if file.exists():
        earlier = pd.read_csv(file)
        table = pd.concat([earlier[~earlier.set_index(keys).index.isin(table.set_index(keys).index)], table])
    table.sort_values(["data", "line"], kind="stable").to_csv(file, index=False, float_format="%.4g")


def report():
    curves = pd.read_csv(CURVES)
    levels = ratios(curves)
    levels.to_csv(LEVELS, index=False, float_format="%.3g")
    draw(curves).savefig(CURVES.with_suffix(".png"), dpi=100)
    figures = {"levels": "size", "reached": "count", "smallest": "min", "median": "median", "largest": "max"}
    print(levels.groupby(["data", "peer"])["ratio"].agg(**figures).round(1).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", help="the Python of an environment with peers.txt installed")
    parser.add_argument("--only", nargs="*", default=[*RECIPES], choices=RECIPES, help="lines that start so; or none")
    parser.add_argument("--data", nargs="+", default=[*RECIPES["kgbench"]], choices=RECIPES["kgbench"])
    parser.add_argument("--search", nargs="+", metavar="RECIPE", help=f"run these instead, into {SEARCH.name}")
    arguments = parser.parse_args()
    if arguments.search and len(arguments.only) != 1:
        parser.error("--search needs --only with one line")
    if not arguments.peer_python and any(line.startswith("pykeen") for line in arguments.only):
        parser.error("PyKEEN's lines need --peer-python")
    lines = arguments.only if arguments.search else [line for line in RECIPES if line.startswith((*arguments.only,))]
    for line in lines:
        for data in arguments.data:
            recipes = arguments.search or RECIPES[line].get(data, [])
            curves = [curve(line, data, recipe, arguments.peer_python) for recipe in recipes]
            if arguments.search:
                save(SEARCH, pd.concat(map(summary, curves)), ["data", "line", "recipe"])
            elif curves:
                save(CURVES, pd.concat(curves), ["data", "line"])
    if not arguments.search:
        report()


if __name__ == "__main__":
    main()
