"""Facts that say the same thing twice: by a mirror, by an inverse relation, or by a relation's double."""

import numpy as np

from kgbench.graph.csr import expand_spans, run_starts
from kgbench.graph.rules import Rules, tally
from kgbench.graph.triples import RELATION, Graph

TWIN_SHARE = 0.85  # of a relation's facts. A little under 90%, so that chance does not decide for a relation near it
_PARTNER_SHARE = 0.1  # that each of several relations must hold of another's twins
_DENSE = 0.6  # facts per pair of entities, from which most facts have some reverse by chance


class _Links:
    """Every two rows that join the same two entities, each way round. The arrays are (links,)."""

    def __init__(self, graph: Graph) -> None:
        heads, relations, tails = graph.triples.T
        pairs = np.minimum(heads, tails) * graph.num_entities + np.maximum(heads, tails)
        order = np.argsort(pairs).astype(np.int32)
        starts = np.flatnonzero(is_first := run_starts(pairs[order]))
        later = np.flatnonzero(~is_first)
        owners, earlier = expand_spans(starts[np.searchsorted(starts, later) - 1], later)
        ends = order[later[owners]], order[earlier]
        self.graph, self.first, self.second = graph, np.concatenate(ends), np.concatenate(ends[::-1])
        self.premise, self.conclusion = (relations.astype(np.int32)[rows] for rows in (self.first, self.second))
        self.is_turned = np.tile(heads[ends[0]] != heads[ends[1]], 2)
        self.is_loop = (heads == tails)[self.first]  # it mirrors itself, so it proves nothing
        self.sizes = np.bincount(relations[heads != tails], minlength=graph.num_relations)

    def rules(self, reverse: bool) -> Rules:
        counted = (self.is_turned == reverse) & ~self.is_loop
        return tally(self.premise[counted], self.conclusion[counted], self.sizes, reverse)

    def by(self, rules: Rules) -> np.ndarray:
        """(links,) bool: those that one of the rules explains."""
        fits = (self.is_turned == rules.reverse) | self.is_loop
        return fits & (rules.find(self.premise, self.conclusion) >= 0)

    def turning_rules(self) -> Rules:
        rules = self.rules(reverse=True)
        is_sure = rules.confidence >= TWIN_SHARE
        if len(self.graph.triples) >= _DENSE * self.graph.num_entities**2:
            return rules.where(is_sure)
        is_partner = (rules.confidence >= _PARTNER_SHARE) & ~np.isin(rules.premise, rules.premise[is_sure])
        has_twin = np.zeros(len(self.graph.triples), bool)
        if is_partner.any():
            has_twin[self.first[self.by(rules.where(is_partner)) & ~self.is_loop]] = True
        covered = np.bincount(self.graph.triples[has_twin, RELATION], minlength=len(self.sizes))
        return rules.where(is_sure | (is_partner & (covered >= TWIN_SHARE * self.sizes)[rules.premise]))

    def doubling_rules(self) -> Rules:
        """That a capital lies in its country is a real inference, so a rule of one direction must hold both ways."""
        rules = self.rules(reverse=False)
        larger = np.maximum(self.sizes[rules.premise], self.sizes[rules.conclusion])
        return rules.where(rules.support >= TWIN_SHARE * larger)


def turning_rules(graph: Graph) -> Rules:
    """The rules by which nearly all of a relation's facts are there turned round.

    That is one rule, or a few that share the facts, as son and daughter share those of father.
    """
    return _Links(graph).turning_rules()


def twin_rules(graph: Graph) -> list[Rules]:
    """The `turning_rules`, and those by which two relations hold nearly the same pairs."""
    links = _Links(graph)
    return [links.turning_rules(), links.doubling_rules()]


def twin_groups(graph: Graph, is_undirected: np.ndarray) -> np.ndarray | None:
    """(rows,) numbers from 0 that twins share, or None without any. The triples must be distinct.

    A relation has twins by its `turning_rules`, or if it and another relation hold nearly the same pairs. An undirected
    row is always its mirror's twin.
    """
    links = _Links(graph)
    are_twins = links.is_turned & (links.premise == links.conclusion) & is_undirected[links.first]
    for rules in (links.turning_rules(), links.doubling_rules()):
        if len(rules.premise):
            are_twins |= links.by(rules)
    if not are_twins.any():
        return None
    from scipy.sparse import coo_array, csgraph

    ends, shape = (links.first[are_twins], links.second[are_twins]), (len(graph.triples),) * 2
    del links
    return csgraph.connected_components(coo_array((np.ones(len(ends[0]), bool), ends), shape), directed=False)[1]
