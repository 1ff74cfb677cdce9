"""A networkx graph of any of its four classes. Attributes are read as the columns of a file are."""

from collections.abc import Mapping
from numbers import Number
from typing import Any

import numpy as np

from kgbench.data.readers.graphs import GraphTables
from kgbench.data.readers.table import Table
from kgbench.data.readers.typed import value_text
from kgbench.errors import InputError


def networkx_table(graph: Any, origin: str) -> Table:
    tables, labels, nodes = GraphTables(origin), {}, dict[str, Any]()
    for node, attributes in graph.nodes(data=True):
        labels[node] = label = value_text(node).strip()
        if nodes.setdefault(label, node) != node:
            raise InputError(f"{origin}: the nodes {nodes[label]!r} and {node!r} are spelled alike. Relabel one.")
        tables.add_node(label, _plain(attributes))
    is_directed = graph.is_directed()
    edges = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
    for source, target, *key, attributes in edges:
        named = {"label": key[0]} if key and isinstance(key[0], str) else {}  # a multigraph's keys may be relations
        tables.add_edge(labels[source], labels[target], is_directed, named | _plain(attributes))
    return tables.table("a networkx graph")


def _plain(attributes: Mapping[Any, Any]) -> dict[Any, Any]:
    """Without vectors and other objects."""
    plain: dict[Any, Any] = {}
    for key, value in attributes.items():
        if isinstance(value, str | Number | np.generic):
            plain[key] = value
        elif isinstance(value, list | tuple | set) and all(isinstance(each, str) for each in value):
            plain[key] = sorted(value) if isinstance(value, set) else list(value)
    return plain
