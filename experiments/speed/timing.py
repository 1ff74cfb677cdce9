"""Timing a function, or whole training steps."""

import time

import torch
from cases import SECONDS, WARM_UP_STEPS
from pytorch_lightning import Callback

from kgbench import registry
from kgbench.data.sources import load_dataset
from kgbench.negatives.sampler import Wanted
from kgbench.training.lightning import fit


def seconds_per_call(function, seconds=SECONDS / 2):
    """The mean, after one call to warm up."""
    function()
    calls, started = 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        function()
        calls += 1
    return (time.perf_counter() - started) / calls


def row(job, data, unit, ours, peer, theirs):
    """A comparison of two rates."""
    rates = {"per_second": ours, "peer": peer, "peer_per_second": theirs, "ratio": ours / theirs}
    return {"job": job, "data": data, "unit": unit, **rates}


class Clock(Callback):
    def __init__(self):
        self.steps, self.rows, self.started, self.seconds = -WARM_UP_STEPS, 0, 0.0, 0.0

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        self.steps += 1
        if self.steps == 0:
            self.started = time.perf_counter()
        elif self.steps > 0:
            self.rows += len(batch.triples)
            self.seconds = time.perf_counter() - self.started
            trainer.should_stop = self.seconds > SECONDS


class Training:
    """A stage's parts, by default the last stage's."""

    def __init__(self, settings, stage=None):
        self.settings, stage = settings, stage or [*settings.stages.values()][-1]
        self.graph = graph = load_dataset(**settings.data).graph
        self.module = registry.build("module", stage.module, registry.build("network", stage.network, graph), stage, 0)
        wanted = Wanted(stage.negatives, stage.shared_negatives, stage.loop_negatives)
        self.sampler, self.data = (
            registry.build("sampler", settings.sampler, graph, wanted),
            self.module.data_module(graph),
        )

    def timed(self):
        """Whole steps of a Lightning fit: sampling, forward, backward and update."""
        clock = Clock()
        fit(self.module, self.data, [self.sampler, clock], self.settings.trainer, torch.device("cpu"), 10**6, None)
        return clock
