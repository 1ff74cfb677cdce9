"""Which of a header's columns hold the head, the relation and the tail."""

from __future__ import annotations

import itertools
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from kgbench.data.options import Columns
from kgbench.data.readers.table import Table, among
from kgbench.data.readers.titles import folded, plain
from kgbench.data.readers.values import DIRECTIONS, holds_mostly, is_binary, numbers_in
from kgbench.errors import InputError, unknown

Roles = dict[str, int]  # role -> index of its column

TRIPLE = ("head", "relation", "tail")
ROLES = (*TRIPLE, "confidence", "truth", "split")
# The words that go together, from the surest on.
_ENDS = (("head", "tail"), ("subject", "object"), ("source", "target"), ("from", "to"), ("src", "dst"))
_SUFFIX = "( ?(id|name|label|entity|node))?"
COLUMN_WORDS = {
    "head": re.compile(f"(head|subject|source|from|src){_SUFFIX}|h|s"),
    "relation": re.compile(
        f"(relation|relationship|predicate|type|rel|edge|metaedge|property|interaction)({_SUFFIX}| ?type)|r|p"
    ),
    "tail": re.compile(f"(tail|object|target|to|dst){_SUFFIX}|t|o"),
    "confidence": re.compile("conf|confidence( score)?"),
}
_SURE_RELATION = re.compile("(relation|relationship|predicate|rel)( ?(name|label|type))?")
_NO_ENTITY = re.compile(
    r".*\b(index|unnamed|date|time|year|notes?|comments?|description|text|sentence|evidence|ref|references?|url|pmid"
    r"|split|type|kind|label|weight|score|count)s?\b.*|(source|target) .*|((edge|row) )?id"
)
_FEW_SOURCES = 20


class Choice(NamedTuple):
    """data.columns: by name or by position, never both."""

    names: dict[str, str]
    positions: Roles
    lacking: set[str]  # roles that no column has, whatever it is called

    def __contains__(self, role: object) -> bool:
        return role in self.names or role in self.positions or role in self.lacking


def parse_columns(columns: Columns | None) -> Choice:
    if columns is None:
        return Choice({}, {}, set())
    if isinstance(columns, str):
        columns = [int(part) if part.strip().isdecimal() else part for part in columns.split(",")]
    if isinstance(columns, Sequence) and len(columns) in (3, 4):
        columns = dict(zip(ROLES, columns, strict=False))
    if isinstance(columns, Mapping):
        for role in set(columns) - set(ROLES):
            raise unknown("key of data.columns", str(role), ROLES)
        lacking = {role for role, value in columns.items() if value in (None, "none") and role not in TRIPLE}
        given = {role: value for role, value in columns.items() if role not in lacking}
        names = {role: value for role, value in given.items() if isinstance(value, str)}
        indices = {role: value - 1 for role, value in given.items() if isinstance(value, int) and value >= 1}
        are_distinct = len({folded(str(value)) for value in given.values()}) == len(given)
        if are_distinct and (len(names) == len(given) or (len(indices) == len(given) and set(TRIPLE) <= set(indices))):
            return Choice(names, indices, lacking)
    raise InputError(
        "data.columns must list different columns for head, relation, tail and, if wanted, confidence: all by name, "
        f"as in [drug,effect,disease], or all by position from 1, as in [1,2,3]. It is {columns!r}."
    )


def readings_of(cells: Sequence[str], names: Mapping[str, str]) -> list[Roles]:
    """The likeliest ways to take these cells for a header, by their words alone. There is none if they make none."""
    titles, words = [folded(cell) for cell in cells], [plain(cell) for cell in cells]
    if any(folded(name) not in titles for name in names.values()):
        return []
    named = {role: titles.index(folded(name)) for role, name in names.items()}
    places = {word: index for index, word in reversed([*enumerate(words)]) if index not in named.values()}
    fitting = {
        role: [named[role]] if role in named else sorted(i for word, i in places.items() if pattern.fullmatch(word))
        for role, pattern in COLUMN_WORDS.items()
    }
    ends = list(itertools.product(fitting["head"], fitting["tail"]))
    ranks = [_rank_of_ends(words[head], words[tail]) for head, tail in ends]
    if fitting["confidence"]:
        named["confidence"] = max(fitting["confidence"], key=lambda index: words[index] == "confidence")
    return [
        named | {"head": head, "relation": relation, "tail": tail}
        for (head, tail), rank in zip(ends, ranks, strict=True)
        if rank == min(ranks)
        for relation in _likeliest_relations(fitting["relation"], words, words[head])
    ]


def _rank_of_ends(head: str, tail: str) -> tuple[int, int]:
    """Lowest is best: words that go together, so that `source` beside `subject` is just another column; then bare."""
    families = (rank for rank, pair in enumerate(_ENDS) if head.startswith(pair[0]) and tail.startswith(pair[1]))
    rank = max(1, next(families, 1 if head == "head" or tail == "tail" else len(_ENDS)))
    bare = {word for pair in _ENDS for word in pair}
    return rank, (head not in bare) + (tail not in bare)


def _likeliest_relations(fitting: list[int], words: Sequence[str], head: str) -> list[int]:
    """`type` may be the type of anything, and `edge id` numbers the rows, so these give way."""
    own = "predicate" if head.startswith("subject") else "relation"  # KGX has both, and keeps the relation in the first
    for is_likely in (own.__eq__, "relation".__eq__, _SURE_RELATION.fullmatch, "edge id".__ne__, bool):
        if likely := [index for index in fitting if is_likely(words[index])]:
            return likely
    return []


def choose_reading(readings: list[Roles], titles: Sequence[str], body: Table, choice: Choice) -> Roles:
    """The one reading that the rows bear out. It lacks the relation where the file is a Gephi table of pairs."""
    directions = {roles["relation"] for roles in readings if holds_mostly(body.columns[roles["relation"]], DIRECTIONS)}
    if directions and "relation" not in choice:
        readings = [roles for roles in readings if roles["relation"] not in directions] or [
            gephi for roles in readings for gephi in _gephi_readings(roles, titles, body)
        ]
    for role in TRIPLE:
        if len(readings) == 1 and role in readings[0] and role not in choice:
            readings = [*readings, *(readings[0] | {role: rival} for rival in _rivals(role, readings[0], titles, body))]
    if len(readings) > 1:
        role = next(role for role in TRIPLE if readings[0].get(role) != readings[1].get(role))
        commands = (
            columns_setting([titles[roles[each]] for each in TRIPLE if each in roles]) for roles in readings[:3]
        )
        raise InputError(
            f"{body.origin}: the {role} could be the column {titles[readings[0][role]]!r} or "
            f"{titles[readings[1][role]]!r}. Add {' or '.join(commands)}."
        )
    return readings[0]


def _gephi_readings(roles: Roles, titles: Sequence[str], body: Table) -> list[Roles]:
    """Gephi's `Type` says whether an edge is directed. What the edge means is under `Label` or `Kind`, if anywhere."""
    pairs = {role: index for role, index in roles.items() if role != "relation"}
    return [pairs | {"relation": index} for index in _labelling(titles, body)] or [pairs]


def _labelling(titles: Sequence[str], body: Table) -> list[int]:
    named = [index for index in body.used if index < len(titles) and plain(titles[index]) in ("label", "kind")]
    return [index for index in named if not _holds_truth(body, index)]


def _holds_truth(body: Table, index: int) -> bool:
    return is_binary(numbers_in(body.columns[index])[body.filled[index]])


def _rivals(role: str, roles: Roles, titles: Sequence[str], body: Table) -> list[int]:
    """Other columns for a role, if `source` looks like provenance, `target` like a truth, or `type` never varies."""
    if role == "relation":
        is_constant = plain(titles[roles[role]]) == "type" and pc.count_distinct(body.columns[roles[role]]).as_py() == 1
        return _labelling(titles, body) if is_constant else []
    column, other = body.columns[roles[role]], body.columns[roles["tail" if role == "head" else "head"]]
    spare = [
        index
        for index in body.used
        if index < len(titles) and index not in roles.values() and body.filled[index].all()
        if titles[index] and not _NO_ENTITY.fullmatch(plain(titles[index]))
    ]
    if not spare or plain(titles[roles[role]]) not in ("source", "target"):
        return []
    if role == "tail":
        return spare if _holds_truth(body, roles[role]) else []
    if among(column, other).any():  # its cells are entities of the graph
        return []
    sources, comes_last = pc.count_distinct(column).as_py(), roles["head"] > roles["tail"]

    def may_be_head(index: int) -> bool:
        if comes_last and index < roles["tail"]:
            return True
        cells = body.columns[index]
        if plain(titles[index]).endswith(" id") or not np.isnan(numbers_in(cells)).all():
            return False
        is_richer = sources <= _FEW_SOURCES and pc.count_distinct(cells).as_py() > 2 * sources
        return bool(is_richer or (index < roles["tail"] and among(cells, other).mean() > 0.5))

    return list(filter(may_be_head, spare))


def columns_setting(columns: Sequence[str] | Mapping[str, str | int]) -> str:
    """The override for these columns, as it is typed into a shell. A title stays text there."""
    if isinstance(columns, Mapping):
        value = "{" + ",".join(f"{role}:{_typed(column)}" for role, column in columns.items()) + "}"
    else:
        value = f"[{','.join(map(_typed, columns))}]"
    setting = f"data.columns={value}"
    return shlex.quote(setting) if re.search(r'[$`"\\!]', setting) else f'"{setting}"'


def _typed(column: str | int) -> str:
    if isinstance(column, int) or re.fullmatch(r"[^\W\d][\w .:-]*", column):
        return str(column)
    return f'"{column}"' if "'" in column else f"'{column}'"
