"""TSV, CSV and cells between spaces. Arrow parses the bulk, and `csv` the few lines of another width."""

import csv
import io
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kgbench.data.cells import PADDING
from kgbench.data.readers.columns import readings_of
from kgbench.data.readers.table import (
    POOL,
    TEXT,
    Table,
    as_arrow,
    as_numpy,
    columns_of,
    constant,
    quoted,
    trimmed,
    with_plain_breaks,
)
from kgbench.data.readers.text import read_utf8
from kgbench.errors import InputError

SEPARATORS = "\t;,|"  # a tie goes to the one that is rarer inside labels
FORMAT_NAMES = {"\t": "TSV", ",": "CSV", ";": "CSV with ;", "|": "CSV with |", " ": "cells between spaces"}
EDGE_LIST = "an edge list"
SAMPLE_BYTES = 2**16
_PADS = set(filter(str.isascii, PADDING)) - set("\r\n")
_BLOCK_BYTES = 2**21  # Arrow holds a few at once, and a row must fit in one
_FEW_LINES = 4  # as many as titles may take
MAX_ODD_WIDTH = 64  # so that one very wide line cannot pad every other to its width


def read_delimited(path: Path, min_columns: int, encoding: str | None) -> Table:
    text, notices = read_utf8(path, encoding)
    samples = {separator: _sample_widths(text, separator) for separator in SEPARATORS}
    separator, rival = _separator(samples, min_columns)
    if rival:
        notices += (f"{path}: both {separator!r} and {rival!r} could separate the cells; took {separator!r}.",)
    if _hardly_splits(samples[separator]) and b"-[:" not in text[:SAMPLE_BYTES]:  # Cypher's paths are one column
        samples[" "] = _sample_widths(_single_spaces(text[:SAMPLE_BYTES]), " ")
        if 2 * _fit(samples[" "], 2)[1] > samples[" "].total():  # most lines have as many words
            separator, text = " ", _single_spaces(text)
    wide_enough = [width for width, _ in samples[separator].most_common() if width > 1] or [min_columns]

    text = _standard_quotes(text, separator, refuse_in=None if separator in "\t " else path)
    has_quotes = b'"' in text
    may_be_padded = has_quotes or not text.isascii() or any(each.encode() in text for each in _PADS - {separator})
    try:
        columns, odd_rows = _parse(text, separator, wide_enough[0], has_quotes)
    except (pa.ArrowInvalid, csv.Error):
        _refuse_long_rows(path, text)
        raise
    del text  # from here on each column is replaced in place, so that only one is ever held twice
    widths = np.full(len(columns[0]) + len(odd_rows), wide_enough[0], dtype=np.int32)
    if odd_rows:
        widths[list(odd_rows)] = [len(cells) for cells in odd_rows.values()]
        _insert(columns, odd_rows, max(wide_enough[0], min(max(*wide_enough, min_columns), MAX_ODD_WIDTH)))
    columns += [constant("", len(widths)) for _ in range(min_columns - len(columns))]
    numbers = np.arange(1, len(widths) + 1)
    for index in range(len(columns)):
        if has_quotes and (breaks := as_numpy(pc.count_substring(columns[index], "\n"))).any():
            numbers += np.cumsum(breaks) - breaks
            columns[index] = with_plain_breaks(columns[index])
        if may_be_padded:
            columns[index] = trimmed(columns[index])
    return Table(str(path), columns, numbers, "line", widths=widths, notices=notices, format=FORMAT_NAMES[separator])


def read_edge_list(path: Path, min_columns: int, encoding: str | None) -> Table:
    return read_delimited(path, min_columns, encoding).called(EDGE_LIST)


def _refuse_long_rows(path: Path, text: bytes) -> None:
    if row := re.search(rb"(?<![^\r\n])[^\r\n]{%d}" % _BLOCK_BYTES, text):
        raise InputError(
            f"{path}, line {len(text[: row.start() + 1].splitlines())}: the row is too long. "
            f"The limit is {_BLOCK_BYTES // 2**20} MiB; shorten or delete it."
        )


def _sample_widths(text: bytes, separator: str) -> Counter[int]:
    """How many of the first lines have each number of cells. Blank lines and prose behind a # say nothing."""
    if separator.encode() not in text[:SAMPLE_BYTES]:
        return Counter([1])
    sample = _standard_quotes(text[:SAMPLE_BYTES], separator).decode(errors="replace")
    rows = list(csv.reader(io.StringIO(sample, newline=""), delimiter=separator))
    telling = [cells for cells in rows if "".join(cells).strip() and not cells[0].startswith(("# ", "% "))]
    return Counter(map(len, telling or rows))


def _separator(samples: dict[str, Counter[int]], min_columns: int) -> tuple[str, str | None]:
    """The best, and any other that is as good. One that splits only a few lines is inside labels."""
    fits = {separator: _fit(widths, min_columns) for separator, widths in samples.items()}
    most = max(lines for _, lines in fits.values())
    if fits["\t"] == (2, most) and most > _FEW_LINES:  # pairs, whose labels may all hold a comma
        return "\t", None
    if most > _FEW_LINES:
        fits = {separator: fit if 2 * fit[1] >= most else (0, 0) for separator, fit in fits.items()}
    best, second, *_ = sorted(SEPARATORS, key=fits.__getitem__, reverse=True)
    return best, second if fits[best] == fits[second] and fits[best][0] == min_columns else None


def _hardly_splits(widths: Counter[int]) -> bool:
    split = sum(lines for width, lines in widths.items() if width > 1)
    return not split or (2 * split < widths.total() and widths.total() > 2 * _FEW_LINES)


def _single_spaces(text: bytes) -> bytes:
    """One space between cells, and none around a line. An edge list's comments go, unless they are its header."""

    def comment(line: re.Match[bytes]) -> bytes:
        return line[1] if readings_of(line[1].decode(errors="replace").split(), {}) else b""

    if b"#" in text or b"%" in text:
        text = re.sub(rb"(?m)^(?:#+|%+)(?![^ \r\n])([^\r\n]*)", comment, text)
    if not any(run in text for run in (b"  ", b"\t", b"\n ", b" \n", b" \r")) and not text.startswith(b" "):
        return text
    return re.sub(rb'(?m)((?<!\S)"[^"\r\n]*")|^[ \t]+|[ \t]+(?![^\r\n])|([ \t]{2,}|\t)', _one_space, text)


def _one_space(found: re.Match[bytes]) -> bytes:
    return found[1] or (b" " if found[2] else b"")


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
    ends, pad = re.escape(separator) + r"\r\n", "[ \t]*+".replace(separator, "")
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


def _parse(
    text: bytes, separator: str, width: int, has_quotes: bool
) -> tuple[list[pa.ChunkedArray], dict[int, list[str]]]:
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
            delimiter=separator,
            newlines_in_values=has_quotes,
            quote_char=has_quotes and '"',
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), check_utf8=False),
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
            columns.append(constant("", regular))
        columns[index] = pa.chunked_array(columns[index].chunks + odd.chunks).take(as_arrow(order))
