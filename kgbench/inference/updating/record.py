"""What the results of an updated run keep from the run before, and what they say of the update."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from kgbench.data.dataset import Dataset

DUE_SHARE = 0.25  # of the facts at the last full training; docs/updating.md has the evidence
_OF_SCORES = {"valid", "test", "baseline", "update"}


def carried_over(results: Mapping[str, Any]) -> dict[str, Any]:
    """All that is about training. The scores were another model's."""
    return {key: value for key, value in results.items() if _OF_SCORES.isdisjoint(key.removesuffix("_s").split("/"))}


def record_of(
    source: Path, results: Mapping[str, Any], before: Dataset, after: Dataset, waiting: Dataset
) -> dict[str, Any]:
    old, new = before.all_triples(), after.all_triples()
    was_known = after.index(old).contains
    added, removed = int((~was_known(new)).sum()), int((~after.index(new).contains(old)).sum())
    changed, trained = (
        results.get("update/changed_facts", 0) + added + removed,
        results.get("update/trained_facts", len(old)),
    )
    relations = [waiting.relations[number] for number in np.unique(waiting.all_triples()[:, 1])]
    return {
        "update/from": str(source),
        "update/number": results.get("update/number", 0) + 1,
        "update/added_facts": added,
        "update/removed_facts": removed,
        "update/new_entities": len(np.setdiff1d(new[:, ::2], old[:, ::2])),
        "update/held_out_facts": int((~was_known(after.test)).sum()),
        "update/changed_facts": changed,
        "update/trained_facts": trained,
        "update/waiting_facts": len(waiting.all_triples()),
        "update/waiting_relation_names": "\n".join(relations),
        "update/training_due": changed >= DUE_SHARE * trained or bool(relations),
    }
