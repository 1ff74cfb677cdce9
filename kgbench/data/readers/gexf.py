"""GEXF, Gephi's own format, in any version. A dynamic attribute keeps its last value."""

from pathlib import Path

from kgbench.data.readers.graphs import GraphTables
from kgbench.data.readers.markup import walk
from kgbench.data.readers.table import Table
from kgbench.data.readers.values import DIRECTIONS

_DIRECTIONS = DIRECTIONS | {"dir": False, "sim": True, "simple": True, "dou": True, "double": True}  # and 1.0's


def gexf_table(path: Path, text: bytes) -> Table:
    document = _Document(path)
    walk(path, text, document.start, document.end)
    return document.graph.table("GEXF")


class _Document:
    def __init__(self, path: Path) -> None:
        self.graph = GraphTables(str(path), "line")
        self.titles: dict[tuple[str, str], str] = {}  # by the kind of element and the attribute's id
        self.defaults: dict[str, dict[str, str]] = {}
        self.declared_for, self.declared_title = "node", ""
        self.open: list[tuple[str, dict[str, str], dict[str, str], int]] = []  # a node may hold nodes
        self.direction = "undirected"  # the format's default

    def start(self, name: str, attributes: dict[str, str], line: int) -> None:
        if name == "attvalue" and self.open:
            kind, _, values, _ = self.open[-1]
            key = attributes.get("for") or attributes.get("id", "")
            values[self.titles.get((kind, key), key)] = attributes.get("value", "")
        elif name in ("node", "edge"):
            self.open.append((name, attributes, {}, line))
        elif name == "attributes":
            self.declared_for = attributes.get("class", "node")
        elif name == "attribute":
            self.declared_title = attributes.get("title") or attributes.get("id", "")
            self.titles[self.declared_for, attributes.get("id", "")] = self.declared_title
        elif name == "graph":
            self.direction = attributes.get("defaultedgetype", self.direction)

    def end(self, name: str, text: str) -> None:
        if name == "default":
            self.defaults.setdefault(self.declared_for, {})[self.declared_title] = text
        elif name in ("node", "edge"):
            self._close(*self.open.pop())

    def _close(self, kind: str, attributes: dict[str, str], values: dict[str, str], line: int) -> None:
        own = {key: attributes[key] for key in ("label", "kind", "weight") if key in attributes}
        values = self.defaults.get(kind, {}) | own | values
        if kind == "node":
            self.graph.add_node(attributes.get("id"), values, line)
            return
        direction = attributes.get("type", self.direction)
        if direction.lower() not in _DIRECTIONS:  # networkx puts an attribute called `type` here
            values, direction = {"type": direction} | values, self.direction
        is_directed = not _DIRECTIONS.get(direction.lower(), False)
        self.graph.add_edge(attributes.get("source"), attributes.get("target"), is_directed, values, line)
