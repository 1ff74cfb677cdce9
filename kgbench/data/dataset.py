"""A knowledge graph as labelled splits of integer triples."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from kgbench.data.nodes import Nodes
from kgbench.errors import InputError, unknown
from kgbench.files import atomic_write, damage_explained, read_json, write_json
from kgbench.graph.csr import sorted_distinct
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import EntityInfo, Graph, check_ids

if TYPE_CHECKING:
    from pandas import DataFrame

SPLITS = ("train", "valid", "test")
VOCABULARY, NODES, SPARE_NODES = "vocabulary.json", "nodes.json", "spare-nodes.json"
LOOPING_SHARE = 0.05  # of a relation's heads. Fewer loops are slips, as most real taxonomies have


def no_triples() -> np.ndarray:
    return np.empty((0, 3), np.int64)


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
    names: Mapping[str, str] = field(default_factory=dict)  # label -> readable name, for output only
    types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # entity's label -> its types, the main first
    descriptions: Mapping[str, str] = field(default_factory=dict)  # entity's label -> text about it
    notices: tuple[str, ...] = ()  # what reading did that the user should know
    reading: tuple[str, ...] = ()  # a line for each file, on how it was read
    spare_nodes: Nodes = field(default_factory=Nodes)  # of labels that only a later graph may have
    false: dict[str, np.ndarray] = field(default_factory=dict)  # split -> (rows, 3) that the user marked as false
    withheld: np.ndarray = field(default_factory=no_triples)  # supplied, but too unsure or contradicted to be facts
    undirected: np.ndarray = field(default_factory=no_triples)  # the supplied rows that hold both ways
    reserved: tuple[str, ...] = ()  # the held-out splits that the user brought
    target: tuple[str, ...] = ()  # the relations that the user cares about, if not all
    settled: dict[str, int] = field(default_factory=dict)  # for the audit, by its keys: what reading took out
    spaces: Mapping[str, str] = field(default_factory=dict)  # as in `Nodes`, and so are the literals
    literals: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        rows = " / ".join(f"{len(self.split(split)):,}" for split in SPLITS)
        return f"{self.name}: {self.num_entities:,} entities, {self.num_relations:,} relations, {rows} facts"

    @property
    def num_entities(self) -> int:
        return len(self.entities)

    @property
    def num_relations(self) -> int:
        return len(self.relations)

    @property
    def is_uncertain(self) -> bool:
        """Whether the training facts differ in their confidence."""
        return self.confidence is not None and bool(np.ptp(self.confidence["train"]))

    def required_confidence(self) -> dict[str, np.ndarray]:
        if self.confidence is None:
            raise InputError(
                f"This model learns confidences, and {self.name} has none. Give a file with a fourth column from 0 "
                "to 1, or data=nl27k, cn15k or ppi5k without data.min_confidence; or choose another model."
            )
        return self.confidence

    @cached_property
    def graph(self) -> Graph:
        """All that training is given: the training facts, and the undirected ones turned round too."""
        triples, confidence = self.train, self.confidence["train"] if self.confidence else None
        if len(rows := self._lacking_mirrors(triples)):
            triples = np.concatenate([triples, triples[rows, ::-1]])
            confidence = None if confidence is None else np.concatenate([confidence, confidence[rows]])
        info = EntityInfo(self.entities, self.names, self.types, self.descriptions)
        return Graph(triples, self.num_entities, self.num_relations, confidence, info)

    def is_undirected(self, triples: np.ndarray) -> np.ndarray:
        """(rows,) bool: whether the row was supplied as undirected, either way round."""
        if not len(self.undirected):
            return np.zeros(len(triples), bool)
        return self.supplied_undirected.contains(triples) | self.supplied_undirected.contains(triples[:, ::-1])

    def index_both_ways(self, triples: np.ndarray) -> KnownTriples:
        """Look-ups over these triples and the mirrors of the undirected ones."""
        rows = self._lacking_mirrors(triples)
        return self.index(np.concatenate([triples, triples[rows, ::-1]]) if len(rows) else triples)

    def once_each(self, triples: np.ndarray) -> np.ndarray:
        """The numbers of the rows, in order, without those that turn an earlier one of a symmetric relation round."""
        if not self.symmetric.any():
            return np.arange(len(triples))
        is_turned = self.symmetric[triples[:, 1]] & (triples[:, 0] > triples[:, 2])
        keys = self.known.triple_key(np.where(is_turned[:, None], triples[:, ::-1], triples))
        return np.sort(np.unique(keys, return_index=True)[1])

    def _lacking_mirrors(self, triples: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(self.is_undirected(triples))
        return rows[~self.index(triples[rows]).contains(triples[rows, ::-1])]

    @cached_property
    def supplied_undirected(self) -> KnownTriples:
        return self.index(self.undirected)

    @cached_property
    def symmetric(self) -> np.ndarray:
        """(relations,) bool: those whose facts are all undirected."""
        facts = self.all_triples() if len(self.undirected) else no_triples()
        return np.isin(np.arange(self.num_relations), np.setdiff1d(facts[:, 1], facts[~self.is_undirected(facts), 1]))

    @cached_property
    def loops(self) -> np.ndarray:
        """(rows, 3): the facts that join an entity to itself."""
        return np.concatenate([rows[rows[:, 0] == rows[:, 2]] for rows in self.splits])

    @cached_property
    def looping_relations(self) -> np.ndarray:
        """(relations,) bool: those that join a fair share of their heads to themselves."""
        count = self.num_relations
        looped = np.bincount(self.loops[:, 1], minlength=count)
        if not len(self.loops):
            return looped > 0
        facts = np.concatenate([rows[looped[rows[:, 1]] > 0] for rows in self.splits])
        heads = np.bincount(sorted_distinct(facts[:, 0] * count + facts[:, 1]) % count, minlength=count)
        return looped >= np.maximum(1, LOOPING_SHARE * heads)

    @cached_property
    def is_target(self) -> np.ndarray:
        """(relations,) bool. Without a target, all are."""
        return np.array([not self.target or label in self.target for label in self.relations])

    @cached_property
    def relation_names(self) -> dict[str, str]:
        """`names` for relations. Where a relation and an entity share a label, such as 2, the name is the entity's."""
        named = {label for label in self.relations if label in self.names}
        return {label: self.names[label] for label in named.difference(self.entities if named else ())}

    @cached_property
    def entity_names(self) -> list[str]:
        """By id, each one's name or else its label. Empty where nothing has a name."""
        return list(map(self.names.get, self.entities, self.entities)) if self.names else []

    @cached_property
    def type_table(self) -> tuple[list[str], np.ndarray, np.ndarray]:
        """The types; then each entity's, as (entities + 1,) pointers into places among them."""
        numbers: dict[str, int] = {}
        own = list(map(self.types.get, self.entities, repeat(())))
        places = [numbers.setdefault(name, len(numbers)) for names in own for name in names]
        return list(numbers), np.cumsum([0, *map(len, own)]), np.array(places, np.int64)

    @property
    def nodes(self) -> Nodes:
        return Nodes(self.names, self.types, self.descriptions, self.spaces, self.literals)

    def with_nodes(self, nodes: Nodes) -> Dataset:
        """With these names, types and descriptions. A second graph gains them too."""
        second = self.inductive and self.inductive.with_nodes(self.inductive.nodes | nodes)
        return replace(self, **vars(nodes), inductive=second)

    def qualified_spaces(self) -> list[str]:
        """The id spaces whose labels are as in Person:1."""
        pairs = ((label, types[-1]) for label, types in self.types.items() if ":" in label)
        return sorted({space for label, space in pairs if label.startswith(f"{space}:")})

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
        return self.index_both_ways(self.all_triples())

    @cached_property
    def rejected(self) -> KnownTriples:
        """The supplied rows that are no facts. They are not new either."""
        return self.index_both_ways(np.concatenate([self.withheld, *self.false.values()]))

    def untested_relations(self) -> list[str]:
        """By name, the relations that have facts, but none in the test."""
        untested = np.setdiff1d(np.flatnonzero(np.bincount(self.all_triples()[:, 1])), self.test[:, 1])
        untested = untested[self.is_target[untested]]
        return [self.relation_names.get(self.relations[number], self.relations[number]) for number in untested]

    def keeping(self, is_kept: Mapping[str, np.ndarray]) -> Dataset:
        """Only the rows where a split's (rows,) mask holds. A split without one is kept whole."""
        rows = {split: is_kept.get(split, slice(None)) for split in SPLITS}
        train, valid, test = (self.split(split)[rows[split]] for split in SPLITS)
        confidence = self.confidence and {split: self.confidence[split][rows[split]] for split in SPLITS}
        return replace(self, train=train, valid=valid, test=test, confidence=confidence)

    def all_for_training(self, apart_from: Collection[str] = ()) -> Dataset:
        """The same vocabulary with nothing held out. The facts of the splits `apart_from` are left out altogether."""
        whole = self
        if apart_from:
            apart = self.index_both_ways(self.triples(*apart_from))
            whole = self.keeping({split: ~apart.contains(self.split(split)) for split in SPLITS})
        confidence = whole.confidence and {
            split: np.concatenate([whole.confidence[part] for part in SPLITS])[: None if split == "train" else 0]
            for split in SPLITS
        }
        return replace(self, train=whole.all_triples(), valid=no_triples(), test=no_triples(), confidence=confidence)

    def for_refit(self, refit: bool | str) -> Dataset:
        """What a model learns from under this value of `refit`."""
        return self.all_for_training(self.reserved if refit == "auto" else ()) if refit else self

    def thresholded(self, minimum: float) -> Dataset:
        """An ordinary graph of the same vocabulary, from the rows of at least this confidence."""
        if self.confidence is None:
            raise InputError(f"data.min_confidence needs confidences, and {self.name} has none.")
        is_sure = {split: self.confidence[split] >= np.float32(minimum) for split in SPLITS}
        if not is_sure["train"].any():
            highest = self.confidence["train"].max()
            raise InputError(f"data.min_confidence={minimum} leaves no training fact. The highest is {highest:g}.")
        cut = {split: self.split(split)[~is_sure[split]] for split in SPLITS}
        settled = self.settled | {f"{split}/unsure_rows": len(rows) for split, rows in cut.items()}
        kept, withheld = self.keeping(is_sure), np.concatenate([self.withheld, *cut.values()])
        withheld = withheld[~kept.known.contains(withheld)]  # a public set may give a fact twice
        second = self.inductive.thresholded(minimum) if self.inductive and self.inductive.confidence else self.inductive
        return replace(kept, confidence=None, withheld=withheld, settled=settled, inductive=second)

    def renumbered(self, relations: list[str], entities: list[str] | None = None) -> Dataset:
        """The same rows, numbered by their labels' places in these lists. Rows of other labels are dropped."""
        relation_ids = _places(self.relations, relations)
        entity_ids = np.arange(self.num_entities) if entities is None else _places(self.entities, entities)

        def moved(triples: np.ndarray) -> np.ndarray:
            ids = np.column_stack([entity_ids[triples[:, 0]], relation_ids[triples[:, 1]], entity_ids[triples[:, 2]]])
            return ids[(ids >= 0).all(axis=1)]

        arrays: dict[str, Any] = {key: moved(getattr(self, key)) for key in (*SPLITS, "withheld", "undirected")}
        false = {split: moved(rows) for split, rows in self.false.items()}
        return replace(self, entities=entities or self.entities, relations=relations, false=false, **arrays)

    def rejecting(self, other: Dataset) -> Dataset:
        """Withhold too what `other` rejects of these labels, unless it is a fact here."""
        rows = replace(other, withheld=other.rejected.triples).renumbered(self.relations, self.entities).withheld
        return replace(self, withheld=np.concatenate([self.withheld, rows[~self.known.contains(rows)]]))

    def with_relations_of(self, trained: Dataset) -> Dataset:
        """This graph of other entities, with the relation ids that a model of `trained` knows."""
        if strangers := sorted(set(self.relations) - set(trained.relations)):
            count = f"{len(strangers):,} relations" if len(strangers) > 1 else "1 relation"
            remedy = f"{self.name} has {count} that the training graph lacks: rename them, or remove their facts."
            raise unknown("relation", strangers[0], trained.relations, remedy)
        return replace(self.renumbered(trained.relations), target=trained.target)

    def seen_rows(self, split: str) -> np.ndarray:
        """(rows,) bool: whether both entities of the row occur in training."""
        seen, triples = self.graph.seen_entities, self.split(split)
        return seen[triples[:, 0]] & seen[triples[:, 2]]

    @cached_property
    def sha256(self) -> str:
        """A digest of labels, splits and confidences: the same facts give the same one, whatever file held them."""
        arrays = self._arrays()
        arrays.pop("withheld", None)  # they change no weight and no score
        outline = [self.entities, self.relations, {key: len(array) for key, array in arrays.items()}]
        digest = hashlib.sha256(json.dumps([*outline, self.inductive and self.inductive.sha256, *self.target]).encode())
        for array in arrays.values():
            digest.update(array.tobytes())
        return digest.hexdigest()

    @cached_property
    def label_digests(self) -> dict[str, str]:
        """Each is equal for data sets in which those ids mean the same."""
        labels = {"entities": self.entities, "relations": self.relations}
        return {kind: hashlib.sha256(json.dumps(list(each)).encode()).hexdigest() for kind, each in labels.items()}

    def to_splits(self) -> dict[str, DataFrame]:
        """A DataFrame of labels for each split, and one under "nodes" if there are names, types or descriptions."""
        from kgbench.data.conversion import as_frames

        return as_frames(self)

    def to_networkx(self) -> Any:
        """A MultiDiGraph whose edges have a `relation`, which is also their key, and a `split`."""
        from kgbench.data.conversion import as_networkx

        return as_networkx(self)

    def to_pyg(self) -> Any:
        """A PyG `Data` with these ids, `edge_type`, and the edge masks `train_mask`, `val_mask` and `test_mask`."""
        from kgbench.data.conversion import as_pyg

        return as_pyg(self)

    def to_hetero_data(self) -> Any:
        """A PyG `HeteroData` with a node type for each main type, and the masks of `to_pyg`."""
        from kgbench.data.conversion import as_hetero

        return as_hetero(self)

    def save(self, folder: Path) -> None:
        if self.inductive is not None:
            self.inductive.save(folder / "inductive")
        with atomic_write(folder / "triples.npz") as file:
            np.savez(file, allow_pickle=False, **self._arrays())
        replace(self.nodes, names={}).save(folder / NODES)
        self.spare_nodes.save(folder / SPARE_NODES)  # `load` leaves these, since few commands need them
        write_json(folder / VOCABULARY, self.labels() | {"names": dict(self.names.items())})

    def labels(self) -> dict[str, Any]:
        """What is neither an array nor of the nodes."""
        return {key: getattr(self, key) for key in ("name", "entities", "relations", "target", "reserved")}

    @staticmethod
    def is_saved(folder: Path) -> bool:
        return (folder / VOCABULARY).exists()  # the last file that `save` writes

    @classmethod
    def load(cls, folder: Path, splits: Sequence[np.ndarray] = ()) -> Dataset:
        """`splits` are the folder's three, if the caller has them already."""
        labels = read_json(folder / VOCABULARY)
        return cls.around(folder, labels, replace(Nodes.load(folder / NODES), names=labels["names"]), splits)

    @classmethod
    def around(cls, folder: Path, labels: Mapping[str, Any], nodes: Nodes, splits: Sequence[np.ndarray]) -> Dataset:
        """The folder's, given what `labels` gave when it was saved, and its nodes."""
        file = folder / "triples.npz"
        with damage_explained(file, BadZipFile), np.load(file, allow_pickle=False) as arrays:
            unread = [key for key in arrays if not key.endswith("_confidence") and not (splits and key in SPLITS)]
            triples = {key: arrays[key].astype(np.int64) for key in unread}
            uncertain = "train_confidence" in arrays
            confidence = {split: arrays[f"{split}_confidence"] for split in SPLITS} if uncertain else None
            for rows in triples.values():
                check_ids(rows, len(labels["entities"]), len(labels["relations"]))
            train, valid, test = splits or (triples[split] for split in SPLITS)
        return cls(
            *(labels["name"], labels["entities"], labels["relations"], train, valid, test, confidence),
            inductive=cls.load(folder / "inductive") if (folder / "inductive").is_dir() else None,
            **vars(nodes),
            false={split: triples[f"{split}_false"] for split in SPLITS if f"{split}_false" in triples},
            withheld=triples.get("withheld", no_triples()),
            undirected=triples.get("undirected", no_triples()),
            reserved=tuple(labels.get("reserved", ())),
            target=tuple(labels.get("target", ())),
        )

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays: dict[str, np.ndarray] = {split: self.split(split).astype("<i4") for split in SPLITS}
        if self.confidence is not None:
            arrays |= {f"{split}_confidence": self.confidence[split].astype("<f4") for split in SPLITS}
        others = {f"{split}_false": self.false[split] for split in SPLITS if split in self.false}
        others |= {"undirected": self.undirected, "withheld": self.withheld}
        return arrays | {key: rows.astype("<i4") for key, rows in others.items() if len(rows)}


def _places(labels: list[str], among: list[str]) -> np.ndarray:
    places = {label: number for number, label in enumerate(among)}
    return np.array([places.get(label, -1) for label in labels])
