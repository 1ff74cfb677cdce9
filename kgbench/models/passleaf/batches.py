"""Training batches of facts with their confidences, which are the batch's `context`."""

import numpy as np
import torch

from kgbench.data.datamodule import TriplesDataModule
from kgbench.graph.triples import HEAD, TAIL
from kgbench.nn.batch import Batch


class UncertainDataModule(TriplesDataModule):
    """A batch holds each of its facts twice: first for negatives of the head, then for those of the tail."""

    def batch(self, rows: np.ndarray, seed: int) -> Batch:
        assert self.graph.confidence is not None
        slots, rows = np.repeat([HEAD, TAIL], len(rows)), np.tile(rows, 2)
        positives, confidences = self.graph.triples[rows], torch.from_numpy(self.graph.confidence[rows])
        return Batch(torch.from_numpy(positives), self.draw(slots, positives, seed), confidences)
