"""From a table to checked facts: every row becomes one, is reported as skipped, or stops the reading."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.cells import MIDNIGHT, unguarded
from kgbench.data.indexing import Facts
from kgbench.data.options import ReadOptions
from kgbench.data.readers.columns import TRIPLE, Choice, Roles, choose_reading, parse_columns
from kgbench.data.readers.formats import read_table
from kgbench.data.readers.header import Header, check_column_names, copies_of, find_header, is_unknown_header
from kgbench.data.readers.marks import Marks
from kgbench.data.readers.nonfacts import with_nulls_emptied, without_comments
from kgbench.data.readers.table import Table, as_numpy, as_text, counted, matching, quoted, relabelled
from kgbench.data.readers.values import is_binary, is_number, numbers_in
from kgbench.errors import InputError

# A quote left open takes in the lines below it, up to the next quote: a line break, and a fact's separators.
SWALLOWED_ROWS = r"(?s)\n.*[\t;,|][^\n]*[\t;,|]|[\t;,|][^\n]*[\t;,|].*\n"
ONLY_RELATION = "linked_to"  # of a Gephi table whose edges have no label
_OWN_COLUMNS = {*TRIPLE, "score", "known"}  # of every table that `predict` writes


def read_facts(path: Path, options: ReadOptions, training: Facts | None = None) -> Facts:
    return table_facts(read_table(path, encoding=options.encoding), options, training)


def table_facts(table: Table, options: ReadOptions, training: Facts | None = None) -> Facts:
    """`training` has the facts of the train file, where this is another file of its folder."""
    choice = parse_columns(options.columns)
    body, header, notices = _below_header(table, choice)
    if table.literals is not None or _is_own(header):  # RDF and kgbench's own tables hold nothing but labels
        options = replace(options, comments=bool(options.comments), na_values=options.na_values or [])
    body, skipped = without_comments(body, options.comments)
    _require_rows(body)
    titles = header.cells if header else table.header
    roles = _roles(body, header, choice)
    if titles is None:
        starts_whole = _filled(body, {role: roles[role] for role in TRIPLE})[:, 0].all()
        if starts_whole and is_unknown_header(body, roles, bool(choice.positions), training):
            titles = body.cells(0)
            notices.append(f"{body.place(0)}: skipped {quoted(filter(None, titles))} as the header.")
            body = body.keep(~copies_of([titles[roles[role]] for role in TRIPLE], body, roles))
            _require_rows(body)
    _check_text_lines(table, body, header, roles)
    body = with_nulls_emptied(body, roles, options.na_values, options.skip_incomplete)
    is_whole = np.logical_and.reduce(_filled(body, roles))
    if options.skip_incomplete and not is_whole.all():
        notices.append(f"{table.origin}: skipped {counted(len(body) - is_whole.sum(), 'row')} with an empty cell.")
        _require_rows(body := body.keep(is_whole))
    _check_cells(body, roles, " To leave out all such rows, add data.skip_incomplete=true.")

    marks = Marks(body, titles, roles, choice)
    notices += [*skipped, *marks.notices]
    if ignored := [index for index in body.used if index not in marks.used]:
        notices.append(f"{table.origin}: ignored {quoted(map(marks.title, ignored))}.")
    heads, relations, tails = (_dates_unified(column) for column in _labels(body, header, roles))
    about = (*table.notices, *notices), table.names, table.literals
    return Facts(heads, relations, tails, marks.confidence, marks.false, marks.split, marks.undirected, *about)


class Typed(NamedTuple):
    body: Table  # the rows below the header
    columns: list[pa.ChunkedArray]  # their heads, relations and tails, of which some may be empty
    is_own: bool  # kgbench wrote the table


def table_triples(table: Table, options: ReadOptions) -> Typed:
    """The triples as they were typed, for a caller who knows the labels and so can judge each row."""
    choice = parse_columns(options.columns)
    body, header, _ = _below_header(table, choice)
    roles = {role: index for role, index in _roles(body, header, choice).items() if role in TRIPLE}
    is_marked = as_numpy(pc.starts_with(body.columns[body.used[0]], "#"))
    is_whole = np.logical_and.reduce(_filled(body, roles))
    is_skipped = np.where(is_whole, is_marked & bool(options.comments), is_marked | options.skip_incomplete)
    _require_rows(body := body.keep(~is_skipped))
    _check_text_lines(table, body, header, roles)
    if not is_whole.any():
        _check_cells(body, roles)
    return Typed(body, _labels(body, header, roles), _is_own(header))


def _require_rows(table: Table) -> None:
    if not len(table):
        raise InputError(f"{table.origin} is empty: it holds no facts. Give one head, relation and tail on each row.")


def _below_header(table: Table, choice: Choice) -> tuple[Table, Header | None, list[str]]:
    """The rows that should be facts, the header, and notices about the other rows."""
    _require_rows(table)
    header = find_header(table, choice.names)
    if table.header:
        if header is None and not choice.positions:
            raise InputError(
                f"{table.origin}: cannot tell which of the columns {quoted(table.header)} are head, relation and "
                "tail. Call them so, or name them in that order with data.columns=[NAME,NAME,NAME]."
            )
        if header is None:
            check_column_names(table, choice.positions)
        return table, header, []
    # Without a header to end them, only rows of a single cell can be titles.
    titles = int(np.argmax(table.filled.sum(axis=0) > 1)) if header is None else header.row or 0
    is_fact = np.arange(len(table)) >= titles
    notices = []
    if titles:
        more = f" and {titles - 1} more {table.unit}s" if titles > 1 else ""
        notices.append(f"{table.place(0)}: skipped {quoted(filter(None, table.cells(0)))}{more} as a title.")
    if header is not None:
        is_header = copies_of([header.cells[header.readings[0][role]] for role in TRIPLE], table, header.readings[0])
        is_fact &= ~is_header
        if repeats := is_header.sum() - 1:
            notices.append(f"{table.origin}: skipped {repeats:,} repeats of the header.")
    _require_rows(body := table.keep(is_fact))
    return body, header, notices


def _roles(body: Table, header: Header | None, choice: Choice) -> Roles:
    if choice.positions:
        return choice.positions
    roles = choose_reading(header.readings, header.cells, body, choice) if header else _positional_roles(body)
    return {role: index for role, index in roles.items() if role not in choice.lacking}


def _is_own(header: Header | None) -> bool:
    return header is not None and set(header.cells) >= _OWN_COLUMNS


def _labels(body: Table, header: Header | None, roles: Roles) -> list[pa.ChunkedArray]:
    only = None if "relation" in roles else pa.chunked_array([pa.repeat(as_text([ONLY_RELATION])[0], len(body))])
    columns = [body.columns[roles[role]] if role in roles else only for role in TRIPLE]
    is_own_csv = body.widths is not None and _is_own(header)
    return [relabelled(column, unguarded) for column in columns] if is_own_csv else columns


def _dates_unified(column: pa.ChunkedArray) -> pa.ChunkedArray:
    has_midnight = as_numpy(pc.ends_with(column, " 00:00:00")).any()
    return pc.replace_substring_regex(column, MIDNIGHT, r"\1") if has_midnight else column


def _positional_roles(body: Table) -> Roles:
    """The first three columns in use, and a fourth if it is mostly numbers other than -1."""
    used = body.used
    roles = {role: used[0] + offset for offset, role in enumerate(TRIPLE)}
    fourth = used[0] + 3
    if fourth not in used:
        if fourth - 1 in used and matching(body.columns[fourth - 1], r"^(0?[.,][0-9]+|1[.,]0+)$").all():
            raise body.error(
                0,
                "a column seems to be missing: the tails all look like confidences. "
                "Give head, relation and tail on each row, or confirm the columns with data.columns=[1,2,3].",
            )
        return roles
    column = body.columns[fourth]
    if 2 * is_number(column).sum() >= body.filled[fourth].sum():
        if not (matching(column, "^[-−–]1").any() and is_binary(numbers_in(column))):
            roles["confidence"] = fourth
        if fourth + 1 in used and matching(column, "^[01]$").all():
            for row in np.flatnonzero(matching(body.columns[fourth + 1], "^[0-9]+$"))[:1]:
                raise body.error(
                    row,
                    f"{quoted(body.cells(row)[fourth : fourth + 2])} may be one confidence with a decimal comma. "
                    "Write it with a point or in quotes, or confirm the columns with data.columns=[1,2,3,4].",
                )
    elif _counts_up(body.columns[used[0]]):
        raise body.error(0, "the first column may number the rows. Add a header, or set data.columns=[2,3,4].")
    return roles


def _counts_up(column: pa.ChunkedArray) -> bool:
    is_whole = len(column) > 2 and matching(column, "^[0-9]{1,9}$").all()
    return bool(is_whole and (np.diff(as_numpy(column.cast(pa.int64()))) == 1).all())


def _usual_width(widths: np.ndarray) -> int:
    return len(TRIPLE) + int(np.bincount(widths, minlength=len(TRIPLE) + 1)[len(TRIPLE) :].argmax())


def _check_text_lines(table: Table, body: Table, header: Header | None, roles: Roles) -> None:
    """Catch the two slips of quoting that shift or swallow cells without leaving any empty."""
    if table.widths is None or body.widths is None:
        return
    width = _usual_width(body.widths) if header is None or header.row is None else table.widths[header.row]
    for row in np.flatnonzero(body.filled[width:].any(axis=0))[:1]:
        raise body.error(
            row,
            f"too many cells ({quoted(filter(None, body.cells(row)))}); the other rows have {width}. "
            "Put quotes around a label or number that holds the separator.",
        )
    may_span_lines = np.diff(body.numbers, append=np.iinfo(np.int64).max) > 1
    suspects = body.keep(may_span_lines)
    for index in (roles[role] for role in TRIPLE if roles.get(role, len(body.columns)) < len(body.columns)):
        for row in np.flatnonzero(matching(suspects.columns[index], SWALLOWED_ROWS))[:1]:
            raise suspects.error(row, 'a quote opens here and closes on a later line. Write a quote in a label as "".')


def _filled(body: Table, roles: Roles) -> np.ndarray:
    """(roles, rows) bool"""
    absent = np.zeros(len(body), dtype=bool)
    return np.array([body.filled[index] if index < len(body.columns) else absent for index in roles.values()])


def _check_cells(body: Table, roles: Roles, remedy: str = "") -> None:
    roles = {role: index for role, index in roles.items() if role != "truth" or index >= len(body.columns)}
    filled = _filled(body, roles)
    if not len(bad := np.flatnonzero(~filled.all(axis=0))):
        return
    role = list(roles)[filled[:, bad[0]].argmin()]
    cells = quoted(filter(None, body.cells(bad[0])))
    width = len(body.columns) if body.widths is None else body.widths[bad[0]]
    others = f" {len(bad) - 1:,} more {body.unit}s are incomplete." if len(bad) > 1 else ""
    others += remedy if len(bad) < len(body) else ""
    if roles[role] < width:
        raise body.error(bad[0], f"the {role} is empty, beside {cells}. Fill it in, or delete the row.{others}")
    hint = " Separate cells by tabs, commas or semicolons." if width == 1 and body.widths is not None else ""
    cause = f"the row is too short: {cells} has no {role} in column {roles[role] + 1}."
    raise body.error(bad[0], f"{cause} Complete or delete it.{hint}{others}")
