"""Sampled neighbourhoods: a few neighbours per node and hop, and every edge among the nodes that this reaches."""

from typing import Literal, NamedTuple

import numpy as np

from kgbench.graph.csr import expand_spans, row_pointers, sorted_distinct
from kgbench.graph.random import random_below
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph, directed, replace_slot
from kgbench.jit import kernel

ALL = -1
Mask = Literal["triple", "pair", "none"]


class Edges(NamedTuple):
    """Sorted by receiver, then type. A fact (h, r, t) is an edge of type r to t, and one of type r + R to h."""

    senders: np.ndarray
    receivers: np.ndarray
    types: np.ndarray


def edges_of(triples: np.ndarray, num_nodes: int, num_relations: int) -> Edges:
    """Both edges of each distinct triple."""
    rest, senders = np.divmod(sorted_distinct(_keys(triples, num_nodes, num_relations)), num_nodes)
    return Edges(senders, *np.divmod(rest, 2 * num_relations))


def _keys(triples: np.ndarray, num_nodes: int, num_relations: int) -> np.ndarray:
    senders, types, receivers = np.concatenate([triples, directed(triples, HEAD, num_relations)]).T
    return (receivers * 2 * num_relations + types) * num_nodes + senders


class NeighbourhoodSampler:
    """A sample costs time in proportion to the degrees of the nodes in it, whatever the graph's size.

    With `exact`, each seed picks among the nodes exactly `hops` away instead, which takes a search from each.
    """

    def __init__(self, graph: Graph, hops: int, fan_out: int, mask: Mask, exact: bool = False) -> None:
        self.exact = exact
        self.hops, self.fan_out, self.mask, size = hops, fan_out, mask, graph.num_entities
        self.sizes, self.known = (size, graph.num_relations), graph.known
        self.keys = sorted_distinct(_keys(graph.triples, *self.sizes))
        senders, receivers, types = self.edges(slice(None))
        self.edge_starts = row_pointers(receivers, size)
        self.senders, self.types = senders.astype(np.int32), types.astype(np.int32)
        self.pairs, self.parallel = np.unique((receivers * size + senders)[senders != receivers], return_counts=True)
        self.pair_starts = np.searchsorted(self.pairs, np.arange(size + 1) * size)
        # Working memory, which every sample leaves zeroed.
        self._hidden, self._cut = np.zeros(len(self.keys), bool), np.zeros(len(self.pairs), bool)
        self._cuts, self._places = np.zeros((2, size), np.int32)

    def edges(self, places: slice | np.ndarray) -> Edges:
        rest, senders = np.divmod(self.keys[places], self.sizes[0])
        return Edges(senders, *np.divmod(rest, 2 * self.sizes[1]))

    def __call__(self, seeds: np.ndarray, targets: np.ndarray, seed: int) -> tuple[np.ndarray, Edges]:
        """The nodes, distinct `seeds` first, and the edges between their places, with (rows, 3) `targets` masked."""
        hidden, cut = self._masked(targets)
        self._hidden[hidden] = self._cut[cut] = True
        np.add.at(self._cuts, self.pairs[cut] // self.sizes[0], np.int32(1))
        try:
            neighbours = self.pair_starts, self.pairs, self._cut, self._cuts
            expand = _at_distance if self.exact else _expand
            nodes = expand(*neighbours, seeds, self.hops, self.fan_out, seed, self._places)
            edges = _induce(self.edge_starts, self.senders, self.types, self._hidden, nodes, self._places)
        finally:
            self._hidden[hidden] = self._cut[cut] = self._cuts[self.pairs[cut] // self.sizes[0]] = False
        return nodes, Edges(*edges)

    def _masked(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places of the edges to hide, and of the pairs of neighbours that no other edge joins."""
        if self.mask == "pair":
            ends = np.concatenate([targets, targets[:, ::-1]])
            joining = self.known.answers(ends, RELATION)
            rows, positions = expand_spans(joining.starts, joining.stops)
            targets = replace_slot(ends[rows], RELATION, joining.ids[positions])
        keys = sorted_distinct(_keys(targets[:0] if self.mask == "none" else targets, *self.sizes))
        hidden = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        senders, receivers, _ = self.edges(hidden := hidden[self.keys[hidden] == keys])
        pairs, counts = np.unique((receivers * self.sizes[0] + senders)[senders != receivers], return_counts=True)
        places = np.searchsorted(self.pairs, pairs)
        return hidden, places[counts == self.parallel[places]]


def among_themselves(nodes: np.ndarray, triples: np.ndarray, num_relations: int) -> Edges:
    """The edges of these triples alone, between the places that their entities have in `nodes`."""
    order, local = np.argsort(nodes), triples.copy()
    local[:, [HEAD, TAIL]] = order[np.searchsorted(nodes, triples[:, [HEAD, TAIL]], sorter=order)]
    return edges_of(local, len(nodes), num_relations)


@kernel()
def _expand(
    starts: np.ndarray,
    pairs: np.ndarray,
    cut: np.ndarray,
    cuts: np.ndarray,
    seeds: np.ndarray,
    hops: int,
    fan_out: int,
    seed: int,
    places: np.ndarray,
) -> np.ndarray:
    """The nodes. It writes each one's place, plus 1, for `_induce` to clear."""
    nodes, first = [np.int64(node) for node in seeds], 0
    for place, node in enumerate(nodes):
        places[node] = place + 1
    for _ in range(hops):
        last = len(nodes)
        for node in nodes[first:last]:
            for pick in _pick(starts[node], starts[node + 1], cut, cuts[node], fan_out, seed, node):
                neighbour = pairs[pick] - node * len(places)
                if not places[neighbour]:
                    nodes.append(neighbour)
                    places[neighbour] = len(nodes)
        first = last
    return np.array(nodes)


@kernel()
def _at_distance(
    starts: np.ndarray,
    pairs: np.ndarray,
    cut: np.ndarray,
    cuts: np.ndarray,
    seeds: np.ndarray,
    hops: int,
    fan_out: int,
    seed: int,
    places: np.ndarray,
) -> np.ndarray:
    """As `_expand`, by a breadth-first search from each seed."""
    nodes, size = [np.int64(node) for node in seeds], len(places)
    places[seeds] = np.arange(1, len(seeds) + 1)
    reached, reached_from, none_cut = np.empty(size, np.int64), np.full(size, -1), np.zeros(size, np.bool_)
    for source in seeds:
        reached[0], reached_from[source], first, count = source, source, 0, 1
        for _ in range(hops):
            frontier, first = reached[first:count], count
            for node in frontier:
                for pair in range(starts[node], starts[node + 1]):
                    neighbour = pairs[pair] - node * size
                    if reached_from[neighbour] != source and not cut[pair]:
                        reached[count], reached_from[neighbour], count = neighbour, source, count + 1
        for node in reached[_pick(first, count, none_cut, 0, fan_out, seed, source)]:
            if not places[node]:
                nodes.append(node)
                places[node] = len(nodes)
    return np.array(nodes)


@kernel()
def _pick(start: int, stop: int, cut: np.ndarray, cuts: int, count: int, seed: int, node: int) -> np.ndarray:
    """Up to `count` distinct places from start to stop that are not cut, uniformly."""
    if count == ALL or stop - start < 2 * (count + cuts) + count * count // 8:
        picks, left = np.empty(stop - start, np.int64), 0
        for place in range(start, stop):
            picks[left] = place
            left += not cut[place]
        if count == ALL or left <= count:
            return picks[:left]
        for done in range(count):
            other = done + random_below(left - done, seed, node, done)
            picks[done], picks[other] = picks[other], picks[done]
        return picks[:count]
    picks, done, draw = np.empty(count, np.int64), 0, 0
    while done < count:  # a hub: most draws succeed, and its neighbours are never listed
        picks[done], draw = start + random_below(stop - start, seed, node, draw), draw + 1
        done += not (cut[picks[done]] or picks[done] in picks[:done])
    return picks


@kernel()
def _induce(
    starts: np.ndarray,
    senders: np.ndarray,
    types: np.ndarray,
    hidden: np.ndarray,
    nodes: np.ndarray,
    places: np.ndarray,
) -> np.ndarray:
    most, count = 1, 0
    for node in nodes:
        most += starts[node + 1] - starts[node]
    found = np.empty((3, most), np.int64)
    for receiver, node in enumerate(nodes):
        for edge in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
            place = places[np.uint64(senders[edge])]
            found[0, count], found[1, count], found[2, count] = place - 1, receiver, types[edge]
            count += (place > 0) & ~hidden[edge]
    for node in nodes:
        places[node] = 0
    return found[:, :count]
