"""k-order sampling: for each centre, a few entities from each further layer of its in-neighbourhood."""

from typing import NamedTuple

import numpy as np

from kgbench.graph.csr import row_pointers, sorted_distinct
from kgbench.graph.random import random_below
from kgbench.graph.triples import HEAD, TAIL, Graph
from kgbench.jit import kernel

DENSITY_BUDGET = 32
DENSITY_MAX_K = 4


class HigherOrders(NamedTuple):
    """Layers 2 to k. Layer m of centre i is CSR row i * (k - 1) + m - 2."""

    indptr: np.ndarray  # (entities * (k - 1) + 1,)
    members: np.ndarray  # (samples,) entity id
    roots: np.ndarray  # (samples,) the first-order neighbour that the member was reached through


class FirstOrder(NamedTuple):
    """CSR of each entity's distinct in-neighbours, itself excluded."""

    indptr: np.ndarray
    members: np.ndarray


def first_order(graph: Graph) -> FirstOrder:
    heads, tails = graph.triples[:, HEAD], graph.triples[:, TAIL]
    pairs = sorted_distinct((tails * graph.num_entities + heads)[heads != tails])
    centres, members = np.divmod(pairs, graph.num_entities)
    return FirstOrder(row_pointers(centres, graph.num_entities), members)


def density_rule(neighbours: np.ndarray, max_k: int = DENSITY_MAX_K) -> tuple[np.ndarray, np.ndarray]:
    """Per-entity (k, b) that fill a budget of 32 neighbours: sparse entities look further."""
    k = np.clip(1 + np.ceil(np.log2(DENSITY_BUDGET / np.maximum(neighbours, 1))), 1, max_k).astype(np.int64)
    b = np.ceil((DENSITY_BUDGET - neighbours) / np.maximum(k * (k - 1) / 2, 1))
    return k, np.where(k > 1, b, 0).astype(np.int64)


def sample_higher_orders(first: FirstOrder, max_k: int, k: np.ndarray, b: np.ndarray, seed: int) -> HigherOrders:
    """Layer m of centre i keeps (m - 1) * b[i] new entities, uniformly, for m up to k[i] <= max_k."""
    return HigherOrders(*_sample(*first, max_k, k, b, seed))


@kernel()
def _sample(
    indptr: np.ndarray, neighbours: np.ndarray, max_k: int, k: np.ndarray, b: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = len(indptr) - 1
    layer_ends = np.zeros(size * (max_k - 1) + 1, np.int64)
    members, roots = [0][:0], [0][:0]
    taken_by = np.full(size, -1)  # the last centre that has this entity in a layer
    routes = np.zeros(size, np.int64)  # how many members of the last layer reach this candidate
    root_of, layer, candidates = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)
    for centre in range(size):
        taken_by[centre] = centre
        kept = draw = 0
        for neighbour in neighbours[indptr[centre] : indptr[centre + 1]]:
            taken_by[neighbour], root_of[neighbour], layer[kept] = centre, neighbour, neighbour
            kept += 1
        for order in range(2, max_k + 1):
            found = 0
            for parent in layer[: kept if order <= k[centre] else 0]:
                for entity in neighbours[indptr[parent] : indptr[parent + 1]]:
                    if taken_by[entity] == centre:
                        continue
                    if routes[entity] == 0:
                        candidates[found] = entity
                        found += 1
                    routes[entity] += 1
                    draw += 1
                    if random_below(routes[entity], seed, centre, draw) == 0:  # a reservoir of one parent
                        root_of[entity] = root_of[parent]
            for entity in candidates[:found]:
                routes[entity] = 0
            kept = min(found, (order - 1) * b[centre])
            for position in range(kept):  # the first steps of a Fisher-Yates shuffle
                draw += 1
                pick = position + random_below(found - position, seed, centre, draw)
                entity, candidates[pick] = candidates[pick], candidates[position]
                taken_by[entity], layer[position] = centre, entity
                members.append(entity)
                roots.append(int(root_of[entity]))
            layer_ends[centre * (max_k - 1) + order - 1] = len(members)
    return layer_ends, np.array(members), np.array(roots)
