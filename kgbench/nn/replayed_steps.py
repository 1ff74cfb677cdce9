"""Training steps of an embedding table on CUDA, whose forward and backward passes are replayed as one graph.

Such a step is a hundred kernels of a few microseconds each, and launching them one by one takes ten times as long.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import GradScaler, Tensor

from kgbench.graph.triples import HEAD, TAIL
from kgbench.kernels.dispatch import replayable
from kgbench.kernels.replay import Replays, places
from kgbench.nn import losses
from kgbench.nn.batch import Batch, LogQ, Negatives
from kgbench.nn.fused_steps import form_of
from kgbench.nn.lookups import lookups
from kgbench.nn.network import Network
from kgbench.nn.optimiser import RowOptimiser

_MOST_CELLS = 2**26  # a larger step keeps the GPU busy anyway, and its graph would keep gigabytes


class Gradients(NamedTuple):
    weights: list[Tensor]
    values: tuple[Tensor | None, ...]
    rows_read: list[tuple[Tensor, Tensor | None]]  # as `lookups` gives them


class FixedBatch(Batch):
    """A batch of entity negatives that the host never reads. Its `context` is the graph's number of entities."""

    @property
    def asks_relations(self) -> bool:
        return False

    def entities(self) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        """As many as there could be: the first anchor fills the rest."""
        heads, tails, open_head = self.triples[:, HEAD], self.triples[:, TAIL], self.negatives.slots == HEAD
        anchors, answers = torch.where(open_head, tails, heads), torch.where(open_head, heads, tails)
        ids = torch.cat([anchors, answers, self.negatives.ids.flatten()])
        local = ids.new_zeros(self.context).index_fill_(0, ids, 1).cumsum(0).index_select(0, ids) - 1
        return ids[:1].repeat(min(len(ids), self.context)).scatter_(0, local, ids), local


class ReplayedSteps:
    """`loss` computes a step's gradients too, and `give_gradients` then takes the place of the backward pass."""

    def __init__(self, network: Any, plain_loss: Callable[[Batch], Tensor], scaler: GradScaler | None) -> None:
        self.network, self.plain_loss, self.scaler = network, plain_loss, scaler
        self.weights: list[Tensor] = list(network.parameters())
        self.steps, self.updates = Replays(), Replays()
        self.gradients: Gradients | None = None

    @staticmethod
    def serve(network: Network, loss: Callable[..., Tensor]) -> bool:
        """Only built-in parts are known to read nothing on the host, and to keep no state there."""
        is_built_in = isinstance(loss, partial) and loss.func.__module__ == losses.__name__
        return is_built_in and form_of(network) is not None

    def loss(self, batch: Batch) -> Tensor | None:
        """None for a batch that is better taken the plain way."""
        network, negatives, self.gradients = self.network, batch.negatives, None
        (lists, n), width = negatives.ids.shape, network.encoder.width
        scores = len(batch.triples) * n * (1 if lists == 1 and network.multiplies else width)
        is_large = max(scores, network.encoder.num_entities * width) > _MOST_CELLS
        if is_large or batch.asks_relations or not (replayable(batch.triples) and torch.is_grad_enabled()):
            return None
        scale = None if self.scaler is None else self.scaler.scale(torch.ones((), device=batch.triples.device))
        inputs = batch.triples, negatives.ids, negatives.slots, negatives.valid, negatives.weights, scale
        learning = tuple(weight.requires_grad for weight in self.weights)
        key = places(*self.weights), learning, network.l2, network.n3, network.relation_loss
        loss, self.gradients = self.steps(key, self._step, *inputs, *(negatives.log_q or ()))
        return loss

    def give_gradients(self, optimiser: RowOptimiser | None) -> bool:
        """Whether the last loss was this one's. If so, the weights have its gradients."""
        if self.gradients is None:
            return False
        for weight, gradient in zip(self.gradients.weights, self.gradients.values, strict=True):
            weight.grad = gradient
        if optimiser is not None:
            optimiser.note_rows(self.gradients.rows_read)
            optimiser.replays = self.updates if self.steps.has_replayed else None
        return True

    def _step(self, triples: Tensor, ids: Tensor, slots: Tensor, *optional: Tensor) -> tuple[Tensor, Gradients]:
        valid, row_weights, scale, *log_q = optional
        negatives = Negatives(ids, slots, valid, LogQ(*log_q) if log_q else None, row_weights)
        loss = self.plain_loss(FixedBatch(triples, negatives, self.network.encoder.num_entities))
        weights, rows_read = [weight for weight in self.weights if weight.requires_grad], list(lookups(loss))
        with torch.autocast(triples.device.type, enabled=False):
            values = torch.autograd.grad(loss, weights, scale, allow_unused=True)
        return loss.detach(), Gradients(weights, values, rows_read)
