"""The tables and plots of a run folder."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kgbench.data.writing import write_table
from kgbench.evaluation.protocol import Measured, Rows
from kgbench.files import atomic_write
from kgbench.runs import figures
from kgbench.runs.folder import RunFolder


def write_history(folder: RunFolder, histories: Mapping[str, Rows], criterion: str) -> None:
    rows = [{"stage": stage, **row} for stage, history in histories.items() for row in history]
    write_table(pd.DataFrame(rows), folder.path / "metrics.csv")
    _save(figures.learning(histories, criterion), folder, "learning")


def write_tables(folder: RunFolder, split: str, measured: Measured, plotted: bool = True) -> None:
    """What a protocol measured in detail, as CSV and as a plot."""
    with atomic_write(folder.outcomes(split)) as file:
        np.savez_compressed(
            file, allow_pickle=False, **{key: each.astype("f4") for key, each in measured.outcomes.items()}
        )
    for name, rows in measured.tables.items():
        if rows:
            table = pd.DataFrame(rows)
            write_table(table, folder.path / "tables" / f"{name}-{split}.csv")
            if plotted or name == "reliability":  # which only validation has
                _save(figures.BY_TABLE[name](table, split), folder, f"{name}-{split}")


def _save(figure: Figure, folder: RunFolder, name: str) -> None:
    with atomic_write(folder.path / "plots" / f"{name}.png") as file:
        figure.savefig(file, format="png", dpi=100, pil_kwargs={"compress_level": 1})
