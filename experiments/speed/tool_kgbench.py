"""The jobs in kgbench. With `plain`, every kernel is replaced by its PyTorch definition, and Adam is dense."""

import contextlib
import itertools
import time

import numpy as np
import torch
from cases import QUERIES, SECONDS, once, rate
from timing import Training

import kgbench
import kgbench.data.own
from kgbench import registry
from kgbench.data.dataset import Dataset
from kgbench.evaluation.ranker import rank_triples
from kgbench.graph.relabel import relabel
from kgbench.graph.triples import TAIL
from kgbench.inference.answers import answer
from kgbench.inference.eligibility import Eligibility
from kgbench.kernels.dispatch import plain_definitions
from kgbench.kernels.messages import reduce_messages
from kgbench.negatives.sampler import Wanted
from kgbench.runs.runner import configure

relabel(np.arange(2))  # numba loads its compiler at the first call, which is part of importing it


def settings_of(case, precision):
    overrides = [f"model={case.model}", f"data={case.data}", f"trainer.precision={precision}", "trainer=cpu"]
    if case.peers == "plain":
        settings = configure(overrides)
        return settings, "encoder" if "encoder" in settings.stages else "train"
    name = case.model if case.model in ("transe", "convkb") else "train"
    stage = {
        "batch_size": case.batch_size,
        "loss.name": case.loss,
        "optimiser": "adam",
        "lr": 0.001,
        "shared_negatives": "null",
    }
    overrides += [f"model.stages.{name}.{key}={value}" for key, value in stage.items()]
    overrides += [f"model.width={case.width + (case.model == 'conve')}", "model.loop_bias=false"]
    overrides += (
        ["negatives=all"] if case.negatives == "all" else ["negatives=uniform", f"negatives.n={case.negatives}"]
    )
    if name == "train":
        overrides += [
            "model.n3=0",
            "model.l2=0",
            "model.relation_loss=0",
            f"model.reciprocal={case.negatives == 'all' or case.model == 'conve'}",
        ]
    overrides += ["+model.stages.train.network.encoder.unit=false"] * (case.model in ("rotate", "conve"))
    overrides += {
        "convkb": [f"model.filters={case.filters}", "model.stages.convkb.network.scorer.dropout=0.3"],
        "conve": [f"model.scorer.filters={case.filters}", "model.scorer.rows=10"],
        "compgcn": ["model.composition=mult", "model.scorer.name=distmult", "model.hide_targets=false"],
    }.get(case.model, [])
    return configure(overrides), name


def dataset_of(data):
    return Dataset(
        "",
        range(data.entities),
        range(data.relations),
        *(split.numpy() for split in (data.train, data.valid, data.test)),
    )


def network_of(case, dataset, precision):
    settings, name = settings_of(case, precision)
    name = "convkb" if case.model == "korder" else name  # the stage that is tested
    return registry.build("network", settings.stages[name].network, dataset.graph)


def time_train(case, data, precision, plain=False):
    settings, name = settings_of(case, precision)
    settings.stages[name].row_updates &= not plain
    with plain_definitions() if plain else contextlib.nullcontext():
        clock = Training(settings, name, None if case.model == "passleaf" else dataset_of(data)).timed(SECONDS)
    return clock.rows / clock.seconds / (2 if case.model == "passleaf" else 1)  # which lists each fact twice


def time_rank(case, data, precision, plain=False):
    """The whole test set in both directions, with the index of the known facts and any that the scorer builds.

    Where that would take minutes, a part of the rows stands for all, and the set-up still counts once.
    """
    dataset = dataset_of(data)
    network, rows = network_of(case, dataset, precision), dataset.test
    part = rows[1 : 9 if case.model == "snri" else 513 if plain else None]
    with plain_definitions() if plain else contextlib.nullcontext():
        rank_triples(network.predictor(1000).score_all, rows[:1], dataset.index(rows))  # loads the kernels
        started = time.perf_counter()
        rank_triples(score_all := network.predictor(2 * len(rows)).score_all, rows[:1], dataset.known)
        set_up = time.perf_counter() - started
        rest = (len(rows) - 1) / once(lambda: rank_triples(score_all, part, dataset.known), len(part))
    return 2 * len(rows) / (set_up + rest)


def time_top(case, data, precision):
    dataset = dataset_of(data)
    network, queries = network_of(case, dataset, precision), dataset.test[:QUERIES]
    eligible = Eligibility(dataset, dataset.graph)
    answer(network.predictor(1), queries[:1], TAIL, 10, eligible, None)
    return once(lambda: answer(network.predictor(QUERIES), queries, TAIL, 10, eligible, None), QUERIES)


def time_pass(case, data, precision):
    """One layer's messages, forward and backward."""
    edges = network_of(type(case)("", case.model, case.data, "plain"), dataset_of(data), precision).edges
    inputs = [
        torch.randn(case.batch_size, count, case.width, requires_grad=True)
        for count in (data.entities, 2 * data.relations)
    ]
    hidden, gradient = torch.zeros(case.batch_size, 4, dtype=torch.long), torch.randn(inputs[0].shape)
    return rate(lambda: len(torch.autograd.grad(reduce_messages(*inputs, edges, hidden), inputs, gradient)[0]))


def time_load(case, data, precision, **shares):
    rows = len(data.train) + len(data.valid) + len(data.test)
    return rate(lambda: kgbench.dataset(data.file, **shares or {"valid": 0, "test": 0}) and rows, 1, 1)


def time_split(case, data, precision):
    return time_load(case, data, precision, valid=0.1, test=0.1)


def time_sample(case, data, precision):
    graph, seeds = dataset_of(data).graph, itertools.count()
    sampler = registry.build(
        "sampler", {"name": "uniform", "spare_known": case.model == "filtered"}, graph, Wanted(case.negatives)
    )
    batches = itertools.cycle(np.split(graph.triples[: 200 * case.batch_size], 200))
    return rate(lambda: sampler.draw(next(batches), next(seeds)).ids.numel())
