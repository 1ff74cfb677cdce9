"""NSCaching (Zhang et al. 2019)."""

from typing import Any

import numpy as np
import torch

from kgbench.bounds import Count, Positive
from kgbench.graph.corrupt import NONE_LEFT, fill_distinct
from kgbench.graph.csr import sorted_distinct
from kgbench.graph.triples import HEAD, TAIL, Graph
from kgbench.negatives.bernoulli import BernoulliSampler
from kgbench.negatives.sampler import ForModule, Wanted, per_positive
from kgbench.nn.batch import Negatives
from kgbench.registry import register


@register("sampler", "nscaching")
class CachingSampler(BernoulliSampler):
    """Draws from a `cache` of entities per query, then refreshes that cache with `fresh` uniform ones.

    Of the two together, it keeps each with a chance in proportion to exp(score / temperature).
    """

    reads_network = True

    def __init__(self, graph: Graph, wanted: Wanted, *, cache: Count, fresh: Count, temperature: Positive) -> None:
        super().__init__(graph, wanted)
        self.fresh, self.temperature = fresh, temperature
        keys = [self.known.query_key(graph.triples, slot) for slot in (HEAD, TAIL)]
        self.queries = sorted_distinct(np.concatenate(keys))
        self.caches = np.full((len(self.queries), cache), NONE_LEFT, np.int32)  # each is filled when first used

    def draw(self, positives: np.ndarray, seed: int) -> Negatives:
        random, size = np.random.default_rng(seed), self.caches.shape[1]
        slots = self.choose_slots(positives, random)
        rows = np.searchsorted(self.queries, self.known.query_key(positives, slots)) % len(self.queries)
        merged = np.pad(self.caches[rows].astype(np.int64), ((0, 0), (0, self.fresh)), constant_values=NONE_LEFT)
        merged = fill_distinct(merged, self.excluded(positives, slots), self.graph.num_entities, seed)
        held = (merged[:, :size] != NONE_LEFT).sum(1, keepdims=True)
        drawn = np.take_along_axis(merged, random.integers(held.clip(1), size=(len(rows), self.wanted.each)), 1)

        scores = self.judge(positives, per_positive(merged, slots))
        merits = np.where(merged == NONE_LEFT, -np.inf, scores / self.temperature + random.gumbel(size=scores.shape))
        self.caches[rows] = np.take_along_axis(merged, np.argsort(-merits, 1)[:, :size], 1)
        return per_positive(drawn, slots)

    def state_dict(self) -> dict[str, Any]:
        return {"caches": torch.from_numpy(self.caches)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.caches = state_dict["caches"].numpy()


class NSCaching(ForModule, CachingSampler):
    """NSCaching (Zhang et al. 2019), https://arxiv.org/abs/1812.06410: negatives from a cache of high scores.

    Args:
        n: Negatives per positive.
        cache: Entities per query.
        fresh: Uniform ones that compete with them at each use.
        temperature: An entity stays with a chance in proportion to exp(score / temperature).
    """

    name = "nscaching"
