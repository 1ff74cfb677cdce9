"""Where the facts begin: a header never becomes a fact, nor a fact a header."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.indexing import Facts
from kgbench.data.readers.columns import COLUMN_WORDS, TRIPLE, Roles, readings_of
from kgbench.data.readers.table import Table, among, as_numpy, quoted
from kgbench.data.readers.titles import folded, plain
from kgbench.data.readers.values import numbers_in
from kgbench.errors import InputError, unknown

STANDARD_HEADERS = (TRIPLE, ("subject", "predicate", "object"), ("source", "type", "target"))
SEARCHED_ROWS = 100  # a header may lie below this many rows of titles
ENOUGH_ROWS = 10  # to tell that the first row is unlike the others, though it shares an entity with them
RARE = 0.02  # the share of rows that may be as odd as a first row that is taken for a header
NAME_THE_COLUMNS = (
    "If it is a header, name the columns of head, relation and tail: data.columns=[NAME,NAME,NAME]. "
    "If it is a fact, put the header head, relation, tail above it."
)


@dataclass(frozen=True)
class Header:
    readings: list[Roles]  # that its words allow
    cells: list[str]
    row: int | None  # None where the format keeps it apart from the rows


def has_header(table: Table) -> bool:
    return any(readings_of(table.cells(row), {}) for row in range(min(len(table), SEARCHED_ROWS)))


def find_header(table: Table, names: Mapping[str, str]) -> Header | None:
    """The header with the columns that the user named, or else with ones that are commonly so named."""
    searched = range(min(len(table), SEARCHED_ROWS))
    candidates: Mapping[int | None, list[str]] = (
        {None: table.header} if table.header else {row: table.cells(row) for row in searched}
    )
    for row, cells in candidates.items():
        readings = readings_of(cells, names)
        if readings and (row is None or _is_header_row(table, row, readings[0], bool(names))):
            words = [folded(cell) for cell in cells]
            for index in readings[0].values():
                if words.count(words[index]) > 1:
                    raise InputError(f"{table.origin}: two columns are called {cells[index]!r}. Rename or delete one.")
            return Header(readings, cells, row)
    if names:
        wanted = {folded(name) for name in names.values()}
        likeliest = max(
            candidates.values(), key=lambda cells: (len(wanted & {*map(folded, cells)}), sum(map(bool, cells)))
        )
        for name in names.values():
            if folded(name) not in map(folded, likeliest):
                raise InputError(f"{table.origin}: {unknown('column in data.columns', name, filter(None, likeliest))}")
        raise InputError(f"{table.origin}: data.columns must name the columns of head, relation and tail.")
    return None


def copies_of(cells: Sequence[str], table: Table, roles: Roles) -> np.ndarray:
    """(rows,) bool: which rows hold this head, relation and tail, in any letter case."""
    same = np.ones(len(table), dtype=bool)
    for role, cell in zip(TRIPLE, cells, strict=True):
        if same.any():
            pattern = "^" + "".join(f"\\x{{{ord(letter):x}}}" for letter in cell) + "$"
            same &= as_numpy(pc.match_substring_regex(table.columns[roles[role]], pattern, ignore_case=True))
    return same


def is_unknown_header(table: Table, roles: Roles, by_position: bool, training: Facts | None) -> bool:
    """Whether the first row is a header of unknown words. If it may be one, the reading stops.

    Only a user who gave positions can do without its names. `training` has the facts of the folder's train file, by
    which the first row of a short file is judged.
    """
    for standard in STANDARD_HEADERS:
        for row in np.flatnonzero(copies_of(standard, table, roles))[:1]:
            raise _misplaced(table, row)
    cells = table.cells(0)
    triple = [cells[roles[role]] for role in TRIPLE]
    if _recurs(table, 0, roles, "relation") or (training and among(training.relations, triple[1:2]).any()):
        return False
    others = table.keep(~copies_of(triple, table, roles))
    known = [role for role, words in COLUMN_WORDS.items() if any(words.fullmatch(plain(c)) for c in cells if c[1:])]
    reads_as_header = "relation" in known or len(known) > 1 or _titles_numbers(table, others)
    if training:
        is_odd = not any(among(column, triple[::2]).any() for column in (training.heads, training.tails))
    else:
        is_odd = _is_odd(triple, others, roles)
    if by_position and is_odd and reads_as_header:
        return True
    if is_odd or reads_as_header:
        lacking = [role for role in TRIPLE if role not in known]
        raise _ambiguous(table, 0, f" As a header, it lacks a {lacking[0]} column." if len(lacking) == 1 else "")
    return False


def check_column_names(table: Table, roles: Roles) -> None:
    """pandas takes the first fact of a file that has no header for the names of the columns."""
    index = roles["relation"]
    if table.header and index < len(table.header) and among(table.columns[index], [table.header[index]]).any():
        raise InputError(
            f"{table.origin}: the names of its columns, {quoted(table.header)}, look like a fact. "
            "If they are one, read the file with header=None. If not, rename the columns."
        )


def _titles_numbers(table: Table, others: Table) -> bool:
    """Whether the first row has a word above a column of numbers."""
    return len(others) > 1 and any(
        table.filled[index, 0]
        and np.isnan(numbers_in(table.columns[index][:1])[0])
        and not np.isnan(numbers_in(others.columns[index][:SEARCHED_ROWS])).any()
        for index in others.used
    )


def _is_odd(triple: list[str], others: Table, roles: Roles) -> bool:
    """Whether few other rows are as unlike the rest as this one, whose relation occurs nowhere else."""
    heads, relations, tails = (others.columns[roles[role]] for role in TRIPLE)
    if len(others) < ENOUGH_ROWS:
        is_apart = len(others) >= len(TRIPLE) and not any(among(ends, triple[::2]).any() for ends in (heads, tails))
        return is_apart and not (_occurs_once(heads) & _occurs_once(relations) & _occurs_once(tails)).any()
    # A column's title may well be a tail, as in (aspirin, is a, drug), but hardly a head.
    if among(heads, triple[:1]).any():
        return False
    is_alike = _occurs_once(heads) & _occurs_once(relations)
    if not among(tails, triple[2:]).any():
        is_alike &= _occurs_once(tails)
    return bool(is_alike.sum() <= RARE * len(others))


def _occurs_once(column: pa.ChunkedArray) -> np.ndarray:
    ids = as_numpy(pc.dictionary_encode(column.combine_chunks()).indices)
    return np.bincount(ids)[ids] == 1


def _is_header_row(table: Table, row: int, roles: Roles, is_named: bool) -> bool:
    """A row of column words can be a fact, such as (head, type, object): the other rows tell."""
    words = set(map(plain, table.cells(row)))
    is_certain = is_named or any(set(standard) <= words for standard in STANDARD_HEADERS)
    whole = np.logical_and.reduce([table.filled[roles[role], :row] for role in TRIPLE])
    above = (place for place in range(row) if whole[place] and not table.cells(place)[0].startswith("# "))
    if any(_recurs(table, place, roles, "relation") for place in above):  # facts, not titles
        if is_certain:
            raise _misplaced(table, row)
        return False
    if is_certain or not _recurs(table, row, roles, "relation"):
        return True
    if _recurs(table, row, roles, "head") or _recurs(table, row, roles, "tail"):
        return False
    raise _ambiguous(table, row)


def _recurs(table: Table, row: int, roles: Roles, role: str) -> bool:
    """Whether some other fact uses this cell, as a relation or as an entity. Copies of the row do not count."""
    columns = {each: table.columns[roles[each]] for each in TRIPLE}
    same = {each: as_numpy(pc.equal(column, column[int(row)])) for each, column in columns.items()}
    uses = same[role]
    if role != "relation":
        uses = uses | as_numpy(pc.equal(columns["tail" if role == "head" else "head"], columns[role][int(row)]))
    return bool((uses & ~(same["head"] & same["relation"] & same["tail"])).any())


def _ambiguous(table: Table, row: int, hint: str = "") -> InputError:
    cells = quoted(filter(None, table.cells(row)))
    return table.error(row, f"cannot tell whether {cells} is a header or a fact.{hint} {NAME_THE_COLUMNS}")


def _misplaced(table: Table, row: int) -> InputError:
    cells = quoted(filter(None, table.cells(row)))
    return table.error(row, f"{cells} looks like a header, but facts come before it. Put a header above all facts.")
