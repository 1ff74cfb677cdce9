"""Training batches: positives sliced from one array, then negatives, all in the loader."""

import sys
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from kgbench.errors import InputError
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import Graph
from kgbench.nn.batch import Batch, Negatives

Draw = Callable[..., Negatives]  # a sampler's `draw_in`
Step = tuple[np.ndarray, int]  # (row numbers, seed)


class TriplesDataModule(LightningDataModule):
    """Every training triple once per epoch. `KGDataModule` makes one for each fit, with the sampler's `draw`."""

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

    def seconds_per_batch(self) -> float:
        """The least of three tries, since the first may compile."""
        step = next(iter(self.steps))
        return min(timeit.repeat(lambda: self.batch(*step), number=1, repeat=3))

    def train_dataloader(self) -> DataLoader[Batch]:
        # Its own generator keeps the loader from drawing on the stream that dropout uses.
        batches = _Batches(self.batch)
        parallel: dict[str, Any] = {
            "num_workers": self.workers,
            "persistent_workers": True,
            "pin_memory": torch.cuda.is_available(),
            "multiprocessing_context": "fork" if sys.platform == "linux" else None,
        }
        return DataLoader(
            batches,
            batch_size=None,
            sampler=self.steps,
            collate_fn=_unchanged,
            generator=torch.Generator(),
            **(parallel if self.workers else {}),
        )


class Steps(DistributedSampler[Step]):
    """An epoch's batches depend on the seed and the epoch's number alone, so a resumed run repeats them.

    It divides each batch among the ranks itself. Being a DistributedSampler, Lightning does not replace it.
    """

    def __init__(self, rows: int, batch_size: int, seed: int, smallest: int = 1) -> None:
        super().__init__(range(rows), num_replicas=1, rank=0, seed=seed)  # type: ignore[arg-type]
        self.rows, self.batch_size, self.smallest = rows, batch_size, smallest
        self.divide(0, 1, 1)

    def divide(self, rank: int, ranks: int, passes: int) -> None:
        """Give this rank its share of each batch, in so many passes. A last batch too small to divide is dropped."""
        self.pieces, self.own = ranks * passes, range(rank, ranks * passes, ranks)
        self.starts = range(0, self.rows - self.smallest * self.pieces + 1, self.batch_size)
        if min(self.rows, self.batch_size) < self.smallest * self.pieces:
            raise InputError(
                f"A batch of {min(self.rows, self.batch_size)} is too small for this model in {self.pieces} part(s). "
                "Raise the stage's batch_size, or use more facts or fewer devices."
            )

    def __len__(self) -> int:
        return len(self.starts) * len(self.own)

    def __iter__(self) -> Iterator[Step]:
        order = np.random.default_rng(derive_seed(self.seed, "order", self.epoch)).permutation(self.rows)
        for step, start in enumerate(self.starts):
            for piece in self.own:
                seed = derive_seed(self.seed, "negatives", self.epoch, step * self.pieces + piece)
                yield order[start : start + self.batch_size][piece :: self.pieces], seed


class _Batches(Dataset[Batch]):
    def __init__(self, batch: Callable[[np.ndarray, int], Batch]) -> None:
        self.batch = batch

    def __getitem__(self, step: Step) -> Batch:
        return self.batch(*step)


def _unchanged(batch: Any) -> Any:
    return batch
