"""What a reviewer's decisions mean for a graph."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.errors import InputError
from kgbench.inference.decisions import ACCEPTED, FACT, REJECTED, SUGGESTION, Decision, DecisionLog, Triple
from kgbench.inference.labels import SLOT_NAMES, Labels

_WORDS = {
    **dict.fromkeys((ACCEPTED, "accept", "yes", "y", "true", "1"), ACCEPTED),
    **dict.fromkeys((REJECTED, "reject", "no", "n", "false", "0"), REJECTED),
}


class Changes(NamedTuple):
    """Each is a list of (head, relation, tail) labels."""

    add: list[Triple]  # accepted, and the graph lacks them
    remove: list[Triple]  # rejected, and the graph holds them
    rejected: list[Triple]  # rejected, and the graph lacks them: never to be suggested
    confirmed: list[Triple]  # accepted, and the graph holds them: no longer doubtful


def changes(decisions: Iterable[Decision], dataset: Dataset, labels: Labels) -> Changes:
    found, given = Changes([], [], [], []), list(decisions)
    for decision, is_held in zip(given, are_facts([each.triple for each in given], dataset, labels), strict=True):
        if decision.decision == ACCEPTED:
            (found.confirmed if is_held else found.add).append(decision.triple)
        else:
            (found.remove if is_held else found.rejected).append(decision.triple)
    return found


def are_facts(triples: list[Triple], dataset: Dataset, labels: Labels) -> np.ndarray:
    """(triples,) bool"""
    ids = labels.exact_ids(triples)
    is_held = (ids >= 0).all(1)
    is_held[is_held] = dataset.known.contains(ids[is_held])
    return is_held


def read_decisions(path: Path, dataset: Dataset, labels: Labels) -> list[Decision]:
    """From a log, or from a table with the columns head, relation, tail and decision, where an empty one is skipped."""
    from kgbench.data.cells import unguarded
    from kgbench.data.readers.formats import read_table

    if path.suffix == ".jsonl" and path.exists():
        return list(DecisionLog(path).standing().values())
    table = read_table(path)
    rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
    titles, first = [title.casefold() for title in table.header or (rows[0] if rows else ())], int(not table.header)
    if not {*SLOT_NAMES, "decision"} <= {*titles}:
        raise InputError(f"{path} needs the columns head, relation, tail and decision, as the review page writes them.")
    found: dict[Triple, Decision] = {}
    for number in range(first, len(rows)):
        cells = dict(zip(titles, rows[number], strict=False))
        if not (word := cells["decision"].casefold()):
            continue
        if word not in _WORDS:
            raise table.error(number, f"the decision {cells['decision']!r} is unclear. Write accepted or rejected.")
        try:
            ids = labels.ids([[cells[name] for name in SLOT_NAMES]])
        except InputError as error:
            raise table.error(number, str(error)) from None
        (triple,) = labels.spelled(ids)
        if triple in found and found[triple].decision != _WORDS[word]:
            raise table.error(number, "an earlier row decides this the other way. Keep one of them.")
        kind = FACT if dataset.known.contains(ids)[0] else SUGGESTION
        reasons = list(filter(None, unguarded(cells.get("reasons", "")).split(" | ")))
        found[triple] = Decision(*triple, _WORDS[word], kind, cells.get("time", ""), _number(cells), reasons)
    return list(found.values())


def _number(cells: dict[str, str]) -> float | None:
    try:
        value = float(cells.get("probability", "").replace(",", "."))
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None
