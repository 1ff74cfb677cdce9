"""Time the papers' own jobs beside their stated baselines, and write one table each: methods.py [PAPER ...]"""

import importlib
import sys
from pathlib import Path

import pandas as pd
import torch

from kgbench.runs import provenance

PAPERS = ("snri", "dskg", "passleaf", "rgcn")

if __name__ == "__main__":
    for paper in sys.argv[1:] or PAPERS:
        table = pd.DataFrame(importlib.import_module(f"time_{paper}").rows())
        print(table.to_string(index=False, float_format="{:.4g}".format), end="\n\n", flush=True)
        table["hardware"] = provenance.hardware(torch.device("cpu"))
        table.to_csv(Path(__file__).with_name(f"{paper}.csv"), index=False, float_format="%.4g")
