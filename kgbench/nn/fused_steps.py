"""Training steps that go from an embedding table to its gradient in kernels, with nothing for autograd to follow."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgbench.graph.relabel import relabel
from kgbench.graph.triples import HEAD, RELATION, TAIL
from kgbench.kernels.bilinear import Rows, Shared, Terms, softmax_step
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.margin import Pairs, margin_step
from kgbench.kernels.triples import Combine, Compare
from kgbench.nn.batch import Batch
from kgbench.nn.by_query import Answers
from kgbench.nn.embedding import LOOP_SCALE, EmbeddingNetwork
from kgbench.nn.losses import margin_loss, softmax_loss
from kgbench.nn.network import Network
from kgbench.nn.table import EmbeddingTable


def fused_loss(network: Network, batch: Batch, loss: Callable[..., Tensor]) -> Tensor | None:
    """The step's whole loss, if kernels can give it. They never serve a subclass, which may compute something else."""
    if type(network) is not EmbeddingNetwork or type(network.encoder) is not EmbeddingTable:
        return None
    form = vars(type(network.scorer)).get("form")
    if form is None or not isinstance(loss, partial):
        return None
    (how, by), negatives = form, batch.negatives
    (lists, n), rows = negatives.ids.shape, batch.triples.shape[0]
    if not fused(network.encoder.relations, rows * (1 + n) * network.encoder.width) or batch.asks_relations:
        return None
    if loss.func is softmax_loss and lists == 1 and negatives.weights is None:
        return None if by != Compare.DOT or network.encoder.unit else _softmax(network, batch, how, **loss.keywords)
    has_penalties = network.l2 or network.n3 or network.relation_loss
    if loss.func is margin_loss and n <= network.scorer.few_negatives and not has_penalties:
        return _margin(network, batch, how, by, **loss.keywords)
    return None


def _read(network: EmbeddingNetwork, batch: Batch) -> tuple[np.ndarray, np.ndarray, Rows]:
    """The distinct entities, the negatives' places among them, and the positives. Negatives come first."""
    triples, drawn = array(batch.triples), array(batch.negatives.ids)
    is_head = array(batch.negatives.slots) == HEAD
    ends = np.where(is_head, triples.T[::-2], triples.T[::2])  # (2, rows): anchors, answers
    indptr, every = batch.context if isinstance(batch.context, Answers) else (None, drawn[0, :0])
    entities, places = relabel(np.concatenate([drawn.ravel(), ends.ravel(), every]))
    anchors, answers = places[drawn.size : drawn.size + ends.size].reshape(2, -1)
    relations = triples[:, RELATION] + network.reciprocal * network.num_relations * is_head
    signs = np.where(is_head & (not network.reciprocal), np.float32(-1), np.float32(1))
    sets = None if indptr is None else (indptr, places[drawn.size + ends.size :])
    return entities, places[: drawn.size].reshape(drawn.shape), Rows(anchors, relations, answers, signs, sets)


def _softmax(network: Any, batch: Batch, how: Combine, temperature: float) -> Tensor | None:
    (entities, (drawn,), rows), negatives = _read(network, batch), batch.negatives
    if drawn[-1] != len(drawn) - 1:  # an entity was drawn twice
        return None
    shape = len(rows.anchors), len(drawn)
    valid = np.ones(shape, bool) if negatives.valid is None else array(negatives.valid)
    answers = rows.answers if rows.sets is None else rows.sets[1]
    shared = Shared(valid, np.zeros(shape[1], np.float32), np.zeros(len(answers), np.float32))
    if negatives.log_q is not None:
        shared = Shared(valid, -array(negatives.log_q.negatives[0].float()), -array(negatives.log_q.answers.float()))
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else torch.float32
    terms = Terms(how == Combine.COMPLEX, temperature, network.l2, network.n3, network.relation_loss, dtype)
    biases = LOOP_SCALE * array(network.loops) if network.loops.requires_grad else None
    vectors, relations = network.encoder.entities.weight.detach(), network.encoder.relations
    if len(entities) < len(vectors) or (entities[1:] < entities[:-1]).any():
        vectors = vectors.index_select(0, torch.from_numpy(entities))
    with torch.autocast("cpu", enabled=False):
        step = softmax_step(vectors, relations.detach(), biases, rows, shared, terms)
    return _with_gradients(network, relations, entities, *step)


def _margin(network: Any, batch: Batch, how: Combine, by: Compare, margin: float, summed: bool = False) -> Tensor:
    (entities, drawn, rows), negatives = _read(network, batch), batch.negatives
    others = np.empty((len(rows.anchors), 1 + drawn.shape[1]), np.int64)  # each row's answer, then its negatives
    others[:, 0], others[:, 1:] = rows.answers, drawn
    ids, anchors = np.empty((*others.shape, 3), np.int64), rows.anchors[:, None]
    ids[..., HEAD] = heads = np.where(rows.signs[:, None] < 0, others, anchors)
    ids[..., RELATION], ids[..., TAIL] = rows.relations[:, None], others + anchors - heads

    weights = np.ones(others[:, 1:].shape, np.float32) if negatives.valid is None else array(negatives.valid.float())
    weights = weights * np.float32((weights.size if summed else 1) / max(1, weights.sum()))
    if negatives.weights is not None:
        weights *= array(negatives.weights)[:, None]
    has_biases, is_loop = network.loops.requires_grad, others == anchors
    biases = is_loop * (LOOP_SCALE * array(network.loops)[rows.relations, None]) if has_biases else 0.0

    encoder = network.encoder
    vectors, relations = array(encoder.entities.weight).take(entities, 0), network.scorer.operands(encoder.relations)
    loss, to_vectors, to_relations, to_scores = margin_step(
        how, by, vectors, array(relations), Pairs(ids, weights, biases), margin, encoder.unit
    )
    to_biases = np.bincount(rows.relations, (to_scores * is_loop).sum(1), len(relations)) if has_biases else None
    return _with_gradients(network, relations, entities, loss, to_vectors, to_relations, to_biases)


def _with_gradients(
    network: Any,
    relations: Tensor,
    entities: np.ndarray,
    loss: float,
    to_vectors: np.ndarray,
    to_relations: np.ndarray,
    to_biases: np.ndarray | None,
) -> Tensor:
    """A loss whose `backward` gives these gradients. `to_vectors` has a row for each of the distinct entities."""
    table, rows, values = network.encoder.entities, torch.from_numpy(entities[None]), torch.from_numpy(to_vectors)
    if table.sparse:
        to_table = torch.sparse_coo_tensor(rows, values, table.weight.shape, check_invariants=False)
    else:
        to_table = torch.zeros_like(table.weight).index_copy_(0, rows[0], values)
    to_loops = None if to_biases is None else torch.from_numpy((LOOP_SCALE * to_biases).astype(np.float32))
    gradients = [to_table, torch.from_numpy(to_relations), to_loops]
    return _Computed.apply(loss, gradients, table.weight, relations, network.loops)


class _Computed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, loss: float, gradients: list[Tensor | None], *weights: Tensor) -> Tensor:
        ctx.save_for_backward(*gradients)
        return torch.scalar_tensor(loss)

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        if (factor := scale.item()) == 1:
            return None, None, *ctx.saved_tensors
        return None, None, *(None if gradient is None else factor * gradient for gradient in ctx.saved_tensors)
