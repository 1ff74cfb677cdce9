"""The softmax loss of a batch that has one row per query, for all of that query's answers (KvsAll)."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from kgbench.graph.triples import replace_slot
from kgbench.kernels.transfer import host, send
from kgbench.nn.batch import Batch, Negatives
from kgbench.nn.network import Network


class Answers(NamedTuple):
    """A batch's `context`: row i has the answers ids[indptr[i] : indptr[i + 1]]."""

    indptr: np.ndarray  # (rows + 1,)
    ids: np.ndarray  # (answers,)


def query_softmax_loss(network: Any, batch: Batch, temperature: float) -> Tensor:
    """The mean over all answers of their cross-entropy, plus the penalties on each row's own triple.

    An answer competes with its query's other answers, and with the negatives. Its logit and the negatives' lose their
    log-chance of being drawn. With a loop bias, (e, r, e) competes too, whether or not it is drawn.
    """
    triples, slots, negatives = host(batch.triples), host(batch.negatives.slots), batch.negatives
    (indptr, answers), device, numbers = batch.context, batch.triples.device, np.arange(len(triples))
    rows, anchors = numbers.repeat(np.diff(indptr)), triples[numbers, 2 - slots]
    scores, penalty = network.penalised(batch)
    logits = scores[:, 1:] / temperature
    valid = np.ones(logits.shape, bool) if negatives.valid is None else host(negatives.valid)
    if negatives.log_q is not None:
        logits = logits - negatives.log_q.negatives

    owners, ids = rows, answers  # of the triples that are scored without being drawn
    if network.loops.requires_grad:
        is_anchor = host(negatives.ids) == anchors[:, None]
        is_rival = (valid | ~is_anchor).all(1)
        is_rival[rows[answers == anchors[rows]]] = False
        owners, ids, valid = np.append(rows, numbers[is_rival]), np.append(ids, anchors[is_rival]), valid & ~is_anchor
    own = _scores(network, replace_slot(triples[owners], slots[owners], ids), slots[owners], device) / temperature

    places, drawn = send(owners, device), logits.masked_fill(send(~valid, device), -1e30).logsumexp(1)
    highest = drawn.detach().scatter_reduce(0, places, own.detach(), "amax")
    totals = (drawn - highest).exp().index_add(0, places, (own - highest[places]).exp())
    losses = ((highest + totals.log()).index_select(0, places) - own)[: len(answers)]
    if negatives.log_q is not None:  # -log p becomes -log(p/q / (p/q + 1 - p))
        log_q = negatives.log_q.answers
        losses = losses + log_q + torch.log1p(torch.expm1(-log_q) * torch.exp(-losses))
    if negatives.weights is not None:
        losses = losses * negatives.weights.index_select(0, places[: len(answers)])
    return losses.mean() + penalty


def _scores(network: Network, triples: np.ndarray, slots: np.ndarray, device: torch.device) -> Tensor:
    """(rows,): each as the answer to the query of its slot."""
    none = Negatives(torch.empty(1, 0, dtype=torch.int64), torch.from_numpy(slots))
    return network(Batch(torch.from_numpy(triples), none).sent_to(device))[:, 0]
