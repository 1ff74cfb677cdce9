"""The one ranker: rank = 1 + higher + tied / 2. It needs no torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from kgbench.errors import InputError, non_finite_scores
from kgbench.graph.chunks import DEFAULT_MEMORY_MB, ScoreAnywhere, chunks
from kgbench.graph.known import IdSets, KnownTriples
from kgbench.graph.triples import HEAD, RELATION, TAIL
from kgbench.jit import kernel

if TYPE_CHECKING:
    from torch import Tensor

Value = TypeVar("Value")

HITS_AT = (1, 3, 10)


class Ranks(NamedTuple):
    """Per query, how many other candidates score higher than the answer, and how many the same."""

    higher: np.ndarray  # known answers removed
    tied: np.ndarray
    raw_higher: np.ndarray  # known answers kept
    raw_tied: np.ndarray

    @property
    def filtered(self) -> np.ndarray:
        return 1 + self.higher + self.tied / 2

    @property
    def raw(self) -> np.ndarray:
        return 1 + self.raw_higher + self.raw_tied / 2


def rank_answers(scores: np.ndarray | Tensor, queries: np.ndarray, slot: int, known: KnownTriples) -> Ranks:
    """Rank each query's own answer, `queries[:, slot]`, within its row of (rows, candidates) scores."""
    expected = (len(queries), known.num_relations if slot == RELATION else known.num_entities)
    if scores.shape != expected:
        raise InputError(
            f"Expected one score per query and candidate, shape {expected}, but got {tuple(scores.shape)}."
        )
    return _ranks(scores, queries[:, slot].copy(), known.answers(queries, slot))


def rank_first(scores: np.ndarray) -> Ranks:
    """Rank the first of each row of (rows, candidates) scores, filtering nothing."""
    nothing = np.zeros(len(scores), np.int64)
    return _ranks(scores, nothing, IdSets(nothing, nothing, nothing))


def raw_ranks_of(scores: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The unfiltered ranks of many answers to one query, by sorting its (candidates,) scores."""
    ordered = np.sort(scores)
    if not np.isfinite(ordered[[0, -1]]).all():
        raise non_finite_scores()
    lower, not_higher = (np.searchsorted(ordered, scores[answers], side) for side in ("left", "right"))
    return 1 + (len(scores) - not_higher) + (not_higher - lower - 1) / 2


def _ranks(scores: np.ndarray | Tensor, answers: np.ndarray, known: IdSets) -> Ranks:
    if not isinstance(scores, np.ndarray) and scores.is_cpu:
        scores = (scores if scores.element_size() >= 4 else scores.float()).numpy(force=True)
    if isinstance(scores, np.ndarray):
        exact = np.ascontiguousarray(scores, np.result_type(scores.dtype, np.float32))
        counts, finite = _count(exact, answers, *known)
    else:
        from kgbench.evaluation.counting import count

        counts, finite = count(scores, answers, known)
    if not finite:
        raise non_finite_scores()
    return Ranks(*counts)


def rank_triples(
    score_all: ScoreAnywhere,
    triples: np.ndarray,
    known: KnownTriples,
    slots: tuple[int, ...] = (HEAD, TAIL),
    memory_mb: float = DEFAULT_MEMORY_MB,
) -> Ranks:
    """Rank every row in every slot. Each array of the result is (slots, rows)."""
    counts = np.empty((len(Ranks._fields), len(slots), len(triples)), np.int64)
    for side, slot in enumerate(slots):
        candidates = known.num_relations if slot == RELATION else known.num_entities
        for rows in chunks(np.arange(len(triples)), candidates, memory_mb):
            counts[:, side, rows] = rank_answers(score_all(triples[rows], slot), triples[rows], slot, known)
    return Ranks(*counts)


def summarise(ranks: np.ndarray, hits_at: tuple[int, ...] = HITS_AT) -> dict[str, float]:
    """MRR, mean rank and hits of ranks of any shape. Without ranks there is only their count."""
    if ranks.size == 0:
        return {"queries": 0}
    hits = {f"hits@{k}": float(np.mean(ranks <= k)) for k in hits_at}
    return {"mrr": float(np.mean(1 / ranks)), "mr": float(np.mean(ranks)), **hits, "queries": ranks.size}


def summarise_sides(ranks: Ranks, slots: np.ndarray) -> dict[str, float]:
    """The filtered metrics, then prefixed the raw ones and each side's. `slots` is shaped like the ranks."""
    filtered = ranks.filtered
    summary = summarise(filtered) | ({"tied": float(np.mean(ranks.tied > 0))} if filtered.size else {})
    for prefix, part in {"raw": ranks.raw, "head": filtered[slots == HEAD], "tail": filtered[slots == TAIL]}.items():
        summary |= prefixed(prefix, summarise(part))
    return summary


def tie_bounds(ranks: Ranks) -> dict[str, float]:
    """The filtered metrics if every tie went for the answer, and if every tie went against it."""
    bounds = {"optimistic": summarise(1 + ranks.higher), "pessimistic": summarise(1 + ranks.higher + ranks.tied)}
    shown = ("mrr", "hits@1", "hits@10") if ranks.higher.size else ()
    return {f"{name}/{key}": metrics[key] for name, metrics in bounds.items() for key in shown}


def by_fact(ranks: np.ndarray, hits_at: tuple[int, ...] = HITS_AT) -> dict[str, np.ndarray]:
    """What `summarise` averages, from (sides, facts) ranks. A fact's two queries go together, so they count as one."""
    terms = {"mrr": 1 / ranks, "mr": ranks} | {f"hits@{k}": ranks <= k for k in hits_at}
    return {key: values.mean(0) for key, values in terms.items()}


def prefixed(prefix: str, metrics: dict[str, Value]) -> dict[str, Value]:
    return {f"{prefix}/{key}": value for key, value in metrics.items()}


@kernel()
def _count(
    scores: np.ndarray, answers: np.ndarray, known: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> tuple[np.ndarray, bool]:
    counts = np.empty((4, len(scores)), np.int64)
    finite = 0
    for query in range(len(scores)):
        row = scores[query]
        answer_score = row[answers[query]]
        higher, tied = 0, -1  # the answer will tie with itself
        for candidate in range(len(row)):
            score = row[candidate]
            higher += score > answer_score
            tied += score == answer_score
            finite += score - score == 0
        counts[2, query], counts[3, query] = higher, tied
        for other in known[starts[query] : stops[query]]:
            if other != answers[query]:
                higher -= row[other] > answer_score
                tied -= row[other] == answer_score
        counts[0, query], counts[1, query] = higher, tied
    return counts, finite == scores.size
