"""The title of a column: its words, and what Neo4j and Gremlin mark in it."""

import re
from collections.abc import Sequence

# Titles that a format reserves. They outrank any other, since a property may well be called `type` or `source`.
# APOC's option useTypes writes _start:id and _type:label.
_RESERVED = {
    "head": r".*:start_id|~from|_start(:id)?",
    "relation": r".*:type|~label|_type(:label)?|type\(\w+\)",
    "tail": r".*:end_id|~to|_end(:id)?",
    "id": r"(?!_start:|_end:).*:id|~id|_id",
    "types": r"(?!_type:).*:label|~label|_labels|labels\(\w+\)",
    "ignored": r".*:ignore",
}
_OPTIONS = re.compile(r"(?i)(?<=[:_]id)\((?P<space>[^()]*)\)(?=\s*(\{.*\})?$)|\s*\{.*\}$")  # :ID(Person){label:Person}
_VALUE_TYPE = re.compile(
    r"(?i):\s*(string|char|bool(ean)?|byte|short|int|long|float|double|(local)?(date|time|datetime)|duration|point)"
    r"(\(\w+\))?(\[\])?$"
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z]|ID$|[A-Z]$)")


def folded(title: str) -> str:
    return " ".join(title.lstrip("#").casefold().split())


def plain(title: str) -> str:
    """Its words, without case, punctuation or a type of value: "# Head_ID" and "headId:int" are "head id"."""
    bare = _VALUE_TYPE.sub("", _OPTIONS.sub("", title))
    return re.sub(r"[\W_]+", " ", _CAMEL_HUMP.sub(" ", bare).casefold()).strip()


def column_title(titles: Sequence[str] | None, index: int) -> str:
    """As a message names it."""
    return repr(titles[index]) if titles and index < len(titles) and titles[index] else f"in column {index + 1}"


def is_reserved(title: str, role: str) -> bool:
    return re.fullmatch(_RESERVED[role], _OPTIONS.sub("", title).casefold()) is not None


def id_space(title: str) -> str:
    """Person, in :START_ID(Person) and in LDBC's Person.id. Without one, it is empty."""
    if re.fullmatch(r"[A-Z][a-z]\w+\.id", title):
        return title.removesuffix(".id")
    found = _OPTIONS.search(title)
    return (found["space"] or "").strip() if found and ":" in title else ""
