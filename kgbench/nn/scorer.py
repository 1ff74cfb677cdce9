"""What a scorer is: a function of three embeddings, with room for faster ways to score many candidates."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from kgbench.graph.triples import HEAD, RELATION, TAIL
from kgbench.kernels.dispatch import fused
from kgbench.kernels.dots import dot_products, with_every
from kgbench.kernels.room import working_cells
from kgbench.kernels.triples import Combine, Compare


class Queries(NamedTuple):
    """Triples with one entity left open."""

    anchors: Tensor  # (queries, width) the entity that stays
    relations: Tensor  # (queries, width)
    slots: Tensor  # (queries,) the open slot: HEAD or TAIL


def beside(own: Tensor, others: Tensor) -> Tensor:
    """(rows, 1 + n): each row's own id from (rows,), then the others (rows or 1, n)."""
    return torch.cat([own[:, None], others.expand(len(own), -1)], 1)


class Scorer(nn.Module):
    """Scores triples of embeddings; higher is more plausible. A subclass needs only `forward`."""

    distance: ClassVar[bool] = False  # the score is minus a distance
    multiplies: ClassVar[bool] = False  # it has `linear`
    few_negatives: ClassVar[int] = 0  # up to so many, `triples` is faster than `contrast`
    form: ClassVar[tuple[Combine, Compare]]  # of a scorer that `fused_steps` serves; a subclass must state it again
    tails_only: ClassVar[bool] = False  # it can answer a head query only as one of a reverse relation

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """Broadcastable (..., width) embeddings -> (...) scores."""
        raise NotImplementedError

    def candidates(self, queries: Queries, vectors: Tensor, candidates: Tensor) -> Tensor:
        """(queries, n) scores with the `vectors` that candidates (queries or 1, n) index in the open slot."""
        anchors, chosen = queries.anchors[:, None], vectors[candidates]
        open_tail = (queries.slots == TAIL)[:, None, None]
        heads, tails = torch.where(open_tail, anchors, chosen), torch.where(open_tail, chosen, anchors)
        return self(heads, queries.relations[:, None], tails)

    def contrast(self, queries: Queries, vectors: Tensor, answers: Tensor, negatives: Tensor) -> Tensor:
        """(queries, 1 + n): `candidates` of the (queries,) answers, then of the negatives."""
        return self.candidates(queries, vectors, beside(answers, negatives))

    def linear(self, queries: Queries, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Points and (vectors,) offsets: up to a constant per query, the scores are points @ vectors.T + offsets."""
        raise NotImplementedError

    def triples(self, entities: Tensor, relations: Tensor, ids: Tensor) -> Tensor:
        """(rows,) scores of (rows, 3) ids into the two matrices."""
        fixed = entities.index_select(0, ids[:, HEAD]), relations.index_select(0, ids[:, RELATION])
        return self.candidates(Queries(*fixed, ids.new_full((len(ids),), TAIL)), entities, ids[:, TAIL:])[:, 0]

    def between(self, entities: Tensor, relations: Tensor, heads: Tensor, tails: Tensor, candidates: Tensor) -> Tensor:
        """(rows, n) scores of the relations that candidates (rows or 1, n) index, from (rows,) heads to tails."""
        ids = torch.stack(torch.broadcast_tensors(heads[:, None], candidates, tails[:, None]), 2)
        return self.triples(entities, relations, ids.view(-1, 3)).view(len(heads), -1)

    def cells_per_triple(self, vectors: Tensor) -> int:
        """How many floats `triples` holds at once for each score."""
        return 4 * self.width + self.cells_per_score(vectors)

    def cells_between(self, vectors: Tensor) -> int:
        """The same of `between`."""
        return self.cells_per_triple(vectors)

    def initialise(self, relations: Tensor) -> None:
        """Redraw a new table's (relations, width) embeddings in place, if this scorer needs them otherwise."""

    def operands(self, relations: Tensor) -> Tensor:
        """Relation embeddings as they meet the head."""
        return relations

    def squares(self, vectors: Tensor) -> Tensor:
        """The squared magnitude of each component."""
        return vectors.square()

    def as_arrays(self) -> dict[str, Any] | None:
        """The name and the values of its twin in `array_scorers`, if it has one. That reads the `operands`."""
        return None

    def cells_per_score(self, vectors: Tensor) -> int:
        """How many floats `candidates` holds at once for each score; 0 for a fused kernel."""
        return self.width

    def ranker(self, vectors: Tensor, expected_queries: int) -> Callable[[Queries], Tensor]:
        """A function from queries that share a slot to (queries, entities) scores, in bounded memory."""
        everyone = torch.arange(len(vectors), device=vectors.device)[None]

        def score_all(queries: Queries) -> Tensor:
            cells, room = len(queries.slots) * self.cells_per_score(vectors), working_cells(vectors.device)
            if cells * len(vectors) <= room:
                return self.candidates(queries, vectors, everyone)
            # Filled in place: small results kept between large temporaries would fragment the heap into gigabytes.
            scores, columns = vectors.new_empty(len(queries.slots), len(vectors)), max(1, room // cells)
            for start in range(0, len(vectors), columns):
                part = slice(start, start + columns)
                scores[:, part] = self.candidates(queries, vectors, everyone[:, part])
            return scores

        return score_all


class Projecting(Scorer):
    """Turns a query into a point, once, and compares candidates with that. Shared ones take a matrix product."""

    multiplies: ClassVar[bool] = True

    def points(self, queries: Queries) -> Tensor:
        """(queries, width)"""
        raise NotImplementedError

    def compare(self, queries: Queries, points: Tensor, vectors: Tensor, candidates: Tensor) -> Tensor:
        return dot_products(points, vectors, candidates)

    def candidates(self, queries: Queries, vectors: Tensor, candidates: Tensor) -> Tensor:
        return self.compare(queries, self.points(queries), vectors, candidates)

    def contrast(self, queries: Queries, vectors: Tensor, answers: Tensor, negatives: Tensor) -> Tensor:
        if len(negatives) > 1:
            return super().contrast(queries, vectors, answers, negatives)
        points = self.points(queries)
        return torch.cat([self.compare(queries, points, vectors, ids) for ids in (answers[:, None], negatives)], 1)

    def linear(self, queries: Queries, vectors: Tensor) -> tuple[Tensor, Tensor]:
        return self.points(queries), vectors.new_zeros(len(vectors))

    def ranker(self, vectors: Tensor, expected_queries: int) -> Callable[[Queries], Tensor]:
        if not self.multiplies:
            return super().ranker(vectors, expected_queries)
        return lambda queries: with_every(self.points(queries), vectors)

    def cells_per_score(self, vectors: Tensor) -> int:
        return 0 if fused(vectors) else 1
