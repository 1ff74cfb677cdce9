"""The best answers to queries."""

from typing import NamedTuple

import numpy as np

from kgbench.errors import non_finite_scores
from kgbench.graph.chunks import DEFAULT_MEMORY_MB, chunks
from kgbench.graph.known import KnownTriples
from kgbench.graph.triples import replace_slot
from kgbench.inference.eligibility import Eligibility
from kgbench.nn.predicting import Predictor

_LANES_PER_ANSWER, _FEWEST_LANES = 8, 512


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
    if not np.isfinite(np.einsum("qc->q", scores)).all():  # NumPy's fastest pass over them
        raise non_finite_scores()
    eligible.bar(scores, queries, slot, without)
    return scores


def top_answers(scores: np.ndarray, queries: np.ndarray, slot: int, top: int | None) -> Answers:
    count = min(top or scores.shape[1], scores.shape[1])
    rows, ids = _contenders(scores, count)
    order = np.lexsort((ids, -scores[rows, ids], rows))
    order = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < count]
    rows, ids = rows[order], ids[order]
    return Answers(replace_slot(queries[rows], slot, ids), scores[rows, ids], rows)


def _contenders(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of each row's `count` best scores above -inf, and of a few more, in one pass over them.

    Column c lies in lane c mod `lanes`. The best of `count` lanes give a cut, and only lanes that reach it are read.
    """
    width = scores.shape[1]
    lanes = min(width, max(_FEWEST_LANES, _LANES_PER_ANSWER * count))
    depth, rest = divmod(width, lanes)
    best = scores[:, : width - rest].reshape(len(scores), depth, lanes).max(1)  # (rows, lanes)
    np.maximum(best[:, :rest], scores[:, width - rest :], out=best[:, :rest])
    cut = np.maximum(np.partition(best, -count)[:, -count], np.finfo(scores.dtype).min)
    rows, starts = np.divmod(np.flatnonzero(best >= cut[:, None]), lanes)
    columns = starts[:, None] + np.arange(0, width, lanes)  # (lanes read, depth + 1)
    values = scores.ravel().take(columns + width * rows[:, None], mode="clip")
    places = np.flatnonzero((values >= cut[rows, None]) & (columns < width))
    return rows[places // columns.shape[1]], columns.ravel()[places]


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
