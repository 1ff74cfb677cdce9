"""The best answers to queries."""

from typing import NamedTuple

import numpy as np
import torch

from kgbench.errors import non_finite_scores
from kgbench.graph.chunks import DEFAULT_MEMORY_MB, chunks
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import replace_slot
from kgbench.inference.eligibility import Eligibility
from kgbench.nn.network import Predictor

_BLOCK = 128


class Answers(NamedTuple):
    """One entry per answer: by query, then best first, then by id."""

    triples: np.ndarray  # (answers, 3)
    scores: np.ndarray  # (answers,)
    queries: np.ndarray  # (answers,) row of the query


def open_scores(
    predictor: Predictor, queries: np.ndarray, slot: int, eligible: Eligibility, without: KnownTriples | None
) -> np.ndarray:
    """(queries, candidates) scores, with -inf for the answers that are not eligible or that `without` knows."""
    scores = predictor.score_all(queries, slot)
    if not torch.from_numpy(scores).sum(1).isfinite().all():
        raise non_finite_scores()
    eligible.bar(scores, queries, slot, without)
    return scores


def top_answers(scores: np.ndarray, queries: np.ndarray, slot: int, top: int | None) -> Answers:
    count = min(top or scores.shape[1], scores.shape[1])
    best = torch.from_numpy(scores)
    if best.shape[1] >= 4 * _BLOCK * count:  # the blocks' maxima give nearly as high a cut, and several times sooner
        best = best.unfold(1, _BLOCK, _BLOCK).amax(2)
    cut = best.topk(count, sorted=False).values.amin(1, keepdim=True).numpy()
    rows, ids = np.divmod(np.flatnonzero(scores >= np.maximum(cut, np.finfo(np.float32).min)), scores.shape[1])
    order = np.lexsort((-scores[rows, ids], rows))  # stable, so ties at the cut go to the lower id
    order = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < count]
    rows, ids = rows[order], ids[order]
    return Answers(replace_slot(queries[rows], slot, ids), scores[rows, ids], rows)


def answer(
    predictor: Predictor,
    queries: np.ndarray,
    slot: int,
    top: int | None,
    eligible: Eligibility,
    without: KnownTriples | None,
) -> Answers:
    """The `top` answers to each of (rows, 3) queries, in bounded memory."""
    parts = [Answers(queries[:0], np.empty(0, np.float32), np.empty(0, np.int64))]
    for rows in chunks(np.arange(len(queries)), len(eligible.seen(slot)), DEFAULT_MEMORY_MB):
        scores = open_scores(predictor, queries[rows], slot, eligible, without)
        part = top_answers(scores, queries[rows], slot, top)
        parts.append(part._replace(queries=rows[part.queries]))
    return Answers(*map(np.concatenate, zip(*parts, strict=True)))
