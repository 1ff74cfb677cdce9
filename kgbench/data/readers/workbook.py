"""Excel workbooks: the sheet of facts, and any sheet called Nodes."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from kgbench.data.cells import cell_text
from kgbench.data.readers.header import has_header
from kgbench.data.readers.packing import check_size, unreadable
from kgbench.data.readers.table import Table, columns_of, quoted
from kgbench.errors import InputError


def read_workbook(path: Path, min_columns: int, encoding: str | None) -> Table:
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
                    table = table.called("a workbook")
                    if table.filled.any():
                        sheets[sheet.name] = table.without_blank_rows()
    except CalamineError as error:
        raise unreadable(path, error) from error
    if len(sheets) < 2:
        return next(iter(sheets.values()), Table(str(path), [], np.arange(0)))
    wide = [name for name, table in sheets.items() if table.filled.any(axis=1).sum() >= min_columns]
    chosen = [name for name in sheets if has_header(sheets[name])] or wide
    if len(chosen) != 1:
        raise InputError(f"{path}: cannot tell which of the sheets {quoted(chosen or sheets)} to read. Keep only one.")
    table = sheets.pop(chosen[0])
    nodes = next((sheets.pop(name) for name in list(sheets) if name.lower() in ("nodes", "vertices")), None)
    notices = (f"{path}: read the sheet {chosen[0]!r} and ignored {quoted(sheets)}.",) if sheets else ()
    return replace(table, node_table=nodes, notices=notices)
