"""The reasons or the paths behind an answer, by label."""

import re
from typing import Any

import numpy as np
import pandas as pd

from kgbench.data.dataset import Dataset
from kgbench.graph.heaviest import Path
from kgbench.graph.triples import HEAD, TAIL
from kgbench.inference.labels import Labels
from kgbench.nn.predicting import Names, Predicting, Reason

PATHS = 3  # per answer
_PREPOSITIONS = ("of", "in", "by", "to", "at", "on", "with", "from", "for")


def names_in(labels: Labels) -> Names:
    return Names(labels.entities.name_of, lambda number: as_verb(labels.relations.name_of(number)))


def as_verb(relation: str) -> str:
    """works_at becomes "works at", and memberOf "is member of". Codes such as P31 or CtD stay as they are."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", relation).replace("_", " ").split()
    if len(words) < 2:
        return "".join(words) or relation
    words = [word.lower() for word in words]
    needs_a_verb = words[-1] in _PREPOSITIONS and not words[0].endswith("s")
    return " ".join(["is", *words] if needs_a_verb else words)


def reasons(network: Predicting, labels: Labels, dataset: Dataset, triples: np.ndarray, slots: np.ndarray) -> pd.Series:
    found = network.reasons(triples, np.where(slots == HEAD, HEAD, TAIL), names_in(labels))
    return labelled_reasons(found, labels, dataset)


def labelled_reasons(found: list[list[Reason]], labels: Labels, dataset: Dataset) -> pd.Series:
    """For each row, a list of {"text": str, "facts": [(head, relation, tail), …]}."""

    def as_supplied(facts: np.ndarray) -> list[tuple[str, ...]]:
        is_turned = dataset.is_undirected(facts) & ~dataset.supplied_undirected.contains(facts)
        facts = np.where(is_turned[:, None], facts[:, ::-1], facts)
        return [tuple(labels.of(slot).labels[number] for slot, number in enumerate(fact)) for fact in facts.tolist()]

    told: list[Any] = [[{"text": text, "facts": as_supplied(facts)} for text, facts in each] for each in found]
    return pd.Series(told, dtype=object)


def explanations(network: Predicting, labels: Labels, triples: np.ndarray, slots: np.ndarray) -> pd.DataFrame:
    """Columns path_1, weight_1, path_2, …, which are empty where an answer has fewer paths."""
    found = [
        network.explain(triple, HEAD if slot == HEAD else TAIL, PATHS)
        for triple, slot in zip(triples, slots, strict=True)
    ]
    columns: dict[str, pd.Series] = {}
    for place in range(PATHS):
        own = [paths[place] if place < len(paths) else None for paths in found]
        columns[f"path_{place + 1}"] = pd.Series([_text(path, labels) if path else "" for path in own], dtype="str")
        columns[f"weight_{place + 1}"] = pd.Series([path.weight if path else 0 for path in own], dtype=float)
    return pd.DataFrame(columns)


def _text(path: Path, labels: Labels) -> str:
    """As `a -r-> b <-q- c`, where each arrow is a known fact."""
    text = labels.entities.name_of(path.steps[0, HEAD])
    for _, kind, entity in path.steps:
        is_reverse, relation = divmod(kind, len(labels.relations.labels))
        arrow = ("<-{}-" if is_reverse else "-{}->").format(labels.relations.name_of(relation))
        text += f" {arrow} {labels.entities.name_of(entity)}"
    return text
