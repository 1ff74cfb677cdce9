"""From what users type to ids, and from ids to tables of labels."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from kgbench.data.cells import MIDNIGHT, PADDING, cell_text, unguarded
from kgbench.data.dataset import Dataset
from kgbench.errors import InputError, listed, unknown
from kgbench.graph.triples import RELATION

SLOT_NAMES = ("head", "relation", "tail")
_LISTED = 8
_SCANS = 16  # of a vocabulary, which take about as long as indexing it. A command's one query needs fewer
OPEN = -1  # in place of an id: the slot that a query asks for


def as_triples(triples: Iterable[Any]) -> list[tuple[Any, ...]]:
    rows = list(triples)
    for triple in rows:
        if isinstance(triple, str) or not isinstance(triple, Collection) or len(triple) != 3:
            raise InputError(f"{triple!r} is not a triple. Give a list such as [('head', 'relation', 'tail')].")
    return [tuple(triple) for triple in rows]


def _spellings(text: Any) -> Iterator[str]:
    """From the most exact on: as typed, then as the readers would have spelled it."""
    yield str(text)
    bare = cell_text(text).strip(PADDING)
    others = [bare, normalize("NFD", bare), normalize("NFC", bare)]
    others += [unguarded(bare), re.sub(MIDNIGHT, r"\1", bare), bare.replace("\r\n", "\n")]
    yield from (other for other in dict.fromkeys(others) if other != str(text))


def _folded(text: str) -> str:
    return normalize("NFC", text.casefold())


def _places(text: str, texts: list[str]) -> Iterator[int]:
    place = -1
    with suppress(ValueError):
        while True:
            yield (place := texts.index(text, place + 1))


class Vocabulary:
    """Finds an id by its label, or else by a readable name that no other label or name resembles.

    `names` and `texts` are by label, and may be slow to load. `by_id` has each one's name or else its label.
    """

    def __init__(
        self,
        kind: str,
        labels: list[str],
        names: Mapping[str, str],
        texts: Mapping[str, str] = {},
        by_id: list[str] | None = None,
    ) -> None:
        self.kind, self.labels, self.names, self.descriptions = kind, labels, names, texts
        self._by_id = (by_id or self.readable(labels)) if names else labels
        self._scans_left = _SCANS

    def find(self, text: Any, fits: Callable[[list[int]], np.ndarray] | None = None) -> int:
        """`fits` says which ids suit the question. It settles a name if only the one that is spelled so does."""
        for spelling in _spellings(text):
            if (number := self.exact(spelling)) >= 0:
                return number
        if (name := next((each for each in _spellings(text) if self._is_name(each)), None)) is None:
            described = [label for label, each in self.descriptions.items() if each == text and label in self._by_label]
            if len(described) == 1:  # an airport's code is its name, and its full name its description
                return self._by_label[described[0]]
            raise self._unknown(str(text).strip())
        alike = self.resembling(name)
        ids = list(map(self.exact, alike))
        is_exact = [self._by_id[number] == name for number in ids]
        if len(alike) > 1 and not (fits and sum(is_exact) == 1 and fits(ids).tolist() == is_exact):
            raise InputError(f"{name!r} could be the {self.kind} {self._described(alike)}. Give its label instead.")
        return ids[is_exact.index(True)]

    def doubt(self, text: Any, found: int) -> str | None:
        """Says so if the text that found this id might have meant another."""
        label = self.labels[found]
        others = [other for other in self.resembling(str(text).strip()) if other != label]
        if not others:
            return None
        return f"This is about the {self.kind} {self._described([label])}, not {self._described(others)}."

    def __contains__(self, text: Any) -> bool:
        return any(self.exact(spelling) >= 0 or self._is_name(spelling) for spelling in _spellings(text))

    def _described(self, labels: list[str]) -> str:
        notes = (filter(None, [self.names.get(each), self.descriptions.get(each, "")[:60]]) for each in labels)
        shown = [
            f"{label!r} ({': '.join(note)})".removesuffix(" ()") for label, note in zip(labels, notes, strict=True)
        ]
        return " or ".join(shown) if len(shown) <= _LISTED else listed(shown, _LISTED)

    def _unknown(self, text: str) -> InputError:
        from rapidfuzz import fuzz, process, utils

        texts = [*self.labels, *sorted(self._named)]  # difflib alone takes seconds over a large vocabulary
        close = process.extract(text, texts, scorer=fuzz.WRatio, processor=utils.default_process, limit=20)
        close += process.extract(text, texts, scorer=fuzz.ratio, limit=20)
        return unknown(self.kind, text, self._by_id, close={match for match, _, _ in close})

    def exact(self, label: str) -> int:
        """-1 for what is no label, letter for letter."""
        if self._scans():
            return next(_places(label, self.labels), -1)
        return self._by_label.get(label, -1)

    def _scans(self) -> bool:
        """Whether the next search goes through the whole list, instead of an index."""
        self._scans_left -= 1
        return self._scans_left >= 0

    @cached_property
    def _by_label(self) -> dict[str, int]:
        return dict(zip(self.labels, range(len(self.labels)), strict=True))

    def name_of(self, number: int) -> str:
        return self._by_id[number]

    def readable(self, labels: list[str]) -> list[str]:
        return [self.names.get(label, label) for label in labels]

    def _is_name(self, text: str) -> bool:
        """Only asked of what is no label."""
        return bool(self.names) and text in (self._by_id if self._scans() else self._named)

    @cached_property
    def _named(self) -> set[str]:
        return {name for label, name in zip(self.labels, self._by_id, strict=True) if name != label}

    def resembling(self, text: str) -> list[str]:
        """The labels that are this text, or have it as their name, in any letter case."""
        folded = _folded(text)
        if self._scans():
            places = list(_places(folded, self._folded_texts))
        else:
            last, earlier = self._by_folded
            places = [last[folded], *earlier.get(folded, ())] if folded in last else []
        return [self.labels[number] for number in sorted({place % len(self.labels) for place in places})]

    @cached_property
    def _folded_texts(self) -> list[str]:
        """The labels, then their names if any has one. Folding them as one text is several times faster."""
        texts = [*self.labels, *self._by_id] if self.names else self.labels
        folded = _folded("\0".join(texts)).split("\0")
        return folded if len(folded) == len(texts) else list(map(_folded, texts))

    @cached_property
    def _by_folded(self) -> tuple[dict[str, int], dict[str, list[int]]]:
        """By folded text, its last place, and any others. A list for every text would be slow to build."""
        texts = self._folded_texts
        last, earlier = dict(zip(texts, range(len(texts)), strict=True)), defaultdict(list)
        if len(last) < len(texts):
            for place, text in enumerate(texts):
                if last[text] % len(self.labels) != place % len(self.labels):
                    earlier[text].append(place)
        return last, earlier


class Labels:
    def __init__(self, dataset: Dataset) -> None:
        self.has_names = bool(dataset.names)
        self.entities = Vocabulary(
            "entity", dataset.entities, dataset.names, dataset.descriptions, dataset.entity_names
        )
        self.relations = Vocabulary("relation", dataset.relations, dataset.relation_names)

    def of(self, slot: int) -> Vocabulary:
        return self.relations if slot == RELATION else self.entities

    def ids(self, triples: Iterable[Any]) -> np.ndarray:
        """(rows, 3) ids of (head, relation, tail) labels."""
        rows = [[self.of(slot).find(text) for slot, text in enumerate(triple)] for triple in triples]
        return np.array(rows, np.int64).reshape(-1, 3)

    def exact_ids(self, triples: Iterable[Iterable[str]]) -> np.ndarray:
        """(rows, 3) ids of stored labels, with -1 for one that this graph lacks."""
        rows = [[self.of(slot).exact(label) for slot, label in enumerate(triple)] for triple in triples]
        return np.array(rows, np.int64).reshape(-1, 3)

    def spelled(self, triples: np.ndarray) -> list[tuple[str, str, str]]:
        entities, relations = self.entities.labels, self.relations.labels
        return [(entities[head], relations[relation], entities[tail]) for head, relation, tail in triples.tolist()]

    def table(self, triples: np.ndarray, **columns: Any) -> pd.DataFrame:
        """Labels, then `columns`, then readable names if the data has any."""
        return self._frame({name: (self.of(slot), triples[:, slot]) for slot, name in enumerate(SLOT_NAMES)}, columns)

    def entity_table(self, ids: Mapping[str, np.ndarray], **columns: Any) -> pd.DataFrame:
        """As `table`, with a column of labels for each array of entities."""
        return self._frame({name: (self.entities, each) for name, each in ids.items()}, columns)

    def _frame(self, ids: Mapping[str, tuple[Vocabulary, np.ndarray]], columns: dict[str, Any]) -> pd.DataFrame:
        labels = {name: [vocabulary.labels[i] for i in each] for name, (vocabulary, each) in ids.items()}
        named = ids.items() if self.has_names else ()
        names = {f"{name}_name": [*map(vocabulary.name_of, each)] for name, (vocabulary, each) in named}

        first, last = ({key: pd.array(cells, "str") for key, cells in each.items()} for each in (labels, names))
        return pd.DataFrame(first | columns | last)
