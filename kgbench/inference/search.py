"""Finding a graph's most probable new facts from a small part of its queries."""

import copy
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import special

from kgbench.data.dataset import Dataset
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import RELATION
from kgbench.inference.candidates import Candidates, Pattern, highest
from kgbench.inference.clues import Clues, Scout
from kgbench.nn.predicting import Predictor

Rate = Callable[[Candidates], np.ndarray]  # (rows,) probabilities, with NaN for what must not be listed

SHORTEST = 100  # a shorter list is the start of one so long
_ROUND, _ROUND_SHARE = (64, 128), 1 / 96  # the first round's queries: their bounds, and their share of all
_GROWTH = 0.25  # a later round's queries for each that was asked before, if that is more
_BY_HUNCH = 0.25  # of them, since the regression knows nothing of a kind of query that it has not seen
_LEAST_SHARE = 1 / 32  # of the queries, that are asked in any case
_NEGLIGIBLE = 0.025  # what the last two rounds added to the sum of the list's probabilities, as a share of it
_REACH = 3  # in log-odds. Further from the end of the list, a yield is simply high or low
_RELATION_PRIOR = 3  # queries, by which a relation's own level is drawn towards that of all
_SAMPLED, _SAMPLED_ANSWERED = 2000, 1500  # queries to calibrate on
_FALL = 0.7  # the power of its place among the hunches, by which a query's chance to be one of them falls


class Search:
    """The promising queries of a pattern. Each is asked only when it is wanted, and only once."""

    def __init__(self, scout: Scout, pattern: Pattern) -> None:
        self.scout, self.proposer, self.pattern = scout, scout.proposer, pattern
        self.queries = self.proposer.queries(pattern)
        self._keys, self._slots = self._key_of(self.queries), self.proposer.open_slots[self.queries[:, RELATION]]
        self._start(self.proposer.predictor)

    def _start(self, predictor: Predictor) -> None:
        self.predictor, self.is_asked = predictor, np.zeros(len(self.queries), bool)
        self._parts: list[tuple[Candidates, np.ndarray]] = []

    def asking(self, predictor: Predictor) -> "Search":
        """With the same queries and clues, for another predictor of the network."""
        if predictor is self.predictor:
            return self
        other = copy.copy(self)
        other._start(predictor)
        return other

    def best(self, rate: Rate, top: int | None, barred: KnownTriples) -> tuple[Candidates, np.ndarray]:
        """Candidates among which the `top` most probable outside `barred` should be, and their rates.

        It asks in rounds. After each, a regression learns from the clues which queries yield probable answers, and
        the next round takes those. It stops once the list has ceased to improve.
        """
        count, length = len(self.queries), max(top or 0, SHORTEST)
        first, names_entity = int(np.clip(_ROUND_SHARE * count, *_ROUND)), len(self.pattern.open_ends) < 2
        least = max(2 * first, _LEAST_SHARE * count) * (1 if self.scout.has_embeddings else 2)
        if top is None or count <= max(2 * least, length) or (names_entity and not self.scout.has_embeddings):
            found = self._answers(np.ones(count, bool))[0]
            return found, rate(found)
        table, hunches = self._clues_outside(barred)
        table = (table - table.mean(0)) / np.maximum(table.std(0), 1e-6)
        is_asked, yields = np.zeros(count, bool), np.zeros(count)
        is_next = self.pattern.named(2 - self._slots) >= 0  # those that start from the pattern's entity
        is_next[np.argsort(-hunches, kind="stable")[(np.linspace(0, 1, first) ** 3 * (count - 1)).astype(int)]] = True
        parts, chances, totals = [], np.empty(0), [0.0, 0.0]
        while is_next.any():
            found, owners = self._answers(is_next)
            own, is_asked = rate(found), is_asked | is_next
            np.fmax.at(yields, owners, own)
            parts.append(found)
            chances = np.append(chances, own)
            listed = self._listed(np.concatenate([part.triples for part in parts]), chances, length)
            totals.append(listed.sum())
            if is_asked.sum() >= least and len(listed) == length and totals[-3] > (1 - _NEGLIGIBLE) * totals[-1]:
                break
            end = special.logit(np.clip(listed.min(initial=1), 1e-9, 1 - 1e-9))
            log_odds = special.logit(yields[is_asked]).clip(end - _REACH, end + _REACH)
            hopes, size = _hopes(table, self.queries[:, RELATION], is_asked, log_odds), _GROWTH * is_asked.sum()
            is_next = np.zeros(count, bool)
            for values, share in ((hunches, _BY_HUNCH), (hopes, 1 - _BY_HUNCH)):
                rest = np.flatnonzero(~(is_asked | is_next))
                is_next[rest[highest(values[rest], int(share * max(first, size)))]] = True
        return Candidates.joined(parts), chances

    def sample(self, facts: KnownTriples) -> tuple[Candidates, np.ndarray]:
        """The candidates of some queries, and for how many each stands. Queries that these facts answer are taken
        more often, and so are the hopeful ones, since it is their probabilities that get listed."""
        chances = np.ones(len(self.queries))
        if len(chances) > 2 * (_SAMPLED + _SAMPLED_ANSWERED):
            is_answered, order = self._answer_counts(facts) > 0, np.argsort(-self._clues.hunches, kind="stable")
            for is_member, size in ((is_answered, _SAMPLED_ANSWERED), (~is_answered, _SAMPLED)):
                chances[order[is_member[order]]] = _falling_chances(int(is_member.sum()), size)
        found, owners = self._answers(np.random.default_rng(0).random(len(chances)) < chances)
        return found, 1 / chances[owners]

    def _answers(self, is_wanted: np.ndarray) -> tuple[Candidates, np.ndarray]:
        """The candidates of the queries where the (queries,) mask holds, and the number of each one's query."""
        if (is_new := is_wanted & ~self.is_asked).any():
            found = self.proposer.ask(self.predictor, self.queries[is_new], self.pattern)
            self._parts.append((found, self._owners(found)))
            self.is_asked |= is_new
        found = Candidates.joined(part.where(is_wanted[owners]) for part, owners in self._parts)
        order = np.argsort(owners := self._owners(found), kind="stable")  # whatever was asked before, ties fall alike
        return found.where(order), owners[order]

    def _owners(self, found: Candidates) -> np.ndarray:
        return np.searchsorted(self._keys, self._key_of(found.triples))

    def _key_of(self, triples: np.ndarray) -> np.ndarray:
        """(rows,) of the query that each triple answers. Those of `queries` rise."""
        relations = triples[:, RELATION]
        anchors = triples[np.arange(len(triples)), 2 - self.proposer.open_slots[relations]]
        return relations * self.proposer.graph.num_entities + anchors

    def _listed(self, triples: np.ndarray, chances: np.ndarray, length: int) -> np.ndarray:
        """The probabilities of the list so far. An undirected fact may be among the triples twice."""
        rows = np.flatnonzero(~np.isnan(chances))
        rows = rows[highest(chances[rows], 2 * length)]
        return chances[rows[most_probable(triples[rows], chances[rows], self.proposer.eligible.dataset, length)]]

    @cached_property
    def _clues(self) -> Clues:
        return self.scout.clues(self.queries, self.pattern, self.proposer.known)

    def _clues_outside(self, barred: KnownTriples) -> Clues:
        table, hunches = (each.copy() for each in self._clues)
        if len(rows := np.flatnonzero(self._answer_counts(barred) != self._answer_counts(self.proposer.known))):
            table[rows], hunches[rows] = self.scout.clues(self.queries[rows], self.pattern, barred)
        return Clues(table, hunches)

    def _answer_counts(self, facts: KnownTriples) -> np.ndarray:
        answers = facts.answers(self.queries, self._slots)
        return answers.stops - answers.starts


def most_probable(triples: np.ndarray, chances: np.ndarray, dataset: Dataset, top: int | None) -> np.ndarray:
    """The numbers of the rows whose chance is not NaN, best first, with an undirected fact once."""
    order = np.argsort(-chances, kind="stable")[: np.count_nonzero(~np.isnan(chances))]
    return order[dataset.once_each(triples[order])][:top]


def _hopes(table: np.ndarray, relations: np.ndarray, is_asked: np.ndarray, yields: np.ndarray) -> np.ndarray:
    """(queries,) the yield to expect, by ridge regression on the (queries, clues) table with a level for each relation.

    A relation that was seldom asked gets the benefit of the doubt. The levels are eliminated from the normal
    equations, since there may be thousands.
    """
    count, own = relations.max() + 1, relations[is_asked]
    inputs = np.column_stack([table[is_asked], np.ones(len(own))])
    sizes = np.bincount(own, minlength=count) + _RELATION_PRIOR
    sums = np.column_stack([np.bincount(own, column, count) for column in inputs.T])
    means, mean_yields = sums / sizes[:, None], np.bincount(own, yields, count) / sizes
    normal = inputs.T @ inputs - sums.T @ means + np.diag(np.append(np.ones(table.shape[1]), 1e-6))
    weights = np.linalg.solve(normal, inputs.T @ yields - sums.T @ mean_yields)
    expected = table @ weights[:-1] + (weights[-1] + mean_yields - means @ weights)[relations]
    doubt = np.std(yields - expected[is_asked]) * np.sqrt(_RELATION_PRIOR / sizes)
    return np.round(expected + doubt[relations], 6)  # so that like queries tie, however the product was shared out


def _falling_chances(count: int, size: int) -> np.ndarray:
    """(count,) that sum to `size` if they can: 1 for the first places, and then falling as a power of the place."""
    if count <= size:
        return np.ones(count)
    weights = np.arange(1, count + 1) ** -_FALL
    scales = (size - np.arange(count)) / weights[::-1].cumsum()[::-1]  # by how many places are certain
    return np.minimum(1, scales.max() * weights)
