"""Learning-rate schedules."""

import math
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler


class EpochSchedule(LRScheduler):
    """A function of the epoch alone: a linear warm-up, then a `shape` (cosine or linear) that ends with the epochs.

    Without a shape, the rate halves every so many epochs, or stays.
    """

    def __init__(
        self, optimiser: Optimizer, shape: str | None, epochs: float, halves_every: int | None, warmup: int | None
    ) -> None:
        self.shape, self.epochs, self.halves_every, self.warmup = shape, epochs, halves_every, warmup or 0
        super().__init__(optimiser)

    def factor(self, epoch: int) -> float:
        if epoch < self.warmup:
            return (epoch + 1) / (self.warmup + 1)
        progress = min(1, (epoch - self.warmup) / max(1, self.epochs - self.warmup))
        if self.shape == "cosine":
            return (1 + math.cos(math.pi * progress)) / 2
        if self.shape == "linear":
            return 1 - progress
        return 0.5 ** ((epoch - self.warmup) // self.halves_every) if self.halves_every else 1.0

    def get_lr(self) -> list[Any]:
        return [rate * self.factor(self.last_epoch) for rate in self.base_lrs]

    def go_to(self, epoch: int, epochs: float) -> None:
        self.last_epoch, self.epochs = epoch, epochs
        for group, rate in zip(self.optimizer.param_groups, self.get_lr(), strict=True):
            group["lr"] = rate

    def state_dict(self) -> dict[str, Any]:
        """Only where it is: a Trainer with more epochs must not get the old one's horizon."""
        return {"last_epoch": self.last_epoch}
