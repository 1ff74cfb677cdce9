"""A run's data with facts added and removed. What was held out stays so, unless that would leak."""

from dataclasses import replace

import numpy as np

from kgbench.data.dataset import SPLITS, Dataset, no_triples
from kgbench.data.merging import united, with_labels_of
from kgbench.data.readers.table import counted
from kgbench.errors import InputError, listed
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import RELATION, Graph
from kgbench.graph.twins import twin_groups

_SHOWN = 3


def removed(dataset: Dataset, rows: Dataset) -> Dataset:
    """Without these facts, which must all be there."""
    wide = with_labels_of(dataset, rows)
    rows = rows.renumbered(wide.relations, wide.entities)
    triples = np.unique(np.concatenate([rows.all_triples(), *rows.false.values()]), axis=0)
    if len(absent := triples[~wide.known.contains(triples)]):
        raise InputError(
            f"{rows.name} has {counted(len(absent), 'fact')} to remove that the run lacks: {_shown(wide, absent)}. "
            "Correct or delete those rows. Nothing was written."
        )
    return _withholding(dataset, triples)


def added(dataset: Dataset, rows: Dataset, just_removed: KnownTriples) -> Dataset:
    """With the facts that it lacks, each behind the others of its split. A false row takes its fact away."""
    wide = with_labels_of(dataset, rows)
    rows = rows.renumbered(wide.relations, wide.entities)
    false, facts = np.concatenate([rows.withheld, *rows.false.values()]), rows.all_triples()
    denied = rows.index_both_ways(np.concatenate([just_removed.triples, false]))
    if len(both := facts[denied.contains(facts)]):
        raise InputError(f"{rows.name} adds facts that are also removed or false: {_shown(wide, both)}. Choose one.")
    is_turned = rows.is_undirected(facts) & (facts[:, 0] > facts[:, 2])
    keys = wide.known.triple_key(np.where(is_turned[:, None], facts[:, ::-1], facts))
    is_new = np.zeros(len(facts), bool)
    is_new[len(facts) - 1 - np.unique(keys[::-1], return_index=True)[1]] = True  # a held-out copy wins
    is_new &= ~wide.known.contains(facts)
    masks = np.split(is_new, np.cumsum([len(split) for split in rows.splits])[:-1])
    new = rows.keeping(dict(zip(SPLITS, masks, strict=True)))
    undirected = rows.undirected[~wide.known.contains(rows.undirected)]
    is_true = rows.known.contains
    wide = replace(
        wide,
        withheld=wide.withheld[~is_true(wide.withheld)],
        false={split: each[~is_true(each)] for split, each in wide.false.items()},
    )
    if repeats := int(wide.known.contains(facts).sum()):
        wide = _noting(wide, f"{rows.name}: the run has {repeats:,} of these facts already. They stay as they are.")
    return _withholding(united(wide, replace(new, undirected=undirected, withheld=no_triples(), false={})), false)


def resettled(
    dataset: Dataset, before: Dataset, holds_out: bool, seed: int, suggested: np.ndarray | None = None
) -> Dataset:
    """Keep the test honest about the facts that `before` lacks.

    A held-out fact whose twin is added goes to train, unless the user brought its split. With `holds_out`, the test
    gets its relation's share of the added facts, but none that the model itself `suggested`: those would flatter it.
    """
    facts = dataset.all_triples()
    places = np.repeat(np.arange(len(SPLITS)), [len(split) for split in dataset.splits])
    is_new = ~dataset.index_both_ways(before.all_triples()).contains(facts)
    groups = twin_groups(Graph(facts, dataset.num_entities, dataset.num_relations), dataset.is_undirected(facts))
    groups = np.arange(len(facts)) if groups is None else groups

    def with_twins(rows: np.ndarray) -> np.ndarray:
        return np.bincount(groups, rows)[groups] > 0

    is_movable = ~is_new & ~np.isin(places, [SPLITS.index(split) for split in dataset.reserved])
    if (leaked := with_twins(is_new & (places == 0)) & is_movable & (places > 0)).any():
        places[leaked] = 0
        dataset = _noting(dataset, f"Added facts repeat {counted(leaked.sum(), 'held-out fact')}, now in train too.")
    if holds_out:
        counts = [np.bincount(rows[:, RELATION], minlength=dataset.num_relations) for rows in before.splits]
        chances = (counts[-1] / np.maximum(sum(counts), 1))[facts[:, RELATION]]
        if suggested is not None:
            chances[dataset.index(suggested[suggested[:, RELATION] < dataset.num_relations]).contains(facts)] = 0
        is_held = ~with_twins(
            ~is_new | (places > 0) | (np.random.default_rng(seed).random(len(facts))[groups] >= chances)
        )
        seen = Graph(facts[(places == 0) & ~is_held], dataset.num_entities, dataset.num_relations).seen_entities
        places[is_held & ~with_twins(~seen[facts[:, ::2]].all(1))] = SPLITS.index("test")
    train, valid, test = (facts[places == place] for place in range(len(SPLITS)))
    confidence = None
    if dataset.confidence is not None:
        values = np.concatenate([dataset.confidence[split] for split in SPLITS])
        confidence = {split: values[places == place] for place, split in enumerate(SPLITS)}
    return replace(dataset, train=train, valid=valid, test=test, confidence=confidence)


def _withholding(dataset: Dataset, triples: np.ndarray) -> Dataset:
    """These are no facts, and no suggestions either: the model has learned them, and would give them first."""
    gone = dataset.index_both_ways(triples)
    kept = dataset.keeping({split: ~gone.contains(dataset.split(split)) for split in SPLITS})
    return replace(kept, withheld=np.unique(np.concatenate([dataset.withheld, gone.triples]), axis=0))


def _noting(dataset: Dataset, notice: str) -> Dataset:
    return replace(dataset, notices=(*dataset.notices, notice))


def _shown(dataset: Dataset, triples: np.ndarray) -> str:
    first = [repr((dataset.entities[h], dataset.relations[r], dataset.entities[t])) for h, r, t in triples[:_SHOWN]]
    return listed(first + [""] * (len(triples) - len(first)), _SHOWN)
