"""Typed negatives (Krompaß et al. 2015)."""

import numpy as np

from kgbench.graph.corrupt import draw_typed
from kgbench.graph.known import SlotEntities
from kgbench.graph.triples import RELATION, Graph
from kgbench.negatives.sampler import ForModule, NegativeSampler, Wanted, per_positive
from kgbench.nn.batch import Negatives
from kgbench.registry import register


@register("sampler", "typed")
class TypedSampler(NegativeSampler):
    """Draws among the entities seen in that slot of that relation, or among all if those are all true."""

    def __init__(self, graph: Graph, wanted: Wanted) -> None:
        super().__init__(graph, wanted)
        self.pools = SlotEntities(graph.triples, graph.num_entities)

    def draw(self, positives: np.ndarray, seed: int) -> Negatives:
        return self.replace(positives, self.choose_slots(positives, np.random.default_rng(seed)), seed)

    def replace(self, positives: np.ndarray, slots: np.ndarray, seed: int) -> Negatives:
        answers, pools = self.excluded(positives, slots), self.pools.find(positives[:, RELATION], slots)
        return per_positive(draw_typed(answers, pools, self.graph.num_entities, self.wanted.each, seed)[0], slots)


class Typed(ForModule, TypedSampler):
    """Type-constrained negative sampling (Krompaß et al. 2015), https://arxiv.org/abs/1508.02593.

    Args:
        n: Negatives per positive, among the entities seen in that slot of that relation.
    """

    name = "typed"
