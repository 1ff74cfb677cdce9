"""An embedding network as a finished run stores it: the encoder's output, and a scorer in NumPy."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph, directed
from kgbench.nn.array_scorers import SCORERS
from kgbench.nn.predicting import Predicting, Predictor, score_each
from kgbench.registry import register

_BLOCK = 2**16  # floats that are worked on at once, so that they stay in the cache
_AFFORDABLE_CELLS = 4e9  # NumPy passes over these in about the time that importing torch takes


@register("array_network", "embedding")
class ArrayEmbedding(Predicting):
    """It is its own predictor, and answers as `VectorPredictor` does."""

    tails_only = False

    def __init__(
        self,
        graph: Graph,
        *,
        entities: np.ndarray,
        relations: np.ndarray,
        loop_biases: np.ndarray,
        scorer: Mapping[str, Any],
    ) -> None:
        self.entities, self.relations, self.loop_biases = entities, relations, loop_biases
        self.num_relations, self.reciprocal = graph.num_relations, len(loop_biases) > graph.num_relations
        self.scorer = SCORERS[scorer["name"]](**{key: value for key, value in scorer.items() if key != "name"})
        if entities.shape != (graph.num_entities, relations.shape[1]) or len(relations) < graph.num_relations:
            raise ValueError("the embeddings do not fit the graph")
        if self.scorer.passes:
            self.affordable_scores = _AFFORDABLE_CELLS / (self.scorer.passes * entities.shape[1])

    def predictor(self, expected_queries: int) -> Predictor:
        return self

    def entity_embeddings(self) -> np.ndarray:
        return self.entities

    def score(self, triples: np.ndarray) -> np.ndarray:
        is_loop = triples[:, HEAD] == triples[:, TAIL]
        return self.among(triples, TAIL, triples[:, TAIL:])[:, 0] + is_loop * self.loop_biases[triples[:, RELATION]]

    def score_all(self, queries: np.ndarray, slot: int) -> np.ndarray:
        if slot == RELATION:
            return score_each(self.score, queries, slot, self.num_relations)
        if slot == HEAD and self.reciprocal:
            queries, slot = directed(queries, slot, self.num_relations), TAIL
        if self.scorer.passes:
            scores = np.empty((len(queries), len(self.entities)), np.float32)
            size = max(1, _BLOCK // self.entities.shape[1])
            for query, out in zip(queries, scores, strict=True):
                prepared = self._prepared(query[None], slot)
                for start in range(0, len(out), size):
                    out[start : start + size] = self.scorer.scores(prepared, self.entities[None, start : start + size])
        else:
            scores = self.scorer.scores(self._prepared(queries, slot), self.entities[None])
        scores[np.arange(len(queries)), queries[:, 2 - slot]] += self.loop_biases[queries[:, RELATION]]
        return scores

    def among(self, queries: np.ndarray, slot: int, candidates: np.ndarray) -> np.ndarray:
        """(rows, n) the scorer's own scores of the (rows or 1, n) entities: no loop bias, and no query turned round."""
        scores = np.empty((len(queries), candidates.shape[1]), np.float32)
        size = max(1, _BLOCK // (candidates.shape[1] * self.entities.shape[1]))
        shared = self.entities[candidates] if len(candidates) == 1 else None
        for rows in (slice(start, start + size) for start in range(0, len(queries), size)):
            vectors = self.entities[candidates[rows]] if shared is None else shared
            scores[rows] = self.scorer.scores(self._prepared(queries[rows], slot), vectors)
        return scores

    def _prepared(self, queries: np.ndarray, slot: int) -> Any:
        return self.scorer.prepared(self.entities[queries[:, 2 - slot]], self.relations[queries[:, RELATION]], slot)
