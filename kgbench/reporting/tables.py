"""Writing a table to a file, with labels kept as text."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import pandas as pd

from kgbench.errors import InputError
from kgbench.files import atomic_write

_FORMULA = r"^(?![+-]?[0-9]+(?:\.[0-9]+)?$)(?=\s*[=+\-@])"  # how a formula starts, unless the cell is a plain number
_XLSX_ROWS = 1_048_575


def as_json(table: pd.DataFrame) -> str:
    """A list of objects, one per line."""
    return "[" + ",\n ".join(json.dumps(row) for row in table.to_dict("records")) + "]\n"


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot tell the format of {path.name}. End the name in one of {', '.join(_WRITERS)}.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    check_format(path)
    with atomic_write(path) as file:
        _WRITERS[path.suffix.lower()](table, file)


def read_groups(path: Path) -> pd.DataFrame:
    """A CSV file that `write_table` wrote, with the labels in its column `group`, if any, as they were."""
    unguard = partial(re.compile(f"^'{_FORMULA[1:]}").sub, "")
    return pd.read_csv(path, converters={"group": unguard})


def _write_delimited(separator: str, table: pd.DataFrame, file: IO[bytes]) -> None:
    # Quoting does not stop a spreadsheet from running a formula; a leading apostrophe does.
    labels = [name for name in table.columns if table[name].dtype == "str"]
    texts = {name: table[name].astype(object).str.replace(_FORMULA, "'", regex=True) for name in labels}
    table.assign(**texts).to_csv(file, sep=separator, index=False)


def _write_xlsx(table: pd.DataFrame, file: IO[bytes]) -> None:
    import xlsxwriter

    if len(table) > _XLSX_ROWS:
        raise InputError(f"A sheet holds {_XLSX_ROWS:,} rows, not {len(table):,}. Write .parquet or .csv instead.")
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([tuple(table.columns), *table.itertuples(index=False, name=None)]):
            for column, cell in enumerate(cells):
                (sheet.write_string if isinstance(cell, str) else sheet.write)(row, column, cell)


_WRITERS: dict[str, Callable[[pd.DataFrame, IO[bytes]], object]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".json": lambda table, file: file.write(as_json(table).encode()),
    ".parquet": lambda table, file: table.to_parquet(file, index=False),
    ".xlsx": _write_xlsx,
}
