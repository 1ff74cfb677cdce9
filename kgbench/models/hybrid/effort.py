"""How much work each part of the last stage gets, and by when it must be done."""

import math
import time

import numpy as np

from kgbench.graph.triples import Graph
from kgbench.models.hybrid.trees import Growth

# At an effort of 1: queries from folds of the training facts, for the last trees, and for the probabilities.
_FOLD_QUERIES, _VALID_QUERIES, _PROBABILITY_QUERIES = 100_000, 25_000, 6_000
_LEAST_FOLD_QUERIES = 18_000
_TREE_ANSWERS = 16_000  # of the first, that the rules' trees are grown on
_FACTS_PER_SECOND, _SECONDS = 500, (40, 300)  # about what an effort of 1 takes, and its bounds
_LARGE, _HUGE = 50_000, 2_000_000  # facts
_FEW_ANSWERS, _ENOUGH_FACTS = 8000, 2000
FEWEST_ANSWERS = 100  # to grow trees on


class Effort:
    """`deadline` is by `time.perf_counter`. `affordable_scores` is that of the network that is reranked, if any."""

    def __init__(
        self, asked: float, graph: Graph, is_target: np.ndarray, affordable_scores: float, seed: int, deadline: float
    ) -> None:
        self.graph, self.seed, self.started, self.deadline = graph, seed, time.perf_counter(), deadline
        facts, self.is_aimed = len(graph.triples), not is_target.all()
        self.level = min(asked, max(0.02, (deadline - self.started) / np.clip(facts / _FACTS_PER_SECOND, *_SECONDS)))
        self.is_lowered = bool(self.level < asked)
        most = _FOLD_QUERIES / 2 if graph.info and graph.info.descriptions else _FOLD_QUERIES  # text doubles their cost
        most *= 0.4 if facts > _HUGE else 1  # whose own indexes leave less memory for them
        self.fold_queries = int(self.level * np.clip(facts if facts > _LARGE else facts / 2, _LEAST_FOLD_QUERIES, most))
        # A small graph gains from hiding each fact again, among others.
        self.deals = (
            int(np.clip(_ENOUGH_FACTS * self.level // max(1, is_target[graph.triples[:, 1]].sum()), 2, 4))
            if self.is_aimed
            else 2
        )
        self.tree_answers = self.level * _TREE_ANSWERS
        self.valid_queries, self.probability_queries = (
            max(200, int(self.level * min(count, affordable_scores / graph.num_entities)))
            for count in (_VALID_QUERIES, _PROBABILITY_QUERIES)
        )
        rules = (7000 if facts > _LARGE or facts < 4 * graph.num_entities else 4000) / math.sqrt(2 * is_target.sum())
        self.rules = int(np.clip(rules, 300, 1500) * max(0.2, self.level**0.5))  # for each side of a relation

    def by(self, share: float) -> float:
        """The time by which this share of the work must be done."""
        return self.started + share * (self.deadline - self.started)

    def longest_rule(self, has_attributes: bool) -> int:
        degree = 2 * len(self.graph.triples) / self.graph.seen_entities.sum()
        if degree < 8:
            return 5 if has_attributes else 6
        if degree < 16 or (self.is_aimed and degree < self.graph.num_entities / 20):
            return 4
        return 3 if degree < self.graph.num_entities / 2 else 2

    def rule_trees(self, answers: int) -> Growth:
        leaves = 31 if answers > _FEW_ANSWERS else 15
        return Growth(leaves, 0.12, int(30 + 170 * self.level), 1, self.seed, self.by(0.5))

    def last_trees(self, answers: int) -> Growth:
        rounds = int(max(40, 400 * self.level**0.5))
        if answers < _FEW_ANSWERS:
            return Growth(7, 0.05, rounds, 5, self.seed, self.by(0.8))
        return Growth(15, 0.08, rounds, 3, self.seed, self.by(0.8))

    def probability_trees(self, deadline: float) -> Growth:
        return Growth(7, 0.1, int(200 * self.level**0.5), 3, self.seed, deadline)
