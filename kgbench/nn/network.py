"""Networks: all that training, evaluation and prediction see of a model."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import Graph
from kgbench.nn.array_module import ArrayModule
from kgbench.nn.batch import Batch
from kgbench.nn.encoder import Vectors
from kgbench.nn.predicting import Doubts, Names, Predicting, Predictor, Reason, score_as_tails, score_each

__all__ = ["Doubts", "Names", "Network", "Predictor", "Reason", "score_as_tails", "score_each"]


class Network(ArrayModule, Predicting):
    trains_on_relations: ClassVar[bool] = True  # it takes negatives that replace the relation
    sequential: bool = False  # its predictor is a `Sequential`, so new facts come from a beam search
    multiplies: bool = False  # it has `softmax_loss`

    def forward(self, batch: Batch) -> Tensor:
        """(rows, 1 + n): the score of each positive, then of its negatives."""
        raise NotImplementedError

    def judge(self, batch: Batch) -> np.ndarray:
        """(rows, n): the negatives' scores, where no gradient is wanted."""
        return self(batch)[:, 1:].float().cpu().numpy()

    def penalised(self, batch: Batch) -> tuple[Tensor, Tensor | float]:
        """What `forward` gives, and a term for the loss that keeps the weights small."""
        return self(batch), 0.0

    def softmax_loss(self, batch: Batch, temperature: float) -> Tensor:
        """The whole loss under a softmax over shared negatives, without ever holding their scores."""
        raise NotImplementedError

    def cells_per_step(self, graph: Graph, rows: int, negatives: int, shared: bool) -> int:
        """At the least, how many floats a training step holds, beside the weights and the scores."""
        return 0

    def doubts(
        self,
        graph: Graph,
        facts: np.ndarray,
        undirected: KnownTriples,
        barred: KnownTriples,
        names: Names,
        top: int | None,
    ) -> Doubts:
        """Judge these of the graph's facts. The graph may hold more facts than the network's own.

        No triple of `barred` is offered as the likelier one.
        """
        raise NotImplementedError

    def rule_table(self, names: Names) -> list[dict[str, Any]]:
        raise NotImplementedError

    def reliability(self) -> list[dict[str, float]]:
        """By bin of stated probability, the share that validation shows to be true. Empty without probabilities."""
        return []

    def probable_slots(self) -> np.ndarray | None:
        """(relations,) the open slot of the query from which a fact gets its probability, if it gives any."""
        return None

    def for_validation(self) -> "Network":
        """A network that learned from validation facts gives one that scores each as if it had not."""
        return self

    def trained_part(self) -> "Network":
        """What another network can start from."""
        return self

    def state_for(self, graph: Graph, stored: Mapping[str, Any], tuned: Mapping[str, Any] | None) -> Mapping[str, Any]:
        """Its `stored` state, for its graph after an update. `tuned` is that of the `trained_part`, if it changed."""
        return stored if tuned is None else tuned

    def start_from(self, parent: "Network") -> None:
        """Take over what the stage before has learned: by default, all the weights of a like network."""
        self.load_state_dict(parent.state_dict())

    def vectors(self) -> Vectors:
        """The embeddings that the scores are computed from."""
        raise NotImplementedError

    def entity_embeddings(self) -> np.ndarray:
        return self.vectors().entities.detach().float().cpu().numpy()

    def as_arrays(self) -> dict[str, Any] | None:
        """The name and the values of a registered "array_network" that answers alike without torch, if there is one."""
        return None
