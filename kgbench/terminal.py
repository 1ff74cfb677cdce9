"""Printing, with users' text kept as text."""

import re
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def console(stderr: bool = False) -> Console:
    """A console that reads no markup or emoji codes in strings, and cuts nothing short when it writes to a file."""
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not (made.is_terminal or made.is_jupyter):
        made.width = 1000
    return made


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def note(text: str) -> None:
    """A line beside the output, on standard error."""
    console(stderr=True).print(printable(text))


def plain_table(columns: list[Column]) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")


def first_lines(lines: Sequence[str], shown: int = 8) -> list[str]:
    """Of one line for each of many files."""
    return list(lines) if len(lines) <= shown + 1 else [*lines[:shown], f"And {len(lines) - shown:,} more."]
