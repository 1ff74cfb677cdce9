"""A small network over the graph's features. Unlike trees, it learns cheaply how each relation weighs them."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from kgbench.graph.csr import run_starts
from kgbench.models.hybrid.losses import SoftmaxLoss

_WIDTH, _ROLE_WIDTH = 96, 32
_EPOCHS, _BATCH, _RATE = 5, 64, 4e-3
_FEWEST_STEPS, _SAMPLED_ROWS = 300, 100_000


class Inputs(NamedTuple):
    """A row for each candidate, with each query's rows together."""

    table: np.ndarray  # (rows, features)
    queries: np.ndarray  # (rows,) rising
    steps: np.ndarray  # (rows,)
    anchors: np.ndarray  # (rows,) in `roles`
    answers: np.ndarray  # (rows,) in `roles`
    roles: sparse.csr_array  # (entities, steps): the logarithm of one more than the number of edges

    def of(self, is_kept: np.ndarray) -> "Inputs":
        by_row = self.table, self.queries, self.steps, self.anchors, self.answers
        table, queries, steps, anchors, answers = (column[is_kept] for column in by_row)
        return Inputs(table, queries, steps, anchors, answers, self.roles)


class Perceptron(nn.Module):
    """Two hidden layers, of which the query's step scales and shifts the first. It also reads both entities' roles.

    It holds nothing of any one entity, so it serves other graphs of the same relations.
    """

    unit: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, features: int, steps: int) -> None:
        super().__init__()
        for name in ("unit", "centre", "spread"):
            self.register_buffer(name, torch.ones(features))
        self.first, self.second, self.last = (
            nn.Linear(features, _WIDTH),
            nn.Linear(_WIDTH, _WIDTH),
            nn.Linear(_WIDTH, 1),
        )
        self.direct = nn.Parameter(torch.zeros(features))
        self.sizes = [_WIDTH, _WIDTH, _ROLE_WIDTH, features]
        self.by_step = nn.Parameter(torch.zeros(steps, sum(self.sizes)))
        self.by_role = nn.Parameter(torch.empty(steps, _ROLE_WIDTH).uniform_(-0.05, 0.05))
        self.answer, self.anchor = nn.Linear(_ROLE_WIDTH, _WIDTH), nn.Linear(_ROLE_WIDTH, _WIDTH + _ROLE_WIDTH)

    @classmethod
    def restored(cls, state: Mapping[str, Tensor]) -> "Perceptron":
        with torch.random.fork_rng(devices=[]):
            perceptron = cls(len(state["direct"]), len(state["by_step"]))
        perceptron.load_state_dict(state)
        return perceptron

    def standardised(self, table: Tensor) -> Tensor:
        return ((table / self.unit).asinh_().sub_(self.centre).div_(self.spread)).clamp_(-6, 6)

    def forward(self, inputs: Inputs, rows: np.ndarray, table: Tensor) -> Tensor:
        """(queries, n) scores of the (queries, n) rows, given their standardised (queries, n, features) table."""
        entities, places = np.unique(
            np.column_stack([inputs.anchors[rows[:, 0]], inputs.answers[rows]]), return_inverse=True
        )
        held = inputs.roles[entities]
        ids, starts, counts = map(torch.from_numpy, (held.indices, held.indptr[:-1], held.data))
        roles = nn.functional.embedding_bag(ids, self.by_role, starts, mode="sum", per_sample_weights=counts).relu()
        anchors = roles.index_select(0, torch.from_numpy(places[:, 0]))
        answers = roles.index_select(0, torch.from_numpy(places[:, 1:].ravel())).view(*rows.shape, -1)
        own = self.by_step.index_select(0, torch.from_numpy(inputs.steps[rows[:, 0]]))
        shift, scale, wanted_roles, direct = own.split(self.sizes, 1)
        by_anchor, matching_roles = self.anchor(anchors).split([_WIDTH, _ROLE_WIDTH], 1)
        hidden = torch.addcmul(
            self.answer(answers) + (shift + by_anchor)[:, None], self.first(table), 1 + scale[:, None]
        )
        scores = self.last(self.second(hidden.relu_()).relu_())
        scores = scores.baddbmm(table, (self.direct + 0.3 * direct)[:, :, None])
        return scores.baddbmm(answers, (wanted_roles + 0.1 * matching_roles)[:, :, None])[:, :, 0]

    @torch.no_grad()
    def scores(self, inputs: Inputs) -> np.ndarray:
        """(rows,)"""
        found, table = np.zeros(len(inputs.table)), self.standardised(torch.from_numpy(inputs.table))
        rows, is_real = _padded(inputs.queries)
        for start in range(0, len(rows), _BATCH):
            part, real = rows[start : start + _BATCH], is_real[start : start + _BATCH]
            found[part[real]] = self(inputs, part, _rows(table, part)).numpy()[real]
        return found


def fit_perceptron(inputs: Inputs, is_answer: np.ndarray, seed: int, deadline: float) -> Perceptron:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        perceptron = Perceptron(inputs.table.shape[1], inputs.roles.shape[1])
    # Counts and chances span orders of magnitude, so each is read on a log scale from its small values on.
    sample = torch.from_numpy(inputs.table[:: 1 + len(inputs.table) // _SAMPLED_ROWS])
    perceptron.unit = sample.abs().masked_fill(sample == 0, torch.nan).nanquantile(0.15, 0).nan_to_num(1)
    logs = (sample / perceptron.unit).asinh()
    perceptron.centre, perceptron.spread = logs.mean(0), logs.std(0) + 1e-2
    table, (rows, is_real) = torch.empty(inputs.table.shape, dtype=torch.float16), _padded(inputs.queries)
    for start in range(0, len(table), _SAMPLED_ROWS):  # in pieces and in half precision, since it is large
        table[start : start + _SAMPLED_ROWS] = perceptron.standardised(
            torch.from_numpy(inputs.table[start : start + _SAMPLED_ROWS])
        )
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
    return perceptron


def _padded(queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each (queries, n): a query's rows, with its last one repeated to fill the width; and which are no repeats."""
    starts = np.flatnonzero(run_starts(queries))
    stops = np.append(starts[1:], len(queries))[: len(starts), None]
    rows = starts[:, None] + np.arange((stops[:, 0] - starts).max(initial=0))
    return np.minimum(rows, stops - 1), rows < stops


def _rows(table: Tensor, rows: np.ndarray) -> Tensor:
    return table.index_select(0, torch.from_numpy(rows.ravel())).view(*rows.shape, -1).float()
