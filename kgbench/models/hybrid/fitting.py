"""Fitting the last stage: rules and their trees on the training facts, then the rest on the validation facts."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import optimize

from kgbench.data.dataset import Dataset
from kgbench.graph.random import derive_seed
from kgbench.graph.rules import Rules
from kgbench.graph.statistics import fan_outs
from kgbench.graph.triples import RELATION, Graph
from kgbench.graph.twins import twin_rules
from kgbench.models.hybrid import lessons, probability
from kgbench.models.hybrid.describing import Described, Describer
from kgbench.models.hybrid.effort import FEWEST_ANSWERS, Effort
from kgbench.models.hybrid.embeddings import Embeddings
from kgbench.models.hybrid.evidence import Evidence, index_graph
from kgbench.models.hybrid.lessons import Lessons
from kgbench.models.hybrid.losses import SoftmaxLoss
from kgbench.models.hybrid.mining import counted, mine
from kgbench.models.hybrid.network import read_entities
from kgbench.models.hybrid.paths import PathRules
from kgbench.models.hybrid.pretraining import fit_on_folds
from kgbench.models.hybrid.probability import Calibrator, Sample, Shares
from kgbench.models.hybrid.scoring import Scorer
from kgbench.models.hybrid.state import Learned, digest_of_entities
from kgbench.models.hybrid.trees import grow
from kgbench.nn.network import Network

_DENSE = 0.15  # of all pairs of a relation's heads and tails
_SMALL_GRAPH = 20_000  # facts, up to which the hybrid also gives probabilities on other graphs


class Fitter:
    """`base` is the network to rerank, if any. `settings` are those of `reranker`. `say` gets progress.

    `splits_by_twins` says that kgbench made the validation split, so that it cannot hold a fact whose twin is known.
    """

    def __init__(
        self,
        dataset: Dataset,
        base: Network | None,
        settings: Mapping[str, Any],
        seed: int,
        splits_by_twins: bool,
        deadline: float = math.inf,
        say: Callable[[str], None] = lambda line: None,
    ) -> None:
        self.dataset, self.graph, self.base, self.settings, self.say = dataset, dataset.graph, base, settings, say
        self.seed, affordable = derive_seed(seed, "rerank"), base.affordable_scores if base else math.inf
        self.effort = Effort(settings["effort"], self.graph, affordable, self.seed, deadline)
        self.random, self.valid = np.random.default_rng(self.seed), dataset.index_both_ways(dataset.valid)
        self.attributes, self.sentences = read_entities(self.graph, settings)
        self.twins = _twins_beyond_chance(self.graph) if splits_by_twins else []
        self.losses: dict[int, float] = {}  # of the last trees, by round

    def fit(self) -> Learned:
        alone = self._describer(self.graph)
        rules, features = alone.evidence.rules, alone.describe(np.zeros(1, int), np.zeros(1, int))[0].names
        self.say(f"{len(rules.bodies):,} path rules of up to {rules.lengths.max(initial=0)} steps")
        for_fold = partial(self._describer, share=0.5)
        scorer, answers = fit_on_folds(self.dataset, for_fold, self.twins, self.effort, self.random)
        if answers:
            trees = scorer.rule_trees.trees
            self.say(f"a perceptron and {trees:,} trees on the rules, from {answers:,} answers hidden in training")
        describer = alone = alone._replace(perceptron=scorer.perceptron)
        if self.base is not None:
            scorer = scorer._replace(weights=(0.35, 0.35, 0.3))
            describer = alone._replace(embeddings=Embeddings(self.base, 2 * len(self.dataset.valid)))
        tails_per_head, heads_per_tail = fan_outs(self.graph)
        steps = 2 * np.arange(self.graph.num_relations) + (tails_per_head > heads_per_tail)
        calibrator, rules_calibrator, reliability = None, None, list[dict[str, float]]()
        if len(self.dataset.valid):
            scorer = self._weighed(describer, scorer)
            if self.base and not self.base.inductive and len(self.graph.triples) <= _SMALL_GRAPH:
                rules_calibrator = self._calibrated(alone, scorer.without_embeddings(), steps, 0.85)[0]
            calibrator, reliability = self._calibrated(describer, scorer, steps, 1)
        entities = digest_of_entities(self.graph), self.attributes, self.sentences
        return Learned(*entities, rules, features, self.twins, steps, scorer, calibrator, rules_calibrator, reliability)

    @cached_property
    def _bodies(self) -> PathRules:
        adjacency, effort = index_graph(self.graph, self.attributes), self.effort
        longest = effort.longest_rule(bool(self.attributes.labels))
        return mine(adjacency, self.graph.num_relations, longest, effort.rules, self.seed, effort.level)

    def _describer(self, graph: Graph, share: float = 1) -> Describer:
        """With the rules counted on this graph, at a share of the effort."""
        adjacency, direct_edges = index_graph(graph, self.attributes), self.settings["direct_edges"]
        rules = counted(adjacency, self._bodies, self.seed, share * self.effort.level, direct_edges)
        return Describer(Evidence(adjacency, rules, self.attributes, self.sentences), None, direct_edges)

    def _weighed(self, describer: Describer, scorer: Scorer) -> Scorer:
        """The simplest way of scoring that validation does not show to be worse."""

        def columns(described: Described) -> list[np.ndarray]:
            sources = scorer.sources(described)
            return [scorer.last_table(described, sources), sources]

        queries = self.random.permutation(lessons.queries_of(self.valid.triples))[: self.effort.valid_queries]
        runs = (described for _, described in lessons.in_time(describer, queries, self.effort.by(0.65)))
        taught = Lessons.joined(
            [lessons.lessons_from(each, self.valid, self.graph, self.twins, columns) for each in runs]
        )
        (table, sources), loss, answers = taught.columns, taught.loss, int(taught.loss.is_answer.sum())
        if answers < probability.FEWEST_LABELS:
            return scorer
        mixed = scorer._replace(weights=_best_weights(sources, loss, scorer.weights))
        choices = [(mixed, sources @ mixed.weights)]
        if self.base is not None:
            choices.insert(0, (scorer._replace(weights=(0.0, 0.0, 1.0)), sources[:, -1]))
        if answers >= FEWEST_ANSWERS:
            growth = self.effort.last_trees(answers)
            grown = grow(table, choices[-1][1], loss, taught.folds(growth.forests), growth)
            self.losses = grown.losses
            choices.append((mixed._replace(last_trees=grown.forests), grown.scores))
        chosen, best = choices[0][0], loss.reciprocal_ranks(choices[0][1])
        for choice, scores in choices[1:]:
            gains = loss.reciprocal_ranks(scores) - best
            if gains.mean() > gains.std() / math.sqrt(len(gains)):
                chosen, best = choice, best + gains
        self.say(_said(chosen, self.base is not None, answers))
        return chosen

    def _calibrated(
        self, describer: Describer, scorer: Scorer, steps: np.ndarray, share: float
    ) -> tuple[Calibrator | None, list[dict[str, float]]]:
        (queries, weights), parts = self._any_queries(steps), []
        for places, described in lessons.in_time(describer, queries, self.effort.by(share - 0.05)):
            scores, triples = scorer.scores(described, cross_validated=True), lessons.triples_of(described)
            is_testable = lessons.twin_confidence(self.graph, self.twins, triples) == 0
            parts.append(Sample.of(described, scores, triples, weights[places], is_testable))
        sample = Sample(*map(np.concatenate, zip(*parts, strict=True)))
        if (is_valid := self.valid.contains(sample.triples)).sum() < probability.FEWEST_LABELS:
            return None, []
        dataset, missing = self.dataset, self.settings["missing"]
        each = (1 - missing) / sum(map(len, dataset.splits))
        shares = Shares(each * len(dataset.valid), each * (len(dataset.valid) + len(dataset.test)), missing)
        growth = self.effort.probability_trees(self.effort.by(share))
        return probability.fit_calibrator(sample, is_valid, dataset.known.contains(sample.triples), shares, growth)

    def _any_queries(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Shuffled, with their weights: those that validation facts answer, and a sample of all the others."""
        most, answered = self.effort.probability_queries, lessons.queries_of(self.valid.triples)
        answered = answered[steps[answered[:, 1] >> 1] == answered[:, 1]]
        others, weights = probability.sampled_queries(self.graph, steps, min(most, 2000 + 3 * len(answered)), self.seed)
        is_other = ~np.isin(others @ [2**32, 1], answered @ [2**32, 1])
        taken = self.random.permutation(answered)[:most]
        weights = np.append(np.full(len(taken), len(answered) / len(taken)), weights[is_other])
        order = self.random.permutation(len(weights))
        return np.concatenate([taken, others[is_other]])[order], weights[order]


def _twins_beyond_chance(graph: Graph) -> list[Rules]:
    tails_per_head, heads_per_tail = fan_outs(graph)
    facts = np.bincount(graph.triples[:, RELATION], minlength=graph.num_relations)
    is_sparse = tails_per_head * heads_per_tail < _DENSE * facts
    kept = (rules.where(is_sparse[rules.conclusion]) for rules in twin_rules(graph))
    return [rules for rules in kept if len(rules.premise)]


def _best_weights(sources: np.ndarray, loss: SoftmaxLoss, start: tuple[float, ...]) -> tuple[float, ...]:
    def value_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = sources @ weights
        return loss(scores), loss.slopes(scores)[0] @ sources / loss.is_answer.sum()

    bounds = [(0.05, 20), (0.05, 20), (0, 20)]
    found = optimize.minimize(value_and_gradient, start, jac=True, bounds=bounds, options={"maxiter": 20})
    return tuple(found.x.tolist())


def _said(scorer: Scorer, has_base: bool, answers: int) -> str:
    if scorer.last_trees:
        return f"{scorer.last_trees.trees:,} trees on all the evidence, in folds of {answers:,} validation answers"
    if has_base and not scorer.uses_rules:
        return "validation shows no gain from the trees, so the order of the stage before stands"
    return "validation shows no gain from further trees, so they are left out"
