"""Negatives that replace the relation."""

import numpy as np

from kgbench.errors import InputError
from kgbench.graph.corrupt import draw_uniform
from kgbench.graph.triples import RELATION, Graph
from kgbench.negatives.sampler import ForModule, NegativeSampler, Wanted, per_positive, shared_by_batch
from kgbench.nn.batch import Negatives
from kgbench.registry import register


@register("sampler", "relation")
class RelationSampler(NegativeSampler):
    """Any relation that does not join the same head to the same tail in training."""

    replaces_relations = True

    def __init__(self, graph: Graph, wanted: Wanted) -> None:
        super().__init__(graph, wanted)
        if graph.num_relations == 1:
            raise InputError("The graph has one relation, so there is none to predict. Use negatives=uniform.")

    def draw(self, positives: np.ndarray, seed: int) -> Negatives:
        slots, size = np.full(len(positives), RELATION), self.graph.num_relations
        joining = self.known.answers(positives, RELATION)
        if self.wanted.shared is None:
            return per_positive(draw_uniform(joining, size, self.wanted.each, seed), slots)
        ids = np.sort(np.random.default_rng(seed).choice(size, min(self.wanted.shared, size), replace=False))
        return shared_by_batch(ids, slots, joining)


class Relation(ForModule, RelationSampler):
    """Negatives that replace the relation, for relation prediction.

    Args:
        n: Negatives per positive, or per batch where they are shared.
    """

    name = "relation"
