"""From a table to checked facts: every row becomes one, is reported as skipped, or stops the reading."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.formats import read_table
from kgbench.data.header import TRIPLE, Columns, Header, Roles, check_headerless, copies_of, find_header, parse_columns
from kgbench.data.indexing import Facts
from kgbench.data.table import Table, as_numpy, quoted
from kgbench.errors import InputError

NUMBER = r"^[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?[ \x{a0}\x{202f}]?%?$"
# A quote left open takes in the lines below it, up to the next quote: a line break, and a fact's separators.
SWALLOWED_ROWS = r"(?s)\n.*[\t;,|][^\n]*[\t;,|]|[\t;,|][^\n]*[\t;,|].*\n"


def read_facts(path: Path, columns: Columns | None = None, *, trust_first_row: bool = False) -> Facts:
    return table_facts(read_table(path), columns, trust_first_row=trust_first_row)


def table_facts(
    table: Table, columns: Columns | None = None, *, trust_first_row: bool = False, with_confidence: bool = True
) -> Facts:
    """`trust_first_row` takes a first row that is no known header for a fact, however unlike the others it is."""
    names, positions = parse_columns(columns)
    _require_rows(table)
    header = find_header(table, names)
    if header is None and table.header and not positions:
        raise InputError(
            f"{table.origin}: cannot tell which of the columns {quoted(table.header)} are head, relation and tail. "
            "Call them so, or name them in that order with data.columns=[NAME,NAME,NAME]."
        )
    body, notices = _below_header(table, header)
    _require_rows(body)
    roles = positions or (header.roles if header else _positional_roles(body))
    if not with_confidence:
        roles = {role: roles[role] for role in TRIPLE}
    if header is None and not (positions or trust_first_row):
        _check_cells(body.keep(np.arange(len(body)) == 0), {role: roles[role] for role in TRIPLE})
        first_row_is_odd = "confidence" in roles and not _is_number(body.columns[roles["confidence"]][:1])[0]
        notices += check_headerless(body, roles, first_row_is_odd)
    if table.widths is not None and body.widths is not None:
        header_width = None if header is None or header.row is None else table.widths[header.row]
        _check_text_lines(body, roles, header_width or _usual_width(body.widths))
    _check_cells(body, roles)

    titles = header.cells if header else table.header or [""] * len(body.columns)
    if ignored := [i for i in np.flatnonzero(body.filled.any(axis=1)) if i not in roles.values()]:
        notices.append(f"{table.origin}: ignored {quoted(titles[i] or f'column {i + 1}' for i in ignored)}.")
    heads, relations, tails = (body.columns[roles[role]] for role in TRIPLE)
    confidence = _confidence(body, roles["confidence"]) if "confidence" in roles else None
    return Facts(heads, relations, tails, confidence, (*table.notices, *notices), table.names)


def _require_rows(table: Table) -> None:
    if not len(table):
        raise InputError(f"{table.origin} is empty: it holds no facts. Give one head, relation and tail on each row.")


def _below_header(table: Table, header: Header | None) -> tuple[Table, list[str]]:
    """The rows that should be facts, and notices about the others."""
    if table.header:
        return table, []
    # Without a header to end them, only rows of a single cell can be titles.
    titles = int(np.argmax(table.filled.sum(axis=0) > 1)) if header is None else header.row or 0
    is_fact = np.arange(len(table)) >= titles
    notices = []
    if titles:
        more = f" and {titles - 1} more {table.unit}s" if titles > 1 else ""
        notices.append(f"{table.place(0)}: skipped {quoted(filter(None, table.cells(0)))}{more} as a title.")
    if header is not None:
        is_header = copies_of([header.cells[header.roles[role]] for role in TRIPLE], table, header.roles)
        is_fact &= ~is_header
        if repeats := is_header.sum() - 1:
            notices.append(f"{table.origin}: skipped {repeats:,} repeats of the header.")
    return table.keep(is_fact), notices


def _positional_roles(body: Table) -> Roles:
    """The first three columns in use, and a fourth if it is mostly numbers."""
    used = np.flatnonzero(body.filled.any(axis=1)).tolist()
    roles = {role: used[0] + offset for offset, role in enumerate(TRIPLE)}
    fourth = used[0] + 3
    if fourth not in used:
        if fourth - 1 in used and _matches(body.columns[fourth - 1], r"^(0?[.,][0-9]+|1[.,]0+)$").all():
            raise body.error(
                0,
                "a column seems to be missing: the tails all look like confidences. "
                "Give head, relation and tail on each row, or confirm the columns with data.columns=[1,2,3].",
            )
        return roles
    if 2 * _is_number(body.columns[fourth]).sum() >= body.filled[fourth].sum():
        roles["confidence"] = fourth
        if fourth + 1 in used and _matches(body.columns[fourth], "^[01]$").all():
            for row in np.flatnonzero(_matches(body.columns[fourth + 1], "^[0-9]+$"))[:1]:
                raise body.error(
                    row,
                    f"{quoted(body.cells(row)[fourth : fourth + 2])} may be one confidence with a decimal comma. "
                    "Write it with a point or in quotes, or confirm the columns with data.columns=[1,2,3,4].",
                )
    elif _counts_up(body.columns[used[0]]):
        raise body.error(0, "the first column may number the rows. Add a header, or set data.columns=[2,3,4].")
    return roles


def _counts_up(column: pa.ChunkedArray) -> bool:
    is_whole = len(column) > 2 and _matches(column, "^[0-9]{1,9}$").all()
    return bool(is_whole and (np.diff(as_numpy(column.cast(pa.int64()))) == 1).all())


def _usual_width(widths: np.ndarray) -> int:
    return len(TRIPLE) + int(np.bincount(widths, minlength=len(TRIPLE) + 1)[len(TRIPLE) :].argmax())


def _check_text_lines(body: Table, roles: Roles, width: int) -> None:
    """Catch the two slips of quoting that shift or swallow cells without leaving any empty."""
    for row in np.flatnonzero(body.filled[width:].any(axis=0))[:1]:
        raise body.error(
            row,
            f"too many cells ({quoted(filter(None, body.cells(row)))}); the other rows have {width}. "
            "Put quotes around a label or number that holds the separator.",
        )
    may_span_lines = np.diff(body.numbers, append=np.iinfo(np.int64).max) > 1
    suspects = body.keep(may_span_lines)
    for column in (suspects.columns[roles[role]] for role in TRIPLE if roles[role] < len(body.columns)):
        for row in np.flatnonzero(_matches(column, SWALLOWED_ROWS))[:1]:
            raise suspects.error(row, 'a quote opens here and closes on a later line. Write a quote in a label as "".')


def _check_cells(body: Table, roles: Roles) -> None:
    absent = np.zeros(len(body), dtype=bool)
    filled = np.array([body.filled[index] if index < len(body.columns) else absent for index in roles.values()])
    if not len(bad := np.flatnonzero(~filled.all(axis=0))):
        return
    role = list(roles)[filled[:, bad[0]].argmin()]
    cells = quoted(filter(None, body.cells(bad[0])))
    width = len(body.columns) if body.widths is None else body.widths[bad[0]]
    others = f" {len(bad) - 1:,} more {body.unit}s are incomplete." if len(bad) > 1 else ""
    if roles[role] < width:
        raise body.error(bad[0], f"the {role} is empty, beside {cells}. Fill it in, or delete the row.{others}")
    hint = " Separate cells by tabs, commas or semicolons." if width == 1 and body.widths is not None else ""
    cause = f"the row is too short: {cells} has no {role} in column {roles[role] + 1}."
    raise body.error(bad[0], f"{cause} Complete or delete it.{hint}{others}")


def _confidence(body: Table, index: int) -> np.ndarray:
    column = body.columns[index]
    bad, cause = ~_is_number(column), "is not a number from 0 to 1. Correct it"
    if not bad.any():
        digits = pc.replace_substring(pc.utf8_rtrim(column, "% \xa0\u202f"), ",", ".")
        values = as_numpy(digits.cast(pa.float64())) / np.where(as_numpy(pc.ends_with(column, "%")), 100, 1)
        bad, cause = (values < 0) | (values > 1), "is outside 0 to 1. Rescale the column"
    for row in np.flatnonzero(bad)[:1]:
        cell = quoted([body.cells(row)[index]])
        raise body.error(row, f"the confidence {cell} {cause}, or ignore it with positions: data.columns=[1,2,3].")
    return np.abs(values).astype(np.float32)  # abs, because -0 has other bytes than 0


def _is_number(column: pa.ChunkedArray) -> np.ndarray:
    return _matches(column, NUMBER)


def _matches(column: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return as_numpy(pc.match_substring_regex(column, pattern))
