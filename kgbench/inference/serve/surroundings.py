"""An entity's facts, and the questions that are worth asking about it."""

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.graph.csr import row_pointers, sorted_distinct
from kgbench.graph.roles import Roles
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph

_QUESTIONS, _LEAST_FIT = 8, 0.15


class Surroundings:
    """A role is a relation and the side of it that the entity is on, numbered as in `Roles`."""

    def __init__(self, dataset: Dataset) -> None:
        count, known = dataset.num_entities, dataset.known
        pairs, relations = np.divmod(sorted_distinct(known.triple_key(known.triples)), dataset.num_relations)
        facts = np.column_stack([pairs // count, relations, pairs % count])
        self.roles, self.symmetric = Roles(Graph(facts, count, dataset.num_relations)), dataset.symmetric
        self.sizes = np.bincount(dataset.all_triples()[:, RELATION], minlength=dataset.num_relations)
        facts_by_tail = facts[~self.symmetric[relations] & (facts[:, HEAD] != facts[:, TAIL])]  # the rest show as heads
        self._sides = {
            slot: (rows[np.argsort(rows[:, slot], kind="stable")], row_pointers(rows[:, slot], count))
            for slot, rows in ((HEAD, facts), (TAIL, facts_by_tail))
        }
        self.degrees = sum((np.diff(starts) for _, starts in self._sides.values()), np.zeros(count, np.int64))

    def facts(self, entity: int, slot: int) -> np.ndarray:
        """(rows, 3) with the entity in this slot: by relation, then the busiest other end first."""
        rows, starts = self._sides[slot]
        own = rows[starts[entity] : starts[entity + 1]]
        return own[np.lexsort((-self.degrees[own[:, 2 - slot]], own[:, RELATION]))]

    def questions(self, entity: int, targets: list[int]) -> list[tuple[int, int]]:
        """(relation, the entity's slot) for the roles of entities like it; only of `targets`, if one fits."""
        roles = self.roles
        fit = (roles.profiles[[entity]] @ roles.implies).toarray()[0]
        has, relations = roles.holds[[entity]].toarray()[0] > 0, np.arange(len(fit)) // 2
        promise = np.where(has, np.where(roles.mean_count < 1.1, _LEAST_FIT, 1), 1) * np.maximum(fit, has * _LEAST_FIT)
        promise[1::2][self.symmetric] = 0
        if (is_wanted := np.isin(relations, targets) & (promise > _LEAST_FIT / 10)).any():
            promise *= is_wanted
        best = np.argsort(-promise, kind="stable")[:_QUESTIONS]
        return [(role // 2, TAIL if role % 2 else HEAD) for role in best.tolist() if promise[role] > 0]

    def links(self, head: int, tail: int, most: int) -> np.ndarray:
        """(rows, 3): facts that join the two, directly or through their least busy common neighbours."""
        around = []
        for entity in (head, tail):
            facts = np.concatenate([self.facts(entity, slot) for slot in (HEAD, TAIL)])
            others, first = np.unique(facts[:, HEAD] + facts[:, TAIL] - entity, return_index=True)
            around.append((others, facts[first]))
        (near_head, from_head), (near_tail, from_tail) = around
        common, first, second = np.intersect1d(near_head, near_tail, assume_unique=True, return_indices=True)
        order = np.argsort(self.degrees[common], kind="stable")
        order = order[~np.isin(common[order], [head, tail])][:most]
        return np.concatenate([from_head[near_head == tail], from_head[first[order]], from_tail[second[order]]])
