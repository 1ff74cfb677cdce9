"""Boosted trees, fitted fold by fold, so that every row has a score from trees that did not see it."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import lightgbm
import numpy as np

from kgbench.errors import InputError
from kgbench.kernels.waiting import share_cores
from kgbench.models.hybrid.flat_forest import FlatForest
from kgbench.threads import thread_count

_ROUNDS_AT_ONCE, _PATIENCE = 10, 4  # the latter in such runs of rounds
_MANY_ROWS = 512  # from which flattening the forests pays
_OPTIONS = {
    "objective": "none",
    "feature_fraction": 0.3,
    "max_bin": 63,
    "bin_construct_sample_cnt": 30_000,
    "min_data_in_leaf": 30,
    "min_sum_hessian_in_leaf": 2,
    "lambda_l2": 20,
    "max_delta_step": 2,
    "feature_pre_filter": False,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}


class Loss(Protocol):
    """Of the scores of some rows."""

    def __call__(self, scores: np.ndarray) -> float: ...

    def slopes(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient, and the Hessian's diagonal."""

    def of(self, is_kept: np.ndarray) -> "Loss": ...


class Growth(NamedTuple):
    leaves: int
    rate: float
    rounds: int  # at the most
    forests: int
    seed: int
    deadline: float  # by `time.perf_counter`


class Forests:
    """One per fold, as LightGBM's text. With none, they add nothing to a score."""

    def __init__(self, texts: Sequence[str] = ()) -> None:
        self.texts = list(texts)
        try:
            self.boosters = [lightgbm.Booster(model_str=text) for text in texts]
        except lightgbm.basic.LightGBMError as error:
            raise InputError(f"The run's trees cannot be read: {error}") from error

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def trees(self) -> int:
        return sum(booster.num_trees() for booster in self.boosters)

    def __call__(self, rows: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
        """(rows,) the mean of the forests or, given (rows,) folds, the score of the forest that left that fold out."""
        scores = np.zeros(len(rows))
        for fold, booster in enumerate(self.boosters):
            is_bulk = len(rows) >= _MANY_ROWS and rows.dtype == np.float32 and rows.shape[1] == booster.num_feature()
            predict = (is_bulk and self._flat[fold]) or partial(_predict, booster, threads=1)
            if folds is None:
                scores += predict(rows) / len(self.boosters)
            else:
                scores[folds == fold] = predict(rows[folds == fold])
        return scores

    @cached_property
    def _flat(self) -> list[FlatForest | None]:
        return [
            FlatForest.parsed(text, each.num_feature()) for text, each in zip(self.texts, self.boosters, strict=True)
        ]

    def contributions(self, rows: np.ndarray) -> np.ndarray:
        """(rows, features): what each feature adds to the mean score, by SHAP."""
        parts = [np.asarray(booster.predict(rows, pred_contrib=True))[:, :-1] for booster in self.boosters]
        return np.mean(parts, 0) if parts else np.zeros(rows.shape)


class Grown(NamedTuple):
    forests: Forests
    scores: np.ndarray  # (rows,) each from the forest that left it out, with the start added
    losses: dict[int, float]  # of those scores, by the number of rounds


def grow(rows: np.ndarray, start: np.ndarray, loss: Loss, folds: np.ndarray, growth: Growth) -> Grown:
    """Forests that correct the (rows,) `start`. Forest k leaves out fold k, and those rows stop them."""
    threads, count = thread_count(), growth.forests
    share_cores(threads)
    options = _OPTIONS | {"num_leaves": growth.leaves, "learning_rate": growth.rate, "num_threads": threads}
    options["seed"] = growth.seed % 2**31
    whole = lightgbm.Dataset(rows, np.zeros(len(rows), np.float32), params=options).construct()
    if not any(whole.feature_num_bin(column) for column in range(rows.shape[1])):
        return Grown(Forests(), start, {})
    left_out = [np.flatnonzero(folds == fold) for fold in range(count)]
    held_rows, checked = [rows[places] for places in left_out], loss.of(folds < count)
    boosters = [lightgbm.Booster(options, whole.subset(np.flatnonzero(folds != fold))) for fold in range(count)]  # type: ignore[arg-type]
    objectives = [_objective(loss.of(folds != fold), start[folds != fold]) for fold in range(count)]
    scores = start.astype(np.float64)
    best_rounds, best_scores, losses = 0, scores.copy(), {0: checked(scores[folds < count])}
    for rounds in range(_ROUNDS_AT_ONCE, growth.rounds + 1, _ROUNDS_AT_ONCE):
        if time.perf_counter() > growth.deadline or rounds > best_rounds + _PATIENCE * _ROUNDS_AT_ONCE:
            break
        for booster, objective, places, held in zip(boosters, objectives, left_out, held_rows, strict=True):
            before = booster.current_iteration()
            for _ in range(_ROUNDS_AT_ONCE):
                booster.update(fobj=objective)
            if booster.current_iteration() > before:
                scores[places] += _predict(booster, held, threads, before)
        losses[rounds] = checked(scores[folds < count])
        if losses[rounds] < losses[best_rounds] * (1 - 2e-4):
            best_rounds, best_scores = rounds, scores.copy()
    texts = [booster.model_to_string(best_rounds) for booster in boosters] if best_rounds else []
    return Grown(Forests(texts), best_scores, losses)


def _objective(loss: Loss, start: np.ndarray) -> Callable[[np.ndarray, object], tuple[np.ndarray, np.ndarray]]:
    return lambda scores, _: loss.slopes(scores + start)


def _predict(booster: lightgbm.Booster, rows: np.ndarray, threads: int, first: int = 0) -> np.ndarray:
    if not len(rows):
        return np.zeros(0)
    return np.asarray(booster.predict(rows, start_iteration=first, raw_score=True, num_threads=threads))
