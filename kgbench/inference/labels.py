"""From what users type to ids, and from ids to tables of labels."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from rapidfuzz import fuzz, process, utils

from kgbench.data.dataset import Dataset
from kgbench.errors import InputError, unknown
from kgbench.graph.triples import RELATION

SLOT_NAMES = ("head", "relation", "tail")
OPEN = -1  # in place of an id: the slot that a query asks for


def as_triples(triples: Iterable[Any]) -> list[tuple[Any, ...]]:
    rows = list(triples)
    for triple in rows:
        if isinstance(triple, str) or not isinstance(triple, Collection) or len(triple) != 3:
            raise InputError(f"{triple!r} is not a triple. Give a list such as [('head', 'relation', 'tail')].")
    return [tuple(triple) for triple in rows]


def _spellings(text: Any) -> tuple[str, ...]:
    bare = str(text).strip()
    return str(text), bare, normalize("NFD", bare), normalize("NFC", bare)


class Vocabulary:
    """Finds an id by its label, or else by a readable name that only one label has."""

    def __init__(self, kind: str, labels: list[str], names: dict[str, str]) -> None:
        self.kind, self.labels, self.names = kind, labels, names
        self._by_label = {label: number for number, label in enumerate(labels)}

    def find(self, text: Any) -> int:
        for spelling in _spellings(text):
            if spelling in self._by_label:
                return self._by_label[spelling]
        labels = self._by_name.get(spelling, [])
        if len(labels) > 1:
            raise InputError(f"Several {self.kind} labels are named {spelling!r}. Give one of {labels[:10]}.")
        if not labels:
            # difflib alone takes seconds over a large vocabulary.
            texts = [*self.labels, *self._by_name]
            close = process.extract(spelling, texts, scorer=fuzz.WRatio, processor=utils.default_process, limit=20)
            close += process.extract(spelling, texts, scorer=fuzz.ratio, limit=20)
            raise unknown(self.kind, spelling, {match for match, _, _ in close})
        return self._by_label[labels[0]]

    def __contains__(self, text: Any) -> bool:
        return any(spelling in self._by_label or spelling in self._by_name for spelling in _spellings(text))

    def name_of(self, number: int) -> str:
        return self.names.get(self.labels[number], self.labels[number])

    def readable(self, labels: list[str]) -> list[str]:
        return [self.names.get(label, label) for label in labels]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        labels: dict[str, list[str]] = {}
        for label, name in self.names.items():
            if label in self._by_label:
                labels.setdefault(name, []).append(label)
        return labels


class Labels:
    def __init__(self, dataset: Dataset) -> None:
        self.has_names = bool(dataset.names)
        self.entities = Vocabulary("entity", dataset.entities, dataset.names)
        self.relations = Vocabulary("relation", dataset.relations, dataset.relation_names)

    def of(self, slot: int) -> Vocabulary:
        return self.relations if slot == RELATION else self.entities

    def ids(self, triples: Iterable[Any]) -> np.ndarray:
        """(rows, 3) ids of (head, relation, tail) labels."""
        rows = [[self.of(slot).find(text) for slot, text in enumerate(triple)] for triple in triples]
        return np.array(rows, np.int64).reshape(-1, 3)

    def table(self, triples: np.ndarray, **columns: Any) -> pd.DataFrame:
        """Labels, then `columns`, then readable names if the data has any."""
        labels = {name: [self.of(slot).labels[i] for i in triples[:, slot]] for slot, name in enumerate(SLOT_NAMES)}
        readable = {f"{name}_name": self.of(slot).readable(labels[name]) for slot, name in enumerate(SLOT_NAMES)}
        names = readable if self.has_names else {}
        texts = dict.fromkeys([*labels, *names], "str")
        return pd.DataFrame(labels | columns | names).astype(texts)
