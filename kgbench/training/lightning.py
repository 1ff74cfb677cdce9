"""A Lightning Trainer that writes only atomic checkpoints and prints nothing of its own."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins import CheckpointIO
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException

from kgbench.checkpoints import read_checkpoint, write_checkpoint
from kgbench.config import settings
from kgbench.data.datamodule import TriplesDataModule
from kgbench.training.device import choose_precision, limit_shape_caches


class _AtomicCheckpoints(CheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        write_checkpoint(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        return read_checkpoint(Path(path), lazily=False)

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)


def fit(
    module: LightningModule,
    data: TriplesDataModule,
    callbacks: list[Callback],
    options: settings.Trainer,
    device: torch.device,
    epochs: int,
    resume_from: Path | None,
) -> None:
    batches = options.limit_train_batches
    if isinstance(batches, float):  # Lightning refuses a share that comes to less than one batch
        batches = max(1, int(batches * len(data.steps)))
    limit_shape_caches()
    data.workers = options.workers
    with _quiet(), _honest_interruptions():
        trainer = Trainer(
            accelerator=device.type,
            devices=options.devices,
            precision=choose_precision(options, device),
            max_epochs=epochs,
            limit_train_batches=batches,
            accumulate_grad_batches=options.accumulate_grad_batches,
            gradient_clip_val=options.gradient_clip_val,
            callbacks=callbacks,
            plugins=[_AtomicCheckpoints(), LightningEnvironment()],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(module, datamodule=data, ckpt_path=resume_from)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence Lightning's banners and its advice, which is about settings that kgbench owns."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def _honest_interruptions() -> Iterator[None]:
    """Lightning exits with status 0 on SIGTERM, and on Ctrl-C exits even a notebook, with Ctrl-C left disabled."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_interrupt)
        raise KeyboardInterrupt from None
