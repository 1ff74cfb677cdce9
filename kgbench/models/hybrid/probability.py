"""The probability that a fact which the graph lacks is true. docs/hybrid.md derives it."""

from typing import NamedTuple

import numpy as np
from scipy import special

from kgbench.evaluation.calibration import Calibration, calibrate
from kgbench.graph.roles import Roles
from kgbench.graph.statistics import degrees
from kgbench.graph.triples import Graph
from kgbench.models.hybrid.describing import Described
from kgbench.models.hybrid.losses import HeldOutLoss
from kgbench.models.hybrid.scoring import log_shares, places_by, predicted
from kgbench.models.hybrid.trees import Forests, Growth, grow

FEWEST_LABELS = 5
_WEAK_PRIOR, _NO_PRIOR = 0.1, 1e-3
_BINS = 10
_ALL_OF_THE_BEST, _ONE_IN = 8, 6  # of a query's candidates: the best are all learned from, and a share of the rest
_SUREST = 0.995  # no validation set can tell of more
_REFIT_SLOPE = 1.3  # a refit is better than the model that they are fitted on: docs/hybrid.md
_SEVERAL_ANSWERS = 1.6  # per query, from which they do not exclude each other


def inputs_of(described: Described, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(rows, …): those of the logistic regression, and those of the trees that correct it."""
    shares, answers = log_shares(scores, described.queries), described.column("query_answers")
    fan_out, lone = np.log(np.maximum(described.column("query_fan_out") - 0.99, 0.01)), -np.log1p(1e-3 - np.exp(shares))
    strong = [np.log(described.column(name) + 3e-3) for name in ("paths_best", "peers_best", "query_role_mean")]
    linear = [shares, lone, *strong, np.log1p(answers), answers > 0, (answers > 0) * fan_out]
    linear += [described.column(name) for name in ("embedding_score", "embedding_log_share") if name in described.names]
    return np.column_stack(linear), np.hstack([shares[:, None], described.table], dtype=np.float32, casting="same_kind")


class Calibrator(NamedTuple):
    line: Calibration
    trees: Forests
    sharpening: Calibration  # of their sum, since trees that stop early stay too near the middle
    lacking: np.ndarray  # (relations,) of the true facts outside training, the share that was not supplied at all
    is_for_refit: bool = False

    def log_odds(self, described: Described, scores: np.ndarray) -> np.ndarray:
        """(rows,) that a candidate is true, given that no split holds it."""
        true = self.outside_training(*inputs_of(described, scores))
        # Where a query has one answer, that no rival was supplied either speaks for this one.
        exclusive = np.clip((_SEVERAL_ANSWERS - described.column("query_fan_out")) / (_SEVERAL_ANSWERS - 1.1), 0, 1)
        rivals = np.minimum(np.bincount(described.queries, true), _SUREST)[described.queries] - true
        relations = described.steps[described.queries] >> 1
        log_odds = special.logit(np.maximum(self.unsupplied(true, exclusive * rivals, relations), 1e-12))
        return _REFIT_SLOPE * log_odds if self.is_for_refit else log_odds

    def outside_training(self, linear: np.ndarray, table: np.ndarray) -> np.ndarray:
        """(rows,) the probability of being true, given only that training lacks the candidate."""
        log_odds = self.line.log_odds(linear) + predicted(self.trees, table)
        return np.minimum(self.sharpening(log_odds[:, None]), _SUREST)

    def unsupplied(self, true: np.ndarray, rivals: np.ndarray | float, relations: np.ndarray) -> np.ndarray:
        """By Bayes's rule, once no other split holds it either, nor one of the rivals that would exclude it."""
        return self.lacking[relations] * true / (1 - (1 - self.lacking[relations]) * (true + rivals))


class Sample(NamedTuple):
    """Candidates of all the queries that could be asked, not only of those that have a held-out answer."""

    linear: np.ndarray
    table: np.ndarray
    is_labelled: np.ndarray  # a fact that was hidden to learn from
    is_supplied: np.ndarray  # a fact of any split
    weights: np.ndarray
    folds: np.ndarray
    relations: np.ndarray

    @classmethod
    def of(
        cls,
        described: Described,
        scores: np.ndarray,
        is_labelled: np.ndarray,
        is_supplied: np.ndarray,
        weights: np.ndarray,
        is_kept: np.ndarray,
    ) -> "Sample":
        """`weights` is (queries,), and the other arrays (rows,)."""
        queries = described.queries
        places = places_by(scores, queries)
        is_best = places < _ALL_OF_THE_BEST
        is_kept = is_kept & (is_best | ((places + described.anchors[queries]) % _ONE_IN == 0))
        folds = described.anchors[queries]
        weights = weights[queries] * np.where(is_best, 1, _ONE_IN)
        columns = *inputs_of(described, scores), is_labelled, is_supplied, weights, folds, described.steps[queries] >> 1
        return cls(*(column[is_kept] for column in columns))


def sampled_queries(graph: Graph, steps: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """About `count` (anchor, step) queries of these steps, the promising more often; and their weights."""
    roles, random, edges = Roles(graph), np.random.default_rng(seed), degrees(graph)
    sizes = np.bincount(graph.triples[:, 1], minlength=graph.num_relations)[steps >> 1] ** 0.75
    queries, weights, size_of_entities = [], [], np.log(1 + edges)
    for step, size in zip(steps, sizes, strict=True):
        promise = (roles.fit_of_all(step) ** 2 + 1e-4) * size_of_entities
        promise[roles.holders_of(step)] *= 3
        chances = np.minimum(1, promise / promise.sum() * count * size / sizes.sum())
        anchors = np.flatnonzero(random.random(len(chances)) < chances)
        queries.append(np.column_stack([anchors, np.full(len(anchors), step)]))
        weights.append(1 / chances[anchors])
    return np.concatenate(queries), np.concatenate(weights)


class Shares(NamedTuple):
    """Of all true facts."""

    labelled: float
    held_out: float  # the labelled, and other supplied facts that the graph lacks
    missing: float  # thought to be


def fit_calibrator(
    sample: Sample, shares: Shares, relations: int, growth: Growth
) -> tuple[Calibrator, list[dict[str, float]]]:
    """With its reliability. `is_supplied` settles only how much the graph can be lacking at the most."""

    def fit(lacking: np.ndarray) -> tuple[Calibrator, np.ndarray, HeldOutLoss]:
        loss = HeldOutLoss(
            sample.is_labelled, sample.weights, (1 - lacking[sample.relations]) * shares.labelled / shares.held_out
        )
        line = calibrate(sample.linear, sample.is_labelled, loss.labelled_share, sample.weights, _WEAK_PRIOR)
        grown = grow(sample.table, line.log_odds(sample.linear), loss, sample.folds % growth.forests, growth)
        sharpening = calibrate(
            grown.scores[:, None], sample.is_labelled, loss.labelled_share, sample.weights, _NO_PRIOR
        )
        return Calibrator(line, grown.forests, sharpening, lacking), sharpening.log_odds(grown.scores[:, None]), loss

    assumed = shares.missing / (shares.missing + shares.held_out)
    calibrator, scores, loss = fit(np.full(relations, assumed))
    if most_lacking(scores, sample.is_supplied, sample.weights) < assumed:
        is_complete = _look_complete(scores, sample, relations, assumed)
        if (rows := is_complete[sample.relations]).any():
            bound = min(assumed, most_lacking(scores[rows], sample.is_supplied[rows], sample.weights[rows]))
            calibrator, scores, loss = fit(np.where(is_complete, bound, assumed))
    return calibrator, _reliability(special.expit(scores), loss)


def _look_complete(scores: np.ndarray, sample: Sample, relations: int, assumed: float) -> np.ndarray:
    """(relations,) bool: all but those with enough labels whose own surest candidates leave room for `assumed`."""
    is_complete = np.ones(relations, bool)
    for relation in np.flatnonzero(np.bincount(sample.relations, sample.is_labelled) >= 2 * FEWEST_LABELS):
        rows = sample.relations == relation
        is_complete[relation] = most_lacking(scores[rows], sample.is_supplied[rows], sample.weights[rows]) < assumed
    return is_complete


def most_lacking(scores: np.ndarray, is_supplied: np.ndarray, weights: np.ndarray) -> float:
    """Even if the surest candidates are all true, the graph lacks no greater share than it does of them."""
    order, bounds = np.argsort(-scores, kind="stable"), [1.0]
    for count in 25 * 2 ** np.arange(8):
        own = weights[order[:count]]
        cases, share = own.sum() ** 2 / (own**2).sum(), 1 - own @ is_supplied[order[:count]] / own.sum()
        bounds.append(share + 1.5 * np.sqrt(max(0, share * (1 - share)) / cases) + 1 / cases)
    return float(min(bounds))


def _reliability(stated: np.ndarray, loss: HeldOutLoss) -> list[dict[str, float]]:
    bins, table = np.minimum(stated * _BINS, _BINS - 1).astype(int), []
    for members in (bins == number for number in np.unique(bins)):
        weights, labelled = loss.weights[members], loss.is_labelled[members]
        found, expected = weights @ labelled, weights @ loss.labelled_share[members]
        row = {"stated": weights @ stated[members] / weights.sum(), "true": found / expected}
        table.append(row | {"error": np.sqrt(max(1, weights**2 @ labelled)) / expected, "candidates": weights.sum()})
    return [{key: float(value) for key, value in row.items()} for row in table]
