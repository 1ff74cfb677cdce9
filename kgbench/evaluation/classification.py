"""Triple classification: is a fact true? Thresholds are chosen on validation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.evaluation.ranker import non_finite_scores
from kgbench.graph.corrupt import NONE_LEFT, draw_typed
from kgbench.graph.known import KnownTriples, SlotEntities
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import HEAD, RELATION, TAIL, replace_slot

Score = Callable[[np.ndarray], np.ndarray]  # (rows, 3) -> (rows,)
MIN_ROWS_FOR_OWN_THRESHOLD = 10


class Examples(NamedTuple):
    triples: np.ndarray  # (rows, 3): a split's facts, then their false counterparts
    true: np.ndarray  # (rows,) bool
    fallbacks: int  # false triples whose entity could not be one of the slot's type


def examples(dataset: Dataset, split: str, known: KnownTriples) -> Examples:
    """Each fact and one typed corruption of it that no split holds. They are the same for every model and seed."""
    facts, seed = dataset.split(split), derive_seed("classification", split)
    slots = np.random.default_rng(seed).choice([HEAD, TAIL], len(facts))
    pools = SlotEntities(dataset.train, dataset.num_entities).find(facts[:, RELATION], slots)
    drawn, fell_back = draw_typed(known.answers(facts, slots), pools, dataset.num_entities, 1, seed)
    false = replace_slot(facts, slots, drawn[:, 0])[drawn[:, 0] != NONE_LEFT]
    return Examples(
        np.concatenate([facts, false]), np.arange(len(facts) + len(false)) < len(facts), int(fell_back.sum())
    )


def best_threshold(scores: np.ndarray, true: np.ndarray) -> float:
    """The cut, midway between two neighbouring scores, for which `score > cut` is most often right."""
    values, groups = np.unique(scores.astype(np.float64), return_inverse=True)
    gains = np.bincount(groups, np.where(true, -1, 1))  # of calling a value false
    cuts = np.concatenate([[-np.inf], (values[:-1] + values[1:]) / 2, [np.inf]])
    return float(cuts[np.argmax(np.concatenate([[0], np.cumsum(gains)]))])


def average_precision(scores: np.ndarray, true: np.ndarray) -> float:
    """The area under the precision-recall curve, as a step function. Equal scores enter together."""
    positives, everyone = _counts_by_falling_score(scores, true)
    return float(positives @ (positives.cumsum() / everyone.cumsum()) / positives.sum())


def roc_auc(scores: np.ndarray, true: np.ndarray) -> float:
    """The chance that a true triple outscores a false one, a tie counting half."""
    positives, everyone = _counts_by_falling_score(scores, true)
    negatives = everyone - positives
    return float(negatives @ (positives.cumsum() - positives / 2) / (positives.sum() * negatives.sum()))


def _counts_by_falling_score(scores: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not np.isfinite(scores).all():
        raise non_finite_scores()
    groups = np.unique(-scores, return_inverse=True)[1]
    return np.bincount(groups, true), np.bincount(groups)


def classification_metrics(score: Score, dataset: Dataset, known: KnownTriples) -> dict[str, float]:
    """Test accuracy with a threshold per relation, and with one for all. Empty without both held-out splits."""
    if not (len(dataset.valid) and len(dataset.test)):
        return {}
    valid, test = (examples(dataset, split, known) for split in ("valid", "test"))
    valid_scores, test_scores = score(valid.triples), score(test.triples)
    if not (np.isfinite(valid_scores).all() and np.isfinite(test_scores).all()):
        raise non_finite_scores()
    overall = best_threshold(valid_scores, valid.true)
    thresholds = np.full(dataset.num_relations, overall)
    for relation in np.flatnonzero(np.bincount(dataset.valid[:, RELATION]) >= MIN_ROWS_FOR_OWN_THRESHOLD):
        rows = valid.triples[:, RELATION] == relation
        thresholds[relation] = best_threshold(valid_scores[rows], valid.true[rows])
    return {
        "accuracy": float(np.mean((test_scores > thresholds[test.triples[:, RELATION]]) == test.true)),
        "global_accuracy": float(np.mean((test_scores > np.float64(overall)) == test.true)),
        "fallbacks": test.fallbacks,
    }
