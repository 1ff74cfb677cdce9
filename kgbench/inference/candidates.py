"""Candidate new facts for a whole graph: which queries are worth asking, and what is known about each answer."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from kgbench.evaluation.ranker import DEFAULT_MEMORY_MB, chunks
from kgbench.graph.known import KnownTriples
from kgbench.graph.statistics import degrees, fan_outs
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph
from kgbench.inference.answers import open_scores, top_answers
from kgbench.nn.network import Network

ANSWERS_PER_QUERY = 10
MAX_QUERIES = 50_000
Pattern = tuple[int | None, int | None, int | None]  # the head, relation and tail that facts must have, if any


class Candidates(NamedTuple):
    triples: np.ndarray  # (rows, 3)
    scores: np.ndarray  # (rows,)
    features: np.ndarray  # (rows, features), comparable across queries


def matches(triples: np.ndarray, pattern: Pattern) -> np.ndarray:
    fixed = [slot for slot, value in enumerate(pattern) if value is not None]
    return (triples[:, fixed] == [pattern[slot] for slot in fixed]).all(1)


class Roles:
    """A role is one side of one relation. Entities that share roles tend to share the rest of them too."""

    def __init__(self, graph: Graph) -> None:
        roles = np.concatenate([self.number(graph.triples[:, RELATION], slot) for slot in (HEAD, TAIL)])
        entities = np.concatenate([graph.triples[:, HEAD], graph.triples[:, TAIL]])
        shape = graph.num_entities, 2 * graph.num_relations
        self.counts = sparse.csr_array((np.ones(len(roles), np.float32), (entities, roles)), shape)
        self.holds = self.counts.sign()
        holders, held = np.maximum(self.holds.sum(0), 1), np.maximum(self.holds.sum(1), 1)
        self.mean_count = np.maximum(self.counts.sum(0), 1) / holders
        self.implies = (sparse.diags_array(1 / holders) @ (self.holds.T @ self.holds)).tocsc()  # P(column | row)
        self.profiles = (sparse.diags_array(1 / held) @ self.holds).tocsr()

    @staticmethod
    def number(relations: np.ndarray, slots: np.ndarray | int) -> np.ndarray:
        return 2 * relations + (slots == TAIL)

    def fit_of_all(self, role: int) -> np.ndarray:
        """(entities,) from 0 to 1: how often holders of the entity's roles hold this one, on average."""
        return np.asarray(self.profiles @ self.implies[:, [role]].toarray()[:, 0])

    def fit(self, entities: np.ndarray, roles: np.ndarray) -> np.ndarray:
        pairs = self.profiles[entities].tocoo()
        implied = self.implies[pairs.col, roles[pairs.row]] if pairs.nnz else 0
        return np.bincount(pairs.row, pairs.data * implied, len(entities))


class Proposer:
    """Asks each relation from the side with fewer answers, so that a fact belongs to exactly one query."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.roles, self.degrees = graph, Roles(graph), degrees(graph)
        self.known = KnownTriples(graph.triples, graph.num_entities, graph.num_relations)
        tails_per_head, heads_per_tail = fan_outs(graph)
        self.open_slots = np.where(tails_per_head <= heads_per_tail, TAIL, HEAD)

    def propose(self, network: Network, pattern: Pattern = (None, None, None)) -> Candidates:
        """The best few answers that the graph lacks, to each of the most promising queries."""
        queries = self._queries(pattern, network.affordable_scores)
        predictor = network.predictor(len(queries))
        parts = []
        for slot in (HEAD, TAIL):
            asked = queries[self.open_slots[queries[:, RELATION]] == slot]
            for rows in chunks(asked, self.graph.num_entities, DEFAULT_MEMORY_MB):
                parts.append(self._describe(open_scores(predictor, rows, slot, self.known), rows, slot))
        parts = [part for part in parts if part is not None]
        if not parts:
            return Candidates(queries[:0], np.empty(0, np.float32), np.empty((0, 0)))
        found = Candidates(*map(np.concatenate, zip(*parts, strict=True)))
        return Candidates(*(column[matches(found.triples, pattern)] for column in found))

    def _queries(self, pattern: Pattern, max_scores: float) -> np.ndarray:
        limit = int(np.clip(max_scores // self.graph.num_entities, 1, MAX_QUERIES))
        queries, promise = np.empty((0, 3), np.int64), np.empty(0)
        for relation in range(self.graph.num_relations) if pattern[RELATION] is None else [pattern[RELATION]]:
            anchor_slot = 2 - self.open_slots[relation]
            role = int(self.roles.number(np.array(relation), anchor_slot))
            fit = self.roles.fit_of_all(role)
            if self.roles.mean_count[role] < 1.1:  # one answer is all that an entity has, so ask those that lack it
                fit *= np.where(self.roles.holds[:, [role]].toarray()[:, 0], 0.1, 1)
            anchors = np.flatnonzero(fit)
            if pattern[anchor_slot] is not None:
                anchors = anchors[anchors == pattern[anchor_slot]]
                fit += np.inf
            asked = np.column_stack([anchors, np.full(len(anchors), relation), anchors])
            queries = np.concatenate([queries, asked])
            promise = np.concatenate([promise, fit[anchors] * np.log(2 + self.degrees[anchors])])
            if len(queries) > limit:
                best = np.sort(np.argpartition(-promise, limit)[:limit])
                queries, promise = queries[best], promise[best]
        return queries

    def _describe(self, scores: np.ndarray, queries: np.ndarray, slot: int) -> Candidates | None:
        triples, own, rows = top_answers(scores, queries, slot, ANSWERS_PER_QUERY)
        if not len(rows):
            return None
        first = np.searchsorted(rows, rows)
        log_share = own - torch.from_numpy(scores).logsumexp(1).numpy()[rows]
        features = [own, log_share, np.exp(log_share), own[first] - own, np.log1p(np.arange(len(rows)) - first)]
        features.append(triples[:, HEAD] == triples[:, TAIL])
        features.append(self.known.contains(triples[:, ::-1]))
        for side in (2 - slot, slot):
            entities, roles = triples[:, side], self.roles.number(triples[:, RELATION], side)
            count, usual = self.roles.counts[entities, roles], self.roles.mean_count[roles]
            features += [np.log(self.roles.fit(entities, roles) + 1e-3), np.log1p(self.degrees[entities])]
            features += [np.log1p(count), np.log(usual), (count > 0) * np.log(usual - 0.99), count > 0]
        return Candidates(triples, own, np.column_stack(features).astype(np.float64))
