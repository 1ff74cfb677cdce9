"""Training batches with the enclosing subgraph of every positive and negative, extracted afresh at each step."""

from collections.abc import Callable

import numpy as np
import torch

from kgbench.data.datamodule import TriplesDataModule
from kgbench.graph.triples import Graph
from kgbench.models.snri.subgraphs import Subgraphs
from kgbench.nn.batch import Batch


class InductiveDataModule(TriplesDataModule):
    """It holds the training graph alone. The second graph is the protocol's."""

    def __init__(self, graph: Graph, batch_size: int | None, seed: int, extract: Callable[[Batch], Subgraphs]) -> None:
        super().__init__(graph, batch_size, seed)
        self.extract = extract

    def batch(self, rows: np.ndarray, seed: int) -> Batch:
        batch = super().batch(rows, seed)
        subgraphs = self.extract(batch)
        marks = {
            **batch.negatives.marks,
            "empty": torch.from_numpy(subgraphs.empty[len(rows) :].reshape(len(rows), -1)),
        }
        return batch._replace(negatives=batch.negatives._replace(marks=marks), context=subgraphs)
