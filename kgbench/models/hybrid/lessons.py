"""What the trees learn from: queries whose answers the evidence has not seen."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.graph.csr import sorted_distinct
from kgbench.graph.known import KnownTriples
from kgbench.graph.rules import Rules, implied_confidence
from kgbench.graph.triples import HEAD, RELATION, TAIL, Graph
from kgbench.graph.twins import twin_groups
from kgbench.models.hybrid.adjacency import as_triples, both_sides
from kgbench.models.hybrid.describing import Described, Describer
from kgbench.models.hybrid.losses import SoftmaxLoss
from kgbench.models.hybrid.scoring import folds_of

FOLDS = 10
_HIDDEN_ALONE = 0.1  # of the twins, so that the trees learn what a known twin means
_PAIRS_HIDDEN_ALONE = 0.01
_BATCH = 2048  # queries between looks at the clock


class Lessons(NamedTuple):
    """Candidates, query by query, of the queries that have a hidden answer among them."""

    columns: list[np.ndarray]  # each (rows, …)
    loss: SoftmaxLoss
    keys: np.ndarray  # (rows, 3): anchor, step and candidate

    def folds(self, count: int) -> np.ndarray:
        return folds_of(self.keys[:, 0], count)

    @classmethod
    def joined(cls, parts: list["Lessons"]) -> "Lessons":
        offsets = np.cumsum([0, *(part.loss.queries.max(initial=0) + 1 for part in parts)])
        queries = np.concatenate([part.loss.queries + offset for part, offset in zip(parts, offsets, strict=False)])
        loss = SoftmaxLoss(queries, np.concatenate([part.loss.is_answer for part in parts]))
        columns = [np.concatenate(each) for each in zip(*(part.columns for part in parts), strict=True)]
        return cls(columns, loss, np.concatenate([part.keys for part in parts]))


def queries_of(facts: np.ndarray) -> np.ndarray:
    """(queries, 2) anchors and steps: the distinct ones that these facts answer, from either side."""
    sides = both_sides(facts)
    return np.column_stack(np.divmod(sorted_distinct(sides[:, 0] << 32 | sides[:, 1]), 2**32))


def in_time(describer: Describer, queries: np.ndarray, deadline: float) -> Iterator[tuple[np.ndarray, Described]]:
    """The queries in batches, as far as time allows, each with the places of its queries. Shuffle them beforehand."""
    start, size = 0, _BATCH if deadline == np.inf else 64
    while start < len(queries) and (start == 0 or time.perf_counter() < deadline):
        places = start + np.argsort(queries[start : start + size, 1], kind="stable")
        start, size, done = start + size, min(_BATCH, 2 * size), 0
        for described in describer.runs(queries[places, 0], queries[places, 1]):
            yield places[done : done + len(described.anchors)], described
            done += len(described.anchors)


def triples_of(described: Described) -> np.ndarray:
    queries = described.queries
    return as_triples(np.column_stack([described.anchors[queries], described.steps[queries], described.answers]))


def lessons_from(
    described: Described,
    hidden: KnownTriples,
    graph: Graph,
    twins: list[Rules],
    columns: Callable[[Described], list[np.ndarray]],
) -> Lessons:
    """A candidate that is not hidden, and whose twin the graph has, is unlabelled rather than wrong."""
    triples, queries = triples_of(described), described.queries
    is_answer = hidden.contains(triples)
    is_kept = np.bincount(queries, is_answer)[queries] > 0
    is_kept &= is_answer | (twin_confidence(graph, twins, triples) == 0)
    keys = np.column_stack([described.anchors[queries], described.steps[queries], described.answers])[is_kept]
    return Lessons(
        [each[is_kept] for each in columns(described)], SoftmaxLoss(queries[is_kept], is_answer[is_kept]), keys
    )


def hidden_folds(dataset: Dataset, deals: int, seed: int) -> Iterator[tuple[Graph, np.ndarray]]:
    """The graph without a tenth of the target's facts, and those facts. Each deal hides every one of them once.

    Twins are mostly hidden together. So are all facts about a pair of entities, if the validation facts were.
    """
    graph, facts, random = dataset.graph, dataset.graph.triples, np.random.default_rng(seed)
    groups: np.ndarray | None
    if by_pairs := not dataset.target and _holds_out_pairs(graph, dataset.valid):
        groups = np.unique(np.sort(facts[:, ::2], 1) @ [graph.num_entities, 1], return_inverse=True)[1]
    else:
        groups = twin_groups(graph, np.zeros(len(facts), bool))
    for _ in range(deals):
        folds = random.permutation(len(facts)) % FOLDS
        if groups is not None:
            is_together = random.random(len(facts))[groups] >= (_PAIRS_HIDDEN_ALONE if by_pairs else _HIDDEN_ALONE)
            folds = np.where(is_together, (random.permutation(len(facts)) % FOLDS)[groups], folds)
        folds[~dataset.is_target[facts[:, RELATION]]] = -1
        for fold in range(FOLDS):
            if 0 < (folds == fold).sum() < len(facts):
                yield replace(graph, triples=facts[folds != fold], confidence=None), facts[folds == fold]


def _holds_out_pairs(graph: Graph, valid: np.ndarray) -> bool:
    def links(rows: np.ndarray) -> np.ndarray:
        rows = rows[rows[:, HEAD] != rows[:, TAIL]][:: 1 + len(rows) // 20_000]
        found = [graph.known.answers(each, RELATION) for each in (rows, rows[:, ::-1])]
        return np.sum([each.stops - each.starts for each in found], 0)

    in_valid, in_train = links(valid), links(graph.triples)
    return len(in_valid) > 0 and np.mean(in_valid > 0) < 0.05 * np.mean(in_train > 1)


def twin_confidence(graph: Graph, rules: list[Rules], triples: np.ndarray) -> np.ndarray:
    """(rows,) for a triple whose twin is known, the share of such facts that have theirs; otherwise 0."""
    found = np.zeros(len(triples))
    for each in rules:
        places = np.flatnonzero(np.isin(triples[:, RELATION], each.conclusion))
        if len(places):
            found[places] = np.maximum(found[places], implied_confidence(graph, each, triples[places]))
    return found
