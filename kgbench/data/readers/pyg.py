"""PyG's Data and HeteroData. A node is labelled by its store's list `label`, or by its index, as in paper:7."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from kgbench.data.nodes import Nodes
from kgbench.data.readers.table import TEXT, Table, as_text, constant
from kgbench.data.readers.typed import typed_table
from kgbench.errors import InputError

MASKS = {"train": "train_mask", "valid": "val_mask", "test": "test_mask"}
UNTYPED = "entity"  # the node type of entities that have none
_PREFIXES = {"train": "train_", "valid": "valid_", "test": "test_"}  # as RelLinkPredDataset has its splits
_ROLES = {"head": "source", "tail": "target"}


def pyg_table(data: Any, origin: str, is_held_out: bool = False) -> Table:
    """Of a held-out split from RandomLinkSplit, only the labelled edges count: the others are training facts."""
    is_hetero = hasattr(type(data), "edge_items")
    stores = dict(data.node_items()) if is_hetero else {"": data}
    edges = data.edge_items() if is_hetero else [(("", "", ""), data)]
    labels = {kind: _labels(kind, store, edges) for kind, store in stores.items()}
    pieces = []
    for (head_kind, relation, tail_kind), store in edges:
        for kind in {head_kind, tail_kind} - labels.keys():
            labels[kind] = _labels(kind, {}, edges)
        for columns in _edge_sets(store, is_held_out, is_hetero or "edge_type" in store, origin):
            heads, tails = columns.pop("edge_index")
            if len(heads) and (max(heads) >= len(labels[head_kind]) or max(tails) >= len(labels[tail_kind])):
                raise InputError(f"{origin}: edge_index names a node that the list `label` lacks. Complete the list.")
            own = {"source": labels[head_kind].take(heads), "target": labels[tail_kind].take(tails)}
            if is_hetero:
                own["relation"] = constant(relation, len(heads))
            elif "relation" in columns and "relations" in store:
                own["relation"] = as_text(store["relations"]).take(columns.pop("relation"))
            pieces.append(pa.table(own | columns))
    if not pieces:
        raise InputError(f"{origin} is empty: it has no edge_index.")
    whole = pa.concat_tables(pieces, promote_options="permissive")
    table = typed_table(origin, whole.column_names, whole.columns)
    return replace(
        table, unit="edge", format=f"PyG's {type(data).__name__}", roles=_ROLES, nodes=_nodes(stores, labels)
    )


def _array(tensor: Any) -> np.ndarray:
    return np.asarray(tensor.detach().cpu())


def _texts(store: Any, key: str) -> Sequence[str]:
    found = store[key] if key in store else ()  # noqa: SIM401
    return found if isinstance(found, list | tuple) and all(isinstance(each, str) for each in found) else ()


def _labels(kind: str, store: Any, edges: Any) -> pa.Array:
    if own := _texts(store, "label"):
        return as_text(own)
    count = 0
    for ends, each in edges:
        for key in (key for key in each.keys() if key.endswith(("edge_index", "edge_label_index"))):  # noqa: SIM118
            for side in (side for side in (0, 1) if ends[2 * side] == kind and each[key].numel()):
                count = max(count, int(each[key][side].max()) + 1)
    return as_text(f"{kind}:{index}" if kind else str(index) for index in range(count))


def _edge_sets(store: Any, is_held_out: bool, has_relations: bool, origin: str) -> list[dict[str, Any]]:
    """The columns of each set of edges in the store."""
    if "train_edge_index" in store:
        return [
            _edges(store, prefix) | {"split": constant(split, store[f"{prefix}edge_index"].shape[1])}
            for split, prefix in _PREFIXES.items()
            if f"{prefix}edge_index" in store
        ]
    sets = []
    if "edge_label_index" in store:
        if "edge_type" in store:
            raise InputError(f"{origin}: edge_label_index has no relations. Give the splits as masks of edge_index.")
        index = _array(store["edge_label_index"])
        truth = _array(store["edge_label"]) != 0 if "edge_label" in store else np.ones(index.shape[1], bool)
        sets.append({"edge_index": index, "truth": truth})
    if "edge_index" in store and not (sets and is_held_out):
        columns = _edges(store, "")
        count = columns["edge_index"].shape[1]
        masks = {split: _array(store[key]) for split, key in MASKS.items() if key in store}
        are_of_edges = has_relations or count != store.num_nodes  # or they split the nodes
        if masks and are_of_edges and all(mask.shape == (count,) for mask in masks.values()):
            columns |= {MASKS[split]: mask.astype(bool) for split, mask in masks.items()}
        sets.append(columns | ({"truth": np.ones(count, bool)} if sets else {}))
    return sets


def _edges(store: Any, prefix: str) -> dict[str, Any]:
    keys = {"edge_index": "edge_index", "relation": "edge_type", "confidence": "confidence", "undirected": "undirected"}
    return {title: _array(store[prefix + key]) for title, key in keys.items() if prefix + key in store}


def _nodes(stores: dict[str, Any], labels: dict[str, pa.Array]) -> Nodes:
    found = []
    for kind, column in labels.items():
        own, store = column.cast(TEXT).to_pylist(), stores.get(kind, {})
        names, kinds, descriptions = (
            {label: text for label, text in zip(own, _texts(store, key), strict=False) if text}
            for key in ("name", "type", "description")
        )
        types = dict.fromkeys(own, (kind,)) if kind not in ("", UNTYPED) else {k: (v,) for k, v in kinds.items()}
        found.append(Nodes(names, types, descriptions))
    return Nodes.merged(found)
