"""Training batches of directed triples, for DSKG."""

import numpy as np
import torch

from kgbench.data.datamodule import Steps, TriplesDataModule
from kgbench.graph.csr import expand_spans
from kgbench.graph.known import KnownTriples
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import HEAD, TAIL, Graph
from kgbench.nn.batch import Batch


class DirectedDataModule(TriplesDataModule):
    """Every training triple twice per epoch: as a head query and as a tail query.

    Up to `together` answers to one query form a group, which the network reads once. `batch_size` counts groups, and a
    last batch of one is dropped. A batch's `context` is each row's group.
    """

    def __init__(self, graph: Graph, batch_size: int | None, seed: int, together: int) -> None:
        super().__init__(graph, batch_size, seed)
        known = KnownTriples(graph.triples, graph.num_entities, graph.num_relations)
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
