"""What an encoder is: the source of entity and relation embeddings."""

from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from kgbench.graph.triples import Graph
from kgbench.kernels.transfer import host
from kgbench.nn.array_module import ArrayModule
from kgbench.nn.batch import Batch

_CHUNK = 16384  # entities encoded at once outside training


class Vectors(NamedTuple):
    entities: Tensor  # (entities, width)
    relations: Tensor  # (relations, width)


class Encoder(ArrayModule):
    """Gives embeddings of `width` to the entities that a batch needs."""

    has_reverses: ClassVar[bool] = False  # it gives 2R relation vectors of its own accord

    def __init__(self, graph: Graph, width: int) -> None:
        super().__init__()
        self.num_entities = graph.num_entities
        self.width = width

    def forward(self, entities: np.ndarray, targets: np.ndarray | None = None) -> Vectors:
        """Embeddings of these distinct entities, and of every relation. `targets` are the triples being learned."""
        raise NotImplementedError

    def for_batch(self, entities: np.ndarray, batch: Batch) -> Vectors:
        """`forward`, for an encoder that can use what the DataModule has added to the batch."""
        return self(entities, host(batch.triples))

    def start_from(self, parent: "Encoder") -> None:
        """Take over what the encoder of the stage before has learned."""
        raise NotImplementedError

    def encode_all(self) -> Vectors:
        starts = range(0, self.num_entities, _CHUNK)
        parts = [self(np.arange(start, min(start + _CHUNK, self.num_entities))) for start in starts]
        return Vectors(torch.cat([part.entities for part in parts]), parts[0].relations)
