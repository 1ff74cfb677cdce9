"""Collect finished runs into a table, one row per run: python experiments/record.py TABLE.csv RUN..."""

import json
import sys
from pathlib import Path

import pandas as pd


def write_runs(results, table):
    rows = pd.DataFrame(results)
    rows["command"] = rows["command"].str.replace(r" ('(run|sweep)_dir=[^']*'|(run|sweep)_dir=\S+)", "", regex=True)
    rows.sort_values(["data/name", "model", "command"]).to_csv(table, index=False, float_format="%.6g")


if __name__ == "__main__":
    table, *runs = map(Path, sys.argv[1:])
    write_runs([json.loads((run / "results.json").read_bytes()) for run in runs], table)
