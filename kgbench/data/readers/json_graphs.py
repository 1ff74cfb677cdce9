"""JSON: a list of objects, one object on each line, or the lists of nodes and edges of networkx, KGX and Cytoscape."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from kgbench.data.readers.graphs import GraphTables
from kgbench.data.readers.table import Table
from kgbench.data.readers.typed import Records, records_table
from kgbench.errors import InputError

_EDGE_LISTS = ("edges", "links", "relationships", "rels", "relations", "triples")
_FEW_KEYS = 12
_EXAMPLE = '{"head": …, "relation": …, "tail": …}'


def parse_json(path: Path, text: bytes) -> Any:
    """Numbers stay as they were typed. Several documents, one on each line, are a list."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    above = 0
    try:
        try:
            return decoder.decode(text.decode())
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        documents = []
        for above, line in enumerate(text.splitlines()):  # noqa: B007
            documents += [decoder.decode(line.decode())] if line.strip() else []
        return documents
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {above + error.lineno}: not valid JSON: {error.msg}. Correct it.") from None
    except RecursionError:
        raise InputError(f"Cannot read {path}: it is nested too deeply. Save a flat list of objects.") from None


def is_json_ld(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else document
    return isinstance(first, dict) and not {"@context", "@graph", "@id"}.isdisjoint(first)


def json_table(path: Path, document: Any) -> Table:
    if isinstance(document, dict):
        for wrapper in ("elements", "graph"):  # Cytoscape's, and that of the JSON Graph Format
            if isinstance(inner := document.get(wrapper), dict) and not inner.keys().isdisjoint(_EDGE_LISTS):
                document = document | inner
        if (key := next((key for key in _EDGE_LISTS if key in document), None)) is not None:
            return _node_link_table(path, document, _objects(path, document[key]))
        if (by_id := _records_by_id(document)) is not None:
            return records_table(str(path), by_id).called("JSON")
        document = None if any(isinstance(value, list | dict) for value in document.values()) else [document]
    records = _objects(path, document)
    if records and all(record.get("type") in ("node", "relationship") for record in records):
        return _apoc_table(path, records)
    return records_table(str(path), records).called("JSON")


def _records_by_id(document: dict[str, Any]) -> list[dict[str, Any]] | None:
    """Nodes, as in {"Q42": {"label": …}} or {"Q42": "a name"}. A few plain values are one record instead."""
    if document and all(isinstance(value, dict) for value in document.values()):
        return [_flat(value) | {"id": key} for key, value in document.items()]
    if len(document) > _FEW_KEYS and all(isinstance(value, str) for value in document.values()):
        return [{"id": key, "": value} for key, value in document.items()]
    return None


def _objects(path: Path, value: Any) -> list[dict[str, Any]]:
    if not (isinstance(value, list) and all(isinstance(record, dict) for record in value)):
        raise InputError(f'{path}: JSON must be a list of objects, such as {_EXAMPLE}, or have one under "edges".')
    return value


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """Some formats keep the attributes one level down."""
    flat: dict[str, Any] = {}
    for key in ("data", "properties", "attributes", "metadata"):
        if isinstance(record.get(key), dict):
            flat |= record[key]
    return flat | {key: value for key, value in record.items() if not isinstance(value, dict)}


def _node_link_table(path: Path, document: dict[str, Any], edges: list[dict[str, Any]]) -> Table:
    nodes = document.get("nodes", [])
    if isinstance(nodes, dict):
        nodes = [{"id": key, **value} for key, value in nodes.items() if isinstance(value, dict)]
    node_records, edge_records = Records(str(path), "node"), Records(str(path), "edge")
    for place, node in enumerate(map(_flat, _objects(path, nodes))):
        node_records.add(node if "id" in node else {"id": place} | node)  # d3's links count the nodes
    direction = {"directed": "false"} if document.get("directed") is False else {}
    for edge in edges:
        edge_records.add(direction | _flat(edge))
    return replace(edge_records.table(), format="JSON", node_table=node_records.table())


def _apoc_table(path: Path, records: list[dict[str, Any]]) -> Table:
    graph = GraphTables(str(path), "line")
    for line, record in enumerate(records, 1):
        properties = _flat({"properties": record.get("properties")})
        if record["type"] == "node":
            graph.add_node(record.get("id"), properties | {"_labels": record.get("labels")}, line)
        else:
            start, end = (
                each.get("id") if isinstance(each, dict) else each for each in map(record.get, ("start", "end"))
            )
            graph.add_edge(start, end, True, properties | {"_type": record.get("label")}, line)
    return graph.table("APOC's JSON")
