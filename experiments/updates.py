"""`kgbench update` beside training again, for docs/updating.md.

    python experiments/updates.py codex-s runs/updates model=hybrid

A share of the training facts comes later: half of it is all the facts of some entities, and half is drawn at random.
Every run is ranked on the set's test facts, and on the held-out facts about the new entities, which no run is given.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import kgbench
from kgbench.data.writing import write_table
from kgbench.evaluation.ranker import rank_triples
from kgbench.inference.labels import Labels


def later_rows(dataset, share):
    random, train = np.random.default_rng(0), dataset.train
    order = random.permutation(dataset.num_entities)
    first = np.argsort(order)[train[:, ::2]].min(1)  # the place of each fact's earlier entity
    is_later = first < np.sort(first)[int(share / 2 * len(train))]
    is_later[random.choice(np.flatnonzero(~is_later), int(share * len(train)) - is_later.sum(), replace=False)] = True
    return is_later


def timed(folder, name, *words):
    """CPU seconds of a whole command, imports included. A finished one is not repeated."""
    if not (record := folder / f"{name}.json").exists():
        shutil.rmtree(folder / name, ignore_errors=True)
        start = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([sys.executable, "-m", "kgbench", *map(str, words)], check=True, stdout=sys.stderr)
        record.write_text(json.dumps(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(start[:2])))
    return json.loads(record.read_text())


def reciprocal_ranks(run, dataset, facts):
    """(2, facts), filtered by all that the whole set holds."""
    own = run.dataset
    known = dataset.renumbered(own.relations, own.entities).known
    ids = run.labels.ids(Labels(dataset).table(facts).iloc[:, :3].to_numpy())
    return 1 / rank_triples(run.network.predictor(2 * len(ids)).score_all, ids, known).filtered


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("folder", type=Path)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--share", type=float, default=0.05)
    arguments = parser.parse_intermixed_args()
    dataset, folder = kgbench.dataset(arguments.data), arguments.folder
    is_later = later_rows(dataset, arguments.share)
    earlier = dataset.keeping({"train": ~is_later})
    held_out = {split: dataset.split(split)[earlier.seen_rows(split)] for split in ("valid", "test")}
    about_new = [dataset.split(split)[dataset.seen_rows(split) & ~earlier.seen_rows(split)] for split in held_out]
    files = {"later": dataset.train[is_later], "earlier/train": earlier.train, "whole/train": dataset.train}
    files |= {f"{part}/{split}": rows for part in ("earlier", "whole") for split, rows in held_out.items()}
    for name, rows in files.items():
        write_table(Labels(dataset).table(rows).iloc[:, :3], folder / f"{name}.tsv")

    def trained(name, data):
        settings = f"data.path={folder / data}", f"run_dir={folder / name}", "reuse=false", "wandb.mode=disabled"
        return timed(folder, name, *settings, *arguments.overrides)

    trained("before", "earlier")
    update = "update", folder / "before", "--add", folder / "later.tsv", "--out", folder / "updated"
    seconds = {"again": trained("again", "whole"), "updated": timed(folder, "updated", *update)}
    groups = {"test": dataset.test[dataset.seen_rows("test")], "about new entities": np.concatenate(about_new)}
    print(f"{is_later.sum():,} facts added; ranked:", {name: len(facts) for name, facts in groups.items()})
    for name, taken in seconds.items():
        run = kgbench.load(folder / name)
        scores = {
            group: round(reciprocal_ranks(run, dataset, facts).mean().item(), 3) for group, facts in groups.items()
        }
        print(f"{name}: {taken:.1f} CPU s, MRR {scores}")


if __name__ == "__main__":
    main()
