"""The inverse-relation rule as a model."""

from typing import Annotated

import numpy as np
import torch
from annotated_types import Gt, Le
from torch import Tensor, nn

from kgbench.evaluation.inverse_rule import inverse_rule_scorer
from kgbench.graph.rules import implied_confidence, mine_rules
from kgbench.graph.triples import RELATION, Graph
from kgbench.kernels.transfer import host
from kgbench.nn.batch import Batch
from kgbench.nn.encoder import Vectors
from kgbench.nn.network import Network, Predictor, score_each
from kgbench.nn.profile import profile_vectors
from kgbench.registry import register


@register("network", "inverse")
class InverseRule(Network):
    """The confidence of the surest rule that concludes the fact, or 0. Training sets only the scale, so no rank."""

    def __init__(self, graph: Graph, *, min_confidence: Annotated[float, Gt(0), Le(1)]) -> None:
        super().__init__()
        self.graph, self.rules = graph, mine_rules(graph, min_confidence=min_confidence)
        self.log_scale = nn.Parameter(torch.zeros(()))

    def unscaled(self, triples: np.ndarray) -> np.ndarray:
        return implied_confidence(self.graph, self.rules, triples).astype(np.float32)

    def forward(self, batch: Batch) -> Tensor:
        triples = np.concatenate([host(batch.triples)[:, None], batch.corrupted()], 1)
        scores = self.tensor(self.unscaled(triples.reshape(-1, 3)))
        return scores.view(len(triples), -1) * self.log_scale.exp()

    def vectors(self) -> Vectors:
        """A relation's vector is the confidence with which each relation, turned round, implies it."""
        matrix = torch.zeros(self.graph.num_relations, self.graph.num_relations)
        matrix[self.rules.conclusion, self.rules.premise] = torch.from_numpy(self.rules.confidence).float()
        return profile_vectors(self.graph, matrix)

    def predictor(self, expected_queries: int) -> Predictor:
        return _Predictor(self)


class _Predictor:
    def __init__(self, network: InverseRule) -> None:
        self.network, self.scale = network, np.float32(network.log_scale.exp().item())
        self.entities = inverse_rule_scorer(network.graph, network.rules)

    def score(self, triples: np.ndarray) -> np.ndarray:
        return self.network.unscaled(triples) * self.scale

    def score_all(self, queries: np.ndarray, slot: int) -> np.ndarray:
        if slot == RELATION:
            return score_each(self.score, queries, slot, self.network.graph.num_relations)
        return self.entities(queries, slot) * self.scale
