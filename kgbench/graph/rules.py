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

    def find(self, premises: np.ndarray, conclusions: np.ndarray) -> np.ndarray:
        """(rows,) the number of the rule for each of these pairs of relations, or -1."""
        keys, wanted = _keys(self.premise, self.conclusion), _keys(premises, conclusions)
        places = np.searchsorted(keys, wanted)
        places[np.append(keys, -1)[places] != wanted] = -1
        return places


def _keys(premises: np.ndarray, conclusions: np.ndarray) -> np.ndarray:
    return premises.astype(np.int64) << 32 | conclusions


def tally(premises: np.ndarray, conclusions: np.ndarray, sizes: np.ndarray, reverse: bool) -> Rules:
    """Rules from the relations of every two facts that bear one out. `sizes` has each relation's number of facts."""
    keys, support = np.unique(_keys(premises, conclusions), return_counts=True)
    premise, conclusion = np.divmod(keys, 2**32)
    return Rules(premise, conclusion, support, support / sizes[premise], reverse).where(support >= MIN_SUPPORT)


def mine_rules(graph: Graph, reverse: bool = True, min_confidence: float = MIN_CONFIDENCE) -> Rules:
    facts = graph.triples[graph.triples[:, HEAD] != graph.triples[:, TAIL]]  # a self-loop mirrors itself
    turned = facts[:, ::-1] if reverse else facts
    linking = KnownTriples(facts, graph.num_entities, graph.num_relations).answers(turned, RELATION)
    rows, positions = expand_spans(linking.starts, linking.stops)
    rules = tally(turned[rows, RELATION], linking.ids[positions], np.bincount(facts[:, RELATION]), reverse)
    return rules.where((rules.confidence >= min_confidence) & (reverse | (rules.premise != rules.conclusion)))


def implied_triples(graph: Graph, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """What the rules conclude from the training facts, (rows, 3), and the (rows,) confidence of the rule used."""
    first_rule = np.searchsorted(rules.premise, np.arange(graph.num_relations + 1))
    relations = graph.triples[:, RELATION]
    rows, used = expand_spans(first_rule[relations], first_rule[relations + 1])
    implied = graph.triples[rows, :: -1 if rules.reverse else 1]
    implied[:, RELATION] = rules.conclusion[used]
    return implied, rules.confidence[used].astype(np.float32)


def implied_confidence(graph: Graph, rules: Rules, triples: np.ndarray) -> np.ndarray:
    """(rows,) the confidence of the surest rule that concludes each triple from the training facts, or 0."""
    premises = graph.known.answers(triples[:, ::-1] if rules.reverse else triples, RELATION)
    rows, positions = expand_spans(premises.starts, premises.stops)
    used, surest = rules.find(premises.ids[positions], triples[rows, RELATION]), np.zeros(len(triples))
    np.maximum.at(surest, rows[used >= 0], rules.confidence[used[used >= 0]])
    return surest


def likely_true(graph: Graph, min_confidence: float) -> np.ndarray:
    """(rows, 3): what the rules of both directions conclude."""
    mined = (mine_rules(graph, reverse, min_confidence) for reverse in (True, False))
    return np.concatenate([implied_triples(graph, rules)[0] for rules in mined])
