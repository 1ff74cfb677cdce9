"""The model and its sizes for a user's own facts, where the user names none. docs/own-data.md has the evidence."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kgbench.data.dataset import Dataset

_SPARSE = 12  # facts per entity, below which a vector per entity has too little to learn from
# NBFNet's epoch takes about two seconds of one core for each million of facts * (entities + facts / 4).
_PATH_WORK = 1.5e8  # where nothing cheaper is nearly as good
_QUICK_PATH_WORK = 4e7
_PATH_RELATIONS = 500  # NBFNet has 12,000 weights for each
_SMALL = 20_000  # facts, up to which ComplEx keeps its own sizes
_WIDTHS = {2e5: 256, 1e6: 128, np.inf: 64}  # by the most entities
_ROWS_IN_ALL = 5e6  # bounds the epochs of a large graph


class Recipe(NamedTuple):
    overrides: list[str]
    reason: str


def choose_recipe(dataset: Dataset, given: Mapping[str, str]) -> Recipe:
    """`given` has the user's overrides by key. Those stand, and another schedule keeps its own sizes."""
    model, reason, settings = _choose(dataset)
    settings = settings | {"stage.patience": 3} if given.get("schedule", "=quick").endswith("=quick") else {}
    if any(len(dataset.split(split)) for split in ("valid", "test") if split not in dataset.reserved):
        settings["refit"] = "auto" if dataset.reserved or (dataset.inductive and dataset.inductive.reserved) else "true"
    keys = {key.replace("stage.", "model.stages.train."): value for key, value in {"model": model, **settings}.items()}
    overrides = [f"{key}={value}" for key, value in keys.items() if key not in given]
    reason = f"The model is {model}, because {reason}. To choose another, add model=NAME."
    if dataset.reserved and "refit" not in given:
        reason += f" It never trains on your own {' and '.join(dataset.reserved)} rows, unless you add refit=true."
    return Recipe(overrides, reason)


def _choose(dataset: Dataset) -> tuple[str, str, dict[str, float | str]]:
    facts, entities = len(dataset.graph.triples), dataset.num_entities
    density, work = facts / entities, facts * (entities + facts / 4)
    if dataset.is_uncertain and dataset.inductive is None:
        return "calibrated", "these facts have confidences, which it learns", {}
    if dataset.inductive is not None:
        if work <= _PATH_WORK:
            return "nbfnet", "the test is on other entities, and it reads paths, not identities", {}
        return "snri", "the test is on other entities, and the graph is too large for nbfnet", {}
    if density < _SPARSE and work <= _QUICK_PATH_WORK and dataset.num_relations <= _PATH_RELATIONS:
        reason = f"the graph is small and sparse ({density:.1f} facts per entity), so paths say more than embeddings"
        return "nbfnet", reason, {}
    size, settings = f"{facts:,} facts, {density:.1f} per entity", dict[str, float | str]()
    if density < _SPARSE:  # as tuned on WN18RR
        settings |= {"model.n3": 0.1, "model.relation_loss": 0.1, "stage.lr": 0.3}
    if dataset.num_relations > 1000:  # scoring them all would cost more than the negatives do
        settings["model.relation_loss"] = 0
    if facts > _SMALL:
        settings |= {
            "model.width": next(width for most, width in _WIDTHS.items() if entities <= most),
            "stage.batch_size": 512,
            "stage.shared_negatives": 2048 if density < _SPARSE else 1024,
            "stage.epochs": int(np.clip(_ROWS_IN_ALL // facts, 2, 40)),
            "stage.validate_every": int(np.clip(3e5 // facts, 1, 4)),
        }
    why = "dense, which suits an embedding per entity" if density >= _SPARSE else "too large to follow every path"
    return "complex", f"the graph is {why} ({size})", settings
