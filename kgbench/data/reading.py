"""From a table to facts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from kgbench.data.indexing import Facts


def read_facts(path: Path, columns: Sequence[int]) -> Facts:
    names = [str(column) for column in columns]
    types = csv.ConvertOptions(column_types=dict.fromkeys(names[:3], pa.large_string()))
    table = csv.read_csv(path, csv.ReadOptions(column_names=names), csv.ParseOptions(delimiter="\t"), types)
    confidence = table["4"].to_numpy().astype(np.float32) if len(columns) == 4 else None
    return Facts(table["1"], table["2"], table["3"], confidence)
