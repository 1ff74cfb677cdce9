"""The slots of a triple, and the training graph that models and samplers are given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from kgbench.graph.known import KnownTriples

HEAD, RELATION, TAIL = 0, 1, 2


class EntityInfo(NamedTuple):
    """What is known of the entities beside their facts. Each mapping is by label, and may lack some."""

    labels: Sequence[str]  # by id
    names: Mapping[str, str]
    types: Mapping[str, tuple[str, ...]]
    descriptions: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Graph:
    """Training triples and the vocabulary's size. It has no field for held-out triples, so they cannot leak."""

    triples: np.ndarray  # (rows, 3) int64
    num_entities: int
    num_relations: int
    confidence: np.ndarray | None = None  # (rows,) float32
    info: EntityInfo | None = None

    @cached_property
    def known(self) -> "KnownTriples":
        from kgbench.graph.known import KnownTriples

        return KnownTriples(self.triples, self.num_entities, self.num_relations)

    @cached_property
    def seen_entities(self) -> np.ndarray:
        """(entities,) bool: those that some triple names."""
        seen = np.zeros(self.num_entities, dtype=bool)
        seen[self.triples[:, HEAD]] = seen[self.triples[:, TAIL]] = True
        return seen

    @cached_property
    def seen_relations(self) -> np.ndarray:
        """(relations,) bool"""
        return np.bincount(self.triples[:, RELATION], minlength=self.num_relations) > 0


def check_ids(triples: np.ndarray, num_entities: int, num_relations: int) -> None:
    """For stored (rows, 3) int64 triples. Compiled loops would not notice an id that is out of range."""
    if triples.shape[1:] != (3,):
        raise ValueError("these are no triples")
    unsigned = triples.view(np.uint64)  # in which a negative id is huge
    entities = unsigned if num_relations <= num_entities else unsigned[:, ::2]  # the whole is faster to scan
    if len(triples) and (entities.max() >= num_entities or unsigned[:, RELATION].max() >= num_relations):
        raise ValueError("an id is outside the vocabulary")


def replace_slot(triples: np.ndarray, slots: np.ndarray | int, ids: np.ndarray) -> np.ndarray:
    """A copy of (rows, 3) triples with one id per row written into the row's slot."""
    replaced = triples.copy()
    replaced[np.arange(len(triples)), slots] = ids
    return replaced


def directed(triples: np.ndarray, slots: np.ndarray | int, num_relations: int) -> np.ndarray:
    """Rows whose open slot is HEAD become (t, r + R, h), so that every query asks for a tail."""
    reversed_rows = triples[:, ::-1] + [0, num_relations, 0]
    return np.where(np.reshape(slots == HEAD, (-1, 1)), reversed_rows, triples)


def in_both_directions(triples: np.ndarray, num_relations: int) -> np.ndarray:
    """(2 * rows, 3): the triples, then their reverses."""
    return np.concatenate([triples, directed(triples, HEAD, num_relations)])


def undirected(triples: np.ndarray, num_relations: int) -> np.ndarray:
    """Undo `directed`."""
    return np.where(triples[:, [RELATION]] >= num_relations, triples[:, ::-1] - [0, num_relations, 0], triples)
