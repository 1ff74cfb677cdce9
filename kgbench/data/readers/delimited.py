"""TSV and CSV. Arrow parses the bulk; the few lines of another width, such as titles, go through `csv`."""

import csv
import io
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kgbench.data.readers.table import POOL, TEXT, Table, as_numpy, columns_of, quoted, trimmed, with_plain_breaks
from kgbench.data.readers.text import read_utf8
from kgbench.errors import InputError

SEPARATORS = "\t;,|"  # a tie goes to the one that is rarer inside labels
SAMPLE_BYTES = 2**16
_BLOCK_BYTES = 2**21  # Arrow holds a few at once, and a row must fit in one
MAX_ODD_WIDTH = 64  # so that one very wide line cannot pad every other to its width


def read_delimited(path: Path, min_columns: int, encoding: str | None) -> Table:
    text, notices = read_utf8(path, encoding)
    samples = {separator: _sample_widths(text, separator) for separator in SEPARATORS}
    fits = {separator: _fit(widths, min_columns) for separator, widths in samples.items()}
    separator, runner_up, *_ = sorted(SEPARATORS, key=fits.__getitem__, reverse=True)
    if fits[separator] == fits[runner_up] and fits[separator][0] == min_columns:
        notices += (f"{path}: both {separator!r} and {runner_up!r} could separate the cells; took {separator!r}.",)
    wide_enough = [width for width, _ in samples[separator].most_common() if width >= min_columns] or [min_columns]

    text = _standard_quotes(text, separator, refuse_in=None if separator == "\t" else path)
    has_quotes = b'"' in text
    try:
        columns, odd_rows = _parse(text, separator, wide_enough[0])
    except (pa.ArrowInvalid, csv.Error):
        _refuse_long_rows(path, text)
        raise
    del text  # from here on each column is replaced in place, so that only one is ever held twice
    widths = np.full(len(columns[0]) + len(odd_rows), wide_enough[0], dtype=np.int32)
    if odd_rows:
        widths[list(odd_rows)] = [len(cells) for cells in odd_rows.values()]
        _insert(columns, odd_rows, max(wide_enough[0], min(max(wide_enough), MAX_ODD_WIDTH)))
    numbers = np.arange(1, len(widths) + 1)
    for index in range(len(columns)):
        if has_quotes and (breaks := as_numpy(pc.count_substring(columns[index], "\n"))).any():
            numbers += np.cumsum(breaks) - breaks
            columns[index] = with_plain_breaks(columns[index])
        columns[index] = trimmed(columns[index])
    return Table(str(path), columns, numbers, "line", widths=widths, notices=notices)


def _refuse_long_rows(path: Path, text: bytes) -> None:
    if row := re.search(rb"(?<![^\r\n])[^\r\n]{%d}" % _BLOCK_BYTES, text):
        raise InputError(
            f"{path}, line {len(text[: row.start() + 1].splitlines())}: the row is too long. "
            f"The limit is {_BLOCK_BYTES // 2**20} MiB; shorten or delete it."
        )


def _sample_widths(text: bytes, separator: str) -> Counter[int]:
    """How many of the first lines have each number of cells."""
    sample = _standard_quotes(text[:SAMPLE_BYTES], separator).decode(errors="replace")
    return Counter(len(cells) for cells in csv.reader(io.StringIO(sample, newline=""), delimiter=separator))


def _fit(widths: Counter[int], min_columns: int) -> tuple[int, int]:
    """Best is the separator that gives enough columns, on the most lines alike. One stray line proves nothing."""
    most = max((lines for width, lines in widths.items() if width > 1), default=0)
    return max(((min(width, min_columns), lines) for width, lines in widths.items() if lines == most), default=(0, 0))


def _standard_quotes(text: bytes, separator: str, refuse_in: Path | None = None) -> bytes:
    """Rewrite the cells that Arrow would silently misread: ` "padded" `, and `"Weird Al" Yankovic`, which is text.

    A quote that never closes is text too, or an error in the file `refuse_in`.
    """
    if b'"' not in text:
        return text
    ends, pad = re.escape(separator) + r"\r\n", "[ ]*+" if separator == "\t" else r"[ \t]*+"
    in_quotes = '"[^"]*+(?:""[^"]*+)*+"'
    # A quoted cell, or all the cells up to the next quote at one stride, or a cell with a quote in its middle.
    standard = rf'{in_quotes}(?:[{ends}]|\Z)|[^"]*[{ends}]|(?!{pad}")[^{ends}]*+(?:[{ends}]|\Z)'
    odd = rf"{pad}(?P<padded>{in_quotes}){pad}(?![^{ends}])|[^{ends}]++"
    next_odd = re.compile(rf"(?:{standard})*+(?P<odd>{odd})".encode())
    fixed, done = bytearray(), 0
    while match := next_odd.match(text, done):
        cell, start = match["odd"], match.start("odd")
        if refuse_in and not match["padded"] and cell.count(b'"') % 2:
            raise InputError(
                f"{refuse_in}, line {len(text[: start + 1].splitlines())}: a quote in "
                f"{quoted([cell.decode(errors='replace')])} never closes. Close it, and double any quote inside."
            )
        fixed += text[done:start] + (match["padded"] or b'"' + cell.replace(b'"', b'""') + b'"')
        done = match.end()
    return b"".join([fixed, memoryview(text)[done:]]) if done else text


def _parse(text: bytes, separator: str, width: int) -> tuple[list[pa.ChunkedArray], dict[int, list[str]]]:
    """The rows that have `width` cells, as columns, and the others by their place among all rows."""
    odd_lines = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_lines[row.number - 1] = row.text
        return "skip"

    csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))
    names = [str(index) for index in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(text or b"\n"),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=names),  # threads lose count
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
        memory_pool=POOL,
    )
    return table.columns, dict(zip(odd_lines, csv.reader(odd_lines.values(), delimiter=separator), strict=True))


def _insert(columns: list[pa.ChunkedArray], odd_rows: dict[int, list[str]], widest: int) -> None:
    """Put the odd rows back in their places. Cells beyond `widest` share one column, however many they are."""
    regular = len(columns[0])
    is_odd = np.zeros(regular + len(odd_rows), dtype=bool)
    is_odd[list(odd_rows)] = True
    order = np.where(is_odd, regular + np.cumsum(is_odd), np.cumsum(~is_odd)) - 1
    padded = ([*cells[:widest], *[""] * (widest - len(cells)), "".join(cells[widest:])] for cells in odd_rows.values())
    for index, odd in enumerate(columns_of(padded)):
        if index == len(columns):
            columns.append(pa.chunked_array([pa.repeat(pa.scalar("", TEXT), regular)]))
        columns[index] = pa.chunked_array(columns[index].chunks + odd.chunks).take(order)
