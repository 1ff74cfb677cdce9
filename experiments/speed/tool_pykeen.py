"""The jobs in PyKEEN. It trains on unfiltered negatives, its fastest, with fused Adam and without regularisers."""

import contextlib
import itertools
import logging
import time

import torch
from cases import QUERIES, SECONDS, WARM_UP_STEPS, once, rate
from pykeen.evaluation import RankBasedEvaluator
from pykeen.models import model_resolver
from pykeen.regularizers import NoRegularizer
from pykeen.sampling import BasicNegativeSampler
from pykeen.training import LCWATrainingLoop, SLCWATrainingLoop, TrainingCallback
from pykeen.triples import CoreTriplesFactory, TriplesFactory

VARIANTS = {"rank": [{"batch_size": 2}, {"batch_size": 128}], "top": [{"batch_size": 2}, {"batch_size": 256}]}
NO_PENALTY = {"regularizer": "no", "regularizer_kwargs": {"weight": 0.0}}
LOSSES = {"margin": "marginranking", "logistic": "softplus", "adversarial": "nssa", "softmax": "crossentropy"}
logging.disable(logging.WARNING)


class Done(Exception):
    pass


class Clock(TrainingCallback):
    def __init__(self, batch_size):
        super().__init__()
        self.batch_size, self.steps, self.started, self.seconds = batch_size, -WARM_UP_STEPS, 0.0, 0.0

    def on_batch(self, epoch, batch, batch_loss, **_):
        self.steps += 1
        if self.steps == 0:
            self.started = time.perf_counter()
        elif self.steps > 0 and (seconds := time.perf_counter() - self.started) > SECONDS:
            self.per_second = self.steps * self.batch_size / seconds
            raise Done


def factory_of(data, inverse=False):
    return CoreTriplesFactory.create(data.train, data.entities, data.relations, create_inverse_triples=inverse)


def model_of(case, data):
    factory = factory_of(data, case.negatives == "all" or case.model in ("conve", "compgcn"))
    options = {
        "transe": {"scoring_fct_norm": 1},
        "distmult": NO_PENALTY,
        "complex": NO_PENALTY,
        "convkb": {"num_filters": case.filters, "hidden_dropout_rate": 0.3, "regularizer": NoRegularizer()},
        "conve": {"output_channels": case.filters, "embedding_height": 10},
        "compgcn": {"encoder_kwargs": {"num_layers": 1, "layer_kwargs": {"composition": "multiplication"}}},
    }.get(case.model, {})
    width = case.width // (2 if case.model in ("complex", "rotate") else 1)
    common = {"triples_factory": factory, "embedding_dim": width, "loss": LOSSES[case.loss], "random_seed": 0}
    return model_resolver.make(case.model, options | common), factory


def train(model, factory, optimiser, batch_size, negatives, callback):
    common = {
        "model": model,
        "triples_factory": factory,
        "optimizer": optimiser,
        "automatic_memory_optimization": False,
    }
    sampled = {"negative_sampler_kwargs": {"num_negs_per_pos": negatives}}
    loop = LCWATrainingLoop(**common) if negatives == "all" else SLCWATrainingLoop(**common, **sampled)
    with contextlib.suppress(Done):
        loop.train(factory, 10**6, batch_size, use_tqdm=False, callbacks=callback, pin_memory=False)


def time_train(case, data):
    (model, factory), clock = model_of(case, data), Clock(case.batch_size)
    train(
        model,
        factory,
        torch.optim.Adam(model.get_grad_params(), 1e-3, fused=True),
        case.batch_size,
        case.negatives,
        clock,
    )
    return clock.per_second


def evaluate(model, data, rows, batch_size, slice_size=None):
    others = [data.train, data.valid, data.test]
    options = {
        "batch_size": batch_size,
        "slice_size": slice_size,
        "use_tqdm": False,
        "additional_filter_triples": others,
    }
    return RankBasedEvaluator(metrics=["inverse_harmonic_mean_rank"], add_defaults=False).evaluate(
        model, rows, **options
    )


def time_rank(case, data, batch_size):
    """The rate on more rows less the time on few, so that its set-up costs it nothing."""
    model, _ = model_of(case, data)
    batch_size, slices = (1, 1000) if case.model == "convkb" else (batch_size, None)
    few, seconds = batch_size, []
    for rows in itertools.chain([few], (few * 3**power for power in itertools.count(1))):
        seconds.append(1 / once(lambda rows=rows: evaluate(model, data, data.test[:rows], batch_size, slices), 1))
        if seconds[-1] - seconds[0] > SECONDS / 2 or rows >= len(data.test):
            return 2 * (min(rows, len(data.test)) - few) / (seconds[-1] - seconds[0])


@torch.inference_mode()
def time_top(case, data, batch_size):
    model, batches = model_of(case, data)[0].eval(), itertools.cycle(data.test[:QUERIES, :2].split(batch_size))
    return rate(lambda: len(model.predict_t(next(batches)).topk(10).indices))


def time_load(case, data):
    return rate(lambda: TriplesFactory.from_path(data.file).num_triples, 0, 1)


def time_split(case, data):
    return rate(
        lambda: sum(
            part.num_triples for part in TriplesFactory.from_path(data.file).split([0.8, 0.1, 0.1], random_state=0)
        ),
        0,
        1,
    )


def time_sample(case, data):
    sizes = {"mapped_triples": data.train, "num_entities": data.entities, "num_relations": data.relations}
    sampler = BasicNegativeSampler(**sizes, num_negs_per_pos=case.negatives, filtered=case.model == "filtered")
    batches = itertools.cycle(data.train[: 200 * case.batch_size].split(case.batch_size))
    return rate(lambda: sampler.sample(next(batches))[0].numel() // 3)
