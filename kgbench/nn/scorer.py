"""What a scorer is: a function of three vectors, with room for faster ways to score many candidates."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from kgbench.graph.triples import HEAD, RELATION, TAIL

_PLAIN_CELLS = 2**21  # floats that a plain definition may hold in one intermediate when ranking


class Queries(NamedTuple):
    """Triples with one entity left open."""

    anchors: Tensor  # (queries, width) the entity that stays
    relations: Tensor  # (queries, width)
    slots: Tensor  # (queries,) the open slot: HEAD or TAIL


class Scorer(nn.Module):
    """Scores triples of vectors; higher is more plausible. A subclass needs only `forward`."""

    distance: ClassVar[bool] = False  # the score is minus a distance
    multiplies: ClassVar[bool] = False  # `candidates` takes shared ones by a matrix product

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor:
        """Broadcastable (..., width) vectors -> (...) scores."""
        raise NotImplementedError

    def candidates(self, queries: Queries, vectors: Tensor, candidates: Tensor) -> Tensor:
        """(queries, n) scores with the `vectors` that candidates (queries or 1, n) index in the open slot."""
        anchors, chosen = queries.anchors[:, None], vectors[candidates]
        open_tail = (queries.slots == TAIL)[:, None, None]
        heads, tails = torch.where(open_tail, anchors, chosen), torch.where(open_tail, chosen, anchors)
        return self(heads, queries.relations[:, None], tails)

    def triples(self, entities: Tensor, relations: Tensor, ids: Tensor) -> Tensor:
        """(rows,) scores of (rows, 3) ids into the two matrices."""
        fixed = entities.index_select(0, ids[:, HEAD]), relations.index_select(0, ids[:, RELATION])
        return self.candidates(Queries(*fixed, ids.new_full((len(ids),), TAIL)), entities, ids[:, TAIL:])[:, 0]

    def between(self, entities: Tensor, relations: Tensor, heads: Tensor, tails: Tensor, candidates: Tensor) -> Tensor:
        """(rows, n) scores of the relations that candidates (rows or 1, n) index, from (rows,) heads to tails."""
        ids = torch.stack(torch.broadcast_tensors(heads[:, None], candidates, tails[:, None]), 2)
        return self.triples(entities, relations, ids.view(-1, 3)).view(len(heads), -1)

    def cells_between(self, vectors: Tensor) -> int:
        """How many floats `between` holds at once for each score."""
        return 4 * self.width + self.cells_per_score(vectors)

    def initialise(self, relations: Tensor) -> None:
        """Redraw a new table's (relations, width) vectors in place, if this scorer needs them otherwise."""

    def squares(self, vectors: Tensor) -> Tensor:
        """The squared magnitude of each component."""
        return vectors.square()

    def cells_per_score(self, vectors: Tensor) -> int:
        """How many floats `candidates` holds at once for each score; 0 for a fused kernel."""
        return self.width

    def ranker(self, vectors: Tensor, expected_queries: int) -> Callable[[Queries], Tensor]:
        """A function from queries that share a slot to (queries, entities) scores, in bounded memory."""
        everyone = torch.arange(len(vectors), device=vectors.device)[None]

        def score_all(queries: Queries) -> Tensor:
            cells = len(queries.slots) * self.cells_per_score(vectors)
            if cells * len(vectors) <= _PLAIN_CELLS:
                return self.candidates(queries, vectors, everyone)
            # Filled in place: small results kept between large temporaries would fragment the heap into gigabytes.
            scores, columns = vectors.new_empty(len(queries.slots), len(vectors)), max(1, _PLAIN_CELLS // cells)
            for start in range(0, len(vectors), columns):
                part = slice(start, start + columns)
                scores[:, part] = self.candidates(queries, vectors, everyone[:, part])
            return scores

        return score_all
