"""The softmax loss over shared negatives, in one (rows, negatives) buffer that both passes use."""

from typing import Any

import torch
from torch import Tensor


def shared_softmax_loss(queries: Tensor, own: Tensor, vectors: Tensor, offsets: Tensor, valid: Tensor | None) -> Tensor:
    """The mean cross-entropy of each row's `own` logit (rows,) against queries @ vectors.T + offsets (negatives,).

    `valid` is as in `Negatives`. Under autocast, the products take its precision.
    """
    kind = queries.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else queries.dtype
    with torch.autocast(kind, enabled=False):
        return _Loss.apply(queries.to(dtype), own, vectors.to(dtype), offsets.to(dtype), valid)


class _Loss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, own: Tensor, vectors: Tensor, offsets: Tensor, valid: Tensor | None) -> Any:
        logits = torch.addmm(offsets, queries, vectors.T)
        if valid is not None:
            logits.masked_fill_(~valid, -torch.inf)
        highest = torch.maximum(logits.amax(1), own.to(logits.dtype))
        weights, own = logits.sub_(highest[:, None]).exp_(), own - highest
        others = weights.sum(1).to(own.dtype)
        totals = others + own.exp()
        ctx.save_for_backward(queries, vectors, weights, others, totals)
        return (totals.log() - own).mean()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, None]:
        queries, vectors, weights, others, totals = ctx.saved_tensors
        scales = gradient / (
            len(totals) * totals
        )  # applied to the narrow matrices, which saves a pass over the wide one
        column = scales[:, None].to(weights.dtype)
        to_queries, to_vectors = (weights @ vectors).mul_(column), weights.T @ (queries * column)
        return to_queries, -others * scales, to_vectors, (column.T @ weights)[0], None
