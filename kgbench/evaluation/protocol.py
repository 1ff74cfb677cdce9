"""What a protocol is: how a model's checkpoints are chosen, and what is measured of them under which keys."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from kgbench.data.dataset import Dataset
from kgbench.evaluation import display
from kgbench.evaluation.ranker import Ranks, prefixed, rank_triples, summarise
from kgbench.graph.chunks import DEFAULT_MEMORY_MB, ScoreAnywhere
from kgbench.graph.known import KnownTriples
from kgbench.graph.random import derive_seed
from kgbench.graph.triples import HEAD, TAIL
from kgbench.nn.network import Network
from kgbench.nn.tensor_predictor import scores_to_rank
from kgbench.nn.weights import MAIN as MAIN
from kgbench.nn.weights import Weights
from kgbench.registry import models_that

Rows = Sequence[Mapping[str, Any]]


class Limits(NamedTuple):
    """The meanings are in conf/config.yaml, under `evaluation`."""

    memory_mb: float = DEFAULT_MEMORY_MB
    selection_rows: int | None = 2000  # None takes all
    max_scores: float = 1e10
    full: bool = False
    max_rows: int | None = None  # of a split, where a time limit leaves too little for all; no key of the settings
    classifies: bool = True  # False leaves out triple classification, for a quick look; no key either


class Criterion(NamedTuple):
    key: str  # of `Protocol.validate`
    sign: int = 1  # -1 where lower is better


class Measured(NamedTuple):
    results: dict[str, float]
    headline: dict[str, float]  # the few that are kept of every stage
    tables: Mapping[str, Rows] = {}  # by the name of their plot in runs/figures.py
    outcomes: Mapping[str, np.ndarray] = {}  # key of the results -> (facts,) values, whose mean it is


class Protocol:
    """Its keyword-only parameters are the settings under `model.protocol`."""

    reported: tuple[str, ...] = ("mrr", "hits@1", "hits@3", "hits@10")  # in reports, which compare by the first
    uses_confidence: ClassVar[bool] = False
    selects_by_entity_ranks = False  # `validate` calls `validation_ranking`
    _ranked: Ranks | None = None

    def __init__(self, dataset: Dataset, limits: Limits = Limits()) -> None:  # noqa: B008
        self.dataset, self.limits = dataset, limits

    def check(self, network: Any) -> None:
        """Refuse, before training, a class of network that this protocol cannot measure."""

    def meet_sampler(self, replaces_relations: bool) -> None:
        """Learn, before training, which task the negatives train for."""

    def world(self, split: str) -> Dataset:
        """The graph that a split is measured on."""
        return self.dataset

    def with_rows(self, rows: int) -> "Protocol":
        """One that measures no more than so many rows of a split."""
        limited = copy.copy(self)
        limited.limits = self.limits._replace(max_rows=min(rows, self.limits.max_rows or rows))
        return limited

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

    def measure(self, checkpoint: Weights, split: str) -> Measured:
        """All that is reported of one split, beside its trivial baseline."""
        raise NotImplementedError

    def headline(self, checkpoint: Weights, split: str) -> dict[str, float]:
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
        remarks = []
        if self.dataset.is_uncertain and not self.uses_confidence:
            others = models_that("uncertain")
            remarks.append(f"This model takes every fact as true: it does not use the confidences. {others} does.")
        if self.dataset.inductive is not None and self.world("test") is self.dataset:
            others = models_that("inductive")
            remarks.append(f"This model cannot score new entities: it is not tested on the second graph. {others} is.")
        return remarks

    @classmethod
    def describe(cls, results: Mapping[str, Any], split: str) -> Iterator[display.Section]:
        """The tables and lines in which the terminal shows what `measure` gave."""
        yield from display.entity_ranks(results, split)
        yield from display.classification(results, split)

    def rows(self, split: str) -> np.ndarray:
        """The numbers of the rows that are ranked among all entities: a subset if they need over `max_scores`."""
        world = self.world(split)
        limit = max(1, int(self.limits.max_scores) // (2 * world.num_entities))
        return seeded_subset(len(world.split(split)), min(limit, self.limits.max_rows or limit))

    def triples(self, split: str) -> np.ndarray:
        return self.world(split).split(split)[self.rows(split)]

    def prefix(self, split: str) -> str:
        return split if len(self.rows(split)) == len(self.world(split).split(split)) else f"{split}/subset"

    def rank(self, score_all: ScoreAnywhere, split: str, slots: tuple[int, ...] = (HEAD, TAIL)) -> Ranks:
        return rank_triples(score_all, self.triples(split), self.world(split).known, slots, self.limits.memory_mb)

    @contextmanager
    def reusing(self, ranks: Ranks | None) -> Iterator[None]:
        """Within this, the model's entity ranks are those that Lightning's steps have just computed."""
        self._ranked = ranks
        try:
            yield
        finally:
            self._ranked = None

    def model_ranks(self, score_all: ScoreAnywhere, split: str) -> Ranks:
        return self._ranked or self.rank(score_all, split)

    def validation_ranking(self, network: Network) -> dict[str, float]:
        rows = self.dataset.valid[self.selection_rows]
        ranks = self._ranked or rank_triples(
            scores_to_rank(network.predictor(2 * len(rows))), rows, self.known, memory_mb=self.limits.memory_mb
        )
        scores = summarise(ranks.filtered)
        return prefixed(self.selection_prefix, {key: scores[key] for key in ("mrr", "hits@1", "hits@10")})

    @property
    def known(self) -> KnownTriples:
        return self.dataset.known

    @cached_property
    def selection_rows(self) -> np.ndarray:
        """The numbers of the validation rows that `validate` uses."""
        return seeded_subset(len(self.dataset.valid), self.limits.selection_rows or len(self.dataset.valid))

    @property
    def selection_prefix(self) -> str:
        return "valid" if len(self.selection_rows) == len(self.dataset.valid) else "valid/subset"


def seeded_subset(size: int, limit: int) -> np.ndarray:
    """At most `limit` sorted row numbers, the same for every model and seed."""
    if size <= limit:
        return np.arange(size)
    return np.sort(np.random.default_rng(derive_seed("subset")).choice(size, limit, replace=False))
