"""Where a score comes from: ranks grouped by relation, by the relation's cardinality and by degree."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.evaluation.ranker import summarise
from kgbench.graph.statistics import degrees, fan_outs
from kgbench.graph.triples import HEAD, RELATION, TAIL

CATEGORIES = ("1-1", "1-N", "N-1", "N-N")
MANY = 1.5  # mean answers per query from which a side counts as N (Bordes et al. 2013)
_ENOUGH_QUERIES, _WEAK_MRR, _GOOD_MRR = 10, 0.15, 0.5
DEGREE_STARTS = (0, 1, 2, 4, 8, 16, 64, 256)
DEGREE_LABELS = ("0", "1", "2-3", "4-7", "8-15", "16-63", "64-255", "256+")


def degree_groups(degree: np.ndarray) -> np.ndarray:
    """Positions in DEGREE_LABELS."""
    return np.searchsorted(DEGREE_STARTS, degree, "right") - 1


def breakdown(dataset: Dataset, triples: np.ndarray, ranks: np.ndarray, baseline: np.ndarray) -> list[dict[str, Any]]:
    """One row per group, from the (2, rows) head and tail ranks of a model and of the baseline.

    Groups follow training counts: `degree` is the answer's, `in_degree` likewise but of incoming edges only.
    """
    graph = dataset.graph
    tails_per_head, heads_per_tail = fan_outs(graph)
    categories = (tails_per_head >= MANY) + 2 * (heads_per_tail >= MANY)
    relations, answers = np.stack([triples[:, RELATION]] * 2), triples[:, [HEAD, TAIL]].T
    in_degrees = np.bincount(graph.triples[:, TAIL], minlength=graph.num_entities)

    def rows(by: str, groups: np.ndarray, labels: Sequence[str]) -> Iterator[dict[str, Any]]:
        for group in np.unique(groups):
            members = groups == group
            baseline_mrr = summarise(baseline[members])["mrr"]
            yield {"by": by, "group": labels[group], **summarise(ranks[members]), "baseline_mrr": baseline_mrr}

    return [
        *rows("category", categories[relations], CATEGORIES),
        *rows("degree", degree_groups(degrees(graph)[answers]), DEGREE_LABELS),
        *rows("in_degree", degree_groups(in_degrees[answers]), DEGREE_LABELS),
        *rows("relation", relations, [dataset.relation_names.get(label, label) for label in dataset.relations]),
    ]


def weak_relations(groups: Sequence[dict[str, Any]]) -> list[str]:
    """The worst first: those whose answers rank far down, or rank poorly and no better than by frequency."""
    tested = (group for group in groups if group["by"] == "relation" and group["queries"] >= _ENOUGH_QUERIES)
    weak = (group for group in tested if group["mrr"] < max(_WEAK_MRR, min(group["baseline_mrr"], _GOOD_MRR)))
    return [group["group"] for group in sorted(weak, key=lambda group: group["mrr"])]
