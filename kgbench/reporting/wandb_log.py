"""Logging a run to Weights & Biases. Offline, it touches no network; whatever fails here, training goes on."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

from kgbench.config.identity import arm_name
from kgbench.config.settings import Settings
from kgbench.folder import RunFolder
from kgbench.reporting.tables import read_groups
from kgbench.reporting.terminal import note


class WandbLog:
    """A context that is one W&B run."""

    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        self.settings, self.options, self.folder = settings, settings.wandb, folder
        self.enabled = self.options.mode != "disabled"
        self.run: Any = None
        self.stages: set[str] = set()

    def log_epoch(self, stage: str, row: Mapping[str, Any]) -> None:
        def log(run: Any) -> None:
            if stage not in self.stages:
                self.stages.add(stage)
                run.define_metric(f"{stage}/*", step_metric=f"{stage}/epoch")
            run.log({f"{stage}/{key}": value for key, value in row.items()})

        self._attempt(log)

    def log_results(self, results: Mapping[str, Any], split: str) -> None:
        def log(run: Any) -> None:
            import wandb

            from kgbench.inference.run import Run

            run.summary.update(dict(results))
            files = sorted((self.folder.path / "tables").glob(f"*-{split}.csv"))
            tables = {file.stem.rpartition("-")[0]: read_groups(file) for file in files}
            tables["predictions"] = Run(self.folder).examples(split)
            # Tables wait for their upload beside the log, not in the user's home, so a moved folder still syncs.
            with mock.patch.dict(os.environ, WANDB_DATA_DIR=str(self.folder.path.absolute() / "wandb")):
                run.log({f"tables/{name}": wandb.Table(dataframe=table) for name, table in tables.items()})

        self._attempt(log)

    def __enter__(self) -> "WandbLog":
        self._attempt(lambda run: None)  # starts it, outside the clock of any stage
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
        config, sweep = self.settings.model_dump(), self.settings.sweep_dir
        return wandb.init(
            mode=self.options.mode,
            project=self.options.project,
            entity=self.options.entity,
            name=self.folder.path.absolute().name,
            group=self.options.group or (Path(sweep).absolute().name if sweep else None),
            dir=self.folder.path,
            config=config | {"arm": arm_name(config)},
            reinit="create_new",
            settings=quiet,
        )
