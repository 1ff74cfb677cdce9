"""Counts over training triples."""

import numpy as np

from kgbench.graph.csr import sorted_distinct
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph


def degrees(graph: Graph) -> np.ndarray:
    """(entities,) in-degree plus out-degree."""
    return np.bincount(graph.triples[:, [HEAD, TAIL]].ravel(), minlength=graph.num_entities)


def fan_outs(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Each relation's mean (tails per head, heads per tail); 1 for a relation without triples."""
    relations = graph.triples[:, RELATION]
    rows = np.bincount(relations, minlength=graph.num_relations)

    def rows_per_entity(slot: int) -> np.ndarray:
        owners = sorted_distinct(relations * graph.num_entities + graph.triples[:, slot]) // graph.num_entities
        return np.maximum(rows, 1) / np.maximum(np.bincount(owners, minlength=graph.num_relations), 1)

    return rows_per_entity(HEAD), rows_per_entity(TAIL)
