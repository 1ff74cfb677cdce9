"""GraphML, as TinkerPop, Neo4j, networkx, Gephi, igraph and yEd write it."""

from pathlib import Path

from kgbench.data.readers.graphs import GraphTables
from kgbench.data.readers.markup import walk
from kgbench.data.readers.table import Table
from kgbench.errors import InputError

_DRAWN_LABELS = ("NodeLabel", "EdgeLabel")  # yEd keeps the text among the graphics


def graphml_table(path: Path, text: bytes) -> Table:
    document = _Document(path)
    walk(path, text, document.start, document.end)
    return document.graph.table("GraphML")


class _Document:
    def __init__(self, path: Path) -> None:
        self.path, self.graph = path, GraphTables(str(path), "line")
        self.titles: dict[tuple[str, str], str] = {}  # by the kind of element and the key's id
        self.defaults: dict[str, dict[str, str]] = {"node": {}, "edge": {}}
        self.key: dict[str, str] = {}
        self.data_key = ""
        self.open: list[tuple[str, dict[str, str], dict[str, str], int]] = []  # a node may hold a graph
        self.directed = [True]  # by default, in each open graph

    def start(self, name: str, attributes: dict[str, str], line: int) -> None:
        if name == "data":
            self.data_key = attributes.get("key", "")
        elif name in ("node", "edge", "graph"):
            self.open.append((name, attributes, {}, line))
            if name == "graph":
                self.directed.append(attributes.get("edgedefault", "").lower() != "undirected")
        elif name == "key":
            self.key = attributes
            for kind in self._kinds_of_key():
                self.titles[kind, attributes.get("id", "")] = attributes.get("attr.name") or attributes.get("id", "")
        elif name == "hyperedge":
            raise InputError(f"{self.path}, line {line}: a hyperedge is no fact. Write it as a node with edges.")

    def end(self, name: str, text: str) -> None:
        if name == "data" and self.open and text.strip():
            kind, _, values, _ = self.open[-1]
            values[self.titles.get((kind, self.data_key), self.data_key)] = text
        elif name in _DRAWN_LABELS and self.open and text.strip():
            self.open[-1][2].setdefault("label", text)
        elif name == "default":
            for kind in self._kinds_of_key():
                self.defaults[kind][self.titles[kind, self.key.get("id", "")]] = text
        elif name in ("node", "edge", "graph"):
            self._close(*self.open.pop())

    def _kinds_of_key(self) -> list[str]:
        return [kind for kind in self.defaults if self.key.get("for", "all") in (kind, "all")]

    def _close(self, kind: str, attributes: dict[str, str], values: dict[str, str], line: int) -> None:
        if kind == "graph":
            self.directed.pop()
            return
        values = (
            self.defaults[kind] | {key: attributes[key] for key in ("label", "labels") if key in attributes} | values
        )
        if kind == "node":
            self.graph.add_node(attributes.get("id"), values, line)
            return
        own = attributes.get("directed")
        is_directed = self.directed[-1] if own is None else own.lower() in ("true", "1")
        self.graph.add_edge(attributes.get("source"), attributes.get("target"), is_directed, values, line)
