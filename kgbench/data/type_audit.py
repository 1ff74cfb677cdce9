"""The entities' types: how many each has, which each relation usually joins, and the facts that break that."""

from collections import Counter
from typing import Any

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.graph.triples import HEAD, RELATION, TAIL

RARE = 0.1  # the share of a relation's heads, or tails, below which a type is not usual there
LISTED_BREAKS = 100


def audit_types(dataset: Dataset) -> dict[str, Any]:
    """Over the facts of all splits. An entity without a type breaks nothing."""
    report: dict[str, Any] = {}
    for key, values in {"named": dataset.names, "described": dataset.descriptions, "typed": dataset.types}.items():
        report[f"nodes/{key}"] = sum(label in values for label in dataset.entities) if values else 0
    if not report["nodes/typed"]:
        return report
    numbers: dict[tuple[str, ...], int] = {}
    signature = np.array([numbers.setdefault(dataset.types.get(label, ()), len(numbers)) for label in dataset.entities])
    signatures, facts = list(numbers), dataset.all_triples()
    facts = facts[np.argsort(facts[:, RELATION], kind="stable")]
    bounds = np.searchsorted(facts[:, RELATION], np.arange(dataset.num_relations + 1))
    relations: list[dict[str, Any]] = []
    breaks = []
    for relation, rows in zip(dataset.relations, np.split(facts, bounds[1:-1]), strict=True):
        sides = [signature[rows[:, slot]] for slot in (HEAD, TAIL)]
        if dataset.is_undirected(rows).all():  # either end may be listed first
            usual, is_odd = _usual_types(np.concatenate(sides), signatures)
            (heads, odd_heads), (tails, odd_tails) = ((usual, half) for half in np.split(is_odd, 2))
        else:
            (heads, odd_heads), (tails, odd_tails) = (_usual_types(side, signatures) for side in sides)
        breaks.append(rows[odd_heads | odd_tails])
        name = dataset.relation_names.get(relation, relation)
        relations.append(
            {
                "relation": name,
                "head_types": heads,
                "tail_types": tails,
                "facts": len(rows),
                "breaking": len(breaks[-1]),
            }
        )
    breaking = np.concatenate(breaks)
    main_types = Counter(dataset.types[label][0] for label in dataset.entities if label in dataset.types)
    return report | {
        "types/counts": dict(main_types.most_common()),
        "types/relations": sorted(relations, key=lambda each: (-each["breaking"], -each["facts"])),
        "types/breaking_facts": len(breaking),
        "types/breaking_examples": [_example(dataset, fact) for fact in breaking[:LISTED_BREAKS].tolist()],
    }


def _usual_types(ends: np.ndarray, signatures: list[tuple[str, ...]]) -> tuple[list[str], np.ndarray]:
    """The fewest types that cover nearly all these ends, and (ends,) bool for the rest. Too mixed a side has none."""
    found, counts = np.unique(ends, return_counts=True)
    left = {number: count for number, count in zip(found.tolist(), counts.tolist(), strict=True) if signatures[number]}
    usual, least = [], RARE * sum(left.values())
    while left:
        covered = Counter[str]()
        for number, count in left.items():
            covered.update(dict.fromkeys(signatures[number], count))
        ((best, gain),) = covered.most_common(1)
        if gain < least:
            break
        usual.append(best)
        left = {number: count for number, count in left.items() if best not in signatures[number]}
    if sum(left.values()) > 2 * least:
        return [], np.zeros(len(ends), bool)
    return usual, np.isin(ends, list(left))


def _example(dataset: Dataset, fact: list[int]) -> dict[str, str]:
    head, relation, tail = dataset.entities[fact[0]], dataset.relations[fact[1]], dataset.entities[fact[2]]
    example = {"head": head, "relation": relation, "tail": tail}
    for role, label in (("head", head), ("tail", tail)):
        example[f"{role}_name"] = dataset.names.get(label, label)
        example[f"{role}_type"] = dataset.types.get(label, ("",))[0]
    return example
