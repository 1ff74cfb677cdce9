"""The protocol of entity ranking: every row among all entities, in both directions, filtering all splits."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from kgbench.evaluation.baselines import frequency_scorer
from kgbench.evaluation.breakdown import breakdown
from kgbench.evaluation.classification import Score, classification_results
from kgbench.evaluation.keys import baseline_key, value_of
from kgbench.evaluation.protocol import MAIN, Criterion, Measured, Protocol, seeded_subset
from kgbench.evaluation.ranker import (
    Ranks,
    ScoreAll,
    by_fact,
    chunks,
    prefixed,
    rank_triples,
    summarise,
    summarise_sides,
)
from kgbench.graph.triples import HEAD, TAIL
from kgbench.registry import register

if TYPE_CHECKING:
    from kgbench.checkpoints import Checkpoint
    from kgbench.nn.network import Network, Predictor


@register("protocol", "ranking")
class Ranking(Protocol):
    """A split that would take more than `max_scores` scores is ranked on a subset, under `<split>/subset/`."""

    @property
    def criteria(self) -> dict[str, Criterion]:
        return {MAIN: Criterion(f"{self.selection_prefix}/mrr")}

    def validate(self, network: Network) -> dict[str, float]:
        import torch

        from kgbench.evaluation.metrics import RankingMetrics

        rows = self.dataset.valid[self.selection_rows]
        metrics = RankingMetrics(self.known, sync_on_compute=False)  # among several ranks, one evaluates
        predictor = network.predictor(2 * len(rows))
        for slot in (HEAD, TAIL):
            for queries in chunks(rows, self.dataset.num_entities, self.limits.memory_mb):
                metrics.update(torch.from_numpy(predictor.score_all(queries, slot)), torch.from_numpy(queries), slot)
        scores = metrics.compute()
        return {f"{self.selection_prefix}/{key}": float(scores[key]) for key in ("mrr", "hits@1", "hits@10")}

    def measure(self, checkpoint: Checkpoint, split: str) -> Measured:
        predictor = self.predictor(checkpoint, split)
        return self.report(self.rank(predictor.score_all, split), predictor.score, split)

    def headline(self, checkpoint: Checkpoint, split: str) -> dict[str, float]:
        return self.summary(self.rank(self.predictor(checkpoint, split).score_all, split), split)

    def is_measured(self, results: Mapping[str, Any], split: str) -> bool:
        queries = value_of(results, split, "queries")
        return queries is not None and queries >= 2 * len(self.rows(split))

    def predictor(self, checkpoint: Checkpoint, split: str) -> Predictor:
        return checkpoint.network(self.dataset.graph).predictor(2 * len(self.rows(split)))

    def rows(self, split: str) -> np.ndarray:
        limit = max(1, int(self.limits.max_scores) // (2 * self.dataset.num_entities))
        return seeded_subset(len(self.dataset.split(split)), min(limit, self.limits.max_rows or limit))

    def triples(self, split: str) -> np.ndarray:
        return self.dataset.split(split)[self.rows(split)]

    def prefix(self, split: str) -> str:
        return split if len(self.rows(split)) == len(self.dataset.split(split)) else f"{split}/subset"

    def rank(self, score_all: ScoreAll, split: str, slots: tuple[int, ...] = (HEAD, TAIL)) -> Ranks:
        return rank_triples(score_all, self.triples(split), self.known, slots, self.limits.memory_mb)

    def summary(self, ranks: Ranks, split: str) -> dict[str, float]:
        """The filtered metrics of all rows, and of those whose entities occur in training."""
        seen = self.dataset.seen_rows(split)[self.rows(split)]
        metrics = summarise(ranks.filtered) | prefixed("seen", summarise(ranks.filtered[:, seen]))
        return prefixed(self.prefix(split), metrics)

    def report(self, ranks: Ranks, score: Score, split: str) -> Measured:
        """All that follows from a split's ranks, beside the frequency baseline."""
        baseline, headline = self.rank(frequency_scorer(self.dataset.graph), split), self.summary(ranks, split)
        slots = np.broadcast_to([[HEAD], [TAIL]], ranks.higher.shape)
        results = prefixed(self.prefix(split), summarise_sides(ranks, slots)) | headline
        results |= {baseline_key(key): value for key, value in self.summary(baseline, split).items()}
        groups = breakdown(self.dataset, self.triples(split), ranks.filtered, baseline.filtered)
        for group in groups:
            if group["by"] in ("category", "degree"):
                results[f"{self.prefix(split)}/{group['by']}/{group['group']}/mrr"] = group["mrr"]
        results |= classification_results(score, self, split, with_corruptions=split == "test")
        seen = self.dataset.seen_rows(split)[self.rows(split)]
        outcomes = by_fact(ranks.filtered) | prefixed("seen", by_fact(ranks.filtered[:, seen]))
        return Measured(results, headline, {"breakdown": groups}, prefixed(self.prefix(split), outcomes))
