"""Facts that say the same thing twice: by a mirror, by an inverse relation, or by a relation's double."""

from dataclasses import replace

import numpy as np

from kgbench.graph.csr import run_starts
from kgbench.graph.rules import Rules, conclusions, mine_rules
from kgbench.graph.triples import Graph

TWIN_SHARE = 0.85  # of a relation's facts. A little under 90%, so that chance does not decide for a relation near it
_PARTNER_SHARE = 0.1  # that each of several relations must hold of another's twins
_DENSE = 0.6  # facts per pair of entities, from which most facts have some reverse by chance


def twin_groups(graph: Graph, is_undirected: np.ndarray) -> np.ndarray | None:
    """(rows,) numbers from 0 that twins share, or None without any. The triples must be distinct.

    A relation has twins if nearly all its facts are there turned round, under it or other relations; or if it and
    another relation hold nearly the same pairs. An undirected row is always its mirror's twin.
    """
    heads, _, tails = graph.triples.T
    pairs = np.minimum(heads, tails) * graph.num_entities + np.maximum(heads, tails)
    ordered = np.sort(pairs)
    if not len(repeated := ordered[~run_starts(ordered)]):
        return None
    rows = np.flatnonzero(repeated[np.searchsorted(repeated, pairs).clip(max=len(repeated) - 1)] == pairs)
    sizes = _sizes(graph)
    crowded = replace(graph, triples=graph.triples[rows], confidence=None)  # the rows that share their two entities

    mirrored = np.flatnonzero(is_undirected[rows])
    links = [(mirrored, crowded.triples[mirrored, ::-1])]
    doubles = mine_rules(crowded, False, 0)
    # That a capital lies in its country is a real inference, so a rule of one direction must hold both ways.
    doubles = doubles.where(
        doubles.support >= TWIN_SHARE * np.maximum(sizes[doubles.premise], sizes[doubles.conclusion])
    )
    links += [conclusions(crowded, rules)[:2] for rules in (doubles, turning_rules(graph, crowded))]
    first, twins = (np.concatenate(column) for column in zip(*links, strict=True))
    is_there = crowded.known.contains(twins)
    if not is_there.any():
        return None
    return _components(len(pairs), rows[first[is_there]], rows[_places(crowded, twins[is_there])])


def turning_rules(graph: Graph, crowded: Graph | None = None) -> Rules:
    """The rules by which nearly all of a relation's facts are there turned round: one, or a few that share them, as
    son and daughter do those of father. `crowded` is a part of the graph that has all such facts, to save time.
    """
    crowded, sizes = crowded or graph, _sizes(graph)
    rules = mine_rules(crowded, True, 0)
    rules = rules._replace(confidence=rules.support / sizes[rules.premise])
    if len(graph.triples) < _DENSE * graph.num_entities**2:
        is_sure = np.isin(rules.premise, rules.premise[rules.confidence >= TWIN_SHARE])
        partners = rules.where(rules.confidence >= np.where(is_sure, TWIN_SHARE, _PARTNER_SHARE))
        rows, twins, _ = conclusions(crowded, partners)
        covered = _sizes(replace(crowded, triples=crowded.triples[np.unique(rows[crowded.known.contains(twins)])]))
        return partners.where((covered >= TWIN_SHARE * sizes)[partners.premise])
    return rules.where(rules.support >= TWIN_SHARE * sizes[rules.premise])


def _sizes(graph: Graph) -> np.ndarray:
    """(relations,) facts of each, without loops, which mirror themselves."""
    heads, relations, tails = graph.triples.T
    return np.bincount(relations[heads != tails], minlength=graph.num_relations)


def _places(graph: Graph, triples: np.ndarray) -> np.ndarray:
    keys, wanted = graph.known.triple_key(graph.triples), graph.known.triple_key(triples)
    order = np.argsort(keys)
    return order[np.searchsorted(keys[order], wanted)]


def _components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1]
