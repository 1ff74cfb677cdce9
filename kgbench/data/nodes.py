"""What is known of the nodes beside their facts: names, types and descriptions, by label."""

from __future__ import annotations

import json
import re
from collections import UserDict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from kgbench.files import damage_explained, write_json


class Deferred(UserDict[str, Any]):
    """A dict that is built on first use: that takes longer than reading the table, and few models look."""

    def __init__(self, build: Callable[[], dict[str, Any]]) -> None:
        self._build = build

    @cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        built = self._build()
        self._build = lambda: built  # which frees what it was built from, and suits a second thread
        return built

    def __bool__(self) -> bool:
        return True  # none is made for nothing

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.data,)

    def __or__(self, other: Any) -> Any:
        return self.data | dict(other)

    def __ror__(self, other: Any) -> Any:
        return dict(other) | self.data

    def items(self) -> Any:
        return self.data.items()

    def get(self, key: str, default: Any = None) -> Any:
        return self.data.get(key, default)


@dataclass(frozen=True)
class Nodes:
    names: Mapping[str, str] = field(default_factory=dict)  # of entities and relations
    types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the main one first
    descriptions: Mapping[str, str] = field(default_factory=dict)
    # What a label no longer shows, so that results go back under the user's own ids:
    spaces: Mapping[str, str] = field(default_factory=dict)  # its id space, and a colon if the label starts with both
    literals: Mapping[str, str] = field(default_factory=dict)  # the RDF literal, as N-Triples writes it

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __or__(self, other: Nodes) -> Nodes:
        """Where both say something of a label, `other` wins."""
        if not (self and other):
            return self or other
        return Nodes(**{key: {**own, **getattr(other, key)} for key, own in vars(self).items()})

    @staticmethod
    def merged(several: Iterable[Nodes]) -> Nodes:
        """A label's first name and description, and all its types."""
        if len(given := list(filter(None, several))) < 2:
            return given[0] if given else Nodes()
        names, descriptions, types = dict[str, str](), dict[str, str](), dict[str, tuple[str, ...]]()
        spaces, literals = dict[str, str](), dict[str, str]()
        for nodes in reversed(given):
            spaces.update(nodes.spaces)
            literals.update(nodes.literals)
            names.update(nodes.names)
            descriptions.update(nodes.descriptions)
            for label, own in nodes.types.items():
                later = types.get(label, own)
                types[label] = own if later == own else tuple(dict.fromkeys(own + later))
        return Nodes(names, types, descriptions, spaces, literals)

    def or_else(self, other: Nodes) -> Nodes:
        """With those of the mappings that are empty here taken from `other`."""
        return Nodes(**{key: own or getattr(other, key) for key, own in vars(self).items()})

    def own_id(self, label: str) -> tuple[str, str]:
        """Its id space, if it has one, and the id as it was supplied."""
        space = self.spaces.get(label, "")
        return (space[:-1], label.removeprefix(space)) if space.endswith(":") else (space, label)

    def only(self, labels: Collection[str]) -> Nodes:
        return self._mapped(lambda values: {label: value for label, value in values.items() if label in labels})

    def relabelled(self, new_label: Callable[[str], str]) -> Nodes:
        return self._mapped(lambda values: {new_label(label): value for label, value in values.items()})

    def _mapped(self, change: Callable[[Mapping[str, Any]], dict[str, Any]]) -> Nodes:
        return Nodes(*map(change, vars(self).values()))

    def save(self, path: Path) -> None:
        if self or path.exists():
            write_json(path, {key: dict(values.items()) for key, values in vars(self).items()})

    @classmethod
    def load(cls, path: Path) -> Nodes:
        return cls.parsed(path, path.read_bytes()) if path.exists() else cls()

    @classmethod
    def parsed(cls, path: Path, content: bytes) -> Nodes:
        with damage_explained(path, AttributeError):
            stored = json.loads(content)
            types = {label: tuple(each) for label, each in stored["types"].items()}
            return cls(
                stored["names"], types, stored["descriptions"], stored.get("spaces", {}), stored.get("literals", {})
            )


def add_types(types: dict[str, tuple[str, ...]], labels: Iterable[str], cells: Iterable[str]) -> None:
    """Each label's types go behind those that it has already."""
    parse = cache(types_in)
    for label, found in zip(labels, map(parse, cells), strict=True):
        if found:
            types[label] = tuple(dict.fromkeys(types[label] + found)) if label in types else found


def types_in(cell: str) -> tuple[str, ...]:
    """Several types share a cell as :A:B (APOC), ["A","B"] (Cypher), A;B (Neo4j, Neptune), A|B (KGX) or A::B."""
    if cell.startswith("[") and cell.endswith("]"):
        parts = cell[1:-1].split(",")
    else:
        parts = cell.split(":") if cell.startswith(":") else re.split(r"[;|]|::", cell)
    return tuple(dict.fromkeys(filter(None, (part.strip(" \"'`") for part in parts))))
