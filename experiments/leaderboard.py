"""Write docs/leaderboard.md from the recorded runs: python experiments/leaderboard.py"""

import re
from pathlib import Path

import pandas as pd

from kgbench.reporting.sweep.document import markdown_table

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "leaderboard.md"
INTRODUCTION = """\
# Leaderboard

Test scores of the `quick` recipes that rank entities: filtered, among all entities, in both directions, on every row.
`python experiments/leaderboard.py` writes this page from `baselines/results.csv` and each `quick.csv` in
[`experiments/`](../experiments), which have each run's command, commit and hardware.
Minutes are those of the whole run, on the cores shown of an AMD
EPYC; a run on one core had another run beside it. Published figures are for the same split, and mostly from far wider
models trained for hours on a GPU. Those for the inductive splits count the second graph's validation facts as tests
too, so they are left out."""
BASELINES = {"frequency baseline": "baseline", "connectivity baseline": "baseline/connectivity"}
_OF_ANY_RUN = r"kgbench|(\+experiment|model|data|seed|test|evaluation\.full|reuse|wandb\.mode)=\S+"


def page():
    runs = pd.concat(map(pd.read_csv, [HERE / "baselines" / "results.csv", *sorted(HERE.glob("*/quick.csv"))]))
    runs = runs[runs["test/mrr"].notna() & (runs["schedule"] == "quick") & (runs["negatives"] != "relation")].copy()
    runs["changes"] = [re.sub(_OF_ANY_RUN, "", command).strip() for command in runs["command"]]
    runs["minutes"] = (runs["time/total_s"] + runs["time/test_s"] * runs["command"].str.contains("test=false")) / 60
    runs["cores"] = runs["hardware"].str.extract(r"(\d+) of")[0]
    published = pd.read_csv(HERE / "baselines" / "published.csv").set_index(["model", "data"])
    parts = [INTRODUCTION]
    for data, own in runs.groupby("data/name"):
        rows = [
            (mrr, [name, *scores(own, prefix), "", "", "", ""])
            for name, prefix in BASELINES.items()
            if pd.notna(mrr := own[f"{prefix}/mrr"].mean())
        ]
        for model, tried in own.groupby("model"):
            changes = min(tried["changes"], key=len)  # its default, where that was run
            seeds = tried[tried["changes"] == changes].drop_duplicates("seed")
            known = published.loc[model, data] if (model, data) in published.index else None
            cost = [str(len(seeds)), f"{seeds['minutes'].mean():.1f}", seeds["cores"].iloc[0]]
            figure = "" if known is None else f"{known.mrr:.3f} ({known.source})"
            name = model + f" {changes}" * (0 < len(changes) < 30)
            rows.append((seeds["test/mrr"].mean(), [name, *scores(seeds, "test"), *cost, figure]))
        header = ["Model", "MRR", "Hits@1", "Hits@10", "Seeds", "Minutes", "Cores", "Published MRR"]
        parts += [f"## {data}", markdown_table([header, *(cells for _, cells in sorted(rows, reverse=True))])]
    return "\n\n".join(parts) + "\n"


def scores(runs, prefix):
    return [f"{runs[f'{prefix}/{metric}'].mean():.3f}" for metric in ("mrr", "hits@1", "hits@10")]


if __name__ == "__main__":
    PAGE.write_text(page())
