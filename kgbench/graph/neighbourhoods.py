"""Entities as the sets of their facts, so that two can be compared."""

from functools import cached_property

import numpy as np
from scipy import sparse

from kgbench.graph.roles import Roles
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph, replace_slot

_CELLS = 2_000_000  # of the rows that are gathered at once


class Neighbourhoods:
    """A trait is a fact with one end left out, as in "works at Acme". The fewer entities have it, the more it weighs.

    `symmetric` is (relations,) bool: those whose facts the graph has both ways round, and which count once.
    """

    def __init__(self, graph: Graph, symmetric: np.ndarray) -> None:
        self.graph, count = graph, graph.num_entities
        sides = {HEAD: graph.triples, TAIL: graph.triples[~symmetric[graph.triples[:, RELATION]]]}
        owners = np.concatenate([facts[:, slot] for slot, facts in sides.items()])
        keys = [Roles.number(facts[:, RELATION], slot) * count + facts[:, 2 - slot] for slot, facts in sides.items()]
        distinct, traits = np.unique(np.concatenate(keys), return_inverse=True)
        self.roles, self.neighbours = np.divmod(distinct, count)  # each (traits,)
        self.has = sparse.csr_array((np.ones(len(owners), np.float32), (owners, traits)), (count, len(distinct))).sign()
        self.holders = np.bincount(self.has.indices, minlength=len(distinct))
        self.weights = np.log1p(count / self.holders).astype(np.float32) ** 2
        self.totals = self.has @ self.weights  # (entities,)

    @cached_property
    def by_trait(self) -> sparse.csr_array:
        """(traits, entities)"""
        return self.has.T.tocsr()

    def cosines_to(self, entity: int) -> np.ndarray:
        """(entities,) from 0 to 1, as TF-IDF gives them."""
        own = self.has[[entity]].indices
        return (self.weights[own] @ self.by_trait[own]) / np.sqrt(self.totals * self.totals[entity]).clip(min=1e-9)

    def shared(self, pairs: np.ndarray) -> list[np.ndarray]:
        """For each of (pairs, 2) entities, the traits that both have."""
        cells, found = np.cumsum(np.diff(self.has.indptr)[pairs].sum(1)), []
        for part in np.split(pairs, np.flatnonzero(np.diff(cells // _CELLS)) + 1):
            both = self.has[part[:, 0]] * self.has[part[:, 1]]
            found += np.split(both.indices, both.indptr[1:])[:-1]
        return found

    def facts(self, entity: int, traits: np.ndarray) -> np.ndarray:
        """(traits, 3): those that give an entity these traits."""
        (relations, is_tail), neighbours = np.divmod(self.roles[traits], 2), self.neighbours[traits]
        triples = np.column_stack([neighbours, relations, neighbours])
        return replace_slot(triples, np.where(is_tail, TAIL, HEAD), np.full(len(traits), entity))

    @cached_property
    def role_units(self) -> sparse.csr_array:
        """(entities, roles) rows of unit length: which sides of which relations each entity fills."""
        holds = Roles(self.graph).holds
        return (sparse.diags_array(np.maximum(holds.sum(1), 1) ** -0.5) @ holds).tocsr()
