"""The tables of a graph that is given in Python: a DataFrame, triples, a networkx or PyG graph, or a dict of splits."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from kgbench.data.dataset import SPLITS
from kgbench.data.parts import Part, read_parts
from kgbench.data.readers.marks import SPLIT_OF
from kgbench.data.readers.networkx_graph import networkx_table
from kgbench.data.readers.pyg import pyg_table
from kgbench.data.readers.reading import ONLY_RELATION
from kgbench.data.readers.table import Table
from kgbench.data.readers.typed import frame_table
from kgbench.errors import InputError, unknown
from kgbench.files import user_paths


def is_paths(source: Any) -> bool:
    several = source if isinstance(source, list | tuple) and source else [source]
    return all(isinstance(each, str | os.PathLike) for each in several)


def parts_of(source: Any, encoding: str | None, min_columns: int = 3) -> list[Part]:
    """Training facts come first."""
    if is_paths(source):
        return read_parts(user_paths(source), encoding, min_columns)
    if not isinstance(source, dict):
        return [Part(_table(source, None, is_held_out=False))]
    return _parts_of_splits(source, encoding)


def _parts_of_splits(splits: Mapping[Any, Any], encoding: str | None) -> list[Part]:
    places = {key: SPLIT_OF.get(str(key).lower()) for key in splits if key != "nodes"}
    for key in (key for key, place in places.items() if place is None):
        raise unknown("split", str(key), [*SPLITS, "nodes"], "A dict of columns must be made a DataFrame first.")
    if 0 not in places.values():
        raise InputError('A dict of splits needs "train".')
    parts = []
    for key in sorted(splits, key=lambda key: places.get(key) or 0):
        split, value = SPLITS[places.get(key) or 0], splits[key]
        if is_paths(value):
            found = read_parts(user_paths(value), encoding)
        elif value is not None and (key == "train" or len(value)):
            found = [Part(_table(value, f"data[{key!r}]", is_held_out=split != "train"))]
        else:
            continue
        for part in found:
            relation = ONLY_RELATION if len(found) == 1 else part.relation
            parts.append(Part(part.table, relation, split, part.is_false, part.holds_nodes or key == "nodes"))
    return parts


def _is(source: Any, module: str, *classes: str) -> bool:
    """A library that is not loaded cannot have made it."""
    return module in sys.modules and isinstance(source, tuple(getattr(sys.modules[module], name) for name in classes))


def _table(source: Any, origin: str | None, is_held_out: bool) -> Table:
    if _is(source, "networkx", "Graph"):
        return networkx_table(source, origin or "the graph")
    if _is(source, "torch_geometric.data", "Data", "HeteroData"):
        return pyg_table(source, origin or "the graph", is_held_out)
    import pandas as pd

    if isinstance(source, pd.DataFrame):
        return frame_table(source, origin or "the DataFrame")
    if isinstance(source, list | tuple | np.ndarray) or _is(source, "torch", "Tensor"):
        rows = pd.DataFrame(source if isinstance(source, list | tuple) else np.asarray(source))
        titles = {2: ["head", "tail"], 3: ["head", "relation", "tail"]}.get(rows.shape[1])
        return frame_table(rows.set_axis(titles, axis=1) if titles else rows, origin or "the triples")
    raise InputError(
        f"{origin or 'data'} must be a name, a path or a pandas DataFrame, a networkx or PyG graph, triples, or a dict "
        f"of splits; not a {type(source).__name__}."
    )
