"""A file of any supported format, or a DataFrame, as a Table."""

from __future__ import annotations

import csv
import json
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from kgbench.data.cells import cell_text
from kgbench.data.readers.delimited import MAX_ODD_WIDTH, read_delimited
from kgbench.data.readers.header import has_header
from kgbench.data.readers.sif import read_sif
from kgbench.data.readers.table import TEXT, Table, columns_of, quoted, relabelled, trimmed, with_plain_breaks
from kgbench.data.readers.text import check_size, read_utf8
from kgbench.errors import InputError, needing_extra

if TYPE_CHECKING:
    from pandas import DataFrame

FORMATS = ".tsv, .csv, .txt, .json, .nt or .ttl (each also as .gz), .parquet or .xlsx"


def read_table(path: Path, min_columns: int = 3, encoding: str | None = None) -> Table:
    """The rows of the file that are not blank. `min_columns` helps to find the separator, or the sheet."""
    try:
        check_size(path, size=path.stat().st_size)
        if (reader := reader_for(path)) is None:
            raise InputError(f"{path}: kgbench does not read this kind of file. Save it as {FORMATS}.")
        table = reader(path, min_columns, encoding).without_blank_rows()
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist. Check the path; a relative one starts at {Path.cwd()}.") from error
    except (OSError, EOFError, UnicodeError, csv.Error, pa.ArrowException, zipfile.BadZipFile, zlib.error) as error:
        raise _unreadable(path, error) from error
    check_size(path, rows=len(table))
    return table


def reader_for(path: Path) -> Callable[[Path, int, str | None], Table] | None:
    name = path.name.lower()
    text = dict.fromkeys(("", ".tsv", ".csv", ".txt", ".tab"), read_delimited)
    text |= {".nt": partial(_rdf, "N_TRIPLES"), ".ttl": partial(_rdf, "TURTLE"), ".json": _json, ".sif": read_sif}
    binary = {".parquet": _parquet, ".pq": _parquet, ".xlsx": _workbook, ".xlsm": _workbook}
    return binary.get(Path(name).suffix) or text.get(Path(name.removesuffix(".gz")).suffix)


def frame_table(frame: DataFrame) -> Table:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"data must be a name, a path or a pandas DataFrame, not a {type(frame).__name__}.")
    columns = []
    for _, series in frame.items():
        if not (series.dtype.kind in "iuf" or isinstance(series.dtype, pd.StringDtype)):  # cells of any type, or mixed
            series = series.astype(object).map(cell_text, na_action="ignore")
        columns.append(pa.chunked_array([pa.array(series, from_pandas=True)]))
    return _typed_table("the DataFrame", [str(name) for name in frame.columns], columns).without_blank_rows()


def _parquet(path: Path, min_columns: int, encoding: str | None) -> Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        groups = (file.metadata.row_group(index) for index in range(file.num_row_groups))
        check_size(path, size=sum(group.total_byte_size for group in groups), rows=file.metadata.num_rows)
        header, columns = file.schema_arrow.names, file.read().columns
    return _typed_table(str(path), header, columns)


def _json(path: Path, min_columns: int, encoding: str | None) -> Table:
    """A list of objects, as `predict --json` writes."""
    try:
        records = json.loads(read_utf8(path, encoding)[0], parse_int=str, parse_float=str)
    except (json.JSONDecodeError, RecursionError) as error:
        raise _unreadable(path, error) from error
    if not (isinstance(records, list) and all(isinstance(record, dict) for record in records)):
        raise InputError(f'{path}: JSON must be a list of objects, such as {{"head": …, "relation": …, "tail": …}}.')
    header = list(dict.fromkeys(key for record in records for key in record))
    if len(header) > MAX_ODD_WIDTH:  # or objects that share no key would fill the memory with empty cells
        raise InputError(f"{path}: its objects have {len(header):,} different keys, and the limit is {MAX_ODD_WIDTH}.")
    columns = columns_of([cell_text(record.get(key)) for key in header] for record in records)
    return _typed_table(str(path), header, columns)


def _typed_table(origin: str, header: list[str], columns: list[pa.ChunkedArray]) -> Table:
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
            column = column.cast(TEXT)
        except pa.ArrowException:  # lists, images and the like: harmless unless the facts are said to be there
            column = pa.chunked_array([pa.nulls(len(column), TEXT)])
        columns[index] = trimmed(with_plain_breaks(column.fill_null("")))
    is_numbered = header == [str(index) for index in range(len(header))]  # what pandas calls no header
    numbers = np.arange(1, len(columns[0]) + 1 if columns else 1)
    return Table(origin, columns, numbers, header=None if is_numbered else header)


def _needs_spelling(kind: pa.DataType) -> bool:
    """Arrow writes these in a way of its own, such as true and 12:00:00.000000."""
    return bool(pa.types.is_boolean(kind) or pa.types.is_timestamp(kind) or pa.types.is_time(kind))


def _workbook(path: Path, min_columns: int, encoding: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with zipfile.ZipFile(path) as archive:
        check_size(path, size=sum(member.file_size for member in archive.infolist()))
    sheets = {}
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            for sheet in workbook.sheets_metadata:
                if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible:
                    rows = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                        skip_empty_area=False
                    )
                    columns = columns_of([cell_text(cell) for cell in row] for row in rows)
                    table = Table(f"{path}, sheet {sheet.name!r}", columns, np.arange(1, len(rows) + 1))
                    if table.filled.any():
                        sheets[sheet.name] = table.without_blank_rows()
    except CalamineError as error:
        raise _unreadable(path, error) from error
    if len(sheets) < 2:
        return next(iter(sheets.values()), Table(str(path), [], np.arange(0)))
    wide = [name for name, table in sheets.items() if table.filled.any(axis=1).sum() >= min_columns]
    chosen = [name for name in wide if has_header(sheets[name])] or wide
    if len(chosen) != 1:
        raise InputError(f"{path}: cannot tell which of the sheets {quoted(chosen or sheets)} to read. Keep only one.")
    table = sheets.pop(chosen[0])
    return replace(table, notices=(f"{path}: read the sheet {chosen[0]!r} and ignored {quoted(sheets)}.",))


def _rdf(syntax: str, path: Path, min_columns: int, encoding: str | None) -> Table:
    with needing_extra(f"Reading {path.name}", "rdf"):
        from kgbench.data.readers.rdf import RdfFormat, read_rdf

    return read_rdf(path, getattr(RdfFormat, syntax), encoding)


def _unreadable(path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
    return InputError(f"Cannot read {path}: {cause}. Check that it is a whole file of the format that its name says.")
