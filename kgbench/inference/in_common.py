"""What two entities have in common, in words, with the facts."""

from collections.abc import Iterator

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.errors import listed
from kgbench.graph.neighbourhoods import Neighbourhoods
from kgbench.graph.triples import RELATION, Graph
from kgbench.inference.explanations import names_in
from kgbench.inference.labels import Labels
from kgbench.nn.predicting import Reason

_REASONS, _NAMED = 3, 3  # to a pair; and neighbours to a reason
_NO_FACTS = np.empty((0, 3), np.int64)


class InCommon:
    """By all the supplied facts."""

    def __init__(self, dataset: Dataset, labels: Labels) -> None:
        self.dataset, self.labels, self.names = dataset, labels, names_in(labels)
        supplied = Graph(dataset.known.triples, dataset.num_entities, dataset.num_relations)
        self.neighbourhoods = Neighbourhoods(supplied, dataset.symmetric)

    def reasons(self, first: int, second: int, traits: np.ndarray) -> list[Reason]:
        """`traits` are those that the two share."""
        found = [*self.by_role(first, second, traits)][:_REASONS] + [*self._links(first, second)][:1]
        return found or [Reason(f"They share no neighbour{self._otherwise(first, second)}", _NO_FACTS)]

    def by_role(self, first: int, second: int, traits: np.ndarray) -> Iterator[Reason]:
        """One for each side of a relation among the traits, the most telling first."""
        around = self.neighbourhoods
        traits = traits[np.argsort(-around.weights[traits], kind="stable")]
        roles, places = np.unique(around.roles[traits], return_inverse=True)
        for place in np.argsort(-np.bincount(places, around.weights[traits]), kind="stable"):
            own, (relation, are_tails) = traits[places == place], divmod(int(roles[place]), 2)
            neighbours, verb = [*map(self.names.entity, around.neighbours[own])], self.names.relation(relation)
            if are_tails:
                others = f"; likewise {listed(neighbours[1:], _NAMED - 1)}" if len(own) > 1 else ""
                text = f"{neighbours[0]} {verb} both{others}"
            else:
                text = f"Each {verb} {listed(neighbours, _NAMED)}"
            yield Reason(text, np.concatenate([around.facts(each, own[:_NAMED]) for each in (first, second)]))

    def are_linked(self, pairs: np.ndarray) -> np.ndarray:
        """(pairs,) bool: whether a fact joins the two, either way round."""
        queries = np.insert(pairs, RELATION, 0, axis=1)
        there, back = (self.dataset.known.answers(each, RELATION) for each in (queries, queries[:, ::-1]))
        return (there.stops > there.starts) | (back.stops > back.starts)

    def _links(self, first: int, second: int) -> Iterator[Reason]:
        for head, tail in ((first, second), (second, first)):
            ids, (start,), (stop,) = self.dataset.known.answers(np.array([[head, 0, tail]]), RELATION)
            for relation in ids[start:stop]:
                text = f"{self.names.entity(head)} {self.names.relation(relation)} {self.names.entity(tail)}"
                yield Reason(text, np.array([[head, relation, tail]]))

    def _otherwise(self, first: int, second: int) -> str:
        own, theirs = (self.dataset.types.get(self.dataset.entities[each], ()) for each in (first, second))
        if types := [name for name in own if name in theirs]:
            return f"; both are of type {types[0]}"
        units = self.neighbourhoods.role_units
        roles = np.intersect1d(units[[first]].indices, units[[second]].indices)
        names = listed([*map(self.labels.relations.name_of, np.unique(roles // 2))], _NAMED)
        return f"; both have facts of {names}" if names else ""
