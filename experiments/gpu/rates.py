"""Rates on a device: of kgbench's whole training steps and its ranking, and of PyG's."""

import itertools
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from torch_geometric.nn import kge

from kgbench.config.settings import Settings
from kgbench.data.dataset import Dataset
from kgbench.evaluation.ranker import rank_triples
from kgbench.models.logging_loss import LossLog
from kgbench.nn.tensor_predictor import scores_to_rank
from kgbench.nn.weights import Weights
from kgbench.runs.device import choose_device, prepare
from kgbench.runs.stages import stage_data, stage_module
from kgbench.runs.trainer import fit

PYG = {"transe": kge.TransE, "distmult": kge.DistMult, "complex": kge.ComplEx, "rotate": kge.RotatE}
WIDTH, BATCH_SIZE = 200, 512
FACTS = 300_000  # beside PyG: about FB15k-237's
_WARM_UP_STEPS = 2


def now(device: torch.device) -> float:
    """Once the device has done all that is queued."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def per_second(job: Callable[[], int], device: torch.device, seconds: float) -> float:
    """`job` says how many units it did."""
    job()
    units, started = 0, now(device)
    while not units or time.perf_counter() - started < seconds:
        units += job()
    return units / (now(device) - started)


class Clock(Callback):
    """After warming up it counts the waits of one step, on CUDA, and then the rows per second."""

    waits: int | None = None

    def __init__(self, seconds: float) -> None:
        self.seconds, self.steps, self.rows, self.listening = seconds, -_WARM_UP_STEPS, 0, ExitStack()

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self.steps += 1
        self.listening.close()
        if self.steps == -1 and pl_module.device.type == "cuda":
            self.listening.enter_context(self._counting_waits())
        elif self.steps == 0:
            self.started = now(pl_module.device)
        elif self.steps > 0:
            self.rows += len(batch.triples)
            if time.perf_counter() - self.started > self.seconds:
                self.rate, trainer.should_stop = self.rows / (now(pl_module.device) - self.started), True

    def on_exception(self, *arguments: Any) -> None:
        self.listening.close()

    @contextmanager
    def _counting_waits(self) -> Iterator[None]:
        with warnings.catch_warnings(record=True, action="always") as caught:
            torch.cuda.set_sync_debug_mode("warn")
            yield
            torch.cuda.set_sync_debug_mode("default")
        self.waits = sum("called a synchronizing" in str(warning.message) for warning in caught)


def training(settings: Settings, name: str, dataset: Dataset, seconds: float) -> Clock:
    """Whole steps of the command line's Trainer, sampling included."""
    prepare(settings.trainer, choose_device(settings.trainer))
    data = stage_data(settings.trainer, dataset.keeping({"valid": slice(0)}))
    module = stage_module(settings, name, data)
    fit(module, data, [module.default_sampler(), LossLog(), clock := Clock(seconds)], epochs=10**6)
    return clock


def ranking(settings: Settings, name: str, dataset: Dataset, seconds: float, rows: int | None = None) -> float:
    """Queries per second: filtered, and of both sides."""
    device, triples = choose_device(settings.trainer), dataset.valid[:rows]
    network = Weights(settings.stages[name].network, {}, device).network(dataset.graph)
    scores = scores_to_rank(network.predictor(2 * len(triples)))
    return per_second(lambda: rank_triples(scores, triples, dataset.known).higher.size, device, seconds)


def like_pyg(settings: Settings) -> Settings:
    """Its job: Adam in fp32 on a margin loss, with one negative, and neither penalties nor reverse relations."""
    settings = settings.model_copy(deep=True)
    (stage,) = settings.stages.values()
    stage.network |= {"reciprocal": False, "loop_bias": False, "l2": 0.0, "n3": 0.0, "relation_loss": 0.0}
    stage.network["encoder"]["width"], stage.loss = WIDTH, {"name": "margin", "margin": 1.0}
    stage.batch_size, stage.negatives, stage.shared_negatives, stage.optimiser = BATCH_SIZE, 1, None, "adam"
    stage.lr, settings.trainer.precision = 0.001, "32-true"
    return settings


def of_pyg(model: str, dataset: Dataset, device: torch.device, seconds: float) -> tuple[float, float]:
    """Rows trained and queries ranked per second, with the facts on the device. It ranks tails, and filters nothing."""
    width = WIDTH // (2 if model in ("complex", "rotate") else 1)
    network = PYG[model](dataset.num_entities, dataset.num_relations, width).to(device)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    train, valid = (torch.tensor(rows, device=device) for rows in (dataset.train, dataset.valid[:64]))

    batches = itertools.cycle(train[torch.randperm(len(train), device=device)].split(BATCH_SIZE))

    def steps() -> int:
        for batch in (taken := list(itertools.islice(batches, 10))):
            optimiser.zero_grad()
            network.loss(*batch.T).backward()
            optimiser.step()
        return sum(map(len, taken))

    def rank() -> int:
        network.test(*valid.T, batch_size=dataset.num_entities, log=False)
        return len(valid)

    return per_second(steps, device, seconds), per_second(rank, device, seconds)
