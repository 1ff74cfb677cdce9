"""The LightningDataModule that users hand to a Trainer."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, DistributedSampler

from kgbench.data.dataset import Dataset
from kgbench.data.sources import resolve
from kgbench.errors import InputError
from kgbench.graph.chunks import DEFAULT_MEMORY_MB, chunks
from kgbench.kernels.transfer import send
from kgbench.nn.batch import Batch

if TYPE_CHECKING:
    from pandas import DataFrame

_LIMITED_STEPS = 20
_HANDOVER_SECONDS = 0.003  # taking a batch from a worker costs this process up to about so long


class KGDataModule(LightningDataModule):
    """A knowledge graph with all its splits, for any of kgbench's modules.

    A training batch is a `kgbench.nn.batch.Batch`: positives, the sampler's negatives, and whatever the module
    expands them into. The other loaders give (rows, 3) tensors of head, relation and tail ids. Under DDP, they divide
    a split among the processes without repeating a row.

    Args:
        data: The name of a public set, the path of a file or of a folder of splits, a DataFrame, or a `Dataset`.
        batch_size: Positives per training step. By default, the module's own.
        num_workers: Processes that prepare training batches, where the module and the sampler allow any.
        options: The `data.` keys, such as `valid=0.05` or `columns=["s", "p", "o"]`.
    """

    passes = 1  # in which a device takes its share of a batch, for a Trainer that accumulates as many gradients
    workers_must_pay = False  # start them only for batches that take longer to make than to hand over

    def __init__(
        self,
        data: "str | os.PathLike[str] | DataFrame | Dataset" = "family",
        batch_size: int | None = None,
        num_workers: int = 0,
        **options: Any,
    ) -> None:
        super().__init__()
        if isinstance(data, Dataset) and options:
            raise InputError(f"{min(options)}= says how to read data, and a Dataset is read already. Leave it out.")
        if batch_size is not None and batch_size < 1:
            raise InputError(f"batch_size must be above 0, not {batch_size}.")
        self.dataset = data if isinstance(data, Dataset) else resolve(data, **options)
        self.batch_size, self.num_workers = batch_size, num_workers

    def train_dataloader(self) -> DataLoader[Any]:
        trainer, module = self._attached()
        if trainer.overfit_batches:
            raise InputError("overfit_batches would replace kgbench's batches. Use limit_train_batches instead.")
        training = module.data_module(module.dataset.graph)
        training.draw = module.sampler.draw_in
        training.workers = self.num_workers if module.forks and not module.sampler.reads_network else 0
        training.steps.divide(trainer.global_rank, trainer.world_size, self.passes)
        # Workers start on their batches before Lightning sets the epoch, and before it corrects `current_epoch`.
        training.steps.set_epoch(trainer.fit_loop.epoch_progress.current.processed)
        if training.workers and self.workers_must_pay and training.seconds_per_batch() < _HANDOVER_SECONDS:
            training.workers = 0
        return training.train_dataloader()

    def val_dataloader(self) -> Any:
        return self._held_out("valid")

    def test_dataloader(self) -> Any:
        return self._held_out("test")

    def predict_dataloader(self) -> Any:
        return self._held_out("test")

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        if device.type == "cpu":
            return batch
        if isinstance(batch, Batch):
            batch = batch.sent_to(device)
        elif isinstance(batch, Tensor):
            batch = send(batch, device)
        return super().transfer_batch_to_device(batch, device, dataloader_idx)  # whatever else it holds

    def _held_out(self, split: str) -> DataLoader[Tensor] | list[None]:
        trainer, module = self._attached()
        triples = module.held_out(split)
        if not len(triples):
            return []
        # DDP needs every process to take as many steps, so the longest share sets their number.
        shares = np.array_split(triples, trainer.world_size)
        steps = len(list(chunks(shares[0], self.dataset.num_entities, DEFAULT_MEMORY_MB)))
        share = trainer.limit_test_batches if split == "test" else trainer.limit_val_batches
        if share != 1.0 or isinstance(share, int):  # a limit on batches needs several to choose from
            steps = max(steps, min(len(shares[0]), _LIMITED_STEPS))
        batches: Any = [torch.tensor(rows) for rows in np.array_split(shares[trainer.global_rank], steps)]
        in_order = DistributedSampler[int](batches, num_replicas=1, rank=0, shuffle=False)
        return DataLoader(batches, batch_size=None, sampler=in_order, generator=torch.Generator())

    def _attached(self) -> tuple[Any, Any]:
        if self.trainer is None:
            raise InputError("The batches depend on the module, so hand both to a Trainer. The ids are in `dataset`.")
        return self.trainer, self.trainer.lightning_module
