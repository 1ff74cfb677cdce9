"""Files for `neo4j-admin database import`, and for LOAD CSV into a database that has the nodes.

An accepted suggestion gets its relation as its type. An open one is SUGGESTED, so that no query takes it for a fact.
"""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.errors import InputError
from kgbench.inference.decisions import ACCEPTED, FACT, REJECTED, Decision

_LOADED = "kgbench-review.csv"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def neo4j_files(rows: list[Decision], dataset: Dataset, id_property: str) -> dict[str, str]:
    """`id_property` is the key of a node's id: one for all, or by type, as in `Stock=stock_id,id`."""
    keys = {kind.strip(): key.strip() for kind, _, key in (part.rpartition("=") for part in id_property.split(","))}
    if not all(keys.values()):
        raise InputError(f"{id_property!r} names no id property. Give one, as in id, or by type: Stock=stock_id,id.")
    rows = [row for row in rows if (row.kind, row.decision) != (FACT, ACCEPTED)]  # the database has those
    return _import_files(rows, dataset, {"": "id"} | keys) | _load_files(rows, dataset, {"": "id"} | keys)


def _import_files(rows: list[Decision], dataset: Dataset, keys: dict[str, str]) -> dict[str, str]:
    """A header names one id space for each end, so there is a file for each pair of them."""
    nodes, tables = dataset.nodes, defaultdict[tuple[str, tuple[str, ...]], list[Sequence[Any]]](list)
    header: tuple[str, ...]
    for label in dict.fromkeys(label for row in rows for label in row.triple[::2]):
        (space, own), types = nodes.own_id(label), nodes.types.get(label, ())
        header = f"{_key(types, keys)}:ID{_in(space)}", "name", ":LABEL"
        tables["nodes", header].append((own, nodes.names.get(label, own), ";".join(types)))
    for row in rows:
        (first, head), (second, tail) = nodes.own_id(row.head), nodes.own_id(row.tail)
        header = f":START_ID{_in(first)}", f":END_ID{_in(second)}", ":TYPE", "relation", "probability:double", "reasons"
        kind = {ACCEPTED: row.relation, REJECTED: "REJECTED", None: "SUGGESTED"}[row.decision]
        cells = head, tail, kind, row.relation, row.probability, " | ".join(row.reasons)
        tables[row.decision or "suggested", header].append(cells)
    files, arguments = {}, []
    for number, ((kind, header), table) in enumerate(tables.items(), 1):
        files[f"import/{kind}-{number}.csv"] = _csv([header, *table])
        if kind != REJECTED:
            arguments.append(f"--{'nodes' if kind == 'nodes' else 'relationships'}={kind}-{number}.csv")
    if any(re.search("[\r\n]", str(cell)) for table in tables.values() for cells in table for cell in cells):
        arguments.append("--multiline-fields=true")
    return files | {"import/arguments.txt": "".join(f"{argument}\n" for argument in arguments)}


def _load_files(rows: list[Decision], dataset: Dataset, keys: dict[str, str]) -> dict[str, str]:
    """A statement for each group of like rows, since only a label that is written out lets Neo4j use its index."""
    nodes, groups = dataset.nodes, defaultdict[tuple[Any, ...], list[tuple[Any, ...]]](list)
    for row in rows:
        kinds = (nodes.types.get(label, ())[:1] for label in row.triple[::2])
        cells = nodes.own_id(row.head)[1], row.relation, nodes.own_id(row.tail)[1], " | ".join(row.reasons)
        groups[row.decision, row.relation, *kinds].append((*cells, row.probability))
    undirected = {dataset.relations[number] for number in np.flatnonzero(dataset.symmetric)}
    # Whether LOAD CSV takes a backslash for an escape depends on a setting, so none is written.
    is_coded = any("\\" in text for group in groups.values() for cells in group for text in cells[:4])

    def cell(name: str) -> str:
        return f"replace(replace(row.{name}, '%5C', '\\\\'), '%25', '%')" if is_coded else f"row.{name}"

    def match(end: str, types: tuple[str, ...], ids: Iterable[str]) -> str:
        node, key = end + "".join(f":{_name(kind)}" for kind in types), _name(_key(types, keys))
        if all(map(_WHOLE_NUMBER.fullmatch, ids)):  # which may be stored as text or as numbers
            return f"MATCH ({node}) WHERE {end}.{key} IN [row.{end}, toInteger(row.{end})]"
        return f"MATCH ({node} {{{key}: {cell(end)}}})"

    table: list[Sequence[Any]] = [("batch", "decision", "head", "relation", "tail", "reasons", "probability")]
    scripts = {"decisions": "", "suggestions": ""}
    for number, ((decision, relation, first, second), group) in enumerate(groups.items(), 1):
        for *texts, probability in group:
            texts = [text.replace("%", "%25").replace("\\", "%5C") for text in texts] if is_coded else texts
            table.append((number, decision or "", *texts, probability))
        arrow = "-" if relation in undirected else "->"
        fact = f"(head)-[fact:{_name(relation)}]{arrow}(tail)"
        suggestion = f"(head)-[suggestion:SUGGESTED {{relation: {cell('relation')}}}]{arrow}(tail)"
        evidence = f"+= {{probability: toFloat(row.probability), reasons: {cell('reasons')}}}"
        actions = {
            None: [f"MERGE {suggestion}", f"SET suggestion {evidence}"],
            ACCEPTED: [
                f"OPTIONAL MATCH {suggestion}",
                "DELETE suggestion",
                f"MERGE {fact}",
                f"ON CREATE SET fact {evidence}",
            ],
            REJECTED: [f"OPTIONAL MATCH {suggestion}", f"OPTIONAL MATCH {fact}", "DELETE suggestion, fact"],
        }
        lines = [f"LOAD CSV WITH HEADERS FROM 'file:///{_LOADED}' AS row", f"WITH row WHERE row.batch = '{number}'"]
        lines += [
            match("head", first, (cells[0] for cells in group)),
            match("tail", second, (cells[2] for cells in group)),
        ]
        lines += [*actions[decision], f"RETURN {len(group)} AS expected, count(DISTINCT row) AS matched;"]
        scripts["decisions" if decision else "suggestions"] += "\n".join(lines) + "\n\n"
    return {f"load/{_LOADED}": _csv(table)} | {f"load/{name}.cypher": text for name, text in scripts.items()}


def _key(types: tuple[str, ...], keys: dict[str, str]) -> str:
    return next(keys[kind] for kind in (*types, "") if kind in keys)


def _in(space: str) -> str:
    return f"({space})" if space else ""


def _name(text: str) -> str:
    """Cypher reads \\u0060 as a backtick even within backticks, so a backslash is itself escaped that way."""
    return "`" + text.replace("\\", "\\u005C").replace("`", "``") + "`"


def _csv(rows: Iterable[Sequence[Any]]) -> str:
    """Ids must match letter for letter, so unlike a spreadsheet's cells they get no apostrophe."""
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()
