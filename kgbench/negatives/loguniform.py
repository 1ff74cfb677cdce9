"""Log-uniform negatives, for a sampled softmax."""

import numpy as np
import torch

from kgbench.graph.statistics import degrees
from kgbench.graph.triples import Graph
from kgbench.negatives.sampler import ForModule, NegativeSampler, Wanted, shared_by_batch
from kgbench.nn.batch import LogQ, Negatives
from kgbench.registry import register


@register("sampler", "loguniform")
class LogUniformSampler(NegativeSampler):
    """One set of distinct entities per batch. The c-th most frequent is drawn with chance ln((c+2)/(c+1)) / ln(V+1).

    Without `spare_known`, a row's negatives lack only its own answer, and may be other training answers.
    """

    def __init__(self, graph: Graph, wanted: Wanted, *, spare_known: bool) -> None:
        super().__init__(graph, wanted)
        self.spare_known = spare_known or wanted.spares_more
        self.by_frequency = np.argsort(-degrees(graph), kind="stable")
        self.chances = np.log1p(1 / (1 + np.argsort(self.by_frequency))) / np.log1p(graph.num_entities)  # by id

    @classmethod
    def count(cls, graph: Graph, each: int, shared: int | None) -> tuple[int, bool]:
        return min(shared or each, graph.num_entities), True

    def draw(self, positives: np.ndarray, seed: int) -> Negatives:
        random = np.random.default_rng(seed)
        slots, count = self.choose_slots(positives, random), self.wanted.shared or self.wanted.each
        answers, ids, log_q = self.own_answers(positives, slots), np.arange(self.graph.num_entities), None
        if count < len(ids):
            ids, tries = self.distinct(count, random)
            log_q = LogQ(self._log_q(answers.ids, tries), self._log_q(ids, tries)[None])
        spared = self.excluded(positives, slots) if self.spare_known else answers
        return shared_by_batch(ids, slots, spared)._replace(log_q=log_q)

    def distinct(self, count: int, random: np.random.Generator) -> tuple[np.ndarray, int]:
        """`count` sorted entities, and how many draws it took to collect them."""
        ranks = first = np.empty(0, np.int64)
        while len(first) < count:
            more = np.exp(random.random(max(len(ranks), 4 * count)) * np.log1p(self.graph.num_entities))
            ranks = np.concatenate([ranks, more.astype(np.int64).clip(max=self.graph.num_entities) - 1])
            first = np.sort(np.unique(ranks, return_index=True)[1])[:count]
        return np.sort(self.by_frequency[ranks[first]]), int(first[-1]) + 1

    def _log_q(self, ids: np.ndarray, tries: int) -> torch.Tensor:
        """The log-chance of being drawn at least once."""
        return torch.from_numpy(np.log(-np.expm1(tries * np.log1p(-self.chances[ids])))).float()


class LogUniform(ForModule, LogUniformSampler):
    """Log-uniform negative sampling for a sampled softmax (Jean et al. 2015), https://arxiv.org/abs/1412.2007.

    P(the c-th most frequent of V entities) = ln((c + 2) / (c + 1)) / ln(V + 1).

    Args:
        n: Negatives per batch.
        spare_known: Leave a query's other training answers out of its negatives.
    """

    name = "loguniform"
