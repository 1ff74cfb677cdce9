"""Titles that come in pairs, one for each end: source_id and target_id, gene1 and gene2, a.name and b.name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kgbench.data.readers.titles import id_space, is_reserved, plain

# The words that go together, from the surest on.
ENDS = (("head", "tail"), ("subject", "object"), ("source", "target"), ("from", "to"), ("src", "dst"), ("start", "end"))
_MARKS = (*ENDS, ("source", "destination"), ("origin", "destination"), ("src", "dest"), ("src", "tgt"))
_MARKS_OF_A_STEM = (("1", "2"), ("a", "b"), ("x", "y"), ("left", "right"))  # which say nothing alone
_NOT_AN_END = re.compile(
    r"(.* )?(types?|kind|category|class|labels|date|time|year|lat|lon|lng|pos|position|offset|score|weight|count"
    r"|description|degree|db|database|port|x|y)"
)
_CYPHER = re.compile(r"(?P<variable>[A-Za-z]\w*)\.(?P<key>[A-Za-z_]\w*)|(?P<function>\w+)\((?P<argument>\w+)\)")
_CYPHER_KEYS = ("elementid", "id", "uuid", "uri", "name", "title")  # that identify a node, from the surest on
_ALIKE_VARIABLES = ("ab", "nm", "mn", "st", "so", "ht", "xy", "uv")


class Side(NamedTuple):
    marks: tuple[str, str]
    is_tail: bool
    rest: str  # the title's other words


def sides_of(title: str) -> list[Side]:
    words = re.findall(r"\d+|[^\d ]+", plain(title))
    return [
        Side(marks, bool(marks.index(word)), " ".join(words[:place] + words[place + 1 :]))
        for marks in (*_MARKS, *(_MARKS_OF_A_STEM if len(words) > 1 else ()))
        for place, word in enumerate(words)
        if word in marks
    ]


def paired_ends(titles: Sequence[str], free: Sequence[int]) -> tuple[int, int] | None:
    """The first two of the free columns whose titles differ only in their side, or name a Cypher query's two nodes."""
    sides = {side: index for index in reversed(free) for side in sides_of(titles[index])}
    pairs = [
        (index, sides[side._replace(is_tail=True)])
        for side, index in sides.items()
        if not side.is_tail and side._replace(is_tail=True) in sides and not _NOT_AN_END.fullmatch(side.rest)
    ]
    return _cypher_ends(titles) or min(pairs, default=None)


def _variable_and_key(title: str) -> tuple[str, str] | None:
    found = _CYPHER.fullmatch(title)
    return found and (found["variable"] or found["argument"], (found["key"] or found["function"]).lower())


def _cypher_ends(titles: Sequence[str]) -> tuple[int, int] | None:
    if len(titles) > 1 and titles[0] == titles[1] and id_space(titles[0]):
        return 0, 1
    parts = {index: part for index, title in enumerate(titles) if (part := _variable_and_key(title))}
    relationships = {"r", "rel", *(parts[index][0] for index in parts if is_reserved(titles[index], "relation"))}
    nodes: dict[str, dict[str, int]] = {}
    for index, (variable, key) in parts.items():
        if variable not in relationships and key != "labels":
            nodes.setdefault(variable, {}).setdefault(key, index)
    if len(nodes) != 2:
        return None
    first, second = nodes.values()
    if shared := [key for key in _CYPHER_KEYS[:4] if key in first and key in second]:
        return first[shared[0]], second[shared[0]]
    head, tail = (
        next((keys[key] for key in _CYPHER_KEYS[::-1] if key in keys), min(keys.values())) for keys in (first, second)
    )
    return head, tail


def companions(titles: Sequence[str], end: int) -> dict[int, str]:
    """The other columns about the same end, with what each holds: `type`, for source_type beside source."""
    if own := _variable_and_key(titles[end]):
        parts = {index: _variable_and_key(title) for index, title in enumerate(titles) if index != end}
        return {index: plain(part[1]) for index, part in parts.items() if part and part[0] == own[0]}
    found = {}
    sides, stem = sides_of(titles[end]), kind_named(titles[end])
    for index, title in enumerate(titles):
        for side in sides_of(title):
            for mine in sides:
                if side[:2] == mine[:2]:
                    found[index] = " ".join(word for word in side.rest.split() if word not in mine.rest.split())
        if not sides and stem and plain(title).startswith(f"{stem} "):
            found[index] = plain(title).removeprefix(f"{stem} ")
    return {index: rest for index, rest in found.items() if index != end}


def kind_named(title: str) -> str:
    """user, for userId."""
    return re.sub(r" ?\b(id|index|idx|key|no|number)$", "", plain(title))


def name_one_kind(head: str, tail: str) -> bool:
    """Whether two columns so titled draw on the same ids."""
    if (first := _variable_and_key(head)) and (second := _variable_and_key(tail)):
        return first[0] + second[0] in _ALIKE_VARIABLES or first[0].rstrip("1") == second[0].rstrip("2") or "(" in head
    marks = [{side.marks for side in sides_of(title)} for title in (head, tail)]
    is_terse = max(len(plain(head)), len(plain(tail))) <= 1
    return bool(marks[0] & marks[1]) or kind_named(head) == kind_named(tail) or is_terse
