"""The new facts to put before a reviewer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from kgbench.inference.run import Run


def wanted_relations(run: Run) -> tuple[str | None, ...]:
    """The run's target, or else None for all."""
    return tuple(run.results.get("target") or [None])


def likeliest(
    run: Run,
    relations: Sequence[str | None],
    top: int,
    head: str | None = None,
    tail: str | None = None,
    known: bool = False,
    type: str | None = None,
) -> pd.DataFrame:
    """As `predict` lists them, of several relations together, and with reasons where those are quick to find."""
    explain = run.network.has_reasons
    tables = [run.predict(head, relation, tail, top, known, explain=explain, type=type) for relation in relations]
    return pd.concat(tables).sort_values("probability", ascending=False, kind="stable")[:top]
