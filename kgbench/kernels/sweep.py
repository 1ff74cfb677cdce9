"""Exact ConvKB scores of all entities, at a cost per entity that ignores the number of filters.

With two slots fixed, the score is a sum over columns of a piecewise-linear function of the candidate's coordinate,
with one breakpoint per filter. So entities are sorted once per column, and each query's sorted breakpoints are
merged with them while a running slope and intercept follow along. `convolution.convkb_scores` is the definition.
"""

import numpy as np
import torch
from numba import prange
from torch import Tensor

from kgbench.jit import kernel
from kgbench.kernels.dispatch import array
from kgbench.kernels.lanes import LANES, accumulate, load, splat

_BLOCK = 12288  # entities sorted together: their running scores for 16 queries, 768 kB, stay in cache


class SortedColumns:
    """Entity vectors, sorted per column within blocks."""

    def __init__(self, vectors: Tensor) -> None:
        size, width = vectors.shape
        blocks = -(-size // _BLOCK)
        blocks += blocks % 2  # threads own blocks
        self.bounds = np.linspace(0, size, blocks + 1).astype(np.int64)
        self.values = np.empty((width, size), np.float32)
        self.owners = np.empty((width, size), np.uint16)  # position within the block
        for start, stop in zip(self.bounds, self.bounds[1:], strict=False):
            columns = array(vectors[start:stop].T)
            self.owners[:, start:stop] = order = np.argsort(columns, axis=1)
            self.values[:, start:stop] = np.take_along_axis(columns, order, axis=1)

    def scores(self, fixed: Tensor, gains: Tensor, weights: Tensor, out: Tensor) -> None:
        """Fill out (queries, entities) with the sum of weights[f, p] * relu(gains[f] * x[p] + fixed[query, f, p]).

        Takes at most 16 queries.
        """
        fixed = fixed.permute(2, 0, 1).contiguous()  # (width, queries, filters)
        breakpoints = array(torch.where(gains == 0, torch.inf, -fixed / gains).flatten(1))
        order = np.argsort(breakpoints, axis=1)
        tables = self.values, self.owners, self.bounds
        _sweep(*tables, array(fixed), array(gains), array(weights.T), breakpoints, order, out.numpy())


@kernel(parallel=True)
def _sweep(
    values: np.ndarray,
    owners: np.ndarray,
    bounds: np.ndarray,
    fixed: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    breakpoints: np.ndarray,
    order: np.ndarray,
    out: np.ndarray,
) -> None:
    width, queries, filters = fixed.shape
    events = queries * filters
    # Each query's line left of every breakpoint, then its new line after each: (slope, intercept).
    first_lines = np.empty((width, 2 * LANES), np.float32)
    lines = np.empty((width, events, 2), np.float32)
    event_at, event_query = np.empty((width, events), np.float32), np.empty((width, events), np.uint8)
    for column in prange(width):
        slopes, intercepts = np.empty(LANES), np.empty(LANES)  # float64, so that what cancels leaves no drift
        for query in range(LANES):
            slopes[query] = intercepts[query] = 0.0
            for f in range(filters if query < queries else 0):
                if gains[f] < 0 or (gains[f] == 0 and fixed[column, query, f] > 0):
                    slopes[query] += np.float64(weights[column, f]) * gains[f]
                    intercepts[query] += np.float64(weights[column, f]) * fixed[column, query, f]
            first_lines[column, query], first_lines[column, LANES + query] = slopes[query], intercepts[query]
        for event in range(events):
            query, f = divmod(order[column, event], filters)
            change = np.float64(weights[column, f]) * (1 if gains[f] > 0 else -1)  # the filter turns on, or off
            slopes[query] += change * gains[f]
            intercepts[query] += change * fixed[column, query, f]
            lines[column, event, 0], lines[column, event, 1] = slopes[query], intercepts[query]
            event_at[column, event], event_query[column, event] = breakpoints[column, order[column, event]], query

    for block in prange(len(bounds) - 1):
        start, stop = bounds[block], bounds[block + 1]
        sums = np.zeros((stop - start, LANES), np.float32)
        for column in range(width):
            current = first_lines[column : column + 1]
            line, position = current.copy(), start
            for event in range(events + 1):
                limit = event_at[column, event] if event < events else np.float32(np.inf)
                if position < stop and values[column, position] <= limit:
                    slope, intercept = load(line, 0, 0), load(line, 0, LANES)
                    while position < stop and values[column, position] <= limit:
                        accumulate(
                            sums, owners[column, position], 0, slope * splat(values[column, position]) + intercept
                        )
                        position += 1
                if position == stop or event == events:
                    break
                query = event_query[column, event]
                line[0, query], line[0, LANES + query] = lines[column, event, 0], lines[column, event, 1]
        for entity in range(start, stop):
            for query in range(queries):
                out[query, entity] = sums[entity - start, query]
