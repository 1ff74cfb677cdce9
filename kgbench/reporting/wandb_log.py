"""Logging a run to Weights & Biases. Offline, it touches no network; whatever fails here, training goes on."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra.core.utils import env_override
from pytorch_lightning.loggers import WandbLogger

from kgbench.config.settings import Settings
from kgbench.data.options import PATH_KEYS
from kgbench.data.writing import read_groups
from kgbench.files import user_paths
from kgbench.inference.run import Run
from kgbench.runs.folder import RunFolder
from kgbench.runs.identity import arm_name
from kgbench.terminal import note

# The system monitor is off also because it can ask a cloud's metadata server.
_NOTHING_OF_THE_MACHINE: dict[str, Any] = {
    "host": "kgbench",
    "console": "off",
    "disable_git": True,
    "disable_code": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
}


class RunLogger(WandbLogger):
    """One W&B run for all stages of a run folder, and for every command that trains it on.

    A stage's curves are `<stage>/loss` and `<stage>/valid/…`, against `<stage>/epoch`.
    """

    def __init__(self, run: Any) -> None:
        super().__init__(experiment=run)
        self.stage, self.has_failed = "", False

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self.has_failed:
                _give_up(error)
            self.has_failed = True

    def for_stage(self, stage: str) -> "RunLogger":
        self.stage = stage
        with self.guarded():
            self.experiment.define_metric(f"{stage}/*", step_metric=f"{stage}/epoch")
        return self

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        named = {f"{self.stage}/{key.removeprefix('train/')}": value for key, value in metrics.items()}
        named[f"{self.stage}/epoch"] = metrics["epoch"] + 1
        if not self.has_failed:
            with self.guarded():
                super().log_metrics(named, step)

    def log_results(self, folder: RunFolder, results: Mapping[str, Any], split: str) -> None:
        with self.guarded():
            import wandb

            self.experiment.summary.update({key: value for key, value in results.items() if key != "command"})
            files = sorted((folder.path / "tables").glob(f"*-{split}.csv"))
            tables = {file.stem.rpartition("-")[0]: read_groups(file) for file in files}
            tables["predictions"] = Run(folder).examples(split)
            # Tables wait for their upload beside the log, not in the user's home, so a moved folder still syncs.
            with env_override({"WANDB_DATA_DIR": str(folder.path.absolute() / "wandb")}):
                self.experiment.log({f"tables/{name}": wandb.Table(dataframe=table) for name, table in tables.items()})


@contextmanager
def wandb_logger(settings: Settings, folder: RunFolder) -> Iterator[RunLogger | None]:
    """WandbLogger alone would adopt any open run and never end it, so that a sweep's jobs would merge."""
    logger, exit_code = None, 1
    try:
        if settings.wandb.mode != "disabled":
            logger = RunLogger(_start(settings, folder))
    except Exception as error:
        _give_up(error)
    try:
        yield logger
        exit_code = 0
    finally:
        if logger is not None:
            with logger.guarded():
                logger.experiment.finish(exit_code=exit_code)


def _start(settings: Settings, folder: RunFolder) -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # crash reports would be sent even offline
    import wandb

    options, config = settings.wandb, settings.model_dump(exclude={"run_dir", "sweep_dir", "wandb"})
    for key in PATH_KEYS:  # a file's name says which data it is; its folder is of the machine
        config["data"][key] = config["data"][key] and ",".join(path.name for path in user_paths(config["data"][key]))
    config["init_from"] = settings.init_from and Path(settings.init_from).name
    earlier = sorted((folder.path / "wandb").glob("*run-*_*-*"), key=lambda path: path.name.partition("run-")[2])
    return wandb.init(
        id=earlier[-1].name.rpartition("-")[2] if earlier else secrets.token_hex(6),
        resume="allow",
        mode=options.mode,
        project=options.project,
        entity=options.entity,
        name=folder.path.absolute().name,
        group=options.group or (Path(settings.sweep_dir).absolute().name if settings.sweep_dir else None),
        dir=folder.path,
        config=config | {"arm": arm_name(settings.model_dump())},
        allow_val_change=True,  # training on changes the epochs
        reinit="create_new",
        settings=wandb.Settings(silent=True, **_NOTHING_OF_THE_MACHINE),
    )


def _give_up(error: Exception) -> None:
    note(f"W&B logging stopped ({error}). The run goes on, and metrics.csv will be complete.")
