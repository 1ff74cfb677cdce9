"""Timing a function, or whole training steps."""

import time

import torch
from cases import WARM_UP_STEPS, rate
from pytorch_lightning import Callback

from kgbench.data import KGDataModule
from kgbench.data.sources import load_dataset
from kgbench.models.logging_loss import LossLog
from kgbench.runs.device import prepare
from kgbench.runs.stages import stage_module
from kgbench.runs.trainer import fit

SECONDS = 6.0


def seconds_per_call(function, seconds=SECONDS / 2):
    """The mean, after one call to warm up."""
    return 1 / rate(lambda: (function(), 1)[1], 1, seconds)


def row(job, data, unit, ours, peer, theirs):
    """A comparison of two rates."""
    rates = {"per_second": ours, "peer": peer, "peer_per_second": theirs, "ratio": ours / theirs}
    return {"job": job, "data": data, "unit": unit, **rates}


class Clock(Callback):
    def __init__(self, limit):
        self.limit, self.steps, self.rows, self.started, self.seconds = limit, -WARM_UP_STEPS, 0, 0.0, 0.0

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        self.steps += 1
        if self.steps == 0:
            self.started = time.perf_counter()
        elif self.steps > 0:
            self.rows += len(batch.triples)
            self.seconds = time.perf_counter() - self.started
            trainer.should_stop = self.seconds > self.limit


class Training:
    """A stage's parts, by default the last stage's."""

    def __init__(self, settings, name=None, dataset=None):
        prepare(settings.trainer, torch.device("cpu"))
        dataset = dataset or load_dataset(**settings.data)
        self.data = KGDataModule(dataset.keeping({"valid": slice(0)}))  # so that nothing but training is timed
        self.module = stage_module(settings, name or [*settings.stages][-1], self.data)
        self.graph, self.sampler = self.data.dataset.graph, self.module.default_sampler()

    def timed(self, seconds=SECONDS):
        """Whole steps of a Lightning fit: sampling, forward, backward, update and logging."""
        fit(self.module, self.data, [self.sampler, LossLog(), clock := Clock(seconds)], epochs=10**6)
        return clock
