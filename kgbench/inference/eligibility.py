"""Which triples a model may be asked about, and which it may offer as answers."""

import copy
from functools import cached_property

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.graph.csr import expand_spans
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph


def looping_relations(dataset: Dataset) -> np.ndarray:
    """(relations,) bool: those that join some entity to itself."""
    loops = np.concatenate([facts[facts[:, HEAD] == facts[:, TAIL], RELATION] for facts in dataset.splits])
    return np.bincount(loops, minlength=dataset.num_relations) > 0


class Eligibility:
    """No answer names a label that the model has seen no fact of, is a row that the user rejected, or joins an
    entity to itself by a relation that never does.

    `graph` is what the model sees of `dataset`. `trained_on` is another data set whose relations it learned, if any.
    """

    def __init__(self, dataset: Dataset, graph: Graph, trained_on: "Eligibility | None" = None) -> None:
        self.dataset, self.graph, self.loops = dataset, graph, looping_relations(dataset)
        self.seen_relations = np.bincount(graph.triples[:, RELATION], minlength=graph.num_relations) > 0
        if trained_on is not None:
            self.loops, self.seen_relations = self.loops | trained_on.loops, trained_on.seen_relations

    def with_loops(self) -> "Eligibility":
        looping = copy.copy(self)
        looping.loops = np.ones_like(self.loops)
        return looping

    def seen(self, slot: int) -> np.ndarray:
        """(ids,) bool"""
        return self.seen_relations if slot == RELATION else self.graph.seen_entities

    def allows(self, triples: np.ndarray) -> np.ndarray:
        """(rows,) bool"""
        heads, relations, tails = triples.T
        is_seen = self.seen(HEAD)[heads] & self.seen(RELATION)[relations] & self.seen(TAIL)[tails]
        return is_seen & ((heads != tails) | self.loops[relations]) & ~self.dataset.rejected.contains(triples)

    def bar(self, scores: np.ndarray, queries: np.ndarray, slot: int, facts: KnownTriples | None) -> None:
        """Write -inf into (queries, candidates) scores where `allows` does not hold, and for the given facts."""
        scores[:, self._unseen[slot]] = -np.inf
        if slot == RELATION:
            scores[np.ix_(queries[:, HEAD] == queries[:, TAIL], ~self.loops)] = -np.inf
        else:
            rows = np.flatnonzero(~self.loops[queries[:, RELATION]])
            scores[rows, queries[rows, 2 - slot]] = -np.inf
        for barred in (self.dataset.rejected, facts):
            if barred is not None and len(barred.triples):
                answers = barred.answers(queries, slot)
                rows, positions = expand_spans(answers.starts, answers.stops)
                scores[rows, answers.ids[positions]] = -np.inf

    @cached_property
    def _unseen(self) -> list[np.ndarray]:
        return [np.flatnonzero(~self.seen(slot)) for slot in (HEAD, RELATION, TAIL)]
