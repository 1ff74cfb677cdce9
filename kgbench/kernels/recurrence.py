"""A GRU over many sequences of different lengths, without padding and without a Python step per position."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.lanes import LANES, accumulate, load, sigmoid, splat, store, tanh
from kgbench.kernels.products import BLOCK_COLUMNS, add_block, linear, outer_sum
from kgbench.kernels.transfer import send

_TOGETHER = 8  # sequences that share each pass over the weights


def gru_states(gru: nn.GRU, inputs: Tensor, initial: Tensor, starts: np.ndarray) -> Tensor:
    """(positions, directions * width) from inputs (positions, any), of which sequence i owns starts[i] : starts[i + 1].

    Every direction of the one-layer `gru` starts from `initial` (sequences, width).
    """
    suffixes = ("", "_reverse")[: 1 + gru.bidirectional]
    if not fused(inputs) or gru.hidden_size % BLOCK_COLUMNS:
        return _packed_states(gru, inputs, initial.expand(len(suffixes), -1, -1), starts)
    directions = []
    for suffix in suffixes:
        into, within, bias_into, bias_within = (
            getattr(gru, f"{name}_l0{suffix}") for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        driven = linear(inputs, into.T, bias_into)
        directions.append(_Recurrence.apply(driven, initial, within, bias_within, starts, bool(suffix)))
    return torch.cat(directions, 1) if gru.bidirectional else directions[0]


def _packed_states(gru: nn.GRU, inputs: Tensor, initial: Tensor, starts: np.ndarray) -> Tensor:
    """PyTorch's own GRU. The host packs the rows' numbers, so the device gathers once each way."""
    longest_first = np.argsort(-np.diff(starts), kind="stable")
    lengths = np.diff(starts)[longest_first]
    padded = starts[longest_first] + np.arange(lengths[0])[:, None]  # (steps, sequences)
    rows = nn.utils.rnn.pack_padded_sequence(torch.from_numpy(padded), torch.from_numpy(lengths))
    packed = rows._replace(data=inputs.index_select(0, send(rows.data, inputs.device)))
    states = gru(packed, initial.index_select(1, send(longest_first, inputs.device)))[0].data
    return states.index_select(0, send(rows.data.argsort(), inputs.device))


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, driven: Tensor, initial: Tensor, weight: Tensor, bias: Tensor, starts: np.ndarray, reverse: bool
    ) -> Tensor:
        width, kept = initial.shape[1], len(driven) if any(ctx.needs_input_grad) else 0
        states, before, gates = (
            driven.new_empty(rows, n * width) for rows, n in ((len(driven), 1), (kept, 1), (kept, 4))
        )
        ctx.layout = starts, np.argsort(-np.diff(starts), kind="stable"), reverse
        _forward(*map(array, (driven, initial, weight.T, bias[None], states, before, gates)), *ctx.layout)
        ctx.save_for_backward(weight, before, gates)
        return states

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None, None]:
        weight, before, gates = ctx.saved_tensors
        to_driven, to_recurrent = (gradient.new_empty(len(gradient), len(weight)) for _ in range(2))
        to_initial = gradient.new_empty(len(ctx.layout[1]), gradient.shape[1])
        _backward(*map(array, (gradient, weight, before, gates, to_driven, to_recurrent, to_initial)), *ctx.layout)
        return to_driven, to_initial, outer_sum(before, to_recurrent).T, to_recurrent.sum(0), None, None


@kernel(inline="always")
def _interleaved(job: int, jobs: int) -> int:
    """Threads take runs of jobs, and the jobs are sorted by length: so deal the long ones out to both halves."""
    half = (jobs + 1) // 2
    return 2 * job if job < half else 2 * (job - half) + 1


@kernel(inline="always")
def _running(starts: np.ndarray, members: np.ndarray, step: int) -> int:
    """How many of the sequences, sorted longest first, have this step."""
    count = len(members)
    while starts[members[count - 1] + 1] - starts[members[count - 1]] <= step:
        count -= 1
    return count


@kernel(parallel=True)
def _forward(
    driven: np.ndarray,
    initial: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    states: np.ndarray,
    before: np.ndarray,
    gates: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    reverse: bool,
) -> None:
    width, jobs = initial.shape[1], -(-len(order) // _TOGETHER)
    for job in prange(jobs):
        group = _interleaved(np.int64(job), jobs)
        members = order[group * _TOGETHER : (group + 1) * _TOGETHER]
        state, recurrent = initial[members], np.empty((_TOGETHER, 3 * width), np.float32)
        for step in range(starts[members[0] + 1] - starts[members[0]]):
            running = _running(starts, members, step)
            for own in range(running):
                for column in range(0, 3 * width, LANES):
                    store(recurrent, own, column, load(bias, 0, column))
            add_block(state, 0, running, weight, 0, width, recurrent)
            for own in range(running):
                row = starts[members[own] + 1] - 1 - step if reverse else starts[members[own]] + step
                for column in range(0, width, LANES):
                    reset = sigmoid(load(driven, row, column) + load(recurrent, own, column))
                    keep = sigmoid(load(driven, row, width + column) + load(recurrent, own, width + column))
                    recalled, old = load(recurrent, own, 2 * width + column), load(state, own, column)
                    proposed = tanh(load(driven, row, 2 * width + column) + reset * recalled)
                    new = proposed + keep * (old - proposed)
                    store(state, own, column, new)
                    store(states, row, column, new)
                    if len(gates):
                        store(before, row, column, old)
                        store(gates, row, column, reset)
                        store(gates, row, width + column, keep)
                        store(gates, row, 2 * width + column, proposed)
                        store(gates, row, 3 * width + column, recalled)


@kernel(parallel=True)
def _backward(
    gradient: np.ndarray,
    weight: np.ndarray,
    before: np.ndarray,
    gates: np.ndarray,
    to_driven: np.ndarray,
    to_recurrent: np.ndarray,
    to_initial: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    reverse: bool,
) -> None:
    width, jobs = gradient.shape[1], -(-len(order) // _TOGETHER)
    for job in prange(jobs):
        group, one = _interleaved(np.int64(job), jobs), splat(1.0)
        members = order[group * _TOGETHER : (group + 1) * _TOGETHER]
        to_state, own_recurrent = np.zeros((_TOGETHER, width), np.float32), np.empty((_TOGETHER, 3 * width), np.float32)
        for step in range(starts[members[0] + 1] - starts[members[0]] - 1, -1, -1):
            running = _running(starts, members, step)
            for own in range(running):
                row = starts[members[own] + 1] - 1 - step if reverse else starts[members[own]] + step
                for column in range(0, width, LANES):
                    accumulate(to_state, own, column, load(gradient, row, column))
                    incoming, reset = load(to_state, own, column), load(gates, row, column)
                    keep, proposed = load(gates, row, width + column), load(gates, row, 2 * width + column)
                    to_proposed = incoming * (one - keep) * (one - proposed * proposed)
                    to_keep = incoming * (load(before, row, column) - proposed) * keep * (one - keep)
                    to_reset = to_proposed * load(gates, row, 3 * width + column) * reset * (one - reset)
                    store(to_state, own, column, incoming * keep)
                    store(to_driven, row, column, to_reset)
                    store(to_driven, row, width + column, to_keep)
                    store(to_driven, row, 2 * width + column, to_proposed)
                    store(own_recurrent, own, column, to_reset)
                    store(own_recurrent, own, width + column, to_keep)
                    store(own_recurrent, own, 2 * width + column, to_proposed * reset)
                for column in range(0, 3 * width, LANES):
                    store(to_recurrent, row, column, load(own_recurrent, own, column))
            add_block(own_recurrent, 0, running, weight, 0, 3 * width, to_state)
        for own in range(len(members)):
            for column in range(0, width, LANES):
                store(to_initial, members[own], column, load(to_state, own, column))
