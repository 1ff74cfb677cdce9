"""Facts that say the same thing twice: by a mirror, by an inverse relation, or by a relation's double."""

from dataclasses import replace

import numpy as np

from kgbench.graph.csr import run_starts
from kgbench.graph.rules import Rules, conclusions, mine_rules
from kgbench.graph.triples import Graph

TWIN_SHARE = 0.85  # of a relation's facts. A little under 90%, so that chance does not decide for a relation near it


def twin_groups(graph: Graph, is_undirected: np.ndarray) -> np.ndarray | None:
    """(rows,) numbers from 0 that twins share, or None without any. The triples must be distinct.

    A relation has twins if nearly all its facts are there turned round, under it or another relation; or if it and
    another relation hold nearly the same pairs. An undirected row is always its mirror's twin.
    """
    heads, relations, tails = graph.triples.T
    pairs = np.minimum(heads, tails) * graph.num_entities + np.maximum(heads, tails)
    ordered = np.sort(pairs)
    if not len(repeated := ordered[~run_starts(ordered)]):
        return None
    rows = np.flatnonzero(repeated[np.searchsorted(repeated, pairs).clip(max=len(repeated) - 1)] == pairs)
    sizes = np.bincount(relations[heads != tails], minlength=graph.num_relations)
    crowded = replace(graph, triples=graph.triples[rows], confidence=None)  # the rows that share their two entities

    mirrored = np.flatnonzero(is_undirected[rows])
    links = [(mirrored, crowded.triples[mirrored, ::-1])]
    for reverse in (True, False):
        links.append(conclusions(crowded, _twin_rules(mine_rules(crowded, reverse, 0), sizes))[:2])
    first, twins = (np.concatenate(column) for column in zip(*links, strict=True))
    is_there = crowded.known.contains(twins)
    if not is_there.any():
        return None
    return _components(len(pairs), rows[first[is_there]], rows[_places(crowded, twins[is_there])])


def _twin_rules(rules: Rules, sizes: np.ndarray) -> Rules:
    """That a capital lies in its country is a real inference, so a rule of one direction must hold both ways."""
    of = sizes[rules.premise] if rules.reverse else np.maximum(sizes[rules.premise], sizes[rules.conclusion])
    holds = rules.support >= TWIN_SHARE * of
    return rules.where(holds)


def _places(graph: Graph, triples: np.ndarray) -> np.ndarray:
    keys, wanted = graph.known.triple_key(graph.triples), graph.known.triple_key(triples)
    order = np.argsort(keys)
    return order[np.searchsorted(keys[order], wanted)]


def _components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1]
