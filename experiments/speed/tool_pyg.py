"""The jobs in PyTorch Geometric. Its negatives are unfiltered, and so are its ranks, which are of tails alone."""

import itertools

import torch
from cases import rate
from torch_geometric.nn import kge
from torch_geometric.utils import scatter

VARIANTS = {"train": [{"sparse": False}, {"sparse": True}]}
MODELS = {"transe": kge.TransE, "distmult": kge.DistMult, "complex": kge.ComplEx, "rotate": kge.RotatE}


def model_of(case, data, sparse=False):
    width = case.width // (2 if case.model in ("complex", "rotate") else 1)
    return MODELS[case.model](data.entities, data.relations, width, sparse=sparse)


def batches(case, data):
    while True:
        yield from data.train[torch.randperm(len(data.train))].split(case.batch_size)


def time_train(case, data, sparse):
    model, rows = model_of(case, data, sparse), batches(case, data)
    optimiser = (
        torch.optim.SparseAdam(model.parameters()) if sparse else torch.optim.Adam(model.parameters(), fused=True)
    )

    def step():
        optimiser.zero_grad()
        columns = (batch := next(rows)).T
        if case.negatives == 1:
            loss = model.loss(*columns)
        else:  # its own loss has one negative
            own, others = model(*columns), model(*model.random_sample(*columns.repeat(1, case.negatives)))
            loss = (1 + others.view(case.negatives, -1) - own).relu().mean()
        loss.backward()
        optimiser.step()
        return len(batch)

    return rate(step)


def time_rank(case, data):
    model, rows = model_of(case, data).eval(), itertools.cycle(data.test.split(8))
    return rate(lambda: model.test(*next(rows).T, batch_size=2048, log=False) and 8, 1)


def time_sample(case, data):
    model, rows = kge.TransE(data.entities, data.relations, 1), batches(case, data)
    return rate(lambda: len(model.random_sample(*next(rows).T.repeat(1, case.negatives))[0]))


def time_pass(case, data):
    """Gather and scatter, with the nodes first, which is its faster layout."""
    heads, relations, tails = data.train.T
    sources, types, centres = map(torch.cat, ([heads, tails], [relations, relations + data.relations], [tails, heads]))
    inputs = [
        torch.randn(count, case.batch_size * case.width, requires_grad=True)
        for count in (data.entities, 2 * data.relations)
    ]
    gradient = torch.randn(inputs[0].shape)

    def step():
        messages = inputs[0].index_select(0, sources) * inputs[1].index_select(0, types)
        torch.autograd.grad(scatter(messages, centres, 0, data.entities), inputs, gradient)
        return case.batch_size

    return rate(step)
