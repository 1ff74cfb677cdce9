"""Enclosing subgraphs (Teru et al. 2020): the nodes on short paths between a triple's head and its tail."""

from typing import NamedTuple

import numba
import numpy as np
from numba import prange

from kgbench.graph.edges import InEdges
from kgbench.graph.heaps import sort_smallest
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph, replace_slot
from kgbench.graph.walks import NOBODY, Neighbours, distances_from, walk
from kgbench.jit import kernel

MAX_HOPS = 7  # a distance must fit in 4 bits, and so must the sum of two
_NEAR_HEAD, _NEAR_TAIL, _FROM_HEAD, _FROM_TAIL = 1, 2, 4, 8


class Members(NamedTuple):
    """Which nodes the subgraphs of some triples have. Every field has one row per triple."""

    triples: np.ndarray  # (rows, 3)
    keys: np.ndarray  # (rows, max_nodes): distance from the head << 40 | from the tail << 32 | entity
    sizes: np.ndarray  # nodes
    edges: np.ndarray  # the added one among them

    @property
    def empty(self) -> np.ndarray:
        return (self.sizes == 2) & (self.edges == 1)

    def take(self, rows: np.ndarray) -> "Members":
        return Members(*(column[rows] for column in self))


class Subgraphs(NamedTuple):
    """Disjoint subgraphs as one graph. Each one's nodes are its head, its tail, then the rest by (distances, id)."""

    triples: np.ndarray  # (rows, 3)
    starts: np.ndarray  # (rows + 1,) of each subgraph's nodes
    entities: np.ndarray  # (nodes,)
    distances: np.ndarray  # (nodes, 2) from the head and from the tail
    centres: np.ndarray  # (edges,) the receiving node, in order
    sources: np.ndarray  # (edges,)
    types: np.ndarray  # (edges,)

    @property
    def owners(self) -> np.ndarray:
        """(nodes,) each node's subgraph."""
        return np.repeat(np.arange(len(self.triples)), np.diff(self.starts))

    @property
    def empty(self) -> np.ndarray:
        """(rows,) bool: only the two roots and the added edge."""
        return (np.diff(self.starts) == 2) & (np.diff(np.searchsorted(self.centres, self.starts)) == 1)

    def first(self, count: int) -> "Subgraphs":
        nodes = self.starts[count]
        edges = np.searchsorted(self.centres, nodes)
        sizes = count, count + 1, nodes, nodes, edges, edges, edges
        return Subgraphs(*(column[:size] for column, size in zip(self, sizes, strict=True)))


class Extractor:
    """Past `max_nodes`, a subgraph keeps the nodes on the shortest paths, then those of lowest id.

    `mask_target` takes the queried triple out of the graph. Either way, a subgraph has it exactly once. (e, r, e) has
    no path to enclose, so its subgraph is empty.
    """

    def __init__(self, graph: Graph, hops: int, max_nodes: int, mask_target: bool = True) -> None:
        self.hops, self.max_nodes, self.mask_target = hops, max(2, min(max_nodes, graph.num_entities)), mask_target
        self.neighbours = Neighbours.of(graph.triples[:, HEAD], graph.triples[:, TAIL], graph.num_entities)
        self.in_edges = InEdges(graph.triples, graph.num_entities, graph.num_relations)
        self.known = graph.known
        self._looped = np.zeros(graph.num_entities, bool)
        self._looped[graph.triples[graph.triples[:, HEAD] == graph.triples[:, TAIL], HEAD]] = True
        self._scratch = np.zeros((0, graph.num_entities), np.uint8)

    def __call__(self, triples: np.ndarray) -> Subgraphs:
        return self.assemble(self.members(triples))

    def members(self, triples: np.ndarray) -> Members:
        triples = np.ascontiguousarray(triples)
        cut = np.zeros(len(triples), bool)  # whether the triple is all that joins its two entities
        if self.mask_target:
            there, back = (self.known.answers(rows, RELATION) for rows in (triples, triples[:, ::-1]))
            cut = self.known.contains(triples) & (there.stops - there.starts + back.stops - back.starts == 1)
        keys, counts = np.empty((len(triples), self.max_nodes), np.int64), np.empty((2, len(triples)), np.int64)
        edges = self.in_edges.indptr, self.in_edges.sources, self.in_edges.types
        _find_members(self.neighbours, edges, triples, cut, self.hops, *self._working_memory(), keys, *counts)
        return Members(triples, keys, *counts)

    def bare(self, triples: np.ndarray) -> Subgraphs:
        """The empty subgraphs of these triples, as if the graph held none of them."""
        keys = triples[:, [HEAD, TAIL]] | [1 << 32, 1 << 40]
        sizes = np.full(len(triples), 2)
        return self.assemble(
            Members(replace_slot(triples, HEAD, np.full(len(triples), NOBODY)), keys, sizes, sizes - 1)
        )

    def assemble(self, members: Members) -> Subgraphs:
        starts, edge_starts = (np.concatenate([[0], np.cumsum(sizes)]) for sizes in (members.sizes, members.edges))
        keys, found = np.empty(starts[-1], np.int64), np.empty((3, edge_starts[-1]), np.int64)
        edges = self.in_edges.indptr, self.in_edges.sources, self.in_edges.types
        places = self._working_memory()[1]
        _fill(edges, members.triples, np.ascontiguousarray(members.keys), starts, edge_starts, places, keys, found)
        distances = np.column_stack([keys >> 40, (keys >> 32) & 255])
        return Subgraphs(members.triples, starts, keys & 0xFFFFFFFF, distances, *found)

    def may_enclose(self, anchors: np.ndarray) -> np.ndarray:
        """(anchors, entities) bool; False is sure to give an empty subgraph.

        A kept node is reached through a neighbour of one root that lies within `hops` of the other.
        """
        near = distances_from(self.neighbours, anchors, self.hops + 1) <= self.hops + 1
        return near | self._looped | self._looped[anchors, None]

    def _working_memory(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Per thread. The kernels leave the first two zeroed, so a call costs nothing for untouched entities."""
        threads, size = numba.get_num_threads(), self._scratch.shape[1]
        if len(self._scratch) != threads:
            self._scratch, self._places = np.zeros((threads, size), np.uint8), np.zeros((threads, size), np.int32)
            self._queues = np.empty((threads, 3, size + 1), np.uint32)
        return self._scratch, self._places, self._queues


Edges = tuple[np.ndarray, np.ndarray, np.ndarray]  # pointers by receiver, sources, types


@kernel(parallel=True)
def _find_members(
    graph: Neighbours,
    edges: Edges,
    triples: np.ndarray,
    cut: np.ndarray,
    hops: int,
    marks: np.ndarray,
    places: np.ndarray,
    queues: np.ndarray,
    keys: np.ndarray,
    sizes: np.ndarray,
    edge_counts: np.ndarray,
) -> None:
    for thread in prange(len(marks)):
        ends, nowhere = np.empty(hops + 1, np.int64), np.empty((3, 0), np.int64)
        for row in range(thread, len(triples), len(marks)):
            head, tail = triples[row, HEAD], triples[row, TAIL]
            keys[row, 0], keys[row, 1], sizes[row], edge_counts[row] = head | 1 << 32, tail | 1 << 40, 2, 1
            if head != tail:
                scratch = marks[thread], places[thread], queues[thread], ends
                sizes[row] += _between(graph, head, tail, cut[row], hops, *scratch, keys[row, 2:])
                edge_counts[row] = _induce(
                    edges, triples[row], keys[row, : sizes[row]], places[thread], row, nowhere, row
                )


@kernel()
def _between(
    graph: Neighbours,
    head: int,
    tail: int,
    cut: bool,
    hops: int,
    marks: np.ndarray,
    from_head: np.ndarray,
    queues: np.ndarray,
    ends: np.ndarray,
    keys: np.ndarray,
) -> int:
    """Write the keys of the nodes that are no root, and return their count."""
    everyone, queue, count = len(marks), queues[2], 0
    # Not literals, for each of which `walk` would be compiled again.
    by_head, by_tail = np.int64(_NEAR_HEAD), np.int64(_NEAR_TAIL)
    of_head, of_tail = np.int64(_FROM_HEAD), np.int64(_FROM_TAIL)
    nobody, anywhere, near_both = np.int64(NOBODY), np.int64(0), by_head | by_tail
    near_head = walk(graph, head, tail if cut else nobody, hops, everyone, marks, anywhere, by_head, queues[0], ends)
    near_tail = walk(graph, tail, head if cut else nobody, hops, everyone, marks, anywhere, by_tail, queues[1], ends)
    marks[tail] |= of_head  # each root is deleted for the other's search
    marks[head] |= of_tail
    if walk(graph, head, nobody, hops, everyone, marks, near_both, of_head, queue, ends) > 1:
        for hop in range(1, hops + 1):
            for node in queue[ends[hop - 1] : ends[hop]]:
                from_head[node] = hop
        found = np.empty(walk(graph, tail, nobody, hops, everyone, marks, near_both, of_tail, queue, ends), np.int64)
        for hop in range(1, hops + 1):
            for node in queue[ends[hop - 1] : ends[hop]]:
                if from_head[node]:
                    found[count] = np.int64(from_head[node] + hop) << 48 | np.int64(node) << 8 | hop
                    count += 1
        if count > len(keys):
            sort_smallest(found[:count], len(keys))
            count = len(keys)
        for place, key in enumerate(found[:count]):
            hop = key & 255
            keys[place] = ((key >> 48) - hop) << 40 | hop << 32 | (key >> 8) & 0xFFFFFFFF
        sort_smallest(keys[:count], count)
    for node in queues[0, :near_head]:
        marks[node] = from_head[node] = 0
    for node in queues[1, :near_tail]:
        marks[node] = 0
    return count


@kernel()
def _induce(
    edges: Edges, triple: np.ndarray, keys: np.ndarray, places: np.ndarray, offset: int, found: np.ndarray, start: int
) -> int:
    """Count the edges among the nodes, and write them from column `start` if `found` has any columns."""
    indptr, sources, types = edges
    for place, key in enumerate(keys):
        places[key & 0xFFFFFFFF] = place + 1
    count, writing = 0, found.shape[1] > 0
    for place, key in enumerate(keys):
        if place == 1:
            if writing:
                found[0, start + count], found[1, start + count] = offset + 1, offset
                found[2, start + count] = triple[RELATION]
            count += 1
        node = key & 0xFFFFFFFF
        for edge in range(indptr[node], indptr[node + 1]):
            source = places[np.uint64(sources[np.uint64(edge)])]
            if source and not (place == 1 and source == 1 and types[edge] == triple[RELATION]):
                if writing:
                    found[0, start + count], found[1, start + count] = offset + place, offset + source - 1
                    found[2, start + count] = types[edge]
                count += 1
    for key in keys:
        places[key & 0xFFFFFFFF] = 0
    return count


@kernel(parallel=True)
def _fill(
    edges: Edges,
    triples: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    edge_starts: np.ndarray,
    places: np.ndarray,
    keys: np.ndarray,
    found: np.ndarray,
) -> None:
    for thread in prange(len(places)):
        for row in range(thread, len(triples), len(places)):
            start, size, edge = starts[row], starts[row + 1] - starts[row], edge_starts[row]
            for place in range(size):
                keys[start + place] = members[row, place]
            if edge_starts[row + 1] - edge == 1:
                found[0, edge], found[1, edge], found[2, edge] = start + 1, start, triples[row, RELATION]
            else:
                _induce(edges, triples[row], members[row, :size], places[thread], start, found, edge)
