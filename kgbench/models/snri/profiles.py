"""An entity's profile: the types of a few of its incoming edges, which SNRI reads in place of an identity."""

import numpy as np

from kgbench.graph.csr import row_pointers
from kgbench.graph.random import scramble
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph
from kgbench.models.snri.subgraphs import Subgraphs


def usual_in_degree(graph: Graph) -> int:
    """The floored 75th percentile of the non-zero in-degrees."""
    degrees = np.bincount(graph.triples[:, TAIL])
    return int(np.percentile(degrees[degrees > 0], 75))


class Profiles:
    """Sorted lists of `length` types, padded with `num_relations`.

    Edges are sampled by a hash of the triple, so taking one out of the graph leaves the choice among the rest as it is.
    """

    def __init__(self, graph: Graph, length: int) -> None:
        self.length, self.padding = length, graph.num_relations
        heads, relations, tails = graph.triples.T.astype(np.uint64)
        edges = graph.triples[np.lexsort((scramble(scramble(scramble(heads) + relations) + tails), tails))]
        places = np.arange(len(edges)) - row_pointers(edges[:, TAIL], graph.num_entities)[edges[:, TAIL]]
        edges, places = edges[places <= length], places[places <= length]  # one spare replaces a masked target
        self._sources = np.full((graph.num_entities, length + 1), -1)
        self._types = np.full((graph.num_entities, length + 1), self.padding)
        self._sources[edges[:, TAIL], places] = edges[:, HEAD]
        self._types[edges[:, TAIL], places] = edges[:, RELATION]
        self.lists = np.sort(self._types[:, :length], 1)  # (entities, length)

    def of_tails(self, triples: np.ndarray) -> np.ndarray:
        """(rows, length): each tail's list, without the triple itself."""
        types = self._types[triples[:, TAIL]]
        is_target = (self._sources[triples[:, TAIL]] == triples[:, [HEAD]]) & (types == triples[:, [RELATION]])
        return np.sort(np.where(is_target[:, :-1], types[:, -1:], types[:, :-1]), 1)

    def of_nodes(self, subgraphs: Subgraphs, mask_target: bool) -> np.ndarray:
        """(nodes, length)"""
        lists = self.lists[subgraphs.entities]
        if mask_target:
            heads, loops = subgraphs.starts[:-1], subgraphs.triples[:, HEAD] == subgraphs.triples[:, TAIL]
            lists[heads + 1] = self.of_tails(subgraphs.triples)
            lists[heads[loops]] = lists[heads[loops] + 1]
        return lists
