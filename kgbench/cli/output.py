"""The options of the commands that give a table, and where it then goes."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from kgbench.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame


def add_top(parser: argparse.ArgumentParser, what: str, default: int) -> None:
    parser.add_argument("--top", type=_top, default=default, metavar="N", help=f"{what}, or 'all' (default: {default})")


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write .csv, .tsv, .xlsx, .json or .parquet instead")
    parser.add_argument("--overwrite", action="store_true", help="replace the --out file if it exists")


def check_output(arguments: argparse.Namespace) -> None:
    """Before any work is done."""
    from kgbench.data.writing import check_format

    if arguments.out:
        check_format(arguments.out)
        if arguments.out.exists() and not arguments.overwrite:
            raise InputError(f"{arguments.out} already exists. Choose another name, or add --overwrite.")


def put_out(table: DataFrame, arguments: argparse.Namespace) -> None:
    from kgbench.data.writing import as_json, write_table
    from kgbench.reporting.summary import print_facts
    from kgbench.terminal import note

    if arguments.out:
        write_table(table, arguments.out)
        note(f"Wrote {len(table):,} rows to {arguments.out}.")
    if arguments.json:
        print(as_json(table), end="")
    elif not arguments.out:
        print_facts(table)


def _top(text: str) -> int | None:
    if text != "all" and not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number above 0, or 'all'")
    return None if text == "all" else int(text)
