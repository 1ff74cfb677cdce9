"""The simple scorers in NumPy. Importing torch takes far longer than these take to answer a query."""

from typing import Any, Literal

import numpy as np

from kgbench.graph.triples import HEAD, RELATION
from kgbench.nn.array_math import products


class ArrayScorer:
    passes: float  # over a candidate's embedding, for each score; 0 for a matrix product

    def prepared(self, anchors: np.ndarray, relations: np.ndarray, slot: int) -> Any:
        """What `scores` needs of the queries' (queries, width) embeddings."""
        raise NotImplementedError

    def scores(self, prepared: Any, candidates: np.ndarray) -> np.ndarray:
        """(queries, n) for (queries or 1, n, width) embeddings in the open slot."""
        raise NotImplementedError


class Combining(ArrayScorer):
    """Combines h with r, and compares the result with t. A complex vector has its real parts first."""

    def __init__(
        self, how: Literal["sum", "product", "complex"], by: Literal["dot", "squares", "l1", "moduli"]
    ) -> None:
        self.how, self.by, self.passes = how, by, {"dot": 0, "squares": 2, "l1": 3, "moduli": 4}[by]

    def prepared(self, anchors: np.ndarray, relations: np.ndarray, slot: int) -> np.ndarray:
        sign = -1 if slot == HEAD else 1  # to go back from the tail: negate a translation, conjugate a product
        if self.how != "complex":
            return anchors + sign * relations if self.how == "sum" else anchors * relations
        (a, b), (c, d) = np.split(anchors, 2, 1), np.split(relations, 2, 1)
        return np.hstack([a * c - sign * b * d, sign * a * d + b * c])

    def scores(self, prepared: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        if self.by == "dot" and len(candidates) == 1:
            return products(prepared, candidates[0].T)
        if self.by == "dot":
            return np.einsum("qw,qnw->qn", prepared, candidates)
        gaps = candidates - prepared[:, None]
        if self.by == "squares":
            return -np.einsum("qnw,qnw->qn", gaps, gaps)
        if self.by == "l1":
            return -np.einsum("qnw->qn", np.abs(gaps, out=gaps))
        return -np.einsum("qnw->qn", np.sqrt(np.add(*np.split(np.square(gaps, out=gaps), 2, 2))))


class Convolving(ArrayScorer):
    """score = weights . relu(filters * [h, r, t, 1]) + bias, for (filters, 4) filters and (filters, width) weights."""

    def __init__(self, filters: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> None:
        self.filters, self.weights, self.bias, self.passes = filters, weights, bias, 3 * len(filters)

    def prepared(self, anchors: np.ndarray, relations: np.ndarray, slot: int) -> tuple[np.ndarray, ...]:
        """relu(x + fixed) is max(x, -fixed) + fixed, which spares a pass over the candidates."""
        filters = self.filters[:, :, None, None]
        fixed = (
            filters[:, 2 - slot] * anchors + filters[:, RELATION] * relations + filters[:, 3]
        )  # (filters, queries, …)
        return self.filters[:, slot], -fixed, np.einsum("fqw,fw->q", fixed, self.weights, dtype=np.float64) + self.bias

    def scores(self, prepared: tuple[np.ndarray, ...], candidates: np.ndarray) -> np.ndarray:
        gains, floors, constants = prepared
        scores = np.repeat(constants[:, None], candidates.shape[1], 1)
        terms = np.empty((len(constants), *candidates.shape[1:]), np.float32)
        for gain, floor, weights in zip(gains, floors, self.weights, strict=True):
            scores += np.maximum(np.multiply(candidates, gain, out=terms), floor[:, None], out=terms) @ weights
        return scores.astype(np.float32)


SCORERS: dict[str, type[ArrayScorer]] = {"combining": Combining, "convolving": Convolving}
