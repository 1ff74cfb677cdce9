"""Two data sets as one, and the facts that a run folder holds."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kgbench.data.dataset import SPARE_NODES, SPLITS, Dataset, no_triples
from kgbench.data.nodes import Nodes
from kgbench.errors import InputError

WAITING = "waiting"  # in a run's data: the facts of relations that came after its model was trained


def with_labels_of(dataset: Dataset, other: Dataset) -> Dataset:
    """With the labels that only `other` has behind its own, so that every id keeps its meaning."""
    entities, relations = (
        list(dict.fromkeys([*own, *theirs]))
        for own, theirs in ((dataset.entities, other.entities), (dataset.relations, other.relations))
    )
    return replace(dataset, entities=entities, relations=relations)


def united(first: Dataset, second: Dataset) -> Dataset:
    """The rows of both, split by split. If `first` has confidences and `second` none, the facts of that are sure."""
    first = with_labels_of(first, second)
    second = second.renumbered(first.relations, first.entities)
    rows: dict[str, Any] = {
        key: np.concatenate([getattr(first, key), getattr(second, key)]) for key in (*SPLITS, "withheld", "undirected")
    }
    sure = second.confidence or {split: np.ones(len(second.split(split)), np.float32) for split in SPLITS}
    confidence = first.confidence and {split: np.append(first.confidence[split], sure[split]) for split in SPLITS}
    false = {
        split: np.concatenate([each.false.get(split, no_triples()) for each in (first, second)])
        for split in SPLITS
        if split in first.false or split in second.false
    }
    return replace(first, confidence=confidence, false=false, **rows).with_nodes(
        Nodes.merged([first.nodes, second.nodes])
    )


def of_relations(dataset: Dataset, relations: list[str]) -> Dataset:
    """Only the rows of these relations, numbered by their places."""
    is_kept = np.isin(dataset.relations, relations)
    return dataset.keeping({split: is_kept[dataset.split(split)[:, 1]] for split in SPLITS}).renumbered(relations)


def compacted(dataset: Dataset) -> Dataset:
    """In sorted order, and without the labels that no fact has."""
    facts = dataset.all_triples()
    entities = sorted(dataset.entities[number] for number in np.unique(facts[:, ::2]))
    return dataset.renumbered(sorted(dataset.relations[number] for number in np.unique(facts[:, 1])), entities)


def is_addition(other: Dataset, dataset: Dataset) -> bool:
    """Whether `other`, of the same relations, is much smaller, and mostly new facts about the entities of `dataset`."""
    facts = other.all_triples()
    if 2 * len(facts) > sum(map(len, dataset.splits)):
        return False
    known = set(dataset.entities)
    is_about = np.array([label in known for label in other.entities])[facts[:, ::2]].any(1)
    repeats = dataset.known.contains(other.renumbered(dataset.relations, dataset.entities).all_triples())
    return bool(2 * (is_about.sum() - repeats.sum()) > len(facts))


def with_all_stored(dataset: Dataset, folder: Path) -> Dataset:
    """With what its folder keeps aside: the facts that are waiting, and what is known of other nodes."""
    dataset = replace(dataset, spare_nodes=Nodes.load(folder / SPARE_NODES))
    return united(dataset, Dataset.load(folder / WAITING)) if Dataset.is_saved(folder / WAITING) else dataset


def facts_of_run(paths: list[Path]) -> Dataset | None:
    """All that a run folder was supplied with, its updates included, ready to be split anew. None for other paths."""
    if not (runs := [path for path in paths if Dataset.is_saved(path / "data")]):
        return None
    if len(paths) > 1:
        raise InputError(f"{runs[0]} is a run, so give it alone. To add other facts to it, use `kgbench update`.")
    stored = compacted(with_all_stored(Dataset.load(runs[0] / "data"), runs[0] / "data"))
    is_own = {split: np.full(len(stored.split(split)), split in stored.reserved) for split in SPLITS}
    pooled = stored.keeping({split: ~own for split, own in is_own.items()}).all_for_training()
    false = {split: rows for split, rows in stored.false.items() if split in stored.reserved}
    if loose := [rows for split, rows in stored.false.items() if split not in false]:
        false["train"] = np.concatenate(loose)
    kept = stored.keeping(is_own)
    confidence = kept.confidence and pooled.confidence and kept.confidence | {"train": pooled.confidence["train"]}
    reading = (f"Read the facts of the run {runs[0]}.",)
    return replace(kept, train=pooled.train, confidence=confidence, false=false, reading=reading, inductive=None)
