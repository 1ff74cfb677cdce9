"""Parquet: one file, or a folder of parts as Spark writes it."""

from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from kgbench.data.readers.packing import check_size
from kgbench.data.readers.table import Table, constant
from kgbench.data.readers.typed import typed_table

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def parquet_parts(folder: Path) -> list[Path]:
    """Its parts, also those in folders such as relation=treats. There are none if it holds any other data."""
    parts = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "_")) and "=" not in path.name:
            continue
        if path.is_dir():
            found = parquet_parts(path) if "=" in path.name else []
        else:
            is_part = "=" in folder.name or folder.suffix == ".parquet" or path.name.startswith(("part-", "part."))
            found = [path] if is_part and path.suffix == ".parquet" else []
        if not found:
            return []
        parts += found
    return parts


def read_parquet(path: Path, min_columns: int, encoding: str | None) -> Table:
    from pyarrow.parquet import ParquetFile, read_metadata

    parts, size, rows = parquet_parts(path) or [path] if path.is_dir() else [path], 0, 0
    for metadata in map(read_metadata, parts):
        size += sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
        rows += metadata.num_rows
        check_size(path, size=size, rows=rows)
    tables = []
    for part in parts:
        with ParquetFile(part) as file:
            table = file.read()
        for folder in part.relative_to(path).parts[:-1]:
            title, _, value = map(unquote, folder.partition("="))
            table = table.append_column(title, constant("" if value == _NO_VALUE else value, len(table)))
        tables.append(table)
    whole = pa.concat_tables(tables, promote_options="permissive")
    header, columns = whole.column_names, whole.columns
    del whole, table, tables
    return typed_table(str(path), header, columns).called("Parquet")
