"""Training batches with the sampled graph around them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data

from kgbench.data.datamodule import TriplesDataModule
from kgbench.graph.triples import Graph
from kgbench.kernels.transfer import send
from kgbench.models.rgcn.sampling import Edges
from kgbench.nn.batch import Batch

Sample = Callable[[np.ndarray, np.ndarray, int], tuple[np.ndarray, Edges]]  # (seed nodes, targets, seed)


class SampledGraph(Data):
    """Lightning moves a batch by its parts' `to`. PyG's waits for the device, and keeps no copy for the host."""

    def to(self, device: Any, *keys: str, non_blocking: bool = False) -> "SampledGraph":
        return self.apply(lambda tensor: send(tensor, torch.device(device)), *keys)


class NeighbourhoodDataModule(TriplesDataModule):
    """A batch's `context` is a PyG graph: `n_id` (local to global, seed nodes first), `edge_index` and `edge_type`.

    The seed nodes are `batch.entities()`, which also gives the scored triples' local ids.
    """

    def __init__(self, graph: Graph, batch_size: int | None, seed: int, sample: Sample) -> None:
        super().__init__(graph, batch_size, seed)
        self.sample = sample

    def batch(self, rows: np.ndarray, seed: int) -> Batch:
        batch = super().batch(rows, seed)
        nodes, edges = self.sample(batch.entities()[0], batch.triples.numpy(), seed + 1)
        n_id, index, types = map(
            torch.from_numpy, (nodes, np.stack([edges.senders, edges.receivers]), edges.types.copy())
        )
        return batch._replace(context=SampledGraph(n_id=n_id, edge_index=index, edge_type=types, num_nodes=len(nodes)))
