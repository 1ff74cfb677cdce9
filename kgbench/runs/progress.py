"""A stage's progress: a bar on a terminal, a line now and then in a log."""

import time
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from kgbench.terminal import console

_SECONDS_BETWEEN_LINES = 10


class StageProgress(Callback):
    def __init__(self, name: str, epochs_done: int, epochs: int, criterion: str | None, enabled: bool) -> None:
        self.name, self.epochs, self.criterion, self.enabled = name, epochs, criterion, enabled
        self.epochs_done, self.validated, self.live = epochs_done, "", False
        self.status = f"resuming after epoch {epochs_done}" if epochs_done else "starting"
        self.printed, self.printed_at = "starting", time.monotonic()

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """In the process that trains, since a bar cannot be sent to another."""
        self.console, self.enabled = console(stderr=True), self.enabled and trainer.is_global_zero
        self.live = self.enabled and (self.console.is_terminal or self.console.is_jupyter)
        status = TextColumn("{task.fields[status]}", markup=False)
        columns = TextColumn(f"{self.name:<8}"), BarColumn(bar_width=20), TimeElapsedColumn(), status
        self.bar = Progress(*columns, console=self.console, refresh_per_second=2, disable=not self.live)
        self.task = self.bar.add_task(self.name, total=self.epochs, completed=self.epochs_done, status=self.status)
        if self.live:
            self.bar.start()
        else:
            self._print_line()

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if self.live:
            self.bar.stop()
        else:
            self._print_line()

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        if self.live:
            self.bar.stop()

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *step: Any) -> None:
        if self.live:
            self.bar.update(self.task, completed=trainer.current_epoch + (step[-1] + 1) / trainer.num_training_batches)

    def show(self, row: dict[str, Any]) -> None:
        if self.criterion in row:
            self.validated = f"  {self.criterion} {row[self.criterion]:.3f}"
        self.status = f"epoch {row['epoch']}/{self.epochs}  loss {row['loss']:.3f}{self.validated}"
        self.bar.update(self.task, status=self.status)
        if not self.live and time.monotonic() - self.printed_at >= _SECONDS_BETWEEN_LINES:
            self._print_line()

    def _print_line(self) -> None:
        if self.enabled and self.status != self.printed:
            self.console.print(f"{self.name:<8} {self.status}")
        self.printed, self.printed_at = self.status, time.monotonic()
