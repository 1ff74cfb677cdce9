"""A stage's first training steps and its ranks, on the CPU and on a device, from the same weights and batches."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor, nn

from kgbench.config.compose import flatten
from kgbench.config.settings import Settings
from kgbench.data import KGDataModule
from kgbench.data.dataset import Dataset
from kgbench.evaluation.ranker import rank_triples
from kgbench.nn.tensor_predictor import scores_to_rank
from kgbench.runs.stages import stage_module

BATCH_SIZE, NEGATIVES = 8, 4  # so few that a step leaves most rows of a table alone
_QUIET = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)


class Place(NamedTuple):
    device: torch.device
    trainer: Mapping[str, Any]  # the Trainer's arguments that choose it
    context: Callable[[], AbstractContextManager[Any]] = nullcontext


CPU = Place(torch.device("cpu"), {"accelerator": "cpu"})


class Outcome(Callback):
    """The first step's loss and gradients, the table rows that the second step read and moved, and the ranks."""

    ranks: np.ndarray

    def on_before_backward(self, trainer: Trainer, pl_module: Any, loss: Tensor) -> None:
        if trainer.global_step == 0:
            self.loss = loss.item()

    def on_before_optimizer_step(self, trainer: Trainer, pl_module: Any, optimizer: Any) -> None:
        if trainer.global_step == 0:
            self.gradients = [_gradient(weight) for weight in pl_module.parameters()]
        self.tables = [part.weight for part in pl_module.modules() if isinstance(part, nn.Embedding)]
        self.before = [table.detach().cpu().clone() for table in self.tables]
        self.read = [_rows_of(table) for table in self.tables]

    def on_train_end(self, trainer: Trainer, pl_module: Any) -> None:
        self.moved = [(table.detach().cpu() != old).any(1) for table, old in zip(self.tables, self.before, strict=True)]


def _gradient(weight: Tensor) -> Tensor:
    return torch.zeros(weight.shape) if weight.grad is None else weight.grad.cpu().to_dense().clone()


def _rows_of(table: Tensor) -> Tensor:
    """(rows,) bool: those that its gradient has."""
    if table.grad is None or not table.grad.is_sparse:
        return torch.ones(len(table), dtype=torch.bool)
    return torch.zeros(len(table), dtype=torch.bool).index_fill_(0, table.grad.coalesce().indices()[0], True)


def outcome(
    place: Place,
    settings: Settings,
    name: str,
    dataset: Dataset,
    state: Mapping[str, Any] | None,
    rows: int,
    *callbacks: Callback,
) -> Outcome:
    """Of stage `name`, from `state` or else its own start, ranking so many validation rows. All in fp32."""
    data, found = KGDataModule(dataset, BATCH_SIZE), Outcome()
    module = stage_module(_repeatable(settings, name), name, data)
    if state is not None:
        module.network.load_state_dict(state)
    with place.context():
        predictor = module.network.to(place.device).predictor(2 * rows)
        found.ranks = rank_triples(scores_to_rank(predictor), dataset.valid[:rows], dataset.known).filtered
        options = {"max_steps": 2, "limit_val_batches": 0, "gradient_clip_val": settings.trainer.gradient_clip_val}
        Trainer(**place.trainer, **options, **_QUIET, devices=1, callbacks=[*callbacks, found]).fit(module, data)
    return found


def _repeatable(settings: Settings, name: str) -> Settings:
    """Without dropout, which each device draws in its own way."""
    settings = settings.model_copy(deep=True)
    stage = settings.stages[name]
    stage.negatives, stage.shared_negatives = NEGATIVES, stage.shared_negatives and NEGATIVES
    for key, _ in list(flatten(stage.network)):
        if key.endswith("dropout"):
            *path, last = key.split(".")
            section = stage.network
            for step in path:
                section = section[step]
            section[last] = 0.0
    return settings


class Agreement(NamedTuple):
    loss: float  # the relative error
    gradients: float  # the largest relative error of any weight's
    stray_rows: int  # of tables, that the device moved and the CPU's step did not read
    ranks: float  # the share that are equal

    @classmethod
    def of(cls, cpu: Outcome, other: Outcome) -> "Agreement":
        # A gradient that is zero but for rounding, as a bias's before a batch norm is, is measured against them all.
        floor = 1e-3 * torch.stack([gradient.norm() for gradient in cpu.gradients]).norm() + 1e-12
        pairs = zip(cpu.gradients, other.gradients, strict=True)
        return cls(
            abs(other.loss - cpu.loss) / max(abs(cpu.loss), 1e-3),
            float(torch.stack([(theirs - own).norm() / (own.norm() + floor) for own, theirs in pairs]).max()),
            sum(int((moved & ~read).sum()) for moved, read in zip(other.moved, cpu.read, strict=True)),
            float(np.mean(cpu.ranks == other.ranks)),
        )

    @property
    def holds(self) -> bool:
        """Rounding may flip a ReLU, or two scores that are all but equal."""
        return self.loss < 1e-3 and self.gradients < 0.02 and not self.stray_rows and self.ranks >= 0.95
