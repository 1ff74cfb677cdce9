"""Networks: all that training, evaluation and prediction see of a model."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from torch import Tensor

from kgbench.graph.chunks import ScoreAll, chunks
from kgbench.graph.heaviest import Path
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph, replace_slot
from kgbench.nn.array_module import ArrayModule
from kgbench.nn.batch import Batch
from kgbench.nn.encoder import Vectors

_CHUNK_MB = 16


class Predictor(Protocol):
    """A network's answers with the graph encoded once: arrays in, fp32 arrays out."""

    def score(self, triples: np.ndarray) -> np.ndarray:
        """(rows, 3) -> (rows,)"""

    def score_all(self, queries: np.ndarray, slot: int) -> np.ndarray:
        """(rows, 3) -> (rows, candidates): every id in that slot."""


class Names(NamedTuple):
    """How to call an id in a text."""

    entity: Callable[[int], str]
    relation: Callable[[int], str]


class Reason(NamedTuple):
    text: str
    facts: np.ndarray  # (rows, 3) of the network's graph, that it rests on


class Doubts(NamedTuple):
    """Supplied facts, the most doubtful first."""

    facts: np.ndarray  # (rows, 3)
    probabilities: np.ndarray  # (rows,) of being true
    likelier: np.ndarray  # (rows, 3): the fact with another head or tail, or -1
    likelier_probabilities: np.ndarray  # (rows,) that it is the right one, if one is
    reasons: list[list[Reason]]


class Network(ArrayModule):
    inductive: ClassVar[bool] = False  # its weights fit any graph of the same relations
    uncertain: bool = False  # it has `confidences`
    explains: ClassVar[bool] = False  # it has `explain`
    has_reasons: ClassVar[bool] = False  # it has `reasons`, `doubts` and `rule_table`
    gives_probabilities: bool = False  # its predictor's `classify` gives the log-odds that a triple is true
    trains_on_relations: ClassVar[bool] = True  # it takes negatives that replace the relation
    sequential: bool = False  # its predictor is a `Sequential`, so new facts come from a beam search
    reciprocal: bool = False  # a head query is a tail query of the reverse relation, so it has scores of its own
    multiplies: bool = False  # it has `softmax_loss`
    affordable_scores: float = 2e9  # how many a search for new facts may compute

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

    def confidences(self, triples: np.ndarray) -> np.ndarray:
        """(rows, 3) -> (rows,) from 0 to 1."""
        raise NotImplementedError

    def explain(self, triple: np.ndarray, slot: int, count: int) -> list[Path]:
        """The paths that most support the entity in this slot, each starting from the other entity."""
        raise NotImplementedError

    def reasons(self, triples: np.ndarray, slots: np.ndarray, names: Names) -> list[list[Reason]]:
        """For each of the (rows, 3) triples, why the entity in its slot ranks where it does."""
        raise NotImplementedError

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

    def predictor(self, expected_queries: int) -> Predictor:
        """Valid until the weights change. Many expected queries can justify building an index."""
        raise NotImplementedError

    def vectors(self) -> Vectors:
        """The embeddings that the scores are computed from."""
        raise NotImplementedError


def score_each(score: Callable[[np.ndarray], np.ndarray], queries: np.ndarray, slot: int, count: int) -> np.ndarray:
    """`Predictor.score_all` by its definition, over the ids below `count`."""
    triples = replace_slot(queries.repeat(count, 0), slot, np.tile(np.arange(count), len(queries)))
    return score(triples).reshape(len(queries), count)


def score_as_tails(score_all: ScoreAll, triples: np.ndarray, num_entities: int) -> np.ndarray:
    """`Predictor.score` from the tail queries, each asked once."""
    _, first, groups = np.unique(triples[:, RELATION] * num_entities + triples[:, HEAD], True, True)
    scores, order = np.empty(len(triples), np.float32), np.argsort(groups)
    for asked in chunks(np.arange(len(first)), num_entities, _CHUNK_MB):
        rows = order[slice(*np.searchsorted(groups, [asked[0], asked[-1] + 1], sorter=order))]
        scores[rows] = score_all(triples[first[asked]], TAIL)[groups[rows] - asked[0], triples[rows, TAIL]]
    return scores
