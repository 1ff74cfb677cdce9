"""Which column is which, and where the facts begin: a header never becomes a fact, nor a fact a header."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from kgbench.data.table import Table, as_numpy, quoted
from kgbench.errors import InputError, unknown

Columns = str | Sequence[str | int] | Mapping[str, str | int]
Roles = dict[str, int]  # role -> index of its column

TRIPLE = ("head", "relation", "tail")
ROLES = (*TRIPLE, "confidence")
STANDARD_HEADERS = (TRIPLE, ("subject", "predicate", "object"), ("source", "type", "target"))
_SUFFIX = "( ?(id|name|label|entity|node|type))?"
COLUMN_WORDS = {
    "head": re.compile(f"(head|subject|source|from|src){_SUFFIX}|h|s"),
    "relation": re.compile(f"(relation|relationship|predicate|type|rel|edge|property){_SUFFIX}|r|p"),
    "tail": re.compile(f"(tail|object|target|to|dst){_SUFFIX}|t|o"),
    "confidence": re.compile("conf|confidence( score)?"),
}
SEARCHED_ROWS = 100  # a header may lie below this many rows of titles
ENOUGH_ROWS = 10  # to tell that the first row is unlike the others
NAME_THE_COLUMNS = (
    "If it is a header, name the columns of head, relation and tail: data.columns=[NAME,NAME,NAME]. "
    "If it is a fact, put the header head, relation, tail above it, or give positions: data.columns=[1,2,3]."
)


@dataclass(frozen=True)
class Header:
    roles: Roles
    cells: list[str]
    row: int | None  # None where the format keeps it apart from the rows


def parse_columns(columns: Columns | None) -> tuple[dict[str, str], Roles]:
    """data.columns as names by role, or else as indices by role."""
    if columns is None:
        return {}, {}
    if isinstance(columns, str):
        columns = [int(part) if part.strip().isdecimal() else part for part in columns.split(",")]
    if isinstance(columns, Sequence) and len(columns) in (3, 4):
        columns = dict(zip(ROLES, columns, strict=False))
    if isinstance(columns, Mapping) and len({_fold(str(value)) for value in columns.values()}) == len(columns):
        for role in set(columns) - set(ROLES):
            raise unknown("key of data.columns", str(role), ROLES)
        names = {role: value for role, value in columns.items() if isinstance(value, str)}
        if len(names) == len(columns):
            return names, {}
        indices = {role: value - 1 for role, value in columns.items() if isinstance(value, int) and value >= 1}
        if len(indices) == len(columns) and set(TRIPLE) <= set(indices):
            return {}, indices
    raise InputError(
        "data.columns must list different columns for head, relation, tail and, if wanted, confidence: all by name, "
        f"as in [drug,effect,disease], or all by position from 1, as in [1,2,3]. It is {columns!r}."
    )


def has_header(table: Table) -> bool:
    return any(_roles(table.cells(row), {}) for row in range(min(len(table), SEARCHED_ROWS)))


def find_header(table: Table, names: Mapping[str, str]) -> Header | None:
    """The header with the columns that the user named, or else with ones that are commonly so named."""
    searched = range(min(len(table), SEARCHED_ROWS))
    candidates: Mapping[int | None, list[str]] = (
        {None: table.header} if table.header else {row: table.cells(row) for row in searched}
    )
    for row, cells in candidates.items():
        if (roles := _roles(cells, names)) and (row is None or _is_header_row(table, row, roles, bool(names))):
            words = [_fold(cell) for cell in cells]
            for index in roles.values():
                if words.count(words[index]) > 1:
                    raise InputError(f"{table.origin}: two columns are called {cells[index]!r}. Rename or delete one.")
            return Header(roles, cells, row)
    if names:
        wanted = {_fold(name) for name in names.values()}
        likeliest = max(
            candidates.values(), key=lambda cells: (len(wanted & {*map(_fold, cells)}), sum(map(bool, cells)))
        )
        for name in names.values():
            if _fold(name) not in map(_fold, likeliest):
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


def check_headerless(table: Table, roles: Roles, first_row_is_odd: bool) -> list[str]:
    """Stop if a row that is about to become a fact may well be a header. Returns notices."""
    for standard in STANDARD_HEADERS:
        for row in np.flatnonzero(copies_of(standard, table, roles))[:1]:
            raise _misplaced(table, row)
    if _recurs(table, 0, roles, "relation"):
        return []
    cells = table.cells(0)
    known = [role for role, words in COLUMN_WORDS.items() if any(words.fullmatch(_plain(c)) for c in cells if c[1:])]
    is_stranger = not (_recurs(table, 0, roles, "head") or _recurs(table, 0, roles, "tail"))
    is_only_stranger = is_stranger and len(table) > ENOUGH_ROWS and _count_strangers(table, roles) == 1
    if first_row_is_odd or is_only_stranger or "relation" in known or len(known) > 1:
        lacking = [role for role in TRIPLE if role not in known]
        raise _ambiguous(table, 0, f" As a header, it lacks a {lacking[0]} column." if len(lacking) == 1 else "")
    return [f"{table.place(0)}: found no header, so {quoted(filter(None, cells))} is a fact."] if is_stranger else []


def _roles(cells: Sequence[str], names: Mapping[str, str]) -> Roles | None:
    """The columns of these cells as a header, if they make one."""
    folded, words = [_fold(cell) for cell in cells], [_plain(cell) for cell in cells]
    if any(_fold(name) not in folded for name in names.values()):
        return None
    roles = {role: folded.index(_fold(name)) for role, name in names.items()}
    words = ["" if index in roles.values() else word for index, word in enumerate(words)]
    for standard in STANDARD_HEADERS:  # a whole one wins, so that "source" beside "subject" is just another column
        if set(standard) <= set(words):
            roles = {role: words.index(word) for role, word in zip(TRIPLE, standard, strict=True)} | roles
    for role, pattern in COLUMN_WORDS.items():
        matches = {word for word in words if pattern.fullmatch(word)}
        if role in matches or len(matches) == 1:
            roles.setdefault(role, words.index(role if role in matches else matches.pop()))
    return roles if set(TRIPLE) <= set(roles) else None


def _is_header_row(table: Table, row: int, roles: Roles, is_named: bool) -> bool:
    """A row of column words can be a fact, such as (head, type, object): the other rows tell."""
    cells = table.cells(row)
    is_certain = is_named or tuple(_plain(cells[roles[role]]) for role in TRIPLE) in STANDARD_HEADERS
    whole = np.logical_and.reduce([table.filled[roles[role], :row] for role in TRIPLE])
    if any(_recurs(table, above, roles, "relation") for above in range(row) if whole[above]):  # facts, not titles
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


def _count_strangers(table: Table, roles: Roles) -> int:
    """Rows whose head, relation and tail each occur only once in their column."""
    is_stranger = np.ones(len(table), dtype=bool)
    for role in TRIPLE:
        ids = as_numpy(pc.dictionary_encode(table.columns[roles[role]].combine_chunks()).indices)
        is_stranger &= np.bincount(ids)[ids] == 1
    return int(is_stranger.sum())


def _ambiguous(table: Table, row: int, hint: str = "") -> InputError:
    cells = quoted(filter(None, table.cells(row)))
    return table.error(row, f"cannot tell whether {cells} is a header or a fact.{hint} {NAME_THE_COLUMNS}")


def _misplaced(table: Table, row: int) -> InputError:
    cells = quoted(filter(None, table.cells(row)))
    return table.error(row, f"{cells} looks like a header, but facts come before it. Put a header above all facts.")


def _fold(cell: str) -> str:
    return " ".join(cell.casefold().split())


def _plain(cell: str) -> str:
    """Without case or punctuation: "# Head_ID" is "head id"."""
    return re.sub(r"[\W_]+", " ", cell.casefold()).strip()
