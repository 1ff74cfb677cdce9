"""The most plausible new facts of a graph, by a probability calibrated on validation."""

from typing import NamedTuple

import numpy as np

from kgbench.errors import InputError
from kgbench.graph.rules import implied_confidence
from kgbench.graph.twins import turning_rules
from kgbench.inference.calibration import calibrate
from kgbench.inference.candidates import Candidates, Pattern, Proposer, matches
from kgbench.inference.eligibility import Eligibility
from kgbench.nn.network import Network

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

    def __init__(self, eligible: Eligibility, evaluated: Network, other: tuple[Eligibility, Network] | None) -> None:
        dataset, self.evaluated, self.other = eligible.dataset, evaluated, other
        self.in_validation, self.in_test = (
            dataset.index_both_ways(split).contains for split in (dataset.valid, dataset.test)
        )
        self.proposer = Proposer(eligible)
        self.trial = self.proposer.propose(evaluated)
        labels = self.in_validation(self.trial.triples)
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

    def suggest(self, pattern: Pattern, trial_pattern: Pattern, top: int | None) -> Suggestions:
        """The two patterns differ where `other` has its own entities."""
        everything, tried = matches(self.trial.triples, trial_pattern).all(), self.proposer.eligible
        trial = self.trial if everything else self.proposer.propose(self.evaluated, trial_pattern)
        found = trial if self.other is None else Proposer(self.other[0]).propose(self.other[1], pattern)
        eligible = self.other[0] if self.other else tried
        found = found.where(~eligible.dataset.known.contains(found.triples))
        checked = self._best(trial.where(self._by_twins(trial, tried) == 0), top, tried)[0]
        in_validation = self.in_validation(checked)
        counts = len(checked), int(in_validation.sum()), int((self.in_test(checked) & ~in_validation).sum())
        return Suggestions(*self._best(found, top, eligible), *counts)

    def _by_twins(self, found: Candidates, eligible: Eligibility) -> np.ndarray:
        """(rows,) for a candidate whose twin is known, the share of such facts that have theirs; otherwise 0."""
        if self.twin_rules is None:
            return np.zeros(len(found.triples))
        return implied_confidence(eligible.graph, self.twin_rules, found.triples)

    def _best(
        self, found: Candidates, top: int | None, eligible: Eligibility
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        probabilities = self.probability(found.features) if len(found.triples) else np.empty(0)
        probabilities = np.maximum(probabilities, self._by_twins(found, eligible))
        order = np.argsort(-probabilities, kind="stable")
        order = order[eligible.dataset.once_each(found.triples[order])][:top]
        return found.triples[order], found.scores[order], probabilities[order]
