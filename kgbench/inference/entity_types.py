"""The entities' types: which entities have one, and which ones each side of a relation takes."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.errors import InputError, unknown
from kgbench.graph.csr import sorted_distinct
from kgbench.graph.triples import HEAD, RELATION, TAIL

if TYPE_CHECKING:
    from scipy import sparse


class EntityTypes:
    """`trained_on` has those of another graph of the same relations, whose facts count too."""

    def __init__(self, dataset: Dataset, trained_on: EntityTypes | None = None) -> None:
        self.dataset, self.trained_on = dataset, trained_on
        self._taken: dict[tuple[int, int], set[str]] = {}

    @cached_property
    def _table(self) -> tuple[dict[str, int], sparse.csr_array]:
        """Each type's number, and the (entities, types) matrix of who has it."""
        from scipy import sparse  # slow to import, and many graphs have no types

        names, starts, places = self.dataset.type_table
        shape = self.dataset.num_entities, len(names)
        matrix = sparse.csr_array((np.ones(len(places), bool), places, starts), shape, copy=True)
        matrix.check_format(full_check=True)  # it may have been stored, and SciPy's loops check no bounds
        return {name: number for number, name in enumerate(names)}, matrix

    @property
    def matrix(self) -> sparse.csr_array:
        return self._table[1]

    @property
    def names(self) -> list[str]:
        return list(self._table[0])

    def find(self, text: str) -> str:
        """A type as typed: exactly, in another letter case, or by the last part of its IRI or prefixed name."""
        if not self.names:
            raise InputError("These entities have no types. Train with a node table that has them: data.nodes=FILE.")
        folded = str(text).strip().casefold()
        for matches in (
            [name for name in self.names if name == text],
            [name for name in self.names if name.casefold() == folded],
            [name for name in self.names if re.split("[#/:]", name)[-1].casefold() == folded],
        ):
            if len(matches) > 1:
                raise InputError(f"The type {text!r} could be {' or '.join(map(repr, matches))}. Give it in full.")
            if matches:
                return matches[0]
        raise unknown("type", str(text), self.names)

    def having(self, names: set[str]) -> np.ndarray:
        """(entities,) bool: those that have any of these types."""
        numbers, matrix = self._table
        is_named = np.zeros(len(numbers), bool)
        is_named[[numbers[name] for name in names if name in numbers]] = True
        return np.asarray(matrix @ is_named)

    def taken(self, relation: int, slot: int) -> set[str]:
        """The types of the entities that the supplied facts of a relation have in this slot."""
        if (relation, slot) not in self._taken:
            facts, names = self.dataset.known.triples, self.names
            holders = sorted_distinct(facts[facts[:, RELATION] == relation, slot])
            own = {names[number] for number in np.unique(self.matrix[holders].indices)}
            self._taken[relation, slot] = own | (self.trained_on.taken(relation, slot) if self.trained_on else set())
        return self._taken[relation, slot]

    def fitting(self, relation: int, slot: int) -> np.ndarray:
        """(entities,) bool: those without a type, and those with one that the relation takes in this slot."""
        if not self.dataset.types:
            return np.ones(self.dataset.num_entities, bool)
        return self.having(self.taken(relation, slot)) | (np.diff(self.matrix.indptr) == 0)

    def fit(self, triples: np.ndarray) -> np.ndarray:
        """(rows,) bool: both ends are `fitting`."""
        fits = np.ones(len(triples), bool)
        for relation in np.unique(triples[:, RELATION]).tolist() if self.dataset.types else ():
            rows = triples[:, RELATION] == relation
            for slot in (HEAD, TAIL):
                fits[rows] &= self.fitting(relation, slot)[triples[rows, slot]]
        return fits
