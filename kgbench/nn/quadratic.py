"""What the scorers share that combine h with r, and compare the result with t."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor

from kgbench.errors import InputError
from kgbench.graph.triples import HEAD
from kgbench.kernels.dots import dot_products, with_every
from kgbench.kernels.triples import Combine, Compare, combine, compare, triple_scores
from kgbench.nn.scorer import Projecting, Queries


class Quadratic(Projecting):
    """Combines h with r, then takes the dot product with t or, as a `distance`, minus the squared distance to it."""

    few_negatives = 4
    how: ClassVar[Combine]

    def __init__(self, width: int) -> None:
        super().__init__(width)
        if self.how == Combine.COMPLEX and width % 2:
            raise InputError(f"A complex vector takes two numbers a component, so the width must be even, not {width}.")

    def forward(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        return compare(Compare(self.distance), combine(self.how, heads, self.operands(relations)), tails)

    def triples(self, entities: Tensor, relations: Tensor, ids: Tensor) -> Tensor:
        return triple_scores(self.how, Compare(self.distance), entities, self.operands(relations), ids)

    def points(self, queries: Queries) -> Tensor:
        relations, open_head = self.operands(queries.relations), (queries.slots == HEAD)[:, None]
        if self.how != Combine.PRODUCT:  # to go back from the tail: negate a translation, conjugate a product
            first = 0 if self.how == Combine.SUM else self.width // 2
            turned = open_head & (torch.arange(self.width, device=relations.device) >= first)
            relations = torch.where(turned, -relations, relations)
        return combine(self.how, queries.anchors, relations)

    def compare(self, queries: Queries, points: Tensor, vectors: Tensor, candidates: Tensor) -> Tensor:
        dots = dot_products(points, vectors, candidates)
        return 2 * dots - self.lengths(queries, points, vectors, candidates) if self.distance else dots

    def linear(self, queries: Queries, vectors: Tensor) -> tuple[Tensor, Tensor]:
        points, zeros = super().linear(queries, vectors)
        return (2 * points, -vectors.square().sum(1)) if self.distance else (points, zeros)

    def ranker(self, vectors: Tensor, expected_queries: int) -> Callable[[Queries], Tensor]:
        if not (self.distance and self.multiplies):
            return super().ranker(vectors, expected_queries)
        offsets = -vectors.square().sum(1)

        def score_all(queries: Queries) -> Tensor:
            points = self.points(queries)
            return with_every(2 * points, vectors, offsets).sub_(points.square().sum(1, keepdim=True))

        return score_all

    def between(self, entities: Tensor, relations: Tensor, heads: Tensor, tails: Tensor, candidates: Tensor) -> Tensor:
        if self.distance:
            return super().between(entities, relations, heads, tails, candidates)
        # A product's score is symmetric in h and r, so r is found as h would be, with h in the place of r.
        ends = entities.index_select(0, tails), entities.index_select(0, heads)
        return self.candidates(Queries(*ends, torch.full_like(heads, HEAD)), relations, candidates)

    def cells_between(self, vectors: Tensor) -> int:
        return super().cells_between(vectors) if self.distance else 4

    def lengths(self, queries: Queries, points: Tensor, vectors: Tensor, candidates: Tensor) -> Tensor:
        """The squared lengths of the two things that a distance compares, added."""
        return points.square().sum(1, keepdim=True) + vectors.square().sum(1)[candidates]

    def as_arrays(self) -> dict[str, Any] | None:
        by = "squares" if self.distance else "dot"
        return {"name": "combining", "how": self.how.name.lower(), "by": by} if self.multiplies else None

    def squares(self, vectors: Tensor) -> Tensor:
        squares = vectors.square()
        return torch.add(*squares.chunk(2, -1)) if self.how == Combine.COMPLEX else squares
