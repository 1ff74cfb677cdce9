"""Networks: all that training, evaluation and prediction see of a model."""

from collections.abc import Callable
from typing import ClassVar, Protocol

import numpy as np
from torch import Tensor, nn

from kgbench.graph.triples import replace_slot
from kgbench.nn.batch import Batch
from kgbench.nn.encoder import Vectors


class Predictor(Protocol):
    """A network's answers with the graph encoded once: arrays in, fp32 arrays out."""

    def score(self, triples: np.ndarray) -> np.ndarray:
        """(rows, 3) -> (rows,)"""

    def score_all(self, queries: np.ndarray, slot: int) -> np.ndarray:
        """(rows, 3) -> (rows, candidates): every id in that slot."""


class Network(nn.Module):
    inductive: ClassVar[bool] = False  # its weights fit any graph of the same relations
    uncertain: ClassVar[bool] = False  # it has `confidences`
    sequential: bool = False  # its predictor is a `Sequential`, so new facts come from a beam search
    affordable_scores: ClassVar[float] = 2e9  # how many a search for new facts may compute

    def forward(self, batch: Batch) -> Tensor:
        """(rows, 1 + n): the score of each positive, then of its negatives."""
        raise NotImplementedError

    def penalised(self, batch: Batch) -> tuple[Tensor, Tensor | float]:
        """What `forward` gives, and a term for the loss that keeps the weights small."""
        return self(batch), 0.0

    def confidences(self, triples: np.ndarray) -> np.ndarray:
        """(rows, 3) -> (rows,) from 0 to 1."""
        raise NotImplementedError

    def start_from(self, parent: "Network") -> None:
        """Take over what the stage before has learned."""
        raise NotImplementedError

    def predictor(self, expected_queries: int) -> Predictor:
        """Valid until the weights change. Many expected queries can justify building an index."""
        raise NotImplementedError

    def vectors(self) -> Vectors:
        """The vectors that the scores are computed from."""
        raise NotImplementedError


def score_each(score: Callable[[np.ndarray], np.ndarray], queries: np.ndarray, slot: int, count: int) -> np.ndarray:
    """`Predictor.score_all` by its definition, over the ids below `count`."""
    triples = replace_slot(queries.repeat(count, 0), slot, np.tile(np.arange(count), len(queries)))
    return score(triples).reshape(len(queries), count)
