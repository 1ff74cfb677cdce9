"""Running a model's stages in turn: each is found finished, taken from a neighbouring run, resumed or trained."""

import gc
import itertools
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import torch

from kgbench.checkpoints import Checkpoint, read_checkpoint, weights_digest, write_checkpoint
from kgbench.config.identity import stage_key
from kgbench.config.settings import Settings
from kgbench.data.dataset import Dataset
from kgbench.errors import InputError
from kgbench.evaluation.protocol import MAIN, Protocol
from kgbench.folder import BEST, LAST, RunFolder, share_file
from kgbench.nn.network import Network
from kgbench.reporting.progress import StageProgress
from kgbench.reporting.terminal import note
from kgbench.training.budget import Budget
from kgbench.training.lightning import fit
from kgbench.training.monitor import Monitor, Row
from kgbench.training.parts import Order
from kgbench.training.ranks import Ranks
from kgbench.training.shares import NegativeShares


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
    dataset: Dataset
    folder: RunFolder
    ranks: Ranks
    source: str
    log: Callable[[str, Row], None]
    selection: Protocol | None  # without it, a stage keeps its last epoch
    budget: Budget | None
    deadline: float | None  # by `time.perf_counter`; the stages share equally what is left until then
    label: str = ""  # sets a refit apart from the first fit

    def run(self, epochs: dict[str, int]) -> list[Trained]:
        finished: list[Trained] = []
        for name in self.settings.stages:
            parent = Checkpoint(finished[-1].checkpoint).network(self.dataset.graph) if finished else None
            key = stage_key(self.settings, self.dataset.sha256, name, weights_digest(parent) if parent else None)
            # Which epoch a refit stops at is decided elsewhere, and it keeps no other.
            place = self.folder.stage(f"{self.label}{name}-{epochs[name]}" if self.label else name, key)
            if not place.exists() and self.settings.reuse and self.budget is None:
                self._take_from_neighbour(name, place, epochs[name])
            if not self._is_finished(name, place, epochs[name]):
                with torch.random.fork_rng(devices=[self.ranks.device] if self.ranks.device.type == "cuda" else []):
                    self._train(name, place, epochs[name], parent, len(epochs) - len(finished))
            finished.append(Trained.read(name, place / BEST))
        return finished

    def _is_finished(self, name: str, place: Path, epochs: int) -> bool:
        if not (place / BEST).exists():
            return False
        done = Trained.read(name, place / BEST)
        if done.epochs > epochs:
            note(f"Stage {name} is kept at the {done.epochs} epochs it has. For {epochs}, choose a new run_dir.")
        return done.converged or (done.epochs >= epochs and not done.cut_short)

    def _take_from_neighbour(self, name: str, place: Path, epochs: int) -> None:
        for other in sorted(self.folder.path.absolute().parent.glob(f"*/stages/{place.name}")):
            if other.stat().st_uid != os.getuid():  # in a shared folder, another user's weights are not to be trusted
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
        for passes in (2**power for power in itertools.count()):
            resumed = read_checkpoint(place / LAST, lazily=False) if (place / LAST).exists() else None
            order = Order(self.settings, name, self.dataset.graph, epochs, None, resumed, passes)
            if self.budget is not None and self.deadline is not None:
                deadline = (now := time.perf_counter()) + max(0, self.deadline - now) / stages_left
                order = replace(order, deadline=deadline, validation_seconds=self.budget.validation_seconds(name))
            try:
                return self._fit(order, place, parent)
            except torch.OutOfMemoryError as error:
                rows = min(order.stage.batch_size or len(order.graph.triples), len(order.graph.triples))
                if self.ranks.place.ranks > 1 or 4 * passes > rows:
                    raise InputError(
                        f"Stage {name} does not fit on the GPU. Lower its batch_size, or model.width."
                    ) from error
            note(f"A batch does not fit on the GPU, so each step now takes {2 * passes} passes.")
            gc.collect()

    def _fit(self, order: Order, place: Path, parent: Network | None) -> None:
        shown, label = self.selection.criteria[MAIN].key if self.selection else None, self.label + order.name
        progress = StageProgress(
            label, order.epochs_done, order.epochs, shown, self.settings.trainer.enable_progress_bar
        )

        def report(row: Row) -> None:
            progress.show(row)
            self.log(label, row)

        with progress:
            with self.ranks.training(order):
                parts, shares = order.build(), NegativeShares(self.dataset.index(self.dataset.valid))
                monitor = Monitor(parts.network, self.selection, shares, order, place / LAST, report)
                if parent is not None and order.checkpoint is None:
                    parts.network.start_from(parent)
                fit(order, parts, [shares, monitor, progress], self.ranks.device, self.ranks.place)
            parts.network.to(self.ranks.device)  # Lightning hands it back on the CPU
            best = monitor.finish()
        record = {
            "best_epoch": best[MAIN]["epoch"],
            "history": monitor.history,
            "peak_memory_mb": monitor.peak_memory_mb,
            "source": self.source,
        }
        kept = {f"{key}s": {purpose: each[key] for purpose, each in best.items()} for key in ("state", "epoch")}
        write_checkpoint(place / BEST, {"network": order.stage.network, **kept, "record": record})


def _epochs_in(last_checkpoint: Path) -> int:
    return read_checkpoint(last_checkpoint)["epoch"] + 1
