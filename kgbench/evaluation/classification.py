"""Triple classification: is a fact true? Thresholds are chosen on validation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.errors import non_finite_scores
from kgbench.evaluation.keys import baseline_key
from kgbench.evaluation.protocol import Protocol, seeded_subset
from kgbench.evaluation.ranker import prefixed
from kgbench.graph.corrupt import NONE_LEFT, draw_typed
from kgbench.graph.known import KnownTriples, SlotEntities
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import HEAD, RELATION, TAIL, replace_slot
from kgbench.nn.network import Predictor

Score = Callable[[np.ndarray], np.ndarray]  # (rows, 3) -> (rows,)
_COSTLY_ROWS, _FEWEST_ROWS = 4000, 500
MIN_ROWS_FOR_OWN_THRESHOLD = 10


class Examples(NamedTuple):
    triples: np.ndarray  # (rows, 3): a split's facts, then their false counterparts
    true: np.ndarray  # (rows,) bool
    fallbacks: int  # false triples whose entity could not be one of the slot's type


def examples(dataset: Dataset, split: str, known: KnownTriples, rows: np.ndarray | slice = slice(None)) -> Examples:
    """Each fact and one typed corruption of it that no split holds. They are the same for every model and seed."""
    facts, seed = dataset.split(split)[rows], derive_seed("classification", split)
    slots = np.random.default_rng(seed).choice([HEAD, TAIL], len(facts))
    pools = SlotEntities(dataset.graph.triples, dataset.num_entities).find(facts[:, RELATION], slots)
    drawn, fell_back = draw_typed(known.answers(facts, slots), pools, dataset.num_entities, 1, seed)
    return _beside(facts, replace_slot(facts, slots, drawn[:, 0])[drawn[:, 0] != NONE_LEFT], int(fell_back.sum()))


def supplied_examples(dataset: Dataset, split: str, rows: np.ndarray) -> Examples | None:
    """These facts of a split, and a like share of the rows that the user marked as false there."""
    facts, false = dataset.split(split), dataset.false.get(split, ())
    if not (len(rows) and len(false)):
        return None
    return _beside(
        facts[rows], dataset.false[split][seeded_subset(len(false), -(-len(false) * len(rows) // len(facts)))]
    )


def _beside(facts: np.ndarray, false: np.ndarray, fallbacks: int = 0) -> Examples:
    return Examples(np.concatenate([facts, false]), np.arange(len(facts) + len(false)) < len(facts), fallbacks)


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


def classification_results(
    predictor: Predictor, protocol: Protocol, split: str, with_corruptions: bool
) -> dict[str, float]:
    """Against the user's own false rows if the split has any, and otherwise, if wanted, against corruptions.

    Accuracy needs thresholds from validation, so only the test has it.
    """
    if not protocol.limits.classifies:
        return {}
    score: Score = predictor.score
    if hasattr(predictor, "classify"):  # which answers a whole query for each triple
        affordable = int(protocol.limits.max_scores) // (8 * protocol.world(split).num_entities)
        score, protocol = predictor.classify, protocol.with_rows(min(_COSTLY_ROWS, max(_FEWEST_ROWS, affordable)))
    dataset, prefix = protocol.world(split), f"{protocol.timely_prefix(split)}/classification"
    rows, valid_rows = protocol.timely_rows(split), protocol.timely_rows("valid")
    has_thresholds = split == "test" and dataset is protocol.world("valid") and len(valid_rows) > 0
    supplied = supplied_examples(dataset, split, rows)
    if supplied is None and not (with_corruptions and has_thresholds and len(rows)):
        return {}
    tested = supplied or examples(dataset, split, protocol.known, rows)
    scores, results = score(tested.triples), dict[str, float]()
    if supplied:
        results[f"{prefix}/false_rows"] = int((~tested.true).sum())
        results[f"{prefix}/auc_roc"] = roc_auc(scores, tested.true)
        results[f"{prefix}/auc_pr"] = average_precision(scores, tested.true)
        results[baseline_key(f"{prefix}/accuracy")] = float(max(tested.true.mean(), 1 - tested.true.mean()))
    if has_thresholds:
        valid = supplied and supplied_examples(dataset, "valid", valid_rows)
        valid = valid or examples(dataset, "valid", protocol.known, valid_rows)
        results |= prefixed(prefix, _accuracies(valid, score(valid.triples), tested, scores, dataset.num_relations))
    return results


def _accuracies(
    valid: Examples, valid_scores: np.ndarray, test: Examples, test_scores: np.ndarray, num_relations: int
) -> dict[str, float]:
    """With a threshold per relation, and with one for all."""
    if not (np.isfinite(valid_scores).all() and np.isfinite(test_scores).all()):
        raise non_finite_scores()
    overall = best_threshold(valid_scores, valid.true)
    thresholds = np.full(num_relations, overall)
    for relation in np.flatnonzero(np.bincount(valid.triples[valid.true, RELATION]) >= MIN_ROWS_FOR_OWN_THRESHOLD):
        rows = valid.triples[:, RELATION] == relation
        thresholds[relation] = best_threshold(valid_scores[rows], valid.true[rows])
    return {
        "accuracy": float(np.mean((test_scores > thresholds[test.triples[:, RELATION]]) == test.true)),
        "global_accuracy": float(np.mean((test_scores > np.float64(overall)) == test.true)),
        "fallbacks": test.fallbacks,
    }
