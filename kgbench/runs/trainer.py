"""The Trainer of the command line: it writes only atomic checkpoints, and prints nothing of its own."""

import logging
import signal
import tempfile
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins import TorchCheckpointIO
from pytorch_lightning.profilers import PassThroughProfiler
from pytorch_lightning.utilities.exceptions import SIGTERMException
from torch.multiprocessing import ProcessRaisedException

from kgbench.data.kg_datamodule import KGDataModule
from kgbench.errors import InputError
from kgbench.models.contrastive import Contrastive
from kgbench.runs.checkpoints import read_checkpoint, write_checkpoint
from kgbench.runs.ddp import Nodes, SpawnedDDP
from kgbench.runs.device import choose_device, choose_precision, count_devices

_NOTHING = nullcontext()
_LOGGERS = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric", "torch.multiprocessing")]


class _AtomicCheckpoints(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        write_checkpoint(Path(path), checkpoint)

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        return read_checkpoint(Path(path), lazily=False)


class _Quiet(Callback):
    """For spawned processes, which start with Lightning's own verbosity."""

    def __setstate__(self, state: object) -> None:
        _silence()

    def __getstate__(self) -> bool:
        return True


class _NoProfiler(PassThroughProfiler):
    """Lightning enters its own some forty times a step, at a tenth of a small step's time."""

    def profile(self, action_name: str) -> Any:
        return _NOTHING


def fit(
    module: Contrastive,
    data: KGDataModule,
    callbacks: list[Callback],
    epochs: int,
    logger: Logger | None = None,
    resume: Path | None = None,
    plugins: Sequence[Path] = (),
) -> None:
    options = module.plan.settings.trainer
    device, batches = choose_device(options), options.limit_train_batches
    if isinstance(batches, float):  # Lightning refuses a share that comes to less than one batch
        batches = max(1, int(batches * len(module.data_module(module.dataset.graph).steps)))
    devices = count_devices(options, device)
    is_parallel = devices * options.num_nodes > 1
    with _quiet(), _honest_interruptions(), tempfile.TemporaryDirectory() as scratch:
        trainer = Trainer(
            accelerator=device.type,
            devices=options.devices if isinstance(options.devices, list) else devices,
            num_nodes=options.num_nodes,
            strategy=SpawnedDDP(options, plugins, Path(scratch)) if is_parallel else "auto",
            precision=choose_precision(options, device),
            max_epochs=epochs,
            check_val_every_n_epoch=module.stage.validate_every,
            num_sanity_val_steps=0,
            limit_train_batches=batches and batches * data.passes,
            accumulate_grad_batches=options.accumulate_grad_batches * data.passes,
            gradient_clip_val=options.gradient_clip_val,
            callbacks=[*callbacks, _Quiet()] if is_parallel else callbacks,
            plugins=[_AtomicCheckpoints()] if is_parallel else [_AtomicCheckpoints(), Nodes(1)],
            logger=logger or False,
            log_every_n_steps=0,
            default_root_dir=scratch,
            enable_checkpointing=any(isinstance(callback, Checkpoint) for callback in callbacks),
            profiler=_NoProfiler(),
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        try:
            trainer.fit(module, datamodule=data, ckpt_path=resume)
        except ProcessRaisedException as error:  # it carries only the text of the process's traceback
            kind, _, message = str(error).strip().splitlines()[-1].partition(": ")
            if kind.endswith(InputError.__name__):
                raise InputError(message) from None
            raise


def _silence() -> None:
    """Lightning's banners, and its advice, which is about settings that kgbench owns."""
    for logger in _LOGGERS:
        logger.setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")


@contextmanager
def _quiet() -> Iterator[None]:
    levels = [logger.level for logger in _LOGGERS]
    try:
        with warnings.catch_warnings():
            _silence()
            yield
    finally:
        for logger, level in zip(_LOGGERS, levels, strict=True):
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
