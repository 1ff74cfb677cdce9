"""Collect finished runs into a table, one row per run: python experiments/record.py TABLE.csv RUN..."""

import json
import re
import sys
from pathlib import Path

import pandas as pd

if __name__ == "__main__":
    table, *runs = map(Path, sys.argv[1:])
    rows = [json.loads((run / "results.json").read_bytes()) for run in runs]
    for row in rows:
        row["command"] = re.sub(r" (run|sweep)_dir=\S+", "", row["command"])
    pd.DataFrame(rows).sort_values(["data/name", "model", "command"]).to_csv(table, index=False, float_format="%.6g")
