"""All that answering a query sees of a model. It needs no torch."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from kgbench.graph.chunks import ScoreAll, chunks
from kgbench.graph.heaviest import Path
from kgbench.graph.triples import HEAD, RELATION, TAIL, replace_slot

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


class Predicting:
    """A `Network`, or the plain arrays that a finished run stores of one."""

    inductive: ClassVar[bool] = False  # its weights fit any graph of the same relations
    uncertain: bool = False  # it has `confidences`
    explains: ClassVar[bool] = False  # it has `explain`
    has_reasons: ClassVar[bool] = False  # it has `reasons`, `doubts` and `rule_table`
    gives_probabilities: bool = False  # its predictor's `classify` gives the log-odds that a triple is true
    reciprocal: bool = False  # a head query is a tail query of the reverse relation, so it has scores of its own
    affordable_scores: float = 2e9  # how many a search for new facts may compute

    def predictor(self, expected_queries: int) -> Predictor:
        """Valid until the weights change. Many expected queries can justify building an index."""
        raise NotImplementedError

    def confidences(self, triples: np.ndarray) -> np.ndarray:
        """(rows, 3) -> (rows,) from 0 to 1."""
        raise NotImplementedError

    def explain(self, triple: np.ndarray, slot: int, count: int) -> list[Path]:
        """The paths that most support the entity in this slot, each starting from the other entity."""
        raise NotImplementedError

    def reasons(self, triples: np.ndarray, slots: np.ndarray, names: Names) -> list[list[Reason]]:
        """For each of the (rows, 3) triples, why the entity in its slot ranks where it does."""
        raise NotImplementedError

    def trained_part(self) -> "Predicting":
        """Without any stage that reranks it."""
        return self

    def entity_embeddings(self) -> np.ndarray:
        """(entities, width) float32"""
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
