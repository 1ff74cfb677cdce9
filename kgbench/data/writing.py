"""Writing a table to a file, with labels kept as text."""

import io
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import pandas as pd

from kgbench.data.cells import NEEDS_GUARD, unguarded
from kgbench.errors import InputError
from kgbench.files import atomic_write

_XLSX_ROWS, _XLSX_CELL = 1_048_575, 32_767
_XLSX_WIDTH = 420  # of a column at the most, in pixels


def as_json(table: pd.DataFrame) -> str:
    """A list of objects, one per line. What is missing is null."""
    return "[" + ",\n ".join(json.dumps(row) for row in _with_none(table).to_dict("records")) + "]\n"


def _with_none(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).where(table.notna(), None)


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot tell the format of {path.name}. End the name in one of {', '.join(_WRITERS)}.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    check_format(path)
    with atomic_write(path) as file:
        _write(table, path.suffix.lower(), file)


def table_bytes(table: pd.DataFrame, suffix: str) -> bytes:
    _write(table, suffix, file := io.BytesIO())
    return file.getvalue()


def _write(table: pd.DataFrame, suffix: str, file: IO[bytes]) -> None:
    if "reasons" in table and suffix not in (".json", ".parquet"):  # a cell holds no list
        texts = [" | ".join(reason["text"] for reason in each) for each in table["reasons"]]
        table = table.assign(reasons=pd.Series(texts, table.index, dtype="str"))
    _WRITERS[suffix](table, file)


def read_groups(path: Path) -> pd.DataFrame:
    """A CSV file that `write_table` wrote, with the labels in its column `group`, if any, as they were."""
    return pd.read_csv(path, converters={"group": unguarded})


def _write_delimited(separator: str, table: pd.DataFrame, file: IO[bytes]) -> None:
    # Quoting does not stop a spreadsheet from running a formula; a leading apostrophe does.
    labels = [name for name in table.columns if table[name].dtype == "str"]
    texts = {name: table[name].astype(object).str.replace(NEEDS_GUARD, "'", regex=True) for name in labels}
    # The writer quotes a cell only for the characters of its own line end, and any reader splits at a bare \r.
    has_returns = any(text.str.contains("\r", regex=False).any() for text in texts.values())
    table.assign(**texts).to_csv(file, sep=separator, index=False, lineterminator="\r\n" if has_returns else "\n")


def _write_xlsx(table: pd.DataFrame, file: IO[bytes]) -> None:
    import xlsxwriter

    if len(table) > _XLSX_ROWS:
        raise InputError(f"A sheet holds {_XLSX_ROWS:,} rows, not {len(table):,}. Write .parquet or .csv instead.")
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.set_row(0, None, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for row, cells in enumerate([tuple(table.columns), *_with_none(table).itertuples(index=False, name=None)]):
            for column, cell in enumerate(cells):
                if not isinstance(cell, str):
                    sheet.write(row, column, cell)
                elif len(cell.encode("utf-16-le")) // 2 <= _XLSX_CELL:
                    sheet.write_string(row, column, cell)
                else:
                    raise InputError(
                        f"A sheet's cell holds {_XLSX_CELL:,} characters, and {cell[:40]!r}... has {len(cell):,}. "
                        "Write .parquet, .json or .csv instead."
                    )
        sheet.autofit(_XLSX_WIDTH)


_WRITERS: dict[str, Callable[[pd.DataFrame, IO[bytes]], object]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".json": lambda table, file: file.write(as_json(table).encode()),
    ".parquet": lambda table, file: table.to_parquet(file, index=False),
    ".xlsx": _write_xlsx,
}
