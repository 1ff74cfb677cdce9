"""A stage's progress: a bar on a terminal, a line now and then in a log."""

import time
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from kgbench.reporting.terminal import console

_SECONDS_BETWEEN_LINES = 10


class StageProgress(Callback):
    def __init__(self, name: str, epochs_done: int, epochs: int, criterion: str | None, enabled: bool) -> None:
        self.name, self.epochs, self.criterion, self.enabled = name, epochs, criterion, enabled
        self.console = console(stderr=True)
        self.live = enabled and (self.console.is_terminal or self.console.is_jupyter)
        status = TextColumn("{task.fields[status]}", markup=False)
        columns = TextColumn(f"{name:<8}"), BarColumn(bar_width=20), TimeElapsedColumn(), status
        self.bar = Progress(*columns, console=self.console, refresh_per_second=2, disable=not self.live)
        self.status = f"resuming after epoch {epochs_done}" if epochs_done else "starting"
        self.task = self.bar.add_task(name, total=epochs, completed=epochs_done, status=self.status)
        self.validated = ""
        self.printed, self.printed_at = "", time.monotonic()

    def __enter__(self) -> None:
        if self.live:
            self.bar.start()
        elif self.status != "starting":
            self._print_line()

    def __exit__(self, *_: object) -> None:
        if self.live:
            self.bar.stop()
        else:
            self._print_line()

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
