"""The callback that follows a stage: its history, its best weights, its clock and its last checkpoint."""

import copy
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from kgbench.errors import InputError
from kgbench.evaluation.protocol import MAIN, Protocol
from kgbench.nn.network import Network
from kgbench.provenance import peak_memory_mb
from kgbench.training.parts import Order
from kgbench.training.shares import NegativeShares

Row = dict[str, Any]  # one epoch of metrics.csv
_SAVING_SHARE = 0.03  # an epoch's end is saved whenever that keeps saving below this share of the time
_GRACE_SECONDS = 1.0  # by which a validation may pass a time limit


class Monitor(Callback):
    """Everything here is inside the last checkpoint, so that one atomic write keeps it all in step.

    Among several ranks, the first one validates, and decides for all when to save and when to stop.
    """

    def __init__(
        self,
        network: Network,
        selection: Protocol | None,
        shares: NegativeShares | None,
        order: Order,
        last_checkpoint: Path,
        report: Callable[[Row], None],
    ) -> None:
        self.network, self.selection, self.shares, self.stage = network, selection, shares, order.stage
        self.passes = order.passes
        self.last_checkpoint, self.report = last_checkpoint, report
        self.deadline = math.inf if order.deadline is None else order.deadline
        self._validation_seconds = order.validation_seconds if selection else 0
        # For the last validation, which is otherwise left out.
        self._longest_reserve = max(0, self.deadline - time.perf_counter()) / 3
        self.history: list[Row] = []
        self.best: dict[str, dict[str, Any]] = {}  # purpose -> epoch, score and weights
        self.peak_memory_mb = 0.0
        self._started = self._next_save = self._step_started = time.perf_counter()
        self._losses: list[Any] = []

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history, "best": self.best, "peak_memory_mb": self.peak_memory_mb}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.history, self.best = state_dict["history"], state_dict["best"]
        self.peak_memory_mb = state_dict["peak_memory_mb"]
        self._started = time.perf_counter() - self.history[-1]["seconds"]

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.should_stop = bool(self.history) and "converged" in self.history[-1]

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self._losses.append(outputs["loss"] * trainer.accumulate_grad_batches)
        if self.deadline < math.inf and trainer.strategy.broadcast(self._is_out_of_time(trainer, batch_idx)):
            trainer.should_stop = True

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        self._step_started = time.perf_counter()

    def _is_out_of_time(self, trainer: Trainer, batch_idx: int) -> bool:
        """Whether there is another step, and it would leave too little time to validate."""
        if trainer.current_epoch + 1 == trainer.max_epochs and batch_idx + 1 == trainer.num_training_batches:
            return False
        now, reserve = time.perf_counter(), self._validation_seconds
        step = now - self._step_started if len(self._losses) > 1 or self.history else 0  # the first one compiles
        return now + step + (reserve if reserve <= self._longest_reserve else 0) >= self.deadline

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        epoch, own = trainer.current_epoch + 1, torch.stack(self._losses).double().mean()
        loss = float(trainer.strategy.reduce(own, reduce_op="mean"))
        self._losses.clear()
        if not math.isfinite(loss):
            raise InputError(f"Training diverged: the loss is {loss} in epoch {epoch}. Lower this stage's lr.")
        self.history.append({"epoch": epoch, "loss": loss} | ({"cut_short": True} if trainer.should_stop else {}))
        self.history[-1] |= self.shares.close_epoch() if self.shares else {}
        self.history[-1] |= {"passes": self.passes} if self.passes > 1 else {}
        if epoch % self.stage.validate_every == 0:
            self._validate()
            if trainer.strategy.broadcast("cut_short" in self.history[-1]):
                self.history[-1]["cut_short"] = trainer.should_stop = True
            elif trainer.strategy.broadcast(self._is_out_of_patience(epoch)):
                self.history[-1]["converged"] = trainer.should_stop = True
        self._close_row()
        if (
            "cut_short" in self.history[-1]
        ):  # training on starts from a whole epoch, and so ends as an unbroken run would
            return
        saving_starts = time.perf_counter()
        if (
            epoch == trainer.max_epochs
            or trainer.should_stop
            or trainer.strategy.broadcast(saving_starts >= self._next_save)
        ):
            trainer.save_checkpoint(self.last_checkpoint, weights_only=False)
            self._next_save = saving_starts + (time.perf_counter() - saving_starts) / _SAVING_SHARE

    def finish(self) -> dict[str, dict[str, Any]]:
        """By purpose, the best epoch and its weights; without validation rows, the last.

        A final epoch that was not due is validated here, after the last checkpoint, so that training on from that
        checkpoint ends exactly as one longer run would.
        """
        if self.selection is not None and self.selection.criteria[MAIN].key not in self.history[-1]:
            self._validate()
            self._close_row()
        return self.best or {MAIN: {"epoch": self.history[-1]["epoch"], "state": self.network.state_dict()}}

    def _is_out_of_patience(self, epoch: int) -> bool:
        if self.stage.patience is None or not self.best:
            return False
        return (
            epoch - max(kept["epoch"] for kept in self.best.values()) >= self.stage.patience * self.stage.validate_every
        )

    def _validate(self) -> None:
        if self.selection is None:
            return
        row, started = self.history[-1], time.perf_counter()
        if self._validation_seconds > max(self.deadline - started, 0) + _GRACE_SECONDS:
            row["cut_short"] = True
            return
        row |= self.selection.validate(self.network)
        self._validation_seconds = time.perf_counter() - started
        for purpose, (key, sign) in self.selection.criteria.items():
            if purpose not in self.best or sign * row[key] > self.best[purpose]["score"]:
                state = copy.deepcopy(self.network.state_dict())
                self.best[purpose] = {"epoch": row["epoch"], "score": sign * row[key], "state": state}

    def _close_row(self) -> None:
        self.history[-1]["seconds"] = self.seconds
        self.peak_memory_mb = max(self.peak_memory_mb, peak_memory_mb())
        self.report(self.history[-1])
