"""The transductive protocol: what is measured on a held-out split, and under which keys."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.evaluation.baselines import frequency_scorer
from kgbench.evaluation.breakdown import breakdown
from kgbench.evaluation.classification import Score, classification_metrics
from kgbench.evaluation.keys import baseline_key
from kgbench.evaluation.ranker import (
    DEFAULT_MEMORY_MB,
    Ranks,
    ScoreAll,
    prefixed,
    rank_triples,
    summarise,
    summarise_sides,
)
from kgbench.graph.known import KnownTriples
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import HEAD, TAIL

DEFAULT_MAX_SCORES = 1e10


class Measured(NamedTuple):
    results: dict[str, float]
    breakdown: list[dict[str, Any]]


def seeded_subset(size: int, limit: int) -> np.ndarray:
    """At most `limit` sorted row numbers, the same for every model and seed."""
    if size <= limit:
        return np.arange(size)
    return np.sort(np.random.default_rng(derive_seed("subset")).choice(size, limit, replace=False))


@dataclass
class Protocol:
    """Ranks every row among all entities, in both directions, filtering all splits.

    A split that would take more than `max_scores` scores is ranked on a subset, under `<split>/subset/`.
    """

    dataset: Dataset
    memory_mb: float = DEFAULT_MEMORY_MB
    max_scores: float = DEFAULT_MAX_SCORES

    @cached_property
    def known(self) -> KnownTriples:
        return self.dataset.index(self.dataset.all_triples())

    def rows(self, split: str) -> np.ndarray:
        limit = max(1, int(self.max_scores) // (2 * self.dataset.num_entities))
        return seeded_subset(len(self.dataset.split(split)), limit)

    def prefix(self, split: str) -> str:
        return split if len(self.rows(split)) == len(self.dataset.split(split)) else f"{split}/subset"

    def rank(self, score_all: ScoreAll, split: str) -> Ranks:
        return rank_triples(score_all, self._triples(split), self.known, memory_mb=self.memory_mb)

    def headline(self, ranks: Ranks, split: str) -> dict[str, float]:
        """The filtered metrics of all rows, and of those whose entities occur in training."""
        seen = self.dataset.seen_rows(split)[self.rows(split)]
        metrics = summarise(ranks.filtered) | prefixed("seen", summarise(ranks.filtered[:, seen]))
        return prefixed(self.prefix(split), metrics)

    def measure(self, ranks: Ranks, score: Score, split: str) -> Measured:
        """All that is reported of one split, beside the frequency baseline."""
        baseline = self.rank(frequency_scorer(self.dataset.graph), split)
        slots = np.broadcast_to([[HEAD], [TAIL]], ranks.higher.shape)
        results = prefixed(self.prefix(split), summarise_sides(ranks, slots)) | self.headline(ranks, split)
        results |= {baseline_key(key): value for key, value in self.headline(baseline, split).items()}
        groups = breakdown(self.dataset, self._triples(split), ranks.filtered, baseline.filtered)
        for group in groups:
            if group["by"] in ("category", "degree"):
                results[f"{self.prefix(split)}/{group['by']}/{group['group']}/mrr"] = group["mrr"]
        if split == "test":
            results |= prefixed("test/classification", classification_metrics(score, self.dataset, self.known))
        return Measured(results, groups)

    def _triples(self, split: str) -> np.ndarray:
        return self.dataset.split(split)[self.rows(split)]
