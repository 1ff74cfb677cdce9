"""What can be told of a query at a small part of the cost of asking it."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kgbench.errors import non_finite_scores
from kgbench.graph.chunks import chunks
from kgbench.graph.csr import expand_spans, run_starts
from kgbench.graph.known import KnownTriples
from kgbench.graph.rules import implied_triples, mine_rules
from kgbench.graph.triples import HEAD, RELATION, TAIL, directed
from kgbench.inference.candidates import Pattern, Proposer, highest
from kgbench.nn.array_math import log_sum_exp

_USUAL_ANSWERS = 512  # of a relation, that the embeddings score
_LEAST_CONFIDENCE, _SURE = 0.1, 0.8  # of a rule
_CHUNK_MB = 2
_BARRED = -1e30


class Clues(NamedTuple):
    table: np.ndarray  # (queries, clues)
    hunches: np.ndarray  # (queries,) a rough guess at the log-odds of the best answer, before any query is asked


class Scout:
    """Reads counts, rules of one premise and, if the network has embeddings, their scores of a few likely answers."""

    def __init__(self, proposer: Proposer) -> None:
        self.proposer, self.graph, self.network = proposer, proposer.graph, proposer.network.trained_part()

    def clues(self, queries: np.ndarray, pattern: Pattern, barred: KnownTriples) -> Clues:
        """To the best answer that fits the pattern and is not barred. Each relation's queries must be together."""
        proposer, slots = self.proposer, self.proposer.open_slots[queries[:, RELATION]]
        answers, confidence = self._by_rules(queries, pattern, barred)
        counts = proposer.role_features(queries, 2 - slots)
        columns = [confidence, confidence > _SURE, *counts]
        hunches = 4 * confidence + counts[0] + counts[1] / 2
        if self.has_embeddings:
            scores, shares = np.empty((2, len(queries)))
            for rows in np.split(np.arange(len(queries)), np.flatnonzero(run_starts(queries[:, RELATION]))[1:]):
                found = self._by_embeddings(queries[rows], answers[rows], pattern, barred)
                answers[rows], scores[rows], shares[rows] = found
            is_open = scores > _BARRED
            scores, shares = (np.maximum(each, each[is_open].min(initial=0)) for each in (scores, shares))
            best = np.column_stack([answers, queries[:, RELATION], answers])
            columns += [scores, shares, np.exp(shares), is_open, *proposer.role_features(best, slots)]
            hunches += 2 * np.exp(shares) + scores / max(scores.std(), 1e-9)
        return Clues(np.column_stack(columns).astype(np.float64), hunches)

    @property
    def has_embeddings(self) -> bool:
        return hasattr(self._predictor, "among")

    @cached_property
    def _predictor(self) -> Any:
        return self.proposer.predictor if self.network is self.proposer.network else self.network.predictor(1)

    @cached_property
    def _implied(self) -> tuple[np.ndarray, np.ndarray]:
        """(rows, 3) what the rules conclude and the graph lacks, the surest first; and their confidence."""
        graph = self.graph
        parts = (implied_triples(graph, mine_rules(graph, reverse, _LEAST_CONFIDENCE)) for reverse in (True, False))
        triples, confidence = map(np.concatenate, zip(*parts, strict=True))
        rows = np.flatnonzero(~graph.known.contains(triples))
        rows = rows[np.argsort(-confidence[rows], kind="stable")]
        return triples[rows], confidence[rows]

    def _by_rules(self, queries: np.ndarray, pattern: Pattern, barred: KnownTriples) -> tuple[np.ndarray, np.ndarray]:
        """Each (queries,): the answer of the surest rule and its confidence; without one, the anchor and 0."""
        (triples, confidence), proposer = self._implied, self.proposer
        rows = np.flatnonzero(~barred.contains(triples) & pattern.matches(triples, proposer.eligible.types))
        slots, own_slots = (proposer.open_slots[each[:, RELATION]] for each in (queries, triples[rows]))
        keys = barred.query_key(triples[rows], own_slots)
        _, asked, surest = np.intersect1d(barred.query_key(queries, slots), keys, return_indices=True)
        answers, found = queries[:, HEAD].copy(), np.zeros(len(queries))
        answers[asked], found[asked] = triples[rows[surest], slots[asked]], confidence[rows[surest]]
        return answers, found

    def _by_embeddings(
        self, queries: np.ndarray, implied: np.ndarray, pattern: Pattern, barred: KnownTriples
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each (queries,), for those of one relation: the best of its usual answers and the `implied` one, its score,
        and its log-softmax among them. Where the pattern names the answer, it is that one."""
        slot, roles = int(self.proposer.open_slots[queries[0, RELATION]]), self.proposer.roles
        usual, counts = roles.counts_of(int(roles.number(queries[0, RELATION], slot)))
        usual, named = usual[highest(counts, _USUAL_ANSWERS)], pattern.tail if slot == TAIL else pattern.head
        if named is not None:
            usual, implied = np.union1d(usual, [named]), queries[:, HEAD]
        # The columns of the scores: the usual answers, the implied one, and one that stands for all others.
        columns, parts = np.full(self.graph.num_entities, len(usual) + 1, np.int32), []
        columns[usual] = np.arange(len(usual))
        for rows in chunks(np.arange(len(queries)), len(usual) + 2, _CHUNK_MB):
            asked, places = queries[rows], np.arange(len(rows))
            scores = np.full((len(rows), len(usual) + 2), _BARRED, np.float32)
            scores[:, :-2] = self._among(asked, slot, usual[None])
            unusual = np.flatnonzero((columns[implied[rows]] > len(usual)) & (implied[rows] != asked[:, HEAD]))
            scores[unusual, -2] = self._among(asked[unusual], slot, implied[rows[unusual], None])[:, 0]
            known = barred.answers(asked, slot)
            owners, positions = expand_spans(known.starts, known.stops)
            scores[owners, columns[known.ids[positions]]] = scores[places, columns[asked[:, HEAD]]] = _BARRED
            best = scores[:, :-1].argmax(1) if named is None else np.full(len(rows), columns[named])
            answers, own = np.where(best < len(usual), np.append(usual, 0)[best], implied[rows]), scores[places, best]
            parts.append((answers, own, np.where(own > _BARRED, own - log_sum_exp(scores), _BARRED)))
        answers, own, shares = map(np.concatenate, zip(*parts, strict=True))
        return answers, own, shares

    def _among(self, queries: np.ndarray, slot: int, candidates: np.ndarray) -> np.ndarray:
        if not (len(queries) and candidates.size):
            return np.zeros((len(queries), candidates.shape[1]), np.float32)
        if slot == HEAD and self.network.reciprocal:
            queries, slot = directed(queries, slot, self.graph.num_relations), TAIL
        scores = self._predictor.among(queries, slot, candidates)
        if not np.isfinite(np.einsum("qc->", scores)):
            raise non_finite_scores()
        return scores
