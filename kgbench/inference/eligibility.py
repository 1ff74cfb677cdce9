"""Which triples a model may be asked about, and which it may offer as answers."""

import copy
from functools import cached_property

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.graph.csr import expand_spans
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph, replace_slot
from kgbench.inference.entity_types import EntityTypes


class Eligibility:
    """No answer names a label that the model has seen no fact of, is a row that the user rejected, or joins an
    entity to itself by a relation that hardly ever does. By default, none is of a type that its side of the relation
    never takes.

    `graph` is what the model sees of `dataset`. `trained_on` is another data set whose relations it learned, if any.
    """

    def __init__(self, dataset: Dataset, graph: Graph, trained_on: "Eligibility | None" = None) -> None:
        self.dataset, self.graph, self._supplied_loops = dataset, graph, dataset.index(dataset.loops)
        self.loops, self.seen_relations = dataset.looping_relations, graph.seen_relations
        self.declined: KnownTriples | None = None
        self.types: EntityTypes = EntityTypes(dataset, trained_on.types if trained_on else None)
        self._by_relation = bool(dataset.types)
        self._wanted: np.ndarray | None = None
        if trained_on is not None:
            self.loops, self.seen_relations = self.loops | trained_on.loops, trained_on.seen_relations

    def as_ranked(self) -> "Eligibility":
        """With the loops and the odd types that evaluation ranks too."""
        ranked = copy.copy(self)
        ranked.loops, ranked._by_relation = np.ones_like(self.loops), False
        return ranked

    def of_type(self, name: str | None) -> "Eligibility":
        """Only entities of this type answer, whatever the relation takes."""
        if name is None:
            return self
        typed = copy.copy(self)
        typed._wanted, typed._by_relation = self.types.having({name}), False
        return typed

    def without(self, declined: KnownTriples) -> "Eligibility":
        """`bar` bars these too. They may still be asked about."""
        other = copy.copy(self)
        other.declined, other._unseen = declined, self._unseen
        return other

    def seen(self, slot: int) -> np.ndarray:
        """(ids,) bool"""
        return self.seen_relations if slot == RELATION else self.graph.seen_entities

    def allows(self, triples: np.ndarray) -> np.ndarray:
        """(rows,) bool"""
        heads, relations, tails = triples.T
        is_seen = self.seen(HEAD)[heads] & self.seen(RELATION)[relations] & self.seen(TAIL)[tails]
        return is_seen & ~self._is_false_loop(triples) & ~self.dataset.rejected.contains(triples)

    def fills(self, entities: list[int], relation: int, slot: int) -> np.ndarray:
        """(entities,) bool: those that some fact of the relation has in this slot."""
        facts = self.dataset.known.triples
        return np.isin(entities, facts[facts[:, RELATION] == relation, slot])

    def _is_false_loop(self, triples: np.ndarray) -> np.ndarray:
        return (
            (triples[:, HEAD] == triples[:, TAIL])
            & ~self.loops[triples[:, RELATION]]
            & ~self._supplied_loops.contains(triples)
        )

    def bar(self, scores: np.ndarray, queries: np.ndarray, slot: int, facts: KnownTriples | None) -> None:
        """Write -inf into (queries, candidates) scores for what is no answer, and for the given facts."""
        scores[:, self._unseen[slot]] = -np.inf
        if slot != RELATION:
            self._bar_types(scores, queries, slot)
        if slot == RELATION:
            rows = np.flatnonzero(queries[:, HEAD] == queries[:, TAIL])
            rows, ids = np.repeat(rows, len(self.loops)), np.tile(np.arange(len(self.loops)), len(rows))
        else:
            rows, ids = np.arange(len(queries)), queries[:, 2 - slot]
        is_barred = self._is_false_loop(replace_slot(queries[rows], slot, ids))
        scores[rows[is_barred], ids[is_barred]] = -np.inf
        for barred in (self.dataset.rejected, self.declined, facts):
            if barred is not None and len(barred.triples):
                answers = barred.answers(queries, slot)
                rows, positions = expand_spans(answers.starts, answers.stops)
                scores[rows, answers.ids[positions]] = -np.inf

    def _bar_types(self, scores: np.ndarray, queries: np.ndarray, slot: int) -> None:
        if self._wanted is not None:
            np.copyto(scores, -np.inf, where=~self._wanted)
        for relation in np.unique(queries[:, RELATION]).tolist() if self._by_relation else ():
            is_odd = ~self.types.fitting(relation, slot)
            for row in np.flatnonzero(queries[:, RELATION] == relation):
                np.copyto(scores[row], -np.inf, where=is_odd)

    @cached_property
    def _unseen(self) -> list[np.ndarray]:
        return [np.flatnonzero(~self.seen(slot)) for slot in (HEAD, RELATION, TAIL)]
