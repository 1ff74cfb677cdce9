"""Rules of one premise, mined from training facts: (h, premise, t), or its reverse, suggests (h, conclusion, t)."""

from typing import NamedTuple

import numpy as np

from kgbench.graph.csr import expand_spans
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph

MIN_CONFIDENCE = 0.5
MIN_SUPPORT = 3  # facts that bear a rule out


class Rules(NamedTuple):
    """Each array is (rules,), sorted by premise. A symmetric relation is its own conclusion, reversed."""

    premise: np.ndarray
    conclusion: np.ndarray
    support: np.ndarray
    confidence: np.ndarray  # share of the premise's facts whose conclusion is a training fact
    reverse: bool  # the premise is (t, premise, h)

    def where(self, holds: np.ndarray) -> "Rules":
        columns = self.premise[holds], self.conclusion[holds], self.support[holds], self.confidence[holds]
        return Rules(*columns, self.reverse)


def mine_rules(graph: Graph, reverse: bool = True, min_confidence: float = MIN_CONFIDENCE) -> Rules:
    facts = graph.triples[graph.triples[:, HEAD] != graph.triples[:, TAIL]]  # a self-loop mirrors itself
    turned = facts[:, ::-1] if reverse else facts
    turned = turned[np.argsort(turned[:, HEAD], kind="stable")]  # looking up in order is kind to the cache
    linking = KnownTriples(facts, graph.num_entities, graph.num_relations).answers(turned, RELATION)
    rows, positions = expand_spans(linking.starts, linking.stops)
    keys, support = np.unique(turned[rows, RELATION] * graph.num_relations + linking.ids[positions], return_counts=True)
    premise, conclusion = np.divmod(keys, graph.num_relations)
    confidence = support / np.bincount(facts[:, RELATION])[premise]
    holds = (confidence >= min_confidence) & (support >= MIN_SUPPORT) & (reverse | (premise != conclusion))
    return Rules(premise, conclusion, support, confidence, reverse).where(holds)


def implied_triples(graph: Graph, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """What the rules conclude from the training facts, (rows, 3), and the (rows,) confidence of the rule used."""
    _, implied, used = conclusions(graph, rules)
    return implied, rules.confidence[used].astype(np.float32)


def implied_confidence(graph: Graph, rules: Rules, triples: np.ndarray) -> np.ndarray:
    """(rows,) the confidence of the surest rule that concludes each triple from the training facts, or 0."""
    premises = graph.known.answers(triples[:, ::-1] if rules.reverse else triples, RELATION)
    rows, positions = expand_spans(premises.starts, premises.stops)
    keys = np.append(rules.premise * graph.num_relations + rules.conclusion, np.iinfo(np.int64).max)
    wanted = premises.ids[positions] * graph.num_relations + triples[rows, RELATION]
    used, surest = np.searchsorted(keys, wanted), np.zeros(len(triples))
    applies = keys[used] == wanted
    np.maximum.at(surest, rows[applies], rules.confidence[used[applies]])
    return surest


def conclusions(graph: Graph, rules: Rules) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each use of a rule: the row of its premise, the triple that it concludes, and the rule's number."""
    first_rule = np.searchsorted(rules.premise, np.arange(graph.num_relations + 1))
    relations = graph.triples[:, RELATION]
    rows, used = expand_spans(first_rule[relations], first_rule[relations + 1])
    implied = graph.triples[rows, :: -1 if rules.reverse else 1]
    implied[:, RELATION] = rules.conclusion[used]
    return rows, implied, used


def likely_true(graph: Graph, min_confidence: float) -> np.ndarray:
    """(rows, 3): what the rules of both directions conclude."""
    mined = (mine_rules(graph, reverse, min_confidence) for reverse in (True, False))
    return np.concatenate([implied_triples(graph, rules)[0] for rules in mined])
