"""A reviewer's decisions in an update."""

from dataclasses import replace

import numpy as np

from kgbench.data.dataset import Dataset, no_triples
from kgbench.inference.decisions import ACCEPTED, Decision, Triple
from kgbench.inference.labels import Labels
from kgbench.inference.review import are_facts, changes_in
from kgbench.inference.updating import changes


def not_overruled(decisions: list[Decision], before: Dataset, after: Dataset) -> list[Decision]:
    """Facts that are added or removed by name have the last word."""
    triples = [decision.triple for decision in decisions]
    was, is_now = (are_facts(triples, dataset, Labels(dataset)) for dataset in (before, after))
    is_kept = (was == is_now) | (is_now == [decision.decision == ACCEPTED for decision in decisions])
    return [decision for decision, kept in zip(decisions, is_kept, strict=True) if kept]


def applied(decisions: list[Decision], dataset: Dataset) -> tuple[Dataset, np.ndarray]:
    """With the (rows, 3) facts that were added."""
    wanted = changes_in(decisions, dataset, Labels(dataset))
    if wanted.remove:
        dataset = changes.removed(dataset, _as_dataset(wanted.remove, dataset))
    if wanted.add:
        dataset = changes.added(dataset, _as_dataset(wanted.add, dataset), dataset.index(no_triples()))
    return dataset, Labels(dataset).exact_ids(wanted.add)


def _as_dataset(triples: list[Triple], like: Dataset) -> Dataset:
    """Not through the readers, which could take an odd label for a null or a comment."""
    entities, relations = sorted({end for each in triples for end in each[::2]}), sorted({each[1] for each in triples})
    empty = Dataset("The review", entities, relations, no_triples(), no_triples(), no_triples())
    rows, symmetric = Labels(empty).exact_ids(triples), {like.relations[n] for n in np.flatnonzero(like.symmetric)}
    return replace(empty, train=rows, undirected=rows[[relation in symmetric for _, relation, _ in triples]])
