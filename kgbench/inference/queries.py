"""Reading a file of triples to score and queries to answer."""

from pathlib import Path

import numpy as np

from kgbench.data.formats import read_table
from kgbench.data.reading import table_facts
from kgbench.errors import InputError
from kgbench.inference.labels import OPEN, Labels

PLACEHOLDER = "?"


def read_queries(path: Path, labels: Labels) -> np.ndarray:
    """(rows, 3) ids, with OPEN for a placeholder. A first row that is no header fails as an unknown label."""
    facts = table_facts(read_table(path), trust_first_row=True)
    rows = []
    for number, cells in enumerate(
        zip(*(column.to_pylist() for column in (facts.heads, facts.relations, facts.tails)), strict=True), 1
    ):
        try:
            if cells.count(PLACEHOLDER) > 1:
                raise InputError(f"Only one cell of a row can be {PLACEHOLDER}.")
            rows.append(
                [OPEN if cell == PLACEHOLDER else labels.of(slot).find(cell) for slot, cell in enumerate(cells)]
            )
        except InputError as error:
            raise InputError(f"{path}, query {number} {cells}: {error}") from None
    return np.array(rows, np.int64)
