"""Starting a network from vectors that were learned elsewhere, matched by label."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.data.dataset import Dataset
from kgbench.errors import InputError
from kgbench.files import user_path
from kgbench.nn.network import Network
from kgbench.nn.table import resize

if TYPE_CHECKING:
    from kgbench.data.vector_files import LabelledVectors


@dataclass(frozen=True)
class Pretrained:
    origin: str  # as messages name it
    entities: LabelledVectors
    relations: LabelledVectors | None = None
    reverses: LabelledVectors | None = None  # of the relations, where a model has them
    learned_from: Dataset | None = None  # its `train` is what the vectors have seen, where that is known

    @classmethod
    def of(cls, source: Any) -> Pretrained:
        """From a file, a folder of `kgbench export`, a dict of vectors by label, or a DataFrame indexed by label."""
        from kgbench.data.vector_files import labelled, read_vectors

        if isinstance(source, str | os.PathLike):
            if not (path := user_path(source)).is_dir():
                return cls(str(path), read_vectors(path))
            if not (path / "entities.parquet").exists():
                raise InputError(f"{path} has no entities.parquet. Give a folder that `kgbench export` wrote.")
            return cls(str(path), read_vectors(path / "entities.parquet"), read_vectors(path / "relations.parquet"))
        if isinstance(source, Mapping):
            return cls("init_from", labelled(list(source), [np.asarray(row) for row in source.values()], "init_from"))
        if hasattr(source, "to_numpy"):
            return cls("init_from", labelled(list(source.index), source.to_numpy(), "init_from"))
        raise InputError(f"init_from takes a module, a run, a file or vectors by label, not a {type(source).__name__}.")

    @classmethod
    def of_network(cls, origin: str, network: Network, dataset: Dataset) -> Pretrained:
        """The embedding tables of a network that was trained on `dataset.train`."""
        from kgbench.data.vector_files import labelled

        tables, seen = _tables(network.trained_part(), dataset, origin), np.flatnonzero(dataset.graph.seen_entities)
        entities, relations = (None if table is None else table.detach().cpu().numpy() for table in tables)
        assert entities is not None
        blocks = [] if relations is None else np.split(relations, len(relations) // dataset.num_relations)[:2]
        known = labelled([dataset.entities[number] for number in seen], entities[seen], origin)
        forward, reverse, *_ = (*(labelled(dataset.relations, block, origin) for block in blocks), None, None)
        return cls(origin, known, forward, reverse, dataset)

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for labels, vectors in filter(None, (self.entities, self.relations, self.reverses)):
            digest.update(json.dumps(labels).encode() + vectors.tobytes())
        return digest.hexdigest()

    def matches(self, dataset: Dataset) -> int:
        """How many entities have a vector. None is a mistake."""
        if not (count := len(set(self.entities.labels).intersection(dataset.entities))):
            raise InputError(
                f"{self.origin} has no vector for any entity: its labels are such as {self.entities.labels[0]!r}, "
                f"and the graph's such as {dataset.entities[0]!r}. Use the graph's labels."
            )
        return count

    def seen_rows(self, dataset: Dataset, split: str) -> np.ndarray:
        """(rows,) bool: the held-out facts that these vectors were trained on, so that they can measure nothing."""
        rows = dataset.split(split)
        if self.learned_from is None:
            return np.zeros(len(rows), bool)
        learned = self.learned_from.renumbered(dataset.relations, dataset.entities).train
        return dataset.index_both_ways(learned).contains(rows) & ~dataset.graph.known.contains(rows)

    def refuse_seen_rows(self, dataset: Dataset, splits: tuple[str, ...] = ("valid", "test")) -> None:
        for split in splits:
            if count := int(self.seen_rows(dataset, split).sum()):
                raise InputError(
                    f"{self.origin} was trained on {count:,} of the {split} facts of {dataset.name}, so the scores "
                    "would be too good. Start from a model of the same split, or leave out init_from."
                )

    @torch.no_grad()
    def initialise(self, network: Network, dataset: Dataset) -> None:
        """Labels without a vector keep their random one."""
        self.matches(dataset)
        entities, relations = _tables(network, dataset, "This model")
        _fill(entities, dataset.entities, self.entities)
        if relations is not None:
            for block, given in zip(
                relations.split(dataset.num_relations), (self.relations, self.reverses), strict=False
            ):
                if given is not None and given.vectors.shape[1] == block.shape[1]:
                    _fill(block, dataset.relations, given)


def _tables(network: Network, dataset: Dataset, whose: str) -> tuple[Tensor, Tensor | None]:
    """The embeddings that it learns: of the entities, and beside them any of the relations and their reverses."""
    for module in network.modules():
        entities, relations = getattr(module, "entities", None), getattr(module, "relations", None)
        if isinstance(entities, nn.Embedding) and entities.num_embeddings == dataset.num_entities:
            fits = isinstance(relations, Tensor) and relations.ndim == 2 and not len(relations) % dataset.num_relations
            return entities.weight, relations if fits else None
    raise InputError(f"{whose} has no embedding for each entity, so init_from does not apply. Leave it out.")


def _fill(table: Tensor, labels: list[str], given: LabelledVectors) -> None:
    places = {label: place for place, label in enumerate(given.labels)}
    rows = [row for row, label in enumerate(labels) if label in places]
    vectors, width = torch.from_numpy(given.vectors[[places[labels[row]] for row in rows]]), table.shape[1]
    if vectors.shape[1] > width:  # the directions in which they spread most keep their products best
        vectors = vectors @ torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -width:]
    table[rows] = resize(vectors, width).to(table)
