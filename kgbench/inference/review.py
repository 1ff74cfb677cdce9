"""A run's decisions, read against its graph."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import RELATION
from kgbench.inference.decisions import ACCEPTED, FACT, SUGGESTION, Decision, DecisionLog, Triple
from kgbench.inference.labels import Labels


class Changes(NamedTuple):
    """Each is a list of (head, relation, tail) labels."""

    add: list[Triple]  # accepted, and the graph lacks them
    remove: list[Triple]  # rejected, and the graph holds them
    rejected: list[Triple]  # rejected, and the graph lacks them: never to be suggested
    confirmed: list[Triple]  # accepted, and the graph holds them: no longer doubtful


def changes_in(decisions: list[Decision], dataset: Dataset, labels: Labels) -> Changes:
    found = Changes([], [], [], [])
    for each, is_held in zip(decisions, are_facts([each.triple for each in decisions], dataset, labels), strict=True):
        if each.decision == ACCEPTED:
            (found.confirmed if is_held else found.add).append(each.triple)
        else:
            (found.remove if is_held else found.rejected).append(each.triple)
    return found


def are_facts(triples: list[Triple], dataset: Dataset, labels: Labels) -> np.ndarray:
    """(triples,) bool"""
    ids = labels.exact_ids(triples)
    is_held = ids.min(1) >= 0
    is_held[is_held] = dataset.known.contains(ids[is_held])
    return is_held


class Review:
    """A decision on an undirected fact holds both ways round."""

    def __init__(self, log: DecisionLog, dataset: Dataset, labels: Labels) -> None:
        self.log, self.dataset, self.labels = log, dataset, labels
        self._rejected: tuple[object, KnownTriples] | None = None  # with the decisions that it was made from

    def decisions(self) -> list[Decision]:
        """Those that stand, the oldest first."""
        return list(self.log.standing().values())

    def on(self, triples: list[Triple]) -> list[Decision | None]:
        """The decision on each, if any."""
        if not (standing := self.log.standing()):
            return [None] * len(triples)
        turnable = self._are_undirected(self.labels.exact_ids(triples))
        pairs = zip(triples, turnable, strict=True)
        return [standing.get(each) or (standing.get(each[::-1]) if turns else None) for each, turns in pairs]

    def decide(
        self, triple: Triple, decision: str | None, probability: float | None = None, reasons: Iterable[str] = ()
    ) -> Decision:
        """Record "accepted" or "rejected" for a triple of labels or names. None takes the decision back."""
        triple = self.as_stored(triple)
        kind, time = FACT if self.holds([triple])[0] else SUGGESTION, datetime.now(UTC).isoformat(timespec="seconds")
        made = Decision(*triple, decision, kind, time, probability, list(reasons))
        self.log.append(made)
        return made

    def as_stored(self, triple: Triple) -> Triple:
        """By label and, if it has no direction, the way round that it was first decided or supplied."""
        if triple in self.log.standing():  # an earlier run's decision may name what this graph no longer has
            return triple
        ids = self.labels.ids([triple])
        is_turned = self.dataset.is_undirected(ids) & ~self.dataset.supplied_undirected.contains(ids)
        (spelled,) = self.labels.spelled(ids[:, ::-1] if is_turned[0] else ids)
        (earlier,) = self.on([spelled])
        return earlier.triple if earlier else spelled

    def is_undirected(self, triple: Triple) -> bool:
        return bool(self._are_undirected(self.labels.exact_ids([triple]))[0])

    def changes(self) -> Changes:
        return changes_in(self.decisions(), self.dataset, self.labels)

    def holds(self, triples: list[Triple]) -> np.ndarray:
        return are_facts(triples, self.dataset, self.labels)

    @property
    def rejected(self) -> KnownTriples:
        """The suggestions that must not return."""
        standing = self.log.standing()
        if self._rejected is None or self._rejected[0] is not standing:
            ids = self.labels.exact_ids(changes_in([*standing.values()], self.dataset, self.labels).rejected)
            ids = ids[(ids >= 0).all(1)]
            self._rejected = standing, self.dataset.index(np.concatenate([ids, ids[self._are_undirected(ids), ::-1]]))
        return self._rejected[1]

    def _are_undirected(self, ids: np.ndarray) -> np.ndarray:
        return (ids >= 0).all(1) & (self.dataset.symmetric[ids[:, RELATION]] | self.dataset.is_undirected(ids))
