"""Timing a function, or whole training steps."""

import time

import torch
from cases import WARM_UP_STEPS, rate
from pytorch_lightning import Callback

from kgbench.data.sources import load_dataset
from kgbench.training.device import prepare
from kgbench.training.lightning import fit
from kgbench.training.parts import Order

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

    def __init__(self, settings, name=None, graph=None):
        prepare(settings.trainer, torch.device("cpu"))
        self.graph = graph or load_dataset(**settings.data).graph
        self.order = Order(settings, name or [*settings.stages][-1], self.graph, 10**6)
        _, self.module, self.sampler, self.data = self.parts = self.order.build()

    def timed(self, seconds=SECONDS):
        """Whole steps of a Lightning fit: sampling, forward, backward and update."""
        fit(self.order, self.parts, [clock := Clock(seconds)], torch.device("cpu"))
        return clock
