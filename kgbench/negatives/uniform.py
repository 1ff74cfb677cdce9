"""Uniform negatives."""

import numpy as np
import torch

from kgbench.graph.corrupt import draw_any, draw_uniform
from kgbench.graph.triples import Graph
from kgbench.negatives.sampler import ForModule, NegativeSampler, Wanted, per_positive, shared_by_batch
from kgbench.nn.batch import Negatives
from kgbench.registry import register


@register("sampler", "uniform")
class UniformSampler(NegativeSampler):
    """A fair coin picks the side; the replacement is any entity that does not give a training triple.

    Without `spare_known`, it is any entity at all, as most libraries have it.
    """

    def __init__(self, graph: Graph, wanted: Wanted, *, spare_known: bool = True) -> None:
        super().__init__(graph, wanted)
        self.spare_known = spare_known or wanted.spares_more

    @classmethod
    def count(cls, graph: Graph, each: int, shared: int | None) -> tuple[int, bool]:
        return (each, False) if shared is None else (min(shared, graph.num_entities), True)

    def draw(self, positives: np.ndarray, seed: int) -> Negatives:
        random = np.random.default_rng(seed)
        slots = self.choose_slots(positives, random)
        size, spared = self.graph.num_entities, self.excluded if self.spare_known else self.own_answers
        if self.wanted.shared is not None:
            ids = np.sort(random.choice(size, min(self.wanted.shared, size), replace=False))
            return shared_by_batch(ids, slots, spared(positives, slots))
        if self.spare_known:
            return per_positive(draw_uniform(spared(positives, slots), size, self.wanted.each, seed), slots)
        return Negatives(torch.from_numpy(draw_any(len(slots), size, self.wanted.each, seed)), torch.from_numpy(slots))


class Uniform(ForModule, UniformSampler):
    """Uniform negative sampling (Bordes et al. 2013): the head or the tail, by a fair coin, becomes any entity.

    https://papers.nips.cc/paper/5071-translating-embeddings-for-modeling-multi-relational-data

    Args:
        n: Negatives per positive, or per batch where they are shared.
        spare_known: Never draw a training triple.
    """

    name = "uniform"
