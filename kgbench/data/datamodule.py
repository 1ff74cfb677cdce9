"""Training batches: positives sliced from one array, then negatives, all in the loader."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset, Sampler

from kgbench.graph.random import derive_seed
from kgbench.graph.triples import Graph
from kgbench.nn.batch import Batch, Negatives

Draw = Callable[[np.ndarray | None, np.ndarray, int], Negatives]  # (slots to replace, positives, seed)
Step = tuple[np.ndarray, int]  # (row numbers, seed)


class TriplesDataModule(LightningDataModule):
    """Every training triple once per epoch. A sampler callback installs `draw` in its `setup`."""

    draw: Draw
    workers = 0

    def __init__(self, graph: Graph, batch_size: int | None, seed: int) -> None:
        super().__init__()
        self.graph = graph
        self.steps = Steps(len(graph.triples), batch_size or len(graph.triples), seed)

    def batch(self, rows: np.ndarray, seed: int) -> Batch:
        """All that one step on these training rows needs."""
        positives = self.graph.triples[rows]
        return Batch(torch.from_numpy(positives), self.draw(None, positives, seed))

    def train_dataloader(self) -> DataLoader[Batch]:
        # Its own generator keeps the loader from drawing on the stream that dropout uses.
        batches = _Batches(self.batch)
        parallel: dict[str, Any] = {
            "num_workers": self.workers,
            "persistent_workers": True,
            "multiprocessing_context": "fork",
        }
        return DataLoader(
            batches,
            batch_size=None,
            sampler=self.steps,
            collate_fn=_unchanged,
            generator=torch.Generator(),
            **(parallel if self.workers else {}),
        )

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch if device.type == "cpu" else super().transfer_batch_to_device(batch, device, dataloader_idx)


class Steps(Sampler[Step]):
    """An epoch's batches depend on the seed and the epoch's number alone, so a resumed run repeats them."""

    def __init__(self, rows: int, batch_size: int, seed: int, smallest: int = 1) -> None:
        self.rows, self.batch_size, self.seed = rows, batch_size, seed
        self.starts = range(0, rows - smallest + 1, batch_size)
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[Step]:
        order = np.random.default_rng(derive_seed(self.seed, "order", self.epoch)).permutation(self.rows)
        for step, start in enumerate(self.starts):
            yield order[start : start + self.batch_size], derive_seed(self.seed, "negatives", self.epoch, step)


class _Batches(Dataset[Batch]):
    def __init__(self, batch: Callable[[np.ndarray, int], Batch]) -> None:
        self.batch = batch

    def __getitem__(self, step: Step) -> Batch:
        return self.batch(*step)


def _unchanged(batch: Any) -> Any:
    return batch
