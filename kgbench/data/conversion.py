"""A data set as DataFrames, a networkx graph or PyG's containers. Each reads back with the same splits."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from kgbench.data.readers.pyg import MASKS, UNTYPED

if TYPE_CHECKING:
    from kgbench.data.dataset import Dataset


def as_frames(dataset: Dataset) -> dict[str, pd.DataFrame]:
    entities, relations = (np.array(labels, object) for labels in (dataset.entities, dataset.relations))
    frames = {}
    for split in MASKS:
        facts, false = dataset.split(split), dataset.false.get(split, dataset.train[:0])
        rows = np.concatenate([facts, false])
        columns = {"head": entities[rows[:, 0]], "relation": relations[rows[:, 1]], "tail": entities[rows[:, 2]]}
        if dataset.confidence is not None:
            columns["confidence"] = np.pad(dataset.confidence[split], (0, len(false)))
        if dataset.false:
            columns["truth"] = np.arange(len(rows)) < len(facts)
        if len(dataset.undirected):
            columns["undirected"] = dataset.is_undirected(rows)
        frames[split] = pd.DataFrame(columns)
    nodes = [{"id": label, **_attributes(dataset, label)} for label in dataset.entities]
    if any(len(node) > 1 for node in nodes):
        frames["nodes"] = pd.DataFrame(nodes)
    return frames


def _attributes(dataset: Dataset, label: str) -> dict[str, Any]:
    found = {
        "name": dataset.names.get(label),
        "types": list(dataset.types.get(label, ())),
        "description": dataset.descriptions.get(label),
    }
    return {key: value for key, value in found.items() if value}


def _edge_columns(dataset: Dataset) -> dict[str, np.ndarray]:
    """(facts,) each, in the order of `all_triples`."""
    columns = {}
    if dataset.confidence is not None:
        columns["confidence"] = np.concatenate([dataset.confidence[split] for split in MASKS])
    if len(dataset.undirected):
        columns["undirected"] = dataset.is_undirected(dataset.all_triples())
    return columns


def _splits(dataset: Dataset) -> np.ndarray:
    return np.repeat(list(MASKS), [len(rows) for rows in dataset.splits])


def as_networkx(dataset: Dataset) -> Any:
    import networkx

    graph = networkx.MultiDiGraph(name=dataset.name)
    graph.add_nodes_from((label, _attributes(dataset, label)) for label in dataset.entities)
    columns = {"split": _splits(dataset), **_edge_columns(dataset)}
    if "undirected" in columns:
        columns["directed"] = ~columns.pop("undirected")
    rows = zip(dataset.all_triples().tolist(), *(column.tolist() for column in columns.values()), strict=True)
    for (head, relation, tail), *values in rows:
        label = dataset.relations[relation]
        attributes = dict(zip(columns, values, strict=True))
        graph.add_edge(dataset.entities[head], dataset.entities[tail], label, relation=label, **attributes)
    return graph


def _node_lists(dataset: Dataset, labels: list[str]) -> dict[str, Any]:
    texts = {"name": dataset.names, "description": dataset.descriptions}
    lists = {key: [values.get(label, "") for label in labels] for key, values in texts.items() if values}
    return {"num_nodes": len(labels), "label": labels, **lists}


def _edge_tensors(dataset: Dataset) -> dict[str, Any]:
    import torch

    splits = _splits(dataset)
    columns = {key: splits == split for split, key in MASKS.items()} | _edge_columns(dataset)
    return {key: torch.tensor(column) for key, column in columns.items()}


def as_pyg(dataset: Dataset) -> Any:
    import torch
    from torch_geometric.data import Data

    triples = torch.tensor(dataset.all_triples())
    nodes = _node_lists(dataset, list(dataset.entities))
    if dataset.types:
        nodes["type"] = [dataset.types.get(label, ("",))[0] for label in dataset.entities]
    edges = {"edge_index": triples[:, ::2].T.contiguous(), "edge_type": triples[:, 1].contiguous()}
    return Data(**edges, **_edge_tensors(dataset), **nodes, relations=list(dataset.relations))


def as_hetero(dataset: Dataset) -> Any:
    import torch
    from torch_geometric.data import HeteroData

    data, triples, tensors = HeteroData(), dataset.all_triples(), _edge_tensors(dataset)
    entities = pd.DataFrame({"kind": [dataset.types.get(label, (UNTYPED,))[0] for label in dataset.entities]})
    kinds, places = entities["kind"].to_numpy(), entities.groupby("kind").cumcount().to_numpy()
    for kind, members in entities.groupby("kind").indices.items():
        data[kind].update(_node_lists(dataset, [dataset.entities[number] for number in members]))
    keys = pd.DataFrame({"head": kinds[triples[:, 0]], "relation": triples[:, 1], "tail": kinds[triples[:, 2]]})
    groups: Any = keys.groupby(list(keys)).indices
    for (head, relation, tail), rows in groups.items():
        edge_index = torch.tensor(places[triples[rows][:, ::2]].T.copy())
        columns = {key: tensor[rows] for key, tensor in tensors.items()}
        data[head, dataset.relations[relation], tail].update({"edge_index": edge_index, **columns})
    return data
