"""A small network over the graph's features. Unlike trees, it learns cheaply how each relation weighs them."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from kgbench.graph.csr import run_starts
from kgbench.nn.array_math import products

WIDTH, ROLE_WIDTH = 96, 32
_LIMIT = 6  # of a standardised feature
_AT_ONCE = 16  # queries, whose layers then stay in the cache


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

    def entities_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct ones of (queries, n) rows; and (queries, 1 + n) places among them, the anchor's first."""
        return np.unique(np.column_stack([self.anchors[rows[:, :1]], self.answers[rows]]), return_inverse=True)


def layers(
    weights: Mapping[str, Any], linear: Callable[..., Any], relu: Callable[[Any], Any], table: Any, roles: Any, own: Any
) -> Any:
    """(queries, n) scores, of tensors in training and of arrays afterwards. `relu` may work in place.

    `table` is (queries, n, features), standardised. `roles` holds the anchors' (queries, ROLE_WIDTH) and the answers'
    (queries, n, ROLE_WIDTH). `own` has the row of `by_step` for each query.
    """

    def layer(name: str, values: Any) -> Any:
        return linear(values, weights[f"{name}.weight"], weights[f"{name}.bias"])

    anchors, answers = roles
    shift, scale, rest = own[:, :WIDTH], own[:, WIDTH : 2 * WIDTH], own[:, 2 * WIDTH :]
    by_anchor = layer("anchor", anchors)
    hidden = layer("first", table) * (1 + scale[:, None])
    hidden += layer("answer", answers)
    hidden += (shift + by_anchor[:, :WIDTH])[:, None]
    scores = layer("last", relu(layer("second", relu(hidden))))
    direct, wanted = weights["direct"] + 0.3 * rest[:, ROLE_WIDTH:], rest[:, :ROLE_WIDTH] + 0.1 * by_anchor[:, WIDTH:]
    return (scores + table @ direct[:, :, None] + answers @ wanted[:, :, None])[:, :, 0]


class Perceptron:
    """Two hidden layers, of which the query's step scales and shifts the first. It also reads both entities' roles.

    It holds nothing of any one entity, so it serves other graphs of the same relations.
    """

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = dict(weights)

    def scores(self, inputs: Inputs) -> np.ndarray:
        """(rows,)"""
        weights, found = self.weights, np.zeros(len(inputs.table))
        table = standardised(inputs.table, weights["unit"], weights["centre"], weights["spread"])
        rows, is_real = padded(inputs.queries)
        entities, places = inputs.entities_of(rows)
        roles = _relu(inputs.roles[entities] @ weights["by_role"])
        for start in range(0, len(rows), _AT_ONCE):
            part, real, at = (each[start : start + _AT_ONCE] for each in (rows, is_real, places))
            own = weights["by_step"][inputs.steps[part[:, 0]]]
            scores = layers(weights, _linear, _relu, table[part], (roles[at[:, 0]], roles[at[:, 1:]]), own)
            found[part[real]] = scores[real]
        return found


def standardised(table: np.ndarray, unit: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Counts and chances span orders of magnitude, so each is read on a log scale from its `unit` on."""
    logs = np.arcsinh(table / unit)
    logs -= centre
    logs /= spread
    return logs.clip(-_LIMIT, _LIMIT, out=logs)


def padded(queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each (queries, n): a query's rows, with its last one repeated to fill the width; and which are no repeats."""
    starts = np.flatnonzero(run_starts(queries))
    stops = np.append(starts[1:], len(queries))[: len(starts), None]
    rows = starts[:, None] + np.arange((stops[:, 0] - starts).max(initial=0))
    return np.minimum(rows, stops - 1), rows < stops


def _linear(values: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    found = products(values.reshape(-1, values.shape[-1]), weight.T)
    return np.add(found, bias, out=found).reshape(*values.shape[:-1], -1)


def _relu(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0, out=values)
