"""Fitting the last stage: rules and their trees on the training facts, then the rest on the validation facts."""

import math
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize, sparse

from kgbench.data.dataset import Dataset
from kgbench.graph.random import derive_seed
from kgbench.graph.rules import Rules
from kgbench.graph.statistics import fan_outs
from kgbench.graph.triples import Graph
from kgbench.graph.twins import twin_rules
from kgbench.models.hybrid import lessons, probability
from kgbench.models.hybrid.describing import SHORTLIST, Described, Describer
from kgbench.models.hybrid.embeddings import Embeddings
from kgbench.models.hybrid.evidence import Evidence, index_graph
from kgbench.models.hybrid.lessons import Lessons
from kgbench.models.hybrid.losses import SoftmaxLoss
from kgbench.models.hybrid.mining import counted, mine
from kgbench.models.hybrid.network import read_entities
from kgbench.models.hybrid.paths import PathRules
from kgbench.models.hybrid.perceptron import Inputs, fit_perceptron
from kgbench.models.hybrid.probability import Calibrator, Sample, Shares
from kgbench.models.hybrid.scoring import Scorer, places_by, rule_of_thumb
from kgbench.models.hybrid.state import Learned, digest_of_entities
from kgbench.models.hybrid.trees import Forests, Growth, grow
from kgbench.nn.network import Network

# Queries at an effort of 1: from folds of the training facts, for the last trees, and for the probabilities.
_RULE_QUERIES, _VALID_QUERIES, _PROBABILITY_QUERIES = 60_000, 25_000, 6_000
_TREE_ANSWERS = 16_000  # of the first, that the rules' trees are grown on
_DENSE = 0.15
_FEWEST_ANSWERS = 100  # to grow trees on
_SECONDS_FOR_FULL_EFFORT = 300
_SMALL_GRAPH = 20_000  # facts, up to which the hybrid also gives probabilities on other graphs


class Fitter:
    """`base` is the network to rerank, if any. `settings` are those of `reranker`. `say` gets progress."""

    def __init__(
        self,
        dataset: Dataset,
        base: Network | None,
        settings: Mapping[str, Any],
        seed: int,
        deadline: float = math.inf,
        say: Callable[[str], None] = lambda line: None,
    ) -> None:
        self.dataset, self.graph, self.base, self.direct_edges = dataset, dataset.graph, base, settings["direct_edges"]
        self.seed, self.say, self.started, self.deadline = (
            derive_seed(seed, "rerank"),
            say,
            time.perf_counter(),
            deadline,
        )
        self.effort = min(settings["effort"], max(0.02, (deadline - self.started) / _SECONDS_FOR_FULL_EFFORT))
        facts = len(self.graph.triples)  # a small graph needs all its folds, and a middling one a few
        self._rule_queries = int(self.effort * np.clip(facts / 2, _RULE_QUERIES / 4, _RULE_QUERIES))
        self.missing = settings["missing"]
        self.cut_short = self.effort < settings["effort"]
        self.random, self.valid = np.random.default_rng(self.seed), dataset.index_both_ways(dataset.valid)
        self.attributes, self.sentences = read_entities(self.graph, settings)
        self.losses: dict[int, float] = {}  # of the trees that were grown last, by round

    def fit(self) -> Learned:
        evidence = self._evidence(self.graph)
        self.say(f"{len(evidence.rules.bodies):,} path rules of up to {evidence.rules.lengths.max(initial=0)} steps")
        scorer = self._fit_on_folds()
        if self.base is not None:
            scorer = scorer._replace(weights=(0.35, 0.35, 0.3))
        embeddings = Embeddings(self.base, 2 * len(self.dataset.valid)) if self.base else None
        describer = Describer(evidence, embeddings, self.direct_edges, None, scorer.perceptron)
        tails_per_head, heads_per_tail = fan_outs(self.graph)
        steps = 2 * np.arange(self.graph.num_relations) + (tails_per_head > heads_per_tail)
        calibrator, rules_calibrator, reliability = None, None, list[dict[str, float]]()
        if len(self.dataset.valid):
            scorer = self._weighed(describer, scorer)
            if embeddings and not embeddings.network.inductive and len(self.graph.triples) <= _SMALL_GRAPH:
                alone = describer._replace(embeddings=None)
                rules_calibrator = self._calibrated(alone, scorer.without_embeddings(), steps, 0.85)[0]
            calibrator, reliability = self._calibrated(describer, scorer, steps, 1)
        features = Describer(evidence, None, self.direct_edges).describe(np.zeros(1, int), np.zeros(1, int))[0].names
        described = digest_of_entities(self.graph), self.attributes, self.sentences
        return Learned(
            *described, evidence.rules, features, self.twins, steps, scorer, calibrator, rules_calibrator, reliability
        )

    def _by(self, share: float) -> float:
        """The time by which this share of the work must be done."""
        return self.started + share * (self.deadline - self.started)

    def _growth(self, answers: int, share: float) -> Growth:
        leaves, rate = (7, 0.05) if answers < 8000 else (15, 0.08) if answers < 30_000 else (31, 0.1)
        return Growth(leaves, rate, int(max(40, 400 * self.effort**0.5)), self.seed, self._by(share))

    @cached_property
    def _bodies(self) -> PathRules:
        degree = 2 * len(self.graph.triples) / self.graph.seen_entities.sum()
        longest = 6 if degree < 8 else 4 if degree < 16 else 3 if degree < self.graph.num_entities / 2 else 2
        longest = min(longest, 5) if self.attributes.labels else longest
        count = int(np.clip(4000 / math.sqrt(2 * self.graph.num_relations), 300, 1000) * max(0.2, self.effort**0.5))
        adjacency = index_graph(self.graph, self.attributes)
        return mine(adjacency, self.graph.num_relations, longest, count, self.seed, self.effort)

    def _evidence(self, graph: Graph, share: float = 1) -> Evidence:
        adjacency = index_graph(graph, self.attributes)
        return Evidence(
            adjacency,
            counted(adjacency, self._bodies, self.seed, share * self.effort, self.direct_edges),
            self.attributes,
            self.sentences,
        )

    @cached_property
    def twins(self) -> list[Rules]:
        """Those rules of twins that no validation fact bears out. In a dense relation, twins are by chance."""
        mined = [each.where(_densities(self.graph)[each.conclusion] < _DENSE) for each in twin_rules(self.graph)]
        return [
            each
            for each in mined
            if len(each.premise) and not lessons.twin_confidence(self.graph, [each], self.dataset.valid).any()
        ]

    def _has_twin(self, triples: np.ndarray) -> np.ndarray:
        return lessons.twin_confidence(self.graph, self.twins, triples) > 0

    def _fit_on_folds(self) -> Scorer:
        """Each fold's rules are counted afresh, so that no hidden fact is among their cases."""
        parts, roles, left = list[Lessons](), list[sparse.csr_array](), self._rule_queries
        for graph, hidden in lessons.hidden_folds(self.graph, self.dataset.valid, self.seed):
            if parts and (left < self._rule_queries / 10 or time.perf_counter() > self._by(0.25)):
                break
            queries = self.random.permutation(lessons.queries_of(hidden))[: max(left, 200)]
            describer, answers = (
                Describer(self._evidence(graph, 0.5), None, self.direct_edges),
                self.dataset.index(hidden),
            )

            def has_twin(triples: np.ndarray, graph: Graph = graph) -> np.ndarray:
                return lessons.twin_confidence(graph, self.twins, triples) > 0

            def columns(described: Described) -> list[np.ndarray]:
                return [described.table, rule_of_thumb(described), np.full(len(described.table), len(roles))]

            for _, described in lessons.in_time(describer, queries, self._by(0.3)):
                parts.append(lessons.lessons_from(described, answers, has_twin, columns))
            roles.append(describer.evidence.roles.log_counts)
            left -= len(queries)
        if (count := sum(part.loss.is_answer.sum() for part in parts)) < _FEWEST_ANSWERS:
            return Scorer(None, Forests())
        taught = Lessons.joined(parts)
        parts.clear()
        (table, start, folds), (anchors, steps, candidates), loss = taught.columns, taught.keys.T, taught.loss
        first = folds * self.graph.num_entities
        inputs = Inputs(table, loss.queries, steps, first + anchors, first + candidates, sparse.vstack(roles, "csr"))
        perceptron = fit_perceptron(inputs, loss.is_answer, self.seed, self._by(0.4))
        is_used = self.random.random(loss.queries[-1] + 1)[loss.queries] < _TREE_ANSWERS * self.effort / count
        scores = perceptron.scores(
            inputs._replace(**{name: getattr(inputs, name)[is_used] for name in Inputs._fields[:-1]})
        )
        is_used[is_used] = loss.is_answer[is_used] | (places_by(scores, loss.queries[is_used]) < SHORTLIST)
        growth = self._growth(count, 0.5)._replace(
            leaves=31 if count > 8000 else 15, rate=0.12, rounds=int(30 + 170 * self.effort)
        )
        grown = grow(table[is_used], start[is_used], loss.of(is_used), taught.folds(lessons.FOLDS)[is_used], 1, growth)
        self.losses = grown.losses
        self.say(
            f"a perceptron and {grown.forests.trees:,} trees on the rules, from {count:,} answers hidden in training"
        )
        return Scorer(perceptron, grown.forests)

    def _weighed(self, describer: Describer, scorer: Scorer) -> Scorer:
        """The simplest way of scoring that validation does not show to be worse."""

        def columns(described: Described) -> list[np.ndarray]:
            sources = scorer.sources(described)
            return [scorer.last_table(described, sources), sources]

        queries = self.random.permutation(lessons.queries_of(self.valid.triples))[: self._affordable(_VALID_QUERIES)]
        runs = lessons.in_time(describer, queries, self._by(0.65))
        taught = Lessons.joined([lessons.lessons_from(each, self.valid, self._has_twin, columns) for _, each in runs])
        (table, sources), loss, answers = taught.columns, taught.loss, int(taught.loss.is_answer.sum())
        if answers < probability.FEWEST_LABELS:
            return scorer
        mixed = scorer._replace(weights=_best_weights(sources, loss, scorer.weights))
        choices = [(mixed, sources @ mixed.weights)]
        if self.base is not None:
            choices.insert(0, (scorer._replace(weights=(0.0, 0.0, 1.0)), sources[:, -1]))
        if answers >= _FEWEST_ANSWERS:
            count = 5 if answers < 8000 else 3
            grown = grow(table, choices[-1][1], loss, taught.folds(count), count, self._growth(answers, 0.8))
            self.losses = grown.losses
            choices.append((mixed._replace(last_trees=grown.forests), grown.scores))
        chosen, best = choices[0][0], loss.reciprocal_ranks(choices[0][1])
        for choice, scores in choices[1:]:
            gains = loss.reciprocal_ranks(scores) - best
            if gains.mean() > gains.std() / math.sqrt(len(gains)):
                chosen, best = choice, best + gains
        self.say(_said(chosen, self.base is not None, answers))
        return chosen

    def _affordable(self, queries: int) -> int:
        count = queries * self.effort
        if self.base is not None:
            count = min(count, self.effort * self.base.affordable_scores / self.graph.num_entities)
        return max(200, int(count))

    def _calibrated(
        self, describer: Describer, scorer: Scorer, steps: np.ndarray, share: float
    ) -> tuple[Calibrator | None, list[dict[str, float]]]:
        queries, weights = self._any_queries(steps)
        parts = []
        for places, described in lessons.in_time(describer, queries, self._by(share - 0.05)):
            scores, triples = scorer.scores(described, True), lessons.triples_of(described)
            parts.append(Sample.of(described, scores, triples, weights[places], ~self._has_twin(triples)))
        sample = Sample(*map(np.concatenate, zip(*parts, strict=True)))
        if (is_valid := self.valid.contains(sample.triples)).sum() < probability.FEWEST_LABELS:
            return None, []
        dataset, missing = self.dataset, self.missing
        each = (1 - missing) / sum(map(len, dataset.splits))
        shares = Shares(each * len(dataset.valid), each * (len(dataset.valid) + len(dataset.test)), missing)
        growth = self._growth(0, share)._replace(rounds=int(200 * self.effort**0.5), rate=0.1)
        return probability.fit_calibrator(sample, is_valid, dataset.known.contains(sample.triples), shares, growth)

    def _any_queries(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Shuffled, with their weights: those that validation facts answer, and a sample of all the others."""
        most = self._affordable(_PROBABILITY_QUERIES)
        answered = lessons.queries_of(self.valid.triples)
        answered = answered[steps[answered[:, 1] >> 1] == answered[:, 1]]
        others, weights = probability.sampled_queries(self.graph, steps, min(most, 2000 + 3 * len(answered)), self.seed)
        is_other = ~np.isin(others @ [2**32, 1], answered @ [2**32, 1])
        taken = self.random.permutation(answered)[:most]
        weights = np.append(np.full(len(taken), len(answered) / len(taken)), weights[is_other])
        order = self.random.permutation(len(weights))
        return np.concatenate([taken, others[is_other]])[order], weights[order]


def _densities(graph: Graph) -> np.ndarray:
    """(relations,) the share of all pairs of its heads and its tails that each joins."""
    tails_per_head, heads_per_tail = fan_outs(graph)
    return (
        tails_per_head * heads_per_tail / np.maximum(1, np.bincount(graph.triples[:, 1], minlength=graph.num_relations))
    )


def _best_weights(sources: np.ndarray, loss: SoftmaxLoss, start: tuple[float, ...]) -> tuple[float, ...]:
    def value_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = sources @ weights
        return loss(scores), loss.slopes(scores)[0] @ sources / loss.is_answer.sum()

    found = optimize.minimize(
        value_and_gradient, start, jac=True, bounds=[(0.05, 20), (0.05, 20), (0, 20)], options={"maxiter": 20}
    ).x
    return tuple(found.tolist())


def _said(scorer: Scorer, has_base: bool, answers: int) -> str:
    if scorer.last_trees:
        return f"{scorer.last_trees.trees:,} trees on all the evidence, in folds of {answers:,} validation answers"
    if has_base and not scorer.uses_rules:
        return "validation shows no gain from the trees, so the order of the stage before stands"
    return "validation shows no gain from further trees, so they are left out"
