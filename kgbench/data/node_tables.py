"""data.nodes and data.names: tables of ids, with their names, types and descriptions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgbench.data.dataset import Dataset
from kgbench.data.nodes import Deferred, Nodes, add_types
from kgbench.data.readers.node_columns import NodeColumns, below_titles, id_column, node_columns, space_columns
from kgbench.data.readers.nonfacts import NULLS
from kgbench.data.readers.sides import kind_named
from kgbench.data.readers.table import Table, among, as_arrow, as_numpy, as_text, constant, counted, in_space, quoted
from kgbench.data.readers.titles import column_title, id_space
from kgbench.errors import InputError

_SAMPLED_ROWS = 1000  # of a column called id, which settle the matter if most are in the graph
_DEFINED_NAME = r"(?s)^(?P<name>.*?)(?:, (?P<definition>.*))?$"


def with_node_tables(dataset: Dataset, tables: Sequence[Table], key: str | None = "data.nodes") -> Dataset:
    """Rows about other ids are kept apart, for a later graph that has them.

    `key` is the setting that gave the tables, or None for those that came with the edges and need not say anything.
    """
    graph = _Labels(dataset)
    every = [_NodeRows(table, graph, key) for table in tables if key or len(table)]
    matching = [rows for rows in every if rows.is_known.any()]
    if key and not matching:
        raise InputError(
            f"{tables[0].origin}: {key} holds none of the graph's labels, such as {quoted(dataset.entities[:3])}. "
            "Give the id in one column and its readable name in another."
        )
    found = [rows.nodes(rows.is_known) for rows in matching]
    spare = [rows.nodes(~rows.is_known) for rows in matching if not rows.is_known.all()]
    notices = [notice for table in tables for notice in table.notices]
    notices += [f"{rows.table.origin} has no node of the graph." for rows in every if not rows.is_known.any()]
    nodes = Nodes.merged([*found, dataset.nodes])
    if differing := sum(nodes.names[label] != name for each in found[1:] for label, name in each.names.items()):
        notices.append(
            f"Ids that the node tables name differently, of which the first name is kept: {differing:,}. If they are "
            "different entities, add data.shared_ids=false, or title their columns as in :START_ID(Person)."
        )
    if any(each.names for each in found) and (unnamed := _count_unnamed(dataset, matching)):
        notices.append(f"{unnamed:,} of {dataset.num_entities:,} entities have no name, and show their id.")
    reading = [rows.reading() for rows, each in zip(matching, found, strict=True) if key or each]
    return replace(
        dataset,
        spare_nodes=Nodes.merged([*spare, dataset.spare_nodes]),
        notices=(*dataset.notices, *notices),
        reading=(*dataset.reading, *reading),
    ).with_nodes(nodes)


def _count_unnamed(dataset: Dataset, tables: "Sequence[_NodeRows]") -> int:
    counts = np.bincount(np.concatenate([rows.named for rows in tables]), minlength=dataset.num_entities)
    return sum(
        dataset.entities[each] not in dataset.names for each in np.flatnonzero(counts[: dataset.num_entities] == 0)
    )


class _Labels:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.all = as_text(
            [*dataset.entities, *(dataset.inductive.entities if dataset.inductive else ()), *dataset.relations]
        )

    @cached_property
    def spaces(self) -> list[str]:
        return self.dataset.qualified_spaces()

    def places(self, column: pa.ChunkedArray) -> np.ndarray:
        """(rows,) each cell's place among all labels, or -1."""
        found, places = pc.index_in(column, self.all), np.full(len(column), -1)
        places[as_numpy(pc.is_valid(found))] = as_numpy(found.drop_null())
        return places

    def count_in(self, column: pa.ChunkedArray) -> int:
        return int(np.count_nonzero(np.bincount(self.places(column) + 1)[1:]))

    def of(self, ids: pa.ChunkedArray, space: str) -> pa.ChunkedArray:
        """The labels of ids in this space. A bare id of the graph may be of another."""
        if not space or not (types := self.dataset.types):
            return ids
        is_other = as_arrow(np.array([space not in types.get(label, (space,)) for label in ids.to_pylist()], bool))
        qualified = in_space(space, ids)
        return pc.if_else(pc.or_(is_other, pc.is_in(qualified, self.all)), qualified, ids)


class _NodeRows:
    def __init__(self, table: Table, graph: _Labels, key: str | None) -> None:
        self.names_only = key == "data.names"
        self.titles, self.table = below_titles(table, graph.all)
        if key and len(table.used) < 2 and not any(map(id_space, self.titles)):
            raise InputError(f"{table.origin}: {key} needs two columns, the id and its readable name.")
        self.ids, self.labels = self._ids(graph)
        self.places = graph.places(self.labels)
        self.is_known = self.places >= 0
        if self.is_known.any():
            self._check_widths()
            self.columns = self._columns(graph)

    def _ids(self, graph: _Labels) -> tuple[int, pa.ChunkedArray]:
        """The column of ids, and the labels that they stand for."""
        table = self.table
        if "id" in table.roles and table.roles["id"] in self.titles:
            return (index := self.titles.index(table.roles["id"])), table.columns[index]
        options = {index: graph.of(table.columns[index], id_space(self.titles[index])) for index in table.used}
        for index in (index for index in options if graph.spaces and not id_space(self.titles[index])):
            spaced = (in_space(space, options[index]) for space in self._spaces_of(index, graph))
            options[index] = max([*spaced, options[index]], key=graph.count_in)
        for index in (index for index in options if self.titles[index].lower() == "id"):
            if among(graph.all, first := options[index][:_SAMPLED_ROWS]).sum() > len(first) / 2:
                return index, options[index]
        matches = {index: graph.count_in(labels) for index, labels in options.items()}
        if not options:
            return 0, pa.chunked_array([as_text([])])
        return (index := id_column(self.titles, matches)), options[index]

    def _spaces_of(self, index: int, graph: _Labels) -> list[str | pa.ChunkedArray]:
        """What may give these ids a space: a column of types, a title such as userId, or a name such as users.csv."""
        names = kind_named(self.titles[index]), PurePath(self.table.origin).name.casefold()
        named = [space for space in graph.spaces if any(name.startswith(space.casefold()) for name in names)]
        return [*(self.table.columns[each] for each in space_columns(self.titles)), *named]

    def _check_widths(self) -> None:
        table = self.table
        if table.widths is not None:
            width = max(2, np.bincount(table.widths).argmax(), *(i + 1 for i, title in enumerate(self.titles) if title))
            for row in np.flatnonzero(self.is_known & table.filled[width:].any(axis=0))[:1]:
                raise table.error(row, "too many cells. Put quotes around a name that holds the separator.")

    def _columns(self, graph: _Labels) -> NodeColumns:
        known = self.table.keep(self.is_known)
        is_of_relations = self.places[self.is_known].min() >= len(graph.all) - graph.dataset.num_relations
        columns = node_columns(known, self.titles, self.ids, self.names_only)
        if is_of_relations and not (columns.names or any(self.titles)):  # their names are long
            columns = node_columns(known, self.titles, self.ids, names_only=True)
        if self.names_only and not columns.names:
            raise InputError(
                f"{known.origin}: cannot tell which cell of {quoted(filter(None, known.cells(0)))} is a readable "
                "name, and not a kind that many share. Give the table a header, and call that column name."
            )
        return columns

    def reading(self) -> str:
        """How the table was read, in one line."""
        names, types, descriptions, defined = self.columns
        roles = {"id": [self.ids], "name": names, "type": types, "description": descriptions}
        if defined is not None:
            roles["name, and a description behind its comma,"] = [defined]
        parts = [
            f"{role} {' or '.join(column_title(self.titles, i) for i in each)}" for role, each in roles.items() if each
        ]
        known = f", {self.is_known.sum():,} of them in the graph" if not self.is_known.all() else ""
        return f"Read the nodes of {self.table.origin}: {', '.join(parts)}, {counted(len(self.table), 'row')}{known}."

    def nodes(self, wanted: np.ndarray) -> Nodes:
        rows, columns = self.table.keep(wanted), self.columns
        ids = self.labels if wanted.all() else self.labels.filter(as_arrow(wanted))
        labels = cache(ids.to_pylist)
        names, descriptions = (_first_filled(rows, each) for each in (columns.names, columns.descriptions))
        if columns.defined_name is not None:
            parts = pc.extract_regex(_first_filled(rows, [columns.defined_name]), _DEFINED_NAME)
            names, descriptions = (pc.struct_field(parts, key) for key in ("name", "definition"))
        kinds = [_first_filled(rows, [index]) for index in columns.types]
        if (space := id_space(self.titles[self.ids])) and not self.names_only:
            kinds.append(constant(space, len(rows)))
        if self.is_known[wanted].any():
            self._note_names(rows, ids, names)

        def types() -> dict[str, tuple[str, ...]]:
            found: dict[str, tuple[str, ...]] = {}
            for cells in kinds:
                add_types(found, labels(), cells.to_pylist())
            return found

        def texts(cells: pa.ChunkedArray) -> Mapping[str, str]:
            return Deferred(lambda: _by_label(labels(), cells.to_pylist())) if _is_filled(cells).any() else {}

        has_types = any(_is_filled(cells).any() for cells in kinds)
        return Nodes(texts(names), Deferred(types) if has_types else {}, texts(descriptions))

    def _note_names(self, rows: Table, ids: pa.ChunkedArray, names: pa.ChunkedArray) -> None:
        """Keep which labels get a name, and refuse a second one."""
        self.named = self.places[self.is_known][_is_filled(names)]
        if len(self.named) and np.bincount(self.named).max() > 1:
            first: dict[str, str] = {}
            for row, (label, name) in enumerate(zip(ids.to_pylist(), names.to_pylist(), strict=True)):
                if name and first.setdefault(label, name) != name:
                    raise rows.error(row, f"{label!r} has two names, {quoted([first[label], name])}. Keep one.")


def _is_filled(cells: pa.ChunkedArray) -> np.ndarray:
    return as_numpy(pc.binary_length(cells)) > 0


def _first_filled(rows: Table, columns: Sequence[int]) -> pa.ChunkedArray:
    cells = constant("", len(rows))
    for index in reversed(columns):
        is_empty = among(rows.columns[index], ["", *NULLS])
        cells = pc.if_else(as_arrow(is_empty), cells, rows.columns[index]) if is_empty.any() else rows.columns[index]
    return cells


def _by_label(labels: Sequence[str], cells: Sequence[str]) -> dict[str, str]:
    """A label's first cell that is not empty."""
    found = dict(zip(labels, cells, strict=False))
    if len(found) < len(cells) or "" in cells:
        return {label: cell for label, cell in zip(labels[::-1], cells[::-1], strict=True) if cell}
    return found
