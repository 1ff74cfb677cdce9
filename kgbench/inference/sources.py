"""Where the candidates of a list come from: a search among queries, or a beam."""

import numpy as np

from kgbench.graph.known import KnownTriples
from kgbench.inference.candidates import Candidates, Pattern, Proposer
from kgbench.inference.clues import Scout
from kgbench.inference.eligibility import Eligibility
from kgbench.inference.search import Rate, Search
from kgbench.nn.network import Network


class BeamSearch:
    """Answers as a `Search` does, for a sequential network, which finds all its candidates at once."""

    def __init__(self, scout: Scout, pattern: Pattern) -> None:
        self.found = scout.proposer.beam(pattern)

    def best(self, rate: Rate, top: int | None, barred: KnownTriples) -> tuple[Candidates, np.ndarray]:
        return self.found, rate(self.found)

    def sample(self, facts: KnownTriples) -> tuple[Candidates, np.ndarray]:
        return self.found, np.ones(len(self.found.triples))


class Source:
    """One network on one graph. It keeps the search of the whole graph, and the latest other one."""

    def __init__(self, eligible: Eligibility, network: Network) -> None:
        self.eligible, self.network, self.proposer = eligible, network, Proposer(eligible, network)
        self._scout, self._searches = Scout(self.proposer), dict[Pattern, Search | BeamSearch]()

    def search(self, pattern: Pattern) -> Search | BeamSearch:
        if pattern not in self._searches:
            self._searches = {key: each for key, each in self._searches.items() if key == Pattern()}
            self._searches[pattern] = (BeamSearch if self.network.sequential else Search)(self._scout, pattern)
        return self._searches[pattern]
