"""data.nodes and data.names: tables of ids, with their names, types and descriptions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.dataset import Dataset
from kgbench.data.nodes import Nodes
from kgbench.data.readers.formats import read_table
from kgbench.data.readers.node_columns import NodeColumns, below_titles, id_column, node_columns
from kgbench.data.readers.nonfacts import NULLS
from kgbench.data.readers.table import Table, among, as_numpy, as_text, quoted
from kgbench.errors import InputError


def with_node_files(dataset: Dataset, paths: Sequence[Path], encoding: str | None = None) -> Dataset:
    return with_node_tables(dataset, [read_table(path, 2, encoding) for path in paths])


def with_names(dataset: Dataset, path: Path, encoding: str | None = None) -> Dataset:
    return with_node_tables(dataset, [read_table(path, 2, encoding)], names_only=True)


def with_node_tables(dataset: Dataset, tables: Sequence[Table], names_only: bool = False) -> Dataset:
    """Rows about other ids are kept apart, for a later graph that has them."""
    labels = as_text(
        [*dataset.entities, *dataset.relations, *(dataset.inductive.entities if dataset.inductive else ())]
    )
    nodes, spare, notices = Nodes(), dataset.spare_nodes, list(dataset.notices)
    for table in tables:
        rows = _NodeRows(table, labels, names_only)
        nodes, spare = rows.nodes(rows.is_known) | nodes, rows.nodes(~rows.is_known) | spare
        notices += table.notices
    if nodes.names and (unnamed := sum(label not in nodes.names for label in dataset.entities)):
        notices.append(f"{unnamed:,} of {dataset.num_entities:,} entities have no name, and show their id.")
    return replace(dataset, spare_nodes=spare, notices=tuple(notices)).with_nodes(dataset.nodes | nodes)


class _NodeRows:
    def __init__(self, table: Table, labels: pa.Array, names_only: bool) -> None:
        key = "data.names" if names_only else "data.nodes"
        if len(table.used) < 2:
            raise InputError(f"{table.origin}: {key} needs two columns, the id and its readable name.")
        self.titles, self.table = below_titles(table, labels)
        table = self.table
        found = {index: pc.index_in(table.columns[index], labels).drop_null() for index in table.used}
        matches = {index: int(np.count_nonzero(np.bincount(as_numpy(each)))) for index, each in found.items()}
        if not any(matches.values()):
            raise InputError(
                f"{table.origin}: {key} holds none of the graph's labels, such as {quoted(labels[:3].to_pylist())}. "
                "Give the id in one column and its readable name in another."
            )
        ids = id_column(self.titles, matches)
        self.labels = table.columns[ids]
        self.is_known = among(self.labels, pa.chunked_array([labels]))
        usual_width = 0 if table.widths is None else max(2, np.bincount(table.widths).argmax())
        for row in np.flatnonzero(self.is_known & table.filled[usual_width:].any(axis=0))[: bool(usual_width)]:
            raise table.error(row, "too many cells. Put quotes around a name that holds the separator.")
        self.columns: NodeColumns = node_columns(table.keep(self.is_known), self.titles, ids, names_only)
        if names_only and not self.columns.names:
            raise InputError(
                f"{table.origin}: cannot tell which cell of {quoted(filter(None, table.cells(0)))} is a readable "
                "name, and not a kind that many share. Give the table a header, and call that column name."
            )

    def nodes(self, wanted: np.ndarray) -> Nodes:
        rows, labels = self.table.keep(wanted), self.labels.filter(pa.array(wanted)).to_pylist()
        names, descriptions = (_first_filled(rows, each) for each in (self.columns.names, self.columns.descriptions))
        if self.columns.defined_name is not None:
            parts = [cell.partition(", ") for cell in _first_filled(rows, [self.columns.defined_name])]
            names, descriptions = [name for name, _, _ in parts], [text for _, _, text in parts]
        named = _by_label(labels, names)
        if len(named) < len(names) and self.is_known[wanted].any():
            for row, (label, name) in enumerate(zip(labels, names, strict=True)):
                if name and named[label] != name:
                    raise rows.error(row, f"{label!r} has two names, {quoted([named[label], name])}. Keep one.")
        types: dict[str, tuple[str, ...]] = {}
        for index in self.columns.types:
            add_types(types, labels, _first_filled(rows, [index]))
        return Nodes(named, types, _by_label(labels, descriptions))


def add_types(types: dict[str, tuple[str, ...]], labels: Iterable[str], cells: Iterable[str]) -> None:
    parse = cache(_types_in)
    for label, cell in zip(labels, cells, strict=True):
        if found := parse(cell):
            types[label] = tuple(dict.fromkeys(types[label] + found)) if label in types else found


def _types_in(cell: str) -> tuple[str, ...]:
    """Several types share a cell as :A:B (APOC), ["A","B"] (Cypher), A;B (Neo4j, Neptune), A|B (KGX) or A::B."""
    if cell.startswith("[") and cell.endswith("]"):
        parts = cell[1:-1].split(",")
    else:
        parts = cell.split(":") if cell.startswith(":") else re.split(r"[;|]|::", cell)
    return tuple(dict.fromkeys(filter(None, (part.strip(" \"'`") for part in parts))))


def _first_filled(rows: Table, columns: Sequence[int]) -> list[str]:
    cells = None
    for index in reversed(columns):
        is_empty = pc.is_in(rows.columns[index], as_text(["", *NULLS]))
        cells = pc.if_else(is_empty, as_text([""])[0] if cells is None else cells, rows.columns[index])
    return [] if cells is None else cells.to_pylist()


def _by_label(labels: Sequence[str], cells: Sequence[str]) -> dict[str, str]:
    """A label's first cell that is not empty."""
    found: Mapping[str, str] = dict(zip(labels, cells, strict=False))
    if len(found) < len(cells) or "" in cells:
        return {label: cell for label, cell in zip(labels[::-1], cells[::-1], strict=True) if cell}
    return dict(found)
