"""What the network that is reranked says of the candidates."""

from functools import cached_property
from typing import Any

import numpy as np

from kgbench.errors import non_finite_scores
from kgbench.graph.triples import HEAD, TAIL
from kgbench.models.hybrid.adjacency import answer_spans, as_triples
from kgbench.models.hybrid.evidence import Evidence, Features, likeness_features
from kgbench.models.hybrid.neighbours import likeness_to_answers
from kgbench.models.hybrid.votes import NOBODY
from kgbench.nn.array_math import log_sum_exp, of_unit_length, products
from kgbench.nn.predicting import Predicting

_WIDTH = 96  # principal components that cosines are taken in
_RIVALS = 128
_SAMPLED_ROWS = 20_000


class Embeddings:
    """Any network that ranks entities. Valid until its weights change. `units` are those of an earlier one."""

    def __init__(self, network: Predicting, expected_queries: int, units: np.ndarray | None = None) -> None:
        self.network, self.predictor = network, network.predictor(expected_queries)
        if units is not None:
            self.units = units

    @cached_property
    def units(self) -> np.ndarray:
        """(entities, width) of unit length."""
        vectors = of_unit_length(self.network.entity_embeddings())
        if vectors.shape[1] > _WIDTH:
            sample = vectors[:: 1 + len(vectors) // _SAMPLED_ROWS]
            vectors = products(vectors, np.linalg.eigh(products(sample.T, sample)).eigenvectors[:, -_WIDTH:].copy())
        return of_unit_length(vectors)

    def scores(self, anchors: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(queries, entities)"""
        triples, asks_head = as_triples(np.column_stack([anchors, steps, anchors])), (steps & 1).astype(bool)
        if asks_head.all() or not asks_head.any():
            scores = self.predictor.score_all(triples, HEAD if asks_head[0] else TAIL)
        else:
            heads = self.predictor.score_all(triples[asks_head], HEAD)
            scores = np.empty((len(triples), heads.shape[1]), np.float32)
            scores[asks_head], scores[~asks_head] = heads, self.predictor.score_all(triples[~asks_head], TAIL)
        if not np.isfinite(scores.sum(1)).all():
            raise non_finite_scores()
        return np.ascontiguousarray(scores, np.float32)

    def features(
        self, evidence: Evidence, anchors: np.ndarray, steps: np.ndarray, scores: np.ndarray, candidates: np.ndarray
    ) -> Features:
        """The first candidate of each query is the one with the best score."""
        graph, own = evidence.graph, np.take_along_axis(scores, candidates, 1)
        open_scores = np.where(candidates == NOBODY, -np.inf, own)
        rivals = np.where(np.arange(own.shape[1]) == 0, own[:, 1:2], own[:, :1])
        to_answers = likeness_to_answers(graph, self.units, *answer_spans(graph, anchors, steps), candidates)
        features = {
            "embedding_score": own,
            "embedding_log_share": own - log_sum_exp(scores)[:, None],
            "embedding_gap": own - own[:, :1],
            "embedding_lead": own - rivals,
            "embedding_rank": np.argsort(np.argsort(-open_scores, 1, kind="stable"), 1),
            "embedding_answers_best": to_answers[:, :, 0],
            "embedding_answers_mean": to_answers[:, :, 1],
        }
        cosines = products(self.units[anchors], self.units.T)
        features |= likeness_features("embedding", graph, cosines, anchors, steps, candidates)
        if not getattr(self.predictor, "tails_only", True):  # only a predictor of fixed embeddings says
            back, totals = self._from_the_other_end(self.predictor, evidence, anchors, steps, candidates)
            share = back - np.logaddexp(back, totals)
            for name, values in {
                "back": back,
                "back_share": share,
                "both": back + own,
                "both_share": share + own,
            }.items():
                best = values.max(1, keepdims=True, where=candidates != NOBODY, initial=-1e9)
                features |= {f"embedding_{name}": values, f"embedding_{name}_gap": values - best}
        return features

    @staticmethod
    def _from_the_other_end(
        predictor: Any, evidence: Evidence, anchors: np.ndarray, steps: np.ndarray, candidates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each (queries, candidates): the anchor's score as an answer to the candidate's own query, and the
        log-sum-exp of that query's most frequent answers."""

        def scores(answers: np.ndarray, step: int, askers: np.ndarray) -> np.ndarray:
            relation, slot = step >> 1, HEAD if step & 1 else TAIL
            if predictor.reciprocal:
                relation, slot = relation + predictor.num_relations * (slot == TAIL), HEAD
            return predictor.among(np.column_stack([answers, np.full(len(answers), relation), answers]), slot, askers)

        back, totals = np.zeros(candidates.shape, np.float32), np.zeros(candidates.shape, np.float32)
        for step in np.unique(steps).tolist():
            rows = steps == step
            askers, places = np.unique(np.maximum(candidates[rows], 0), return_inverse=True)
            back[rows] = scores(anchors[rows], step, askers[places])
            if len(rivals := evidence.roles.frequent(np.array([step ^ 1])).entities[:_RIVALS]):
                totals[rows] = log_sum_exp(scores(rivals, step, askers[None]).T)[places]
        return back, totals
