"""The network that gives every entity an embedding, and scores triples of embeddings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kgbench.bounds import NonNegative
from kgbench.errors import InputError, non_finite_scores
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph
from kgbench.kernels.dispatch import array, fused
from kgbench.kernels.softmax import log_sum_exp
from kgbench.kernels.transfer import host, send
from kgbench.nn.batch import Batch
from kgbench.nn.encoder import Encoder, Vectors
from kgbench.nn.losses import cross_entropy, leave_out, less_log_q, places_among
from kgbench.nn.network import Network, Predictor
from kgbench.nn.scorer import Queries, Scorer, beside
from kgbench.nn.table import EmbeddingTable
from kgbench.nn.vector_predictor import VectorPredictor
from kgbench.registry import build, find, register

LOOP_SCALE = 20  # the bias must move by whole score units while coordinates move by hundredths, at one learning rate


class EncodedBatch(NamedTuple):
    """A batch, with its entities given as places among `vectors.entities`."""

    vectors: Vectors
    anchors: Tensor  # (rows,)
    relations: Tensor  # (rows,)
    answers: Tensor  # (rows,)
    negatives: Tensor  # (rows or 1, n); empty where relations are replaced
    slots: Tensor  # (rows,)

    def queries(self) -> Queries:
        entities, relations = self.vectors
        return Queries(entities.index_select(0, self.anchors), relations.index_select(0, self.relations), self.slots)

    def as_triples(self) -> Tensor:
        """(rows * (1 + n), 3)"""
        others, anchors = beside(self.answers, self.negatives), self.anchors[:, None]
        heads = torch.where(self.slots[:, None] == HEAD, others, anchors)
        return torch.stack([heads, self.relations[:, None].expand_as(heads), others + anchors - heads], 2).view(-1, 3)


@register("network", "embedding")
class EmbeddingNetwork(Network):
    """An encoder that gives embeddings, paired with a scorer of three embeddings.

    `reciprocal` gives each relation r a reverse r + R, and asks (t, r + R, ?) in place of (?, r, t).

    `loop_bias` adds a learned number per relation to the score of (e, r, e). A translation can fit a symmetric
    relation only with r = 0, and without the bias then gives e itself as the best answer to (e, r, ?).

    `l2` and `n3` weigh the mean over positives of Σ |x|² / 2 and of Σ |x|³, over their three embeddings.
    `relation_loss` weighs the cross-entropy of each positive's relation, given its two entities.
    """

    def __init__(
        self,
        graph: Graph,
        *,
        encoder: Mapping[str, Any],
        scorer: Mapping[str, Any],
        reciprocal: bool = False,
        loop_bias: bool = False,
        l2: NonNegative = 0.0,
        n3: NonNegative = 0.0,
        relation_loss: NonNegative = 0.0,
    ) -> None:
        super().__init__()
        self.reciprocal, self.num_relations = reciprocal, graph.num_relations
        count = 2 * graph.num_relations if reciprocal else graph.num_relations
        if not find("encoder", encoder["name"]).has_reverses:
            graph = replace(graph, num_relations=count)
        self.encoder: Encoder = build("encoder", encoder, graph)
        self.scorer: Scorer = build("scorer", scorer, self.encoder.width)
        if self.scorer.tails_only and not reciprocal:
            raise InputError(f"The scorer {scorer['name']} answers tail queries only, so it needs reciprocal=true.")
        self.loops = nn.Parameter(torch.zeros(count), requires_grad=loop_bias)
        self.l2, self.n3, self.relation_loss, self.multiplies = l2, n3, relation_loss, self.scorer.multiplies
        if isinstance(self.encoder, EmbeddingTable):
            self.scorer.initialise(self.encoder.relations.data)

    def forward(self, batch: Batch) -> Tensor:
        return self.penalised(batch)[0]

    def read(self, batch: Batch) -> EncodedBatch:
        # Each entity is encoded once, so its table row gets one gradient, however often the batch names it.
        (entities, local), rows, slots = batch.entities(), len(batch.triples), batch.negatives.slots
        anchors, answers, negatives = self.tensor(local).tensor_split([rows, 2 * rows])
        relations, vectors = batch.triples[:, RELATION], self.encoder.for_batch(entities, batch)
        if self.reciprocal:
            relations, slots = relations + self.num_relations * (slots == HEAD), torch.full_like(slots, TAIL)
        return EncodedBatch(vectors, anchors, relations, answers, negatives.view(len(batch.negatives.ids), -1), slots)

    def penalised(self, batch: Batch) -> tuple[Tensor, Tensor | float]:
        read = self.read(batch)
        with torch.autocast(read.slots.device.type, enabled=False):  # bf16 scores would tie
            if batch.asks_relations:
                candidates = beside(read.relations, batch.negatives.ids)
                scores = self.relation_scores(read.vectors, read.anchors, read.answers, candidates)
            else:
                if read.negatives.shape[1] <= self.scorer.few_negatives:
                    scores = self.scorer.triples(*read.vectors, read.as_triples()).view(len(read.slots), -1)
                else:
                    scores = self.scorer.contrast(read.queries(), read.vectors.entities, read.answers, read.negatives)
                if self.loops.requires_grad:
                    candidates = beside(read.answers, read.negatives)
                    scores = self._with_loop_bias(scores, candidates, read.anchors[:, None], read.relations[:, None])
            return scores, self.other_losses(read, batch)

    def softmax_loss(self, batch: Batch, temperature: float) -> Tensor:
        """With a loop bias, (e, r, e) is a negative of each row, and not only when e happens to be drawn."""
        read, valid = self.read(batch), batch.negatives.valid
        with torch.autocast(read.slots.device.type, enabled=False):
            vectors, relations = read.vectors
            anchors, answers = _few_rows(vectors, torch.cat([read.anchors, read.answers])).chunk(2)
            queries = Queries(anchors, relations.index_select(0, read.relations), read.slots)
            points, offsets = (part / temperature for part in self.scorer.linear(queries, vectors))
            others = self.other_losses(read, batch)

        def logits(ids: Tensor, rows: Tensor) -> Tensor:
            scores = (points * rows).sum(1) + offsets.index_select(0, ids)
            return self._with_loop_bias(scores, ids, read.anchors, read.relations, 1 / temperature)

        drawn = read.negatives[0]
        own, shifted = less_log_q(logits(read.answers, answers), offsets.index_select(0, drawn), batch.negatives)
        if self.loops.requires_grad:
            valid, is_false = _without_anchors(batch)
        totals = log_sum_exp(points, *_drawn_rows(vectors, drawn, shifted, valid))
        if self.loops.requires_grad:
            totals = torch.where(is_false, torch.logaddexp(totals, logits(read.anchors, anchors)), totals)
        return cross_entropy(own, totals) + others

    def other_losses(self, read: EncodedBatch, batch: Batch) -> Tensor | float:
        penalty = self.penalty(read.vectors, read.anchors, read.relations, read.answers)
        if not self.relation_loss:
            return penalty
        heads = torch.where(read.slots == HEAD, read.answers, read.anchors)
        everything = torch.arange(len(self.loops), device=heads.device)[None]
        logits = self.relation_scores(read.vectors, heads, read.anchors + read.answers - heads, everything)
        return penalty + self.relation_loss * nn.functional.cross_entropy(logits, read.relations)

    def relation_scores(self, vectors: Vectors, heads: Tensor, tails: Tensor, candidates: Tensor) -> Tensor:
        """(rows, n) scores of the relations that candidates (rows or 1, n) name."""
        scores = self.scorer.between(*vectors, heads, tails, candidates)
        return self._with_loop_bias(scores, heads[:, None], tails[:, None], candidates)

    def _with_loop_bias(
        self, scores: Tensor, first: Tensor, second: Tensor, relations: Tensor, scale: float = 1
    ) -> Tensor:
        if not self.loops.requires_grad:
            return scores
        biases = LOOP_SCALE * scale * self.loops.index_select(0, relations.flatten()).view(relations.shape)
        return torch.addcmul(scores, (first == second).to(scores.dtype), biases)

    def penalty(self, vectors: Vectors, heads: Tensor, relations: Tensor, tails: Tensor) -> Tensor | float:
        if not (self.l2 or self.n3) or not len(heads):
            return 0.0
        entities = vectors.entities.index_select(0, torch.cat([heads, tails]))
        squares = self.scorer.squares(
            torch.cat([entities, self.scorer.operands(vectors.relations.index_select(0, relations))])
        )
        weights = self.l2 / 2 + (self.n3 * (squares + 1e-12).sqrt() if self.n3 else 0)
        return (squares * weights).sum() / len(heads)

    def cells_per_step(self, graph: Graph, rows: int, negatives: int, shared: bool) -> int:
        entities = min(graph.num_entities, rows + negatives * (1 if shared else rows))
        like = torch.empty(0)
        per_row = self.scorer.cells_per_triple(like) + negatives * self.scorer.cells_per_score(like)
        return entities * self.encoder.width + rows * per_row

    def start_from(self, parent: Network) -> None:
        """From another kind of network, the embeddings alone."""
        own, theirs = ({key: weight.shape for key, weight in each.named_parameters()} for each in (self, parent))
        if own == theirs and type(self.encoder) is type(parent.encoder) and type(self.scorer) is type(parent.scorer):
            super().start_from(parent)
            return
        if not isinstance(parent, EmbeddingNetwork):
            raise InputError(
                f"A model of embeddings cannot start from a {type(parent).__name__}, which has no encoder."
            )
        self.encoder.start_from(parent.encoder)
        if self.loops.requires_grad:
            self.loops.data.copy_(parent.loops[: len(self.loops)])

    @torch.no_grad()
    def vectors(self) -> Vectors:
        entities, relations = self.eval().encoder.encode_all()
        return Vectors(entities, relations[: self.num_relations])

    @torch.no_grad()
    def predictor(self, expected_queries: int) -> Predictor:
        vectors = self.eval().encoder.encode_all()
        # Checked here because a kernel that sorts or clips could turn NaN into a number.
        sums = [tensor.sum() for tensor in (*vectors, *self.scorer.parameters(), self.loops)]
        if not torch.stack(sums).isfinite().all():
            raise non_finite_scores()
        biases = LOOP_SCALE * self.loops.detach().cpu().numpy()
        return VectorPredictor(vectors, self.scorer, biases, self.num_relations, expected_queries)

    @torch.no_grad()
    def as_arrays(self) -> dict[str, Any] | None:
        scorer = None if self.uncertain else self.scorer.as_arrays()
        if scorer is None or not isinstance(predictor := self.predictor(1), VectorPredictor):
            return None
        entities, relations = predictor.vectors
        arrays = {"entities": entities, "relations": self.scorer.operands(relations)}
        values = {name: each.detach().float().cpu().numpy() for name, each in arrays.items()}
        return {"name": "embedding", "scorer": scorer, "loop_biases": predictor.loop_biases} | values


def _few_rows(vectors: Tensor, ids: Tensor) -> Tensor:
    """Of vectors that get a dense gradient anyway. A sparse one is added to that, and fills no table with zeros."""
    return nn.functional.embedding(ids, vectors, sparse=fused(vectors) and len(vectors) > 4 * len(ids))


def _drawn_rows(vectors: Tensor, drawn: Tensor, offsets: Tensor, valid: Tensor | None) -> tuple[Tensor, Tensor, Any]:
    """The shared negatives' vectors, offsets and mask. If all are drawn, a small mask is reordered, not the vectors."""
    if fused(vectors) and len(drawn) == len(vectors) and valid is not None and len(valid) <= vectors.shape[1]:
        order = drawn.new_full(drawn.shape, -1).index_copy_(0, drawn, torch.arange(len(drawn)))
        if order.min() >= 0:  # none is drawn twice
            return vectors, offsets.index_select(0, order), torch.from_numpy(array(valid).take(array(order), 1))
    return vectors.index_select(0, drawn), offsets, valid


def _without_anchors(batch: Batch) -> tuple[Tensor, Tensor]:
    """`valid` with each row's anchor left out of the shared negatives; and (rows,) whether it is a false answer."""
    negatives, triples, device = batch.negatives, host(batch.triples), batch.triples.device
    drawn, is_false = host(negatives.ids)[0], triples[:, HEAD] != triples[:, TAIL]
    rows, columns = places_among(drawn, triples[np.arange(len(triples)), 2 - host(negatives.slots)])
    if negatives.valid is None:
        valid = torch.ones(len(triples), len(drawn), dtype=torch.bool, device=device)
    else:
        valid = negatives.valid.clone(memory_format=torch.contiguous_format)
        is_false[rows] &= host(negatives.valid)[rows, columns]
    leave_out(valid, rows, columns)
    return valid, send(is_false, device)
