"""Running a model's stages in turn: each is found finished, taken from a neighbouring run, resumed or trained."""

import gc
import itertools
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from pytorch_lightning.loggers import Logger

from kgbench import registry
from kgbench.config.settings import Settings, TrainerSettings
from kgbench.data.dataset import Dataset
from kgbench.data.kg_datamodule import KGDataModule
from kgbench.errors import InputError
from kgbench.models.contrastive import Contrastive
from kgbench.models.logging_loss import LossLog
from kgbench.models.options import StageOf
from kgbench.models.pretrained import Pretrained
from kgbench.nn.network import Network
from kgbench.nn.weights import MAIN
from kgbench.runs.budget import Budget
from kgbench.runs.checkpoints import Checkpoint, read_checkpoint, weights_digest
from kgbench.runs.device import choose_device, count_workers
from kgbench.runs.folder import BEST, LAST, RunFolder, share_file
from kgbench.runs.identity import stage_key
from kgbench.runs.monitor import Monitor, Row, TimeLimit
from kgbench.runs.progress import StageProgress
from kgbench.runs.shares import NegativeShares
from kgbench.runs.starting import read_start
from kgbench.runs.trainer import fit
from kgbench.terminal import note

LoggerFor = Callable[[str], Logger | None]  # given a stage's label


class Trained(NamedTuple):
    """A finished stage."""

    name: str
    checkpoint: Path  # of its best epoch
    best_epoch: int
    history: list[Row]
    peak_memory_mb: float
    source: str  # the code and the arithmetic that trained it

    @property
    def epochs(self) -> int:
        return self.history[-1]["epoch"]

    @property
    def seconds(self) -> float:
        return self.history[-1]["seconds"]

    @property
    def converged(self) -> bool:
        """Its patience ran out, so more epochs would change nothing."""
        return "converged" in self.history[-1]

    @property
    def cut_short(self) -> bool:
        return "cut_short" in self.history[-1]

    def reusable(self, epochs: int, source: str) -> bool:
        """Whether training afresh would give the same weights."""
        return (self.epochs, self.source) == (epochs, source) and not any("cut_short" in row for row in self.history)

    @classmethod
    def read(cls, name: str, checkpoint: Path, checked: bool = False) -> "Trained":
        return cls(name, checkpoint, **read_checkpoint(checkpoint, checked=checked)["record"])


@dataclass
class Stages:
    settings: Settings
    dataset: Dataset  # without validation facts, a stage keeps its last epoch
    folder: RunFolder
    plugins: Sequence[Path]
    source: str
    logger_for: LoggerFor
    budget: Budget | None
    deadline: float | None  # by `time.perf_counter`; the stages share equally what is left until then
    label: str = ""  # sets a refit apart from the first fit

    def run(self, epochs: dict[str, int]) -> list[Trained]:
        finished: list[Trained] = []
        device = choose_device(self.settings.trainer)
        # Several nodes must agree on what is left to train, so nothing may appear while one of them looks.
        may_reuse = self.settings.reuse and self.budget is None and self.settings.trainer.num_nodes == 1
        for name in self.settings.stages:
            parent = Checkpoint(finished[-1].checkpoint).network(self.dataset.graph) if finished else None
            inherited = self._start.digest if self._start else None
            key = stage_key(self.settings, self.dataset.sha256, name, weights_digest(parent) if parent else inherited)
            # Which epoch a refit stops at is decided elsewhere, and it keeps no other.
            place = self.folder.stage(f"{self.label}{name}-{epochs[name]}" if self.label else name, key)
            if not place.exists() and may_reuse:
                self._take_from_neighbour(name, place, epochs[name])
            if not self._is_finished(name, place, epochs[name]):
                with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
                    self._train(name, place, epochs[name], parent, len(epochs) - len(finished))
            finished.append(Trained.read(name, place / BEST))
        return finished

    @cached_property
    def _start(self) -> Pretrained | None:
        return None if self.settings.init_from is None else read_start(self.settings.init_from)

    def _is_finished(self, name: str, place: Path, epochs: int) -> bool:
        if not (place / BEST).exists():
            return False
        done = Trained.read(name, place / BEST)
        if done.epochs > epochs:
            note(f"Stage {name} is kept at the {done.epochs} epochs it has. For {epochs}, choose a new run_dir.")
        return done.converged or (done.epochs >= epochs and not done.cut_short)

    def _take_from_neighbour(self, name: str, place: Path, epochs: int) -> None:
        for other in sorted(self.folder.path.absolute().parent.glob(f"*/stages/{place.name}")):
            if other.stat().st_uid != self.folder.data.stat().st_uid:  # another user's weights are not to be trusted
                continue
            incoming = place.with_name(f".{place.name}")
            try:
                for file in (BEST, LAST):
                    share_file(other / file, incoming / file)
                done = Trained.read(name, incoming / BEST, checked=True)
                in_step = _epochs_in(incoming / LAST) == epochs  # false while the neighbour trains on
            except (OSError, InputError):
                done = None
            if done is not None and in_step and done.reusable(epochs, self.source):
                incoming.rename(place)
                note(f"Stage {self.label}{name} is reused from {other.parent.parent.name}.")
                return
            shutil.rmtree(incoming, ignore_errors=True)

    def _train(self, name: str, place: Path, epochs: int, parent: Network | None, stages_left: int) -> None:
        facts = len(self.dataset.graph.triples)
        for passes in (2**power for power in itertools.count()):
            limit = TimeLimit()
            if self.budget is not None and self.deadline is not None:
                now = time.perf_counter()
                limit = TimeLimit(now + max(0, self.deadline - now) / stages_left, self.budget.validation_seconds(name))
            try:
                return self._fit(name, place, epochs, parent, limit, passes)
            except torch.OutOfMemoryError as error:  # of one process: spawned ones raise another kind
                if 4 * passes > min(self.settings.stages[name].batch_size or facts, facts):
                    raise InputError(
                        f"Stage {name} does not fit on the GPU. Lower its batch_size, or model.width."
                    ) from error
            note(f"A batch does not fit on the GPU, so each step now takes {2 * passes} passes.")
            gc.collect()

    def _fit(self, name: str, place: Path, epochs: int, parent: Network | None, limit: TimeLimit, passes: int) -> None:
        options, label = self.settings.trainer, self.label + name
        data = stage_data(options, self.dataset)
        data.passes = passes
        module = stage_module(self.settings, name, data)
        resume = place / LAST if (place / LAST).exists() else None
        if parent is not None and resume is None:
            module.start_from(parent)
        elif self._start is not None and resume is None:
            self._start.initialise(module.network, self.dataset)
        done = _epochs_in(resume, checked=False) if resume else 0
        shown = module.protocol.criteria[MAIN].key
        progress = StageProgress(label, done, epochs, shown, options.enable_progress_bar)
        shares = NegativeShares(self.dataset.index(self.dataset.valid))
        monitor = Monitor(place, self.source, limit, shares, progress)
        callbacks = [module.default_sampler(), LossLog(), shares, progress, monitor]
        fit(module, data, callbacks, max(epochs, done), self.logger_for(label), resume, self.plugins)


def stage_data(trainer: TrainerSettings, dataset: Dataset) -> KGDataModule:
    data = KGDataModule(dataset, num_workers=count_workers(trainer, choose_device(trainer)))
    data.workers_must_pay = trainer.workers == "auto"
    return data


def stage_module(settings: Settings, name: str, data: KGDataModule) -> Contrastive:
    """A stage that asks only for the base class is trained by its model's own module, such as KOrderModule."""
    asked = settings.stages[name].module
    if settings.model.name in registry.built_in()["module"] and asked["name"] == "contrastive":
        own = registry.find("module", settings.model.name)
        if own.configure is Contrastive.configure:
            asked = {"name": settings.model.name}
    return registry.build("module", asked, data, StageOf(settings, name), settings.seed)


def _epochs_in(last_checkpoint: Path, checked: bool = True) -> int:
    return read_checkpoint(last_checkpoint, checked=checked)["epoch"] + 1
