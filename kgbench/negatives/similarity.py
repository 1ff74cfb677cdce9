"""Similarity-based negative sampling (SNS)."""

from typing import Literal

import numpy as np
import torch
from pytorch_lightning import LightningModule, Trainer

from kgbench.bounds import Count, Share
from kgbench.graph.corrupt import NONE_LEFT, fill_distinct
from kgbench.graph.similar import Pools
from kgbench.graph.triples import Graph
from kgbench.kernels.dispatch import match_threads
from kgbench.negatives.sampler import ForModule, NegativeSampler, Wanted, per_positive
from kgbench.nn.batch import Negatives
from kgbench.nn.network import Network
from kgbench.registry import register


@register("sampler", "similarity")
class SimilaritySampler(NegativeSampler):
    """The entities within `k` hops of the replaced one whose embeddings are most like its own, then uniform ones.

    Each negative is uniform instead with probability `uniform_mix`. The embeddings are the model's, read once an epoch.
    """

    reads_network = True

    def __init__(
        self,
        graph: Graph,
        wanted: Wanted,
        *,
        k: Count,
        uniform_mix: Share,
        adjacency: Literal["same_relation", "any_relation"],
        max_pool: Count,
    ) -> None:
        super().__init__(graph, wanted)
        self.pools, self.uniform_mix = Pools(graph, k, max_pool, adjacency == "any_relation"), uniform_mix

    def attach(self, network: Network) -> None:
        super().attach(network)
        vectors = network.vectors().entities.detach().float().nan_to_num()  # a diverged run must reach its message
        self.units = torch.nn.functional.normalize(vectors, dim=1).cpu().numpy()

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.attach(self.network)

    def draw(self, positives: np.ndarray, seed: int) -> Negatives:
        match_threads()
        random, count = np.random.default_rng(seed), self.wanted.each
        slots = self.choose_slots(positives, random)
        excluded = self.excluded(positives, slots)
        ids = self.pools.most_similar(positives, slots, excluded, self.units, count, seed)
        similar = np.arange(count) < random.binomial(count, 1 - self.uniform_mix, (len(positives), 1))
        fallback = similar & (ids == NONE_LEFT)
        ids = fill_distinct(np.where(similar, ids, NONE_LEFT), excluded, self.graph.num_entities, seed + 1)
        return per_positive(ids, slots)._replace(marks={"fallback": torch.from_numpy(fallback)})


class Similarity(ForModule, SimilaritySampler):
    """Similarity-based negative sampling (SNS).

    From "A Negative Sampling Method for Knowledge Graph Inductive Link Prediction". The negatives for an entity e
    are the n entities v within k hops of it that have the highest cos(x_e, x_v).

    Args:
        n: Negatives per positive.
        k: Hops.
        uniform_mix: The chance that a negative is uniform instead.
        adjacency: Which edges the hops follow: "same_relation" or "any_relation".
        max_pool: A larger pool keeps its nearest entities.
    """

    name = "similarity"
