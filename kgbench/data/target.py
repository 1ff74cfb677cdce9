"""Aiming a data set at the relations that the user cares about."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from kgbench.data.dataset import SPLITS, Dataset
from kgbench.errors import InputError, listed, unknown
from kgbench.graph.triples import RELATION

_HELD_OUT = SPLITS[1:]


def target_labels(dataset: Dataset, asked: Collection[str]) -> tuple[str, ...]:
    """Each may be a label, a name, or the end of an IRI, in any letter case if that leaves one choice."""
    found = set()
    for text in asked:
        alike = [label for label in dataset.relations if text.casefold() in _spellings(dataset, label)]
        if text not in dataset.relations and len(alike) != 1:
            raise unknown("relation in target", text, alike or dataset.relations)
        found.add(text if text in dataset.relations else alike[0])
    return tuple(sorted(found))


def _spellings(dataset: Dataset, label: str) -> set[str]:
    ending = label.replace("#", "/").replace(":", "/").rpartition("/")[2]
    return {each.casefold() for each in (label, ending, dataset.relation_names.get(label, label))}


def aimed(dataset: Dataset, target: Collection[str]) -> Dataset:
    """With only the target's facts in the held-out splits. The others there are set aside, since they may be twins."""
    if dataset.inductive is not None:
        second = aimed(dataset.inductive, target)
        dataset = replace(dataset, inductive=replace(second, notices=dataset.inductive.notices))
    dataset = replace(dataset, target=dataset.target or target_labels(dataset, target))
    is_kept = {split: dataset.is_target[dataset.split(split)[:, RELATION]] for split in _HELD_OUT}
    for split, mask in is_kept.items():
        if len(mask) and not mask.any():
            raise InputError(
                f"No {split} fact of {dataset.name} has the relation {listed(dataset.target, 3)}, so nothing would be "
                "measured. Choose another target, or give all the facts as one file."
            )
    others = np.concatenate([dataset.split(split)[~mask] for split, mask in is_kept.items()])
    false = {split: rows[dataset.is_target[rows[:, RELATION]]] for split, rows in dataset.false.items()}
    other_false = (rows[~dataset.is_target[rows[:, RELATION]]] for rows in dataset.false.values())
    notice = f"{len(others):,} held-out facts are of other relations than the target, and are set aside."
    return replace(
        dataset.keeping(is_kept),
        false=false,
        withheld=np.concatenate([dataset.withheld, others, *other_false]),
        notices=(*dataset.notices, notice) if len(others) else dataset.notices,
    )
