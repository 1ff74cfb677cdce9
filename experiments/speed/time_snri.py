"""Subgraph extraction against scipy.sparse, and what similarity negatives add to an epoch."""

import time

import numpy as np
from scipy import sparse
from timing import Training, row, seconds_per_call

import kgbench
from kgbench.graph.triples import TAIL, replace_slot
from kgbench.models.snri.subgraphs import Extractor
from kgbench.runs.runner import configure


class PerTriple:
    """The same definition, one triple at a time. The matrices are built once."""

    def __init__(self, graph, hops, max_nodes):
        self.hops, self.max_nodes = hops, max_nodes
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
        near = sparse.csgraph.dijkstra(adjacent, indices=[h, t], unweighted=True, limit=self.hops).max(0) <= self.hops
        near[[h, t]] = False
        nodes = np.concatenate([[h, t], np.flatnonzero(near)])
        induced, rest = adjacent[nodes][:, nodes], np.arange(2, len(nodes))
        own = (np.append(root, rest) for root in (0, 1))  # each root, with the other deleted
        distances = np.array(
            [sparse.csgraph.dijkstra(induced[o][:, o], indices=0, unweighted=True, limit=self.hops) for o in own]
        )
        kept = np.flatnonzero(distances.max(0)[1:] <= self.hops)
        kept = kept[np.argsort(distances.sum(0)[1:][kept], kind="stable")[: self.max_nodes - 2]]
        nodes = np.concatenate([[h, t], nodes[2:][kept]])
        edges = self.typed[nodes].tocoo()
        inside = np.isin(edges.col // self.relations, nodes)
        return nodes, distances[:, 1:][:, kept], (edges.row[inside], *np.divmod(edges.col[inside], self.relations))


def extraction(name, hops=3, max_nodes=10**6):
    """Facts and as many uniform corruptions."""
    graph, random = kgbench.dataset(name).graph, np.random.default_rng(0)
    facts = random.permutation(graph.triples)[:512]
    triples = random.permutation(
        np.concatenate([facts, replace_slot(facts, TAIL, random.integers(graph.num_entities, size=512))])
    )
    triples = triples[triples[:, 0] != triples[:, 2]]
    ours, theirs = Extractor(graph, hops, max_nodes), PerTriple(graph, hops, max_nodes)
    assert [len(theirs(*triple)[0]) for triple in triples] == np.diff(ours(triples).starts).tolist()
    seconds = (
        seconds_per_call(call) for call in (lambda: ours(triples), lambda: [theirs(*triple) for triple in triples])
    )
    fast, slow = (len(triples) / each for each in seconds)
    return row(
        f"extract, {hops} hops" + f", {max_nodes} nodes" * (max_nodes < 10**6),
        name,
        "subgraphs",
        fast,
        "scipy.sparse",
        slow,
    )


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
    yield from (extraction(f"wn18rr-v{version}", 5, 12) for version in (1, 3))  # as `quick` trains
    yield from (extraction(f"fb237-v{version}", 2, 16) for version in (1, 4))
    yield from map(similarity, ("snri_wn18rr", "snri_fb237"))
