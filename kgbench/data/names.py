"""data.names: a table of ids and the readable names to show for them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from kgbench.data.dataset import Dataset
from kgbench.data.readers.columns import plain
from kgbench.data.readers.formats import read_table
from kgbench.data.readers.header import SEARCHED_ROWS
from kgbench.data.readers.nonfacts import NULLS
from kgbench.data.readers.table import Table, among, quoted
from kgbench.data.readers.values import is_number
from kgbench.errors import InputError

# Titles of the column of names, from the surest on. In a node table, `label` is as often the node's kind.
_NAME_TITLES = (
    re.compile("((display|full|preferred|pref|entity|node) ?)?name( string)?"),
    re.compile(r"title|caption|pref(erred)? ?label|\w+ name"),
    re.compile("label"),
)
_KIND_TITLE = re.compile(r"(\w+ )?(kind|type|category|class|labels)( name)?")
_ID_TITLE = re.compile(r"(\w+ )?id( \w+)?")
_ROWS_PER_KIND = 4  # ids to each text, from which a column holds kinds, not names
_ENOUGH_ROWS = 8


def with_names(dataset: Dataset, path: Path, encoding: str | None = None) -> Dataset:
    """Rows about other ids are kept apart, for a later graph that has them."""
    table = read_table(path, 2, encoding)
    if len(table.used) < 2:
        raise InputError(f"{path}: data.names needs two columns, the id and its readable name.")
    labels = {*dataset.entities, *dataset.relations, *(dataset.inductive.entities if dataset.inductive else ())}
    titles, table = _below_titles(table, labels)
    id_column = max(table.used, key=lambda index: among(table.columns[index].unique(), labels).sum(), default=0)
    is_named = among(table.columns[id_column], labels)
    if not is_named.any():
        raise InputError(
            f"{path}: data.names holds none of the graph's labels, such as {quoted(dataset.entities[:3])}. "
            "Give the id in one column and its readable name in the other."
        )
    usual_width = 0 if table.widths is None else max(2, np.bincount(table.widths).argmax())
    for row in np.flatnonzero(is_named & table.filled[usual_width:].any(axis=0))[: bool(usual_width)]:
        raise table.error(row, "too many cells. Put quotes around a name that holds the separator.")
    columns = id_column, _name_column(table.keep(is_named), titles, id_column)
    names: dict[str, str] = {}
    for row, (label, name) in enumerate(zip(*(table.columns[index].to_pylist() for index in columns), strict=True)):
        if name and name not in NULLS and names.setdefault(label, name) != name and label in labels:
            raise table.error(row, f"{label!r} has two names, {quoted([names[label], name])}. Keep one.")
    spare = {label: name for label, name in names.items() if label not in labels}
    notices = list(table.notices)
    names = dataset.names | {label: name for label, name in names.items() if label in labels}
    if unnamed := sum(label not in names for label in dataset.entities):
        notices.append(f"{path}: {unnamed:,} of {dataset.num_entities:,} entities have no name, and show their id.")
    inductive = dataset.inductive and replace(dataset.inductive, names=names)
    return replace(dataset, names=names, spare_names=spare, inductive=inductive, notices=(*dataset.notices, *notices))


def _below_titles(table: Table, labels: set[str]) -> tuple[list[str], Table]:
    """The columns' titles in plain form, empty without a header, and the rows below them."""
    titles = table.header or []
    for row in range(0 if titles else min(len(table), SEARCHED_ROWS)):
        words = [plain(cell) for cell in table.cells(row)]
        is_header = any(pattern.fullmatch(word) for pattern in (*_NAME_TITLES, _KIND_TITLE) for word in words)
        is_about_the_graph = not labels.isdisjoint(table.cells(row))
        if is_header and (not is_about_the_graph or any(map(_ID_TITLE.fullmatch, words))):
            titles, table = words, table.keep(np.arange(len(table)) > row)
        if titles or is_about_the_graph:
            break
    return [*map(plain, titles), *[""] * (len(table.columns) - len(titles))], table


def _name_column(table: Table, titles: list[str], id_column: int) -> int:
    """The one that is called so, or else the first beside the id. A node's kind is never its name."""
    others = [index for index in table.used if index != id_column]
    if named := [index for index in others if _NAME_TITLES[0].fullmatch(titles[index])]:
        return named[0]

    def holds_kinds(index: int) -> bool:
        rows, texts = table.filled[index].sum(), pc.count_distinct(table.columns[index]).as_py()
        return bool(_KIND_TITLE.fullmatch(titles[index]) or rows >= max(_ENOUGH_ROWS, _ROWS_PER_KIND * texts))

    distinct = [index for index in others if not holds_kinds(index)]
    for pattern in _NAME_TITLES[1:]:
        if named := [index for index in distinct if pattern.fullmatch(titles[index])]:
            return named[0]
    texts = [index for index in distinct if not is_number(table.columns[index]).all()]
    if distinct and distinct[0] == others[0]:
        return distinct[0]
    if len(texts) == 1:
        return texts[0]
    examples = quoted(filter(None, table.cells(0)))
    raise InputError(
        f"{table.origin}: cannot tell which cell of {examples} is a readable name, and not a kind that many share. "
        "Give the table a header, and call that column name."
    )
