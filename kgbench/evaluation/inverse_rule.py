"""The baseline that only turns training facts round: (t, premise, h) suggests (h, conclusion, t).

After the inverse model of Dettmers et al. 2018. Where it scores well, a test set measures recall, not inference.
"""

import numpy as np

from kgbench.graph.chunks import ScoreAll
from kgbench.graph.csr import expand_spans
from kgbench.graph.rules import Rules, implied_triples
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph


def inverse_rule_scorer(graph: Graph, rules: Rules) -> ScoreAll:
    """Score an entity by the surest rule that concludes the fact, and 0 if none does."""
    implied, confidence = implied_triples(graph, rules)

    def query_keys(triples: np.ndarray, slot: int) -> np.ndarray:
        return triples[:, TAIL if slot == HEAD else HEAD] * graph.num_relations + triples[:, RELATION]

    def sorted_by_query(slot: int) -> tuple[np.ndarray, np.ndarray]:
        keys = query_keys(implied, slot)
        order = np.argsort(keys)
        return keys[order], order

    indexes = {slot: sorted_by_query(slot) for slot in (HEAD, TAIL)}

    def score_all(queries: np.ndarray, slot: int) -> np.ndarray:
        (keys, order), wanted = indexes[slot], query_keys(queries, slot)
        rows, positions = expand_spans(*np.searchsorted(keys, [wanted, wanted + 1]))
        found = order[positions]
        scores = np.zeros((len(queries), graph.num_entities), np.float32)
        np.maximum.at(scores, (rows, implied[found, slot]), confidence[found])
        return scores

    return score_all
