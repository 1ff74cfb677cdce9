"""The most plausible new facts of a graph, by a probability calibrated on validation."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from kgbench.errors import InputError
from kgbench.evaluation.calibration import Calibration, calibrate
from kgbench.graph.known import KnownTriples
from kgbench.graph.rules import Rules, implied_confidence
from kgbench.graph.twins import turning_rules
from kgbench.inference.candidates import Candidates, Pattern
from kgbench.inference.eligibility import Eligibility
from kgbench.inference.probabilities import probabilities
from kgbench.inference.search import SHORTEST, Search, most_probable
from kgbench.inference.sources import Source
from kgbench.nn.network import Network
from kgbench.terminal import note

MIN_VALIDATION_HITS = 5

Test = Callable[[np.ndarray], np.ndarray]  # (rows, 3) -> (rows,) bool
Listed = tuple[Candidates, np.ndarray]  # with their probabilities, the most probable first


class Suggestions(NamedTuple):
    triples: np.ndarray  # (rows, 3), most probable first
    scores: np.ndarray
    probabilities: np.ndarray
    checked: int  # the N of the trial: the top N outside training, from the model that saw no held-out fact
    in_validation: int  # of those N
    in_test: int


class Suggester:
    """Calibrates `evaluated`, the network that saw training facts only. `other` suggests in its place, if given."""

    twin_rules: Rules | None  # those that validation cannot test
    probability: Calibration | None

    def __init__(self, eligible: Eligibility, evaluated: Network, other: tuple[Eligibility, Network] | None) -> None:
        self.dataset, self.tried = eligible.dataset, Source(eligible, evaluated)
        self.listing = Source(*other) if other else self.tried
        self.valid, self.test = map(self.dataset.index_both_ways, (self.dataset.valid, self.dataset.test))
        self._prepare()

    def _prepare(self) -> None:
        dataset, (sample, counts) = self.dataset, self.tried.search(Pattern()).sample(self.valid)
        labels = self.valid.contains(sample.triples)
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
        has_twin = implied_confidence(dataset.graph, rules, sample.triples) > 0
        self.twin_rules = None if labels[has_twin].any() else rules
        testable = ~has_twin if self.twin_rules else np.ones_like(has_twin)
        share = len(dataset.valid) / len(dataset.triples("valid", "test"))
        self.probability = calibrate(sample.features[testable], labels[testable], share, counts[testable])

    def suggest(
        self, pattern: Pattern, trial_pattern: Pattern | None, top: int | None, declined: KnownTriples
    ) -> Suggestions:
        """The two patterns differ where `other` has its own entities. Without the second, no trial is wanted."""
        supplied = self.listing.eligible.dataset.known
        found, chances = self._new(pattern, top, lambda rows: ~supplied.contains(rows) & ~declined.contains(rows))
        if trial_pattern is None:
            return Suggestions(found.triples, found.scores, chances, 0, 0, 0)
        checked = self._trial(trial_pattern, top)[0].triples
        in_validation = self.valid.contains(checked)
        counts = len(checked), int(in_validation.sum()), int((self.test.contains(checked) & ~in_validation).sum())
        return Suggestions(found.triples, found.scores, chances, *counts)

    def _new(self, pattern: Pattern, top: int | None, is_new: Test) -> Listed:
        return self._best(self.listing, pattern, top, self.listing.eligible.dataset.known, is_new)

    def _trial(self, pattern: Pattern, top: int | None) -> Listed:
        """The same search, as if no fact had been held out."""
        return self._best(self.tried, pattern, top, self.dataset.graph.known, self._is_testable)

    def _best(self, source: Source, pattern: Pattern, top: int | None, barred: KnownTriples, is_kept: Test) -> Listed:
        def rate(found: Candidates) -> np.ndarray:
            chances = np.zeros(len(found.triples))
            if self.probability and len(chances):
                chances = np.maximum(self.probability(found.features), self._by_twins(found.triples, source))
            return np.where(is_kept(found.triples), chances, np.nan)

        found, chances = source.search(pattern).best(rate, top if self.probability else None, barred)
        if self.probability:
            return _first(found, chances, source, top)
        found = _first(found, chances + found.scores, source, top)[0]
        return found, np.full(len(found.triples), np.nan)

    def _is_testable(self, triples: np.ndarray) -> np.ndarray:
        return self._by_twins(triples, self.tried) == 0

    def _by_twins(self, triples: np.ndarray, source: Source) -> np.ndarray:
        """(rows,) for a candidate whose twin is known, the share of such facts that have theirs; otherwise 0."""
        if self.twin_rules is None:
            return np.zeros(len(triples))
        return implied_confidence(source.eligible.graph, self.twin_rules, triples)


class ProbableFacts(Suggester):
    """For a network that gives its own probabilities."""

    def _prepare(self) -> None:
        """There is nothing to calibrate."""

    @cached_property
    def _unaware(self) -> Network:
        return self.tried.network.for_validation()

    @cached_property
    def twin_rules(self) -> Rules | None:  # type: ignore[override]
        rules = turning_rules(self.dataset.graph)
        return None if implied_confidence(self.dataset.graph, rules, self.dataset.valid).any() else rules

    def _new(self, pattern: Pattern, top: int | None, is_new: Test) -> Listed:
        """An undirected fact has its probability from one of its two queries, which may not have been asked. So the
        search goes by that of the query at hand, and only the best are asked again."""
        source, predictor = self.listing, self.listing.proposer.predictor
        found = self._classified(source, predictor, pattern, top, source.eligible.dataset.known, is_new)
        best = _first(*found, source, top and 2 * max(top, SHORTEST))[0]
        return _first(best, probabilities(predictor, source.eligible, best.triples), source, top)

    def _trial(self, pattern: Pattern, top: int | None) -> Listed:
        known, predictor = self.dataset.graph.known, self._unaware.predictor(0)
        return _first(*self._classified(self.tried, predictor, pattern, top, known, self._is_testable), self.tried, top)

    @staticmethod
    def _classified(
        source: Source, predictor: Any, pattern: Pattern, top: int | None, barred: KnownTriples, is_kept: Test
    ) -> tuple[Candidates, np.ndarray]:
        def rate(found: Candidates) -> np.ndarray:
            chances = special.expit(predictor.classify(found.triples).astype(np.float64))
            return np.where(is_kept(found.triples), chances, np.nan)

        search = source.search(pattern)
        assert isinstance(search, Search)
        return search.asking(predictor).best(rate, top, barred)


def _first(found: Candidates, chances: np.ndarray, source: Source, top: int | None) -> Listed:
    order = most_probable(found.triples, chances, source.eligible.dataset, top)
    return found.where(order), chances[order]
