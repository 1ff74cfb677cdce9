"""Fitting the perceptron, which is the only part of it that needs torch."""

import time

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.kernels.waiting import share_cores
from kgbench.models.hybrid.losses import SoftmaxLoss
from kgbench.models.hybrid.perceptron import ROLE_WIDTH, WIDTH, Inputs, Perceptron, layers, padded, standardised

_EPOCHS, _BATCH, _RATE = 5, 64, 4e-3
_FEWEST_STEPS, _SAMPLED_ROWS = 300, 100_000


class _Trainable(nn.Module):
    def __init__(self, features: int, steps: int) -> None:
        super().__init__()
        self.first, self.second, self.last = nn.Linear(features, WIDTH), nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 1)
        self.direct = nn.Parameter(torch.zeros(features))
        self.by_step = nn.Parameter(torch.zeros(steps, 2 * WIDTH + ROLE_WIDTH + features))
        self.by_role = nn.Parameter(torch.empty(steps, ROLE_WIDTH).uniform_(-0.05, 0.05))
        self.answer, self.anchor = nn.Linear(ROLE_WIDTH, WIDTH), nn.Linear(ROLE_WIDTH, WIDTH + ROLE_WIDTH)

    def forward(self, inputs: Inputs, rows: np.ndarray, table: Tensor) -> Tensor:
        """(queries, n) scores of the (queries, n) rows, given their standardised (queries, n, features) table."""
        entities, places = inputs.entities_of(rows)
        held = inputs.roles[entities]
        ids, starts, counts = map(torch.from_numpy, (held.indices, held.indptr[:-1], held.data))
        roles = nn.functional.embedding_bag(ids, self.by_role, starts, mode="sum", per_sample_weights=counts).relu()
        anchors = roles.index_select(0, torch.from_numpy(places[:, 0]))
        answers = roles.index_select(0, torch.from_numpy(places[:, 1:].ravel())).view(*rows.shape, -1)
        own = self.by_step.index_select(0, torch.from_numpy(inputs.steps[rows[:, 0]]))
        return layers(dict(self.named_parameters()), nn.functional.linear, torch.relu_, table, (anchors, answers), own)


def fit_perceptron(inputs: Inputs, is_answer: np.ndarray, seed: int, deadline: float) -> Perceptron:
    share_cores(torch.get_num_threads())
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        perceptron = _Trainable(inputs.table.shape[1], inputs.roles.shape[1])
    sample = inputs.table[:: 1 + len(inputs.table) // _SAMPLED_ROWS]
    sizes = (column[column > 0] for column in np.abs(sample.T, order="C"))
    unit = np.array([np.quantile(each, 0.15) if len(each) else 1 for each in sizes], np.float32)
    logs = torch.from_numpy(sample / unit).asinh()
    scaling = {"unit": unit, "centre": logs.mean(0).numpy(), "spread": (logs.std(0) + 1e-2).numpy()}
    table, (rows, is_real) = torch.empty(inputs.table.shape, dtype=torch.float16), padded(inputs.queries)
    for start in range(0, len(table), _SAMPLED_ROWS):  # in pieces and in half precision, since it is large
        piece = slice(start, start + _SAMPLED_ROWS)
        table[piece] = torch.from_numpy(standardised(inputs.table[piece], **scaling))
    others = [weight for weight in perceptron.parameters() if weight is not perceptron.by_step]
    groups = [{"params": others, "weight_decay": 0.05}, {"params": [perceptron.by_step], "weight_decay": 0.3}]
    optimiser, random = torch.optim.AdamW(groups, _RATE, fused=True), np.random.default_rng(seed)
    per_epoch = max(len(rows) // _BATCH, min(len(rows) // 8, _FEWEST_STEPS // _EPOCHS), 1)
    batches = [part for _ in range(_EPOCHS) for part in np.array_split(random.permutation(len(rows)), per_epoch)]
    started = time.perf_counter()
    for number, batch in enumerate(batches):
        progress = max(number / len(batches), (time.perf_counter() - started) / max(deadline - started, 1))
        if progress >= 1:
            break
        for group in optimiser.param_groups:
            group["lr"] = _RATE * min(0.04 + 10 * progress, (1 + np.cos(np.pi * progress)) / 2)
        part, real = rows[batch], is_real[batch]
        with torch.enable_grad():
            scores = perceptron(inputs, part, _rows(table, part))
        gradient, loss = np.zeros(part.shape, np.float32), SoftmaxLoss(np.nonzero(real)[0], is_answer[part[real]])
        gradient[real] = loss.slopes(scores.detach().numpy()[real].astype(np.float64))[0] / len(batch)
        optimiser.zero_grad()
        scores.backward(torch.from_numpy(gradient))
        optimiser.step()
    return Perceptron(scaling | {name: weight.detach().numpy() for name, weight in perceptron.named_parameters()})


def _rows(table: Tensor, rows: np.ndarray) -> Tensor:
    return table.index_select(0, torch.from_numpy(rows.ravel())).view(*rows.shape, -1).float()
