"""The table of a graph's most plausible new facts."""

from functools import cached_property

import numpy as np
import pandas as pd

from kgbench.data.dataset import Dataset
from kgbench.errors import InputError, listed
from kgbench.graph.triples import RELATION
from kgbench.inference.answering import Answerer
from kgbench.inference.candidates import Pattern
from kgbench.inference.eligibility import Eligibility
from kgbench.inference.labels import OPEN, SLOT_NAMES
from kgbench.inference.suggestions import ProbableFacts, Suggester
from kgbench.nn.network import Network


class Lister:
    """`network` is that of `answerer`. `evaluated` is the one that saw only the training facts of `trained_on`."""

    def __init__(self, answerer: Answerer, network: Network, trained_on: Dataset, evaluated: Network) -> None:
        self.answerer, self.dataset, self.trained_on, self.evaluated = answerer, answerer.dataset, trained_on, evaluated
        self.network = network

    @cached_property
    def suggester(self) -> Suggester:
        network = self.network
        other = None if network is self.evaluated else (self.answerer.eligible, network)
        kind = ProbableFacts if network.gives_probabilities else Suggester
        return kind(Eligibility(self.trained_on, self.trained_on.graph), self.evaluated, other)

    def list_facts(
        self, ids: list[int], top: int | None, known: bool, explain: bool, type: str | None, tries: bool
    ) -> pd.DataFrame:
        """The most plausible facts that have these ids, where they are not OPEN. `tries` asks for a trial too."""
        answerer = self.answerer
        head, relation, tail = (None if value == OPEN else value for value in ids)
        if relation is not None and not self.dataset.is_target[relation]:
            raise InputError(
                f"This run is aimed at {listed(self.dataset.target, 3)}, so it lists no new facts of other relations. "
                "Give the head or the tail too, or train without target."
            )
        pattern = Pattern(head, relation, tail, answerer.finder.find_type(type, np.array([ids])))
        trial = pattern if self.dataset is self.trained_on else Pattern(relation=relation)
        found = self.suggester.suggest(pattern, trial if tries else None, top, answerer.review.rejected)
        scores = (
            answerer.predictor.score(found.triples) if answerer.network.reciprocal else found.scores
        )  # as `score` gives
        table = answerer.table(found.triples, scores, probability=found.probabilities)
        if known:
            facts = self.dataset.known.triples
            facts = np.unique(facts[pattern.matches(facts, answerer.eligible.types)], axis=0)
            facts = facts[self.dataset.once_each(facts)]
            scores = answerer.predictor.score(facts)
            best = np.argsort(-scores, kind="stable")[:top]
            supplied = answerer.table(facts[best], scores[best], probability=np.ones(len(best)))
            table = pd.concat([supplied, table], ignore_index=True)[:top]
        if explain:
            triples = answerer.labels.ids(table[list(SLOT_NAMES)].to_numpy())
            table = answerer.explained(table, triples, self.suggester.listing.proposer.open_slots[triples[:, RELATION]])
        if tries:
            table.attrs = {"checked": found.checked, "in_validation": found.in_validation, "in_test": found.in_test}
            table.attrs |= {} if self.dataset is self.trained_on else {"on_training_graph": True}
        return table
