"""The most plausible new facts of a graph, by a probability calibrated on validation."""

from typing import NamedTuple

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.errors import InputError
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
            dataset.index(dataset.both_ways(split)).contains for split in (dataset.valid, dataset.test)
        )
        self.proposer = Proposer(eligible)
        self.trial = self.proposer.propose(evaluated)
        labels = self.in_validation(self.trial.triples)
        if labels.sum() < MIN_VALIDATION_HITS:
            raise InputError(
                f"Only {labels.sum()} validation facts are among this model's candidates, too few to calibrate "
                "probabilities on. Give two of head, relation and tail instead, or train with a larger data.valid."
            )
        self.probability = calibrate(
            self.trial.features, labels, len(dataset.valid) / len(dataset.triples("valid", "test"))
        )

    def suggest(self, pattern: Pattern, trial_pattern: Pattern, top: int | None) -> Suggestions:
        """The two patterns differ where `other` has its own entities."""
        everything = matches(self.trial.triples, trial_pattern).all()
        trial = self.trial if everything else self.proposer.propose(self.evaluated, trial_pattern)
        found = trial if self.other is None else Proposer(self.other[0]).propose(self.other[1], pattern)
        dataset = (self.other[0] if self.other else self.proposer.eligible).dataset
        new = ~dataset.known.contains(found.triples)
        found = Candidates(*(column[new] for column in found))
        checked = self._best(trial, top, self.proposer.eligible.dataset)[0]
        in_validation = self.in_validation(checked)
        counts = len(checked), int(in_validation.sum()), int((self.in_test(checked) & ~in_validation).sum())
        return Suggestions(*self._best(found, top, dataset), *counts)

    def _best(self, found: Candidates, top: int | None, dataset: Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        probabilities = self.probability(found.features) if len(found.triples) else np.empty(0)
        order = np.argsort(-probabilities, kind="stable")
        order = order[dataset.once_each(found.triples[order])][:top]
        return found.triples[order], found.scores[order], probabilities[order]
