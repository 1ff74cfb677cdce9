"""Subgraph extraction against scipy.sparse, and what similarity negatives add to an epoch."""

import time

import numpy as np
from scipy import sparse
from timing import Training, row, seconds_per_call

import kgbench
from kgbench.graph.subgraphs import Extractor
from kgbench.graph.triples import TAIL, replace_slot
from kgbench.run import configure

HOPS = 3


class PerTriple:
    """The same definition, one triple at a time. The matrices are built once."""

    def __init__(self, graph):
        h, r, t = graph.triples.T
        size, self.facts = graph.num_entities, set(map(tuple, graph.triples.tolist()))
        self.typed = sparse.csr_array(
            (np.ones(len(h)), (h, t * graph.num_relations + r)), (size, size * graph.num_relations)
        )
        directed = sparse.csr_array((np.ones(len(h)), (h, t)), (size, size))
        self.adjacent, self.relations = (directed + directed.T).tocsr(), graph.num_relations

    def __call__(self, h, r, t):
        adjacent = self.adjacent
        if (h, r, t) in self.facts:
            adjacent = adjacent - sparse.csr_array(([1, 1], ([h, t], [t, h])), adjacent.shape)
        near = sparse.csgraph.dijkstra(adjacent, indices=[h, t], unweighted=True, limit=HOPS).max(0) <= HOPS
        near[[h, t]] = False
        nodes = np.concatenate([[h, t], np.flatnonzero(near)])
        induced, rest = adjacent[nodes][:, nodes], np.arange(2, len(nodes))
        own = (np.append(root, rest) for root in (0, 1))  # each root, with the other deleted
        distances = np.array(
            [sparse.csgraph.dijkstra(induced[o][:, o], indices=0, unweighted=True, limit=HOPS) for o in own]
        )
        kept = distances.max(0)[1:] <= HOPS
        nodes = np.concatenate([[h, t], nodes[2:][kept]])
        edges = self.typed[nodes].tocoo()
        inside = np.isin(edges.col // self.relations, nodes)
        return nodes, distances[:, 1:][:, kept], (edges.row[inside], *np.divmod(edges.col[inside], self.relations))


def extraction(name):
    """Facts and as many uniform corruptions, without a cap on nodes."""
    graph, random = kgbench.dataset(name).graph, np.random.default_rng(0)
    facts = random.permutation(graph.triples)[:512]
    triples = random.permutation(
        np.concatenate([facts, replace_slot(facts, TAIL, random.integers(graph.num_entities, size=512))])
    )
    triples = triples[triples[:, 0] != triples[:, 2]]
    ours, theirs = Extractor(graph, HOPS, graph.num_entities), PerTriple(graph)
    assert [len(theirs(*triple)[0]) for triple in triples] == np.diff(ours(triples).starts).tolist()
    seconds = (
        seconds_per_call(call) for call in (lambda: ours(triples), lambda: [theirs(*triple) for triple in triples])
    )
    fast, slow = (len(triples) / each for each in seconds)
    return row("extract subgraphs", name, "subgraphs", fast, "scipy.sparse", slow)


def similarity(experiment):
    """Both train on the same uniform negatives, so their subgraphs are equal; one also draws its own at each step."""
    settings = [
        configure([f"+experiment={experiment}", *o]) for o in (["negatives=uniform"], ["negatives.uniform_mix=0"])
    ]
    uniform, similar = map(Training, settings)
    spent, draw = [], similar.sampler.draw

    def draw_both(positives, seed):
        started = time.perf_counter()
        draw(positives, seed)
        spent.append(time.perf_counter() - started)
        return uniform.sampler.draw(positives, seed)

    similar.sampler.draw = draw_both
    clocks = [training.timed() for training in (similar, uniform)]
    data, (ours, theirs) = settings[0].data["name"], (clock.rows / clock.seconds for clock in clocks)
    share = sum(spent[-clocks[0].steps :]) / clocks[0].seconds
    return row("train with similarity", data, "rows", ours, "uniform", theirs) | {"share_of_step": share}


def rows():
    yield from map(extraction, ("wn18rr-v1", "wn18rr-v3", "fb237-v1", "fb237-v4", "nell-v2"))
    yield from map(similarity, ("snri_wn18rr", "snri_fb237"))
