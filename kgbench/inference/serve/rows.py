"""From a run's tables to the rows of the API."""

from typing import Any

import pandas as pd

from kgbench.inference.decisions import Triple
from kgbench.inference.explanations import PATHS
from kgbench.inference.review import Review

Row = dict[str, Any]


def rows_of(table: pd.DataFrame) -> list[Row]:
    """Plain values, with None for a missing one. NBFNet's paths become reasons."""
    columns = {name: [None if value != value else value for value in cells.tolist()] for name, cells in table.items()}
    rows: list[Any] = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    for row in rows if "path_1" in table else ():
        row["reasons"] = [{"text": text, "facts": []} for n in range(PATHS) if (text := row[f"path_{n + 1}"])]
    return rows


def triple_of(row: Row) -> Triple:
    return row["head"], row["relation"], row["tail"]


def completed(rows: list[Row], review: Review) -> list[Row]:
    """Copies with a name for every label that they mention, and with their decisions."""
    names, relation_names, found = review.labels.entities.names, review.labels.relations.names, []
    for row, decision in zip(rows, review.on(list(map(triple_of, rows))), strict=True):
        ends = (end for end in ("head", "tail", "likelier_head", "likelier_tail") if row.get(end) is not None)
        added: Row = {f"{end}_name": names.get(row[end], row[end]) for end in ends}
        added["relation_name"] = relation_names.get(row["relation"], row["relation"])
        if "reasons" in row:
            added["reasons"] = [
                reason | {"names": {end: names[end] for fact in reason["facts"] for end in fact[::2] if end in names}}
                for reason in row["reasons"]
            ]
        found.append(row | added | {"decision": decision and decision.decision})
    return found
