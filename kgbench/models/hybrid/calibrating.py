"""Fitting the probabilities: to the validation facts, and again for a model that has since learned all facts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.graph.rules import Rules
from kgbench.graph.triples import RELATION, Graph
from kgbench.models.hybrid import lessons, probability
from kgbench.models.hybrid.describing import Describer
from kgbench.models.hybrid.effort import Effort
from kgbench.models.hybrid.probability import Calibrator, Sample, Shares
from kgbench.models.hybrid.scoring import Scorer, folds_of

Calibrated = tuple[Calibrator | None, list[dict[str, float]]]  # with its reliability
_FOLDS = 3


class Calibrating(NamedTuple):
    dataset: Dataset
    steps: np.ndarray  # (relations,) from which probabilities are asked
    twins: list[Rules]
    missing: float
    effort: Effort

    def on_validation(self, describer: Describer, scorer: Scorer, share: float) -> Calibrated:
        """Done by this share of the time."""
        valid, held_out = self.dataset.valid, self.dataset.triples("valid", "test")
        parts = self._samples(describer, scorer, self.dataset.graph, valid, 1, self.effort.by(share - 0.05))
        return self._fit(list(parts), len(valid), len(held_out), share)

    def for_refit(self, describer: Describer, scorer: Scorer, whole: Graph, splits: Sequence[str]) -> Calibrated:
        """More facts make all evidence look stronger, so this reads the whole graph, but for a few of these splits'
        facts at a time. The describer's embeddings have seen none of them."""
        dataset, parts = self.dataset, list[Sample]()
        facts = dataset.triples(*splits)
        by_pairs = self.twins or len(dataset.undirected)
        folds = folds_of(facts[:, ::2].sum(1) if by_pairs else np.arange(len(facts)), _FOLDS)
        for fold in np.unique(folds).tolist():
            hidden = facts[folds == fold]
            is_kept = ~dataset.index_both_ways(hidden).contains(whole.triples)
            graph = Graph(whole.triples[is_kept], whole.num_entities, whole.num_relations)
            evidence = describer.evidence.over(graph)
            deadline = self.effort.by(0.8 * (fold + 1) / _FOLDS)
            parts += self._samples(describer._replace(evidence=evidence), scorer, graph, hidden, _FOLDS, deadline, fold)
        hidden_at_once, spared = len(facts) / _FOLDS, len(dataset.triples("valid", "test")) - len(facts)
        return self._fit(parts, hidden_at_once, hidden_at_once + spared, 1)

    def _samples(
        self,
        describer: Describer,
        scorer: Scorer,
        graph: Graph,
        hidden: np.ndarray,
        folds: int,
        deadline: float,
        fold: int = 0,
    ) -> Iterator[Sample]:
        labelled = self.dataset.index_both_ways(hidden)
        queries, weights = self._any_queries(labelled.triples, folds**-0.5, self.effort.seed + fold)
        for places, described in lessons.in_time(describer, queries, deadline):
            scores, triples = scorer.scores(described, cross_validated=True), lessons.triples_of(described)
            is_testable = lessons.twin_confidence(graph, self.twins, triples) == 0
            labels = labelled.contains(triples), self.dataset.known.contains(triples)
            yield Sample.of(described, scores, *labels, weights[places], is_testable)

    def _fit(self, parts: list[Sample], labelled: float, held_out: float, share: float) -> Calibrated:
        """The two numbers are of facts."""
        if sum(part.is_labelled.sum() for part in parts) < probability.FEWEST_LABELS:
            return None, []
        each = (1 - self.missing) / self.dataset.is_target[self.dataset.all_triples()[:, RELATION]].sum()
        sample = Sample(*map(np.concatenate, zip(*parts, strict=True)))
        shares = Shares(each * labelled, each * held_out, self.missing)
        return probability.fit_calibrator(
            sample, shares, self.dataset.num_relations, self.effort.probability_trees(self.effort.by(share))
        )

    def _any_queries(self, facts: np.ndarray, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Shuffled, with their weights: those that the facts answer, and a sample of all the others."""
        most, random = int(share * self.effort.probability_queries), np.random.default_rng(seed)
        answered, steps = lessons.queries_of(facts), self.steps[self.dataset.is_target]
        answered = answered[self.steps[answered[:, 1] >> 1] == answered[:, 1]]
        count = min(most, int(share * 2000) + 3 * len(answered))
        others, weights = probability.sampled_queries(self.dataset.graph, steps, count, seed)
        is_other = ~np.isin(others @ [2**32, 1], answered @ [2**32, 1])
        taken = random.permutation(answered)[:most]
        weights = np.append(np.full(len(taken), len(answered) / max(1, len(taken))), weights[is_other])
        order = random.permutation(len(weights))
        return np.concatenate([taken, others[is_other]])[order], weights[order]
