"""The model for a user's own facts, and the hybrid's sizes for any. docs/hybrid.md has the evidence."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kgbench.config.overrides import key_of
from kgbench.data.dataset import Dataset
from kgbench.graph.chunks import roomy_mb

_SPARSE = 12  # facts per entity, below which embeddings need a stronger penalty and more negatives
_SMALL = 20_000  # facts, up to which the batches stay small
_LARGE, _HUGE = 100_000, 2_000_000
_NARROW_TARGET = 0.05  # of the facts
_WIDTHS = {2e4: 512, 2e5: 256, 1e6: 128, np.inf: 64}  # by the most entities
_ROWS_IN_ALL = {"quick": 5e6, "best": 1.5e7}  # bounds the epochs of a large graph


class Recipe(NamedTuple):
    overrides: list[str]
    reason: str

    def around(self, given: Sequence[str]) -> list[str]:
        """With the user's overrides. Those stand, apart from a model that the recipe has replaced."""
        own = set(map(key_of, self.overrides))
        return [*self.overrides, *(line for line in given if key_of(line) not in own)]


def choose_recipe(dataset: Dataset, given: Mapping[str, str], is_own: bool) -> Recipe:
    """`given` has the user's overrides by key, and names no model or the hybrid. Other schedules keep their sizes."""
    model, reason = _choose(dataset, is_named="model" in given)
    schedule, settings = given.get("schedule", "=quick").partition("=")[2], dict[str, float | str]()
    if schedule in _ROWS_IN_ALL and model != "rules":
        settings = {"stage.patience": 3} | (_sizes(dataset, schedule) if model == "hybrid" else {})
    if model == "calibrated":
        settings["rerank"] = "true"
    if is_own and any(len(dataset.split(split)) for split in ("valid", "test") if split not in dataset.reserved):
        settings["refit"] = "auto" if dataset.reserved or (dataset.inductive and dataset.inductive.reserved) else "true"
    keys = {key.replace("stage.", "model.stages.train."): value for key, value in settings.items()}
    overrides = [f"model={model}", *(f"{key}={value}" for key, value in keys.items() if key not in given)]
    reason = f"The model is {model}, {reason}. To choose another, add model=NAME."
    if is_own and dataset.reserved and "refit" not in given:
        reason += f" Your own {' and '.join(dataset.reserved)} rows never join its graph, unless you add refit=true."
    return Recipe(overrides, reason)


def _choose(dataset: Dataset, is_named: bool) -> tuple[str, str]:
    if dataset.inductive is not None and not is_named:
        return "rules", "because the test is on other entities, and it reads paths, not identities"
    if dataset.is_uncertain and dataset.inductive is None:
        return "calibrated", "because these facts have confidences, which it learns; the hybrid's trees then rank"
    sources = ["embeddings", "rules"]
    if dataset.types:
        sources.append("types")
    if dataset.descriptions:
        sources.append("text")
    return "hybrid", f"because {', '.join(sources[:-1])} and {sources[-1]} each find facts that the rest miss"


def _sizes(dataset: Dataset, schedule: str) -> dict[str, float | str]:
    facts, entities = len(dataset.graph.triples), dataset.num_entities
    density, settings = facts / entities, dict[str, float | str]()
    if density < _SPARSE:
        settings |= {"model.n3": 0.1, "model.relation_loss": 0.1, "stage.lr": 0.3}
    elif facts > _LARGE:
        settings |= {"model.n3": 0.04, "model.relation_loss": 0.25, "stage.lr": 0.2, "stage.lr_schedule": "linear"}
    if density > entities / 4:  # most pairs are joined, and the question is by what
        settings["model.relation_loss"] = 2.0
    if dataset.num_relations > 1000:  # scoring them all would cost more than the negatives do
        settings["model.relation_loss"] = 0
    if facts > _SMALL:
        width = next(width for most, width in _WIDTHS.items() if entities <= most)
        most_epochs = 60 if schedule == "best" else 24 if density < _SPARSE else 40
        if dataset.is_target[dataset.train[:, 1]].mean() < _NARROW_TARGET:  # where rules do most of the work
            most_epochs //= 3
        settings |= {
            "model.width": width if facts > _LARGE else min(width, 256),
            "stage.batch_size": 512,
            "stage.shared_negatives": 4096 if density < _SPARSE and facts < 2 * _LARGE else 1024,
            "stage.epochs": int(np.clip(_ROWS_IN_ALL[schedule] // facts, 2, most_epochs)),
            "stage.validate_every": int(np.clip(1e6 // facts, 1, 4)),
        }
    if facts > _HUGE:  # ranking among all entities would otherwise take longer than training
        settings |= {
            "stage.batch_size": 2048,
            "evaluation.memory_mb": round(roomy_mb(entities)),
            "evaluation.selection_rows": 500,
            "evaluation.max_scores": max(3e9, 2000 * entities),
        }
    return settings
