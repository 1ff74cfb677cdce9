"""Bernoulli negatives (Wang et al. 2014)."""

import numpy as np

from kgbench.graph.statistics import fan_outs
from kgbench.graph.triples import RELATION, Graph
from kgbench.negatives.sampler import ForModule, Wanted
from kgbench.negatives.uniform import UniformSampler
from kgbench.registry import register


@register("sampler", "bernoulli")
class BernoulliSampler(UniformSampler):
    """Replaces the head with probability tph / (tph + hpt): mostly the side where a random entity is surely false."""

    def __init__(self, graph: Graph, wanted: Wanted) -> None:
        super().__init__(graph, wanted)
        tails_per_head, heads_per_tail = fan_outs(graph)
        self.by_relation = tails_per_head / (tails_per_head + heads_per_tail)

    def head_probability(self, positives: np.ndarray) -> np.ndarray:
        return self.by_relation[positives[:, RELATION]]


class Bernoulli(ForModule, BernoulliSampler):
    """Bernoulli negative sampling (Wang et al. 2014), https://ojs.aaai.org/index.php/AAAI/article/view/8870.

    P(replace the head) = tph / (tph + hpt), from the relation's mean tails per head and heads per tail.

    Args:
        n: Negatives per positive, or per batch where they are shared.
    """

    name = "bernoulli"
