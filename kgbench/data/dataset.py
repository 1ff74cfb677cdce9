"""A knowledge graph as labelled splits of integer triples."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from kgbench.errors import InputError, unknown
from kgbench.files import atomic_write, damage_explained, read_json, write_json
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import Graph

SPLITS = ("train", "valid", "test")


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Row (h, r, t) of a split is the fact (entities[h], relations[r], entities[t]); an id holds in every split."""

    name: str
    entities: list[str]
    relations: list[str]
    train: np.ndarray  # (rows, 3) int64, as are valid and test
    valid: np.ndarray
    test: np.ndarray
    confidence: dict[str, np.ndarray] | None = None  # split -> (rows,) float32
    inductive: Dataset | None = None  # a graph of other entities with the same relation ids
    names: dict[str, str] = field(default_factory=dict)  # label -> readable name, for output only
    notices: tuple[str, ...] = ()  # what reading did that the user should know

    def __repr__(self) -> str:
        rows = " / ".join(f"{len(self.split(split)):,}" for split in SPLITS)
        return f"{self.name}: {self.num_entities:,} entities, {self.num_relations:,} relations, {rows} facts"

    @property
    def num_entities(self) -> int:
        return len(self.entities)

    @property
    def num_relations(self) -> int:
        return len(self.relations)

    @cached_property
    def graph(self) -> Graph:
        """All that training is given."""
        return Graph(
            self.train, self.num_entities, self.num_relations, self.confidence["train"] if self.confidence else None
        )

    @cached_property
    def relation_names(self) -> dict[str, str]:
        """`names` for relations. Where a relation and an entity share a label, such as 2, the name is the entity's."""
        named = self.names.keys() & self.relations
        return {label: self.names[label] for label in named.difference(self.entities if named else ())}

    def split(self, name: str) -> np.ndarray:
        return {"train": self.train, "valid": self.valid, "test": self.test}[name]

    @property
    def splits(self) -> list[np.ndarray]:
        return [self.split(name) for name in SPLITS]

    def triples(self, *splits: str) -> np.ndarray:
        return np.concatenate([self.split(split) for split in splits])

    def all_triples(self) -> np.ndarray:
        return self.triples(*SPLITS)

    def index(self, triples: np.ndarray) -> KnownTriples:
        """Look-ups over any triples of this vocabulary."""
        return KnownTriples(triples, self.num_entities, self.num_relations)

    @cached_property
    def known(self) -> KnownTriples:
        """The facts of all splits."""
        return self.index(self.all_triples())

    def all_for_training(self) -> Dataset:
        """The same vocabulary with nothing held out."""
        confidence = self.confidence and {
            split: np.concatenate([self.confidence[part] for part in SPLITS])[: None if split == "train" else 0]
            for split in SPLITS
        }
        return replace(self, train=self.all_triples(), valid=self.valid[:0], test=self.test[:0], confidence=confidence)

    def thresholded(self, minimum: float) -> Dataset:
        """An ordinary graph of the same vocabulary, from the rows of at least this confidence."""
        if self.confidence is None:
            raise InputError(f"data.min_confidence needs confidences, and {self.name} has none.")
        train, valid, test = (self.split(s)[self.confidence[s] >= np.float32(minimum)] for s in SPLITS)
        if not len(train):
            highest = self.confidence["train"].max()
            raise InputError(f"data.min_confidence={minimum} leaves no training fact. The highest is {highest:g}.")
        return replace(self, train=train, valid=valid, test=test, confidence=None)

    def renumbered(self, vocabulary: list[str]) -> Dataset:
        """The same facts, with each relation numbered by its place in `vocabulary`."""
        places = {label: number for number, label in enumerate(vocabulary)}
        ids = np.array([places[label] for label in self.relations])
        train, valid, test = (np.column_stack([h, ids[r], t]) for h, r, t in (self.split(s).T for s in SPLITS))
        return replace(self, relations=vocabulary, train=train, valid=valid, test=test)

    def with_relations_of(self, trained: Dataset) -> Dataset:
        """This graph of other entities, with the relation ids that a model of `trained` knows."""
        if strangers := sorted(set(self.relations) - set(trained.relations)):
            count = f"{len(strangers):,} relation{'s' * (len(strangers) > 1)}"
            remedy = f"{self.name} has {count} that the training graph lacks: rename them, or remove their facts."
            raise unknown("relation", strangers[0], trained.relations, remedy)
        return self.renumbered(trained.relations)

    def seen_rows(self, split: str) -> np.ndarray:
        """(rows,) bool: whether both entities of the row occur in training."""
        seen = np.zeros(self.num_entities, dtype=bool)
        seen[self.train[:, 0]] = seen[self.train[:, 2]] = True
        triples = self.split(split)
        return seen[triples[:, 0]] & seen[triples[:, 2]]

    @cached_property
    def sha256(self) -> str:
        """A digest of labels, splits and confidences: the same facts give the same one, whatever file held them."""
        arrays = self._arrays()
        outline = [self.entities, self.relations, {key: len(array) for key, array in arrays.items()}]
        digest = hashlib.sha256(json.dumps([*outline, self.inductive and self.inductive.sha256]).encode())
        for array in arrays.values():
            digest.update(array.tobytes())
        return digest.hexdigest()

    def save(self, folder: Path) -> None:
        if self.inductive is not None:
            self.inductive.save(folder / "inductive")
        with atomic_write(folder / "triples.npz") as file:
            np.savez(file, allow_pickle=False, **self._arrays())
        labels = {"name": self.name, "entities": self.entities, "relations": self.relations, "names": self.names}
        write_json(folder / "vocabulary.json", labels)

    @staticmethod
    def is_saved(folder: Path) -> bool:
        return (folder / "vocabulary.json").exists()  # the last file that `save` writes

    @classmethod
    def load(cls, folder: Path) -> Dataset:
        labels, file = read_json(folder / "vocabulary.json"), folder / "triples.npz"
        with damage_explained(file, BadZipFile), np.load(file, allow_pickle=False) as arrays:
            train, valid, test = (arrays[split].astype(np.int64) for split in SPLITS)
            uncertain = "train_confidence" in arrays
            confidence = {split: arrays[f"{split}_confidence"] for split in SPLITS} if uncertain else None
            sizes = [len(labels[kind]) for kind in ("entities", "relations", "entities")]
            if not all(((triples >= 0) & (triples < sizes)).all() for triples in (train, valid, test)):
                raise ValueError("an id is outside the vocabulary")  # compiled loops would not notice
        inductive = cls.load(folder / "inductive") if (folder / "inductive").is_dir() else None
        vocabulary = labels["name"], labels["entities"], labels["relations"]
        return cls(*vocabulary, train, valid, test, confidence, inductive, labels["names"])

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {split: self.split(split).astype("<i4") for split in SPLITS}
        if self.confidence is not None:
            arrays |= {f"{split}_confidence": self.confidence[split].astype("<f4") for split in SPLITS}
        return arrays
