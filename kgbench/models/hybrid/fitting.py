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
from kgbench.models.hybrid.calibrating import Calibrating
from kgbench.models.hybrid.describing import Described, Describer
from kgbench.models.hybrid.effort import FEWEST_ANSWERS, Effort
from kgbench.models.hybrid.embeddings import Embeddings
from kgbench.models.hybrid.evidence import Evidence, index_graph
from kgbench.models.hybrid.lessons import Lessons
from kgbench.models.hybrid.losses import SoftmaxLoss
from kgbench.models.hybrid.mining import counted, mine
from kgbench.models.hybrid.network import Reranked, read_entities
from kgbench.models.hybrid.paths import PathRules
from kgbench.models.hybrid.pretraining import fit_on_folds
from kgbench.models.hybrid.scoring import Scorer
from kgbench.models.hybrid.state import UNASKED, Learned, digest_of_entities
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
        self.effort = Effort(settings["effort"], self.graph, dataset.is_target, affordable, self.seed, deadline)
        self.random, self.valid = np.random.default_rng(self.seed), dataset.index_both_ways(dataset.valid)
        self.twins = _twins_beyond_chance(self.graph) if splits_by_twins else []
        self.losses: dict[int, float] = {}  # of the last trees, by round

    def fit(self) -> Learned:
        self.attributes, self.sentences = read_entities(self.graph, self.settings)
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
        steps[~self.dataset.is_target] = UNASKED
        calibrator, rules_calibrator, reliability = None, None, list[dict[str, float]]()
        if len(self.dataset.valid):
            scorer, calibrating = self._weighed(describer, scorer), self._calibrating(steps)
            if self.base and not self.base.inductive and len(self.graph.triples) <= _SMALL_GRAPH:
                rules_calibrator = calibrating.on_validation(alone, scorer.without_embeddings(), 0.85)[0]
            calibrator, reliability = calibrating.on_validation(describer, scorer, 1)
        entities = digest_of_entities(self.graph), self.attributes, self.sentences
        return Learned(*entities, rules, features, self.twins, steps, scorer, calibrator, rules_calibrator, reliability)

    @cached_property
    def _bodies(self) -> PathRules:
        adjacency, effort = index_graph(self.graph, self.attributes), self.effort
        longest = effort.longest_rule(bool(self.attributes.labels))
        return mine(adjacency, self.dataset.is_target, longest, effort.rules, self.seed, effort.level)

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

    def for_refit(self, evaluated: Reranked, refit: bool | str) -> Learned:
        """With the probabilities for a model that has also learned from the held-out facts, and is never measured."""
        learned, spared = evaluated.learned, self.dataset.reserved if refit == "auto" else ()
        splits = [split for split in ("valid", "test") if split not in spared and len(self.dataset.split(split))]
        if learned.calibrator is None or not splits:
            return learned
        describer, whole = evaluated.predictor(0).describer, self.dataset.for_refit(refit).graph
        calibrator, _ = self._calibrating(learned.probable_steps).for_refit(describer, learned.scorer, whole, splits)
        return learned._replace(calibrator=calibrator._replace(is_for_refit=True)) if calibrator else learned

    def _calibrating(self, steps: np.ndarray) -> Calibrating:
        return Calibrating(self.dataset, steps, self.twins, self.settings["missing"], self.effort)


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
