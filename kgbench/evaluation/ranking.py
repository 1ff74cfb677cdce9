"""The protocol of entity ranking: every row among all entities, in both directions, filtering all splits."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kgbench.evaluation.baselines import frequency_scorer
from kgbench.evaluation.breakdown import breakdown, weak_relations
from kgbench.evaluation.classification import classification_results
from kgbench.evaluation.keys import baseline_key, value_of
from kgbench.evaluation.protocol import MAIN, Criterion, Measured, Protocol
from kgbench.evaluation.ranker import Ranks, by_fact, prefixed, summarise, summarise_sides
from kgbench.graph.triples import HEAD, TAIL
from kgbench.nn.network import Network, Predictor
from kgbench.nn.tensor_predictor import scores_to_rank
from kgbench.nn.weights import Weights
from kgbench.registry import register


@register("protocol", "ranking")
class Ranking(Protocol):
    """A split that would take more than `max_scores` scores is ranked on a subset, under `<split>/subset/`."""

    selects_by_entity_ranks = True

    @property
    def criteria(self) -> dict[str, Criterion]:
        return {MAIN: Criterion(f"{self.selection_prefix}/mrr")}

    def validate(self, network: Network) -> dict[str, float]:
        return self.validation_ranking(network)

    def measure(self, checkpoint: Weights, split: str) -> Measured:
        predictor = self.predictor(checkpoint, split)
        return self.report(self.model_ranks(scores_to_rank(predictor), split), predictor, split)

    def headline(self, checkpoint: Weights, split: str) -> dict[str, float]:
        return self.summary(self.rank(scores_to_rank(self.predictor(checkpoint, split)), split), split)

    def is_measured(self, results: Mapping[str, Any], split: str) -> bool:
        queries = value_of(results, split, "queries")
        return queries is not None and queries >= 2 * len(self.rows(split))

    def predictor(self, checkpoint: Weights, split: str) -> Predictor:
        return checkpoint.network(self.dataset.graph).predictor(2 * len(self.rows(split)))

    def summary(self, ranks: Ranks, split: str) -> dict[str, float]:
        """The filtered metrics of all rows, and of those whose entities occur in training."""
        seen = self.dataset.seen_rows(split)[self.rows(split)]
        metrics = summarise(ranks.filtered) | prefixed("seen", summarise(ranks.filtered[:, seen]))
        return prefixed(self.prefix(split), metrics)

    def report(self, ranks: Ranks, predictor: Predictor, split: str) -> Measured:
        """All that follows from a split's ranks, beside the frequency baseline."""
        baseline, headline = self.rank(frequency_scorer(self.dataset.graph), split), self.summary(ranks, split)
        slots = np.broadcast_to([[HEAD], [TAIL]], ranks.higher.shape)
        results = prefixed(self.prefix(split), summarise_sides(ranks, slots)) | headline
        results |= {baseline_key(key): value for key, value in self.summary(baseline, split).items()}
        groups = breakdown(self.dataset, self.triples(split), ranks.filtered, baseline.filtered)
        for group in groups:
            if group["by"] in ("category", "degree"):
                results[f"{self.prefix(split)}/{group['by']}/{group['group']}/mrr"] = group["mrr"]
        if ranks.filtered.shape[1] > 1:
            each = by_fact(ranks.filtered)["mrr"]
            results[f"{self.prefix(split)}/mrr_margin"] = float(1.96 * each.std(ddof=1) / len(each) ** 0.5)
        if weak := weak_relations(groups):
            results[f"{split}/weak_relation_names"] = "\n".join(weak)  # type: ignore[assignment]
        results |= classification_results(predictor, self, split, with_corruptions=split == "test")
        seen = self.dataset.seen_rows(split)[self.rows(split)]
        outcomes = by_fact(ranks.filtered) | prefixed("seen", by_fact(ranks.filtered[:, seen]))
        return Measured(results, headline, {"breakdown": groups}, prefixed(self.prefix(split), outcomes))
