"""What an edge table says of its heads and tails beside their ids: their id spaces, types and names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.readers.columns import Roles
from kgbench.data.readers.sides import companions, kind_named, name_one_kind
from kgbench.data.readers.table import Table, among, matching, sample_of
from kgbench.data.readers.titles import id_space, is_reserved
from kgbench.errors import InputError

_TYPE_WORDS = ("type", "types", "kind", "category", "class", "labels", "node type", "entity type")
_NAME_WORDS = ("name", "title", "symbol")


class End(NamedTuple):
    """Each column has a cell for each row."""

    space: str | pa.ChunkedArray = ""  # equal ids in different spaces are different entities
    types: pa.ChunkedArray | None = None
    names: pa.ChunkedArray | None = None

    @property
    def says_anything(self) -> bool:
        return self.types is not None or self.names is not None or bool(self.space)


def read_ends(
    body: Table, titles: Sequence[str] | None, roles: Roles, shared_ids: bool | None, may_ask: bool
) -> tuple[tuple[End, End], set[int]]:
    """The head's and the tail's, and the columns that they take."""
    places = roles["head"], roles["tail"]
    if titles is None or max(places) >= len(titles):
        return (End("head"), End("tail")) if shared_ids is False else (End(), End()), set()
    described = [_described_by(body, titles, place, set(roles.values())) for place in places]
    types, names = (
        [body.columns[each[key]] if key in each else None for each in described] for key in ("type", "name")
    )
    spaces: list[Any] = [id_space(titles[place]) for place in places]
    if shared_ids is False or (shared_ids is None and not any(spaces) and _are_numbered(body, places)):
        if all(column is not None for column in types):
            spaces = types
        elif shared_ids is False:
            spaces = [space or kind_named(titles[place]) for space, place in zip(spaces, places, strict=True)]
        elif may_ask:
            _check_shared_ids(body, [titles[place] for place in places], places)
    head, tail = map(End, ("", "") if shared_ids else spaces, types, names)
    return (head, tail), {index for each in described for index in each.values()}


def _described_by(body: Table, titles: Sequence[str], end: int, taken: set[int]) -> dict[str, int]:
    """The columns of its type and its name. A `label` is either: a name, if it tells the ids apart."""
    found: dict[str, int] = {}
    for index, word in companions(titles, end).items():
        if index in taken or index not in body.used:
            continue
        if word == "label":
            labels, ids = (pc.count_distinct(body.columns[each]).as_py() for each in (index, end))
            word = "name" if 2 * labels > ids else "type"
        if word in _TYPE_WORDS or word in _NAME_WORDS:
            found.setdefault("type" if word in _TYPE_WORDS else "name", index)
    return found


def _are_numbered(body: Table, places: Sequence[int]) -> bool:
    """Such ids are often counted from 1 for each kind of entity."""
    return all(matching(sample_of(body.columns[place]), r"^\d+$").mean() > 0.5 for place in places)


def _check_shared_ids(body: Table, titles: Sequence[str], places: Sequence[int]) -> None:
    heads, tails = (body.columns[place] for place in places)
    if name_one_kind(*titles) or is_reserved(titles[0], "head") or not (is_shared := among(heads, tails)).any():
        return
    example = heads[int(is_shared.argmax())].as_py()
    raise InputError(
        f"{body.origin}: both {titles[0]!r} and {titles[1]!r} have the id {example}. "
        "Add data.shared_ids=true if that is one entity, or data.shared_ids=false if each column has ids of its own."
    )
