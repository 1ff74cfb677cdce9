"""From typed columns, records and DataFrames to columns of text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.cells import cell_text
from kgbench.data.readers.table import TEXT, Table, as_arrow, as_text, relabelled, trimmed, with_plain_breaks
from kgbench.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

_FREE_KEYS = 64
_CELLS_PER_VALUE = 200  # beyond the free keys, or records that share no key would fill the memory with empty cells


def frame_table(frame: DataFrame, origin: str = "the DataFrame") -> Table:
    import pandas as pd

    columns = []
    for _, series in frame.items():
        if not (series.dtype.kind in "iuf" or isinstance(series.dtype, pd.StringDtype)):  # cells of any type, or mixed
            series = series.astype(object).map(value_text, na_action="ignore")
        columns.append(pa.chunked_array([pa.array(series, from_pandas=True)]))
    return typed_table(origin, [str(name) for name in frame.columns], columns).without_blank_rows()


def typed_table(origin: str, header: list[str], columns: list[pa.ChunkedArray]) -> Table:
    for index in range(len(columns)):  # in place, so that only one column is ever held twice
        column = columns[index]
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if pa.types.is_floating(column.type):
            column = pa.chunked_array([pa.array(column.to_numpy(), from_pandas=True)])  # NaN is an empty cell
            with suppress(pa.ArrowInvalid):  # a long id must not turn into 1.2e+10
                column = column.cast(pa.int64())
        elif _needs_spelling(column.type):
            column = relabelled(column, cell_text)
        try:
            if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
                column = pc.binary_join(column.cast(pa.large_list(TEXT)), as_text(["|"])[0])
            column = column.cast(TEXT)
        except pa.ArrowException:  # images and the like: harmless unless the facts are said to be there
            column = pa.chunked_array([pa.nulls(len(column), TEXT)])
        columns[index] = trimmed(with_plain_breaks(column.fill_null(as_text([""])[0])))
    is_numbered = header == [str(index) for index in range(len(header))]  # what pandas calls no header
    numbers = np.arange(1, len(columns[0]) + 1 if columns else 1)
    return Table(origin, columns, numbers, header=None if is_numbered else header)


def _needs_spelling(kind: pa.DataType) -> bool:
    """Arrow writes these in a way of its own, such as true and 12:00:00.000000."""
    return bool(pa.types.is_boolean(kind) or pa.types.is_timestamp(kind) or pa.types.is_time(kind))


def value_text(value: Any) -> str:
    """A list, such as a node's types, is one cell as KGX writes it. NaN is an empty one."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | set | frozenset):
        return "|".join(map(cell_text, value if isinstance(value, list) else sorted(value, key=str)))
    return "" if isinstance(value, float) and np.isnan(value) else cell_text(value)


class Records:
    """Rows with keys of their own, such as a graph's edges with their attributes, gathered into a Table."""

    def __init__(self, origin: str, unit: str = "row") -> None:
        self.origin, self.unit = origin, unit
        self.numbers: list[int] = []
        self._cells: dict[str, tuple[list[int], list[str]]] = {}  # by key, the rows that have it and their text

    def add(self, record: Mapping[Any, Any], number: int | None = None) -> None:
        row = len(self.numbers)
        self.numbers.append(row + 1 if number is None else number)
        for key, value in record.items():
            rows, texts = self._cells.get(str(key)) or self._cells.setdefault(str(key), ([], []))
            rows.append(row)
            texts.append(value_text(value))

    def table(self) -> Table:
        keys, count = len(self._cells), len(self.numbers)
        values = sum(len(rows) for rows, _ in self._cells.values())
        if keys > _FREE_KEYS and keys * count > _CELLS_PER_VALUE * values:
            raise InputError(f"{self.origin}: its objects have {keys:,} different keys, and share few. Use fewer.")
        columns = []
        for rows, texts in self._cells.values():
            places = np.zeros(count, np.int64)
            places[rows] = np.arange(1, len(rows) + 1)
            columns.append(pa.chunked_array([as_text(["", *texts]).take(as_arrow(places))]))
        table = typed_table(self.origin, list(self._cells), columns)
        return replace(table, numbers=np.array(self.numbers, np.int64), unit=self.unit)


def records_table(origin: str, records: Iterable[Mapping[Any, Any]], unit: str = "row") -> Table:
    gathered = Records(origin, unit)
    for record in records:
        gathered.add(record)
    return gathered.table()
