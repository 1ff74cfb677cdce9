"""What the formats that hold a whole graph share: nodes and edges with attributes, as two tables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kgbench.data.readers.table import Table
from kgbench.data.readers.titles import folded
from kgbench.data.readers.typed import Records


class GraphTables:
    def __init__(self, origin: str, unit: str | None = None) -> None:
        """`unit` is what the numbers count, if not the nodes and the edges themselves."""
        self._nodes, self._edges = Records(origin, unit or "node"), Records(origin, unit or "edge")

    def add_node(self, label: Any, attributes: Mapping[Any, Any], number: int | None = None) -> None:
        self._nodes.add(_beside({"id": label}, attributes), number)

    def add_edge(
        self, source: Any, target: Any, is_directed: bool, attributes: Mapping[Any, Any], number: int | None = None
    ) -> None:
        own = {"source": source, "target": target}
        if not is_directed or "directed" not in attributes:
            own["directed"] = "true" if is_directed else "false"
        self._edges.add(_beside(own, attributes), number)

    def table(self, format_name: str, notices: tuple[str, ...] = ()) -> Table:
        nodes = replace(self._nodes.table(), roles={"id": "id"})
        roles = {"head": "source", "tail": "target"}
        return replace(self._edges.table(), format=format_name, roles=roles, node_table=nodes, notices=notices)


def _beside(own: dict[str, Any], attributes: Mapping[Any, Any]) -> dict[str, Any]:
    """An attribute may be called `source` or `id` too."""
    return own | {f"{key} attribute" if folded(str(key)) in own else key: value for key, value in attributes.items()}
