"""Which sides of which relations each entity fills."""

from functools import cached_property

import numpy as np
from scipy import sparse

from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph


class Roles:
    """A role is one side of one relation. Entities that share roles tend to share the rest of them too."""

    def __init__(self, graph: Graph) -> None:
        roles = np.concatenate([self.number(graph.triples[:, RELATION], slot) for slot in (HEAD, TAIL)])
        entities = np.concatenate([graph.triples[:, HEAD], graph.triples[:, TAIL]])
        shape = graph.num_entities, 2 * graph.num_relations
        self.counts = sparse.csr_array((np.ones(len(roles), np.float32), (entities, roles)), shape)
        self.holds = self.counts.sign()
        holders, held = np.maximum(self.holds.sum(0), 1), np.maximum(self.holds.sum(1), 1)
        self.mean_count = np.maximum(self.counts.sum(0), 1) / holders
        self.implies = (sparse.diags_array(1 / holders) @ (self.holds.T @ self.holds)).tocsc()  # P(column | row)
        self.profiles = (sparse.diags_array(1 / held) @ self.holds).tocsr()

    @staticmethod
    def number(relations: np.ndarray, slots: np.ndarray | int) -> np.ndarray:
        return 2 * relations + (slots == TAIL)

    def fit_of_all(self, role: int) -> np.ndarray:
        """(entities,) from 0 to 1: how often holders of the entity's roles hold this one, on average."""
        span, column = slice(*self.implies.indptr[role : role + 2]), np.zeros(self.implies.shape[0], self.implies.dtype)
        column[self.implies.indices[span]] = self.implies.data[span]  # SciPy takes longer to slice than to multiply
        return np.asarray(self.profiles @ column)

    def holders_of(self, role: int) -> np.ndarray:
        return self.counts_of(role)[0]

    def counts_of(self, role: int) -> tuple[np.ndarray, np.ndarray]:
        """The entities that hold a role, and how many facts each has in it."""
        span = slice(*self._by_role.indptr[role : role + 2])
        return self._by_role.indices[span], self._by_role.data[span]

    @cached_property
    def _by_role(self) -> sparse.csr_array:
        return self.counts.T.tocsr()

    def fit(self, entities: np.ndarray, roles: np.ndarray) -> np.ndarray:
        pairs = self.profiles[entities].tocoo()
        implied = self.implies[pairs.col, roles[pairs.row]] if pairs.nnz else 0
        return np.bincount(pairs.row, pairs.data * implied, len(entities))
