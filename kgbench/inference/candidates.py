"""Candidate new facts for a whole graph: which queries are worth asking, and what is known about each answer."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from kgbench.data.splitting import triple_keys
from kgbench.evaluation.beam import Sequential, best_pairs, complete
from kgbench.graph.chunks import DEFAULT_MEMORY_MB, chunks
from kgbench.graph.roles import Roles
from kgbench.graph.statistics import degrees, fan_outs
from kgbench.graph.triples import HEAD, RELATION, TAIL, undirected
from kgbench.inference.answers import open_scores, top_answers
from kgbench.inference.eligibility import Eligibility
from kgbench.inference.entity_types import EntityTypes
from kgbench.nn.array_math import log_sum_exp
from kgbench.nn.network import Network
from kgbench.nn.predicting import Predictor

ANSWERS_PER_QUERY = 10
MAX_QUERIES = 50_000
_BEAM_PER_PAIR = 10


class Pattern(NamedTuple):
    """What facts must have, where it is not None."""

    head: int | None = None
    relation: int | None = None
    tail: int | None = None
    type: str | None = None  # of either end that is left open

    def matches(self, triples: np.ndarray, types: EntityTypes) -> np.ndarray:
        """(rows,) bool"""
        fixed = [slot for slot in (HEAD, RELATION, TAIL) if self[slot] is not None]
        holds = (triples[:, fixed] == [self[slot] for slot in fixed]).all(1)
        if self.type is not None:
            holds &= types.having({self.type})[triples[:, self.open_ends]].any(1)
        return holds

    def named(self, slots: np.ndarray) -> np.ndarray:
        """(rows,) the entity that it has in each of these slots, or -1."""
        return np.array([-1 if entity is None else entity for entity in self[:3]])[slots]

    @property
    def open_ends(self) -> list[int]:
        return [slot for slot in (HEAD, TAIL) if self[slot] is None]


class Candidates(NamedTuple):
    triples: np.ndarray  # (rows, 3)
    scores: np.ndarray  # (rows,)
    features: np.ndarray  # (rows, features), comparable across queries

    def where(self, holds: np.ndarray) -> "Candidates":
        return Candidates(*(column[holds] for column in self))

    @classmethod
    def joined(cls, parts: Iterable["Candidates | None"]) -> "Candidates":
        filled = [part for part in parts if part is not None and len(part.triples)]
        if not filled:
            return cls(np.empty((0, 3), np.int64), np.empty(0, np.float32), np.empty((0, 0)))
        return cls(*map(np.concatenate, zip(*filled, strict=True)))


class Proposer:
    """Asks each relation from one side, so that a fact belongs to exactly one query: that with fewer answers, unless
    the network has its own."""

    def __init__(self, eligible: Eligibility, network: Network) -> None:
        self.eligible, self.network, graph = eligible, network, eligible.graph
        self.graph, self.roles, self.degrees = graph, Roles(graph), degrees(graph)
        self.known = graph.known
        self.limit = int(np.clip(network.affordable_scores // graph.num_entities, 1, MAX_QUERIES))
        own_slots = network.probable_slots()
        self.open_slots = np.where(np.less_equal(*fan_outs(graph)), TAIL, HEAD) if own_slots is None else own_slots

    @cached_property
    def predictor(self) -> Predictor:
        return self.network.predictor(self.limit)

    def queries(self, pattern: Pattern) -> np.ndarray:
        """(queries, 3) the most promising ones, with the anchor at both ends; by relation, then by anchor."""
        keys, promise, cut = np.empty(0, np.int64), np.empty(0), 0.0
        sizes, count = np.log(2 + self.degrees), self.graph.num_entities
        for relation in self._relations(pattern).tolist():
            anchor_slot = 2 - int(self.open_slots[relation])
            role = int(self.roles.number(np.array(relation), anchor_slot))
            own = self.roles.fit_of_all(role) * sizes
            if self.roles.mean_count[role] < 1.1:  # one answer is all that an entity has, so ask those that lack it
                own[self.roles.holders_of(role)] *= 0.1
            anchors = np.flatnonzero((own > cut) & self._may_ask(pattern, relation, anchor_slot))
            if pattern[anchor_slot] is not None:
                anchors, own[:] = anchors[anchors == pattern[anchor_slot]], np.inf
            keys, promise = np.append(keys, relation * count + anchors), np.append(promise, own[anchors])
            if len(keys) > 2 * self.limit:
                best = highest(promise, self.limit)
                keys, promise, cut = keys[best], promise[best], promise[best].min()
        relations, anchors = np.divmod(keys[highest(promise, self.limit)], count)
        return np.column_stack([anchors, relations, anchors])

    def ask(self, predictor: Predictor, queries: np.ndarray, pattern: Pattern) -> Candidates:
        """The best few answers that the graph lacks, to each of these queries."""
        parts = []
        for slot in (HEAD, TAIL):
            asked = queries[self.open_slots[queries[:, RELATION]] == slot]
            for rows in chunks(asked, self.graph.num_entities, DEFAULT_MEMORY_MB):
                scores = open_scores(predictor, rows, slot, self.eligible, self.known)
                parts.append(self._describe(scores, rows, slot, pattern))
        return self._fitting(Candidates.joined(parts), pattern)

    def _fitting(self, found: Candidates, pattern: Pattern) -> Candidates:
        types = self.eligible.types
        return found.where(pattern.matches(found.triples, types) & types.fit(found.triples))

    def beam(self, pattern: Pattern) -> Candidates:
        """By beam search, from the entity that the pattern names or from all. A fact found both ways counts once."""
        (head, _, tail, _), count, limit = pattern, self.graph.num_relations, self.limit
        predictor = cast(Sequential, self.predictor)
        relations = self._relations(pattern)
        if head is None and tail is None:
            pairs, priors = best_pairs(predictor, limit, None, np.concatenate([relations, relations + count]))
        else:
            subject = np.array([tail if head is None else head])
            pairs, priors = best_pairs(predictor, limit, subject, relations + count * (head is None))
        reversed_pairs = pairs[:, RELATION] >= count
        queries = undirected(pairs[:, [HEAD, RELATION, HEAD]], count)
        known = self.known.answers(queries, np.where(reversed_pairs, HEAD, TAIL))  # they take places in the beam too
        width = max(_BEAM_PER_PAIR * len(pairs), 1000) + int((known.stops - known.starts).sum())
        beam = complete(predictor, pairs, priors, width)
        facts = undirected(beam.triples, count)
        first = np.sort(np.unique(triple_keys(facts, self.graph.num_entities, count), return_index=True)[1])
        new = first[~self.known.contains(facts[first]) & self.eligible.allows(facts[first])]
        joint, prior, slots = (
            beam.scores[new],
            beam.priors[new],
            np.where(beam.triples[new, RELATION] < count, TAIL, HEAD),
        )
        features = [joint, prior, np.exp(joint - prior), *self.graph_features(facts[new], slots)]
        return self._fitting(Candidates(facts[new], joint, np.column_stack(features).astype(np.float64)), pattern)

    def _relations(self, pattern: Pattern) -> np.ndarray:
        if pattern.relation is None:
            return np.flatnonzero(self.eligible.dataset.is_target)
        return np.array([pattern.relation])

    def _may_ask(self, pattern: Pattern, relation: int, slot: int) -> np.ndarray:
        """(entities,) bool: the anchors in this slot whose types leave room for a fact of the pattern."""
        types = self.eligible.types
        if pattern.type is None or (pattern[2 - slot] is None and pattern.type in types.taken(relation, 2 - slot)):
            return types.fitting(relation, slot)
        return types.fitting(relation, slot) & types.having({pattern.type}) & (pattern[slot] is None)

    def _describe(self, scores: np.ndarray, queries: np.ndarray, slot: int, pattern: Pattern) -> Candidates | None:
        """An answer's features are those among all its rivals, so asking for a type changes no probability."""
        triples, own, rows = top_answers(scores, queries, slot, ANSWERS_PER_QUERY)
        with np.errstate(invalid="ignore"):  # a query may have no answer left
            totals, leaders = log_sum_exp(scores), scores.max(1)
        places = np.arange(len(rows)) - np.searchsorted(rows, rows)
        if pattern.type is not None:
            best = np.full((len(queries), ANSWERS_PER_QUERY), -np.inf)
            best[rows, places] = own
            is_wanted = self.eligible.types.having({pattern.type})
            is_settled = is_wanted[queries[:, 2 - slot]] & (pattern[2 - slot] is None)  # by the anchor's own type
            np.copyto(scores, -np.inf, where=~(is_settled[:, None] | is_wanted))
            triples, own, rows = top_answers(scores, queries, slot, ANSWERS_PER_QUERY)
            places = (best[rows] > own[:, None]).sum(1)
        if not len(rows):
            return None
        log_share = own - totals[rows]
        features = [own, log_share, np.exp(log_share), leaders[rows] - own, np.log1p(places)]
        features += self.graph_features(triples, np.full(len(triples), slot))
        return Candidates(triples, own, np.column_stack(features).astype(np.float64))

    def graph_features(self, triples: np.ndarray, slots: np.ndarray) -> list[np.ndarray]:
        """What the graph alone says of each answer, given the (rows,) slot that was open."""
        features = [triples[:, HEAD] == triples[:, TAIL], self.known.contains(triples[:, ::-1])]
        return features + self.role_features(triples, 2 - slots) + self.role_features(triples, slots)

    def role_features(self, triples: np.ndarray, sides: np.ndarray) -> list[np.ndarray]:
        """How well the entity in the (rows,) slot suits that side of its relation: first its fit and its degree."""
        if not len(triples):
            return []
        entities, roles = triples[np.arange(len(sides)), sides], self.roles.number(triples[:, RELATION], sides)
        count, usual = self.roles.counts[entities, roles], self.roles.mean_count[roles]
        features = [np.log(self.roles.fit(entities, roles) + 1e-3), np.log1p(self.degrees[entities])]
        return [*features, np.log1p(count), np.log(usual), (count > 0) * np.log(usual - 0.99), count > 0]


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The rising places of the `count` highest values. Of equal ones, the first are taken."""
    if len(values) <= count:
        return np.arange(len(values))
    cut = np.partition(values, -count)[-count]
    is_taken = values > cut
    is_taken[np.flatnonzero(values == cut)[: count - is_taken.sum()]] = True
    return np.flatnonzero(is_taken)
