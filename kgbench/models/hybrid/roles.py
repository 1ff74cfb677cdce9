"""Counts, and how well an entity fits one side of a relation by the other sides that it fills and by its type."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from kgbench.graph.csr import expand_spans, row_pointers
from kgbench.jit import kernel
from kgbench.models.hybrid.adjacency import Adjacency, answer_spans
from kgbench.models.hybrid.attributes import TYPE
from kgbench.models.hybrid.votes import NOBODY, Votes

_FREQUENT = 200
_FITS = ("greatest", "least", "mean", "odds")


@dataclass
class RoleTable:
    """A role is a step that an entity has an edge of, or one of its types."""

    graph: Adjacency
    degrees: np.ndarray  # (entities,)
    holders: np.ndarray  # (steps,) how many entities have each
    facts: np.ndarray  # (steps,)
    loops: np.ndarray  # (steps,)
    log_counts: sparse.csr_array  # (entities, steps)
    first_held: np.ndarray  # (entities + 1,)
    held: np.ndarray  # each entity's roles
    together: sparse.csr_array  # (steps, roles): entities with both
    role_sizes: np.ndarray  # (roles,)
    first_frequent: np.ndarray  # (steps + 1,)
    frequent_holders: np.ndarray  # of each step, those with the most edges of it
    frequent_sizes: np.ndarray

    @classmethod
    def of(cls, graph: Adjacency, fact_steps: int) -> "RoleTable":
        is_fact, all_owners = graph.steps < fact_steps, graph.owners
        owners, steps, sizes = all_owners[is_fact], graph.steps[is_fact], graph.sizes[is_fact]
        degrees = np.bincount(owners, sizes, graph.num_entities)
        holders, facts = (np.bincount(steps, weights, fact_steps) for weights in (None, sizes))
        counts = np.log1p(sizes).astype(np.float32), (owners, steps)
        log_counts, loops = sparse.csr_array(counts, (graph.num_entities, fact_steps)), np.zeros(fact_steps)
        edge_owners, edge_steps = all_owners.repeat(graph.sizes), graph.steps.repeat(graph.sizes)
        np.add.at(loops, edge_steps[edge_owners == graph.targets], 1)
        is_type = edge_steps == fact_steps + 2 * TYPE
        types = np.unique(graph.targets[is_type], return_inverse=True)[1]
        entities, roles = np.append(owners, edge_owners[is_type]), np.append(steps, fact_steps + types)
        shape = graph.num_entities, fact_steps + types.max(initial=-1) + 1
        holds = sparse.csr_array((np.ones(len(roles), np.float32), (entities, roles)), shape)
        together = (holds[:, :fact_steps].T @ holds).tocsr()
        first = row_pointers(steps, fact_steps)
        of_step, places = expand_spans(first[:-1], np.minimum(first[1:], first[:-1] + _FREQUENT))
        most = np.lexsort((-sizes, steps))[places]
        return cls(
            *(graph, degrees, holders, facts, loops, log_counts, holds.indptr, holds.indices, together, holds.sum(0)),
            *(row_pointers(of_step, fact_steps), owners[most].astype(np.int32), sizes[most].astype(np.float32)),
        )

    @property
    def fact_steps(self) -> int:
        return len(self.facts)

    @property
    def has_types(self) -> bool:
        return len(self.role_sizes) > self.fact_steps

    def frequent(self, steps: np.ndarray) -> Votes:
        """Each query's most frequent answers."""
        rows, places = expand_spans(self.first_frequent[steps ^ 1], self.first_frequent[(steps ^ 1) + 1])
        entities = self.frequent_holders[places]
        return Votes(row_pointers(rows, len(steps)), entities, self.frequent_sizes[places], entities)

    def frequencies(self, steps: np.ndarray) -> np.ndarray:
        """(queries, entities): how often each is an answer to such a query, then how many edges it has."""
        if len(steps) == 1:  # turning the whole table round takes as long as many of these
            scores = np.log1p(self.counts(np.arange(len(self.degrees))[None], steps ^ 1)).astype(np.float32)
        else:
            scores = self._by_step[steps ^ 1].toarray()
        return np.add(scores, (np.log1p(self.degrees) / 30).astype(np.float32), out=scores)

    @cached_property
    def _by_step(self) -> sparse.csr_array:
        return self.log_counts.T.tocsr()

    def counts(self, entities: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """How many edges of the step each entity has. The two broadcast."""
        entities, steps = np.broadcast_arrays(np.maximum(entities, 0), steps)
        starts, stops = answer_spans(self.graph, entities.ravel(), steps.ravel())
        return (stops - starts).reshape(entities.shape)

    def features(self, anchors: np.ndarray, steps: np.ndarray, candidates: np.ndarray) -> dict[str, np.ndarray]:
        anchors, steps = anchors[:, None], steps[:, None]
        askers, fan_in = self.counts(candidates, steps ^ 1), self.facts[steps] / np.maximum(self.holders[steps ^ 1], 1)
        features = {
            "query_step": steps,
            "query_fan_out": self.facts[steps] / np.maximum(self.holders[steps], 1),
            "query_fan_in": fan_in,
            "query_answers": self.counts(anchors, steps),
            "query_askers": self.counts(anchors, steps ^ 1),
            "query_edges": self.degrees[anchors],
            "count_askers": askers,
            "count_askers_share": askers / (self.holders[steps] + 1),
            "count_answers": self.counts(candidates, steps),
            "count_edges": self.degrees[candidates],
            "count_loop": (candidates == anchors) * (1 + self.loops[steps] / (self.holders[steps] + 1)),
        }
        for prefix, entities, roles in (("role", candidates, steps ^ 1), ("query_role", anchors, steps)):
            fits = self.fits(entities, roles[:, 0])
            features |= {f"{prefix}_{name}": fits[:, :, place] for place, name in enumerate(_FITS)}
            if self.has_types:
                features[f"{prefix}_type"] = fits[:, :, -1]
        return features

    def fits(self, entities: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(queries, entities, 5): over the entity's other roles, the share of their holders that have the step."""
        together = self.together.indptr, self.together.indices, self.together.data
        arrays = self.first_held, self.held, *together, self.role_sizes
        return _fits(*arrays, self.fact_steps, np.ascontiguousarray(entities), np.ascontiguousarray(steps))


@kernel(nogil=True)
def _fits(
    first_held: np.ndarray,
    held: np.ndarray,
    first_other: np.ndarray,
    others: np.ndarray,
    together: np.ndarray,
    sizes: np.ndarray,
    fact_steps: int,
    entities: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    found = np.zeros((len(entities), entities.shape[1], len(_FITS) + 1), np.float32)
    both = np.zeros(len(sizes), np.float32)
    for query, step in enumerate(steps):
        for cell in range(first_other[step], first_other[step + 1]):
            both[others[cell]] = together[cell]
        for place, entity in enumerate(entities[query]):
            if entity == NOBODY:
                continue
            holds_step = False
            for cell in range(first_held[entity], first_held[entity + 1]):
                holds_step |= held[cell] == step
            greatest, least, total, odds, by_type, count = 0.0, 1.0, 0.0, 0.0, 1.0, 0
            for cell in range(first_held[entity], first_held[entity + 1]):
                role = held[cell]
                if role != step:  # the entity itself is left out of the share
                    share = (both[role] - holds_step + 0.01) / (sizes[role] + 1)
                    greatest, least, total = max(greatest, share), min(least, share), total + share
                    odds, count = odds + share**2, count + 1
                    by_type = min(by_type, share) if role >= fact_steps else by_type
            for column, value in enumerate((greatest, least, total / max(count, 1), odds, by_type)):
                found[query, place, column] = value
        for cell in range(first_other[step], first_other[step + 1]):
            both[others[cell]] = 0
    return found
