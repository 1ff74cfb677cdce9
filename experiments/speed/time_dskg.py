"""A step at the paper's size against a large matrix product, and against plain LSTMCell code."""

import torch
from timing import Training, row, seconds_per_call
from torch import nn
from torch.nn import functional

from kgbench.runs.device import choose_precision
from kgbench.runs.runner import configure

WIDTH, LAYERS, BATCH, NEGATIVES = 512, 2, 2048, 6144


class Plain(nn.Module):
    def __init__(self, entities, relations):
        super().__init__()
        self.inputs = nn.ModuleList(nn.Embedding(count, WIDTH) for count in (entities, relations))
        self.stacks = nn.ModuleList(nn.ModuleList(nn.LSTMCell(WIDTH, WIDTH) for _ in range(LAYERS)) for _ in range(2))
        self.norms = nn.ModuleList(nn.BatchNorm1d(WIDTH) for _ in range(4))
        self.relation_head, self.entity_head = nn.Linear(WIDTH, relations), nn.Linear(WIDTH, entities)

    def forward(self, s, r, o, drawn, log_q):
        states, outputs = [None] * LAYERS, []
        for step, ids in enumerate((s, r)):
            x = self.norms[step](self.inputs[step](ids))
            for layer, cell in enumerate(self.stacks[step]):
                states[layer] = cell(x, states[layer])
                x = functional.dropout(states[layer][0], 0.5)
            outputs.append(self.norms[2 + step](x))
        weight, bias = self.entity_head.weight, self.entity_head.bias - log_q
        own = (outputs[1] * weight[o]).sum(1) + bias[o]
        others = functional.linear(outputs[1], weight[drawn], bias[drawn]).masked_fill(drawn == o[:, None], -torch.inf)
        loss = functional.cross_entropy(torch.cat([own[:, None], others], 1), torch.zeros_like(o))
        return loss + functional.cross_entropy(self.relation_head(outputs[0]), r)


def plain_seconds(graph):
    model, triples = Plain(graph.num_entities, 2 * graph.num_relations), torch.from_numpy(graph.triples)
    optimiser = torch.optim.Adam(model.parameters())

    def step():
        batch, drawn = triples[torch.randint(len(triples), (BATCH,))], torch.randperm(graph.num_entities)[:NEGATIVES]
        optimiser.zero_grad()
        model(*batch.T, drawn, torch.zeros(graph.num_entities)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5)
        optimiser.step()

    return seconds_per_call(step, 6)


def useful_flops(relations):
    """Forward and backward: three gates from the zero state, and the first relation product once per relation."""
    products = BATCH * (3 * LAYERS + 8 * LAYERS - 4) * WIDTH + min(relations, BATCH) * 4 * WIDTH
    return 6 * WIDTH * (products + BATCH * (NEGATIVES + relations))


def rows():
    settings = configure(["+experiment=dskg_fb237", "schedule=paper", "trainer.precision=auto"])
    training, precision = Training(settings), choose_precision(settings.trainer, torch.device("cpu"))
    clock, job = training.timed(), f"train dskg, {precision}"
    matrix = torch.randn(3072, 3072).to(torch.float32 if precision == "32-true" else torch.bfloat16)
    limit = 2 * 3072**3 / seconds_per_call(lambda: matrix @ matrix)
    rate = useful_flops(2 * training.graph.num_relations) * clock.steps / clock.seconds
    yield row(job, "fb15k-237", "GFLOP", rate / 1e9, "matrix product", limit / 1e9)
    yield row(
        job, "fb15k-237", "rows", clock.rows / clock.seconds, "LSTMCell, fp32", BATCH / plain_seconds(training.graph)
    )
