"""Loading a set of the catalogue, with its published splits."""

import csv
from dataclasses import replace
from pathlib import Path

from kgbench.data.catalogue import locate, pinned_files
from kgbench.data.dataset import SPLITS, Dataset
from kgbench.data.indexing import Facts, index_facts
from kgbench.data.options import ReadOptions
from kgbench.data.own import load_own
from kgbench.data.readers.reading import read_facts
from kgbench.data.splitting import as_dataset, merge_duplicates

INDUCTIVE_SUFFIX = "-ind"


def load_public(name: str) -> Dataset:
    dataset = _load_splits(name)
    if name + INDUCTIVE_SUFFIX not in pinned_files():
        return dataset
    twin = _load_splits(name + INDUCTIVE_SUFFIX).with_relations_of(dataset)
    return replace(dataset, inductive=twin, notices=dataset.notices + twin.notices)


def _load_splits(name: str) -> Dataset:
    folder, notices = locate(name)
    files = [pinned.file for pinned in pinned_files()[name]]
    if "test_negatives.txt" in files:  # false rows, which are read as a user's are
        dataset = load_own([folder / file for file in files], ReadOptions(), {}, 0)
        return replace(dataset, name=name, notices=(*notices, *dataset.notices), reading=())
    uncertain = "train.tsv" in files
    options = ReadOptions((1, 2, 3, 4) if uncertain else (1, 2, 3), na_values=[], comments=False)
    parts: dict[str, Facts] = {}
    for split, file in zip(SPLITS, files, strict=False):
        parts[split] = read_facts(folder / file, options, parts.get("train"))
    entities, relations, splits = index_facts(parts)
    if not uncertain:  # published figures for the uncertain sets count their repeated rows; the others have none
        splits = {split: merge_duplicates(rows) for split, rows in splits.items()}
    dataset = replace(as_dataset(name, entities, relations, splits), notices=tuple(notices))
    return _with_readable_labels(dataset, folder) if "entity_id.csv" in files else dataset


def _with_readable_labels(dataset: Dataset, folder: Path) -> Dataset:
    """These sets number entities and relations alike from 0, and `names` is one table: so relabel the relations."""
    relation_names, entity_names = (_read_id_file(folder / file) for file in ("relation_id.csv", "entity_id.csv"))
    labels = [relation_names.get(label, label) for label in dataset.relations]
    names = {label: entity_names[label] for label in dataset.entities if label in entity_names}
    return replace(dataset, relations=labels, names=names).renumbered(sorted(labels))


def _read_id_file(path: Path) -> dict[str, str]:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        rows = [row for row in csv.reader(file) if len(row) == 2]
    id_first = all(row[0].isdigit() for row in rows[1:])
    return dict(row if id_first else row[::-1] for row in rows)
