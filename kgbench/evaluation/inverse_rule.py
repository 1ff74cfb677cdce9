"""The baseline that only turns training facts round: (t, premise, h) suggests (h, conclusion, t).

After the inverse model of Dettmers et al. 2018. Where it scores well, a test set measures recall, not inference.
"""

from typing import NamedTuple

import numpy as np

from kgbench.evaluation.ranker import ScoreAll
from kgbench.graph.csr import expand_spans
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph

MIN_CONFIDENCE = 0.5
MIN_SUPPORT = 3  # facts that bear a rule out


class InverseRules(NamedTuple):
    """Each field is (rules,), sorted by premise. A symmetric relation is its own conclusion."""

    premise: np.ndarray
    conclusion: np.ndarray
    support: np.ndarray
    confidence: np.ndarray  # share of the premise's facts whose reverse is a training fact of the conclusion


def mine_inverse_rules(graph: Graph) -> InverseRules:
    facts = graph.triples[graph.triples[:, HEAD] != graph.triples[:, TAIL]]  # a self-loop mirrors itself
    reverse = facts[np.argsort(facts[:, TAIL], kind="stable"), ::-1]  # looking up in order is kind to the cache
    linking = KnownTriples(facts, graph.num_entities, graph.num_relations).answers(reverse, RELATION)
    rows, positions = expand_spans(linking.starts, linking.stops)
    keys, support = np.unique(
        reverse[rows, RELATION] * graph.num_relations + linking.ids[positions], return_counts=True
    )
    premise, conclusion = np.divmod(keys, graph.num_relations)
    confidence = support / np.bincount(facts[:, RELATION])[premise]
    holds = (confidence >= MIN_CONFIDENCE) & (support >= MIN_SUPPORT)
    return InverseRules(premise[holds], conclusion[holds], support[holds], confidence[holds])


def implied_triples(graph: Graph, rules: InverseRules) -> tuple[np.ndarray, np.ndarray]:
    """What the rules conclude from the training facts, (rows, 3), and the (rows,) confidence of the rule used."""
    first_rule = np.searchsorted(rules.premise, np.arange(graph.num_relations + 1))
    relations = graph.triples[:, RELATION]
    rows, used = expand_spans(first_rule[relations], first_rule[relations + 1])
    implied = graph.triples[rows, ::-1]
    implied[:, RELATION] = rules.conclusion[used]
    return implied, rules.confidence[used].astype(np.float32)


def inverse_rule_scorer(graph: Graph, rules: InverseRules) -> ScoreAll:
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
