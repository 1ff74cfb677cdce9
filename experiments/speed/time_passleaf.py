"""A step at the paper's size, with a full pool at its largest share, against plain dense PyTorch."""

import time

import torch
from timing import Training, row, seconds_per_call
from torch import nn

from kgbench.negatives.ring import Ring
from kgbench.nn.batch import Labelled
from kgbench.runs.runner import configure

WIDTH, BATCH, PER_SIDE, CAPACITY, POOLED = 512, 512, 10, 10**7, 8192


def plain_seconds(graph, pool):
    """ComplEx: every corruption is scored without a gradient, and only the retained ones with it."""
    entities, relations = nn.Embedding(graph.num_entities, WIDTH), nn.Embedding(graph.num_relations, WIDTH)
    line, facts, confidences = nn.Linear(1, 1), torch.from_numpy(graph.triples), torch.from_numpy(graph.confidence)
    optimiser = torch.optim.Adam([entities.weight, relations.weight, *line.parameters()], fused=True)

    def f(triples):
        (a, b), (c, d), (u, v) = (
            table(ids).chunk(2, 1) for table, ids in zip((entities, relations, entities), triples.T, strict=True)
        )
        return line(((a * c - b * d) * u + (a * d + b * c) * v).sum(1, keepdim=True) / WIDTH)[:, 0].sigmoid()

    def step():
        rows, start = torch.randint(len(facts), (BATCH,)), int(torch.randint(CAPACITY // 2, ()))
        fresh = facts[rows].repeat(2 * PER_SIDE, 1)
        fresh[torch.arange(len(fresh)), 2 * (torch.arange(len(fresh)) % 2)] = torch.randint(
            graph.num_entities, (len(fresh),)
        )
        with torch.no_grad():
            pool.triples[-len(fresh) :], pool.labels[-len(fresh) :] = fresh, f(fresh)
        guesses = f(torch.cat([facts[rows], fresh[POOLED:], pool.triples[start : start + POOLED]]))
        errors = guesses - torch.cat(
            [confidences[rows], torch.zeros(len(fresh) - POOLED), pool.labels[start : start + POOLED]]
        )
        optimiser.zero_grad()
        (errors[:BATCH].square().mean() + errors[BATCH:].square().mean()).backward()
        optimiser.step()

    return seconds_per_call(step)


def measure(data, row_updates):
    full_share = "negatives.fill_from=1", "negatives.use_after=2", f"model.stages.train.row_updates={row_updates}"
    training = Training(configure([f"+experiment=passleaf_{data}", "schedule=paper", *full_share]))
    graph, pool, spent = training.graph, training.sampler, []
    triples = torch.from_numpy(graph.triples)[torch.randint(len(graph.triples), (CAPACITY,))]
    triples[:, 2] = torch.randint(graph.num_entities, (CAPACITY,))
    pool.ring, pool.use_after = Ring(CAPACITY, torch.device("cpu")), -100
    pool.ring.push(Labelled(triples, torch.rand(CAPACITY) / 10))

    def counted(function):
        def call(*arguments):
            started, result = time.perf_counter(), function(*arguments)
            spent.append(time.perf_counter() - started)
            return result

        return call

    pool.keep, pool.ring.take = counted(pool.keep), counted(pool.ring.take)
    clock, job = training.timed(), f"train passleaf, {'row' if row_updates else 'dense'} updates"
    rates = BATCH * clock.steps / clock.seconds, "plain", BATCH / plain_seconds(graph, pool.ring.rows)
    return row(job, data, "rows", *rates) | {"share_of_step": sum(spent[-2 * clock.steps :]) / clock.seconds}


def rows():
    yield from (measure(data, True) for data in ("nl27k", "cn15k", "ppi5k"))
    yield measure("nl27k", False)
