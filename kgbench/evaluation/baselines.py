"""What counting alone scores. A model is worth its time only above these."""

import numpy as np

from kgbench.evaluation.ranker import ScoreAll
from kgbench.graph.csr import expand_spans
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph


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
