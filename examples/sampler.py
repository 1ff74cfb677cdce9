"""A sampler of your own: entities in proportion to their degree. Its settings are in negatives/popular.yaml.

kgbench --plugin examples/sampler.py negatives=popular
"""

import numpy as np

import kgbench
from kgbench.bounds import NonNegative
from kgbench.graph.statistics import degrees
from kgbench.graph.triples import Graph
from kgbench.negatives.sampler import NegativeSampler, Wanted, shared_by_batch
from kgbench.nn.batch import Negatives


@kgbench.register("sampler", "popular")
class PopularSampler(NegativeSampler):
    def __init__(self, graph: Graph, wanted: Wanted, *, power: NonNegative) -> None:
        super().__init__(graph, wanted)
        weights = degrees(graph) ** power
        self.chances = weights / weights.sum()

    def draw(self, positives: np.ndarray, seed: int) -> Negatives:
        random = np.random.default_rng(seed)
        slots = self.choose_slots(positives, random)
        ids = np.sort(random.choice(len(self.chances), self.wanted.shared or self.wanted.each, p=self.chances))
        return shared_by_batch(ids, slots, self.excluded(positives, slots))  # training triples stay out of the loss
