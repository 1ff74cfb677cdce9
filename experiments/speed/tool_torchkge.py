"""The jobs in TorchKGE. Its negatives are unfiltered."""

import itertools
from collections import defaultdict

import pandas as pd
import torch
from cases import QUERIES, rate
from torchkge import KnowledgeGraph, LinkPredictionEvaluator, LogisticLoss, MarginLoss, models
from torchkge.data_structures import SmallKG
from torchkge.sampling import UniformNegativeSampler

VARIANTS = {"rank": [{"batch_size": 1}, {"batch_size": 8}], "top": [{"batch_size": 1}, {"batch_size": 8}]}


def model_of(case, data):
    sizes = data.entities, data.relations
    return {
        "transe": lambda: models.TransEModel(case.width, *sizes, "L1"),
        "distmult": lambda: models.DistMultModel(case.width, *sizes),
        "complex": lambda: models.ComplExModel(case.width // 2, *sizes),
        "convkb": lambda: models.ConvKBModel(case.width, case.filters, *sizes),
    }[case.model]()


def graph_of(triples, data):
    graph = SmallKG(triples[:, 0], triples[:, 2], triples[:, 1])
    graph.n_ent, graph.n_facts = data.entities, len(triples)
    return graph


def batches(case, data):
    while True:
        for batch in data.train[torch.randperm(len(data.train))].split(case.batch_size):
            yield batch[:, 0], batch[:, 2], batch[:, 1]


def time_train(case, data):
    model, rows = model_of(case, data), batches(case, data)
    sampler = UniformNegativeSampler(graph_of(data.train, data), n_neg=case.negatives)
    criterion = MarginLoss(1.0) if case.loss == "margin" else LogisticLoss()
    optimiser = torch.optim.Adam(model.parameters(), fused=True)

    def step():
        optimiser.zero_grad()
        batch = next(rows)
        criterion(*model(*batch, *sampler.corrupt_batch(*batch))).backward()
        optimiser.step()
        return len(batch[0])

    return rate(step)


@torch.no_grad()
def time_rank(case, data, batch_size):
    """Building its filter is not counted."""
    model, heads, tails = model_of(case, data).eval(), defaultdict(set), defaultdict(set)
    for h, r, t in torch.cat([data.train, data.valid, data.test]).tolist():
        heads[t, r].add(h)
        tails[h, r].add(t)
    parts = itertools.cycle(data.test.split(16))

    def step():
        graph = graph_of(next(parts), data)
        graph.dict_of_heads, graph.dict_of_tails = heads, tails
        LinkPredictionEvaluator(model, graph).evaluate(batch_size, verbose=False)
        return 2 * graph.n_facts

    return rate(step, 1)


@torch.no_grad()
def time_top(case, data, batch_size):
    """As its EntityInference does, but with `topk` in place of a sort."""
    model, parts = model_of(case, data).eval(), itertools.cycle(data.test[:QUERIES].split(batch_size))

    def step():
        h, r, t = next(parts).T
        heads, _, relations, candidates = model.inference_prepare_candidates(h, t, r, entities=True)
        return len(model.inference_scoring_function(heads, candidates, relations).topk(10).indices)

    return rate(step)


def read(data):
    return KnowledgeGraph(pd.read_csv(data.file, sep="\t", names=["from", "rel", "to"], dtype=str))


def time_load(case, data):
    return rate(lambda: read(data).n_facts, 0, 1)


def time_split(case, data):
    return rate(lambda: sum(part.n_facts for part in read(data).split_kg(0.8, validation=True)), 0, 1)


def time_sample(case, data):
    sampler, rows = UniformNegativeSampler(graph_of(data.train, data), n_neg=case.negatives), batches(case, data)
    return rate(lambda: len(sampler.corrupt_batch(*next(rows))[0]))
