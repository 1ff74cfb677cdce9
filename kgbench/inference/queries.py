"""Reading tables of triples to score and queries to answer."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from kgbench.data.options import ReadOptions
from kgbench.data.readers.formats import read_table
from kgbench.data.readers.reading import table_triples
from kgbench.data.readers.table import Table
from kgbench.data.readers.typed import frame_table
from kgbench.errors import InputError
from kgbench.inference.labels import SLOT_NAMES, Labels

PLACEHOLDER = "?"
_EXPLAINED = 20  # rows whose fault is told in full; looking for near spellings takes a while


class QueryRows(NamedTuple):
    table: Table
    rows: list[tuple[str, ...]]
    placeholder: str | None  # kgbench's own tables have none, so there it is a label


class Resolved(NamedTuple):
    ids: np.ndarray  # (rows that can be answered, 3), with OPEN for a placeholder
    numbers: np.ndarray  # (those rows,) counted from 1 among all
    unanswered: dict[int, str]  # by number, why not


def frame_rows(frame: pd.DataFrame) -> Iterator[tuple[str, ...]]:
    """The triples of a frame whose columns have any of the usual names, or are three and only numbered."""
    if set(SLOT_NAMES) <= set(frame.columns):  # as `predict` returns them, perhaps beside head_name
        frame = frame[list(SLOT_NAMES)]
    return iter(_queries(frame_table(frame), ReadOptions()).rows if len(frame) else ())


def _queries(table: Table, options: ReadOptions) -> QueryRows:
    body, columns, is_own = table_triples(table, options)
    return QueryRows(
        body, list(zip(*(column.to_pylist() for column in columns), strict=True)), None if is_own else PLACEHOLDER
    )


def read_queries(path: Path, options: ReadOptions) -> QueryRows:
    table = read_table(path, encoding=options.encoding)
    try:
        return _queries(table, options)
    except InputError as error:
        raise InputError(f"{error} Each row needs three cells; write {PLACEHOLDER} in the one to predict.") from None


def resolve(queries: QueryRows, labels: Labels, find: Callable[[list[str | None]], list[int]]) -> Resolved:
    """A row that cannot be answered is reported, and does not stop the others. A header of unknown words is one."""
    literals, answerable, unanswered = queries.table.literals or {}, {}, dict[int, str]()
    placeholder = queries.placeholder or ""  # which no cell is, by the time that it is looked for
    for number, row in enumerate(queries.rows, 1):
        cells = [literals[cell] if cell in literals and cell not in labels.entities else cell for cell in row]
        try:
            if "" in cells:
                raise InputError(f"The {SLOT_NAMES[cells.index('')]} is empty. Write {PLACEHOLDER} to predict it.")
            if cells.count(placeholder) > 1:
                raise InputError(f"Only one cell of a row can be {PLACEHOLDER}.")
            for slot, cell in enumerate(cells if len(unanswered) >= _EXPLAINED else ()):
                if cell != placeholder and cell not in labels.of(slot):
                    raise InputError(f"Unknown {labels.of(slot).kind} {cell!r}.")
            answerable[number] = find([None if cell == placeholder else cell for cell in cells])
        except InputError as error:
            unanswered[number] = f"{queries.table.place(number - 1)}, query {number} {row}: {error}"
    if not answerable:
        others = f" Nor can the {len(unanswered) - 1:,} other rows be answered." if len(unanswered) > 1 else ""
        raise InputError(unanswered[1] + others)
    return Resolved(np.array(list(answerable.values()), np.int64), np.array(list(answerable)), unanswered)
