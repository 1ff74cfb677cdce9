"""Logging a run to Weights & Biases. Offline, it touches no network; whatever fails here, training goes on."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from kgbench.config.settings import Wandb
from kgbench.reporting.terminal import note


class WandbLog:
    """Starts its W&B run at the first thing logged, so that reporting a finished run costs nothing."""

    def __init__(self, options: Wandb, folder: Path, config: Mapping[str, Any]) -> None:
        self.options, self.folder, self.config = options, folder, config
        self.enabled = options.mode != "disabled"
        self.run: Any = None

    def log_epoch(self, stage: str, row: Mapping[str, Any]) -> None:
        def log(run: Any) -> None:
            if row["epoch"] == 1:
                run.define_metric(f"{stage}/*", step_metric=f"{stage}/epoch")
            run.log({f"{stage}/{key}": value for key, value in row.items()})

        self._attempt(log)

    def log_results(self, results: Mapping[str, Any]) -> None:
        self._attempt(lambda run: run.summary.update(dict(results)))

    def __enter__(self) -> "WandbLog":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if self.run is not None:
            self._attempt(lambda run: run.finish(exit_code=int(failure is not None)))

    def _attempt(self, action: Callable[[Any], None]) -> None:
        if not self.enabled:
            return
        try:
            self.run = self.run or self._start()
            action(self.run)
        except Exception as error:
            self.enabled = False
            note(f"W&B logging stopped ({error}). The run goes on, and metrics.csv will be complete.")

    def _start(self) -> Any:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # crash reports would be sent even offline
        import wandb

        # The system monitor is off because it can ask a cloud's metadata server.
        quiet = wandb.Settings(silent=True, console="off", disable_git=True, x_disable_meta=True, x_disable_stats=True)
        return wandb.init(
            mode=self.options.mode,
            project=self.options.project,
            entity=self.options.entity,
            name=self.folder.absolute().name,
            dir=self.folder,
            config=dict(self.config),
            reinit="create_new",
            settings=quiet,
        )
