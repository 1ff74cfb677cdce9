"""Uniform negatives with a few typed ones."""

import numpy as np
import torch

from kgbench.bounds import Count
from kgbench.graph.triples import Graph
from kgbench.negatives.sampler import ForModule, Wanted, per_positive
from kgbench.negatives.typed import TypedSampler
from kgbench.negatives.uniform import UniformSampler
from kgbench.nn.batch import Negatives
from kgbench.registry import register


@register("sampler", "mixed")
class MixedSampler(UniformSampler):
    """Uniform negatives teach what kind of entity fits a slot; `typed` more per positive teach which one.

    The entity that stays is a negative too.
    """

    def __init__(self, graph: Graph, wanted: Wanted, *, typed: Count) -> None:
        super().__init__(graph, wanted)
        self.typed = TypedSampler(graph, Wanted(typed, loops=wanted.loops))
        self.typed.known = self.known

    def draw(self, positives: np.ndarray, seed: int) -> Negatives:
        easy = super().draw(positives, seed)
        if self.wanted.shared is not None and self.wanted.shared >= self.graph.num_entities:
            return easy  # every entity is a negative already
        slots = easy.slots.numpy()
        parts = [easy]
        if self.wanted.loops:
            parts.append(per_positive(self.loops(positives, slots)[:, None], slots))
        parts.append(self.typed.replace(positives, slots, seed + 2))
        ids = torch.cat([part.ids.expand(len(positives), -1) for part in parts], 1)
        valid = [torch.ones_like(part.ids, dtype=torch.bool) if part.valid is None else part.valid for part in parts]
        return Negatives(ids, easy.slots, torch.cat(valid, 1))


class Mixed(ForModule, MixedSampler):
    """Uniform negatives, a few typed ones, and the triple that joins an entity to itself.

    Args:
        n: Uniform negatives per positive, or per batch where they are shared.
        typed: Typed ones per positive.
    """

    name = "mixed"
