"""Where the facts begin: a header never becomes a fact, nor a fact a header."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.indexing import Facts
from kgbench.data.readers.columns import (
    COLUMN_WORDS,
    TRIPLE,
    Choice,
    Roles,
    columns_setting,
    has_known_ends,
    labelling,
    names_the_relation,
    readings_of,
)
from kgbench.data.readers.sides import paired_ends
from kgbench.data.readers.table import Table, among, as_arrow, as_numpy, as_text, decoded, quoted, sample_of
from kgbench.data.readers.titles import folded, id_space, is_reserved, plain
from kgbench.data.readers.values import is_number, numbers_in
from kgbench.errors import InputError, unknown

STANDARD_HEADERS = (TRIPLE, ("subject", "predicate", "object"), ("source", "type", "target"))
SEARCHED_ROWS = 100  # a header may lie below this many rows of titles
ENOUGH_ROWS = 10  # to tell that the first row is unlike the others, though it shares an entity with them
_COMPARED_ROWS = 10_000
RARE = 0.02  # the share of rows that may be as odd as a first row that is taken for a header
NAME_THE_COLUMNS = (
    "If it is a header, name the columns of head, relation and tail: data.columns=[NAME,NAME,NAME], or two for pairs. "
    "If it is a fact, put the header head, relation, tail above it."
)


@dataclass(frozen=True)
class Header:
    readings: list[Roles]  # that its words allow
    cells: list[str]
    row: int | None  # None where the format keeps it apart from the rows


def has_header(table: Table) -> bool:
    rows = map(table.cells, range(min(len(table), SEARCHED_ROWS)))
    return any(has_known_ends(cells, roles) for cells in rows for roles in readings_of(cells, {}))


def find_header(table: Table, choice: Choice) -> Header | None:
    """The header with the columns that the user named, or else with ones that are commonly so named."""
    names, searched = choice.names, range(min(len(table), SEARCHED_ROWS))
    candidates: Mapping[int | None, list[str]] = (
        {None: table.header} if table.header else {row: table.cells(row) for row in searched}
    )
    for row, cells in candidates.items():
        readings = readings_of(cells, names)
        if readings and (row is None or _is_header_row(table, row, readings[0], not names.keys().isdisjoint(TRIPLE))):
            words = [folded(cell) for cell in cells]
            for index in readings[0].values():
                if words.count(words[index]) > 1 and not (choice.positions or id_space(cells[index])):
                    raise InputError(f"{table.origin}: two columns are called {cells[index]!r}. Rename or delete one.")
            return Header(readings, cells, row)
    if table.header and len(table.header) == 2 and not names and not _is_pair(table, table.header):
        if any(map(names_the_relation, table.header)):
            return None
        return Header([{"head": 0, "tail": 1}], table.header, None)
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


def copies_of(cells: Sequence[str] | Mapping[int, str], table: Table, roles: Roles) -> np.ndarray:
    """(rows,) bool: which rows hold the head, relation and tail of these cells, in any letter case."""
    same = np.ones(len(table), dtype=bool)
    for index in labelling(roles).values():
        if same.any() and cells[index].isascii():  # lengths are far quicker to compare
            same &= as_numpy(pc.binary_length(table.columns[index])) == len(cells[index])
    for index in labelling(roles).values():
        if same.any():
            pattern = "^" + "".join(f"\\x{{{ord(letter):x}}}" for letter in cells[index]) + "$"
            column = table.columns[index].filter(as_arrow(same))
            same[same] = as_numpy(pc.match_substring_regex(column, pattern, ignore_case=True))
    return same


def is_unknown_header(table: Table, roles: Roles, by_position: bool, training: Facts | None) -> bool:
    """Whether the first row is a header of unknown words. If it may be one, the reading stops.

    Only a user who gave positions can do without its names. `training` has the facts of the folder's train file, by
    which the first row of a short file is judged.
    """
    if "relation" not in roles:
        return _heads_pairs(table, roles, by_position, training)
    for standard in STANDARD_HEADERS:
        titles = {roles[role]: word for role, word in zip(TRIPLE, standard, strict=True)}
        for row in np.flatnonzero(copies_of(titles, table, roles))[:1]:
            raise _misplaced(table, row)
    cells = table.cells(0)
    triple = [cells[roles[role]] for role in TRIPLE]
    if _recurs(table, 0, roles, "relation") or (training and among(decoded(training.relations), triple[1:2]).any()):
        return False
    others = table.keep(~copies_of(cells, table, roles))
    known = [role for role, words in COLUMN_WORDS.items() if any(words.fullmatch(plain(c)) for c in cells if c[1:])]
    reads_as_header = "relation" in known or len(known) > 1 or _titles_numbers(table, others)
    if training:
        is_odd = not any(among(column, triple[::2]).any() for column in map(decoded, (training.heads, training.tails)))
    else:
        is_odd = _is_odd(triple, others, roles)
    if by_position and is_odd and reads_as_header:
        return True
    if is_odd or reads_as_header:
        lacking = [role for role in TRIPLE if role not in known]
        raise _ambiguous(table, 0, f" As a header, it lacks a {lacking[0]} column." if len(lacking) == 1 else "")
    return False


def _heads_pairs(table: Table, roles: Roles, by_position: bool, training: Facts | None) -> bool:
    """Whether the first row of a file of pairs is a header: it is, if no other row is as unlike the rest."""
    cells = table.cells(0)
    ends, others = [cells[roles[role]] for role in ("head", "tail")], table.keep(~copies_of(cells, table, roles))
    columns = [others.columns[roles[role]] for role in ("head", "tail")]
    if any(map(names_the_relation, ends)) and not by_position:
        raise table.error(0, f"the header {quoted(ends)} lacks a head or a tail. Add that column.")
    if _titles_numbers(table, others):
        return True
    if training:
        columns += map(decoded, (training.heads, training.tails))
    if not len(others) or _is_pair(replace(others, columns=columns), ends):
        return False
    labels = pa.chunked_array([chunk for column in columns for chunk in column.chunks])
    is_new = _occurs_once(labels)[: 2 * len(others)].reshape(2, -1).all(axis=0)
    if len(labels) >= 2 * ENOUGH_ROWS and is_new.mean() <= RARE:
        return True
    if by_position:
        return False
    raise table.error(
        0,
        f"cannot tell whether {quoted(ends)} is a header or a pair. "
        f"Add {columns_setting(ends)} if it is a header, or {columns_setting([1, 2])} if it is a pair.",
    )


def _is_pair(others: Table, ends: Sequence[str]) -> bool:
    """Whether these two cells are entities of the other rows, or are numbered as those are."""
    if any(among(column, ends).any() for column in others.columns):
        return True
    return all(any(_has_shape_of(column, cell) for column in others.columns) for cell in ends)


def _has_shape_of(column: pa.ChunkedArray, cell: str) -> bool:
    """Whether it has cells that differ from this one only in their digits."""
    if not re.search("[0-9]", cell):
        return False
    shape = re.sub("[0-9]+", "0", cell)
    return bool(among(pc.replace_substring_regex(sample_of(column), "[0-9]+", "0"), [shape]).any())


def check_column_names(table: Table, roles: Roles) -> None:
    """pandas takes the first fact of a file that has no header for the names of the columns."""
    index = roles.get("relation", roles["head"])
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
    if "relation" not in roles or not (is_named or has_known_ends(table.cells(row), roles)):
        return _is_unusual_header(table, row, roles, is_named)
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


def _is_unusual_header(table: Table, row: int, roles: Roles, is_named: bool) -> bool:
    """For the titles of pairs, and for words such as gene1 and gene2, which a fact may well have."""
    cells, places = table.cells(row), [roles["head"], roles["tail"]]
    if is_named or is_reserved(cells[places[0]], "head"):
        return True
    below = table.keep(np.arange(len(table)) > row)
    for place in np.flatnonzero(table.filled[places, :row].all(axis=0)):  # facts above it, or titles
        above = table.cells(int(place))
        first_rows = [below.columns[index][:_COMPARED_ROWS] for index in below.used]
        if not above[0].startswith("#") and _is_pair(replace(below, columns=first_rows), list(filter(None, above))):
            return False
    others = below.keep(~copies_of(cells, below, roles))
    spare = [index for index in others.used if index not in places and cells[index]]
    if any(
        among(others.columns[index], [cells[index]]).any() or is_number(as_text([cells[index]]))[0] for index in spare
    ):
        return False
    if has_known_ends(cells, roles) and len(cells[places[0]]) > 1:
        return True
    if paired_ends(cells, places) is None and len(others) < ENOUGH_ROWS:
        return False
    if _titles_numbers(table.keep(np.arange(len(table)) >= row), others) or "relation" in roles:
        return True
    ends = replace(others, columns=[others.columns[index] for index in places])
    return len(others) > 0 and not _is_pair(ends, [cells[index] for index in places])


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
