"""Reading tables of triples to score and queries to answer."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from kgbench.data.formats import frame_table, read_table
from kgbench.data.reading import table_facts
from kgbench.data.table import Table
from kgbench.errors import InputError
from kgbench.inference.labels import OPEN, SLOT_NAMES, Labels

PLACEHOLDER = "?"


def frame_rows(frame: pd.DataFrame) -> Iterator[tuple[str, ...]]:
    """The triples of a frame whose columns have any of the usual names, or are three and only numbered."""
    if set(SLOT_NAMES) <= set(frame.columns):  # as `predict` returns them, perhaps beside head_name
        frame = frame[list(SLOT_NAMES)]
    return _rows(frame_table(frame)) if len(frame) else iter(())


def _rows(table: Table) -> Iterator[tuple[str, ...]]:
    facts = table_facts(table, trust_first_row=True, with_confidence=False)
    return zip(facts.heads.to_pylist(), facts.relations.to_pylist(), facts.tails.to_pylist(), strict=True)


def read_queries(path: Path) -> list[tuple[str, ...]]:
    try:
        return list(_rows(read_table(path)))
    except InputError as error:
        raise InputError(f"{error} Each row needs three cells; write {PLACEHOLDER} in the one to predict.") from None


def query_ids(queries: list[tuple[str, ...]], labels: Labels, path: Path) -> np.ndarray:
    """(rows, 3) ids, with OPEN for a placeholder. A first row that is no header fails as an unknown label."""
    rows = []
    for number, cells in enumerate(queries, 1):
        try:
            if cells.count(PLACEHOLDER) > 1:
                raise InputError(f"Only one cell of a row can be {PLACEHOLDER}.")
            rows.append(
                [OPEN if cell == PLACEHOLDER else labels.of(slot).find(cell) for slot, cell in enumerate(cells)]
            )
        except InputError as error:
            raise InputError(f"{path}, query {number} {cells}: {error}") from None
    return np.array(rows, np.int64)
