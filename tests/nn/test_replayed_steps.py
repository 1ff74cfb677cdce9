"""Replayed steps give what plain ones do."""

import functools

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback, Trainer
from stand_in import DEVICE, stand_in
from torch.testing import assert_close

from kgbench.data import KGDataModule
from kgbench.data.sources import load_dataset
from kgbench.kernels.dispatch import plain_definitions
from kgbench.kernels.replay import Replays
from kgbench.nn import replayed_steps
from kgbench.nn.lookups import mark_lookups
from kgbench.runs.runner import configure
from kgbench.runs.stages import stage_module

CASES = [
    "model=complex",
    "model=complex negatives=all",
    "model=distmult negatives=loguniform negatives.n=16",
    "model=rotate",
    "model=transe",
    "model=transe negatives=uniform negatives.n=1",
    "model=distmult negatives=bernoulli negatives.n=8",
]
family = functools.cache(lambda: load_dataset("family", size=700))


def module_of(case, batch_size):
    settings, data = configure([*case.split(), "schedule=smoke"]), KGDataModule(family(), batch_size)
    return stage_module(settings, next(iter(settings.stages)), data), data


@pytest.mark.parametrize("case", CASES)
def test_a_step_of_fixed_shapes_has_the_plain_gradients_and_never_needs_the_host(case, monkeypatch):
    module, _ = module_of(case, 8)
    feeder, network = module.data_module(family().graph), module.network
    feeder.draw = module.default_sampler().draw_in
    batch = feeder.batch(np.arange(8), 0)
    (expected := module.training_step(batch, 0)).backward()
    gradients = [weight.grad for weight in network.parameters()]

    monkeypatch.setattr(replayed_steps, "replayable", lambda tensor: True)
    with stand_in() as device:
        mark_lookups(network.to(DEVICE).encoder.entities)
        steps = replayed_steps.ReplayedSteps(network, module._plain_loss, None)
        # A graph's inputs are copies, which the host cannot read without waiting.
        steps.steps = lambda key, step, *inputs: step(*(None if each is None else each.clone() for each in inputs))
        device.reset()
        loss = steps.loss(batch.sent_to(DEVICE))
        assert (device.waits, steps.give_gradients(None)) == ([], True)
        assert_close(loss.cpu(), expected.detach())
        for weight, gradient in zip(network.parameters(), gradients, strict=True):
            assert_close(None if weight.grad is None else weight.grad.cpu(), gradient, atol=1e-5, rtol=1e-3)
        (rows,) = (rows for _, rows in steps.gradients.rows_read if rows is not None)
        assert set(rows.tolist()) == set(batch.entities()[0])


@pytest.mark.gpu
def test_a_replay_reads_new_inputs_and_calls_no_python():
    replays, calls = Replays(), []

    def double(values):
        calls.append(len(values))
        return 2 * values

    for number in range(6):
        for size in (2, 3):
            assert replays("double", double, torch.full((size,), number, device="cuda")).tolist() == [2 * number] * size
    assert calls == [2, 3] * 3


class Meddler(Callback):
    """Does what users' callbacks do: it reads gradients, and moves a weight elsewhere."""

    def __init__(self):
        self.norms, self.replayed = [], 0

    def on_before_optimizer_step(self, trainer, pl_module, optimizer):
        self.norms.append(pl_module.network.encoder.relations.grad.norm().item())
        self.replayed += optimizer.replays is not None

    def on_train_epoch_end(self, trainer, pl_module):
        relations = pl_module.network.encoder.relations
        relations.data = 0.9 * relations.data


@pytest.mark.gpu
@pytest.mark.parametrize("options", [{}, {"precision": "16-mixed", "gradient_clip_val": 0.05}])
@pytest.mark.parametrize("case", CASES)
def test_replayed_training_ends_where_plain_training_does(case, options):
    def fit():
        module, data = module_of(case, 48)
        quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
        limits = {"accelerator": "cuda", "devices": 1, "max_epochs": 2, "limit_val_batches": 0}
        Trainer(**limits, **quiet, **options, callbacks=[meddler := Meddler()]).fit(module, data)
        return torch.cat([weight.detach().flatten() for weight in module.parameters()]), meddler

    with plain_definitions():
        expected, plain = fit()
    found, replayed = fit()
    assert (plain.replayed, replayed.replayed > len(replayed.norms) / 2) == (0, True)
    assert replayed.norms == pytest.approx(plain.norms, rel=0.02)
    assert (found - expected).norm() < 0.02 * expected.norm()
