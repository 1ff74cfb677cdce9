"""Which columns hold the head, the relation and the tail, by data.columns or by the words of a header."""

from __future__ import annotations

import itertools
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from kgbench.data.options import Columns
from kgbench.data.readers.sides import ENDS, paired_ends
from kgbench.data.readers.titles import folded, is_reserved, plain
from kgbench.errors import InputError, unknown

Roles = dict[str, int]  # role -> index of its column

TRIPLE = ("head", "relation", "tail")
ROLES = (*TRIPLE, "confidence", "truth", "split")
_SUFFIXES = ("id", "entity", "node", "name", "label")  # of two columns for one end, the earlier identifies it
_SUFFIX = f"( ?({'|'.join(_SUFFIXES)}))?"
COLUMN_WORDS = {
    "head": re.compile(f"(head|subject|source|from|src){_SUFFIX}|h|s"),
    "relation": re.compile(
        f"(relation|relationship|predicate|type|rel|edge|property|interaction)({_SUFFIX}| ?type)"
        "|(link|tie|connection) ?type|metaedge|etype|label e|r|p"
    ),
    "tail": re.compile(f"(tail|object|target|to|dst){_SUFFIX}|t|o"),
    "confidence": re.compile("conf|confidence( score)?"),
}
_AMOUNT = re.compile(r"(\w+ )?(weight|score|rating|count|confidence|probability|timestamp|distance)")
_SURE_RELATION = re.compile("(relation|relationship|predicate|rel)( ?(name|label|type))?")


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
    if isinstance(columns, Sequence) and len(columns) == 2:
        columns = {"head": columns[0], "relation": None, "tail": columns[1]}
    if isinstance(columns, Sequence) and len(columns) in (3, 4):
        columns = dict(zip(ROLES, columns, strict=False))
    if isinstance(columns, Mapping):
        for role in set(columns) - set(ROLES):
            raise unknown("key of data.columns", str(role), ROLES)
        lacking = {role for role, value in columns.items() if value in (None, "none") and role not in ("head", "tail")}
        given = {role: value for role, value in columns.items() if role not in lacking}
        names = {role: value for role, value in given.items() if isinstance(value, str)}
        indices = {role: value - 1 for role, value in given.items() if isinstance(value, int) and value >= 1}
        are_distinct = len({folded(str(value)) for value in given.values()}) == len(given)
        are_placed = len(indices) == len(given) and set(TRIPLE) <= {*indices, *lacking}
        if are_distinct and (len(names) == len(given) or are_placed):
            return Choice(names, indices, lacking)
    raise InputError(
        "data.columns must list different columns for head, relation, tail and, if wanted, confidence: all by name, "
        "as in [drug,effect,disease], or all by position from 1, as in [1,2,3]. Two columns are pairs, of one "
        f"relation. It is {columns!r}."
    )


def labelling(roles: Roles) -> Roles:
    """The columns of head, relation and tail, or of the two that a file of pairs has."""
    return {role: roles[role] for role in TRIPLE if role in roles}


def readings_of(cells: Sequence[str], names: Mapping[str, str]) -> list[Roles]:
    """The likeliest ways to take these cells for a header, by their words alone. There is none if they make none.

    A reading lacks the relation if no word names it.
    """
    titles, words = [folded(cell) for cell in cells], [plain(cell) for cell in cells]
    if any(folded(name) not in titles for name in names.values()):
        return []
    named = {role: titles.index(folded(name)) for role, name in names.items()}
    free = [index for index, cell in enumerate(cells) if cell and index not in named.values()]
    free = [index for index in free if not is_reserved(cells[index], "ignored")]
    places = {words[index]: index for index in reversed(free)}
    fitting = {
        role: sorted(i for w, i in places.items() if pattern.fullmatch(w)) for role, pattern in COLUMN_WORDS.items()
    }
    for role in TRIPLE:
        fitting[role] = [index for index in free if is_reserved(cells[index], role)][:1] or fitting[role]
    fitting |= {role: [index] for role, index in named.items()}
    if fitting["confidence"]:
        named["confidence"] = max(fitting["confidence"], key=lambda index: words[index] == "confidence")
    ends = _likeliest_ends(fitting["head"], fitting["tail"], words)
    if not ends and named.keys().isdisjoint(("head", "tail")):
        pair = paired_ends(cells, free) or _only_two_left(words, free, "relation" in named)
        ends = [pair] if pair else []
    readings = []
    for head, tail in ends:
        relations = _likeliest_relations([i for i in fitting["relation"] if i not in (head, tail)], words, words[head])
        pairs = named | {"head": head, "tail": tail}
        readings += [pairs | {"relation": relation} for relation in relations] or [pairs]
    return readings


def names_the_relation(title: str) -> bool:
    return is_reserved(title, "relation") or _SURE_RELATION.fullmatch(plain(title)) is not None


def has_known_ends(cells: Sequence[str], roles: Roles) -> bool:
    """Whether the words for head and tail are ones that few facts would have."""
    ends = {role: cells[roles[role]] for role in ("head", "tail")}
    return all(is_reserved(cell, role) or COLUMN_WORDS[role].fullmatch(plain(cell)) for role, cell in ends.items())


def _likeliest_ends(heads: list[int], tails: list[int], words: Sequence[str]) -> list[tuple[int, int]]:
    ends = list(itertools.product(heads, tails))
    ranks = [_rank_of_ends(words[head], words[tail]) for head, tail in ends]
    ends = [pair for pair, rank in zip(ends, ranks, strict=True) if rank == min(ranks)]
    suffixes = [{words[pair[side]].rpartition(" ")[2]: pair[side] for pair in ends} for side in (0, 1)]
    if len(ends) > 1 and suffixes[0].keys() == suffixes[1].keys():  # such as an id and a name for each
        return [(suffixes[0][word], suffixes[1][word]) for word in _SUFFIXES if word in suffixes[0]][:1] or ends
    return ends


def _only_two_left(words: Sequence[str], free: list[int], has_relation: bool) -> tuple[int, int] | None:
    """As in drug, relation, disease or in user, item, rating."""
    left = [index for index in free if not (_SURE_RELATION.fullmatch(words[index]) or _AMOUNT.fullmatch(words[index]))]
    return (left[0], left[1]) if len(left) == 2 and (len(free) > 2 or has_relation) else None


def _rank_of_ends(head: str, tail: str) -> tuple[int, int]:
    """Lowest is best: words that go together, so that `source` beside `subject` is just another column; then bare."""
    families = (rank for rank, pair in enumerate(ENDS) if head.startswith(pair[0]) and tail.startswith(pair[1]))
    rank = max(1, next(families, 1 if head == "head" or tail == "tail" else len(ENDS)))
    bare = {word for pair in ENDS for word in pair}
    return rank, (head not in bare) + (tail not in bare)


def _likeliest_relations(fitting: list[int], words: Sequence[str], head: str) -> list[int]:
    """`type` may be the type of anything, and `edge id` numbers the rows, so these give way."""
    own = "predicate" if head.startswith("subject") else "relation"  # KGX has both, and keeps the relation in the first
    for is_likely in (own.__eq__, "relation".__eq__, _SURE_RELATION.fullmatch, "edge id".__ne__, bool):
        if likely := [index for index in fitting if is_likely(words[index])]:
            return likely
    return []


def columns_setting(columns: Sequence[str | int] | Mapping[str, str | int]) -> str:
    """The override for these columns, as it is typed into a shell. A title stays text there."""
    if isinstance(columns, Mapping):
        value = "{" + ",".join(f"{role}:{_typed(column)}" for role, column in columns.items()) + "}"
    else:
        value = f"[{','.join(map(_typed, columns))}]"
    setting = f"data.columns={value}"
    return shlex.quote(setting) if re.search(r'[$`"\\!]', setting) else f'"{setting}"'


def role_setting(role: str, index: int | None, titles: Sequence[str] | None, roles: Roles, choice: Choice) -> str:
    """The override that gives the role this column, or none, and keeps the other columns as they are."""
    kept: dict[str, str | int]
    if titles and not choice.positions:
        kept = {**choice.names, **dict.fromkeys(choice.lacking, "none")}
        kept[role] = "none" if index is None else "".join(titles[index : index + 1]) or f"column {index + 1}"
    else:
        kept = {**{key: place + 1 for key, place in roles.items()}, **dict.fromkeys(choice.lacking, "none")}
        kept.setdefault("relation", "none")
        kept[role] = "none" if index is None else index + 1
    return columns_setting(kept)


def _typed(column: str | int) -> str:
    if isinstance(column, int) or re.fullmatch(r"[^\W\d][\w .:-]*", column):
        return str(column)
    return f'"{column}"' if "'" in column else f"'{column}'"
