"""Triple prediction: beam search over p(r | s) p(o | s, r), and the precision of what it finds."""

from typing import NamedTuple, Protocol

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.errors import non_finite_scores
from kgbench.graph.chunks import chunks
from kgbench.graph.triples import undirected

_CHUNK_MB = 16
_POINTS = 60


class Sequential(Protocol):
    """A predictor that reads a triple from left to right. Relation r + R is the reverse of r."""

    num_entities: int
    num_relations: int

    def log_relations(self, subjects: np.ndarray) -> np.ndarray:
        """(rows,) -> (rows, 2R)"""

    def log_objects(self, pairs: np.ndarray) -> np.ndarray:
        """(rows, 2) -> (rows, entities)"""


class Beam(NamedTuple):
    triples: np.ndarray  # (rows, 3) directed, best first, then by id
    scores: np.ndarray  # (rows,) ln p(r | s) + ln p(o | s, r)
    priors: np.ndarray  # (rows,) ln p(r | s)


def best_pairs(
    predictor: Sequential, width: int, subjects: np.ndarray | None = None, relations: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest (rows, 2) pairs of these subjects and directed relations, by default of all, and ln p(r | s)."""
    count, top = 2 * predictor.num_relations, _RunningTop(width)
    barred = np.empty(0, int) if relations is None else np.setdiff1d(np.arange(count), relations)
    for rows in chunks(np.arange(predictor.num_entities) if subjects is None else subjects, count, _CHUNK_MB):
        scores = predictor.log_relations(rows)
        scores[:, barred] = -np.inf
        top.add(scores, rows)
    keys, scores = top.best()
    return np.column_stack(np.divmod(keys, count)), scores


def complete(predictor: Sequential, pairs: np.ndarray, priors: np.ndarray, width: int) -> Beam:
    """The likeliest completions of what `best_pairs` gave."""
    by_id, top = np.lexsort(pairs.T[::-1]), _RunningTop(width)
    places = np.argsort(by_id)
    for rows in chunks(np.arange(len(pairs)), predictor.num_entities, _CHUNK_MB):
        if priors[rows[0]] < top.threshold:  # no completion scores above its pair
            break
        scores = predictor.log_objects(pairs[rows])
        scores += priors[rows, None]
        top.add(scores, places[rows])
    keys, scores = top.best()
    found, objects = np.divmod(keys, predictor.num_entities)
    return Beam(np.column_stack([pairs[by_id[found]], objects]), scores, priors[by_id[found]])


class _RunningTop:
    """The `width` best cells of a matrix that arrives in chunks. It holds about twice that many, and one chunk."""

    def __init__(self, width: int) -> None:
        self.width, self.threshold = width, np.finfo(np.float32).min
        self.keys, self.scores = [np.empty(0, np.int64)], [np.empty(0, np.float32)]

    def add(self, scores: np.ndarray, row_numbers: np.ndarray) -> None:
        if np.isnan(scores.max()):
            raise non_finite_scores()
        rows, columns = np.divmod(np.flatnonzero(scores >= self.threshold), scores.shape[1])
        self.keys.append(row_numbers[rows] * scores.shape[1] + columns)
        self.scores.append(scores[rows, columns])
        if sum(map(len, self.keys)) > 2 * self.width:
            self._prune()

    def best(self) -> tuple[np.ndarray, np.ndarray]:
        """Their places in the flattened matrix, and their scores."""
        self._prune()
        order = np.lexsort((self.keys[0], -self.scores[0]))
        return self.keys[0][order], self.scores[0][order]

    def _prune(self) -> None:
        keys, scores = np.concatenate(self.keys), np.concatenate(self.scores)
        if len(keys) > self.width:
            self.threshold = np.partition(scores, -self.width)[-self.width]
            above, level = np.flatnonzero(scores > self.threshold), np.flatnonzero(scores == self.threshold)
            kept = np.concatenate([above, level[np.argsort(keys[level])[: self.width - len(above)]]])
            keys, scores = keys[kept], scores[kept]
        self.keys, self.scores = [keys], [scores]


def precision_curve(outputs: np.ndarray, dataset: Dataset) -> list[dict[str, float | None]]:
    """Counts among the first n directed outputs, for n in even steps. Training facts count neither way.

    `test_precision` leaves validation facts out too, since they chose the model.
    """
    facts = undirected(outputs, dataset.num_relations)
    in_train, in_valid, in_test = (dataset.index_both_ways(split).contains(facts) for split in dataset.splits)
    hits = {
        "correct": in_train | in_valid | in_test,
        "predicted": ~in_train & (in_valid | in_test),
        "predicted_test": ~in_train & ~in_valid & in_test,
    }
    counts, curve = {name: hit.cumsum() for name, hit in hits.items()}, []
    for n in _steps(len(facts)):
        row: dict[str, float | None] = {"n": n} | {name: int(count[n - 1]) for name, count in counts.items()}
        row["errors"] = errors = n - int(counts["correct"][n - 1])
        for name, key in (("precision", "predicted"), ("test_precision", "predicted_test")):
            found = int(counts[key][n - 1])
            row[name] = found / (found + errors) if found + errors else None
        curve.append(row)
    return curve


def _steps(count: int) -> list[int]:
    step = 10 ** max(0, int(np.log10(max(1, count / _POINTS))))
    return [*range(step, count, step), count] if count else []
