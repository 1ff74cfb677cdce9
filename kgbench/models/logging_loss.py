"""The callback that logs the training loss."""

from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from kgbench.kernels.transfer import widest_float

LOSS = "train/loss"


class LossLog(Callback):
    """Logs each epoch's mean as train/loss, and train/loss_step as often as the Trainer logs.

    A callback, so that any `training_step` is logged, and because `log` in every step would slow small ones.
    """

    def __init__(self) -> None:
        self.losses: list[Tensor] = []

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if outputs and "loss" in outputs:  # a step may be skipped
            self.losses.append(outputs["loss"] * trainer.accumulate_grad_batches)
            every = trainer.log_every_n_steps  # type: ignore[attr-defined]
            if every and trainer.global_step % every == 0 and trainer.loggers:
                pl_module.log(f"{LOSS}_step", self.losses[-1], on_step=True, on_epoch=False, batch_size=1)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.losses:
            mean = torch.stack(self.losses).to(widest_float(pl_module.device)).mean()
            pl_module.log(LOSS, mean, prog_bar=True, sync_dist=True)
        self.losses.clear()
