"""What a protocol is: how a model's checkpoints are chosen, and what is measured of them under which keys."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.evaluation.ranker import DEFAULT_MEMORY_MB
from kgbench.graph.known import KnownTriples
from kgbench.graph.random import derive_seed

if TYPE_CHECKING:
    from kgbench.checkpoints import Checkpoint
    from kgbench.nn.network import Network

Rows = Sequence[Mapping[str, Any]]
MAIN = "ranking"  # the purpose of the weights that every run keeps
CONFIDENCE = "confidence"  # of those that give confidences, where they are others


class Limits(NamedTuple):
    """The meanings are in conf/config.yaml, under `evaluation`."""

    memory_mb: float = DEFAULT_MEMORY_MB
    selection_rows: int = 2000
    max_scores: float = 1e10
    full: bool = False
    max_rows: int | None = None  # of a split, where a time limit leaves too little for all; no key of the settings


class Criterion(NamedTuple):
    key: str  # of `Protocol.validate`
    sign: int = 1  # -1 where lower is better


class Measured(NamedTuple):
    results: dict[str, float]
    headline: dict[str, float]  # the few that are kept of every stage
    tables: Mapping[str, Rows] = {}  # by the name of their plot in reporting/plots.py
    outcomes: Mapping[str, np.ndarray] = {}  # key of the results -> (facts,) values, whose mean it is


class Protocol:
    """Its keyword-only parameters are the settings under `model.protocol`."""

    IGNORES_CONFIDENCE = "This model takes every fact as true: it does not use the confidences. model=calibrated does."
    reported: tuple[str, ...] = ("mrr", "hits@1", "hits@3", "hits@10")  # in reports, which compare by the first

    def __init__(self, dataset: Dataset, limits: Limits = Limits()) -> None:  # noqa: B008
        self.dataset, self.limits = dataset, limits

    def check(self, network: Any) -> None:
        """Refuse, before training, a class of network that this protocol cannot measure."""

    def world(self, split: str) -> Dataset:
        """The graph that a split is measured on."""
        return self.dataset

    def timely_rows(self, split: str) -> np.ndarray:
        """The numbers of the rows that there is time to measure."""
        size = len(self.world(split).split(split))
        return seeded_subset(size, self.limits.max_rows or size)

    def timely_prefix(self, split: str) -> str:
        return split if len(self.timely_rows(split)) == len(self.world(split).split(split)) else f"{split}/subset"

    @property
    def criteria(self) -> dict[str, Criterion]:
        """By purpose, what chooses the weights to keep. MAIN is always one."""
        raise NotImplementedError

    def validate(self, network: Network) -> dict[str, float]:
        """The quick measurement between epochs."""
        raise NotImplementedError

    def measure(self, checkpoint: Checkpoint, split: str) -> Measured:
        """All that is reported of one split, beside its trivial baseline."""
        raise NotImplementedError

    def headline(self, checkpoint: Checkpoint, split: str) -> dict[str, float]:
        return self.measure(checkpoint, split).headline

    def is_measured(self, results: Mapping[str, Any], split: str) -> bool:
        """Whether stored results hold all that `measure` would give."""
        raise NotImplementedError

    def untested(self, split: str) -> dict[str, Any]:
        """The relations that the test says nothing of: how many, and their names, one on each line."""
        if split != "test" or not len(self.world(split).test):
            return {}
        names = self.world(split).untested_relations()
        results: dict[str, Any] = {"test/untested_relations": len(names)}
        return results | ({"test/untested_relation_names": "\n".join(names)} if names else {})

    def remarks(self) -> list[str]:
        """What the user should know about how this data will be used."""
        remarks = [self.IGNORES_CONFIDENCE] if self.dataset.is_uncertain else []
        if self.dataset.inductive is not None:
            remarks.append(
                "This model cannot score new entities: it is not tested on the second graph. model=nbfnet is."
            )
        return remarks

    @property
    def known(self) -> KnownTriples:
        return self.dataset.known

    @cached_property
    def selection_rows(self) -> np.ndarray:
        """The numbers of the validation rows that `validate` uses."""
        return seeded_subset(len(self.dataset.valid), self.limits.selection_rows)

    @property
    def selection_prefix(self) -> str:
        return "valid" if len(self.selection_rows) == len(self.dataset.valid) else "valid/subset"


def seeded_subset(size: int, limit: int) -> np.ndarray:
    """At most `limit` sorted row numbers, the same for every model and seed."""
    if size <= limit:
        return np.arange(size)
    return np.sort(np.random.default_rng(derive_seed("subset")).choice(size, limit, replace=False))
