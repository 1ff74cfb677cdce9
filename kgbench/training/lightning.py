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

from kgbench.checkpoints import write_checkpoint
from kgbench.training.device import Place, choose_precision, count_workers
from kgbench.training.parts import Order, Parts


class _AtomicCheckpoints(CheckpointIO):
    def __init__(self, resumed: dict[str, Any] | None) -> None:
        self.resumed = resumed

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        write_checkpoint(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        return self.resumed or {}

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)


class _Started(LightningEnvironment):
    """Every process is running already, and knows its place."""

    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return self.place.local

    def node_rank(self) -> int:
        return self.place.node


class _KeepSigterm(Callback):
    """Among several ranks, Lightning's handler starts a broadcast that the others do not expect."""

    def __init__(self) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.world_size > 1 and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self.handler)


def fit(order: Order, parts: Parts, callbacks: list[Callback], device: torch.device, place: Place = Place()) -> None:  # noqa: B008
    options, data = order.settings.trainer, parts.data
    batches = options.limit_train_batches
    if isinstance(batches, float):  # Lightning refuses a share that comes to less than one batch
        batches = max(1, int(batches * len(data.steps)))
    data.steps.divide(place.rank, place.ranks, order.passes)
    data.workers = count_workers(options, device, data.forks)
    with _quiet(), _honest_interruptions():
        trainer = Trainer(
            accelerator=device.type,
            devices=place.devices,
            num_nodes=place.nodes,
            strategy="ddp" if place.ranks > 1 else "auto",
            use_distributed_sampler=False,
            precision=choose_precision(options, device),
            max_epochs=max(order.epochs, order.epochs_done),
            limit_train_batches=batches and batches * order.passes,
            accumulate_grad_batches=options.accumulate_grad_batches * order.passes,
            gradient_clip_val=options.gradient_clip_val,
            callbacks=[parts.sampler, *callbacks, _KeepSigterm()],
            plugins=[_AtomicCheckpoints(order.checkpoint), _Started(place)],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(parts.module, datamodule=data, ckpt_path="resumed" if order.checkpoint else None)


@contextmanager
def _quiet() -> Iterator[None]:
    """Silence Lightning's banners and its advice, which is about settings that kgbench owns."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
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
