"""Uniform negatives."""

import numpy as np

from kgbench.graph.corrupt import draw_uniform
from kgbench.graph.triples import Graph
from kgbench.negatives.sampler import NegativeSampler, per_positive, shared_by_batch
from kgbench.nn.batch import Negatives
from kgbench.registry import register


@register("sampler", "uniform")
class UniformSampler(NegativeSampler):
    """A fair coin picks the side; the replacement is any entity that does not give a training triple."""

    @classmethod
    def count(cls, graph: Graph, each: int, shared: int | None) -> tuple[int, bool]:
        return (each, False) if shared is None else (min(shared, graph.num_entities), True)

    def draw(self, positives: np.ndarray, seed: int) -> Negatives:
        random = np.random.default_rng(seed)
        slots = self.choose_slots(positives, random)
        answers, size = self.excluded(positives, slots), self.graph.num_entities
        if self.wanted.shared is None:
            return per_positive(draw_uniform(answers, size, self.wanted.each, seed), slots)
        ids = np.sort(random.choice(size, min(self.wanted.shared, size), replace=False))
        return shared_by_batch(ids, slots, answers)
