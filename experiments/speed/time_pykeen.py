"""Time one job in PyKEEN: python time_pykeen.py JOB TRIPLES.npz. It runs in the peers' own environment."""

import contextlib
import sys
import time

import numpy as np
import torch
from cases import RANKING, SECONDS, TRAINING, WARM_UP_STEPS, report
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import ConvKB, TransE
from pykeen.training import SLCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory


class TimeIsUp(Exception):
    pass


class Clock(TrainingCallback):
    def __init__(self):
        super().__init__()
        self.steps, self.rows, self.started, self.seconds = 0, 0, 0.0, 0.0

    def on_batch(self, epoch, batch, batch_loss, **_):
        self.steps += 1
        if self.steps == WARM_UP_STEPS:
            self.started = time.perf_counter()
        elif self.steps > WARM_UP_STEPS:
            self.rows += len(batch["positives"])
            self.seconds = time.perf_counter() - self.started
            if self.seconds > SECONDS:
                raise TimeIsUp


def make_model(case, factory):
    common = {"triples_factory": factory, "embedding_dim": case.width, "random_seed": 0}
    if case.model == "transe":
        return TransE(**common, scoring_fct_norm=1, loss="marginranking")
    return ConvKB(**common, num_filters=case.filters, hidden_dropout_rate=case.dropout, loss="softplus")


def train(case, factory, splits):
    model, clock = make_model(case, factory), Clock()
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adam(model.get_grad_params(), lr=1e-3, fused=True),
        negative_sampler_kwargs={"num_negs_per_pos": case.negatives, "filtered": True},
        automatic_memory_optimization=False,
    )
    with contextlib.suppress(TimeIsUp):
        loop.train(factory, 10**6, case.batch_size, use_tqdm=False, callbacks=clock, pin_memory=False)
    return clock.rows / clock.seconds


def rank(case, factory, splits):
    model = make_model(case, factory)
    rows, batch_size, slice_size = (64, 4, None) if case.model == "transe" else (1, 1, 50_000 // case.filters)
    started = time.perf_counter()
    RankBasedEvaluator().evaluate(
        model,
        splits["test"][:rows],
        batch_size=batch_size,
        slice_size=slice_size,
        use_tqdm=False,
        additional_filter_triples=list(splits.values()),
    )
    return 2 * rows / (time.perf_counter() - started)


if __name__ == "__main__":
    job, arrays = sys.argv[1], np.load(sys.argv[2])
    splits = {split: torch.from_numpy(arrays[split]) for split in ("train", "valid", "test")}
    factory = CoreTriplesFactory.create(splits["train"], *arrays["sizes"].tolist())
    report(train(TRAINING[job], factory, splits) if job in TRAINING else rank(RANKING[job], factory, splits))
