"""Answering queries from fixed embeddings."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from kgbench.graph.chunks import chunks
from kgbench.graph.triples import HEAD, RELATION, TAIL, directed
from kgbench.kernels.room import working_cells
from kgbench.kernels.transfer import send
from kgbench.nn.encoder import Vectors
from kgbench.nn.scorer import Queries, Scorer
from kgbench.nn.tensor_predictor import TensorPredictor

_SCORING_MB = 32


class VectorPredictor(TensorPredictor):
    """With 2R `loop_biases` for R relations, a head query is a tail query of the reverse relation."""

    def __init__(
        self, vectors: Vectors, scorer: Scorer, loop_biases: np.ndarray, num_relations: int, expected_queries: int
    ) -> None:
        self.vectors, self.scorer, self.loop_biases = vectors, scorer, loop_biases
        self.num_relations, self.reciprocal = num_relations, len(loop_biases) > num_relations
        self.expected_queries = expected_queries

    @torch.no_grad()
    def score(self, triples: np.ndarray) -> np.ndarray:
        cells = self.scorer.cells_per_triple(self.vectors.entities)
        scores = (triples[:, HEAD] == triples[:, TAIL]) * self.loop_biases[triples[:, RELATION]]
        for rows in self._parts(len(triples), cells):
            tails = self._rows(self.vectors.entities, triples[rows, TAIL])
            own_tail = torch.arange(len(rows), device=tails.device)[:, None]
            scores[rows] += (
                self.scorer.candidates(self._queries(triples[rows], TAIL), tails, own_tail)[:, 0].cpu().numpy()
            )
        return scores

    @torch.no_grad()
    def tensor_scores(self, queries: np.ndarray, slot: int) -> Tensor:
        device = self.vectors.entities.device
        if slot == RELATION:
            return send(self._relation_scores(queries), device)
        if slot == HEAD and self.reciprocal:
            queries, slot = directed(queries, slot, self.num_relations), TAIL
        scores, biases = self._ranker(self._queries(queries, slot)), self.loop_biases[queries[:, RELATION], None]
        if biases.any():
            scores.scatter_add_(1, send(queries[:, 2 - slot, None], device), send(biases, device).to(scores.dtype))
        return scores

    @property
    def tails_only(self) -> bool:
        return self.scorer.tails_only

    @torch.no_grad()
    def among(self, queries: np.ndarray, slot: int, candidates: np.ndarray) -> np.ndarray:
        """(rows, n) the scorer's own scores of the (rows or 1, n) entities: no loop bias, and no query turned round."""
        ids = torch.as_tensor(candidates, device=self.vectors.entities.device).long()
        return self.scorer.candidates(self._queries(queries, slot), self.vectors.entities, ids).cpu().numpy()

    def _relation_scores(self, queries: np.ndarray) -> np.ndarray:
        count, device = self.num_relations, self.vectors.relations.device
        scores = (queries[:, HEAD] == queries[:, TAIL])[:, None] * self.loop_biases[:count]
        for rows in self._parts(len(queries), count * self.scorer.cells_between(self.vectors.entities)):
            ends, everything = send(queries[rows], device).T[::2], torch.arange(count, device=device)
            scores[rows] += self.scorer.between(*self.vectors, ends[0], ends[1], everything[None]).cpu().numpy()
        return scores

    def _parts(self, rows: int, cells: int) -> list[np.ndarray]:
        """The numbers of rows that each need so many floats, in parts that fit."""
        if (entities := self.vectors.entities).is_cpu:
            return list(chunks(np.arange(rows), cells, _SCORING_MB))
        each = max(1, working_cells(entities.device) // cells)
        return [np.arange(start, min(rows, start + each)) for start in range(0, rows, each)]

    @cached_property
    def _ranker(self) -> Callable[[Queries], Tensor]:
        return self.scorer.ranker(self.vectors.entities, self.expected_queries)

    def _queries(self, triples: np.ndarray, slot: int) -> Queries:
        anchors = self._rows(self.vectors.entities, triples[:, 2 - slot])
        slots = torch.full((len(triples),), slot, device=anchors.device)
        return Queries(anchors, self._rows(self.vectors.relations, triples[:, RELATION]), slots)

    @staticmethod
    def _rows(matrix: Tensor, ids: np.ndarray) -> Tensor:
        return matrix.index_select(0, send(ids, matrix.device))
