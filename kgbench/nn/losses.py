"""Losses over scores (rows, 1 + n): each row's positive first, then its negatives."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgbench.bounds import NonNegative, Positive
from kgbench.graph.csr import expand_spans
from kgbench.kernels.transfer import send
from kgbench.nn.batch import Negatives
from kgbench.registry import register


def _mean_over(terms: Tensor, valid: Tensor | None, weights: Tensor | None) -> Tensor:
    terms = terms if weights is None else terms * weights[:, None]
    return terms.mean() if valid is None else (terms * valid).sum() / valid.sum().clamp(min=1)


def _with_positive(valid: Tensor | None) -> Tensor | None:
    return None if valid is None else functional.pad(valid, (1, 0), value=True)


@register("loss", "margin")
def margin_loss(scores: Tensor, negatives: Negatives, *, margin: NonNegative, summed: bool = False) -> Tensor:
    """The mean over pairs, or their sum, of max(0, margin + negative - positive)."""
    terms = torch.relu(margin + scores[:, 1:] - scores[:, :1])
    return _mean_over(terms, negatives.valid, negatives.weights) * (terms.numel() if summed else 1)


@register("loss", "logistic")
def logistic_loss(scores: Tensor, negatives: Negatives) -> Tensor:
    """The mean over all triples of softplus(-y * score), with y = 1 for positives and -1 for negatives."""
    targets = torch.zeros_like(scores)
    targets[:, 0] = 1
    terms = functional.binary_cross_entropy_with_logits(scores, targets, reduction="none")
    return _mean_over(terms, _with_positive(negatives.valid), negatives.weights)


@register("loss", "adversarial")
def adversarial_loss(scores: Tensor, negatives: Negatives, *, margin: NonNegative, temperature: Positive) -> Tensor:
    """Self-adversarial (Sun et al. 2019): logistic around -margin, a negative weighing softmax(score / temperature)."""
    logits, valid = scores + margin, negatives.valid
    chances = logits.detach()[:, 1:] / temperature
    chances = chances.softmax(1) if valid is None else chances.masked_fill(~valid, -1e30).softmax(1) * valid
    terms = functional.softplus(-logits[:, 0]) + (chances * functional.softplus(logits[:, 1:])).sum(1)
    return _mean_over(terms[:, None] / 2, None, negatives.weights)


def less_log_q(own: Tensor, others: Tensor, negatives: Negatives) -> tuple[Tensor, Tensor]:
    """The answers' logits (rows,) and what all rows add to the shared negatives' (n,), corrected for the sampling."""
    log_q = negatives.log_q
    return (own, others) if log_q is None else (own - log_q.answers, others - log_q.negatives[0])


def places_among(negatives: np.ndarray, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (row, column) with ids[row] == negatives[column]. A sampler may draw a shared negative twice."""
    order = np.argsort(negatives, kind="stable")
    rows, places = expand_spans(*np.searchsorted(negatives[order], [ids, ids + 1]))
    return rows, order[places]


def leave_out(valid: Tensor, rows: np.ndarray, columns: np.ndarray) -> None:
    """valid[rows, columns] = False, which as written would wait for a device. `valid` is contiguous."""
    valid.view(-1).index_fill_(0, send(rows * valid.shape[1] + columns, valid.device), False)


def cross_entropy(own: Tensor, others: Tensor) -> Tensor:
    """The softmax loss, from each answer's logit and the log-sum-exp of its negatives'."""
    return functional.softplus(others.float() - own.float()).mean()


@register("loss", "softmax")
def softmax_loss(scores: Tensor, negatives: Negatives, *, temperature: Positive) -> Tensor:
    """The cross-entropy of picking each positive from among its negatives."""
    logits = scores / temperature
    if negatives.log_q is not None:
        logits = torch.cat(
            [logits[:, :1] - negatives.log_q.answers[:, None], logits[:, 1:] - negatives.log_q.negatives], 1
        )
    if (valid := _with_positive(negatives.valid)) is not None:
        logits = torch.where(valid, logits, -torch.inf)
    terms = functional.cross_entropy(logits, torch.zeros_like(negatives.slots), reduction="none")
    return _mean_over(terms[:, None], None, negatives.weights)
