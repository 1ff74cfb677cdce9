"""A report's main tables in the terminal."""

from rich.table import Column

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
                table = plain_table([Column(printable(str(name)), overflow="fold") for name in item.text])
                for row in item.text.to_numpy():
                    table.add_row(*map(printable, row))
                console().print("\n", table)
    console().print(f"\n{printable(f'The page, with plots: {report.page}')}")
