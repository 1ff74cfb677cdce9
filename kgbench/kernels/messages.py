"""NBFNet's messages, states[source] * relations[type], reduced per centre without a (queries, edges, width) tensor."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.lanes import LANES, accumulate, equal, load, maximum, pad_width, splat, store
from kgbench.kernels.room import working_cells
from kgbench.kernels.transfer import host

ANY_TYPE = -1
NO_MESSAGE = -3e38  # the maximum over no edges
_STEP = 2 * LANES


class IndexedEdges(NamedTuple):
    """Sorted by centre."""

    indptr: Tensor  # (nodes + 1,)
    centres: Tensor  # (edges,)
    sources: Tensor
    types: Tensor


def reduce_messages(
    states: Tensor,
    relations: Tensor,
    edges: IndexedEdges,
    hidden: Tensor,
    how: Literal["sum", "max"] = "sum",
    weights: Tensor | None = None,
) -> Tensor:
    """(queries, nodes, width) in fp32, from states of that shape and relations (queries, types, width).

    A query's row (u, v, p, q) of `hidden` takes away its edges u -p-> v and v -q-> u.
    `weights` (edges,) scale the messages.
    """
    if fused(states) and weights is None:
        padded = (pad_width(tensor.float(), _STEP) for tensor in (states, relations))
        reduced = _Reduce.apply(*padded, edges.indptr, edges.sources, edges.types, hidden, how == "max")
        return reduced if reduced.shape == states.shape else reduced[:, :, : states.shape[2]]
    spans, reduce = list(_spans(states, edges)), partial(_reduce_span, edges, hidden, how)
    inputs = states.float(), relations.float(), weights
    if states.is_cpu and len(spans) == 1:  # so few messages are cheaper to keep than to make again
        return reduce(spans[0], *inputs)
    return _InSpans.apply(reduce, spans, *inputs)


class _Span(NamedTuple):
    """Consecutive centres, and all their edges."""

    centres: slice
    edges: slice


def _reduce_span(
    edges: IndexedEdges,
    hidden: Tensor,
    how: str,
    span: _Span,
    states: Tensor,
    relations: Tensor,
    weights: Tensor | None,
) -> Tensor:
    """The definition: (queries, the span's centres, width)."""
    centres, sources, types = (column[span.edges] for column in edges[1:])
    messages = states.index_select(1, sources) * relations.index_select(1, types)
    messages = messages if weights is None else messages * weights[span.edges, None]
    nothing, (u, v, p, q) = NO_MESSAGE if how == "max" else 0.0, hidden.T[:, :, None]
    forth = (sources == u) & (centres == v) & ((types == p) | (p == ANY_TYPE))
    back = (sources == v) & (centres == u) & ((types == q) | (q == ANY_TYPE))
    messages.masked_fill_((forth | back)[:, :, None], nothing)
    start, places = torch.full_like(states[:, span.centres], nothing), centres - span.centres.start
    if how == "sum":
        return start.index_add_(1, places, messages)
    return start.scatter_reduce_(1, places[None, :, None].expand_as(messages), messages, "amax")


def _spans(states: Tensor, edges: IndexedEdges) -> Iterator[_Span]:
    """Each has as many messages as there is room for, or else one centre's."""
    indptr, first = host(edges.indptr), 0
    most = working_cells(states.device) // (states.shape[0] * states.shape[2])
    while first < len(indptr) - 1:
        stop = max(first + 1, int(np.searchsorted(indptr, indptr[first] + most, "right")) - 1)
        yield _Span(slice(first, stop), slice(indptr[first], indptr[stop]))
        first = stop


class _InSpans(torch.autograd.Function):
    """The definition, span by span. It keeps no message: the backward pass makes each span's again."""

    @staticmethod
    def forward(ctx: Any, reduce: Callable[..., Tensor], spans: list[_Span], *inputs: Any) -> Tensor:
        ctx.save_for_backward(*inputs)
        ctx.reduce, ctx.spans, reduced = reduce, spans, inputs[0].new_empty(inputs[0].shape)
        for span in spans:
            reduced[:, span.centres] = reduce(span, *inputs)
        return reduced

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        given = zip(ctx.saved_tensors, ctx.needs_input_grad[2:], strict=True)
        inputs = [None if tensor is None else tensor.detach().requires_grad_(wanted) for tensor, wanted in given]
        with torch.enable_grad():
            for span in ctx.spans:
                ctx.reduce(span, *inputs).backward(gradient[:, span.centres])
        return None, None, *(None if tensor is None else tensor.grad for tensor in inputs)


class _Reduce(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, relations: Tensor, *rest: Any) -> Tensor:
        *indexes, ctx.is_max = rest
        reduced = states.new_empty(states.shape)
        _forward(*map(array, (states, relations, *indexes, reduced)), ctx.is_max)
        ctx.save_for_backward(states, relations, *indexes, reduced if ctx.is_max else states)
        return reduced

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        sums = [tensor.new_empty(tensor.shape) for tensor in ctx.saved_tensors[:2]]
        _backward(*map(array, (*ctx.saved_tensors, gradient, *sums)), ctx.is_max)
        return *sums, None, None, None, None, None


@kernel(inline="always")
def _is_hidden(hidden: tuple[int, int, int, int], source: int, kind: int, centre: int) -> bool:
    u, v, p, q = hidden
    if centre != u and centre != v:
        return False
    forth = source == u and centre == v and (kind == p or p == ANY_TYPE)
    return forth or (source == v and centre == u and (kind == q or q == ANY_TYPE))


# A thread owns a query, whose states stay in its cache.
@kernel(parallel=True)
def _forward(
    states: np.ndarray,
    relations: np.ndarray,
    indptr: np.ndarray,
    sources: np.ndarray,
    types: np.ndarray,
    hidden: np.ndarray,
    reduced: np.ndarray,
    is_max: bool,
) -> None:
    for query in prange(len(states)):
        x, w, out = states[query], relations[query], reduced[query]
        own = hidden[query, 0], hidden[query, 1], hidden[query, 2], hidden[query, 3]
        for i in range(0, x.shape[1], _STEP):
            j = i + LANES
            for centre in range(len(x)):
                low = high = splat(NO_MESSAGE if is_max else 0.0)
                for edge in range(np.uint64(indptr[centre]), np.uint64(indptr[centre + 1])):
                    source, kind = sources[edge], types[edge]
                    if not _is_hidden(own, source, kind, centre):
                        a, b = load(x, source, i) * load(w, kind, i), load(x, source, j) * load(w, kind, j)
                        low, high = (maximum(a, low), maximum(b, high)) if is_max else (low + a, high + b)
                store(out, centre, i, low)
                store(out, centre, j, high)


@kernel(parallel=True)
def _backward(
    states: np.ndarray,
    relations: np.ndarray,
    indptr: np.ndarray,
    sources: np.ndarray,
    types: np.ndarray,
    hidden: np.ndarray,
    reduced: np.ndarray,
    gradient: np.ndarray,
    to_states: np.ndarray,
    to_relations: np.ndarray,
    is_max: bool,
) -> None:
    for query in prange(len(states)):
        x, w, out, incoming = states[query], relations[query], reduced[query], gradient[query]
        to_x, to_w = to_states[query], to_relations[query]
        to_x[:], to_w[:] = 0, 0
        own = hidden[query, 0], hidden[query, 1], hidden[query, 2], hidden[query, 3]
        for centre in range(len(x)):
            first, stop = np.uint64(indptr[centre]), np.uint64(indptr[centre + 1])
            for i in range(0, x.shape[1], LANES):
                share, ties = load(incoming, centre, i), splat(0.0)
                if is_max:  # the messages that reach the maximum share its gradient
                    for edge in range(first, stop):
                        if not _is_hidden(own, sources[edge], types[edge], centre):
                            ties += equal(load(x, sources[edge], i) * load(w, types[edge], i), load(out, centre, i))
                    share = share / maximum(ties, splat(1.0))
                for edge in range(first, stop):
                    source, kind = sources[edge], types[edge]
                    if not _is_hidden(own, source, kind, centre):
                        state, relation = load(x, source, i), load(w, kind, i)
                        part = share * equal(state * relation, load(out, centre, i)) if is_max else share
                        accumulate(to_x, source, i, part * relation)
                        accumulate(to_w, kind, i, part * state)
