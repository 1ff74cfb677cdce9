"""A report's main tables in the terminal."""

from rich.table import Column
from rich.text import Text

from kgbench.reporting.sweep.report import Report
from kgbench.reporting.sweep.tables import ReportTable
from kgbench.terminal import console, plain_table, printable


def print_report(report: Report) -> None:
    for part in report.parts:
        console().print(f"\n{printable(part.title)}", style="bold")
        for note in part.notes:
            console().print(printable(note))
        for item in part.items:
            if isinstance(item, ReportTable) and item.name != "breakdown":
                _print_table(item)
    console().print(f"\n{printable(f'The page, with plots: {report.page}')}")


def _print_table(item: ReportTable) -> None:
    header, *rows = item.cells(printable)
    table = plain_table([Column(name, overflow="fold") for name in header])
    for row, cells in enumerate(rows):
        table.add_row(*(Text(cell, "bold" if (row, at) in item.bold else "") for at, cell in enumerate(cells)))
    console().print("\n", table)
    for note in item.footnotes:
        console().print(printable(note))
