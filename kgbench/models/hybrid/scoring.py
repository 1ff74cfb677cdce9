"""From a table of features to the scores that order the candidates."""

from typing import NamedTuple

import numpy as np
from scipy import special

from kgbench.graph.csr import run_starts
from kgbench.models.hybrid.describing import Described
from kgbench.models.hybrid.perceptron import Perceptron
from kgbench.models.hybrid.trees import Forests
from kgbench.threads import in_threads

_ROWS_PER_THREAD = 4096


def less_the_best(scores: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """(rows,) with each query's best subtracted. A query's rows are together."""
    is_first = run_starts(queries)
    return scores - np.maximum.reduceat(scores, np.flatnonzero(is_first))[is_first.cumsum() - 1]


def places_by(scores: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """(rows,) from 0, within each query."""
    is_first, places = run_starts(queries), np.empty(len(scores), np.int64)
    places[np.lexsort((-scores, queries))] = np.arange(len(scores)) - np.flatnonzero(is_first)[is_first.cumsum() - 1]
    return places


def log_shares(scores: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """(rows,) the log-softmax within each query."""
    gaps = less_the_best(scores, queries)
    return gaps - np.log(np.bincount(queries, np.exp(gaps))[queries])


def folds_of(anchors: np.ndarray, count: int) -> np.ndarray:
    """A query's fold follows from its anchor, since twin relations ask one question under several steps."""
    return (anchors * 0x9E3779B1 % 2**32 * 0x45D9F3B >> 20) % max(1, count)


def predicted(forests: Forests, table: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
    parts = [slice(start, start + _ROWS_PER_THREAD) for start in range(0, max(1, len(table)), _ROWS_PER_THREAD)]
    return np.concatenate(in_threads(lambda rows: forests(table[rows], None if folds is None else folds[rows]), parts))


def rule_of_thumb(described: Described) -> np.ndarray:
    """(rows,) the score that the rules' trees start from. It stands alone on a graph too small to grow any."""
    surest = np.maximum(described.column("paths_best"), described.column("peers_best") / 2)
    return np.log(1e-3 + surest + described.column("count_askers_share") / 10)


class Scorer(NamedTuple):
    """score = weights · (the perceptron, the rules' trees, the embeddings) + the last trees, which see all of them.

    The first two read the graph's features alone, and are fitted on folds of the training facts. The last trees are
    fitted on the validation facts.
    """

    perceptron: Perceptron | None
    rule_trees: Forests
    weights: tuple[float, ...] = (0.5, 0.5, 0.0)
    last_trees: Forests = Forests()

    @property
    def uses_rules(self) -> bool:
        return any(self.weights[:2])

    def without_embeddings(self) -> "Scorer":
        return Scorer(self.perceptron, self.rule_trees)

    def sources(self, described: Described) -> np.ndarray:
        """(rows, 3): what the weights multiply."""
        inputs = described.graph_inputs()
        by_trees = rule_of_thumb(described) + predicted(self.rule_trees, inputs.table)
        if (by_perceptron := described.by_perceptron) is None:
            by_perceptron = self.perceptron.scores(inputs) if self.perceptron else by_trees
        by_embeddings = described.column("embedding_gap") if "embedding_gap" in described.names else 0 * by_trees
        return np.column_stack([by_perceptron, by_trees, by_embeddings])

    @staticmethod
    def last_table(described: Described, sources: np.ndarray, rivals: int | None = None) -> np.ndarray:
        """With `rivals`, it is one query, of which only so many rows are candidates."""
        added = [sources[:, 1]]
        for column in (sources[:, 0], sources[:, :2].mean(1)):
            added.append(
                column - special.logsumexp(column[:rivals]) if rivals else log_shares(column, described.queries)
            )
        return np.hstack([described.table, np.column_stack(added)], dtype=np.float32, casting="same_kind")

    def scores(self, described: Described, cross_validated: bool = False, rivals: int | None = None) -> np.ndarray:
        """(rows,). `cross_validated` scores each query by the trees that did not learn from it."""
        if not self.uses_rules:
            return described.column("embedding_gap") * np.float64(self.weights[-1])
        sources = self.sources(described)
        scores = sources @ np.array(self.weights)
        if not self.last_trees:
            return scores
        folds = folds_of(described.anchors, len(self.last_trees))[described.queries]
        table = self.last_table(described, sources, rivals)
        return scores + predicted(self.last_trees, table, folds if cross_validated else None)
