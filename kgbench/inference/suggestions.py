"""The most plausible new facts of a graph, by a probability calibrated on validation."""

from typing import NamedTuple

import numpy as np

from kgbench.errors import InputError
from kgbench.evaluation.calibration import Calibration, calibrate
from kgbench.graph.known import KnownTriples
from kgbench.graph.rules import Rules, implied_confidence
from kgbench.graph.twins import turning_rules
from kgbench.inference.candidates import Candidates, Pattern, Proposer
from kgbench.inference.eligibility import Eligibility
from kgbench.inference.probabilities import probabilities
from kgbench.nn.network import Network
from kgbench.terminal import note

MIN_VALIDATION_HITS = 5


class Suggestions(NamedTuple):
    triples: np.ndarray  # (rows, 3), most probable first
    scores: np.ndarray
    probabilities: np.ndarray
    checked: int  # the N of the trial: the top N outside training, from the model that saw no held-out fact
    in_validation: int  # of those N
    in_test: int


class Suggester:
    """Calibrates `evaluated`, the network that saw training facts only. `other` suggests in its place, if given."""

    twin_rules: Rules | None
    probability: Calibration | None

    def __init__(self, eligible: Eligibility, evaluated: Network, other: tuple[Eligibility, Network] | None) -> None:
        dataset, self.evaluated, self.other = eligible.dataset, evaluated, other
        self.in_validation, self.in_test = (
            dataset.index_both_ways(split).contains for split in (dataset.valid, dataset.test)
        )
        self.proposer = Proposer(eligible)
        self._prepare()

    def _prepare(self) -> None:
        dataset, self.trial = self.proposer.eligible.dataset, self.proposer.propose(self.evaluated)
        labels = self.in_validation(self.trial.triples)
        if labels.sum() < MIN_VALIDATION_HITS and dataset.target:  # it has few facts, and nothing else to list
            note("The target has too few validation facts for probabilities, so the list is by score.")
            self.twin_rules = self.probability = None
            return
        if labels.sum() < MIN_VALIDATION_HITS:
            raise InputError(
                f"Only {labels.sum()} validation facts are among this model's candidates, too few to calibrate "
                "probabilities on. Give two of head, relation and tail instead, or train with a larger data.valid."
            )
        # A split that keeps twins together never hides one alone, so it says nothing of a fact whose twin is known.
        rules = turning_rules(dataset.graph)
        has_twin = implied_confidence(dataset.graph, rules, self.trial.triples) > 0
        self.twin_rules = None if labels[has_twin].any() else rules
        testable = ~has_twin if self.twin_rules else np.ones_like(has_twin)
        share = len(dataset.valid) / len(dataset.triples("valid", "test"))
        self.probability = calibrate(self.trial.features[testable], labels[testable], share)

    def suggest(
        self, pattern: Pattern, trial_pattern: Pattern | None, top: int | None, declined: KnownTriples
    ) -> Suggestions:
        """The two patterns differ where `other` has its own entities. Without the second, no trial is wanted."""
        tried = self.proposer.eligible
        if trial_pattern is None:  # the trial of the whole graph is at hand
            trial_pattern = Pattern() if self.other else pattern
        everything = trial_pattern.matches(self.trial.triples, tried.types).all()
        trial = self.trial if everything else self.proposer.propose(self.evaluated, trial_pattern)
        found = trial if self.other is None else Proposer(self.other[0]).propose(self.other[1], pattern)
        eligible = self.other[0] if self.other else tried
        found = found.where(~eligible.dataset.known.contains(found.triples) & ~declined.contains(found.triples))
        checked = self._best(trial.where(self._by_twins(trial, tried) == 0), top, tried)[0]
        return Suggestions(*self._best(found, top, eligible), *self._counts(checked))

    def _counts(self, checked: np.ndarray) -> tuple[int, int, int]:
        in_validation = self.in_validation(checked)
        return len(checked), int(in_validation.sum()), int((self.in_test(checked) & ~in_validation).sum())

    def _by_twins(self, found: Candidates, eligible: Eligibility) -> np.ndarray:
        """(rows,) for a candidate whose twin is known, the share of such facts that have theirs; otherwise 0."""
        if self.twin_rules is None:
            return np.zeros(len(found.triples))
        return implied_confidence(eligible.graph, self.twin_rules, found.triples)

    def _best(
        self, found: Candidates, top: int | None, eligible: Eligibility
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        count = len(found.triples)
        chances = self.probability(found.features) if count and self.probability else np.full(count, np.nan)
        chances = np.maximum(chances, self._by_twins(found, eligible))
        order = _most_probable(found.triples, np.where(np.isnan(chances), found.scores, chances), eligible, top)
        return found.triples[order], found.scores[order], chances[order]


class ProbableFacts(Suggester):
    """For a network that gives its own probabilities."""

    def _prepare(self) -> None:
        self.unaware = self.evaluated.for_validation()

    def suggest(
        self, pattern: Pattern, trial_pattern: Pattern | None, top: int | None, declined: KnownTriples
    ) -> Suggestions:
        tried = self.proposer.eligible
        eligible, network = self.other or (tried, self.evaluated)
        found = (Proposer(eligible) if self.other else self.proposer).propose(network, pattern)
        found = found.where(~eligible.dataset.known.contains(found.triples) & ~declined.contains(found.triples))
        chances = probabilities(network.predictor(0), eligible, found.triples)
        order = _most_probable(found.triples, chances, eligible, top)
        if trial_pattern is None:
            return Suggestions(found.triples[order], found.scores[order], chances[order], 0, 0, 0)
        trial = self.proposer.propose(self.unaware, trial_pattern).triples
        trial = trial[implied_confidence(tried.graph, self._untestable(), trial) == 0]
        odds = self.unaware.predictor(0).classify(trial)  # type: ignore[attr-defined]
        checked = trial[_most_probable(trial, odds, tried, top)]
        return Suggestions(found.triples[order], found.scores[order], chances[order], *self._counts(checked))

    def _untestable(self) -> Rules:
        dataset = self.proposer.eligible.dataset
        rules = turning_rules(dataset.graph)
        return rules.where(
            np.full(len(rules.premise), not implied_confidence(dataset.graph, rules, dataset.valid).any())
        )


def _most_probable(triples: np.ndarray, chances: np.ndarray, eligible: Eligibility, top: int | None) -> np.ndarray:
    order = np.argsort(-chances, kind="stable")
    return order[eligible.dataset.once_each(triples[order])][:top]
