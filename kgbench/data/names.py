"""data.names: a table of ids and the readable names to show for them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.data.formats import read_table
from kgbench.data.table import quoted
from kgbench.errors import InputError


def with_names(dataset: Dataset, path: Path) -> Dataset:
    """Rows about other ids are passed over, which also disposes of any header or title."""
    table = read_table(path, min_columns=2)
    used = np.flatnonzero(table.filled.any(axis=1))
    if len(used) < 2:
        raise InputError(f"{path}: data.names needs two columns, the id and its readable name.")
    labels = {*dataset.entities, *dataset.relations, *(dataset.inductive.entities if dataset.inductive else ())}
    ids, readable = (table.columns[index].to_pylist() for index in used[:2])
    if len(labels.intersection(readable)) > len(labels.intersection(ids)):
        ids, readable = readable, ids
    usual_width = 0 if table.widths is None else max(2, np.bincount(table.widths).argmax())
    names: dict[str, str] = {}
    for row, (label, name) in enumerate(zip(ids, readable, strict=True)):
        if label not in labels or not name:
            continue
        if usual_width and table.filled[usual_width:, row].any():
            raise table.error(row, "too many cells. Put quotes around a name that holds the separator.")
        if names.setdefault(label, name) != name:
            raise table.error(row, f"{label!r} has two names, {quoted([names[label], name])}. Keep one.")
    if not names:
        raise InputError(
            f"{path}: data.names holds none of the graph's labels, such as {quoted(dataset.entities[:3])}. "
            "Give the id in one column and its readable name in the other."
        )
    notices = list(table.notices)
    names = dataset.names | names
    if unnamed := sum(label not in names for label in dataset.entities):
        notices.append(f"{path}: {unnamed:,} of {dataset.num_entities:,} entities have no name, and show their id.")
    inductive = dataset.inductive and replace(dataset.inductive, names=names)
    return replace(dataset, names=names, inductive=inductive, notices=(*dataset.notices, *notices))
