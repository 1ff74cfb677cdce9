"""From a table to checked facts: every row becomes one, is reported as skipped, or stops the reading."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.cells import MIDNIGHT, unguarded
from kgbench.data.indexing import Facts, Labels
from kgbench.data.options import ReadOptions
from kgbench.data.readers.columns import ROLES, TRIPLE, Choice, Roles, labelling, parse_columns, role_setting
from kgbench.data.readers.ends import read_ends
from kgbench.data.readers.formats import read_table
from kgbench.data.readers.header import Header, check_column_names, copies_of, find_header, is_unknown_header
from kgbench.data.readers.marks import Marks
from kgbench.data.readers.neo4j import unfolded
from kgbench.data.readers.nonfacts import DOUBTFUL_NULLS, NULLS, with_nulls_emptied, without_comments
from kgbench.data.readers.roles import choose_reading, positional_roles
from kgbench.data.readers.table import (
    Table,
    among,
    as_numpy,
    constant,
    counted,
    decoded,
    encoded,
    matching,
    quoted,
    relabelled,
)
from kgbench.data.readers.titles import column_title, folded
from kgbench.errors import InputError

# A quote left open takes in the lines below it, up to the next quote: a line break, and a fact's separators.
SWALLOWED_ROWS = r"(?s)\n.*[\t;,|][^\n]*[\t;,|]|[\t;,|][^\n]*[\t;,|].*\n"
ONLY_RELATION = "linked_to"  # of pairs that have no file to be named by
_OWN_COLUMNS = {*TRIPLE, "score", "known"}  # of every table that `predict` writes


def read_facts(path: Path, options: ReadOptions, training: Facts | None = None) -> Facts:
    return table_facts(read_table(path, encoding=options.encoding), options, training)


def table_facts(
    table: Table, options: ReadOptions, training: Facts | None = None, relation: str = ONLY_RELATION
) -> Facts:
    """`training` has the facts of the train file, where this is another file of its folder.

    `relation` is that of a file of pairs, unless the options name one.
    """
    table = unfolded(table)
    choice = _choice(table, options)
    body, header, notices = _below_header(table, choice)
    if table.roles or _is_own(header):  # a graph's own format and kgbench's own tables hold nothing but labels
        options = replace(options, comments=bool(options.comments), na_values=options.na_values or [])
    body, skipped = without_comments(body, options.comments)
    _require_rows(body)
    titles = header.cells if header else table.header
    roles = _roles(body, header, choice, options)
    starts_whole = titles is None and _filled(body, labelling(roles))[:, 0].all()
    if starts_whole and is_unknown_header(body, roles, bool(choice.positions), training):
        titles = body.cells(0)
        notices.append(f"{body.place(0)}: skipped {quoted(filter(None, titles))} as the header.")
        _require_rows(body := body.keep(~copies_of(titles, body, roles)))
    _check_text_lines(table, body, header, roles)
    whole, labels = _complete_rows(body, header, roles, choice, options, options.relation or relation)
    if len(whole) < len(body):
        notices.append(f"{table.origin}: skipped {counted(len(body) - len(whole), 'row')} with an empty cell.")
    body = whole

    may_ask = "relation" not in roles or not (choice.names or choice.positions)
    ends, described = read_ends(body, titles, roles, options.shared_ids, may_ask)
    marks = Marks(body, titles, roles, choice, described)
    notices += [*skipped, *marks.notices]
    if ignored := [index for index in body.used if index not in marks.used]:
        notices.append(f"{table.origin}: ignored {quoted(map(marks.title, ignored))}.")
    heads, relations, tails = map(_dates_unified, labels)
    return Facts(
        *(heads, relations, tails, marks.confidence, marks.false, marks.split, marks.undirected),
        notices=(*table.notices, *notices),
        reading=_reading(body, titles, roles, options.relation or relation),
        is_pairs="relation" not in roles,
        ends=ends,
        nodes=table.nodes,
        node_table=table.node_table,
        literals=table.literals,
    )


def _complete_rows(
    body: Table, header: Header | None, roles: Roles, choice: Choice, options: ReadOptions, relation: str
) -> tuple[Table, list[pa.DictionaryArray]]:
    """The rows without an empty cell or a null, and their heads, relations and tails."""

    def labels_of(rows: Table) -> list[pa.DictionaryArray]:
        heads, relations, tails = _labels(rows, header, roles, relation)
        ends = encoded(heads, tails)
        return [ends[0], *encoded(relations), ends[1]]

    if _filled(body, roles).all():
        labels, nulls = labels_of(body), options.na_values or NULLS + DOUBTFUL_NULLS
        if not any(among(column.dictionary, nulls).any() for column in labels[:2]):
            return body, labels
    body = with_nulls_emptied(body, roles, options.na_values, options.skip_incomplete)
    if options.skip_incomplete:
        _require_rows(body := body.keep(np.logical_and.reduce(_filled(body, roles))))
    remedy = " To leave out all such rows, add data.skip_incomplete=true."
    if "confidence" in roles and _filled(body, labelling(roles)).all():  # an optional property of whole facts
        setting = role_setting("confidence", None, header.cells if header else body.header, roles, choice)
        remedy += f" To keep them, and ignore all confidences, add {setting}."
    _check_cells(body, roles, remedy)
    return body, labels_of(body)


def _choice(table: Table, options: ReadOptions) -> Choice:
    """The user's, and the format's where the user says nothing."""
    choice = parse_columns(options.columns)
    taken = {folded(name) for name in choice.names.values()}
    fixed = {role: title for role, title in table.roles.items() if role not in choice and title not in taken}
    return choice if choice.positions else choice._replace(names=fixed | choice.names)


def _reading(body: Table, titles: Sequence[str] | None, roles: Roles, relation: str) -> str:
    """How the file was read, in one line."""
    chosen = {role: index for role, index in roles.items() if not titles or body.roles.get(role) != titles[index]}
    parts = [f"{role} {column_title(titles, chosen[role])}" for role in ROLES if role in chosen]
    only = "" if "relation" in roles else f", all of the relation {relation!r}"
    return f"Read {body.origin} as {body.format}: {', '.join([*parts, counted(len(body), 'row')])}{only}."


class Typed(NamedTuple):
    body: Table  # the rows below the header
    columns: list[pa.ChunkedArray]  # their heads, relations and tails, of which some may be empty
    is_own: bool  # kgbench wrote the table


def table_triples(table: Table, options: ReadOptions) -> Typed:
    """The triples as they were typed, for a caller who knows the labels and so can judge each row."""
    table = unfolded(table)
    choice = _choice(table, options)
    body, header, _ = _below_header(table, choice)
    roles = labelling(_roles(body, header, choice, options))
    if "relation" not in roles and options.relation is None:
        raise body.error(0, "the row is too short: it has no relation. If all rows share one, add data.relation=NAME.")
    is_marked = as_numpy(pc.starts_with(body.columns[body.used[0]], "#"))
    is_whole = np.logical_and.reduce(_filled(body, roles))
    is_skipped = np.where(is_whole, is_marked & bool(options.comments), is_marked | options.skip_incomplete)
    _require_rows(body := body.keep(~is_skipped))
    _check_text_lines(table, body, header, roles)
    if not is_whole.any():
        _check_cells(body, roles)
    return Typed(body, _labels(body, header, roles, str(options.relation)), _is_own(header))


def _require_rows(table: Table) -> None:
    if not len(table):
        raise InputError(f"{table.origin} is empty: it holds no facts. Give one head, relation and tail on each row.")


def _below_header(table: Table, choice: Choice) -> tuple[Table, Header | None, list[str]]:
    """The rows that should be facts, the header, and notices about the other rows."""
    _require_rows(table)
    header = find_header(table, choice)
    if table.header:
        if header is None and not choice.positions:
            raise InputError(
                f"{table.origin}: cannot tell which of the columns {quoted(table.header)} are head, relation and "
                "tail. Call them so, or name them in that order with data.columns=[NAME,NAME,NAME], or two for pairs."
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
        is_header = copies_of(header.cells, table, header.readings[0])
        is_fact &= ~is_header
        if repeats := is_header.sum() - 1:
            notices.append(f"{table.origin}: skipped {repeats:,} repeats of the header.")
    _require_rows(body := table.keep(is_fact))
    return body, header, notices


def _roles(body: Table, header: Header | None, choice: Choice, options: ReadOptions) -> Roles:
    if choice.positions:
        return choice.positions
    if header is None:
        roles = positional_roles(body)
    else:
        roles = choose_reading(header.readings, header.cells, body, choice, options.relation is not None)
    return {role: index for role, index in roles.items() if role not in choice.lacking}


def _is_own(header: Header | None) -> bool:
    return header is not None and set(header.cells) >= _OWN_COLUMNS


def _labels(body: Table, header: Header | None, roles: Roles, relation: str) -> list[pa.ChunkedArray]:
    columns = [body.columns[roles[role]] if role in roles else constant(relation, len(body)) for role in TRIPLE]
    is_own_csv = body.widths is not None and _is_own(header)
    return [relabelled(column, unguarded) for column in columns] if is_own_csv else columns


def _dates_unified(column: pa.DictionaryArray) -> Labels:
    has_midnight = as_numpy(pc.ends_with(column.dictionary, " 00:00:00")).any()
    return pc.replace_substring_regex(decoded(column), MIDNIGHT, r"\1") if has_midnight else column


def _usual_width(widths: np.ndarray, least: int) -> int:
    return least + int(np.bincount(widths, minlength=least + 1)[least:].argmax())


def _check_text_lines(table: Table, body: Table, header: Header | None, roles: Roles) -> None:
    """Catch the two slips of quoting that shift or swallow cells without leaving any empty."""
    if table.widths is None or body.widths is None:
        return
    if header is None:
        width = _usual_width(body.widths, len(labelling(roles)))
    else:
        width = len(header.cells) if header.row is None else table.widths[header.row]
    for row in np.flatnonzero(body.filled[width:].any(axis=0))[:1]:
        raise body.error(
            row,
            f"too many cells ({quoted(filter(None, body.cells(row)))}); the other rows have {width}. "
            "Put quotes around a label or number that holds the separator.",
        )
    may_span_lines = np.append(np.diff(body.numbers) > 1, True)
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
