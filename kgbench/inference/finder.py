"""From a question as it was typed to ids that a model can answer for."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from kgbench.errors import InputError
from kgbench.graph.triples import HEAD, RELATION, TAIL
from kgbench.inference.eligibility import Eligibility
from kgbench.inference.labels import OPEN, SLOT_NAMES, Labels
from kgbench.terminal import note

REPORTED = 20  # notices about the rows of one file


class Finder:
    def __init__(self, labels: Labels, eligible: Eligibility) -> None:
        self.labels, self.eligible = labels, eligible

    def find(self, row: Sequence[Any]) -> list[int]:
        """The ids of labels or names that the model has seen facts of, with OPEN for None."""
        ids = [OPEN] * len(row)
        for slot in (slot for slot in (RELATION, HEAD, TAIL) if row[slot] is not None):
            vocabulary, relation = self.labels.of(slot), ids[RELATION]
            fits = None if relation == OPEN else partial(self.eligible.fills, relation=relation, slot=slot)
            ids[slot] = vocabulary.find(row[slot], fits)
            if not self.eligible.seen(slot)[ids[slot]]:
                raise InputError(
                    f"The model has seen no fact with the {vocabulary.kind} {str(row[slot])!r}, so any answer would be "
                    "a guess. Add such facts to the training data or, if they are held out, train with refit=true."
                )
        return ids

    def find_type(self, text: str | None, queries: np.ndarray) -> str | None:
        """The type that is wanted of the answers to (rows, 3) queries, with a notice if their relation takes none."""
        if text is None:
            return None
        name, is_open = self.eligible.types.find(text), queries[:, [HEAD, TAIL]] == OPEN
        if not is_open.any():
            raise InputError("A type limits the entities that answer. Leave the head or the tail open, or give none.")
        if len(queries) == 1 and (relation := int(queries[0, RELATION])) != OPEN:
            slots = np.array([HEAD, TAIL])[is_open[0]].tolist()
            if not any(name in self.eligible.types.taken(relation, slot) for slot in slots):
                ends = " or ".join(SLOT_NAMES[slot] for slot in slots)
                note(f"No fact of {self.labels.relations.name_of(relation)!r} has a {ends} of the type {name!r}.")
        return name

    def note_doubts(self, rows: Iterable[Sequence[Any]], ids: np.ndarray) -> None:
        pairs = zip(rows, ids.tolist(), strict=True)
        typed = {(slot, row[slot]): found[slot] for row, found in pairs for slot in range(3) if found[slot] != OPEN}
        doubts = (self.labels.of(slot).doubt(text, found) for (slot, text), found in typed.items())
        for doubt in islice(filter(None, doubts), REPORTED):
            note(doubt)

    def ids(self, triples: Iterable[Any]) -> np.ndarray:
        """Of whole triples, so None is a label like any other."""
        rows = ([str(text) if text is None else text for text in triple] for triple in triples)
        return np.array(list(map(self.find, rows)), np.int64).reshape(-1, 3)
