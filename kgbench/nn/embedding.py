"""The network that gives every entity a vector, and scores triples of vectors."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.bounds import NonNegative
from kgbench.evaluation.ranker import chunks, non_finite_scores
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph
from kgbench.nn.batch import Batch
from kgbench.nn.encoder import Encoder, Vectors
from kgbench.nn.network import Network, Predictor
from kgbench.nn.scorer import Queries, Scorer
from kgbench.nn.table import Table
from kgbench.registry import build, register

_SCORING_MB = 32
_LOOP_SCALE = 20  # the bias must move by whole score units while coordinates move by hundredths, at one learning rate


@register("network", "embedding")
class EmbeddingNetwork(Network):
    """An encoder that gives vectors, paired with a scorer of three vectors.

    `loop_bias` adds a learned number per relation to the score of (e, r, e). A translation can fit a symmetric
    relation only with r = 0, and without the bias then gives e itself as the best answer to (e, r, ?).

    `l2` and `n3` weigh the mean over positives of Σ |x|² / 2 and of Σ |x|³, over their three vectors.
    """

    def __init__(
        self,
        graph: Graph,
        *,
        encoder: Mapping[str, Any],
        scorer: Mapping[str, Any],
        loop_bias: bool = False,
        l2: NonNegative = 0.0,
        n3: NonNegative = 0.0,
    ) -> None:
        super().__init__()
        self.encoder: Encoder = build("encoder", encoder, graph)
        self.scorer: Scorer = build("scorer", scorer, self.encoder.width)
        self.loops = nn.Parameter(torch.zeros(graph.num_relations), requires_grad=loop_bias)
        self.l2, self.n3 = l2, n3
        if isinstance(self.encoder, Table):
            self.scorer.initialise(self.encoder.relations.data)

    def forward(self, batch: Batch) -> Tensor:
        return self.penalised(batch)[0]

    def penalised(self, batch: Batch) -> tuple[Tensor, Tensor | float]:
        # Each entity is encoded once, so its table row gets one gradient, however often the batch names it.
        (entities, local), rows, relations = batch.entities(), len(batch.triples), batch.triples[:, RELATION]
        anchors, answers, negatives = self.encoder.tensor(local).tensor_split([rows, 2 * rows])
        vectors = self.encoder.for_batch(entities, batch)
        if batch.asks_relations:
            parts = [relations[:, None], batch.negatives.ids]
            score = partial(self.relation_scores, vectors, anchors, answers)
        else:
            parts = [answers[:, None], negatives.view(batch.negatives.ids.shape)]
            score = partial(self._entity_scores, vectors, anchors, relations, batch.negatives.slots)
        if len(parts[1]) > 1 or not self.scorer.multiplies:
            parts = [torch.cat([part.expand(rows, -1) for part in parts], 1)]
        with torch.autocast(anchors.device.type, enabled=False):  # bf16 scores would tie
            scored = [score(part) for part in parts]
        return scored[0] if len(scored) == 1 else torch.cat(scored, 1), self.penalty(
            vectors, anchors, relations, answers
        )

    def _entity_scores(
        self, vectors: Vectors, anchors: Tensor, relations: Tensor, slots: Tensor, candidates: Tensor
    ) -> Tensor:
        queries = Queries(
            vectors.entities.index_select(0, anchors), vectors.relations.index_select(0, relations), slots
        )
        scores = self.scorer.candidates(queries, vectors.entities, candidates)
        return self._with_loop_bias(scores, candidates, anchors[:, None], relations[:, None])

    def relation_scores(self, vectors: Vectors, heads: Tensor, tails: Tensor, candidates: Tensor) -> Tensor:
        """(rows, n) scores of the relations that candidates (rows or 1, n) name."""
        scores = self.scorer.between(*vectors, heads, tails, candidates)
        return self._with_loop_bias(scores, heads[:, None], tails[:, None], candidates)

    def _with_loop_bias(self, scores: Tensor, first: Tensor, second: Tensor, relations: Tensor) -> Tensor:
        if not self.loops.requires_grad:
            return scores
        biases = _LOOP_SCALE * self.loops.index_select(0, relations.flatten()).view(relations.shape)
        return torch.addcmul(scores, (first == second).to(scores.dtype), biases)

    def penalty(self, vectors: Vectors, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor | float:
        if not (self.l2 or self.n3) or not len(heads):
            return 0.0
        entities = vectors.entities.index_select(0, torch.cat([heads, tails]))
        squares = self.scorer.squares(torch.cat([entities, vectors.relations.index_select(0, relations)]))
        weights = self.l2 / 2 + (self.n3 * (squares + 1e-12).sqrt() if self.n3 else 0)
        return (squares * weights).sum() / len(heads)

    def start_from(self, parent: Network) -> None:
        assert isinstance(parent, EmbeddingNetwork)
        self.encoder.start_from(parent.encoder)
        if self.loops.requires_grad:
            self.loops.data.copy_(parent.loops)

    @torch.no_grad()
    def vectors(self) -> Vectors:
        self.eval()
        return self.encoder.encode_all()

    def predictor(self, expected_queries: int) -> Predictor:
        vectors = self.vectors()
        # Checked here because a kernel that sorts or clips could turn NaN into a number.
        if not all(tensor.detach().sum().isfinite() for tensor in (*vectors, *self.scorer.parameters(), self.loops)):
            raise non_finite_scores()
        return _VectorPredictor(vectors, self.scorer, _LOOP_SCALE * self.loops.detach().cpu().numpy(), expected_queries)


class _VectorPredictor:
    def __init__(self, vectors: Vectors, scorer: Scorer, loop_biases: np.ndarray, expected_queries: int) -> None:
        self.vectors, self.scorer, self.loop_biases = vectors, scorer, loop_biases
        self.expected_queries = expected_queries

    @torch.no_grad()
    def score(self, triples: np.ndarray) -> np.ndarray:
        cells = 4 * self.scorer.width + self.scorer.cells_per_score(self.vectors.entities)
        scores = (triples[:, HEAD] == triples[:, TAIL]) * self.loop_biases[triples[:, RELATION]]
        for rows in chunks(np.arange(len(triples)), cells, _SCORING_MB):
            tails = self._rows(self.vectors.entities, triples[rows, TAIL])
            own_tail = torch.arange(len(rows), device=tails.device)[:, None]
            scores[rows] += (
                self.scorer.candidates(self._queries(triples[rows], TAIL), tails, own_tail)[:, 0].cpu().numpy()
            )
        return scores

    @torch.no_grad()
    def score_all(self, queries: np.ndarray, slot: int) -> np.ndarray:
        if slot != RELATION:
            scores = self._ranker(self._queries(queries, slot)).cpu().numpy()
            scores[np.arange(len(queries)), queries[:, 2 - slot]] += self.loop_biases[queries[:, RELATION]]
            return scores
        count, device = len(self.vectors.relations), self.vectors.relations.device
        scores = (queries[:, HEAD] == queries[:, TAIL])[:, None] * self.loop_biases
        for rows in chunks(
            np.arange(len(queries)), count * self.scorer.cells_between(self.vectors.entities), _SCORING_MB
        ):
            ends, everything = torch.tensor(queries[rows], device=device).T[::2], torch.arange(count, device=device)
            scores[rows] += self.scorer.between(*self.vectors, ends[0], ends[1], everything[None]).cpu().numpy()
        return scores

    @cached_property
    def _ranker(self) -> Callable[[Queries], Tensor]:
        return self.scorer.ranker(self.vectors.entities, self.expected_queries)

    def _queries(self, triples: np.ndarray, slot: int) -> Queries:
        anchors = self._rows(self.vectors.entities, triples[:, 2 - slot])
        slots = torch.full((len(triples),), slot, device=anchors.device)
        return Queries(anchors, self._rows(self.vectors.relations, triples[:, RELATION]), slots)

    @staticmethod
    def _rows(matrix: Tensor, ids: np.ndarray) -> Tensor:
        return matrix.index_select(0, torch.tensor(ids, device=matrix.device))
