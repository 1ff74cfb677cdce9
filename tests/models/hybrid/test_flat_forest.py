"""Flattened forests, against LightGBM's own predictions."""

import re

import lightgbm
import numpy as np
import pytest

from kgbench.models.hybrid.flat_forest import FlatForest
from kgbench.models.hybrid.trees import Forests

ROWS = np.random.default_rng(0).normal(size=(700, 5)).astype(np.float32)
TARGETS = ROWS[:, 0] * ROWS[:, 1] + (ROWS[:, 2] > 0)


def grown(rows=ROWS, targets=TARGETS):
    options = {"num_leaves": 15, "min_data_in_leaf": 3, "num_threads": 1, "verbose": -1}
    return lightgbm.train(options, lightgbm.Dataset(rows, targets), 20)


@pytest.mark.parametrize("targets", [TARGETS, np.full(700, 3.0)], ids=["splits", "one leaf"])
def test_the_scores_are_lightgbms_to_the_bit_even_at_the_thresholds(targets):
    booster = grown(targets=targets)
    flat = FlatForest.parsed(booster.model_to_string(), 5)
    edges = np.concatenate([flat.thresholds, np.nextafter(flat.thresholds, np.float32(9)), [np.nan, np.inf, 0]])
    rows = np.concatenate([ROWS, edges.astype(np.float32)[:, None].repeat(5, 1)])
    assert np.array_equal(flat(rows), booster.predict(rows, num_threads=1))


def test_other_trees_are_left_to_lightgbm():
    rows = np.where(ROWS > 1, np.float32("nan"), ROWS)
    booster = grown(rows)
    assert FlatForest.parsed(booster.model_to_string(), 5) is None
    assert np.array_equal(Forests([booster.model_to_string()])(rows), booster.predict(rows, num_threads=1))
    text = grown().model_to_string()
    assert FlatForest.parsed(text, 2) is FlatForest.parsed(re.sub(r"left_child=\S+", "left_child=-99", text), 5) is None
