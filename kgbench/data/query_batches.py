"""Training batches with one row per distinct query."""

import numpy as np
import torch

from kgbench.data.datamodule import Steps, TriplesDataModule
from kgbench.errors import InputError
from kgbench.graph.csr import expand_spans
from kgbench.graph.known import IdSets
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import Graph, replace_slot
from kgbench.nn.batch import Batch
from kgbench.nn.by_query import Answers


class QueryDataModule(TriplesDataModule):
    """Every (h, r, ?) and (?, r, t) once per epoch, so every training triple twice. `batch_size` counts queries.

    A row's triple has one of its answers, at random. The batch's `context` has them all.
    """

    def __init__(self, graph: Graph, batch_size: int | None, seed: int) -> None:
        super().__init__(graph, batch_size, seed)
        self.queries, self.slots, self.answers = graph.known.every_query()
        self.steps = Steps(len(self.slots), batch_size or len(self.slots), seed)

    def batch(self, rows: np.ndarray, seed: int) -> Batch:
        slots, starts, stops = self.slots[rows], self.answers.starts[rows], self.answers.stops[rows]
        chosen = np.random.default_rng(derive_seed(seed, "answers")).integers(starts, stops)
        positives = replace_slot(self.queries.take(rows, 0), slots, self.answers.ids[chosen])
        indptr, ids = np.append(0, np.cumsum(stops - starts)), self.answers.ids[expand_spans(starts, stops)[1]]
        negatives = self.draw(slots, positives, seed, IdSets(ids, indptr[:-1], indptr[1:]))
        if not np.array_equal(negatives.slots, slots):
            raise InputError("With by_query, a sampler must take its slots from `choose_slots`.")
        if negatives.log_q is not None and len(negatives.log_q.answers) != len(ids):
            raise InputError("With by_query, a sampler's log_q.answers must have a value for each of `own_answers`.")
        return Batch(torch.from_numpy(positives), negatives, Answers(indptr, ids))
