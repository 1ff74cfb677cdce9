"""From the rows that a user supplied to splits that can be trusted.

False rows are kept apart from the facts, a contradiction is no fact, a held-out fact is not also in train, and
twins go into one split.
"""

from collections.abc import Mapping
from dataclasses import replace
from unicodedata import is_normalized, normalize

import numpy as np

from kgbench.data.dataset import SPLITS, Dataset, no_triples
from kgbench.data.readers.table import counted
from kgbench.data.splitting import (
    DEFAULT_SHARE,
    Rows,
    TooSparseError,
    as_dataset,
    conflicting_facts,
    hold_out,
    may_have_twins,
    merge_duplicates,
)
from kgbench.errors import InputError
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import Graph
from kgbench.graph.twins import twin_groups

_LEAST_HELD_OUT = 10  # facts in a split, below which the user must choose to go on


def settle(supplied: Dataset, origin: str, shares: Mapping[str, float], seed: int) -> Dataset:
    """`supplied` has each row where the user put it, repeats too. The splits that it has not `reserved` are made."""
    dataset = _without_overlaps(_without_contradictions(_merged(_with_equal_labels_joined(supplied), origin)), origin)
    if not len(dataset.train):
        raise InputError(
            f"{origin} leaves no fact to train on: every row is marked as false, or as validation or test. "
            'To ignore such marks, add "data.columns={truth:none,split:none}".'
        )
    if dataset.false:
        dataset = _with_labels_of_facts(dataset, origin)
    if dataset.target and not dataset.is_target[dataset.train[:, 1]].any():
        raise InputError(f"{origin} has no fact of the target to train on: its rows are false, or held out.")
    missing = {split: share for split, share in shares.items() if share and split not in dataset.reserved}
    return _split(dataset, origin, missing, seed) if missing else dataset


def _rows(dataset: Dataset, split: str) -> Rows:
    return Rows(dataset.split(split), dataset.confidence[split] if dataset.confidence else None)


def _with_rows(dataset: Dataset, splits: Mapping[str, Rows]) -> Dataset:
    made = as_dataset("", [], [], {split: _rows(dataset, split) for split in SPLITS} | dict(splits))
    return replace(dataset, train=made.train, valid=made.valid, test=made.test, confidence=made.confidence)


def _distinct(triples: np.ndarray) -> np.ndarray:
    return merge_duplicates(Rows(triples)).triples


def _noting(dataset: Dataset, notice: str) -> Dataset:
    return replace(dataset, notices=(*dataset.notices, notice))


def _counting(dataset: Dataset, counts: Mapping[str, int]) -> Dataset:
    return replace(
        dataset, settled=dataset.settled | {key: dataset.settled.get(key, 0) + counts[key] for key in counts}
    )


def _with_equal_labels_joined(dataset: Dataset) -> Dataset:
    """An accent may be one character or two, which look the same. A label that is there in both forms is one."""

    def joined(labels: list[str]) -> list[str]:
        if "".join(labels).isascii():
            return labels
        composed = {label: normalize("NFC", label) for label in labels if not is_normalized("NFC", label)}
        others = set(labels if composed else ())
        return [composed[label] if composed.get(label) in others else label for label in labels] if composed else labels

    entities, relations = joined(dataset.entities), joined(dataset.relations)
    if (entities, relations) == (dataset.entities, dataset.relations):
        return dataset
    return replace(dataset, entities=entities, relations=relations).renumbered(
        sorted({*relations}), sorted({*entities})
    )


def _merged(dataset: Dataset, origin: str) -> Dataset:
    splits = {split: merge_duplicates(_rows(dataset, split)) for split in SPLITS}
    if repeats := sum(len(dataset.split(split)) - len(splits[split]) for split in SPLITS):
        sizes = dataset.num_entities, dataset.num_relations
        averaged = ", averaging their confidences" if dataset.confidence else ""
        dataset = _noting(dataset, f"{origin}: merged {counted(repeats, 'duplicate row')}{averaged}.")
        if dataset.confidence:
            counts = {
                f"{split}/conflicting_facts": conflicting_facts(_rows(dataset, split), *sizes) for split in SPLITS
            }
            dataset = _counting(dataset, counts)
    false = {split: _distinct(rows) for split, rows in dataset.false.items()}
    return replace(_with_rows(dataset, splits), false=false, undirected=_distinct(dataset.undirected))


def _without_contradictions(dataset: Dataset) -> Dataset:
    if not dataset.false:
        return dataset
    is_denied = {split: dataset.rejected.contains(dataset.split(split)) for split in SPLITS}
    denied = {split: dataset.split(split)[is_denied[split]] for split in SPLITS}
    withheld = _distinct(np.concatenate(list(denied.values())))
    counts = {f"{split}/conflicting_facts": len(rows) for split, rows in denied.items()}
    false = {split: rows[~dataset.known.contains(rows)] for split, rows in dataset.false.items()}
    kept = dataset.keeping({split: ~is_denied[split] for split in SPLITS})
    return _counting(replace(kept, false=false, withheld=withheld), counts | {"true_and_false_facts": len(withheld)})


def _without_overlaps(dataset: Dataset, origin: str) -> Dataset:
    if not dataset.reserved:
        return dataset
    counts = {f"{s}/in_train_rows": int(dataset.graph.known.contains(dataset.split(s)).sum()) for s in dataset.reserved}
    if count := counts.get("valid/in_train_rows"):  # those of the test are a finding of the audit
        dataset = _noting(
            dataset, f"{origin}: took {counted(count, 'validation row')} out of train, which had them too."
        )
    held_out = dataset.index_both_ways(dataset.triples(*dataset.reserved))
    return _counting(dataset.keeping({"train": ~held_out.contains(dataset.train)}), counts)


def _with_labels_of_facts(dataset: Dataset, origin: str) -> Dataset:
    """A label that only false rows name is no part of the graph, so they change nothing in training."""
    facts = dataset.all_triples()
    entities = [dataset.entities[number] for number in np.flatnonzero(np.bincount(facts[:, ::2].ravel()))]
    relations = [dataset.relations[number] for number in np.flatnonzero(np.bincount(facts[:, 1]))]
    kept = dataset.renumbered(relations, entities)
    if lost := sum(len(dataset.false[split]) - len(kept.false[split]) for split in dataset.false):
        kept = _noting(kept, f"{origin}: left out {counted(lost, 'false row')} with a label that no fact has.")
    return _counting(
        kept, {f"{split}/false_rows": len(dataset.false[split]) - len(kept.false[split]) for split in kept.false}
    )


def _split(dataset: Dataset, origin: str, shares: Mapping[str, float], seed: int) -> Dataset:
    sizes, groups = (dataset.num_entities, dataset.num_relations), None
    if len(dataset.undirected) or may_have_twins(dataset.train, *sizes):
        groups = twin_groups(Graph(dataset.train, *sizes), dataset.is_undirected(dataset.train))
    if groups is not None:
        twins = int((np.bincount(groups)[groups] > 1).sum())
        notice = f"{twins:,} facts repeat another as its mirror, inverse or double. Such twins go into one split."
        dataset = _noting(dataset, f"{origin}: {notice}")
    is_wanted = dataset.is_target[dataset.train[:, 1]] if dataset.target else None
    wanted = len(dataset.train) if is_wanted is None else is_wanted.sum()
    try:
        splits = hold_out(_rows(dataset, "train"), shares, seed, groups, is_wanted)
    except TooSparseError as error:
        if set(shares.values()) != {DEFAULT_SHARE} or error.fitting_share * wanted < _LEAST_HELD_OUT:
            if dataset.target:
                advice = "Add facts of it, or leave out target"
                raise InputError(f"The target has {wanted:,} facts, too few to hold enough out. {advice}.") from None
            raise
        shares = dict.fromkeys(shares, error.fitting_share)
        splits = hold_out(_rows(dataset, "train"), shares, seed, groups, is_wanted)
        notice = f"few facts can be spared, so a held-out split has only {error.fitting_share:.1%} of them"
        dataset = _noting(dataset, f"{origin}: {notice}. Scores are rough.")
    dataset = _with_rows(dataset, splits)
    if dataset.target and groups is not None:  # a twin of the target asks the same question
        twins_too = {dataset.relations[number] for split in shares for number in np.unique(dataset.split(split)[:, 1])}
        dataset = replace(dataset, target=tuple(sorted({*dataset.target, *twins_too})))
    return replace(dataset, false=_false_rows_split(dataset.false, shares, seed))


def _false_rows_split(false: Mapping[str, np.ndarray], shares: Mapping[str, float], seed: int) -> dict[str, np.ndarray]:
    """In the same shares as the facts, so that a held-out split has both in the file's own proportion."""
    if "train" not in false:
        return dict(false)
    rest = np.random.default_rng(derive_seed(seed, "false")).permutation(false["train"])
    parts = dict(false)
    for split in sorted(shares):
        held, rest = np.split(rest, [max(1, round(shares[split] * len(false["train"])))])
        parts[split] = _distinct(np.concatenate([false.get(split, no_triples()), held]))
    return parts | {"train": _distinct(rest)}
