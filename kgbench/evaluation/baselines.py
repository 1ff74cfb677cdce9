"""What counting alone scores. A model is worth its time only above these."""

import numpy as np

from kgbench.graph.chunks import DEFAULT_MEMORY_MB, ScoreAll, chunks
from kgbench.graph.csr import expand_spans
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph
from kgbench.graph.walks import Neighbours, distances_from

_FARTHEST = 4  # a 3-hop enclosing subgraph is empty beyond this distance


def frequency_scorer(graph: Graph) -> ScoreAll:
    """Score an entity by how often it fills that slot of that relation in training."""
    size = graph.num_entities
    tallies = {
        slot: np.unique(graph.triples[:, RELATION] * size + graph.triples[:, slot], return_counts=True)
        for slot in (HEAD, TAIL)
    }

    def score_all(queries: np.ndarray, slot: int) -> np.ndarray:
        keys, counts = tallies[slot]
        relations, of_query = np.unique(queries[:, RELATION], return_inverse=True)
        rows, positions = expand_spans(*np.searchsorted(keys, [relations * size, (relations + 1) * size]))
        scores = np.zeros((len(relations), size), np.float32)
        scores[rows, keys[positions] % size] = counts[positions]
        return scores[of_query]

    return score_all


def relation_counter(graph: Graph) -> ScoreAll:
    """Score a relation by (how often the head is its head + 0.01) * (how often the tail is its tail + 0.01)."""
    from scipy import sparse

    ones, shape = np.ones(len(graph.triples)), (graph.num_entities, graph.num_relations)
    counts = {slot: sparse.csr_array((ones, graph.triples.T[[slot, RELATION]]), shape) for slot in (HEAD, TAIL)}

    def score_all(queries: np.ndarray, slot: int) -> np.ndarray:
        heads, tails = (counts[side][queries[:, side]].toarray() + 0.01 for side in (HEAD, TAIL))
        return heads * tails

    return score_all


class Connectivity:
    """Score a triple by how few edges, of any type and direction, lie between its entities. Self-loops come last."""

    def __init__(self, graph: Graph) -> None:
        self.neighbours = Neighbours.of(graph.triples[:, HEAD], graph.triples[:, TAIL], graph.num_entities)

    def score_all(self, queries: np.ndarray, slot: int) -> np.ndarray:
        return self._closeness(distances_from(self.neighbours, queries[:, 2 - slot].copy(), _FARTHEST))

    def score(self, triples: np.ndarray) -> np.ndarray:
        scores = np.empty(len(triples), np.float32)
        for rows in chunks(np.argsort(triples[:, HEAD]), len(self.neighbours.indptr), DEFAULT_MEMORY_MB, 1):
            heads, local = np.unique(triples[rows, HEAD], return_inverse=True)
            scores[rows] = self._closeness(
                distances_from(self.neighbours, heads, _FARTHEST)[local, triples[rows, TAIL]]
            )
        return scores

    @staticmethod
    def _closeness(distances: np.ndarray) -> np.ndarray:
        return -np.where(distances == 0, _FARTHEST + 2, distances).astype(np.float32)
