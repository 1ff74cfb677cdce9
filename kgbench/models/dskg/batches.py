"""Training batches of directed triples, for DSKG and RSN."""

import numpy as np
import torch

from kgbench.data.datamodule import Steps, TriplesDataModule
from kgbench.graph.csr import expand_spans
from kgbench.graph.edges import both_ways
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph, directed, undirected
from kgbench.nn.batch import Batch


class DirectedDataModule(TriplesDataModule):
    """Every training triple twice per epoch: as a head query and as a tail query.

    Up to `together` answers to one query form a group, which the network reads once. `batch_size` counts groups, and a
    last batch of one is dropped. A batch's `context` is each row's group.
    """

    def __init__(self, graph: Graph, batch_size: int | None, seed: int, together: int) -> None:
        super().__init__(graph, batch_size, seed)
        known = graph.known
        keys = np.column_stack([known.query_key(graph.triples, slot) for slot in (HEAD, TAIL)]).ravel()
        shuffled = np.random.default_rng(derive_seed(seed, "groups")).permutation(len(keys))
        self.order = shuffled[np.argsort(keys[shuffled], kind="stable")]  # 2 * row + whether it asks for the tail
        keys = keys[self.order]
        places = np.arange(len(keys)) - np.searchsorted(keys, keys)
        self.starts = np.append(np.flatnonzero(places % together == 0), len(keys))
        self.steps = Steps(len(self.starts) - 1, batch_size or len(keys), seed, smallest=2)

    def batch(self, rows: np.ndarray, seed: int) -> Batch:
        groups, places = expand_spans(self.starts[rows], self.starts[rows + 1])
        numbers, asks_tail = np.divmod(self.order[places], 2)
        positives = self.graph.triples[numbers]
        return Batch(torch.from_numpy(positives), self.draw(np.where(asks_tail, TAIL, HEAD), positives, seed), groups)


class WalkDataModule(TriplesDataModule):
    """Each training triple starts one random walk per epoch, in a random direction. `batch_size` counts walks.

    An entity that is two edges from the one before the current is taken with weight `depth_bias`, a nearer one with
    1 - `depth_bias`. A batch holds all first triples, then all second ones, and so on; its `context` is `length`.
    """

    def __init__(self, graph: Graph, batch_size: int | None, seed: int, length: int, depth_bias: float) -> None:
        super().__init__(graph, batch_size, seed)
        self.edges, self.length, self.depth_bias = both_ways(graph), length, depth_bias
        self.steps = Steps(len(graph.triples), batch_size or len(graph.triples), seed, smallest=2 if length == 1 else 1)

    def batch(self, rows: np.ndarray, seed: int) -> Batch:
        random, count = np.random.default_rng(derive_seed(seed, "walks")), self.graph.num_relations
        steps = [directed(self.graph.triples[rows], random.choice([HEAD, TAIL], len(rows)), count)]
        while len(steps) < self.length:
            steps.append(self._next(steps[-1], random))
        walks = np.concatenate(steps)
        positives, slots = undirected(walks, count), np.where(walks[:, RELATION] < count, TAIL, HEAD)
        return Batch(torch.from_numpy(positives), self.draw(slots, positives, seed), self.length)

    def _next(self, last: np.ndarray, random: np.random.Generator) -> np.ndarray:
        edges, chosen, waiting = self.edges, np.empty(len(last), np.int64), np.arange(len(last))
        while len(waiting):  # by rejection
            before, _, current = last[waiting].T
            chosen[waiting] = random.integers(edges.indptr[current], edges.indptr[current + 1])
            after = edges.sources[chosen[waiting]]
            is_far = (after != before) & np.equal(*edges.between(before, after))
            weights = np.where(is_far, self.depth_bias, 1 - self.depth_bias)
            waiting = waiting[random.random(len(waiting)) * max(self.depth_bias, 1 - self.depth_bias) >= weights]
        types = (edges.types[chosen] + self.graph.num_relations) % edges.num_types
        return np.column_stack([last[:, TAIL], types, edges.sources[chosen]])
