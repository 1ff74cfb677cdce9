"""The callback that follows a stage: its history, its best weights, its clock and its checkpoints."""

import copy
import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint

from kgbench.errors import InputError
from kgbench.models.logging_loss import LOSS
from kgbench.nn.weights import MAIN
from kgbench.runs.checkpoints import write_checkpoint
from kgbench.runs.folder import BEST, LAST, RunFolder
from kgbench.runs.progress import StageProgress
from kgbench.runs.provenance import peak_memory_mb
from kgbench.runs.shares import NegativeShares

Row = dict[str, Any]  # one epoch of metrics.csv
_SAVING_SHARE = 0.03  # an epoch's end is saved whenever that keeps saving below this share of the time
_GRACE_SECONDS = 1.0  # by which a validation may pass a time limit


class TimeLimit(NamedTuple):
    deadline: float = math.inf  # by the first rank's `time.perf_counter`, which alone decides; validation included
    validation_seconds: float = 0  # an estimate


class Monitor(Checkpoint):
    """It does the work of ModelCheckpoint and EarlyStopping, whose separate files a kill could leave out of step.

    Here the history and the best weights, for each purpose, are inside the last checkpoint: one atomic write.
    """

    def __init__(
        self, place: Path, source: str, limit: TimeLimit, shares: NegativeShares, progress: StageProgress
    ) -> None:
        self.place, self.source, self.shares, self.progress = place, source, shares, progress
        self.deadline, self._validation_seconds = limit
        # For the last validation, which is otherwise left out.
        self._longest_reserve = max(0, self.deadline - time.perf_counter()) / 3
        self.history: list[Row] = []
        self.best: dict[str, dict[str, Any]] = {}  # purpose -> epoch, score and weights
        self.peak_memory_mb = 0.0
        self._started = self._next_save = self._step_started = time.perf_counter()
        self._row: Row = {}  # of the epoch under way

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history, "best": self.best, "peak_memory_mb": self.peak_memory_mb}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.history, self.best = state_dict["history"], state_dict["best"]
        self.peak_memory_mb = state_dict["peak_memory_mb"]
        self._started = time.perf_counter() - self.history[-1]["seconds"]

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        self.module, self.validates = pl_module, len(pl_module.dataset.valid) > 0
        if not trainer.strategy.reduce_boolean_decision(RunFolder(self.place.parents[1]).is_claimed):
            raise InputError("Every node must see the same run folder. Put run_dir on a file system that they share.")

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.should_stop = bool(self.history) and "converged" in self.history[-1]

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if self.deadline == math.inf:
            return
        if trainer.strategy.broadcast(self._is_out_of_time(trainer, batch_idx)):
            self._row["cut_short"] = trainer.should_stop = True
        validates_next = (trainer.should_stop or trainer.is_last_batch) and self._is_due(trainer.current_epoch + 1)
        if validates_next and not trainer.strategy.broadcast(self._has_time_to_validate()):
            self._row["cut_short"] = trainer.should_stop = True
            trainer.limit_val_batches = 0
        self._step_started = time.perf_counter()

    def _is_out_of_time(self, trainer: Trainer, batch_idx: int) -> bool:
        """Whether there is another step, and it would leave too little time to validate."""
        if trainer.current_epoch + 1 == trainer.max_epochs and batch_idx + 1 == trainer.num_training_batches:
            return False
        now, reserve = time.perf_counter(), self._validation_seconds if self.validates else 0
        step = now - self._step_started if batch_idx or self.history else 0  # the first one compiles
        return now + step + (reserve if reserve <= self._longest_reserve else 0) >= self.deadline

    def _is_due(self, epoch: int) -> bool:
        return self.validates and epoch % self.module.stage.validate_every == 0

    def _has_time_to_validate(self) -> bool:
        return self._validation_seconds <= max(self.deadline - time.perf_counter(), 0) + _GRACE_SECONDS

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._row, self._step_started = {}, time.perf_counter()

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._step_started = time.perf_counter()

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._validation_seconds = time.perf_counter() - self._step_started
        self._row |= self.module.selection_scores
        self._keep_if_best(trainer.current_epoch + 1, self._row)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        epoch, loss = trainer.current_epoch + 1, float(trainer.callback_metrics[LOSS])
        if not math.isfinite(loss):
            raise InputError(f"Training diverged: the loss is {loss} in epoch {epoch}. Lower this stage's lr.")
        row = {"epoch": epoch, "loss": loss} | self.shares.shares | self._row
        if (passes := trainer.datamodule.passes) > 1:  # type: ignore[attr-defined]
            row["passes"] = passes
        if (
            "cut_short" not in row
            and self._is_due(epoch)
            and trainer.strategy.broadcast(self._is_out_of_patience(epoch))
        ):
            row["converged"] = trainer.should_stop = True
        self.history.append(row)
        self._close_row()
        if "cut_short" in row:  # training on starts from a whole epoch, and so ends as an unbroken run would
            return
        now = time.perf_counter()
        if epoch == trainer.max_epochs or trainer.should_stop or trainer.strategy.broadcast(now >= self._next_save):
            trainer.save_checkpoint(self.place / LAST, weights_only=False)
            self._next_save = now + (time.perf_counter() - now) / _SAVING_SHARE

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            self.module.network.to(trainer.strategy.root_device)  # Lightning has handed it back on the CPU
            self._validate_the_last_epoch(trainer)
            self._write_the_best()
        trainer.strategy.barrier()

    def _validate_the_last_epoch(self, trainer: Trainer) -> None:
        """If it was not due. This follows the last checkpoint, so training on ends as one longer run would."""
        row = self.history[-1]
        if not self.validates or self.module.protocol.criteria[MAIN].key in row:
            return
        if not self._has_time_to_validate():
            row["cut_short"] = True
            return
        row |= (scores := self.module.protocol.validate(self.module.network))
        self._keep_if_best(row["epoch"], row)
        self._close_row()
        for logger in trainer.loggers:
            logger.log_metrics(scores | {"epoch": row["epoch"] - 1}, trainer.global_step)

    def _write_the_best(self) -> None:
        """For each purpose; without validation, the last epoch."""
        best = self.best or {MAIN: {"epoch": self.history[-1]["epoch"], "state": self.module.network.state_dict()}}
        record = {
            "best_epoch": best[MAIN]["epoch"],
            "history": self.history,
            "peak_memory_mb": self.peak_memory_mb,
            "source": self.source,
        }
        states, epochs = ({purpose: kept[key] for purpose, kept in best.items()} for key in ("state", "epoch"))
        network = self.module.stage.network
        write_checkpoint(self.place / BEST, {"network": network, "states": states, "epochs": epochs, "record": record})

    def _is_out_of_patience(self, epoch: int) -> bool:
        stage = self.module.stage
        if stage.patience is None or not self.best:
            return False
        return epoch - max(kept["epoch"] for kept in self.best.values()) >= stage.patience * stage.validate_every

    def _keep_if_best(self, epoch: int, scores: Mapping[str, float]) -> None:
        for purpose, (key, sign) in self.module.protocol.criteria.items():
            if purpose not in self.best or sign * scores[key] > self.best[purpose]["score"]:
                state = copy.deepcopy(self.module.network.state_dict())
                self.best[purpose] = {"epoch": epoch, "score": sign * scores[key], "state": state}

    def _close_row(self) -> None:
        self.history[-1]["seconds"] = time.perf_counter() - self._started
        self.peak_memory_mb = max(self.peak_memory_mb, peak_memory_mb())
        self.progress.show(self.history[-1])
